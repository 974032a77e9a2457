"""What `sqlir install` mends in a database of this release."""

import itertools
import re

import psycopg
import pytest
from indexing import TABLE_D, R, create_index, found, search
from operating import health, own_server, run_program, session, upgrade, value

from sqlir.cli import run
from sqlir.compiler.runtime import RUNTIME
from sqlir.install import install_script


def as_knex_sends(script):
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", script)


def test_a_script_whose_question_marks_were_rewritten_makes_no_index(cli, empty_url):
    with session(empty_url) as db:
        db.execute(TABLE_D)
        script = cli("create", "ix", "--table", "d", "--field", "body", "--sql", "--url", empty_url).stdout
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="a client rewrote the question marks"):
            db.execute(as_knex_sends(script))
        db.execute(as_knex_sends(install_script()))
        db.execute(script)
        assert (health(db), found(db, "lou*"), search(db, "red")) == ("ok", [3], R)


def test_functions_whose_question_marks_were_rewritten(db, url):
    db.execute(TABLE_D)
    create_index(url)
    db.execute("delete from sqlir.installation")
    db.execute(as_knex_sends(install_script()))
    assert "a client rewrote the question marks" in health(db)
    assert upgrade(url) == []
    assert (health(db), found(db, '"sings lou"*'), search(db, "red")) == ("ok", [3], R)


def test_a_restore_without_privileges():
    with own_server() as server, session(server.url()) as db:
        db.execute(f"create role reader login; {TABLE_D}")
        create_index(server.url())
        dump = run_program(server, "pg_dump", "--schema-only", server.url())
        db.execute("create database restored template template0")
        url = server.url("restored")
        run_program(
            server, "pg_restore", "--no-acl", "-d", url, stdin=run_program(server, "pg_dump", "-Fc", server.url())
        )

        assert upgrade(url) == []
        restored = run_program(server, "pg_dump", "--schema-only", url)
        assert re.findall(rb"(?m)^(?:GRANT|REVOKE).*", restored) == re.findall(rb"(?m)^(?:GRANT|REVOKE).*", dump)
        assert run(["grant", "ix", "reader", "--url", url]) == 0
        with session(url) as theirs, session(server.url("restored", user="reader")) as reader:
            theirs.execute("grant select on d to reader")
            assert search(reader, "red") == R
            assert not value(theirs, "select has_function_privilege('reader', 'sqlir_store_ix.on_write()', 'execute')")


def test_a_restore_without_comments_is_named_with_its_remedy(cli):
    with own_server() as server, session(server.url()) as db:
        db.execute(TABLE_D)
        create_index(server.url())
        dump = run_program(server, "pg_dump", "-Fc", server.url())
        db.execute("create database restored template template0")
        url = server.url("restored")
        run_program(server, "pg_restore", "--no-comments", "-d", url, stdin=dump)

        assert upgrade(url) == ["ix"]
        remedy = "restore the dump's COMMENT entries, or .* `drop schema ix, sqlir_store_ix cascade`"
        assert re.search(remedy, cli("list", "--json", "--url", url).stdout)
        assert re.search(remedy, cli("rebuild", "ix", "--url", url).stderr)
        with session(url) as restored:
            assert search(restored, "red") == R
            script = run_program(server, "pg_restore", "-f", "-", stdin=dump).decode()
            restored.execute("".join(re.findall(r"(?m)^COMMENT ON .*;$", script)))
            assert (upgrade(url), health(restored)) == ([], "ok")


@pytest.mark.parametrize("command", ["alter ix --field body:2 --field note", "create other --table d --field note"])
def test_a_failing_script_is_not_quoted_in_its_error(cli, db, url, command):
    db.execute(TABLE_D)
    create_index(url)
    script = cli(*command.split(), "--sql").stdout
    db.execute("alter table d drop note")
    with pytest.raises(psycopg.errors.UndefinedColumn, match="note") as raised:
        db.execute(script)
    assert len(raised.value.pgresult.error_message) < 2000
    assert not raised.value.diag.internal_query


def test_a_schema_that_another_role_made_under_the_runtimes_name_is_refused(cli, cluster, empty_url):
    with session(cluster.url(psycopg.conninfo.conninfo_to_dict(empty_url)["dbname"])) as admin:
        admin.execute(f"create schema {RUNTIME}")
    assert f'the schema "{RUNTIME}" belongs to' in cli("install", "--url", empty_url).stderr


def test_an_index_that_lost_its_runtime_can_be_dropped(cli, db, url):
    db.execute(TABLE_D)
    create_index(url)
    db.execute(f"drop schema {RUNTIME} cascade")
    assert "run `sqlir drop ix`" in cli("check", "ix").stderr
    assert cli("drop", "ix").exit_code == 0
    assert value(db, "select count(*) from pg_namespace where nspname in ('ix', 'sqlir_store_ix')") == 0
