import os
import signal
import subprocess
import sys
import time

import psycopg
import pytest
import sqlalchemy as sa
from indexing import TABLE_D, create_index

from sqlir.cli import run
from sqlir.cli.failures import report_failure
from sqlir.install import install_script
from sqlir.version import VERSION

SQLIR = [sys.executable, "-m", "sqlir"]


def test_version(capsys):
    assert run(["--version"]) == 0
    assert capsys.readouterr().out == f"sqlir {VERSION}\n"


def test_no_arguments_list_the_commands(capsys):
    assert run([]) == 0
    assert "install" in capsys.readouterr().out


def test_start_up_imports_nothing_heavy():
    program = "import sys, sqlir.cli; print(*{'sqlalchemy', 'alembic', 'psycopg', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []


def test_a_search_does_without_sqlalchemy_and_the_compiler(db, url):
    db.execute(TABLE_D)
    create_index(url)
    program = "import sys, sqlir.cli; sqlir.cli.run(sys.argv[1:]); print({'sqlalchemy', 'jinja2'} & set(sys.modules))"
    output = subprocess.check_output([sys.executable, "-c", program, "search", "ix", "red", "--url", url], text=True)
    assert "excerpt" in output
    assert output.endswith("\nset()\n")


def test_install_twice(cli, empty_url):
    assert [cli("install", "--url", empty_url).exit_code for _ in range(2)] == [0, 0]
    with psycopg.connect(empty_url) as connection:
        assert connection.execute("select sqlir_version from sqlir.installation").fetchall() == [(VERSION,)]


def test_install_sql_needs_no_database(capsys, tmp_path):
    assert run(["install", "--sql", "--url", f"host={tmp_path}"]) == 0
    assert capsys.readouterr().out == install_script()


@pytest.mark.parametrize(
    ("arguments", "exit_code", "cause"),
    [
        (["instal"], 2, "No such command 'instal'"),
        (["install", "--colour"], 2, "see `sqlir install --help`"),
        (["install", "postgresql://ann:secret@db.invalid/shop"], 2, "ann:***@db.invalid"),
        (["install", "user=ann password='my secret'"], 2, "password=***"),
        (["install", "--url", "oracle://ann:secret@db.invalid"], 1, "URL is malformed"),
        (["install", "--url", "postgresql://ann:secret@/shop?host={nowhere}"], 1, "check that the server is up"),
    ],
)
def test_mistake_gets_one_line_without_the_password(capsys, tmp_path, arguments, exit_code, cause):
    assert run([argument.format(nowhere=tmp_path) for argument in arguments]) == exit_code
    stdout, stderr = capsys.readouterr()
    assert (stdout, stderr.count("\n")) == ("", 1)
    assert cause in stderr
    assert "secret" not in stderr


@pytest.mark.parametrize(
    ("statement", "line"),
    [
        ("select from pg_authid", "permission denied for table pg_authid: ask the owner for the privilege, or"),
        ("do $$ begin raise 'too big' using hint = 'trim it'; end $$", "too big: trim it\n"),
        ("do $$ begin raise 'not yours: ask' using errcode = '42501'; end $$", "not yours: ask\n"),
        (r"do $$ begin raise E'two\nlines \x1b[2J'; end $$", "two lines \ufffd[2J\n"),
        ("select pg_terminate_backend(pg_backend_pid())", "terminating connection"),
    ],
)
def test_database_error_gets_one_line(engine, capsys, statement, line):
    with pytest.raises(sa.exc.DBAPIError) as failure, engine.connect() as connection:
        connection.exec_driver_sql(statement)
    assert report_failure(failure.value) == 1
    stderr = capsys.readouterr().err
    assert line in stderr
    assert stderr.count("\n") == 1


def test_fault_in_sqlir_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError):
        report_failure(ZeroDivisionError())


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_interruption_cancels_the_statement(db, url, interruption):
    waiting = "select count(*) from pg_locks where relation = 'sqlir.installation'::regclass and not granted"
    waiting += " and database = (select oid from pg_database where datname = current_database())"
    with db.transaction():
        db.execute("lock sqlir.installation")
        process = subprocess.Popen(
            [*SQLIR, "install", "--url", url],
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background jobs, and so perhaps this run, ignore SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while process.poll() is None and db.execute(waiting).fetchone() == (0,):
            time.sleep(0.02)
        process.send_signal(interruption)
        stderr = process.communicate()[1]
        assert db.execute(waiting).fetchone() == (0,)
    assert (process.returncode, stderr.count("\n")) == (130, 1)
    assert "interrupted" in stderr


@pytest.mark.parametrize("arguments", [["--version"], ["install", "--sql"]])
def test_closed_pipe_gets_one_line(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    outcome = subprocess.run([*SQLIR, *arguments], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (outcome.returncode, outcome.stderr.count("\n")) == (141, 1)


def test_psql_gets_the_other_arguments_and_gives_its_exit_code(url, owner, capfd):
    assert run(["psql", "--url", url.replace("postgresql:", "postgresql+asyncpg:"), "-XAtc", "select user"]) == 0
    assert capfd.readouterr().out == f"{owner}\n"
    assert run(["psql", "--url", url, "-X", "-c", "select 1 / 0"]) == 1


def test_psql_does_not_get_the_password_as_an_argument(tmp_path, monkeypatch, capfd):
    (tmp_path / "psql").write_text('#!/bin/sh\necho "$*|$PGPASSWORD"')
    (tmp_path / "psql").chmod(0o755)
    monkeypatch.setenv("SQLIR_PG_BIN", str(tmp_path))
    run(["psql", "--url", "user=ann password=secret"])
    assert capfd.readouterr().out == "--dbname user=ann|secret\n"
