"""A table that grows from empty, with all upkeep counted: time, the longest statement, WAL, size and searches."""

import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import psycopg

from bench.harness import Bench, Database
from bench.systems import GIN, SQLIR, SYSTEMS
from bench.timing import compare, seconds, table

_PASSAGES = 200_000
_PASSAGES_IN_12_KB = 50
_PARTITIONS = 4

_INSERT = "insert into docs (id, body) select * from unnest(%b::int[], %b::text[])"
_UPDATE = "update docs set body = new.body from unnest(%b::int[], %b::text[]) new (id, body) where docs.id = new.id"
_DELETE = "delete from docs where id = any (%b::int[])"

Row = tuple[int, str]


@dataclass
class Cost:
    seconds: float = 0
    longest: float = 0
    wal: int = 0


def run(bench: Bench) -> None:
    passages = [line.decode().rstrip("\n").split("\t")[2] for line in bench.lines(bench.rows or _PASSAGES)]
    step = _PASSAGES_IN_12_KB
    pages = [" ".join(passages[start : start + step]) for start in range(0, len(passages), step)]
    _grow(bench, "passages", list(enumerate(passages)))
    _grow(bench, "rows of 12 kB", list(enumerate(pages)))


def _grow(bench: Bench, label: str, rows: list[Row]) -> None:
    costs: dict[str, tuple[int, dict[str, Cost]]] = {}
    grown = _empty_tables(bench)
    empty_bytes = {system: database.size() for system, database in grown.items()}
    costs["insert, 16 rows at once"] = len(rows), _in_turns(grown, _INSERT, _columns(rows, 16))

    lines = [f"{key}\t\t{body}\n".encode() for key, body in rows]
    fresh = {system: bench.build(system, lines) for system in grown}
    plain = bench.load(lines)
    table_bytes = _table_size(plain)
    sizes = [
        [system, fresh[system].index_bytes / 1e6, (database.size() - empty_bytes[system] - table_bytes) / 1e6]
        for system, database in grown.items()
    ]
    table(f"Size with {len(rows):,} {label} (MB)", ["", "fresh", "grown, under default autovacuum"], sizes)
    searches = {"fresh": fresh[SQLIR], "grown": grown[SQLIR]}
    rankings = {name: bench.ranking(SQLIR, database=database) for name, database in searches.items()}
    compare(f"Top 10 in {len(rows):,} {label}", rankings, bench.queries)
    bench.drop(plain, *fresh.values())

    tenth = rows[: len(rows) // 10]
    changed = [(key, body) for (key, _), (_, body) in zip(tenth, reversed(rows), strict=False)]
    costs["update, 16 rows at once"] = len(tenth), _in_turns(grown, _UPDATE, _columns(changed, 16))
    keys = (columns[:1] for columns in _columns(rows[-len(tenth) :], 16))
    costs["delete, 16 rows at once"] = len(tenth), _in_turns(grown, _DELETE, keys)
    for writers in (1, 8):
        new_rows = [(writers * 10**8 + key, body) for key, body in tenth]
        costs[f"insert one row, {writers} writing"] = len(tenth), _from_writers(grown, new_rows, writers)
    bench.drop(*grown.values())

    for partitions in (0, _PARTITIONS):
        tables = _empty_tables(bench, partitions)
        name = "insert, 1,000 rows at once" + f", {partitions} partitions" * (partitions > 0)
        costs[name] = len(rows), _in_turns(tables, _INSERT, _columns(rows, 1000))
        bench.drop(*tables.values())

    header = ["", "µs a row", "longest statement, ms", "WAL, bytes a row"]
    table(f"Writing {label}: {SQLIR} / {GIN} = ratio", header, [_line(name, *cost) for name, cost in costs.items()])


def _line(name: str, rows: int, costs: dict[str, Cost]) -> list[str]:
    ours, theirs = ((1e6 * c.seconds / rows, 1e3 * c.longest, c.wal / rows) for c in (costs[SQLIR], costs[GIN]))
    return [name, *(f"{a:,.0f} / {b:,.0f} = {a / b:.2f}" for a, b in zip(ours, theirs, strict=True))]


def _empty_tables(bench: Bench, partitions: int = 0) -> dict[str, Database]:
    tables = {system: bench.database() for system in (SQLIR, GIN)}
    for system, database in tables.items():
        how = "partition by hash (id)" if partitions else ""
        database.db.execute(f"create table docs (id int primary key, source text, body text) {how}")
        for n in range(partitions):
            bounds = f"with (modulus {partitions}, remainder {n})"
            database.db.execute(f"create table docs_{n} partition of docs for values {bounds}")
        SYSTEMS[system].build(database.url)
    return tables


def _columns(rows: Sequence[Row], size: int) -> Iterator[list[list[Any]]]:
    for start in range(0, len(rows), size):
        yield [list(column) for column in zip(*rows[start : start + size], strict=True)]


def _in_turns(tables: dict[str, Database], statement: str, batches: Iterable[list[list[Any]]]) -> dict[str, Cost]:
    costs, batches = {system: Cost() for system in tables}, iter(batches)
    while turn := list(itertools.islice(batches, 20)):
        for system, database in tables.items():
            start = _wal_position(database)
            times = [seconds(database.db.execute, statement, batch) for batch in turn]
            _add(costs[system], sum(times), max(times), _wal_position(database) - start)
    return costs


def _from_writers(tables: dict[str, Database], rows: list[Row], writers: int) -> dict[str, Cost]:
    turns, costs = 5, {system: Cost() for system in tables}
    with ProcessPoolExecutor(writers) as pool:
        for turn, (system, database) in itertools.product(range(turns), tables.items()):
            shares = [rows[turn::turns][n::writers] for n in range(writers)]
            start, began = _wal_position(database), time.perf_counter()
            longest = max(pool.map(_insert_each, [database.url] * writers, shares))
            _add(costs[system], time.perf_counter() - began, longest, _wal_position(database) - start)
    return costs


def _insert_each(url: str, rows: list[Row]) -> float:
    """Gives the longest statement's time."""
    with psycopg.connect(url, autocommit=True) as db:
        return max((seconds(db.execute, "insert into docs (id, body) values (%s, %s)", row) for row in rows), default=0)


def _add(cost: Cost, taken: float, longest: float, wal: int) -> None:
    cost.seconds += taken
    cost.longest = max(cost.longest, longest)
    cost.wal += wal


def _wal_position(database: Database) -> int:
    return int(database.db.execute("select pg_current_wal_insert_lsn() - '0/0'").fetchall()[0][0])


def _table_size(database: Database) -> int:
    return int(database.db.execute("select pg_total_relation_size('docs')").fetchall()[0][0])
