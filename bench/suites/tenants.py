"""A tenant's search in an index of 1,000 tenants, beside an index of that tenant alone."""

import psycopg

from bench.harness import Bench, Database
from bench.timing import compare, statement
from sqlir import lifecycle
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field

_TENANTS = 1000
_TENANT = 7

_TABLES = f"""
    create table many as select id, id % {_TENANTS} as tenant, body from docs order by tenant, id;
    create table one as select * from many where tenant = {_TENANT};
    alter table many add primary key (id), enable row level security;
    alter table one add primary key (id), enable row level security;
    create index on many (tenant);
    create policy own on many using (tenant = current_setting('app.tenant')::int);
    create policy own on one using (tenant = current_setting('app.tenant')::int);
    create role tenant login;
"""


def run(bench: Bench) -> None:
    database = _prepare(bench)
    alone = "select * from alone.bm25(%(q)s, top => 10)"
    scoped = f"select * from scoped.bm25(%(q)s, top => 10, scope => {_TENANT})"
    [(rows,)] = database.db.execute("select count(*) from one")
    with psycopg.connect(database.url, user="tenant", autocommit=True) as restricted:
        restricted.execute(f"set app.tenant = {_TENANT}")
        systems = {
            "alone": statement(database.db, alone),
            "among 1,000": statement(database.db, scoped),
            "alone, under a policy": statement(restricted, alone),
            "among 1,000, under a policy": statement(restricted, scoped),
        }
        compare(f"Top 10 of a tenant with {rows:,} rows", systems, bench.queries)
    bench.drop(database)


def _prepare(bench: Bench) -> Database:
    database = bench.load()
    database.db.execute(_TABLES)
    engine = connect(database.url)
    lifecycle.create(engine, Request("alone", "one", [Field("body")]))
    lifecycle.create(engine, Request("scoped", "many", [Field("body")], scope="tenant"))
    database.db.execute("grant select on one, many to tenant; grant usage on schema alone, scoped to tenant")
    database.db.execute("vacuum analyze")
    return database
