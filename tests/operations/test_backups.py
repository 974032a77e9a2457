"""Dumps, restores, and upgrades of PostgreSQL and of sqlir."""

import itertools

import pytest
from indexing import TABLE_D, R, create_index, found, problems, search
from operating import health, own_server, run_program, session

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
        left = [id for (id,) in db.execute("select id from p where body ~ 'red|ant' order by id")]
        assert (found(db, "red ant", "parts"), health(db, "parts")) == (left, "ok")
        assert len(left) < 302


def test_a_backup_role_needs_bypassrls_only_once_there_are_policies(server, target):
    with session(server.url()) as db:
        db.execute("create role backup login in role pg_read_all_data")
    restore_script(server, target, run_program(server, "pg_dump", server.url(user="backup")))
    with session(target) as db:
        assert (search(db, "red"), problems(target)) == (R, [])
        db.execute("alter table d enable row level security; insert into d values (4, 'secret')")
        of_the_store = ["pg_dump", "--schema=sqlir_store_ix", server.url(db.info.dbname, "backup")]
        with pytest.raises(AssertionError, match="row-level security"):
            run_program(server, *of_the_store)
        db.execute("alter role backup bypassrls")
        assert b"secret" in run_program(server, *of_the_store)
