"""Searches under row-level security, beside the same searches without it and beside listing the visible keys."""

from bench.harness import Bench
from bench.suites.filters import with_columns
from bench.systems import SQLIR
from bench.timing import measure, statement, table

_SECURE = """
    alter table docs enable row level security;
    create policy reading on docs using (true);
    create role restricted login;
    grant select on docs to restricted;
    grant usage on schema ix to restricted
"""
_HALF, _FEW = "another column, half the rows", "another column, 0.1% of the rows"
_POLICIES = {
    "no column": "current_user = 'restricted'",
    "a filter, 10 values": "kind < 5",
    "two filters, 100 combinations": "kind < 5 and region <> 3",
    _HALF: "other < 5000",
    _FEW: "other < 10",
}
_CALLS = {
    "bm25": "select * from ix.bm25(%(q)s, top => 10)",
    "search": "select * from ix.search(%(q)s, top => 10)",
    "match": "select * from ix.match(%(q)s, top => 10)",
    "count": "select ix.count(%(q)s)",
    "facets": "select * from ix.facets(%(q)s, 'kind')",
    "prefix": "select * from ix.bm25(left(%(q)s, 4) || '*', top => 10)",
    "fuzzy": "select * from ix.bm25(split_part(%(q)s, ' ', 1) || '~1', top => 10)",
    "typing": "select * from ix.search(left(%(q)s, 4), top => 10, syntax => 'typing')",
    "suggest": "select * from ix.suggest(left(%(q)s, 4))",
}
# Where rows are hidden this reads all the visible ones, so it is timed once, and under two policies only.
_TFIDF = "select * from ix.tfidf(%(q)s, top => 10)"
_LISTING = "select count(id), %(q)s from docs"


def run(bench: Bench) -> None:
    database = bench.copy_of(with_columns(bench, SQLIR))
    database.db.execute(_SECURE)
    queries = [query for query in bench.queries["web"] if query[:4].isalpha()]
    restricted = bench.connect(bench.server.url(database.name, "restricted"))
    restricted.execute("set max_parallel_workers_per_gather = 0")

    def cell(sql: str, count: int) -> str:
        forms = {"open": statement(database.db, sql)[0], "restricted": statement(restricted, sql)[0]}
        free, bound = measure(forms, queries[:count], warm=count > 1).values()
        return f"{bound.mean:.2f} / {free.mean:.2f}"

    rows = []
    for name, condition in _POLICIES.items():
        database.db.execute(f"alter policy reading on docs using ({condition})")
        listing = measure({"keys": statement(restricted, _LISTING)[0]}, queries[:5])["keys"].mean
        cells = [cell(sql, 5 if name == _HALF else 20) for sql in _CALLS.values()]
        tfidf = cell(_TFIDF, 20) if name == "no column" else cell(_TFIDF, 1) if name in (_HALF, _FEW) else ""
        rows.append([name, listing, *cells, tfidf])
    title = "Under a policy / without one (mean ms)"
    table(title, ["the policy reads", "listing the visible keys", *_CALLS, "tfidf"], rows)
    bench.drop(database)
