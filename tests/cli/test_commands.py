"""create, search, check, optimize, rebuild, drop and demo, as a user runs them."""

import json
import os
import signal
import subprocess
import sys

import psycopg
import pytest
from indexing import TABLE_D, R, search
from operating import make_outdated

CREATE = ("create", "ix", "--table", "d", "--field", "body")


@pytest.fixture
def d(db):
    db.execute(TABLE_D)
    return db


def objects(db):
    return db.execute("""
        select (select count(*) from pg_class), (select count(*) from pg_proc), (select count(*) from pg_trigger),
          (select count(*) from pg_namespace), (select count(*) from pg_attribute)""").fetchone()


def assert_one_line(outcome, *parts):
    assert outcome.exit_code != 0
    assert outcome.stderr.count("\n") == 1
    assert all(part in outcome.stderr for part in parts), outcome.stderr


def test_the_life_of_an_index(cli, d):
    before = objects(d)
    assert cli(*CREATE).exit_code == 0
    d.execute("update d set body = body || ' '")
    for command in ("check", "optimize", "check", "rebuild", "check"):
        assert cli(command, "ix").exit_code == 0
        assert search(d, "red") == R
    assert cli("drop", "ix").exit_code == 0
    assert objects(d) == before
    assert d.execute("select count(*) from d").fetchone() == (3,)


def test_create_installs_sqlir_where_it_is_absent(cli, empty_url):
    with psycopg.connect(empty_url, autocommit=True) as db:
        db.execute(TABLE_D)
        assert cli(*CREATE, "--url", empty_url).exit_code == 0
        assert search(db, "red") == R


def test_the_script_changes_nothing_until_it_is_run(cli, empty_url):
    with psycopg.connect(empty_url, autocommit=True) as db:
        db.execute(TABLE_D)
        before, script = objects(db), cli(*CREATE, "--sql", "--url", empty_url).stdout
        assert (objects(db), cli(*CREATE, "--sql", "--url", empty_url).stdout) == (before, script)
        db.execute(script)
        db.execute("update d set body = body || ' '")
        assert search(db, "red") == R


def test_search_prints_rank_score_key_and_excerpt(cli, d):
    cli(*CREATE)
    lines = [line.split() for line in cli("search", "ix", "red", "--model", "bm25").stdout.splitlines()]
    assert lines[0] == ["rank", "score", "id", "excerpt"]
    assert lines[2:] == [["1", "0.6463", "2", "red", "red", "hen"], ["2", "0.5442", "1", "red", "fox"]]
    best = [{"id": key, "score": score} for key, score in d.execute("select * from ix.search('red')")]
    assert json.loads(cli("search", "ix", "red", "--json").stdout) == best
    assert cli("search", "ix", "wolf").stdout == "No row matches.\n"
    assert cli("search", "ix", "wolf", "--json").stdout == "[]\n"


def test_search_takes_models_settings_and_a_leading_minus(cli, d):
    cli(*CREATE)
    options = ("--model", "okapi", "--set", "k1=0.9", "--set", "length=bytes", "--top", "1", "--json")
    [(key, score)] = d.execute("select * from ix.okapi('red', top => 1, k1 => 0.9, length => 'bytes')")
    assert json.loads(cli("search", "ix", "red", *options).stdout) == [{"id": key, "score": score}]
    assert json.loads(cli("search", "ix", "-red", "--json").stdout) == [{"id": 3, "score": 0}]


def test_the_shares_of_an_explanation_add_up(cli, d):
    cli(*CREATE)
    settings = ("--set", "b=0.3", "--set", 'weights={"body": 2}')
    hits = json.loads(cli("search", "ix", "red fox", "--explain", "--json", *settings).stdout)
    assert [sum(term["share"] for term in hit["explanation"]) for hit in hits] == pytest.approx(
        [hit["score"] for hit in hits]
    )
    assert len(hits) == 2
    assert "share" in cli("search", "ix", "red fox", "--explain").stdout


def test_search_with_a_composite_key_a_filter_and_a_scope(cli, d):
    d.execute("update d set note = 'n'; alter table d add kind int default 7, alter note set not null")
    cli(*CREATE, "--key", "note", "--key", "id", "--filter", "id", "--scope", "kind")
    outcome = cli("search", "ix", "red", "--scope", "7", "--filter", '{"id": {"lt": 2}}', "--csv")
    assert [line.split(",")[2:] for line in outcome.stdout.splitlines()] == [
        ["note", "id", "excerpt"],
        ["n", "1", "red fox"],
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("ix", "--table", "missing", "--field", "body"), "there is no table missing"),
        (("ix", "--table", "d; drop table d", "--field", "body"), "there is no table"),
        (("ix", "--table", "d", "--field", "text"), "has no column text: use one of id, body, note"),
        (("ix", "--table", "d", "--field", "id"), "id is integer, which holds no text"),
        (("ix", "--table", "d", "--field", "body:-1"), "the weight of body is -1"),
        (("ix", "--table", "d", "--field", "body", "--field", "body"), "body is given twice"),
        (("ix", "--table", "d", "--field", "x=nothing"), 'column "nothing" does not exist'),
        (("ix", "--table", "d", "--field", "x=now()::text"), "IMMUTABLE"),
        (("ix", "--table", "keyless", "--field", "body"), "has no primary key"),
        (("ix", "--table", "d", "--field", "body", "--key", "note"), "(note) is no key"),
        (("ix", "--table", "seen", "--field", "body", "--key", "id"), "is not a table"),
        (("ix", "--table", "d", "--field", "body", "--analyzer", "klingon"), "klingon"),
        (("mine", "--table", "d", "--field", "body"), '"mine" is in use'),
        (("public", "--table", "d", "--field", "body"), '"public" is in use'),
        (("sqlir", "--table", "d", "--field", "body"), '"sqlir" is in use'),
        (("x" * 64, "--table", "d", "--field", "body"), "63 bytes"),
    ],
)
def test_a_bad_create_names_its_cause_and_changes_nothing(cli, d, arguments, cause):
    d.execute("create schema mine; create table keyless (body text); create view seen as select * from d")
    before = objects(d)
    assert_one_line(cli("create", *arguments), cause)
    assert objects(d) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (CREATE, 'the index "ix" exists'),
        (("search", "other", "red"), "there is no index other: use one of ix"),
        (("search", "ix", "red", "--set", "b=2"), "b is 2: it must be a number from 0 to 1"),
        (("search", "ix", "red", "--set", "k1=high"), "k1 is high"),
        (("search", "ix", "red", "--set", "k9=1"), "search has no parameter k9"),
        (("search", "ix", "red", "--set", "k1"), "sets nothing"),
        (("search", "ix", "red", "--model", "bm26"), "has no model bm26"),
        (("search", "ix", "red", "--top", "-1"), "top is -1"),
        (("search", "ix", "red", "--scope", "1"), "has no scope"),
        (("drop", "public"), "there is no index public"),
    ],
)
def test_other_mistakes_get_one_line(cli, d, arguments, cause):
    cli(*CREATE)
    assert_one_line(cli(*arguments), cause)
    assert search(d, "red") == R


def test_a_role_without_privileges_is_told_what_it_lacks(cli, d, make_role):
    name, url = make_role()
    assert_one_line(cli(*CREATE, "--url", url), "does not own")
    cli(*CREATE)
    assert_one_line(cli("search", "ix", "red", "--url", url), f"sqlir grant ix {name}")
    assert_one_line(cli("drop", "ix", "--url", url), "owner")
    cli("grant", "ix", name)
    assert_one_line(cli("search", "ix", "red", "--url", url), "permission denied for table d")
    d.execute(f"grant select on d to {name}")
    assert len(json.loads(cli("search", "ix", "red", "--json", "--url", url).stdout)) == 2


@pytest.mark.parametrize(
    "users_object", ["create table ix.mine (a int)", "create view mine as select * from ix.bm25('red')"]
)
def test_drop_takes_nothing_of_the_users(cli, d, users_object):
    cli(*CREATE)
    d.execute(users_object)
    assert_one_line(cli("drop", "ix"), "mine")
    assert search(d, "red") == R


def test_an_index_of_a_newer_format_is_refused_by_name(cli, d):
    cli(*CREATE)
    make_outdated(d, format=99)
    for command in (("search", "ix", "red"), ("install",), ("rebuild", "ix")):
        assert_one_line(cli(*command), "ix", "format 99")


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_build_shows_progress_and_leaves_nothing(d, url, interruption):
    d.execute("insert into d select g, 'red ' || g from generate_series(10, 150000) g")
    before = objects(d)
    command = [sys.executable, "-m", "sqlir", *CREATE]
    with subprocess.Popen(command, env=os.environ | {"SQLIR_URL": url}, stderr=subprocess.PIPE, text=True) as build:
        assert "rows" in build.stderr.readline()
        build.send_signal(interruption)
        assert "Traceback" not in build.stderr.read()
    d.execute("begin; lock table d; commit")  # Waits until the server has noticed.
    assert objects(d) == before


def test_the_demo_finds_what_it_shows(cli, db):
    outcome = cli("demo")
    assert outcome.exit_code == 0
    assert "select * from pydoc.search('parse command line arguments', top => 3);" in outcome.stdout
    assert outcome.stdout.count("\n   3 ") == 4
    assert search(db, "zip archive", index="pydoc", top=1)[0][0].startswith(("zip", "shutil"))


def test_the_demo_leaves_a_users_table_alone(cli, db):
    db.execute("create table python_docstrings as select 1 as mine")
    assert_one_line(cli("demo"), "python_docstrings")
    assert db.execute("select mine from python_docstrings").fetchall() == [(1,)]
