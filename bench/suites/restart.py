"""The first searches after a restart with the default shared_buffers. The system's file cache stays warm."""

import statistics

import psycopg

from bench.harness import Bench
from bench.systems import PG_SEARCH, PG_SEARCH_SESSION, SYSTEMS
from bench.timing import seconds, table


def run(bench: Bench) -> None:
    urls = {system: bench.indexed(system).url for system in bench.systems}
    del bench.server.settings["shared_buffers"]
    rows = []
    for system, url in urls.items():
        bench.server.stop()
        bench.server.start()
        with psycopg.connect(url, autocommit=True) as db:
            if system == PG_SEARCH:
                db.execute(PG_SEARCH_SESSION)
            sql = SYSTEMS[system].ranking.format(top=10)
            cold, warm = ([1000 * seconds(db.execute, sql, {"q": q}) for q in bench.queries["web"]] for _ in range(2))
        rows.append([system, cold[0], statistics.fmean(cold[1:]), statistics.fmean(warm)])
    table("Top 10 of web queries after a restart (ms)", ["", "the first", "the others", "all again"], rows)
