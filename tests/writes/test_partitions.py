"""A partitioned source: whatever happens to its partitions ends in a right index or a refusal."""

import psycopg
import pytest
from indexing import R, create_index, found, problems, search
from operating import assert_refused, health, is_sound, optimize, prepared, rebuild, session, value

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
LOOSE = "create table d_new (like d including all)"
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
        [LOOSE, ATTACH, "insert into d_new values (100, 'ant')"],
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


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([LOOSE, "insert into d_new values (100, 'red')", ATTACH], "attached with rows"),
        ([f"{LOOSE}; insert into d_new values (100, 'red'); {ATTACH}; insert into d values (101, 'x')"], "attached"),
        (["alter table d detach partition d_1"], "detached or dropped"),
        (["alter table d detach partition d_rest concurrently"], "detached or dropped"),
        (["drop table d_3"], "detached or dropped"),
        ([f"{NEW}; insert into d values (100, 'red'); set constraints all immediate; drop table d_new"], "dropped"),
        (
            [
                "alter table d detach partition d_1; update d_1 set body = 'tan fox'",
                "alter table d attach partition d_1 for values from (1) to (2)",
            ],
            "attached with rows",
        ),
        (["truncate d_2"], "truncated"),
        (["truncate d_rest"], "truncated"),
        (["alter table d_1 disable trigger all"], "was disabled"),
        (["alter table d_1 set unlogged"], "is unlogged"),
    ],
    ids=lambda part: part[0][:40] if isinstance(part, list) else "",
)
def test_other_changes_are_refused_until_a_rebuild(db, url, steps, cause):
    search(db, "red")
    for step in steps:
        db.execute(step)
    # A writer that settles the partitions must not make the fault vanish.
    db.execute("create table d_late partition of d for values from (-9) to (0); insert into d values (-1, 'yak')")
    assert_refused(db, url, cause)
    db.execute("alter table d_1 set logged")
    rebuild(url)
    assert found(db, "red") == [id for (id,) in db.execute("select id from d where body ~ 'red' order by 1")]
    assert problems(url) == []
    assert is_sound(db)


def test_a_partition_that_came_and_went_unsettled(db, url):
    db.execute(f"begin isolation level serializable; {NEW}; insert into d values (100, 'red'); commit")
    db.execute("drop table d_new")
    assert_refused(db, url, "detached or dropped")


def test_an_interrupted_concurrent_detach_is_refused(db, url):
    with session(url) as reader, reader.transaction():
        reader.execute("select from d")
        db.execute("set lock_timeout = '50ms'")
        with pytest.raises(psycopg.errors.LockNotAvailable):
            db.execute("alter table d detach partition d_1 concurrently")
    assert_refused(db, url, "detached")


def test_a_bulk_load_seals_its_new_partition_as_it_commits(db, url):
    db.execute(f"{NEW}; alter table d_new alter note set storage plain")
    db.execute("insert into d select n, 'ant', repeat('x', 7000) from generate_series(100, 1299) n")
    assert is_sound(db)

    db.execute("vacuum full d_new")
    warnings = []
    db.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    assert len(found(db, "ant")) == 1200
    assert "sqlir optimize ix" in warnings[0]
    assert "sqlir optimize ix" in health(db)
    optimize(url)
    assert is_sound(db)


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
    with pytest.raises(SqlirError, match="is no key"):
        create_index(url, "far", "f", keys=["id"])
