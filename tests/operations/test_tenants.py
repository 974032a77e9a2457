"""A scoped index under row-level security: a scope's segments serve a caller only if all its rows are visible."""

import re

import psycopg
import pytest
from indexing import R, call, search
from operating import prepared, session, value

from sqlir.compiler.runtime import RUNTIME

_clone_options = prepared(
    """
    create table d (id int primary key, body text, tenant text, is_shared boolean default true);
    insert into d values (1, 'red fox', 'a'), (2, 'red red hen', 'a'), (3, 'blue owl sings loudly', 'a'),
      (7, 'red secret', 'b');
    alter table d enable row level security;
    create table members as select 'a' as tenant;
    create function shares(d) returns boolean stable return $1.is_shared;
    """,
    scope="tenant",
)
OWN_TENANT = "create policy own on d using (tenant = current_setting('app.tenant'))"
SCHEMAS = ["ix", "sqlir", RUNTIME]
HIDDEN_ROW = "insert into d values (4, 'red red red secret', 'a', false)"


@pytest.fixture
def tenant(db, make_role):
    role = make_role()
    db.execute(f"grant usage on schema ix to {role.name}; grant select on d, members to {role.name}")
    with session(role.url) as connection:
        connection.execute("set app.tenant = 'a'")
        yield connection


def is_whole_scope_given(db):
    """Whether seeing one row of a scope counts as seeing them all."""
    policies = f"{RUNTIME}.read_policies('d', 'ix._source')"
    return value(db, f"select {RUNTIME}.deciding_columns({policies}, 'd', 'ix._source') <@ '{{scope}}'")


def reads_segments(db, function):
    scans = "select pg_stat_get_xact_numscans(indexrelid) from pg_stat_all_indexes where indexrelname = 'postings_pkey'"
    with db.transaction():
        before = value(db, scans)
        call(db, function, "red", scope="a")
        return value(db, scans) > before


@pytest.mark.parametrize(
    "policy",
    [OWN_TENANT, "create policy own on d using (exists (select from members m where m.tenant = d.tenant))"],
    ids=["setting", "membership"],
)
def test_a_policy_on_the_scope_alone_keeps_the_segments_in_use(db, tenant, policy):
    db.execute(f"{policy}; create policy writing on d for update using (is_shared)")
    db.execute("alter table d rename tenant to customer; insert into d values (8, 'red', 'b')")
    assert (search(tenant, "red", scope="a"), search(tenant, "red", scope="b")) == (R, [])
    assert is_whole_scope_given(tenant)
    for function in ("bm25", "tfidf", "lm_dirichlet", "bm25_rm3", "match", "count"):
        assert reads_segments(tenant, function)
        assert call(tenant, function, "red", scope="a") == call(db, function, "red", scope="a")
    assert search(tenant, "red", scope="a", k1=2.0, among=[1]) == search(db, "red", scope="a", k1=2.0, among=[1])


@pytest.mark.parametrize(
    "condition",
    ["is_shared", "shares(d)", "ctid <> '(0,5)'", "exists (select from members where d.id <> 4)"],
)
def test_a_policy_on_more_than_the_scope_does_not_open_the_scope(db, tenant, condition):
    db.execute(f"{OWN_TENANT}; {HIDDEN_ROW}; create policy more on d as restrictive using ({condition})")
    assert search(tenant, "red", scope="a") == R
    assert not is_whole_scope_given(tenant)


@pytest.mark.parametrize(
    "lucky",
    [
        "create view lucky as select * from members where random() < 2",
        "create view inner_view as select * from members where random() < 2; create view lucky as table inner_view",
        "create view lucky as select * from members tablesample bernoulli (100)",
        "create function luck() returns float8 stable return random(); "
        "create view lucky as table members limit 9 + luck()",
        "create table lucky as table members; alter table lucky enable row level security;"
        "create policy sample on lucky using (random() < 2)",
    ],
    ids=["view", "nested view", "sample", "function", "another table's policy"],
)
def test_a_policy_that_depends_on_chance_does_not_open_the_scope(db, tenant, lucky):
    db.execute(f"{lucky}; grant select on lucky to public")
    db.execute("create policy sample on d using (exists (select from lucky l where l.tenant = d.tenant))")
    assert search(tenant, "red", scope="a") == R
    assert not is_whole_scope_given(tenant)


def test_a_volatile_policy_does_not_open_the_scope(db, tenant):
    db.execute("create policy sample on d using (random() < 2)")
    assert not is_whole_scope_given(tenant)


def test_a_snapshot_from_before_a_stricter_policy(db, tenant):
    db.execute(f"{OWN_TENANT}; {HIDDEN_ROW}")
    tenant.execute("begin isolation level repeatable read; select 1")
    db.execute("alter policy own on d using (is_shared)")
    assert search(tenant, "red", scope="a") == R
    tenant.execute("commit")

    # A cursor keeps its snapshot at READ COMMITTED too.
    db.execute("alter policy own on d using (tenant = 'a')")
    tenant.execute("begin; declare early cursor for select id from ix.bm25('red', scope => 'a')")
    db.execute("alter policy own on d using (is_shared)")
    assert tenant.execute("fetch all from early").fetchall() == [(2,), (1,)]


def test_the_access_token_cannot_be_read(tenant):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        tenant.execute("select token from sqlir_store_ix.access_token")


def test_an_owner_who_is_restricted_too_searches_for_nobody(db, tenant):
    db.execute(f"{OWN_TENANT}; alter table d force row level security; set app.tenant = 'a'")
    assert search(tenant, "red", scope="a") == search(db, "red", scope="a") == R
    assert not reads_segments(tenant, "bm25")


def test_a_callers_own_types_never_reach_the_owners_functions(db, tenant):
    """PL/pgSQL keeps a variable's type for the session, and pg_temp comes first in a default search_path."""
    db.execute(f"{OWN_TENANT}; grant insert on d to public; create policy adding on d for insert with check (true)")
    types = """
        select typname from pg_type
        where typnamespace = 'pg_catalog'::regnamespace and typtype in ('b', 'c', 'r') and typcategory <> 'A'
          and typname <> 'refcursor'
    """
    functions = """
        select p.oid from pg_proc p join pg_language l on l.oid = p.prolang
        where pronamespace = any (%s::regnamespace[]) and lanname = 'plpgsql'
          and has_function_privilege(p.oid, 'execute') and prorettype <> 'trigger'::regtype
    """
    compiled = tenant.execute(functions, [SCHEMAS]).fetchall()
    for (name,) in tenant.execute(types).fetchall():
        tenant.execute(f'create domain pg_temp."{name}" as pg_catalog."{name}" check (current_user = session_user)')
    for (function,) in compiled:
        tenant.execute(f"select plpgsql_validator({function})")
    tenant.execute("set search_path = pg_catalog, public, pg_temp")

    assert search(tenant, "red", scope="a") == R
    for function in ("tfidf", "bm25_rm3", "match", "count"):
        query = '"red fox" he* owk~1'
        assert call(tenant, function, query, scope="a") == call(db, function, query, scope="a")
    tenant.execute("insert into d select n, 'ant', 'a' from generate_series(100, 400) n")
    assert call(tenant, "count", "ant", scope="a") == [(301,)]


def test_no_variable_has_a_type_that_the_search_path_decides(db):
    sources = "select prosrc from pg_proc where pronamespace = any (%s::regnamespace[])"
    bodies = "\n".join(re.sub(r"--.*|'[^']*'", "", body) for (body,) in db.execute(sources, [SCHEMAS]))
    sections = re.findall(r"\bdeclare\b(.*?)\bbegin\b", bodies, re.DOTALL)
    types = set(re.findall(r"""(?:^|;)\s*\S+\s+(?:constant\s+)?([\w."%]+)""", "".join(sections)))
    assert "pg_catalog.text" in types
    keywords = {"int", "integer", "bigint", "boolean", "numeric", "interval"}  # They always mean pg_catalog's types.
    assert {name for name in types if not re.search("[.%]", name)} <= keywords
