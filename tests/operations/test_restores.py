"""Restores of part of a dump, or in several steps. The table always restores, and its index is right or refuses."""

import itertools

import psycopg
import pytest
from indexing import TABLE_D, R, create_index, found, problems, search
from operating import assert_refused, health, is_sound, own_server, rebuild, run_program, session

from sqlir.cli import run

# pg_dump orders data by schema, so the stores come after `public` and before `zoo`.
INDEXES = {"ix": "d", "parts": "zoo.p", "late": "zoo.d"}
TABLES = f"""
    {TABLE_D}
    create schema zoo; create table zoo.d (like d including all);
    create table zoo.p (like d including all) partition by range (id);
    create table zoo.p_1 partition of zoo.p for values from (0) to (2);
    create table zoo.p_2 partition of zoo.p default;
    insert into zoo.d table d; insert into zoo.p table d;
"""
_numbers = itertools.count()


@pytest.fixture(scope="module")
def server():
    with own_server() as server, session(server.url()) as db:
        db.execute("create role keeper login")
        db.execute("create database origin owner keeper")
        with session(url := server.url("origin", "keeper")) as origin:
            origin.execute(TABLES)
            for name, table in INDEXES.items():
                create_index(url, name, table)
                origin.execute(
                    f"update {table} set body = 'x' where id = 1; update {table} set body = 'red fox' where id = 1"
                )
        yield server


@pytest.fixture(scope="module")
def dump(server, tmp_path_factory):
    path = tmp_path_factory.mktemp("dump") / "origin"
    run_program(server, "pg_dump", "--format=custom", f"--file={path}", server.url("origin"))
    return path


def new_database(server, template="template0"):
    name = f"target_{next(_numbers)}"
    with session(server.url()) as db:
        db.execute(f"create database {name} owner keeper template {template} strategy file_copy")
    return server.url(name)


def run_script(server, url, script):
    run_program(server, "psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", url, stdin=script)


def restore(server, url, dump, *options):
    run_program(server, "pg_restore", "--exit-on-error", f"--dbname={url}", *options, dump)


def assert_right(url):
    with session(url) as db:
        for name, table in INDEXES.items():
            assert (search(db, "red", index=name), health(db, name)) == (R, "ok")
            db.execute(f"insert into {table} select n, 'ant' from generate_series(10, 309) n")
            assert (len(found(db, "ant", name)), problems(url, name), is_sound(db, name)) == (300, [], True)


@pytest.mark.parametrize("options", [[], ["--jobs=3"], ["--single-transaction"]], ids=str)
def test_after_a_full_restore_no_search_reads_the_table(server, dump, options):
    restore(server, url := new_database(server), dump, *options)
    with session(url) as db:
        assert [is_sound(db, name) for name in INDEXES] == [True] * 3


@pytest.mark.parametrize("way", ["pg_restore", "in parallel", "as a replica", "as inserts"])
def test_the_schema_and_then_the_data(server, dump, way):
    restore(server, url := new_database(server), dump, "--schema-only")
    if way == "as a replica":
        data = run_program(server, "pg_restore", "--data-only", "--file=-", dump)
        run_script(server, url, b"begin; set session_replication_role = replica;" + data + b"commit;")
    elif way == "as inserts":
        run_script(server, url, run_program(server, "pg_dump", "--data-only", "--inserts", server.url("origin")))
    else:
        restore(server, url, dump, "--data-only", f"--jobs={3 if way == 'in parallel' else 1}")
    assert_right(url)


def test_the_data_into_emptied_tables(server, dump):
    with session(url := new_database(server, "origin")) as db:
        db.execute(f"truncate {', '.join(INDEXES.values())}")
    restore(server, url, dump, "--data-only", "--exclude-schema=sqlir")
    assert_right(url)


def test_the_data_with_triggers_disabled(server, dump):
    restore(server, url := new_database(server), dump, "--schema-only")
    restore(server, url, dump, "--data-only", "--disable-triggers")
    with session(url) as db:
        assert_refused(db, url, "triggers were disabled")
    for name in INDEXES:
        rebuild(url, name)
    assert_right(url)


def test_the_schema_alone_is_an_empty_index_that_works(server):
    run_script(
        server, url := new_database(server), run_program(server, "pg_dump", "--schema-only", server.url("origin"))
    )
    with session(url) as db:
        for name, table in INDEXES.items():
            assert (search(db, "red", index=name), health(db, name)) == ([], "ok")
            with db.transaction(force_rollback=True):
                db.execute(f"insert into {table} values (5, 'red')")
                assert found(db, "red", name) == [5]
            db.execute(f"insert into {table} values (1, 'red fox'), (2, 'red red hen'), (3, 'blue owl sings loudly')")
    assert_right(url)


@pytest.mark.parametrize(
    "left_out", ["public.d", "sqlir_store_ix.*", "sqlir_store_ix.(postings|buckets)", "sqlir_store_ix.words"]
)
def test_a_dump_without_the_data_of_some_tables(server, left_out):
    script = run_program(server, "pg_dump", f"--exclude-table-data={left_out}", server.url("origin"))
    run_script(server, url := new_database(server), script)
    with session(url) as db:
        assert_refused(db, url, "restored")
    rebuild(url)
    assert problems(url) == []


@pytest.mark.parametrize("schema", ["public", "sqlir_store_ix"])
def test_one_schema_is_restored_over_newer_data(server, dump, schema):
    with session(url := new_database(server, "origin")) as db:
        db.execute("delete from d; insert into d values (4, 'red ant')")
        # What other schemas depend on cannot be dropped, so pg_restore adds the old rows to the new.
        with pytest.raises(AssertionError, match="errors ignored"):
            run_program(server, "pg_restore", "--clean", f"--schema={schema}", f"--dbname={url}", dump)
        assert_refused(db, url, "missed writes")
        db.execute("insert into d values (5, 'red')")


def test_a_table_and_its_index_are_restored_over_newer_data(server, dump):
    with session(url := new_database(server, "origin")) as db:
        db.execute("delete from d; insert into d values (4, 'red ant')")
    schemas = [f"--schema={name}" for name in ("public", "ix", "sqlir_store_ix")]
    restore(server, url, dump, "--clean", "--if-exists", "--single-transaction", *schemas)
    assert_right(url)


def test_a_session_with_a_restores_settings_can_make_and_maintain_an_index(server, capsys):
    """A script that began as a dump keeps these settings, under which the store ignores rows from outside."""
    url = new_database(server, "origin")
    assert run(["create", "made", "--table=d", "--field=body", "--sql", "--url", url]) == 0
    preamble = "select set_config('search_path', '', false); set session_replication_role = replica;\n"
    upkeep = """
        insert into public.d select n, 'ant' from generate_series(10, 309) n; delete from public.d where id >= 10;
        call made.maintain(); select made.optimize(); select made.rebuild();"""
    run_script(server, url, (preamble + capsys.readouterr().out + upkeep).encode())
    with session(url) as db:
        assert (search(db, "red", index="made"), problems(url, "made"), is_sound(db, "made")) == (R, [], True)


def test_an_index_that_was_stale_when_it_was_dumped(server):
    with session(source := new_database(server, "origin")) as db:
        db.execute("alter table d disable trigger sqlir_ix_insert; insert into d values (4, 'red ant')")
        db.execute("alter table d enable always trigger sqlir_ix_insert")
    run_script(server, url := new_database(server), run_program(server, "pg_dump", source))
    with session(url) as db:
        assert_refused(db, url, "missed writes")


@pytest.mark.parametrize("option", ["--verbose", "--schema-only", "--exclude-table-data=sqlir_store_ix.*"])
def test_a_table_that_hides_rows_from_its_owner(server, option):
    with session(source := new_database(server, "origin")) as db:
        db.execute("alter table d enable row level security, force row level security")
        db.execute("create policy small on d using (id < 10)")
    run_script(server, url := new_database(server), run_program(server, "pg_dump", option, source))
    with session(url) as admin, session(url) as db:
        db.execute("set role keeper; insert into d values (5, 'elk')")
        if "exclude" not in option:
            assert (found(db, "elk"), health(db)) == ([5], "ok")
            admin.execute("select ix.optimize(); alter table d disable trigger sqlir_ix_insert")
            admin.execute("insert into d values (6, 'elk'); alter table d enable always trigger sqlir_ix_insert")
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="hidden from their owner"):
            search(db, "elk")
