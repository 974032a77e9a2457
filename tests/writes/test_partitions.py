"""A partitioned source: searches are right at once, whatever happens to its partitions."""

import random
from pathlib import Path

import psycopg
import pytest
from indexing import R, call, create_index, found, problems, search
from operating import assert_refused, health, is_sound, optimize, own_server, prepared, rebuild, session, value
from oracle import Oracle, assert_ranking

from sqlir.errors import SqlirError

PARTITIONED_D = """
    create table d (id int primary key, body text, note text) partition by range (id);
    create table d_1 partition of d for values from (1) to (2);
    create table d_2 (note text, dropped int, body text, id int not null);
    alter table d_2 drop dropped;
    alter table d attach partition d_2 for values from (2) to (3);
    create table d_rest partition of d for values from (3) to (100) partition by range (id);
    create table d_3 partition of d_rest for values from (3) to (10);
    create table d_empty partition of d_rest for values from (10) to (20);
    insert into d (id, body) values (1, 'red fox'), (2, 'red red hen'), (3, 'blue owl sings loudly');
"""
NEW = "create table d_new partition of d for values from (100) to (100000)"
DETACHED = "create table d_new (like d including all)"
ATTACH = "alter table d attach partition d_new for values from (100) to (100000)"

_clone_options = prepared(PARTITIONED_D)


def test_writes_aimed_at_partitions_and_rows_that_move(db, url):
    assert search(db, "red") == R
    db.execute("update d_2 set body = 'green hen'; insert into d_empty values (11, 'red ant'); delete from d_1")
    db.execute("merge into d using (values (3)) s (id) on d.id = s.id when matched then update set id = 12")
    db.execute("update d set id = 1 where id = 2")
    assert [found(db, word) for word in ("red", "owl", "hen")] == [[11], [12], [1]]
    assert problems(url) == []
    assert is_sound(db)


def test_five_hundred_empty_partitions_are_neither_read_nor_locked(db, url):
    def locks():
        with db.transaction():
            assert search(db, "red") == R
            return value(db, "select count(*) from pg_locks where pid = pg_backend_pid() and relation >= 16384")

    locks()
    with_few = locks()
    empty = "create table e{0} partition of d for values from ({0}) to ({0} + 1)"
    db.execute(";".join(map(empty.format, range(100, 600))))
    assert search(db, "red") == R
    db.execute("merge into d using (values (3)) s (id) on d.id = s.id when matched then update set id = 300")
    assert is_sound(db)
    optimize(url)
    locks()
    assert locks() == with_few
    assert found(db, "owl") == [300]


@pytest.mark.parametrize(
    "steps",
    [
        [NEW, "insert into d values (100, 'ant')"],
        [DETACHED, ATTACH, "insert into d_new values (100, 'ant')"],
        [f"{NEW}; insert into d select n, 'bee' from generate_series(101, 400) n", "delete from d where id > 100"],
        ["drop table d_empty"],
        ["alter table d_rest detach partition d_empty concurrently", "insert into d_empty values (11, 'red')"],
        ["delete from d_3", "drop table d_rest", "update d set body = body", NEW, "insert into d values (100, 'owl')"],
        ["alter table d detach partition d_1; alter table d attach partition d_1 for values from (1) to (2)"],
        ["vacuum full d", "set timezone = 'Asia/Tokyo'", "alter table d_1 rename to first"],
        ["truncate d", "insert into d values (1, 'red'), (2, 'red')"],
        [NEW, "begin isolation level serializable; insert into d values (100, 'ant'); commit"],
    ],
    ids=lambda steps: steps[0][:40],
)
def test_routine_changes_need_nothing(db, url, steps):
    for step in steps:
        db.execute(step)
        search(db, "red")
    assert found(db, "red") == [1, 2]
    assert (problems(url), health(db)) == ([], "ok")


def assert_exact(db):
    """Rankings, views and written words, which each read the index in their own way."""
    oracle = Oracle({id: [body] for id, body in db.execute("select id, body from d")})
    assert_ranking(call(db, "bm25", "red fox hen owl tan ant"), oracle.scores("bm25", "red fox hen owl tan ant"))
    assert db.execute("select documents, tokens, terms from ix.stats").fetchone() == (
        oracle.N,
        oracle.dl.sum(),
        len(oracle.terms),
    )
    reds = sum(body.split().count("red") for (body,) in db.execute("select body from d"))
    assert db.execute("select * from ix.suggest('re')").fetchall() == [("red", reds)] * (reds > 0)


@pytest.mark.parametrize(
    "steps",
    [
        [DETACHED, "insert into d_new values (100, 'red')", ATTACH],
        [f"{DETACHED}; insert into d_new values (100, 'red'); {ATTACH}; insert into d values (101, 'ant')"],
        [f"{DETACHED}; insert into d_new values (100, 'red'), (101, 'ant'); {ATTACH}", "delete from d where id = 100"],
        ["alter table d detach partition d_1"],
        ["alter table d detach partition d_rest concurrently"],
        ["drop table d_3", "create table d_3 partition of d_rest default; insert into d values (3, 'red ant')"],
        [f"{NEW}; insert into d values (100, 'red'); set constraints all immediate; drop table d_new"],
        [f"begin isolation level serializable; {NEW}; insert into d values (100, 'red'); commit", "drop table d_new"],
        [
            "alter table d detach partition d_1; update d_1 set body = 'tan fox'",
            "alter table d attach partition d_1 for values from (1) to (2)",
        ],
        ["truncate d_2"],
        ["truncate d_rest", "insert into d values (3, 'red ant')"],
    ],
    ids=lambda steps: steps[-1][:40],
)
def test_partitions_that_come_and_go_with_rows(db, url, steps):
    for step in steps:
        db.execute(step)
        assert_exact(db)
    assert problems(url) == []
    db.execute("call ix.maintain()")
    assert_exact(db)
    assert (problems(url), health(db), is_sound(db)) == ([], "ok", True)
    assert value(db, "select count(*) from sqlir_store_ix.marks") == 0
    stored = "select (select count(*) from sqlir_store_ix.forward) + count(*) from sqlir_store_ix.pending"
    assert value(db, stored) == value(db, "select count(*) from d")


@pytest.mark.parametrize(
    ("step", "cause"),
    [("alter table d_1 disable trigger all", "was disabled"), ("alter table d_1 set unlogged", "is unlogged")],
)
def test_a_partition_whose_writes_may_be_lost_is_refused_until_a_rebuild(db, url, step, cause):
    db.execute(step)
    # A writer that settles the partitions must not make the fault vanish.
    db.execute(f"{NEW}; insert into d select n, 'yak' from generate_series(100, 400) n")
    assert_refused(db, url, cause)
    db.execute("alter table d_1 set logged")
    rebuild(url)
    assert (found(db, "red"), problems(url), is_sound(db)) == ([1, 2], [], True)


def test_an_interrupted_concurrent_detach(db, url):
    with session(url) as reader, reader.transaction():
        reader.execute("select from d")
        db.execute("set lock_timeout = '50ms'")
        with pytest.raises(psycopg.errors.LockNotAvailable):
            db.execute("alter table d detach partition d_1 concurrently")
    db.execute("update d_1 set body = 'red ant'")
    assert_exact(db)


def test_writers_index_an_attached_partition_in_steps_and_no_other(db, url):
    rng = random.Random(0)
    old_rows = "select array_agg(xmin::text order by row_id) from sqlir_store_ix.forward where key_1 < 100"
    before = value(db, old_rows)
    db.execute(
        f"{DETACHED}; insert into d_new select n, 'red ant ' || repeat('hen ', n % 5) from generate_series(100, 3099) n"
    )
    db.execute(ATTACH)
    cursors = set()
    while not is_sound(db) or value(db, "select count(*) from sqlir_store_ix.marks"):
        # Rows on both sides of the cursor change, move across it, and go.
        db.execute("update d set body = repeat('owl ', 2100) where id = %s", [rng.randrange(100, 3100)])
        db.execute("update d set id = id + 5000 where id = %s", [rng.randrange(100, 3100)])
        db.execute("delete from d where id = %s", [rng.randrange(100, 3100)])
        cursors.add(value(db, "select max(key_1) from sqlir_store_ix.marks"))
        assert_exact(db)
    assert len(cursors) > 2
    assert (value(db, old_rows), problems(url)) == (before, [])


def test_a_change_to_a_filter_column_while_its_partition_is_retired(db, url):
    create_index(url, "noted", filters=["note"])
    wordless = "select count(*) from sqlir_store_noted.pending where words is null"
    db.execute("update d set note = 'a' where id = 2")
    assert value(db, wordless) == 2
    db.execute("alter table d_rest detach partition d_3; insert into d_3 values (4, 'ant')")
    db.execute("alter table d_rest attach partition d_3 for values from (3) to (10)")
    with session(url) as writer, writer.transaction():
        writer.execute("update d set note = 'a' where id = 3")
        db.execute("select sqlir_store_noted.retire_partitions(null)")
    db.execute("call noted.maintain()")
    assert (db.execute("select * from noted.suggest('ow')").fetchall(), problems(url, "noted")) == ([("owl", 1)], [])


def test_an_attached_partition_with_a_composite_key(db, url):
    db.execute("""
        create table e (day date, name text, body text, primary key (day, name)) partition by range (day);
        create table e_1 (body text, name text not null, day date not null);
        insert into e_1 select 'red', 'n' || n, date '2027-01-01' + n % 2 from generate_series(1, 5000) n""")
    create_index(url, "two", "e")
    db.execute("alter table e rename name to title; alter table e_1 rename name to title")
    db.execute("alter table e attach partition e_1 default")
    db.execute("call two.maintain()")
    assert value(db, "select count(*) from sqlir_store_two.marks") == 0
    assert (value(db, "select two.count('red')"), problems(url, "two")) == (5000, [])


def test_a_restricted_caller_sees_its_rows_of_an_attached_partition(db, url, make_role):
    name, role_url = make_role()
    db.execute(f"""
        grant select on d to {name}; grant usage on schema ix to {name};
        alter table d enable row level security; create policy even on d using (id % 2 = 0);
        {DETACHED}; insert into d_new values (100, 'red'), (101, 'red'); {ATTACH}; truncate d_2""")
    with session(role_url) as reader:
        assert found(reader, "red") == [100]
        assert reader.execute("table ix._marked_keys").fetchall() == []
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
            reader.execute("select ix._list_marked_keys(gen_random_uuid())")


def test_a_partition_that_goes_amid_a_merge(db, url):
    db.execute(NEW)
    first = 100
    half_done = "select count(*) from sqlir_store_ix.jobs j, sqlir_store_ix.buckets b where b.segment = j.id"
    while not value(db, f"{half_done} and j.phase <> 'sweep'"):
        words = "select string_agg((n * i % 5000)::text, ' ') from generate_series(1, 40) i"
        db.execute(f"insert into d select n, ({words}) from generate_series({first}, {first + 15}) n")
        first += 16
    db.execute("drop table d_new")
    assert_exact(db)
    db.execute("call ix.maintain()")
    for table in ("jobs", "buckets", "moves", "row_ids", "pending"):
        assert value(db, f"select count(*) from sqlir_store_ix.{table}") == 0
    assert (value(db, "select count(*) from sqlir_store_ix.forward"), problems(url)) == (3, [])


def test_the_daily_cycle_of_pg_partman():
    scripts = sorted(Path("/usr/share/postgresql").glob("*/extension/pg_partman.control"))
    if not scripts:
        pytest.skip("needs Debian's package postgresql-VERSION-partman")
    with own_server(Path("/usr/lib/postgresql", scripts[-1].parts[-3], "bin")) as server, session(server.url()) as db:
        db.execute("""
            create schema partman; create extension pg_partman schema partman;
            create table d (id int, day timestamptz not null, body text, primary key (id, day))
              partition by range (day)""")
        kind = (
            "'native', 'daily'"
            if value(db, "select max(extversion) < '5' from pg_extension where extname = 'pg_partman'")
            else "'1 day'"
        )
        db.execute(
            f"select partman.create_parent('public.d', 'day', {kind}, p_start_partition => (current_date - 5)::text)"
        )
        create_index(server.url())
        db.execute(
            "insert into d select n, now() - n % 6 * interval '1 day', 'red ant' from generate_series(1, 1800) n"
        )
        # Each round is a day: one partition expires, one is made, and rows that came early leave the default one.
        for day in range(4):
            db.execute("insert into d values (0, now() + %s * interval '1 day', 'red hen')", [20 + day])
            db.execute("select partman.partition_data_time('public.d')")
            db.execute(
                "update partman.part_config set retention = %s, retention_keep_table = %s, premake = %s",
                [f"{4 - day} days", day % 2 == 0, 5 + day],
            )
            db.execute("call partman.run_maintenance_proc()")
            rows = value(db, "select count(*) from d")
            assert value(db, "select ix.count('red')") == rows == 1501 - 299 * day
            db.execute("call ix.maintain()" if day % 2 else "select")
            assert (problems(server.url()), health(db)) == ([], "ok")


def test_a_bulk_load_seals_its_new_partition_as_it_commits(db, url):
    db.execute(f"{NEW}; alter table d_new alter note set storage plain")
    db.execute("insert into d select n, 'ant', repeat('x', 7000) from generate_series(100, 1299) n")
    assert is_sound(db)

    db.execute("vacuum full d_new")
    warnings = []
    db.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    assert len(found(db, "ant")) == 1200
    assert "sqlir maintain ix" in warnings[0]
    assert "sqlir maintain ix" in health(db)
    optimize(url)
    assert is_sound(db)


def test_a_copy_is_flushed_in_large_segments_of_one_partition_each(db, url):
    db.execute(f"{NEW}; create table d_low partition of d for values from (-5000) to (0)")
    with db.cursor().copy("copy d (id, body) from stdin") as copy:
        for n in range(100, 2148):
            copy.write_row((n, "ant"))
            copy.write_row((-n, "ant"))
    segments = "select partition::text, size from sqlir_store_ix.segments where size > 1 order by 1"
    assert db.execute(segments).fetchall() == [("d_low", 2048), ("d_new", 2048)]
    assert problems(url) == []


def test_a_source_that_is_a_partition(db, url):
    create_index(url, "leaf", "d_3")
    db.execute("insert into d values (4, 'red'), (10, 'red')")
    assert found(db, "red", "leaf") == [4]
    db.execute("truncate d")
    assert found(db, "red", "leaf") == []
    db.execute("alter table d_rest detach partition d_3; insert into d_3 values (5, 'red')")
    rebuild(url, "leaf")
    db.execute("insert into d_3 values (6, 'red')")
    assert found(db, "red", "leaf") == [5, 6]
    assert problems(url, "leaf") == []


def test_foreign_partitions_are_refused(db, url, admin_url, owner):
    with session(admin_url) as admin:
        admin.execute("create foreign data wrapper nothing; create server nowhere foreign data wrapper nothing")
        admin.execute(f"grant usage on foreign server nowhere to {owner}")
    with pytest.raises(psycopg.errors.WrongObjectType):
        db.execute("create foreign table far partition of d for values from (100) to (200) server nowhere")
    db.execute("create table f (id int not null, body text) partition by list (id)")
    db.execute("create foreign table far partition of f default server nowhere")
    with pytest.raises(SqlirError, match="has foreign partitions"):
        create_index(url, "far", "f", keys=["id"])
