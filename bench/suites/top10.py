"""BM25 rankings of each depth, and what it took to build each index."""

from bench.harness import Bench
from bench.systems import GIN, PG_SEARCH, PG_SEARCH_SESSION, PG_TEXTSEARCH, SYSTEMS
from bench.timing import compare, statement, table


def run(bench: Bench) -> None:
    built = {system: bench.indexed(system) for system in bench.systems}
    gin = built[GIN]
    table(
        "Build",
        ["", "seconds", "over GIN", "MB", "over GIN"],
        [
            [
                name,
                b.build_seconds,
                b.build_seconds / gin.build_seconds,
                b.index_bytes >> 20,
                b.index_bytes / gin.index_bytes,
            ]
            for name, b in built.items()
        ],
    )
    compare("Top 10", {system: bench.ranking(system) for system in bench.systems}, bench.queries)
    _compare_new_sessions(bench)
    compare("Top 100", {s: bench.ranking(s, 100) for s in bench.systems if s != GIN}, bench.queries)
    # pg_textsearch ranks only under a LIMIT.
    some = bench.fewer_queries(5)
    compare("All matches", {s: bench.ranking(s, None) for s in bench.systems if s != PG_TEXTSEARCH}, some)


def _compare_new_sessions(bench: Bench) -> None:
    sessions = {s: bench.connect(bench.indexed(s).url, seasoned=False) for s in bench.systems if s != GIN}
    if PG_SEARCH in sessions:
        sessions[PG_SEARCH].execute(PG_SEARCH_SESSION)
    rankings = {system: statement(db, SYSTEMS[system].ranking.format(top=10)) for system, db in sessions.items()}
    compare("Top 10 in sessions that have done nothing else", rankings, bench.queries)
    for db in sessions.values():
        db.close()
