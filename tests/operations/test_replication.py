"""A hot standby, logical replication and a transaction pooler."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
from indexing import TABLE_D, R, create_index, found, problems, search
from operating import (
    health,
    make_outdated,
    optimize,
    own_server,
    rebuild,
    run_program,
    session,
    upgrade,
    value,
    wait_until,
)

from sqlir.embedded.account import Account
from sqlir.errors import SqlirError

TABLES = f"""{TABLE_D}
    create table p (id int primary key, body text) partition by hash (id);
    create table p_0 partition of p for values with (modulus 2, remainder 0);
    create table p_1 partition of p for values with (modulus 2, remainder 1);
    insert into p select id, body from d;
"""
INDEXES = {"ix": "d", "parts": "p"}


@pytest.fixture(scope="module")
def server():
    with own_server(wal_level="logical", wal_retrieve_retry_interval="50ms", max_logical_replication_workers="6",
                    max_sync_workers_per_subscription="4") as server:  # fmt: skip
        with session(server.url()) as db:
            db.execute("create database indexed")
        with session(url := server.url("indexed")) as db:
            db.execute(TABLES)
        for name, table in INDEXES.items():
            create_index(url, name, table)
        yield server


def copy_database(server, name):
    with session(server.url()) as db:
        db.execute(f"create database {name} template indexed strategy file_copy")
    return server.url(name)


def write_and_merge(db):
    for table in INDEXES.values():
        db.execute(f"insert into {table} select n, 'ant' from generate_series(10, 309) n")
        db.execute(f"update {table} set body = 'bee' where id = 10; delete from {table} where id = 11")


def assert_written(db):
    for index in INDEXES:
        assert (found(db, "ant", index), found(db, "bee", index)) == (list(range(12, 310)), [10])
        assert health(db, index) == "ok"


def start_standby(standby, server, url):
    options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", f"--pgdata={standby.data}"]
    run_program(server, "pg_basebackup", *options, f"--dbname={url}")
    standby.start()


def test_a_hot_standby_and_its_promotion(server):
    url = copy_database(server, "physical")
    with own_server(start=False) as standby, session(url) as primary:
        start_standby(standby, server, url)
        with session(standby.url("physical")) as db:
            assert value(db, "select pg_is_in_recovery()")
            assert search(db, "red") == search(db, "red", index="parts") == R
            write_and_merge(primary)
            rebuild(url)
            written = value(primary, "select pg_current_wal_lsn()")
            wait_until(lambda: value(db, "select pg_last_wal_replay_lsn() >= %s", [written]))
            assert_written(db)
            assert problems(standby.url("physical")) == problems(standby.url("physical"), "parts") == []
            db.execute("select pg_promote()")
            db.execute("delete from d where id >= 10")
            assert search(db, "red") == R


def test_a_standby_marks_by_a_commit_that_leaves_its_snapshots_bounds_alone(server):
    url = copy_database(server, "marking")
    with own_server(start=False) as standby, session(url) as primary:
        start_standby(standby, server, url)
        with session(standby.url("marking")) as db, session(url) as oldest, session(url) as writer:

            def snippet():
                written = value(primary, "select pg_current_wal_lsn()")
                wait_until(lambda: value(db, "select pg_last_wal_replay_lsn() >= %s", [written]))
                return value(db, "select ix.snippet(12, 'runn*')")

            oldest.execute("begin; insert into d values (10, 'ant')")
            writer.execute("begin; insert into d values (11, 'running')")
            primary.execute("insert into d values (12, 'they run')")
            db.execute("begin")
            assert snippet() == "they run"
            writer.execute("commit")
            assert snippet() == "they <mark>run</mark>"


@contextlib.contextmanager
def subscription(publisher, subscriber, url, tables):
    """Gives a function that waits until the subscriber has all that was written."""

    def catch_up():
        publisher.execute("insert into marks default values")
        query = "select count(*) from marks"
        wait_until(lambda: value(subscriber, query) == value(publisher, query))

    publisher.execute(f"create publication everything for {tables} with (publish_via_partition_root)")
    # Within one server, a subscription would wait for itself if it made its own slot.
    publisher.execute("select pg_create_logical_replication_slot('follower', 'pgoutput')")
    subscriber.execute(f"create subscription follower connection '{url}' publication everything with (create_slot=off)")
    try:
        wait_until(lambda: value(subscriber, "select bool_and(srsubstate in ('s', 'r')) from pg_subscription_rel"))
        yield catch_up
    finally:
        subscriber.execute("drop subscription follower")


# Without the option, TRUNCATE would arrive as that of each partition, after which an index needs a rebuild.
@pytest.mark.parametrize("tables", ["table d, p, marks", "all tables"])
def test_a_logical_subscriber(server, tables):
    url = copy_database(server, f"from_{tables[:3]}")
    with session(url) as publisher:
        publisher.execute("create table marks (id serial primary key)")
        if tables == "all tables":
            publisher.execute("create database to_all")
            schema = run_program(server, "pg_dump", "--schema-only", url)
            run_program(server, "psql", "-Xq", "-vON_ERROR_STOP=1", other := server.url("to_all"), stdin=schema)
        else:
            with session(other := copy_database(server, "to_some")) as db:
                db.execute("truncate d, p; create table marks (id int primary key)")

        publisher.execute(f"create role reader_{tables[:3]} login replication in role pg_read_all_data")
        as_reader = server.url(publisher.info.dbname, f"reader_{tables[:3]}")
        with session(other) as db, subscription(publisher, db, as_reader, tables) as catch_up:
            assert search(db, "red") == search(db, "red", index="parts") == R
            rebuild(other)
            db.execute("insert into p values (-1, 'local')")
            write_and_merge(publisher)
            # A published table without a replica identity would refuse these commands' deletions.
            optimize(url)
            rebuild(url, "parts")
            catch_up()
            assert_written(db)
            assert found(db, "local", "parts") == [-1]
            assert problems(other) == problems(other, "parts") == []
            publisher.execute("truncate d, p; insert into d values (1, 'red'); insert into p values (1, 'red')")
            catch_up()
            assert found(db, "red") == found(db, "red", "parts") == [1]
            assert problems(other) == problems(other, "parts") == []


def test_no_replacement_is_published_to_a_subscriber(server):
    url = copy_database(server, "from_everything")
    with session(other := copy_database(server, "to_everything")) as db:
        db.execute("truncate d, p; create table marks (id int primary key)")
        db.execute("truncate sqlir.installation, sqlir.alembic_version")
    with session(url) as publisher, session(other) as db:
        publisher.execute("create table marks (id serial primary key)")
        with subscription(publisher, db, url, "all tables") as catch_up:
            make_outdated(publisher, format=1)
            with pytest.raises(SqlirError, match='publication "everything" is for all tables'):
                upgrade(url)

            publisher.execute("create publication mine for tables in schema public with (publish_via_partition_root)")
            catch_up()
            db.execute("alter subscription follower set publication mine")
            catch_up()
            publisher.execute("drop publication everything")
            assert upgrade(url) == []
            write_and_merge(publisher)
            catch_up()
            assert_written(db)


def test_a_reader_that_takes_any_table_can_be_declared(server):
    url = copy_database(server, "captured")
    with session(url) as db:
        db.execute("create publication everything for all tables")
        db.execute("select pg_create_logical_replication_slot('capture', 'pgoutput')")
        db.execute("alter database captured set sqlir.publish_new_tables = on")
        make_outdated(db, format=1)
        assert upgrade(url) == []
        assert health(db) == "ok"
        db.execute("select pg_drop_replication_slot('capture')")


@contextlib.contextmanager
def pgbouncer(server, database, resets=True):
    """In transaction mode, with DISCARD ALL after each transaction. It listens only on a private socket."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("needs pgbouncer")
    account = Account.for_data(server.data)
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        os.chown(home, account.uid, account.gid)
        Path(home, "pgbouncer.ini").write_text(
            f"[databases]\n{database} = host={server.socket_dir} port=5432 user=postgres\n"
            f"[pgbouncer]\nunix_socket_dir = {home}\nlisten_port = 6432\nauth_type = any\npool_mode = transaction\n"
            "default_pool_size = 2\nmin_pool_size = 2\nserver_round_robin = 1\n"
            f"server_reset_query = DISCARD ALL\nserver_reset_query_always = {int(resets)}\n"
        )
        user = {"user": account.uid, "group": account.gid} if account.is_borrowed else {}
        with subprocess.Popen([program, "--quiet", "pgbouncer.ini"], cwd=home, **user) as process:
            try:
                wait_until(Path(home, ".s.PGSQL.6432").exists)
                yield f"postgresql://postgres@/{database}?host={home}&port=6432"
            finally:
                process.kill()


def test_a_transaction_pooler(server):
    copy_database(server, "pooled")
    with pgbouncer(server, "pooled") as url, session(url, prepare_threshold=None) as db:
        assert [search(db, "red") for _ in range(7)] == [R] * 7
        create_index(url, "second")
        write_and_merge(db)
        make_outdated(db)
        upgrade(url)
        optimize(url)
        rebuild(url, "parts")
        assert_written(db)
        assert problems(url) == problems(url, "second") == []


def test_installing_twice_through_a_transaction_pooler(server):
    """A driver prepares a statement once it has run five times."""
    copy_database(server, "many")
    for number in range(5):
        create_index(server.url("many"), f"more_{number}")
    with pgbouncer(server, "many", resets=False) as url:
        assert upgrade(url) == upgrade(url) == []


def test_discard_all(server):
    with session(server.url("indexed"), prepare_threshold=None) as db:
        for _ in range(2):
            assert search(db, "red") == R
            db.execute("discard all")
        db.execute("set default_transaction_read_only = on; set search_path = ''")
        assert search(db, "red") == R
        with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
            db.execute("select ix.optimize()")
