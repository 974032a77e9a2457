"""Fixed costs: a small table, no match, a new connection, and the command line."""

import subprocess
import sys

import psycopg

from bench.harness import Bench
from bench.systems import GIN, SQLIR, SYSTEMS
from bench.timing import compare, measure, seconds, statement, table


def run(bench: Bench) -> None:
    small = {system: bench.build(system, bench.lines(1000)) for system in (SQLIR, GIN)}
    compare("Top 10 in 1,000 rows", {s: bench.ranking(s, database=small[s]) for s in small}, bench.queries)

    nothing = {"the round trip": statement(bench.indexed(SQLIR).db, "select %(q)s::text")}
    compare("A search with no match", nothing | {s: bench.ranking(s) for s in bench.systems}, {"": ["zzqqx"] * 500})

    rows = []
    for label, queries in bench.queries.items():
        times = {system: _first_and_warm(bench, system, queries[:15]) for system in (SQLIR, GIN)}
        rows.append([label, *(first - warm for first, warm in times.values())])
    table("What the first search of a connection takes more than a warm one (ms)", ["", SQLIR, GIN], rows)

    url = bench.indexed(SQLIR).url
    commands = {
        "sqlir search": lambda q: _python("-m", "sqlir", "search", "--url", url, "ix", q),
        "the same in 1,000 rows": lambda q: _python("-m", "sqlir", "search", "--url", small[SQLIR].url, "ix", q),
        "Python that only connects": lambda _: _python("-c", f"import psycopg; psycopg.connect({url!r})"),
    }
    timings = measure(commands, bench.queries["web"][:10], warm=False)
    table("The command line (ms)", ["", "p50"], [[name, timing.p50] for name, timing in timings.items()])
    bench.drop(*small.values())


def _first_and_warm(bench: Bench, system: str, queries: list[str]) -> tuple[float, float]:
    sql, totals = SYSTEMS[system].ranking.format(top=10), [0.0, 0.0]
    for query in queries:
        with psycopg.connect(bench.indexed(system).url, autocommit=True) as db:
            for turn in (0, 1):
                totals[turn] += 1000 * seconds(db.execute, sql, {"q": query}) / len(queries)
    return totals[0], totals[1]


def _python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
