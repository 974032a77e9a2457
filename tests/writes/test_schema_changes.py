"""Changes to a plain source and its triggers end in a right index or a refusal, never in a stale answer."""

import json

import psycopg
import pytest
from indexing import TABLE_D, R, call, create_index, found, problems, search
from operating import (
    assert_refused,
    health,
    is_sound,
    make_outdated,
    optimize,
    own_server,
    prepared,
    rebuild,
    session,
    upgrade,
    value,
)

from sqlir.compiler.runtime import RUNTIME
from sqlir.database import catalog, connect
from sqlir.errors import SqlirError

_clone_options = prepared()

WRITE = "insert into d values (4, 'red ant')"


@pytest.mark.parametrize(
    "script",
    [
        f"alter table d disable trigger user; {WRITE}",
        f"alter table d disable trigger user; {WRITE}; alter table d enable trigger user",
        f"alter table d disable trigger sqlir_ix_insert; {WRITE}; alter table d enable trigger sqlir_ix_insert",
        f"drop trigger sqlir_ix_insert on d; {WRITE}",
    ],
)
def test_writes_behind_the_triggers_back(db, url, script):
    assert search(db, "red") == R
    db.execute(script)
    assert_refused(db, url, "triggers were disabled or dropped")
    rebuild(url)
    db.execute("insert into d values (5, 'red')")
    assert found(db, "red") == [1, 2, 4, 5]
    assert problems(url) == []


def toggled(script):
    """Runs the script with the triggers off, and then gives each its old mode."""
    return f"""
        do $$
        declare
          enable text := (
            select string_agg(format('enable %s trigger %I', case tgenabled when 'A' then 'always' else 'replica' end, tgname), ',')
            from pg_trigger where tgrelid = 'd'::regclass);
        begin
          alter table d disable trigger user; {script}; execute 'alter table d ' || enable;
        end $$
    """  # noqa: E501


@pytest.mark.parametrize(
    "write", [WRITE, "update d set body = 'tan fox' where id = 1", "update d set id = 9 where id = 1", "truncate d"]
)
def test_triggers_that_get_their_old_modes_back(db, url, write):
    db.execute(toggled("update d set note = 'not indexed'"))
    assert (search(db, "red"), health(db), is_sound(db)) == (R, "ok", False)
    optimize(url)
    assert is_sound(db)

    # Within one transaction, each new version of a trigger has the same xmin.
    db.execute(f"begin; {toggled('null')}; select ix.optimize(); {toggled(write)}; commit")
    assert_refused(db, url, "has missed writes")
    db.execute("insert into d select n, 'ant' from generate_series(100, 400) n")
    assert_refused(db, url, "has missed writes")
    rebuild(url)
    assert (problems(url), is_sound(db)) == ([], True)


def test_an_unchanged_table_is_not_read(db):
    db.execute("vacuum full d")
    db.execute("grant select on d to public; alter table d add extra int; analyze d")
    scans = "select pg_stat_get_xact_numscans('d'::regclass)"
    with db.transaction():
        before = value(db, scans)
        assert (search(db, "red"), value(db, scans)) == (R, before)


def test_a_table_that_is_swapped_for_its_copy(db, url):
    db.execute("create table copy (like d including all); insert into copy table d; alter table d rename to old")
    assert search(db, "red") == R
    db.execute("create view d as table old; select ix.optimize()")
    assert search(db, "red") == R
    db.execute("drop view d; alter table copy rename to d")
    assert_refused(db, url, "renamed to public.old, and another is now called public.d")
    db.execute("alter table d rename to copy; alter table old rename to d")
    assert search(db, "red") == R


def test_a_schema_that_is_swapped_for_its_copy(db, url):
    db.execute("alter schema public rename to old; create schema public; create table d (like old.d including all)")
    assert_refused(db, url, "renamed to old.d")


@pytest.mark.parametrize("table", ["postings", "forward", "segments", "guard"])
def test_a_truncated_table_of_the_store(db, url, table):
    db.execute(f"truncate sqlir_store_ix.{table}")
    assert_refused(db, url, "has missed writes")
    db.execute(f"truncate d; {WRITE}")
    assert found(db, "red") == [4]


def test_a_rebuild_that_only_got_to_restore_the_triggers(db, url):
    db.execute(f"alter table d disable trigger user; {WRITE}; select sqlir_store_ix.watch()")
    assert_refused(db, url, "has missed writes")


def test_writes_as_a_replica_are_indexed_once(db, url, admin_url):
    with session(admin_url) as admin:
        admin.execute(f"set session_replication_role = replica; {WRITE}; delete from d where id = 1")
    assert found(db, "red") == [2, 4]
    assert problems(url) == []


def test_an_unlogged_source(db, url):
    db.execute("alter table d set unlogged")
    assert_refused(db, url, "unlogged")
    with pytest.raises(SqlirError, match="make it a logged table"):
        rebuild(url)
    db.execute("alter table d set logged")
    assert search(db, "red") == R


def test_a_source_that_lost_its_rows_while_it_was_unlogged():
    with own_server() as server:
        with session(url := server.url()) as db:
            db.execute(TABLE_D)
            create_index(url)
            db.execute("alter table d set unlogged")
        server.kill()
        server.start()
        with session(url) as db:
            db.execute(f"alter table d set logged; {WRITE}")
            assert_refused(db, url, "has missed writes")


def test_a_source_that_gains_children_or_a_parent(db, url):
    db.execute("create table parent (like d) partition by range (id); create table elder (like d)")
    for script in ("alter table parent attach partition d default", "alter table d inherit elder"):
        with pytest.raises(psycopg.errors.FeatureNotSupported, match="sqlir_ix_alone"):
            db.execute(script)
    db.execute("create table child () inherits (d); insert into child values (4, 'red')")
    assert_refused(db, url, "inheritance children")
    db.execute("update d set body = 'red elk' where id = 4; drop table child")
    assert_refused(db, url, "has missed writes")
    rebuild(url)
    assert search(db, "red") == R


def test_a_key_that_is_no_longer_one(db, url):
    db.execute("alter table d drop constraint d_pkey, alter id drop not null; insert into d values (1, 'red fox')")
    assert found(db, "fox") == [1, 1]
    assert "(id) is no key of public.d" in health(db)
    with pytest.raises(psycopg.errors.CheckViolation, match="sqlir needs a key that is not null"):
        db.execute("insert into d values (null, 'red')")
    with pytest.raises(SqlirError, match="is no key"):
        rebuild(url)
    db.execute("delete from d where ctid = (select max(ctid) from d); alter table d add primary key (id)")
    assert (search(db, "red"), health(db)) == (R, "ok")


def test_renames_and_rewrites_of_the_source(db, url):
    db.execute("""
        alter table d rename id to number; alter table d rename body to id; alter table d rename note to body;
        alter table d alter body type varchar(9), add extra int default random();
        alter table d rename to e; create schema app; alter table e set schema app; alter schema app rename to shop;
        cluster shop.e using d_pkey
    """)
    make_outdated(db)
    assert search(db, "red") == R
    assert upgrade(url) == []
    db.execute("create table d (id int primary key, body text)")
    rebuild(url)
    db.execute("insert into shop.e values (4, 'red ant', 'blue')")
    assert (found(db, "red"), found(db, "blue")) == ([1, 2, 4], [3])
    assert (problems(url), health(db)) == ([], "ok")
    with connect(url).connect() as connection:
        assert catalog.read_definition(connection, "ix").source == '"shop"."e"'


def test_a_type_that_moved_with_its_schema(db, url):
    db.execute("""
        create schema app; create type app.kind as enum ('a', 'b');
        create table app.t (id int primary key, kind app.kind, body text)
    """)
    create_index(url, "typed", "app.t", scope="kind", filters=["kind"])
    db.execute("alter schema app rename to shop")
    upgrade(url)
    db.execute("insert into shop.t select n, 'a', 'red' from generate_series(1, 200) n")
    assert len(found(db, "red", "typed", scope="a", filter={"kind": "a"})) == 200


@pytest.mark.parametrize("body", ["as $$ select {} $$", "return {}"])
def test_a_replaced_function_of_a_field(db, url, body):
    define = f"create or replace function shown(text) returns text language sql immutable {body}"
    db.execute(f"select {RUNTIME}.drop_index('ix'); {define.format('$1')}")
    create_index(url, fields=["text=shown(body)"])
    db.execute(define.format("$1"))
    assert search(db, "red") == R
    db.execute(define.format("replace($1, 'blue', 'red')"))
    assert_refused(db, url, "was redefined")
    rebuild(url)
    assert (found(db, "red"), problems(url)) == ([1, 2, 3], [])


@pytest.mark.parametrize("body", ["as $$ select public.Inner_Text ($1) $$", "return inner_text($1)"])
def test_a_replaced_function_that_a_fields_function_calls(db, url, body):
    define = "create or replace function inner_text(text) returns text language sql immutable return {}"
    db.execute(f"select {RUNTIME}.drop_index('ix'); {define.format('$1')}")
    db.execute(f"create function shown(text) returns text language sql immutable {body}")
    create_index(url, fields=["text=shown(body)"])
    db.execute(define.format("replace($1, 'in no row', 'red')"))
    assert search(db, "red") == R
    db.execute(define.format("replace($1, 'blue', 'red')"))
    assert_refused(db, url, "was redefined")


def test_a_generated_field_with_a_new_expression(db, url):
    db.execute(f"select {RUNTIME}.drop_index('ix'); alter table d add copy text generated always as (body) stored")
    create_index(url, fields=["copy"])
    db.execute("alter table d rename body to content")
    assert search(db, "red") == R
    if db.info.server_version < 170000:
        pytest.skip("SET EXPRESSION needs PostgreSQL 17")
    db.execute("alter table d alter copy set expression as (replace(content, 'blue', 'red'))")
    assert_refused(db, url, "was redefined")
    rebuild(url)
    assert (found(db, "red"), problems(url)) == ([1, 2, 3], [])


def test_virtual_columns(db, url):
    if db.info.server_version < 180000:
        pytest.skip("virtual columns need PostgreSQL 18")
    db.execute("alter table d add copy text generated always as (body) virtual")
    for options in ({"fields": ["copy"]}, {"fields": ["loud=upper(copy)"]}, {"filters": ["copy"]}, {"scope": "copy"}):
        with pytest.raises(SqlirError, match="make it STORED"):
            create_index(url, "copied", **options)
    db.execute(f"{WRITE}; update d set body = 'elk' where id = 1; delete from d where id = 2")
    assert (found(db, "red"), problems(url)) == ([4], [])


def test_a_renamed_label_of_an_enum(db, url):
    db.execute("""
        create type mood as enum ('sad', 'glad');
        create table t (id int primary key, body text, mood mood, moods mood[]);
        insert into t select n, 'red', 'sad', '{sad}' from generate_series(1, 300) n
    """)
    for field in ("mood", "moods"):
        with pytest.raises(SqlirError, match="is an enum"):
            create_index(url, "moody", "t", [field])
    create_index(url, "moody", "t", filters=["mood", "moods"], scope="mood")
    db.execute("delete from t where id = 1; alter type mood rename value 'sad' to 'blue'; delete from t where id = 2")
    for column in ("mood", "moods"):
        facets = call(db, "facets", "red", "moody", by=column, filter={column: "blue"}, scope="blue")
        assert facets == [("blue", 298)]
    assert problems(url, "moody") == []


def test_a_renamed_index(db, url):
    db.execute("alter schema ix rename to news")
    assert 'renamed from "ix"' in health(db, "news")
    db.execute(WRITE)
    upgrade(url)
    assert (found(db, "red", "news"), health(db, "news")) == ([1, 2, 4], "ok")
    rebuild(url, "news")
    create_index(url)
    db.execute("delete from d where id = 4")
    assert search(db, "red") == search(db, "red", index="news") == R


@pytest.mark.parametrize(
    "script",
    [
        "drop table d",
        "alter table d drop body",
        "alter table d alter body type varchar",
        "alter table d alter id type int8",
    ],
)
def test_postgresql_refuses_to_drop_or_retype_what_is_indexed(db, script):
    with pytest.raises(psycopg.Error, match=r"ix\._source|ix\._read"):
        db.execute(script)
    assert search(db, "red") == R


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("drop table d cascade", psycopg.errors.UndefinedFunction),
        ("alter table d drop body cascade", psycopg.errors.UndefinedTable),
    ],
)
def test_after_a_cascade_writers_go_on_and_the_index_can_be_dropped(db, cli, script, error):
    db.execute(script)
    db.execute("create table if not exists d (id int); insert into d values (9); delete from d; truncate d")
    with pytest.raises(error):
        search(db, "red")
    assert "run `sqlir drop ix`" in json.loads(cli("list", "--json").stdout)[0]["health"]
    for command in ("check", "rebuild", "optimize"):
        assert "run `sqlir drop ix`" in cli(command, "ix").stderr
    assert cli("install").exit_code == cli("drop", "ix").exit_code == 0
    assert value(db, "select to_regnamespace('ix')") is None
