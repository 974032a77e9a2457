"""The corpus in four postgres_fdw shards on two more servers of this machine, beside one index of all of it."""

import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import psutil
import psycopg

from bench.harness import Bench, Database
from bench.systems import SQLIR
from bench.timing import Action, compare, seconds, statement, table
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field
from sqlir.embedded import Server
from sqlir.lifecycle import shards

Connection = psycopg.Connection[Any]

_SERVERS = 2
_SHARDS = 4
_FEW_ROWS = 4000
_SETTINGS = {"shared_buffers": "1GB"}
_COLUMNS = "id int not null, source text, body text"
_TOP_10 = "select * from {}.bm25(%(q)s, top => 10)"
_SHARDED, _UNTIMED = f"{_SHARDS} shards", f"{_SHARDS} shards, with sqlir.shard_timeout = 0"
_OWN_WORK, _ALONE = "the shards' own work: both rounds, with no coordinator", "each shard's own top 10, all at once"

# For each round of a search, its statement for each shard.
Rounds = list[list[str]]


def run(bench: Bench) -> None:
    queries = bench.queries
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        # The build that has the peers' extensions lacks postgres_fdw and dblink, so all run on the installed one.
        first, *servers = (stack.enter_context(Server(home / str(n), _SETTINGS)) for n in range(1 + _SERVERS))
        bench = Bench(first, stack, bench.rows, queries=0, seed=0, peers=False)
        whole = bench.indexed(SQLIR)
        # One for each shard. The first ones are also one for each server.
        remotes = [bench.connect(servers[n % _SERVERS].url()) for n in range(_SHARDS)]
        coordinator = _federate(bench, servers)
        db = coordinator.db
        _partition(db, remotes, "docs", None)
        _partition(db, remotes, "few_docs", _FEW_ROWS)
        build_seconds = _report_build(whole, lambda: _index(coordinator, "ix", "docs"), remotes[:_SERVERS])
        _index(coordinator, "few", "few_docs")
        for remote in remotes[:_SERVERS]:
            remote.execute("vacuum analyze")

        indexes = [index for (index,) in db.execute(f"select index from unnest({RUNTIME}.shards_of('ix'))")]
        rounds = rounds_of(db, _TOP_10.format("ix"), [query for each in queries.values() for query in each])
        untimed = bench.connect(coordinator.url)
        untimed.execute("set sqlir.shard_timeout = 0")
        systems = {
            "one index": statement(whole.db, _TOP_10.format("ix")),
            _SHARDED: statement(db, _TOP_10.format("ix")),
            _UNTIMED: statement(untimed, _TOP_10.format("ix")),
            _OWN_WORK: [_replaying(remotes, rounds)],
            _ALONE: [_at_once(remotes, indexes)],
            "one shard alone": statement(remotes[0], _TOP_10.format(indexes[0])),
        }
        timings = compare("Top 10 over shards", systems, queries)
        rows: list[list[object]] = [
            [label, *(each[slower].mean - each[quicker].mean for each in timings.values())]
            for label, slower, quicker in [
                ("ms more than the shards' own work", _SHARDED, _OWN_WORK),
                ("the same, with no timeout", _UNTIMED, _OWN_WORK),
                ("ms more than each shard's own top 10", _SHARDED, _ALONE),
            ]
        ]
        # The median, since a query with a prefix takes one more.
        rows += [
            [
                "round trips to each shard",
                *(statistics.median(len(rounds[q]) for q in each) for each in queries.values()),
            ]
        ]
        times = _processor_times(db, remotes[:_SERVERS], systems[_SHARDED][0], list(queries.values()))
        rows += [
            [label, *each]
            for label, each in zip(
                ["the coordinator's CPU for each shard, ms", "a shard's CPU, ms"], times, strict=True
            )
        ]
        table("What a top 10 over shards costs", ["", *queries], rows)

        sizes = {"ix": "all", "few": f"{_FEW_ROWS:,}"}
        rows = [
            [f"top {top} of {size} rows", *(_bytes_sent(db, remotes[0], index, top, each) for each in queries.values())]
            for top in (10, 100)
            for index, size in sizes.items()
        ]
        table("What a shard sends for a ranking (mean bytes)", ["", *queries], rows)

        [(passages, table_bytes)] = whole.db.execute("select count(*), pg_total_relation_size('docs') from docs")
        whole_ms, quarter_ms = (timings["web"][name].mean for name in ("one index", "one shard alone"))
        _report_estimate(
            index_kb=whole.index_bytes / passages / 1000,
            table_kb=table_bytes / passages / 1000,
            build_ms=1000 * build_seconds * min(os.cpu_count() or 1, _SHARDS) / passages,
            shard_ms=times[1][0],
            growth_ms=max(whole_ms - quarter_ms, 0) / (passages * (1 - 1 / _SHARDS) / 1e6),
            coordinator_ms=times[0][0],
        )


def _report_estimate(
    index_kb: float, table_kb: float, build_ms: float, shard_ms: float, growth_ms: float, coordinator_ms: float
) -> None:
    """The figures of docs/shards.md, for 100 shards of 10 million passages."""
    costs = {"s": index_kb, "t": table_kb, "b": build_ms, "f": shard_ms, "g": growth_ms, "c": coordinator_ms}
    table("The costs that the estimate starts from", ["", "value"], list(costs.items()))
    search_ms = shard_ms + 10 * growth_ms
    rows = [
        ["disk", f"{index_kb + table_kb:.1f} TB"],
        ["memory, to hold all of the index", f"{index_kb:.1f} TB"],
        ["build", f"{build_ms * 1e6 / 3600:.0f} hours of one core"],
        ["a shard's time for a search", f"{search_ms:.0f} ms"],
        ["a search's latency", f"{100 * coordinator_ms + search_ms:.0f} ms"],
        ["a search's CPU", f"{(coordinator_ms + search_ms) / 10:.1f} s"],
    ]
    table("A billion passages: an estimate", ["need", "estimate"], rows)


def _federate(bench: Bench, servers: list[Server]) -> Database:
    coordinator = bench.load()
    db = coordinator.db
    db.execute("create extension postgres_fdw; create extension dblink; alter table docs rename to loaded")
    for n, server in enumerate(servers):
        address = f"host '{server.socket_dir}', dbname 'postgres', batch_size '1000', application_name 'coordinator'"
        db.execute(f"create server s{n} foreign data wrapper postgres_fdw options ({address})")
        db.execute(f"create user mapping for current_user server s{n} options (user 'postgres')")
    return coordinator


def _partition(db: Connection, remotes: list[Connection], name: str, rows: int | None) -> None:
    db.execute(f"create table {name} ({_COLUMNS}) partition by hash (id)")
    for n, remote in enumerate(remotes):
        remote.execute(f"create table {name}_{n} ({_COLUMNS}, primary key (id))")
        bound = f"for values with (modulus {_SHARDS}, remainder {n})"
        db.execute(f"create foreign table {name}_{n} partition of {name} {bound} server s{n % _SERVERS}")
    db.execute(f"insert into {name} select * from loaded limit %s", [rows])


def _index(coordinator: Database, name: str, source: str) -> None:
    shards.create(connect(coordinator.url), Request(name, source, [Field("body")], keys=["id"]))


def _report_build(whole: Database, build: Callable[[], None], servers: list[Connection]) -> float:
    is_busy = "select from pg_stat_activity where application_name = 'coordinator' and state = 'active'"
    busy_servers = []
    with ThreadPoolExecutor() as executor:
        building = executor.submit(seconds, build)
        while not building.done():
            busy_servers.append(sum(bool(server.execute(is_busy).rowcount) for server in servers))
            time.sleep(0.1)
    overlap = busy_servers.count(_SERVERS) / sum(map(bool, busy_servers))
    rows = [
        ["one index", whole.build_seconds, whole.index_bytes // 10**6, ""],
        [f"{_SHARDS} shards on {_SERVERS} servers", building.result(), "", f"{overlap:.0%}"],
    ]
    table("Building an index over shards", ["", "seconds", "MB", "of the servers' time, both work"], rows)
    return building.result()


def _at_once(remotes: list[Connection], indexes: list[str]) -> Action:
    """Less than exact scores take: one round, under each shard's own statistics, and with nothing merged."""
    for remote, index in zip(remotes, indexes, strict=True):
        remote.pgconn.prepare(b"top_10", f"select * from {index}.bm25($1, top => 10)".encode())

    def ask(query: str) -> None:
        for remote in remotes:
            remote.pgconn.send_query_prepared(b"top_10", [query.encode()])
        _wait_for(remotes)

    return ask


def _replaying(remotes: list[Connection], rounds: dict[str, Rounds]) -> Action:
    """Sends the shards what the coordinator does, and reads nothing of their replies."""

    def ask(query: str) -> None:
        for statements in rounds[query]:
            for remote, sent in zip(remotes, statements, strict=True):
                remote.pgconn.send_query(sent.encode())
            _wait_for(remotes)

    return ask


def _wait_for(remotes: list[Connection]) -> None:
    for remote in remotes:
        while result := remote.pgconn.get_result():
            assert not result.error_message, result.error_message


def rounds_of(db: Connection, search: str, queries: Sequence[str]) -> dict[str, Rounds]:
    """What the coordinator sends for each query, as a stand-in for the runtime's `send` reports it."""
    sent: Rounds = []
    rounds = {}

    def note(notice: psycopg.errors.Diagnostic) -> None:
        sent.append(json.loads(notice.message_primary or ""))

    db.add_notice_handler(note)
    with db.transaction(force_rollback=True):
        db.execute(f"""
            alter function {RUNTIME}.send rename to really_send;
            create function {RUNTIME}.send(text, {RUNTIME}.shard[], text[], boolean) returns void language plpgsql
            as 'begin raise notice ''%'', to_json($3); perform {RUNTIME}.really_send($1, $2, $3, $4); end'
        """)
        for query in queries:
            db.execute(search, {"q": query})
            rounds[query], sent = sent, []
    db.remove_notice_handler(note)
    return rounds


def reply_to(remote: Connection, sent: str) -> str:
    results = remote.execute(sent)
    while not results.description:
        results.nextset()
    return str(results.fetchall()[0][0])


def _processor_times(
    db: Connection, servers: list[Connection], search: Action, query_sets: list[list[str]]
) -> list[list[float]]:
    """The coordinator's for each shard, and a shard's: in milliseconds, for each set."""
    links = "select pid from pg_stat_activity where application_name = 'coordinator'"
    coordinator = [psutil.Process(db.info.backend_pid)]
    backends = [psutil.Process(pid) for server in servers for (pid,) in server.execute(links)]
    repeats = 5  # The clock ticks every 10 ms.

    def used(processes: list[psutil.Process]) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    rows: list[list[float]] = [[], []]
    for queries in query_sets:
        before = [used(coordinator), used(backends)]
        for query in queries * repeats:
            search(query)
        for row, processes, start in zip(rows, (coordinator, backends), before, strict=True):
            row.append(1000 * (used(processes) - start) / (len(queries) * repeats * _SHARDS))
    return rows


def _bytes_sent(db: Connection, remote: Connection, index: str, top: int, queries: Sequence[str]) -> int:
    """By the first shard, in all rounds."""
    searches = rounds_of(db, f"select * from {index}.bm25(%(q)s, top => {top})", queries).values()
    return round(statistics.fmean(sum(len(reply_to(remote, sent[0])) for sent in rounds) for rounds in searches))
