"""Dumps, restores, and upgrades of PostgreSQL and of sqlir."""

import itertools
import re

import pytest
from indexing import TABLE_D, R, create_index, found, problems, search
from operating import health, own_server, run_program, session, value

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


def test_lz4_is_used_where_it_exists_and_no_dump_needs_it(server, target):
    long_text = "(select string_agg('word' || n % 50, ' ') from generate_series(1, 2000) n)"
    with session(target) as db:
        db.execute(f"create table d (id int primary key, body text); insert into d values (1, {long_text})")
        create_index(target)
        methods = value(db, "select enumvals from pg_settings where name = 'default_toast_compression'")
        best = "lz4" if "lz4" in methods else "pglz"
        for users_choice in methods:
            with db.transaction():
                db.execute(f"set local default_toast_compression = {users_choice}; set constraints all immediate")
                db.execute(f"insert into d select max(id) + 1, {long_text} from d")
                assert value(db, "show default_toast_compression") == users_choice
        db.execute(f"insert into d select n, {long_text} from generate_series(10, 40) n")
        db.execute(f"insert into d values (50, {long_text})")
        for table in ("forward", "pending"):
            used = f"select array_agg(distinct pg_column_compression(terms)) from sqlir_store_ix.{table}"
            assert value(db, used) == [best]
    dump = run_program(server, "pg_dump", "--schema-only", target).decode()
    assert not re.search(r"\bCOMPRESSION\b|SET default_toast_compression TO '?lz4", dump)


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
