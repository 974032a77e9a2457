"""Upkeep comes in bounded steps that anybody can take up, and is never why a write fails."""

import itertools
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import psycopg
import pytest
from checkout import ROOT
from indexing import call, create_index, found, problems, zipf_words
from operating import health, optimize, prepared, session, stored_text, value, wait_until
from oracle import Oracle, assert_ranking

from sqlir import compiler
from sqlir.compiler.layout import CONSTANTS, FORMAT_CONSTANTS
from sqlir.version import FORMAT

_clone_options = prepared(
    "create table d (id serial primary key, title text, body text, year int)",
    fields=["title", "body"],
    filters=["year"],
    analyzer="whitespace",
)

# All rows that the transaction has written to the index's tables, or deleted from them.
ROWS_TOUCHED = """
    select coalesce(sum(n_tup_ins + n_tup_upd + n_tup_del), 0) from pg_stat_xact_all_tables
    where schemaname = 'sqlir_store_ix'
"""


def insert(db, rows, words=8, start="", rng=random.Random(0)):  # noqa: B008
    bodies = [start + zipf_words(rng, rng.randint(1, 2 * words), 3000) for _ in range(rows)]
    db.execute(
        "insert into d (title, body, year) select left(b, 8), b, length(b) %% 9 from unnest(%s::text[]) b", [bodies]
    )


def count(db, table):
    return value(db, f"select count(*) from sqlir_store_ix.{table}")


def backlog(db):
    return count(db, "pending"), count(db, "segments")


def assert_exact(db, query="w1 w7 w90 w800"):
    oracle = Oracle({id: texts for id, *texts in db.execute("select id, title, body from d")})
    for model in ("bm25", "lm_additive"):
        ranking = call(db, model, query)
        assert_ranking(ranking, oracle.scores(model, query))
        assert call(db, model, query, top=5) == ranking[:5]


def upkeep_of(db, write):
    """How many rows of the index a write's upkeep touches, which is otherwise done as it commits."""
    with db.transaction():
        write()
        before = value(db, ROWS_TOUCHED)
        db.execute("set constraints all immediate")
        return value(db, ROWS_TOUCHED) - before


def pile_up(db, segments, rows, words=8):
    """Leaves a merge that is due, since writers do none while `maintain` keeps up."""
    db.execute("call ix.maintain()")
    for _ in range(segments):
        insert(db, rows, words)
    db.execute("delete from sqlir_store_ix.maintenance")


def phases(db):
    return [phase for (phase,) in db.execute("select phase from sqlir_store_ix.jobs")]


def test_the_constants_of_the_format():
    """Whoever changes one of these must raise FORMAT, or stored indexes would be misread."""
    assert (FORMAT, FORMAT_CONSTANTS) == (
        2,
        {
            "doc_bits": 24,
            "max_tf_block": 240,
            "row_id_block": 240,
            "move_block": 512,
            "packed_df": 24,
            "champions": 112,
            "few_champions": 14,
            "dense_share": 64,
            "large_vocabulary": 8192,
            "norm_levels": 24,
            "least_idf": 1.5,
        },
    )


def test_a_merge_goes_in_steps_and_is_exact_after_each(db, url):
    rng = random.Random(1)
    pile_up(db, 8, 600)
    written = value(db, "select array_agg(xmin::text order by row_id) from sqlir_store_ix.forward where key_1 % 2 = 0")
    seen, touched = [], []
    while not seen or phases(db):
        # A deletion that is flushed amid the merge must reach the new segment.
        db.execute("delete from d where id = %s", [rng.randrange(1, 4800, 2)])
        db.execute("select sqlir_store_ix.flush(true, 1, true)" if len(seen) % 4 == 3 else "select")
        with db.transaction():
            before = value(db, ROWS_TOUCHED)
            db.execute("select sqlir_store_ix.work('{true}', 1, 'writer')")
            touched.append(value(db, ROWS_TOUCHED) - before)
        seen += phases(db)
        if len(seen) % 6 == 0:
            assert_exact(db)
    assert seen.count("postings") > 1 and {"words", "filters", "swap", "sweep"} < set(seen)
    assert max(touched) < value(db, "select count(*) from ix.vocabulary") / 2
    assert value(db, "select max(size) from sqlir_store_ix.segments") > 4700
    assert written == value(
        db, "select array_agg(xmin::text order by row_id) from sqlir_store_ix.forward where key_1 % 2 = 0"
    )
    assert_exact(db)
    assert problems(url) == []


def test_large_segments_merge_in_steps_too(db, url):
    for _ in range(2):
        insert(db, 2500)
        db.execute("""
            select sqlir_store_ix.start_merge(array_agg(id), false), sqlir_store_ix.work('{}', 1e9::int, 'writer')
            from sqlir_store_ix.segments where id % 2 = 1""")
    db.execute("delete from d where id % 7 = 0; update d set title = body, body = title where id % 11 = 0")
    db.execute("select sqlir_store_ix.start_merge(array_agg(id), true) from sqlir_store_ix.segments where id % 2 = 0")
    steps = 0
    while value(db, "select sqlir_store_ix.work('{}', 1, 'writer')"):
        steps += phases(db) == ["postings"]
    assert steps > 2
    assert_exact(db)
    assert problems(url) == []


@pytest.mark.parametrize("words", [8, 200], ids=["short", "long"])
def test_a_small_write_does_little_however_much_is_due(db, url, words):
    pile_up(db, 9, 4000 if words == 8 else 256, words)
    touched = [upkeep_of(db, lambda: insert(db, 1, start="long " * 2100)) for _ in range(8)]
    assert 0 < max(touched) < 2 * CONSTANTS["step_cost"] / CONSTANTS["row_cost"] and phases(db) == ["postings"]


def test_a_cancel_or_a_rollback_loses_one_step(db, url):
    pile_up(db, 8, 2000)
    cursor = "select cursor from sqlir_store_ix.jobs"
    for _ in range(3):
        insert(db, 1, 1, "long " * 2100)
    before = value(db, cursor)
    with db.transaction(force_rollback=True):
        insert(db, 1, 1, "long " * 2100)
        db.execute("set constraints all immediate")
        assert value(db, cursor) > before
    assert value(db, cursor) == before
    insert(db, 1, 1, "long " * 2100)
    assert value(db, cursor) > before


@pytest.mark.parametrize("by", ["cancel", "transaction_timeout"])
def test_a_write_that_is_cut_short_in_its_upkeep_leaves_the_earlier_steps(db, url, by):
    if by == "transaction_timeout" and db.info.server_version < 170000:
        pytest.skip("transaction_timeout needs PostgreSQL 17")
    pile_up(db, 8, 2000)
    cursor = "select cursor from sqlir_store_ix.jobs"
    for _ in range(3):
        insert(db, 1, 1, "long " * 2100)
    before = value(db, cursor)
    db.execute("""
        create function slow() returns trigger language plpgsql as $$ begin perform pg_sleep(60); return null; end $$;
        create trigger slow after update on sqlir_store_ix.jobs execute function slow()""")
    with session(url) as writer, ThreadPoolExecutor() as pool:
        writer.execute("set transaction_timeout = '1s'" if by == "transaction_timeout" else "select")
        write = pool.submit(insert, writer, 1, 1, "long " * 2100)
        if by == "cancel":
            wait = "select wait_event from pg_stat_activity where pid = %s"
            wait_until(lambda: value(db, wait, [writer.info.backend_pid]) == "PgSleep")
            writer.cancel_safe()
        with pytest.raises(psycopg.Error, match=r"user request|transaction timeout"):
            write.result()
    db.execute("drop trigger slow on sqlir_store_ix.jobs")
    assert value(db, cursor) == before
    insert(db, 1, 1, "long " * 2100)
    assert value(db, cursor) > before


def test_upkeep_is_outside_the_statement_and_its_timeout(db):
    db.execute("""
        create function slow() returns trigger language plpgsql as $$ begin perform pg_sleep(1.2); return null; end $$;
        create trigger slow after insert on sqlir_store_ix.buckets execute function slow()""")
    insert(db, 250)
    db.execute("set statement_timeout = '1s'")
    while not count(db, "segments"):
        insert(db, 10)


@pytest.mark.parametrize(
    "sequel", ["drop table d cascade", "alter table d drop body cascade", "truncate d", "set transaction read only"]
)
def test_a_transaction_that_owes_upkeep_commits_after(db, sequel):
    warnings = []
    db.add_notice_handler(lambda notice: warnings.append(notice.severity == "WARNING"))
    with db.transaction():
        for _ in range(3):
            insert(db, 200)
        db.execute(sequel)
    assert not any(warnings)


def test_a_fault_in_upkeep_fails_no_write(db):
    warnings = []
    db.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    db.execute("alter table sqlir_store_ix.buckets add check (false)")
    for _ in range(4):
        insert(db, 150)
    assert count(db, "pending") == 600 and "put off its upkeep" in warnings[0]
    assert_exact(db)


@pytest.mark.parametrize(
    "write",
    [
        "insert into d (body) select 'held' from generate_series(1, 300)",
        "update d set body = 'held' where id <= 300",
    ],
    ids=["insert", "update"],
)
def test_an_open_transaction_holds_up_nobody(db, url, write):
    insert(db, 3000)
    with session(url) as other, other.transaction():
        other.execute(write)
        for first in range(301, 2700, 60):
            insert(db, 100)
            db.execute("delete from d where id >= %s and id < %s", [first, first + 60])
        pending, segments = backlog(db)
        assert pending < 500 and segments < 20
    assert len(found(db, "held")) == 300
    assert problems(url) == []


def test_searches_skip_flushed_entries_but_not_those_that_commit_late(db, url):
    def rows_read():
        with db.transaction():
            before = value(db, "select pg_stat_get_xact_tuples_returned('sqlir_store_ix.pending_pkey'::regclass)")
            found(db, "ant")
            return (
                value(db, "select pg_stat_get_xact_tuples_returned('sqlir_store_ix.pending_pkey'::regclass)") - before
            )

    with session(url) as late:
        late.execute("begin isolation level repeatable read; insert into d (body) values ('ant')")
        for _ in range(30):
            insert(db, 100)
        assert rows_read() < 1200
        late.execute("insert into d (body) values ('ant'); commit")
    assert len(found(db, "ant")) == 2
    assert problems(url) == []


def test_a_flush_reads_only_its_entries_when_vacuum_has_found_none(db, url):
    insert(db, 200)
    db.execute("select sqlir_store_ix.flush(true, 1, true)")
    db.execute("vacuum (analyze, truncate false) sqlir_store_ix.pending")
    read = "select pg_stat_get_xact_tuples_returned('sqlir_store_ix.pending_pkey'::regclass)"
    with session(url) as old:
        old.execute("begin isolation level repeatable read; select 1")
        for _ in range(30):
            insert(db, 100)
        with db.transaction():
            insert(db, 200)
            before = value(db, read)
            db.execute("select sqlir_store_ix.flush(true, 1, true)")
            assert value(db, read) - before < 2500


def test_a_low_water_mark_from_another_server_is_ignored(db, url):
    for _ in range(4):
        insert(db, 100)
    assert count(db, "valid_low_water") == 1
    db.execute("update sqlir_store_ix.low_water set writer = '999999999', writers = '{999999999}'")
    db.execute("insert into d (body) values ('ant')")
    assert len(found(db, "ant")) == 1


@pytest.mark.parametrize("number", [1, 2**29])
def test_sequences_may_be_set_to_anything(db, url, number):
    for _ in range(5):
        for rows in (300, 150, 150, 5):
            insert(db, rows)
        db.execute(
            """
            select setval(oid, least(%s, seqmax)) from pg_class join pg_sequence on seqrelid = oid
            where relnamespace = 'sqlir_store_ix'::regnamespace""",
            [number],
        )
    assert_exact(db)
    assert count(db, "pending") < 400 and problems(url) == []


def test_segments_grow_with_the_logarithm_of_the_rows(db, url):
    most = 0
    for _ in range(96):
        insert(db, 256, 2)
        most = max(most, count(db, "segments"))
    assert most < 24 and value(db, "select max(size) from sqlir_store_ix.segments") > 10_000


def test_serializable_writers_of_unrelated_rows_do_not_conflict(db, url):
    """Each row is long enough to ask for upkeep, and without deferral each request is answered at once."""
    with session(url) as first, session(url) as second:
        for writer in (first, second):
            writer.execute("begin isolation level serializable; set constraints all immediate")
        for key, writer in enumerate([first, second] * 2, 100):
            writer.execute("insert into d values (%s, repeat('ant ', 5000))", [key])
        for writer in (first, second):
            writer.execute("commit")
    assert (value(db, "select ix.count('ant')"), value(db, "select count(*) from sqlir_store_ix.requests")) == (4, 0)


def test_serializable_writers_leave_a_backlog_that_maintain_clears(db, url, cli):
    db.execute("set default_transaction_isolation = serializable")
    insert(db, CONSTANTS["backlog_entries"] + 1, 1)
    assert "backlog of many pending writes: run `sqlir maintain ix`" in health(db)
    db.execute("call ix.maintain()")
    assert health(db) == "ok" and count(db, "pending") < 256
    insert(db, 300)
    exit_code, report, _ = cli("maintain")
    assert (exit_code, "ix is up to date" in report, count(db, "pending") < 256) == (0, True, True)
    assert problems(url) == []


def test_maintain_names_an_index_that_needs_more_and_goes_on(db, url, cli):
    create_index(url, "later", "d")
    db.execute("update sqlir_store_ix.state set is_ready = false")
    exit_code, report, complaint = cli("maintain")
    assert (exit_code, "later is up to date" in report, "sqlir rebuild ix" in complaint) == (1, True, True)


def test_writers_do_no_upkeep_while_maintain_keeps_up(db, url):
    command = [sys.executable, "-m", "sqlir", "maintain", "ix", "--watch", "--url", url]
    with subprocess.Popen(command, cwd=ROOT) as worker:
        try:
            wait_until(lambda: count(db, "maintenance"))
            assert max(upkeep_of(db, lambda: insert(db, 200)) for _ in range(3)) <= 1  # Its request.
            wait_until(lambda: count(db, "pending") < 256)
        finally:
            worker.kill()
    for _ in range(12):
        insert(db, 200)
    assert count(db, "pending") <= 2 * CONSTANTS["most_buffered"] + 400


@pytest.mark.parametrize("by", ["writers", "maintain"])
def test_a_deleted_text_leaves_a_quiet_scope(db, url, by):
    db.execute(compiler.drop_script("ix"))
    db.execute("insert into d (body, year) values ('secret plan', 1), ('other', 1)")
    create_index(url, scope="year")
    db.execute("insert into d (body, year) values ('secret wish', 1); delete from d where body ~ 'secret'")
    if by == "maintain":
        db.execute("call ix.maintain()")
    else:
        for _ in range(CONSTANTS["oldest_entry"] // 4000 + 2):
            db.execute("insert into d (body, year) select 'w', 2 from generate_series(1, 4000)")
    assert "secret" not in stored_text(db, ["pending", "forward"])
    optimize(url)
    assert not any(word in stored_text(db) for word in ("secret", "plan", "wish"))
    assert problems(url) == []


def test_large_writes_erase_from_many_quiet_scopes(db, url):
    db.execute("create table e (id serial primary key, body text, team text)")
    db.execute("insert into e (body, team) select 'secret', 'tenant' || n / 100 from generate_series(0, 499) n")
    create_index(url, "teams", "e", scope="team")
    db.execute("delete from e")
    for _ in range(CONSTANTS["oldest_entry"] // 4000 + 1):
        db.execute("insert into e (body, team) select 'w', 'busy' from generate_series(1, 4000)")
    assert value(db, "select count(*) from sqlir_store_teams.forward where terms ~ 'secret'") == 0


def test_optimize_erases_a_scope_that_has_no_rows_left(db, url):
    db.execute(compiler.drop_script("ix"))
    db.execute("insert into d (title, body) values ('secret', 'ant'), ('other', 'ant')")
    create_index(url, scope="title")
    db.execute("delete from d where title = 'secret'")
    optimize(url)
    assert "secret" not in stored_text(db) and problems(url) == []


def test_optimize_erases_a_row_whose_deletion_stands_before_it(db, url):
    db.execute("call ix.maintain()")
    with session(url) as older, older.transaction():
        older.execute("select pg_current_xact_id()")
        for _ in range(8):  # More than one flush takes.
            db.execute("insert into d (body) select repeat('w ', 1000) from generate_series(1, 20)")
        db.execute("insert into d (body) values ('secret')")
        older.execute("delete from d where body = 'secret'")
    optimize(url)
    assert "secret" not in stored_text(db) and problems(url) == []


def test_optimize_erases_words_from_segments_that_are_too_large_to_merge(db, url):
    db.execute(compiler.drop_script("ix"))
    db.execute("""
        insert into d (title, body)
        select 'w' || n % 9, case when n <= 40 then 'secret zsecret' || n % 2 else 'w1 w' || n end
        from generate_series(1, 900) n""")
    with mock.patch.dict(CONSTANTS, max_segment_cost=6000, large_vocabulary=100):
        create_index(url, fields=["title", "body"], analyzer="whitespace", stop_words=["large"])
    db.execute("delete from d where body ~ 'secret'")
    optimize(url)
    assert count(db, "segments") > 1 and count(db, "spellings") > 0 and count(db, "reference") == 1
    assert "secret" not in stored_text(db) and problems(url) == []
    assert_exact(db)


def test_maintain_ends_though_deletions_keep_coming(db, url):
    insert(db, 40)
    db.execute("select ix.optimize(); delete from d where id = 1")
    with session(url) as other:
        rounds = 0
        while True:
            with db.transaction():
                is_due = value(db, "select sqlir_store_ix.maintain()")
                other.execute("delete from d where id = (select min(id) from d)")
            rounds += 1
            if not is_due:
                break
    assert rounds <= 2 and problems(url) == []


@pytest.mark.parametrize("flushed", [False, True])
def test_a_change_to_a_filter_column_analyses_no_text(db, url, admin_url, flushed):
    insert(db, 3, start="ant ")
    db.execute("select ix.optimize()" if flushed else "select")
    calls = "select coalesce(sum(calls), 0) from pg_stat_xact_user_functions where funcname ~ 'analy|encode|split|word'"
    with session(admin_url) as admin, admin.transaction():
        admin.execute("set track_functions = 'all'")
        admin.execute("update d set year = 100 where id = 1; update d set year = year + 100")
        assert value(admin, calls) == 0
        admin.execute("update d set year = 300, body = 'ant bee' where id = 3")
        assert value(admin, calls) > 0
    for _ in range(2):
        assert found(db, "ant", filter={"year": {"gte": 200}}) == [1, 3]
        assert problems(url) == []
        optimize(url)


def test_a_large_vocabulary_is_listed_by_steps_of_any_size(db, url):
    db.execute("""
        insert into d (body)
        select (select string_agg(left(md5(n || ' ' || k), 3 + k), ' ') from generate_series(1, 9) k)
        from generate_series(1, 3000) n""")
    db.execute("select sqlir_store_ix.start_merge(array_agg(id), false) from sqlir_store_ix.segments")
    budgets = itertools.cycle([1, 100_000, 1, 400_000])
    while value(db, f"select sqlir_store_ix.work('{{}}', {next(budgets)}, 'writer')"):
        pass
    assert count(db, "spellings") > 0 and problems(url) == []


def test_a_bulk_load_leaves_few_segments_and_a_survey(db, url):
    db.execute("insert into d (body) select 'w1 w' || n % 900 from generate_series(1, 32000) n")
    assert backlog(db) == (0, 1) and count(db, "reference") == count(db, "norms") == 1


def test_updates_beside_an_open_snapshot_leave_garbage_in_proportion(db, url):
    insert(db, 1000)
    sizes = [value(db, "select bytes from sqlir.status")]
    with session(url) as old:
        old.execute("begin isolation level repeatable read; select 1")
        for _ in range(2):
            for n in range(80):
                db.execute("update d set title = md5(title) where id %% 20 = %s", [n % 20])
            sizes.append(value(db, "select bytes from sqlir.status"))
    assert (sizes[2] - sizes[0]) / 8000 < 4000 and sizes[2] - sizes[1] < 2 * (sizes[1] - sizes[0])


def test_the_trigger_function_acts_only_for_its_source(db, url):
    insert(db, 5, start="ant ")
    db.execute("""
        create temporary table other (like d);
        create trigger t after truncate on other execute function sqlir_store_ix.on_write();
        create trigger i after insert on other for each row execute function sqlir_store_ix.on_write('partitioned');
        insert into other values (99, '', 'ant'); truncate other""")
    assert (found(db, "ant"), problems(url)) == ([1, 2, 3, 4, 5], [])


def test_renaming_the_type_of_a_key_a_filter_or_a_scope_fails_no_write(db, url):
    db.execute("""
        create type mood as enum ('glad', 'sad'); create domain code as int;
        create table e (id code primary key, body text, mood mood, team mood)""")
    create_index(url, "typed", "e", filters=["mood"], scope="team")
    db.execute("alter type mood rename to temper; alter domain code rename to number")
    with session(url) as writer:
        warnings = []
        writer.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
        writer.execute("insert into e values (0, 'red', 'glad', 'sad')")
        writer.execute("insert into e select n, 'red', 'glad', 'sad' from generate_series(1, 300) n")
        writer.execute("update e set mood = 'sad' where id < 200; delete from e where id < 100")
        assert warnings == []


def test_a_build_with_a_function_that_has_an_exception_block(db, url):
    db.execute("""
        create function careful(t text) returns text language plpgsql immutable as $$
          begin return t; exception when others then return ''; end $$;
        insert into d (body) select 'ant' from generate_series(1, 5000)""")
    create_index(url, "wary", fields=["text=careful(body)"])
    assert value(db, "select wary.count('ant')") == 5000


def test_a_null_key_fails_a_large_write_too(db):
    db.execute("alter table d drop constraint d_pkey, alter id drop not null")
    with pytest.raises(psycopg.errors.CheckViolation, match="needs a key"):
        db.execute("insert into d (id, body) select nullif(n, 7), 'ant' from generate_series(1, 300) n")


def test_small_writers_merge_long_filter_columns_in_steps(db, url):
    db.execute("""
        create table e (id serial primary key, body text, name text, kind int, tags int[], nothing date);
        select setseed(0.1)""")
    with mock.patch.dict(CONSTANTS, filter_share_blocks=1):
        create_index(url, "fx", "e", filters=["name", "kind", "tags", "nothing"], stop_words=["shares"])
    for _ in range(4):
        db.execute("""
            insert into e (body, name, kind, tags)
            select 'red', md5(random()::text), nullif((random() ^ 3 * 9)::int, 4),
              case when n % 7 > 0 then (array[n % 50, n, 3])[:n % 4] end
            from generate_series(1, 510) n""")
    db.execute("select sqlir_store_fx.start_merge(array_agg(id), false) from sqlir_store_fx.segments")
    pages, steps = "select count(*) from sqlir_store_fx.filter_pages where segment % 2 = 0 and filter = 2", 0
    while value(db, "select sqlir_store_fx.work('{}', 1, 'writer')"):
        if value(db, "select count(*) from sqlir_store_fx.filter_slices"):
            steps += 1
            db.execute(f"delete from e where id = {23 * steps}; select sqlir_store_fx.flush(true, 1, true)")
    assert steps > 40 and value(db, pages) == 1
    for filter, condition in [
        ('{"name": {"gte": "8"}}', "name >= '8'"),
        ('{"kind": [0, 7]}', "kind in (0, 7)"),
        ('{"tags": 3}', "3 = any (tags)"),
    ]:
        counts = f"select fx.count('red', filter => '{filter}'), (select count(*) from e where {condition})"
        [(indexed, stored)] = db.execute(counts)
        assert indexed == stored > 0
    assert problems(url, "fx") == []


def plain_segments(db, url, count, body, **options):
    """An index `px` without filter columns, in `count` large segments of 300 rows."""
    db.execute("create table plain (id serial primary key, body text)")
    create_index(url, "px", "plain", **options)
    for _ in range(count):
        db.execute(f"insert into plain (body) select {body} from generate_series(1, 300) n")
        db.execute("""
            select sqlir_store_px.start_merge(array_agg(id), false), sqlir_store_px.work('{}', 1e9::int, 'writer')
            from sqlir_store_px.segments where id % 2 = 1""")


def test_small_writers_do_the_largest_merges_too(db, url):
    with mock.patch.dict(CONSTANTS, merge_fan_in=3):
        plain_segments(db, url, 2, "'red w' || n", stop_words=["three"])
    db.execute("insert into plain (body) select 'red' from generate_series(1, 300) n")
    db.execute("select sqlir_store_px.start_merge(array_agg(id), false) from sqlir_store_px.segments where id % 2 = 1")
    while value(db, "select count(*) from sqlir_store_px.jobs where phase <> 'sweep'"):
        db.execute("select sqlir_store_px.step(j, 1e6::int) from sqlir_store_px.jobs j")
    # Together they now cost as much as any segment may.
    db.execute("update sqlir_store_px.segments set merge_cost = %s", [CONSTANTS["max_segment_cost"] // 3])
    sizes = "select array_agg(size) from sqlir_store_px.segments where size >= 300"
    assert value(db, sizes) == [300] * 3
    for _ in range(30):
        db.execute("insert into plain (body) values (repeat('long ', 2100))")
    assert (value(db, sizes), problems(url, "px")) == ([900], [])


def test_a_long_list_is_merged_in_slices(db, url):
    # Only the longest rows have the term as a joined form, so only the last slice has counts of those.
    body = "repeat('wifi ', 1 + n % 2) || repeat('x ', n % 7) || case when n > 290 then repeat('Wi-Fi ', 9) else '' end"
    with mock.patch.dict(CONSTANTS, slice_postings=200):
        plain_segments(db, url, 2, body, stop_words=["sliced"])
    db.execute("delete from plain where id % 50 = 0; select sqlir_store_px.flush(true, 1, true)")
    db.execute("select sqlir_store_px.start_merge(array_agg(id), false) from sqlir_store_px.segments where id % 2 = 0")
    # The first step's range ends with the term, as it would if the list were longer than a budget.
    db.execute("update sqlir_store_px.jobs set sliced_until = 'wifi'")
    slices = {}
    while value(db, "select sqlir_store_px.work('{}', 1, 'writer')"):
        slices |= db.execute(
            "select first_doc, cardinality(once || repeated) from sqlir_store_px.slices where term = 'wifi'"
        ).fetchall()
    assert len(slices) > 2 and max(slices.values()) <= 200
    assert sum(slices.values()) == value(db, "select px.count('wifi')") == 588
    assert (value(db, "select count(*) from sqlir_store_px.slices"), problems(url, "px")) == (0, [])


def test_terms_that_begin_alike_spread_over_buckets(db, url):
    # The last two kinds are longer than a name, and would be cut within a character.
    starts = ["https://www.example.com/articles/", "x" * 61 + "é", "x" * 61 + "語"]
    db.execute(
        """insert into d (body)
           select concat_ws(' ', %s || n, %s || mod(n, 9), %s || mod(n, 9)) from generate_series(1, 1000) n""",
        starts,
    )
    addresses = "select max(cardinality(docs)) from sqlir_store_ix.buckets where last < 'x'"
    assert value(db, addresses) < 3 * CONSTANTS["bucket_tokens"]
    assert [len(found(db, f'"{start}7"')) for start in starts] == [1, 111, 111]
    assert problems(url) == []
