"""Searches under row-level security, beside the same searches without it and beside listing the visible keys."""

from bench.harness import Bench, Database
from bench.timing import measure, statement, table
from sqlir import lifecycle
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field

_TABLE = """
    create table items as select id, body, id % 10 as kind, id / 10 % 10 as region, hashint4(id) & 1023 as author from docs;
    alter table items add primary key (id), enable row level security;
    create index on items (author);
    create policy reading on items using (true);
    create role restricted login;
"""  # noqa: E501
_POLICIES = {
    "no column": "current_user = 'restricted'",
    "a filter, 10 values": "kind < 5",
    "two filters, 100 combinations": "kind < 5 and region <> 3",
    "another column, half the rows": "author < 512",
    "another column, 0.1% of the rows": "author = 7",
}
_CALLS = {
    "bm25": "select * from ix.bm25(%(q)s, top => 10)",
    "search": "select * from ix.search(%(q)s, top => 10)",
    "match": "select * from ix.match(%(q)s, top => 10)",
    "count": "select ix.count(%(q)s)",
    "facets": "select * from ix.facets(%(q)s, 'kind')",
    "prefix": "select * from ix.bm25(left(%(q)s, 4) || '*', top => 10)",
}
# Where rows are hidden these read all the visible ones, so they are timed once, and under these policies only.
_WITH_SLOW_CALLS = ["another column, half the rows", "another column, 0.1% of the rows"]
_SLOW_CALLS = {
    "tfidf": "select * from ix.tfidf(%(q)s, top => 10)",
    "suggest": "select * from ix.suggest(left(%(q)s, 4))",
}
_LISTING = "select count(id), %(q)s from items"


def run(bench: Bench) -> None:
    database = _prepare(bench)
    queries = [query for query in bench.queries["web"] if query[:4].isalpha()]
    restricted = bench.connect(bench.server.url(database.name, "restricted"))
    restricted.execute("set max_parallel_workers_per_gather = 0")
    rows = []
    for name, condition in _POLICIES.items():
        database.db.execute(f"alter policy reading on items using ({condition})")
        listing = measure({"keys": statement(restricted, _LISTING)}, queries[:5])["keys"].mean
        cells = []
        for sql in (_CALLS | _SLOW_CALLS).values():
            is_slow = sql in _SLOW_CALLS.values() and name != "no column"
            if is_slow and name not in _WITH_SLOW_CALLS:
                cells.append("")
                continue
            forms = {"open": statement(database.db, sql)[0], "restricted": statement(restricted, sql)[0]}
            free, bound = measure(forms, queries[: 1 if is_slow else 20], warm=not is_slow).values()
            cells.append(f"{bound.mean:.2f} / {free.mean:.2f}")
        rows.append([name, listing, *cells])
    title = "Under a policy / without one (mean ms)"
    table(title, ["the policy reads", "listing the visible keys", *_CALLS, *_SLOW_CALLS], rows)
    bench.drop(database)


def _prepare(bench: Bench) -> Database:
    database = bench.load()
    database.db.execute(_TABLE)
    lifecycle.create(connect(database.url), Request("ix", "items", [Field("body")], filters=["kind", "region"]))
    database.db.execute("grant select on items to restricted; grant usage on schema ix to restricted")
    database.db.execute("vacuum analyze")
    return database
