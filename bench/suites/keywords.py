"""Keywords by source against the same report through ts_stat, and how each report grows with its input."""

import itertools
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
import psycopg

from bench.harness import Bench, Database
from bench.systems import GIN, SQLIR, SYSTEMS
from bench.timing import seconds, table

_RUNS = 3
_MOST_ROWS = 100_000

# It reads stored tsvectors through an index on the source, and gives no written forms.
_TS_STAT = """
    with counts as materialized (
      select g.source, s.word collate "C" as term, s.nentry as tf
      from (select distinct source from docs) g, ts_stat(format('select v from docs where source = %L', g.source)) s
    ),
    lengths as (
      select source, sum(tf)::float8 / avg(sum(tf)::float8) over () as relative, count(*) over ()::float8 as n
      from counts group by source
    ),
    spread as (select term, count(*)::float8 as df from counts group by term)
    select * from (
      select *, row_number() over (partition by source order by score desc, term) as place
      from (
        select source, term, tf,
          ln(1 + (n - df + 0.5) / (df + 0.5)) * tf * 3 / (tf + 2 * (0.25 + 0.75 * relative)) as score
        from counts join lengths using (source) join spread using (term)
      ) scored
    ) ranked
    where place <= 30"""

_SELECTION = "text_by => 'post', selected => 'chosen'"
_REPORTS = {
    "keywords": "ix.keywords('source')",
    "keywords, every term": "ix.keywords('source', top => null)",
    "keywords, a group for 20 rows": "ix.keywords('post', top => 3)",
    "passages, method A": f"ix.passages('source', 'id', {_SELECTION}, method => 'A')",
    "passages, method B": f"ix.passages('source', 'id', {_SELECTION}, method => 'B')",
    "bands": f"ix.bands('source', 'id', 'hit', {_SELECTION})",
    "facets": "ix.facets('NOT zebra', 'source')",
}


def run(bench: Bench) -> None:
    _against_ts_stat(bench)
    _growth(bench)


def _against_ts_stat(bench: Bench) -> None:
    ours, peer = bench.indexed(SQLIR).db, bench.indexed(GIN).db
    with peer.transaction(force_rollback=True):
        peer.execute("create index on docs (source); set local work_mem = '32MB'; set local jit = off")
        turns = [
            (seconds(ours.execute, "select * from ix.keywords('source')"), seconds(peer.execute, _TS_STAT))
            for _ in range(_RUNS)
        ]
    best, peers_best = map(min, zip(*turns, strict=True))
    table(
        f"The 30 keywords of each source (best of {_RUNS})",
        ["", "seconds", f"over {SQLIR}"],
        [[SQLIR, best, 1.0], ["ts_stat", peers_best, peers_best / best]],
    )


def _growth(bench: Bench) -> None:
    rows = min(bench.rows or _MOST_ROWS, _MOST_ROWS)
    small, large = _sentences(bench, rows // 10), _sentences(bench, rows)
    figures = []
    for name, call in _REPORTS.items():
        turns = [(*_cost(small, call), *_cost(large, call)) for _ in range(_RUNS)]
        time, memory, more_time, more_memory = map(min, zip(*turns, strict=True))
        figures.append([name, time, more_time, more_time / time, memory, more_memory, more_memory / memory])
    header = ["", "seconds", "at 10 times", "ratio", "MB", "at 10 times", "ratio"]
    table(f"Reports on {rows // 10:,} and {rows:,} rows", header, figures)
    bench.drop(small, large)


def _sentences(bench: Bench, rows: int) -> Database:
    """The corpus as texts of 20 sentences, of which every tenth is selected."""
    database = bench.load(itertools.islice(bench.lines(), rows))
    database.db.execute("""
        alter table docs add post int generated always as (id / 20) stored,
          add chosen boolean generated always as (id % 10 = 0) stored,
          add hit boolean generated always as (id % 3 = 0) stored""")
    SYSTEMS[SQLIR].build(database.url)
    database.db.execute("vacuum analyze")
    return database


def _cost(database: Database, call: str) -> tuple[float, float]:
    """Seconds, and the peak private memory of a new server process in MB, sampled every 2 ms."""
    with psycopg.connect(database.url, autocommit=True) as db, ThreadPoolExecutor(1) as thread:
        db.execute("set max_parallel_workers_per_gather = 0")
        process, peak = psutil.Process(db.info.backend_pid), 0
        running = thread.submit(seconds, db.execute, f"select count(*) from {call}")
        while True:
            memory = process.memory_info()
            peak = max(peak, memory.rss - getattr(memory, "shared", 0))
            if wait([running], timeout=0.002).done:
                return running.result(), peak / 2**20
