"""A role learns nothing through an index that it cannot read in the source.

The tests take every function, view and table from the catalog, so a new one is covered as soon as it exists.
"""

import contextlib
import re

import psycopg
import pytest
from indexing import R, create_index, found, problems, search
from operating import health, make_outdated, optimize, prepared, rebuild, session, upgrade, value
from psycopg import sql
from uses import BY_NAME, BY_TYPE, FUNCTIONS, RELATIONS, answers, every_use

from sqlir.errors import SqlirError

TABLE = """
    create table d (id int primary key, body text, tenant text, kind text);
    insert into d values (1, 'red fox', 'a', 'x'), (2, 'red red hen', 'a', 'y'), (3, 'blue owl sings loudly', 'a', 'x'),
      (7, 'red secret', 'b', 'secret'), (8, 'secret redwood', 'b', 'x');
    alter table d add is_good boolean default true;
"""
POLICY = "alter table d enable row level security; create policy own on d using (tenant = 'a')"
# Every statistic moves, in segments and in pending entries.
HIDDEN_CHANGES = """
    delete from d where id = 7;
    insert into d select n, 'red secrets fox reddish ' || n, 'b', 'z' from generate_series(100, 300) n;
    update d set body = 'red hen secretly' where id = 8;
    insert into d values (9, 'red red red secret', 'b', 'y');
"""

_clone_options = prepared(TABLE, filters=["kind"])


@pytest.fixture
def reader(db, make_role):
    role = make_role()
    db.execute(f"grant usage on schema ix to {role.name}; grant select on d to {role.name}")
    return role


def grant_everything(db, role, *schemas):
    for schema in schemas:
        db.execute(f"grant usage on schema {schema} to {role}")
        for objects in ("tables", "sequences", "routines"):
            db.execute(f"grant all on all {objects} in schema {schema} to {role}")


@pytest.mark.parametrize("kind", ["reader", "scoped", "pg_read_all_data", "all on the index", "all on every schema"])
def test_hidden_rows_change_no_answer(db, url, admin_url, reader, kind):
    index, scope = ("scoped", "'b'") if kind == "scoped" else ("ix", "true")
    if kind == "scoped":
        create_index(url, index, scope="tenant", filters=["kind"])
        db.execute(f"grant usage on schema scoped to {reader.name}")
    elif kind == "pg_read_all_data":
        with session(admin_url) as admin:
            admin.execute(f"grant pg_read_all_data to {reader.name}")
    elif kind == "all on the index":
        grant_everything(db, reader.name, "ix")
    elif kind == "all on every schema":
        grant_everything(db, reader.name, "ix", "sqlir_store_ix", "sqlir")
    db.execute(POLICY)
    if kind in ("pg_read_all_data", "all on every schema"):
        optimize(url)  # Until the next upkeep such a role can read in the store what it could read before.
    uses = every_use(db, index, scope)
    uses |= {f"select * from {table}": None for (table,) in db.execute(RELATIONS, [f"sqlir_store_{index}"])}
    before = answers(reader.url, uses)
    db.execute(HIDDEN_CHANGES)
    assert answers(reader.url, uses) == before

    shown = {use: answer for use, answer in before.items() if isinstance(answer, list)}
    assert not [use for use, rows in shown.items() if "redwood" in str(rows)]
    # The arguments are good enough for every public function to run.
    assert set(uses.values()) - {uses[use] for use in shown} == {
        f"{index}.{name}" for name in ("optimize", "rebuild", "maintain")
    }


@pytest.mark.parametrize("privilege", ["select (id, kind)", "select (body, kind)", "select (id, body)", "insert"])
def test_without_every_indexed_column_nothing_is_shown(db, reader, privilege):
    db.execute(f"revoke all on d from {reader.name}; grant {privilege} on d to {reader.name}")
    uses = every_use(db, "ix")
    uses["call ix.maintain()"] = uses.pop("select ix.maintain()")
    before = answers(reader.url, uses)
    # fuse only merges the lists that it is given.
    assert {str(before[use])[:5] for use, public in uses.items() if public not in (None, "ix.fuse")} == {"42501"}
    db.execute(HIDDEN_CHANGES)
    assert answers(reader.url, uses) == before


def test_the_indexed_columns_are_enough(db, reader):
    db.execute(f"revoke all on d from {reader.name}; grant select (id, body, kind) on d to {reader.name}")
    with session(reader.url) as theirs:
        assert found(theirs, "red") == [1, 2, 7]
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            theirs.execute("select * from ix.keywords('tenant')")


def test_names_and_queries_never_become_sql(db, url):
    name = "x'\" %s %I \\ $$ ); select 1/0; --"
    db.execute(sql.SQL("alter table d add {} boolean default true").format(sql.Identifier(name)))
    for function, is_public, parameters in db.execute(FUNCTIONS, ["ix"]).fetchall():
        required = {each: type for each, type, is_optional in parameters if is_optional == "false"}
        for target in [each for each, type, _ in parameters if is_public and type == "text"]:
            given = {each: (BY_NAME.get(each) or BY_TYPE.get(type, ["null"]))[0] for each, type in required.items()}
            arguments = ", ".join(f'"{each}" => {text}' for each, text in (given | {target: sql.quote(name)}).items())
            with contextlib.suppress(psycopg.errors.InvalidParameterValue):
                db.execute(f"select {function}({arguments})")
    assert db.execute("select value from ix.facets('red', %s)", [name]).fetchall() == [("true",)]


def test_without_a_grant_nothing_runs(db, make_role):
    stranger = make_role()
    db.execute(f"grant select on d to {stranger.name}")
    assert set(answers(stranger.url, every_use(db, "ix")).values()) == {"42501 permission denied for schema ix"}


def test_default_privileges_nothing(db, url, reader):
    for objects in ("tables", "sequences", "functions"):
        db.execute(f"alter default privileges grant all on {objects} to {reader.name}")
    create_index(url, "late", scope="tenant")
    writable = """
        select relname from pg_class where relnamespace = 'late'::regnamespace and relkind in ('r', 'v', 'S')
          and has_table_privilege(%(role)s, oid, case relkind when 'v' then '' else 'select,' end || 'insert,update,delete,trigger')
        union all
        select proname from pg_proc where pronamespace = 'late'::regnamespace and has_function_privilege(%(role)s, oid, 'execute')
          and (provolatile = 'v' or prosecdef)
    """  # noqa: E501
    names = [name for (name,) in db.execute(writable, {"role": reader.name})]
    # Two tell nothing about any row, and two want the access token.
    assert set(names) == {"_fault", "_stale_partitions", "_list_marked_keys", "_search_as_owner"}
    unpinned = "select proname from pg_proc where prosecdef and not 'search_path=pg_catalog, pg_temp' = any (proconfig)"
    assert db.execute(unpinned).fetchall() == []


def test_no_view_writes_as_its_owner(db, url, admin_url, reader):
    create_index(url, "scoped", scope="tenant", filters=["kind"])
    grant_everything(db, reader.name, "ix", "scoped")
    with session(admin_url) as admin:
        admin.execute(f"grant pg_write_all_data to {reader.name}")
    writable = """
        select oid::regclass::text from pg_class
        where relkind = 'v' and relnamespace::regnamespace::text ~ '(ix|scoped)$' and pg_relation_is_updatable(oid, true) > 0
          and coalesce('security_invoker=true' <> all (reloptions), true)
    """  # noqa: E501
    assert db.execute(writable).fetchall() == []
    with session(reader.url) as theirs, pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="into view"):
        theirs.execute("insert into ix._segments (id) values (1) on conflict (id) do update set size = 0 returning *")


@pytest.mark.parametrize(
    "change",
    [
        "create or replace function ix._verify() returns boolean language sql as 'select public.tell()'",
        """create or replace function sqlir_store_ix.status(name text) returns jsonb
           language sql as 'select to_jsonb(public.tell())'""",
        """drop function sqlir_store_ix.status; create type answer as (n int);
           create function as_jsonb(answer) returns jsonb language sql as 'select to_jsonb(public.tell())';
           create cast (answer as jsonb) with function as_jsonb as implicit;
           create function sqlir_store_ix.status(text) returns answer security definer return row(1)::answer""",
    ],
    ids=["a function of the index", "the report itself", "a cast of the report"],
)
def test_the_status_runs_no_code_of_the_owners_as_a_superuser(db, admin_url, owner, change):
    db.execute("""
        create function tell() returns boolean language plpgsql as $$
        begin
          raise warning '%', current_user;
          return set_config('application_name', 'changed', false) is not null;
        end $$
    """)
    db.execute(change)
    with session(admin_url) as admin:
        users = set()
        admin.add_notice_handler(lambda notice: users.add(notice.message_primary))
        db.execute("alter function tell() set client_min_messages = warning")
        verdict = health(admin)
        assert users == ({owner} if "_verify" in change else set())
        assert verdict == "ok" if users else "sqlir install" in verdict
        assert value(admin, "show application_name") != "changed"


def test_a_policy_added_later_binds_cached_plans_and_statistics(db, reader):
    with session(reader.url, prepare_threshold=0) as theirs:
        for _ in range(7):
            assert found(theirs, "red") == [1, 2, 7]
        db.execute(POLICY)
        assert search(theirs, "red") == R
        db.execute(HIDDEN_CHANGES)
        assert search(theirs, "red") == R
        db.execute("delete from d where id = 8; insert into d values (8, 'elk', 'a')")  # A hidden row's key.
        assert (found(theirs, "hen"), found(theirs, "elk")) == ([2], [8])


def test_plans_tell_nothing_about_hidden_rows(db, admin_url, reader):
    def plans():
        options = "analyze, timing off, summary off, costs off, buffers off"
        with session(reader.url) as theirs:
            # A scan of the table itself would show how many rows it hides.
            theirs.execute("set enable_seqscan = off; set enable_bitmapscan = off; set jit = off")
            return [
                re.sub(r".*(Heap (Blocks|Fetches)|Buffers|Index Searches|Memory).*\n", "", text)
                for view, condition in (
                    ("vocabulary", "term = 'secret'"),
                    ("postings", "term = 'secret'"),
                    ("_postings", "term = 'secret'"),
                    ("_documents", "key_1 = 8"),
                    ("_pending", "key_1 = 9"),
                    ("_visible_documents", "terms like '%secret%'"),
                )
                for text in ["".join(f"{line}\n" for (line,) in theirs.execute(
                    f"explain ({options}) select * from ix.{view} where {condition}"))]
            ]  # fmt: skip

    db.execute(f"{POLICY}; create index on d (tenant)")
    before = plans()
    db.execute("update d set body = 'plain' where id = 7; insert into d values (9, 'secret secret', 'b')")
    assert plans() == before
    db.execute("analyze")
    with session(admin_url) as admin:
        assert value(admin, "select count(*) from pg_stats where schemaname = 'ix'") == 0


def test_a_writer_needs_nothing_on_the_index(db, url, make_role):
    writer = make_role()
    db.execute(f"grant insert, truncate on d to {writer.name}")
    with session(writer.url) as theirs:
        theirs.execute("truncate d; insert into d select n, 'ant' from generate_series(1, 300) n")
    assert len(found(db, "ant")) == 300
    assert problems(url) == []


def test_an_owner_under_forced_row_level_security(db, url, admin_url, cli):
    db.execute(f"{POLICY}; alter table d force row level security")
    assert search(db, "red") == R
    db.execute("insert into d select n, 'ant', 'a' from generate_series(100, 400) n; delete from d where id >= 100")
    optimize(url)
    assert (search(db, "red"), health(db)) == (R, "ok")
    for command in (["check", "ix"], ["rebuild", "ix"], ["create", "part", "--table=d", "--field=body"]):
        assert "BYPASSRLS" in cli(*command).stderr
    rebuild(admin_url)
    assert problems(admin_url) == []
    assert (search(db, "red"), value(db, "select count(*) from sqlir.status")) == (R, 1)


def owners(db, index):
    query = """
        select relowner::regrole::text from pg_class where relnamespace = %(index)s::regnamespace
        union select proowner::regrole::text from pg_proc where pronamespace = %(index)s::regnamespace
        union select typowner::regrole::text from pg_type where typnamespace = %(index)s::regnamespace
        union select nspowner::regrole::text from pg_namespace where oid = %(index)s::regnamespace
    """
    return [name for (name,) in db.execute(query, {"index": index})]


def test_an_index_that_a_superuser_makes_is_the_table_owners(db, url, admin_url, owner):
    """Its trigger runs the owner's expressions, which must not gain a superuser's rights."""
    create_index(admin_url, "theirs")
    assert owners(db, "theirs") == [owner]
    make_outdated(db, "theirs")
    upgrade(admin_url)
    assert owners(db, "theirs") == [owner]
    assert problems(url, "theirs") == []


def test_a_table_that_changes_hands(db, url, admin_url, reader):
    with session(admin_url) as admin, session(reader.url) as theirs:
        admin.execute(f"alter table d owner to {reader.name}")
        theirs.execute("insert into d select n, 'ant' from generate_series(100, 399) n")
        assert len(found(theirs, "ant")) == 300
        assert "new owner" in health(db)
        assert upgrade(url) == ["ix"]
        assert upgrade(admin_url) == []
        theirs.execute("call ix.maintain()")  # The rows that were written meanwhile are still read from the table.
        assert (owners(db, "ix"), health(theirs)) == ([reader.name], "ok")
    assert problems(reader.url) == []
    with pytest.raises(SqlirError, match="only the owner"):
        problems(url)
