"""`sqlir alter`, `rebuild` and `drop`: by command, by printed script, and from SQL."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from checkout import ROOT
from indexing import R, create_index, found, problems, search
from operating import health, is_sound, prepared, rebuild, session, upgrade, value, wait_until

from sqlir import compiler
from sqlir.definition import Column, Definition, Field

_clone_options = prepared()

STORE = "select 'sqlir_store_ix'::regnamespace::oid"
SCHEMAS = "select count(*) from pg_namespace where nspname ~ '^sqlir_(next|last|store_sqlir)'"


@pytest.fixture(params=["command", "script"])
def do(request, cli, db):
    """Runs a command, or the script that it prints."""

    def do(*arguments):
        outcome = cli(*arguments, *(["--sql"] if request.param == "script" else []))
        assert outcome.exit_code == 0, outcome.stderr
        if request.param == "script":
            db.execute(outcome.stdout)

    return do


@pytest.fixture
def reader(db, cli, make_role):
    """A role that may search, on an index with all that must survive a change."""
    role = make_role()
    cli("grant", "ix", role.name)
    cli("model", "add", "ix", ROOT / "examples/models/bm25_plus.py")
    db.execute(f"""
        update d set note = 'yak' where id = 3;
        insert into ix.synonyms values ('chicken', 'hen');
        grant select on d to {role.name}
    """)
    with session(role.url) as theirs:
        yield theirs


def test_what_is_not_given_stays(do, db, url, reader):
    db.execute("create view yaks as select id from ix.bm25_plus('yak')")
    do("alter", "ix", "--field", "extra:2=note || ' ox'", "--filter", "note", "--stop-word", "fox")
    assert found(reader, "ox chicken fox") == [2, 3]
    assert found(reader, "owl", filter={"note": "yak"}) == [3]
    assert db.execute("select * from yaks").fetchall() == [(3,)]

    db.execute("drop view yaks")
    do("alter", "ix", "--drop-field", "body", "--drop-filter", "note", "--scope", "note", "--analyzer", "simple")
    assert (found(reader, "ox owl", scope="yak"), found(reader, "owl", scope="yak")) == ([3], [])
    assert (problems(url), health(db), value(db, SCHEMAS)) == ([], "ok", 0)


def test_html_and_the_language_column_come_and_go(cli, db):
    db.execute("insert into d values (4, '<b>Häuser</b>', 'de')")
    cli("alter", "ix", "--html", "body", "--language-column", "note")
    cli("alter", "ix", "--field", "body:2")
    assert (found(db, "haus"), found(db, "b")) == ([4], [])
    cli("alter", "ix", "--drop-html", "body", "--drop-language-column")
    assert (found(db, "haus"), found(db, "b")) == ([], [4])


def test_a_new_weight_leaves_the_champions_of_frequent_terms_sound(cli, db, url):
    db.execute("create table p (id int primary key, a text, b text)")
    db.execute("insert into p select n, repeat('x ', n % 3), repeat('x ', n % 7) from generate_series(1, 2500) n")
    create_index(url, "weighed", "p", ["a:5", "b"])
    assert cli("alter", "weighed", "--field", "a:0.2").exit_code == 0
    assert problems(url, "weighed") == []


def test_a_new_weight_builds_nothing(do, db):
    store = value(db, STORE)
    do("alter", "ix", "--field", "body:3")
    assert search(db, "red") == search(db, "red", weights={"body": 3}) != R
    assert value(db, STORE) == store


def test_retyping_indexed_columns(do, db, url, reader):
    do("alter", "ix", "--retype", "id=bigint using id + 5000000000", "--retype", "body=varchar(80)")
    db.execute("insert into d values (1, 'hen')")
    assert found(reader, "chicken") == [1, 5000000002]
    assert [key for key, _ in search(reader, "fox", "bm25_plus")] == [5000000001]
    assert (problems(url), health(db)) == ([], "ok")


def test_retyping_takes_in_related_tables_and_every_index_that_reads_the_columns(do, cli, db, url, reader):
    db.execute("""
        create table remarks (id int primary key, d_id int references d, words varchar(3), more text);
        insert into remarks values (1, 1, 'elk', 'gnu')
    """)
    cli("create", "whole", "--table", "d", "--field", "note", "--related", "said=remarks.words")
    cli("create", "apart", "--table", "remarks", "--field", "more")
    apart = "select 'sqlir_store_apart'::regnamespace::oid"
    before = value(db, apart)
    retyped = [
        "--retype",
        "ID=bigint",
        "--retype",
        "remarks.d_id=bigint",
        "--retype",
        "public.remarks.words=text[] using array[words]",
    ]
    do("alter", "whole", *retyped, "--related", "more=remarks.more")
    db.execute(
        "insert into d values (5000000000, 'hen'); insert into remarks values (2, 5000000000, '{big elk}', 'gnu')"
    )
    assert db.execute("select * from whole.match('+elk +gnu') order by 1").fetchall() == [(1,), (5000000000,)]
    assert found(reader, "chicken") == [2, 5000000000]
    assert value(db, apart) == before
    assert value(db, "select array_agg(health) from sqlir.status") == ["ok"] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--retype", "gone.id=bigint"], "there is no table gone"),
        (["--retype", "id=klingon"], 'type "klingon" does not exist'),
        (["--drop-field", "title"], "no field title: it has body"),
        (["--drop-field", "body"], "has no field: name a column"),
        (["--drop-filter", "note"], "no filter note: it has none"),
        (["--field", "missing"], "no column missing"),
        (["--analyzer", "klingon"], "klingon"),
        (["--key", "note"], "is no key"),
        (["--scope", "note"], "another key or scope, because view public.reds depends on it"),
        (["--retype", "id"], "write it like id=bigint"),
        (["--retype", "body=varchar(3)"], "too long"),
        (["--field", "ratio=(1 / (id - 2))::text"], "division by zero"),
    ],
)
def test_a_refused_change_leaves_the_index_as_it_was(cli, db, arguments, message):
    db.execute("create view reds as select * from ix.bm25('red')")
    outcome = cli("alter", "ix", *arguments)
    assert outcome.exit_code != 0
    assert message in outcome.stderr
    assert (search(db, "red"), health(db), value(db, SCHEMAS)) == (R, "ok", 0)


def test_a_search_of_a_renamed_index_names_the_remedy(cli, db):
    db.execute("alter schema ix rename to news")
    assert "run `sqlir install`" in cli("search", "news", "red").stderr


def test_searches_and_writes_go_on_while_it_builds(cli, db, url):
    db.execute("""
        create function waits(text) returns text immutable language plpgsql
        as $$ begin if $1 = 'wait' then perform pg_advisory_xact_lock_shared(7); end if; return $1; end $$;
        update d set note = 'wait' where id = 3; select pg_advisory_lock(7)
    """)
    with ThreadPoolExecutor() as pool:
        altering = pool.submit(cli, "alter", "ix", "--field", "extra=public.waits(note)")
        wait_until(lambda: value(db, "select count(*) from pg_locks where locktype = 'advisory' and not granted"))
        db.execute("set lock_timeout = '5s'; insert into d values (4, 'red', 'yak'); delete from d where id = 1")
        assert found(db, "red yak") == [2, 4]
        db.execute("select pg_advisory_unlock(7)")
    assert altering.result().exit_code == 0
    assert (found(db, "yak"), found(db, "fox"), problems(url)) == ([4], [], [])


def test_an_open_transaction_delays_the_swap_but_not_other_searches(cli, db, url):
    with ThreadPoolExecutor() as pool, psycopg.connect(url) as idle:
        assert search(idle, "red") == R
        altering = pool.submit(cli, "alter", "ix", "--field", "body:2")
        wait_until(lambda: value(db, "select count(*) from pg_locks where relation = 'd'::regclass and not granted"))
        db.execute("set lock_timeout = '5s'")
        assert (search(db, "red"), altering.done()) == (R, False)
        assert "being altered" in health(db)
    assert altering.result().exit_code == 0
    assert search(db, "red") != R


def test_a_swap_that_gets_no_lock_leaves_the_functions_as_they_were(cli, db, url):
    functions = (
        "select array_agg(pg_get_functiondef(oid) order by oid) from pg_proc where pronamespace = 'ix'::regnamespace"
    )
    before = value(db, functions)
    with psycopg.connect(url) as idle:
        assert search(idle, "red") == R
        impatient = psycopg.conninfo.make_conninfo(url, options="-c lock_timeout=200")
        assert "keeps the table of ix locked" in cli("alter", "ix", "--field", "body:2", "--url", impatient).stderr
    assert (value(db, functions), health(db), value(db, SCHEMAS)) == (before, "ok", 0)


def test_an_index_takes_the_name_of_another(db, url):
    create_index(url, "next", fields=["note"])
    db.execute("alter schema ix rename to old; alter schema next rename to ix; update d set note = 'yak' where id = 3")
    assert upgrade(url) == []
    assert (found(db, "red yak"), found(db, "red yak", "old")) == ([3], [1, 2])


def test_rebuilding(do, db, url):
    db.execute("drop trigger sqlir_ix_insert on d; insert into d values (4, 'red')")
    do("rebuild", "ix")
    assert (found(db, "red"), problems(url)) == ([1, 2, 4], [])


def test_rebuilding_from_sql(db, url):
    db.execute("drop trigger sqlir_ix_insert on d; insert into d values (4, 'red')")
    db.execute("select ix.rebuild(); insert into d values (5, 'red')")
    assert (found(db, "red"), problems(url)) == ([1, 2, 4, 5], [])
    with pytest.raises(psycopg.errors.InvalidTransactionState, match="use READ COMMITTED"), db.transaction():
        db.execute("set transaction isolation level repeatable read; select ix.rebuild()")


SWAP = """
    create table copy (like d including all); insert into copy select * from d; insert into copy values (4, 'hen');
    alter table d rename to old; alter table copy rename to d
"""


@pytest.mark.parametrize("afterwards", ["", "drop table old cascade"])
def test_a_rebuild_moves_to_the_table_that_took_the_name(do, db, url, reader, afterwards):
    db.execute(f"{SWAP}; {afterwards}; grant select on d to {reader.info.user}")
    assert upgrade(url) == ["ix"]
    do("rebuild", "ix")
    db.execute("insert into d values (5, 'hen')")
    assert (found(reader, "chicken"), problems(url), health(db)) == ([2, 4, 5], [], "ok")
    assert value(db, "select count(*) from pg_trigger where tgrelid = to_regclass('old')") == 0


def test_a_view_may_take_the_tables_name(db, url):
    db.execute("alter table d rename to e; create view d as select * from e")
    assert upgrade(url) == []
    rebuild(url)
    assert (search(db, "red"), health(db)) == (R, "ok")


def test_an_index_from_a_script_that_names_no_schema_is_guarded_alike(db, url):
    db.execute(compiler.create_script(Definition("offline", "d", (Column("id", "integer"),), (Field("body"),))))
    assert is_sound(db, "offline")
    db.execute(SWAP)
    assert "another is now called d" in health(db, "offline").replace("public.", "")
    rebuild(url, "offline")
    assert found(db, "hen", "offline") == [2, 4]


def test_a_move_to_other_columns_is_refused_and_alter_can_stay(cli, db):
    db.execute(f"{SWAP}; alter table d alter id type bigint")
    assert "has the type bigint, not integer" in cli("rebuild", "ix").stderr
    assert cli("alter", "ix", "--table", "old").exit_code == 0
    assert (search(db, "red"), health(db)) == (R, "ok")


def test_dropping_synonyms_takes_force(do, cli, db):
    db.execute("insert into ix.synonyms values ('chicken', 'hen')")
    assert "has synonyms, which would be lost: add --force" in cli("drop", "ix").stderr
    with pytest.raises(psycopg.errors.DependentObjectsStillExist, match="add --force"):
        db.execute(cli("drop", "ix", "--sql").stdout)
    assert found(db, "chicken") == [2]
    do("drop", "ix", "--force")
    assert value(db, "select count(*) from pg_namespace where nspname in ('ix', 'sqlir_store_ix')") == 0
