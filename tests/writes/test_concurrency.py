"""Writers, readers and mergers side by side."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from indexing import create_index, found, problems
from operating import health, make_outdated, optimize, prepared, rebuild, session, upgrade, value, wait_until
from workload import FIELDS, PARTITIONED_TABLE, TABLE, Workload, assert_snapshot, fill, setting

from sqlir import compiler, lifecycle
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import connect
from sqlir.database.catalog import Request, resolve
from sqlir.definition import Field
from sqlir.errors import SqlirError

LEVELS = ["read committed", "repeatable read", "serializable"]
MANY_ROWS = "insert into w select n, '', 'w1 w' || n %% 50 from generate_series(%s::int, %s) n"

_clone_options = prepared(
    TABLE,
    "insert into w select n, 'w' || n % 7, 'w1 w' || n % 50 from generate_series(0, 299) n",
    table="w",
    fields=FIELDS,
    analyzer="whitespace",
)


def run_mixed(url, level, writers, keys, seconds):
    def maintain(_, rng):
        rng.choice([rebuild, optimize, optimize, lambda url: lifecycle.maintain(connect(url), "ix")])(url)
        with session(url) as other:  # At READ COMMITTED, since two sessions do this.
            other.execute("delete from sqlir_store_ix.maintenance")  # Else the writers would do no upkeep.
        time.sleep(rng.random() * min(seconds / 4, 10))

    workload = Workload(url, level)
    # A serializable transaction that searches has read every row, and rightly conflicts with other writers.
    workload.add_writers(writers, keys, reads=level != "serializable")
    workload.add_readers(writers // 4)
    for _ in range(1 + writers // 16):
        workload.add("optimizes and rebuilds", maintain)
    with workload.running():
        workload.wait(seconds, transactions=60, snapshots=3)
    with session(url) as db:
        workload.assert_nothing_is_lost(db)
        segments = value(db, "select last_value from sqlir_store_ix.segment_numbers")
        print(f"{level}, {seconds} s: {dict(workload.counts)}, {segments} segments written")
    assert problems(url) == []


@pytest.mark.parametrize("level", LEVELS)
def test_every_snapshot_equals_the_oracle(url, level):
    run_mixed(url, level, writers=4, keys=300, seconds=1)


@pytest.mark.stress
@pytest.mark.parametrize("level", LEVELS)
def test_isolation_level(empty_url, level):
    with session(empty_url) as db:
        fill(db, 4000)  # Enough for a segment that is pruned.
    create_index(empty_url, table="w", fields=FIELDS, analyzer="whitespace")
    run_mixed(empty_url, level, writers=16, keys=4000, seconds=setting("SECONDS", 600))


@pytest.mark.stress
@pytest.mark.parametrize("level", LEVELS)
def test_partitions_under_load(empty_url, level):
    with session(empty_url) as db:
        fill(db, 4000, PARTITIONED_TABLE)
    create_index(empty_url, table="w", fields=FIELDS, analyzer="whitespace")
    run_mixed(empty_url, level, writers=16, keys=4000, seconds=max(setting("SECONDS", 600) // 20, 5))


@pytest.mark.parametrize("level", LEVELS)
def test_the_same_new_words_in_opposite_order(url, level):
    """One thread drives both, so any wait would end in the timeout. Each writes enough to want a merge."""
    with session(url) as first, session(url) as second:
        for db in (first, second):
            db.execute(f"set statement_timeout = '20s'; begin isolation level {level}")
        for db, start, words in ((first, 1, "ant bee"), (second, 2, "bee ant"), (first, 3, "bee"), (second, 4, "ant")):
            db.execute("insert into w select n + 1000 * %s, '', %s from generate_series(1, 200) n", [start, words])
        for db in (first, second):
            db.execute("commit")
        assert len(found(first, "+ant +bee")) == 400
    assert problems(url) == []


def test_one_row_updated_from_many_connections_appears_once(db, url):
    def update(db, rng):
        db.execute("update w set body = %s where id = 0", [f"hot w{rng.randrange(3)}"])

    def look(db, _):
        assert found(db, "hot") == [0]

    update(db, random.Random(0))
    workload = Workload(url)
    for _ in range(4):
        workload.add("updates", update)
    workload.add("searches", look)
    workload.add("merges", lambda db, _: db.execute("select ix.optimize()"))
    with workload.running():
        workload.wait(0, updates=200, searches=20, merges=10)
    assert problems(url) == []


def test_an_old_snapshot_outlives_merges_and_rebuilds(db, url):
    with session(url) as old:
        old.execute("begin isolation level repeatable read; select 1")
        db.execute("delete from w where id < 200")
        rebuild(url)
        old.execute(MANY_ROWS, [1000, 1300])  # Its merge must give way.
        assert_snapshot(old, random.Random(0))
        old.execute("commit")
    assert problems(url) == []


def test_a_snapshot_older_than_the_index_is_told_to_retry(db, url):
    db.execute("begin isolation level repeatable read; select 1")
    create_index(url, "late", "w")
    db.execute("insert into w values (1000, '', 'ant'); delete from w where id = 1; savepoint s")
    with pytest.raises(psycopg.errors.SerializationFailure, match="run the transaction again"):
        found(db, "ant", "late")
    db.execute("rollback to s; commit")
    assert problems(url, "late") == []


@pytest.mark.parametrize(
    "work", ["ix.optimize()", "sqlir_store_ix.build(), sqlir_store_ix.catch_up(), sqlir_store_ix.finish()"]
)
def test_nobody_waits_for_an_optimize_or_a_rebuild(db, url, work):
    db.execute("delete from w where id < 9; set lock_timeout = '1s'")
    with session(url) as maintainer, maintainer.transaction():
        maintainer.execute(f"select {RUNTIME}.hold_index('ix'), {work}")
        db.execute(MANY_ROWS, [1000, 1300])
        assert_snapshot(db, random.Random(0))
        assert health(db) == "ok"
    assert problems(url) == []


def test_a_writer_skips_a_merge_that_would_wait(db, url):
    db.execute("set lock_timeout = '10ms'")
    with session(url) as other, other.transaction():
        other.execute("reindex table sqlir_store_ix.buckets")
        db.execute(MANY_ROWS, [1000, 1150])
        db.execute(MANY_ROWS, [1151, 1300])
    assert value(db, "select pending from sqlir.status") == 301
    assert problems(url) == []


def test_create_waits_for_a_long_writer_without_stopping_others(db, url):
    with session(url) as slow, ThreadPoolExecutor() as pool:
        slow.execute("begin; insert into w values (1000, '', 'ant')")
        creating = pool.submit(create_index, url, "late", "w")
        wait_until(lambda: value(db, "select count(*) from pg_locks where relation = 'w'::regclass and not granted"))
        db.execute("set lock_timeout = '5s'; insert into w values (1001, '', 'ant'); delete from w where id = 1")
        slow.execute("commit")
        creating.result()
    assert found(db, "ant", "late") == [1000, 1001]
    assert problems(url, "late") == []


def build_beside_writers(url, name, keys, writers):
    for action in ("create", "rebuild"):
        workload = Workload(url)
        workload.add_writers(writers, keys)
        workload.add_lock_watcher()
        with workload.running():
            workload.wait(0, transactions=5)
            start = time.monotonic()
            create_index(url, name, "w", FIELDS) if action == "create" else rebuild(url, name)
            seconds = time.monotonic() - start
        assert problems(url, name) == []
        yield action, seconds, workload


def test_builds_beside_writers_miss_nothing(db, url):
    for _, _, workload in build_beside_writers(url, "late", keys=300, writers=2):
        workload.assert_nothing_is_lost(db)


@pytest.mark.stress
def test_building_a_large_busy_table(empty_url):
    rows = setting("ROWS", 500_000)
    with session(empty_url) as db:
        fill(db, rows)
        for action, seconds, workload in build_beside_writers(empty_url, "ix", rows, writers=2):
            workload.assert_nothing_is_lost(db)
            print(
                f"{action} of {rows:,} rows in {seconds:.1f} s beside {workload.counts['transactions']:,} "
                f"transactions, of which the slowest took {workload.slowest_write:.2f} s; "
                f"the longest wait for a lock was {workload.longest_wait:.2f} s"
            )
            assert workload.longest_wait < 1


def test_commands_on_one_index_take_turns(db, url):
    def drop():
        with connect(url).begin() as connection:
            lifecycle.drop(connection, "twin")

    def together(*actions):
        with ThreadPoolExecutor() as pool:
            errors = [future.exception() for future in [pool.submit(action) for action in actions]]
        return [error for error in errors if error]

    [loser] = together(*[lambda: create_index(url, "twin", "w")] * 2)
    assert isinstance(loser, SqlirError) and 'the index "twin" exists' in str(loser)
    make_outdated(db, "twin")
    db.execute("update sqlir.installation set checksum = 'old'")
    workload = Workload(url)
    workload.add_writers(1, 300)
    with workload.running():
        actions = [lambda: rebuild(url, "twin"), lambda: upgrade(url)] * 2
        assert together(*actions, lambda: optimize(url, "twin")) == []
    assert problems(url, "twin") == []
    [loser] = together(drop, drop)
    assert isinstance(loser, SqlirError) and "there is no index" in str(loser)


def test_create_replaces_what_a_killed_client_left(db, url):
    with connect(url).connect() as connection:
        definition = resolve(connection, Request("late", "w", [Field("title")]))
    db.execute(f"{compiler.schema_script(definition)}; select sqlir_store_late.build(), sqlir_store_late.watch()")
    db.execute(MANY_ROWS, [1000, 1300])
    assert "its build has not finished" in health(db, "late")
    create_index(url, "late", "w")
    assert len(found(db, "w1", "late")) == 601
    assert problems(url, "late") == []
