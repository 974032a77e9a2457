"""Every way to search, in collections of each shape: where is one far slower than a plain top 10?"""

import json
import random
import re
from collections.abc import Iterable
from typing import NamedTuple

from bench import catalogue
from bench.harness import Bench, Database
from bench.suites.browsing import indexed_catalogue
from bench.systems import SQLIR
from bench.timing import measure, statement, table
from sqlir import lifecycle
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field

_GROWN_ROWS, _ROWS_AT_ONCE = 100_000, 100
# The catalogue has filters of these names.
_ADD_COLUMNS = """
    alter table docs
      add section text generated always as ((id % 12)::text) stored,
      add size bigint generated always as (hashint4(id) & 131071) stored
"""
_TOP_10 = "select * from ix.bm25(%(q)s, top => 10)"
_FILTER = json.dumps({"size": {"lt": 13000}})
_BOOST = json.dumps({"size": {"weight": 2, "pivot": 50000}})

# Each has its SQL, and the form in which that takes a run of three words. `{word}` is the longest of them.
_FEATURES = {
    "`bm25`": (_TOP_10, "{words}"),
    "`search`": ("select * from ix.search(%(q)s, top => 10)", "{words}"),
    "`lm_dirichlet`": ("select * from ix.lm_dirichlet(%(q)s, top => 10)", "{words}"),
    "`tfidf`": ("select * from ix.tfidf(%(q)s, top => 10)", "{words}"),
    "`bm25_rm3`": ("select * from ix.bm25_rm3(%(q)s, top => 10)", "{words}"),
    "AND": ("select * from ix.bm25(%(q)s, top => 10, operator => 'and')", "{words}"),
    "an exclusion": (_TOP_10, "{words} -{other}"),
    "a phrase": (_TOP_10, '"{words}"'),
    "a phrase with slop": (_TOP_10, '"{words}"~3'),
    "a prefix": (_TOP_10, "{word:.4}*"),
    "an infix": (_TOP_10, "*{word:.5}*"),
    "one typo": (_TOP_10, "{word}~1"),
    "two typos": (_TOP_10, "{word}~2"),
    "`'forgiving'`": ("select * from ix.search(%(q)s, top => 10, syntax => 'forgiving')", "{other} {word}x"),
    "`'typing'`": ("select * from ix.search(%(q)s, top => 10, syntax => 'typing')", "{other} {word:.2}"),
    "a filter": (f"select * from ix.bm25(%(q)s, top => 10, filter => '{_FILTER}')", "{words}"),
    "a boost": (f"select * from ix.bm25(%(q)s, top => 10, boost => '{_BOOST}')", "{words}"),
    "a collapse": ("select * from ix.bm25(%(q)s, top => 10, collapse => 'section')", "{words}"),
    "`order_by`": ("select * from ix.match(%(q)s, order_by => 'size', top => 10)", "{words}"),
    "`count`": ("select ix.count(%(q)s)", "{words}"),
    "`count` of a phrase": ("select ix.count(%(q)s)", '"{words}"'),
    "`facets`": ("select * from ix.facets(%(q)s, 'section')", "{words}"),
    "`bm25` and `snippet`": ("select ix.snippet(id, %(q)s) from ix.bm25(%(q)s, top => 10)", "{words}"),
    "the same of a typo": ("select ix.snippet(id, %(q)s) from ix.bm25(%(q)s, top => 10)", "{word}~1"),
    "`bm25` and `explain`": ("select ix.explain(id, %(q)s) from ix.bm25(%(q)s, top => 1)", "{words}"),
    "`bm25` and `similar_to`": ("select ix.similar_to(id, top => 10) from ix.bm25(%(q)s, top => 1)", "{words}"),
    "`suggest`": ("select * from ix.suggest(%(q)s)", "{word:.2}"),
    "`suggest` after a word": ("select * from ix.suggest(%(q)s)", "{other} {word:.2}"),
    "`did_you_mean`": ("select ix.did_you_mean(%(q)s)", "{other} {word}x"),
}


class Collection(NamedTuple):
    database: Database
    runs: list[list[str]]  # of three words in a row, which it holds


def run(bench: Bench) -> None:
    grown_rows = min(_GROWN_ROWS, bench.rows or _GROWN_ROWS)
    collections = {
        "passages": _indexed(bench, bench.lines()),
        "long documents": _indexed(bench, bench.long_documents()),
        "1,000 rows": _indexed(bench, bench.lines(1000)),
        f"grown to {grown_rows:,}": _grown(bench, grown_rows),
        "catalogue": Collection(
            indexed_catalogue(bench, SQLIR), _runs(bench, (package.summary for package in catalogue.packages()))
        ),
    }
    rows = [[name, *(_timed(each, *feature) for each in collections.values())] for name, feature in _FEATURES.items()]
    table("Each feature (ms: mean; p95)", ["", *collections], rows)
    bench.drop(*(each.database for name, each in collections.items() if name != "catalogue"))


def _timed(collection: Collection, sql: str, form: str) -> str:
    by_length = (sorted(words, key=len) for words in collection.runs)
    queries = [
        form.format(words=" ".join(words), word=word, other=other)
        for words, (_, other, word) in zip(collection.runs, by_length, strict=True)
    ]
    timing = measure({SQLIR: statement(collection.database.db, sql)[0]}, queries)[SQLIR]
    return f"{timing.mean:.1f}; {timing.p95:.1f}"


def _indexed(bench: Bench, lines: Iterable[bytes]) -> Collection:
    database = bench.load(lines)
    database.db.execute(_ADD_COLUMNS)
    lifecycle.create(connect(database.url), Request("ix", "docs", [Field("body")], filters=["section", "size"]))
    return _ready(bench, database)


def _grown(bench: Bench, rows: int) -> Collection:
    database, lines = _indexed(bench, []).database, list(bench.lines(rows))
    for start in range(0, rows, _ROWS_AT_ONCE):
        with database.db.cursor().copy("copy docs (id, source, body) from stdin") as copy:
            copy.write(b"".join(lines[start : start + _ROWS_AT_ONCE]))
    return _ready(bench, database)


def _ready(bench: Bench, database: Database) -> Collection:
    database.db.execute("vacuum analyze")
    texts = database.db.execute("select left(body, 300) from docs order by hashint4(id) limit 10000")
    return Collection(database, _runs(bench, (text for (text,) in texts)))


def _runs(bench: Bench, texts: Iterable[str]) -> list[list[str]]:
    """Each has a word of five letters or more."""
    runs = [run.split() for text in texts for run in re.findall(r"(?<= )(?:[a-z]+ ){3}", text)]
    runs = [words for words in runs if max(map(len, words)) >= 5]
    return random.Random(bench.seed).sample(runs, min(len(runs), max(bench.query_count // 4, 1)))
