"""What writes cost, and what they do to searches."""

import contextlib
import itertools
import multiprocessing
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.synchronize import Event

import psycopg

from bench.harness import Bench, Database
from bench.systems import GIN, SQLIR
from bench.timing import compare, seconds, table

_WRITES = 20_000
_BULK_ROWS = 1000
STEADY_WRITES_PER_SECOND = 200

Rows = Sequence[tuple[int, str]]


def run(bench: Bench) -> None:
    writes = min(_WRITES, bench.rows or _WRITES)
    rows = new_rows(bench)
    copies = {system: bench.copy(system) for system in (SQLIR, GIN)}
    fresh, written = bench.ranking(SQLIR), bench.ranking(SQLIR, database=copies[SQLIR])

    costs = [["single rows, 1 writer", *_insert_in_turns(copies, rows, writes, 1, 1)]]
    compare(f"Top 10 after {writes:,} single-row inserts", {"fresh": fresh, "written": written}, bench.queries)
    costs.append(["single rows, 8 writers", *_insert_in_turns(copies, rows, writes, 1, 8)])
    costs.append([f"{_BULK_ROWS:,} rows at once, 1 writer", *_insert_in_turns(copies, rows, 2 * writes, _BULK_ROWS, 1)])
    costs.append(
        [f"{_BULK_ROWS:,} rows at once, 8 writers", *_insert_in_turns(copies, rows, 2 * writes, _BULK_ROWS, 8)]
    )
    table("Insert and commit (ms per row, merges included)", ["", SQLIR, GIN, "sqlir over GIN"], costs)
    bench.drop(*copies.values())

    changed = bench.copy(SQLIR)
    systems = {"fresh": bench.ranking(SQLIR), "written": bench.ranking(SQLIR, database=changed)}
    for step, (key, body) in enumerate(itertools.islice(rows, writes)):
        _mixed_write(changed.db, step, key, body)
    compare(f"Top 10 after {writes:,} single-row inserts, updates and deletes", systems, bench.queries)
    bench.drop(changed)

    busy = bench.copy(SQLIR)
    with steady_writer(busy.url, list(itertools.islice(rows, writes))):
        # The writer runs throughout, so both searches share the machine with it.
        systems = {"idle": bench.ranking(SQLIR), "busy": bench.ranking(SQLIR, database=busy)}
        thrice = {label: queries * 3 for label, queries in bench.queries.items()}
        compare(f"Top 10 during {STEADY_WRITES_PER_SECOND} inserts, updates and deletes a second", systems, thrice)
    bench.drop(busy)


@contextlib.contextmanager
def steady_writer(url: str, rows: Rows) -> Iterator[None]:
    stop = multiprocessing.Event()
    writer = multiprocessing.Process(target=_write_steadily, args=(url, rows, stop))
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def new_rows(bench: Bench) -> Iterator[tuple[int, str]]:
    bodies = [line.decode().rstrip("\n").split("\t")[2] for line in bench.lines()]
    return zip(itertools.count(10**8), itertools.cycle(bodies))


def _insert_in_turns(
    copies: dict[str, Database], rows: Iterator[tuple[int, str]], count: int, batch: int, writers: int
) -> list[object]:
    turns, totals = 5, dict.fromkeys(copies, 0.0)
    with ProcessPoolExecutor(writers) as pool:
        for _ in range(turns):
            shares = [list(itertools.islice(rows, count // turns // writers)) for _ in range(writers)]
            for system, copy in copies.items():
                arguments = [copy.url] * writers, shares, [batch] * writers
                totals[system] += seconds(lambda given: list(pool.map(_insert, *given)), arguments)
    return [*(f"{1000 * total / count:.3f}" for total in totals.values()), totals[SQLIR] / totals[GIN]]


def _insert(url: str, rows: Rows, batch: int) -> None:
    with psycopg.connect(url, autocommit=True) as db:
        for start in range(0, len(rows), batch):
            if batch == 1:
                db.execute("insert into docs (id, body) values (%s, %s)", rows[start], prepare=True)
                continue
            with db.cursor().copy("copy docs (id, body) from stdin") as copy:
                for row in rows[start : start + batch]:
                    copy.write_row(row)


def _mixed_write(db: psycopg.Connection[object], step: int, key: int, body: str) -> None:
    match step % 4:
        case 0:
            db.execute("update docs set body = %s where id = %s", [body, step + 1])
        case 1:
            db.execute("delete from docs where id = %s", [step + 1])
        case _:
            db.execute("insert into docs (id, body) values (%s, %s)", [key, body])


def _write_steadily(url: str, rows: Rows, stop: Event) -> None:
    with psycopg.connect(url, autocommit=True) as db:
        start = time.monotonic()
        for step, (key, body) in enumerate(rows):
            if stop.wait(start + step / STEADY_WRITES_PER_SECOND - time.monotonic()):
                return
            _mixed_write(db, step, key, body)
