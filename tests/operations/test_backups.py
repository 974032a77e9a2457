"""Dumps, restores, and upgrades of PostgreSQL and of sqlir."""

import gzip
import itertools
import os
from pathlib import Path

import psycopg
import pytest
from indexing import TABLE_D, R, create_index, found, problems, search
from operating import health, is_sound, own_server, rebuild, run_program, session, upgrade, value

from tools.upgrade_dump import DUMPS, make_dump

_numbers = itertools.count()


@pytest.fixture(scope="module")
def server():
    with own_server() as server, session(server.url()) as db:
        db.execute(TABLE_D)
        db.execute("""
            delete from d where id = 2;
            create table p (dropped int, id int, at timestamptz, body text, primary key (id, at))
              partition by list (id);
            alter table p drop dropped;
            create table p_1 partition of p for values in (1);
            create table p_2 partition of p default;
            insert into p values (1, now(), 'red fox')
        """)
        create_index(server.url())
        create_index(server.url(), "parts", "p")
        db.execute("insert into d values (2, 'red red hen'); insert into p values (2, now(), 'red')")
        yield server


@pytest.fixture
def target(server):
    """The URL of an empty database."""
    name = f"target_{next(_numbers)}"
    with session(server.url()) as db:
        db.execute(f"create database {name} template template0 strategy file_copy")
    return server.url(name)


def restore_script(server, url, script):
    run_program(server, "psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", url, stdin=script)


@pytest.mark.parametrize("format", ["plain", "custom", "directory"])
def test_dump_and_restore(server, target, tmp_path, format):
    jobs = ["--jobs=3"] if format == "directory" else []
    run_program(server, "pg_dump", f"--format={format}", f"--file={tmp_path / 'dump'}", *jobs, server.url())
    if format == "plain":
        restore_script(server, target, (tmp_path / "dump").read_bytes())
    else:
        run_program(server, "pg_restore", "--exit-on-error", f"--dbname={target}", *jobs, tmp_path / "dump")
    with session(target) as db:
        db.execute("set timezone = 'Asia/Tokyo'")
        assert (search(db, "red"), found(db, "red", "parts")) == (R, [1, 2])
        for table, columns in (("d", "n"), ("p", "n, now()")):
            db.execute(f"insert into {table} select {columns}, 'ant' from generate_series(10, 309) n")
        assert len(found(db, "ant")) == len(found(db, "ant", "parts")) == 300
        assert problems(target) == problems(target, "parts") == []
        db.execute("truncate p_1")
        assert "truncated" in health(db, "parts")


def test_a_backup_role_needs_bypassrls(server):
    with session(server.url()) as db:
        db.execute("create role backup login in role pg_read_all_data")
        with pytest.raises(AssertionError, match="row-level security"):
            run_program(server, "pg_dump", server.url(user="backup"))
        db.execute("alter role backup bypassrls")
    assert b"red red hen" in run_program(server, "pg_dump", "--schema=sqlir_store_ix", server.url(user="backup"))


def assert_upgrades(server, url, dump):
    restore_script(server, url, dump)
    with session(url) as db:
        db.execute("update sqlir_store_ix.state set functions = 'old'; update sqlir.installation set checksum = 'old'")
        db.execute("create view best as select * from ix.bm25('red')")
        assert upgrade(url) == []
        assert search(db, "red") == R
        assert is_sound(db)
        db.execute("insert into d select n, 'red' from generate_series(10, 309) n")
        assert value(db, "select count(*) from best") == 302

        # PostgreSQL 18 stems this word differently from its elders.
        try:
            assert found(db, "added", "scoped", scope="b") == ["b"]
        except psycopg.errors.ObjectNotInPrerequisiteState as error:
            assert "sqlir rebuild scoped" in str(error)
            rebuild(url, "scoped")
            assert found(db, "added", "scoped", scope="b") == ["b"]
        assert len(found(db, "note", "scoped", scope="a", top=5, filter={"year": 2001})) == 5
    assert problems(url) == problems(url, "scoped") == []


@pytest.mark.parametrize("path", sorted(DUMPS.glob("*.sql.gz")), ids=lambda path: path.name)
def test_the_dump_of_a_release(server, target, path):
    assert_upgrades(server, target, gzip.decompress(path.read_bytes()))


def test_a_dump_from_an_older_postgresql(server, target):
    if not (older := os.environ.get("SQLIR_TEST_OLDER_PG_BIN")):
        pytest.skip("needs an older PostgreSQL's programs in SQLIR_TEST_OLDER_PG_BIN")
    with own_server(Path(older)) as old:
        dump = make_dump(old)
    assert_upgrades(server, target, dump)
