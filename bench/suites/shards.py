"""The corpus in four postgres_fdw shards on two more servers of this machine, beside one index of all of it."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import psycopg

from bench.harness import Bench, Database
from bench.systems import SQLIR
from bench.timing import compare, seconds, statement, table
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field
from sqlir.embedded import Server
from sqlir.lifecycle import shards

_SERVERS = 2
_SHARDS = 4
_SETTINGS = {"shared_buffers": "1GB"}
_COLUMNS = "id int not null, source text, body text"
_TOP_10 = "select * from {}.bm25(%(q)s, top => 10)"


def run(bench: Bench) -> None:
    queries = bench.queries
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        # The build that has the peers' extensions lacks postgres_fdw and dblink, so all run on the installed one.
        first, *servers = (stack.enter_context(Server(home / str(n), _SETTINGS)) for n in range(1 + _SERVERS))
        bench = Bench(first, stack, bench.rows, queries=0, seed=0, peers=False)
        whole = bench.indexed(SQLIR)
        remotes = [stack.enter_context(psycopg.connect(each.url(), autocommit=True)) for each in servers]
        coordinator = _distribute(bench, servers, remotes)
        request = Request("ix", "docs", [Field("body")], keys=["id"])
        build_seconds = seconds(shards.create, connect(coordinator.url), request)
        rows = [["one index", whole.build_seconds], [f"{_SHARDS} shards on {_SERVERS} servers", build_seconds]]
        table("Building an index over shards", ["", "seconds"], rows)
        for remote in remotes:
            remote.execute("vacuum analyze")

        indexes = coordinator.db.execute(f"select index from unnest({RUNTIME}.shards_of('ix'))").fetchall()
        alone = [statement(remotes[n % _SERVERS], _TOP_10.format(index))[0] for n, (index,) in enumerate(indexes)]
        systems = {
            "one index": statement(whole.db, _TOP_10.format("ix")),
            f"{_SHARDS} shards": statement(coordinator.db, _TOP_10.format("ix")),
            "one shard alone": alone[:1],
            "each shard alone, in turn": [lambda query: [action(query) for action in alone]],
        }
        compare("Top 10 over shards", systems, queries)


def _distribute(bench: Bench, servers: list[Server], remotes: list[psycopg.Connection[Any]]) -> Database:
    coordinator = bench.load()
    db = coordinator.db
    db.execute("create extension postgres_fdw; create extension dblink; alter table docs rename to loaded")
    db.execute(f"create table docs ({_COLUMNS}) partition by hash (id)")
    for n, server in enumerate(servers):
        address = f"host '{server.socket_dir}', dbname 'postgres', batch_size '1000'"
        db.execute(f"create server s{n} foreign data wrapper postgres_fdw options ({address})")
        db.execute(f"create user mapping for current_user server s{n} options (user 'postgres')")
    for n in range(_SHARDS):
        remotes[n % _SERVERS].execute(f"create table docs_{n} ({_COLUMNS}, primary key (id))")
        bound = f"for values with (modulus {_SHARDS}, remainder {n})"
        db.execute(f"create foreign table docs_{n} partition of docs {bound} server s{n % _SERVERS}")
    db.execute("insert into docs select * from loaded")
    return coordinator
