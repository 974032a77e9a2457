"""Top 10 with a boost or a collapse, beside a plain top 10 and the SQL that reads every match."""

import json
import random
from typing import Any

import psycopg

from bench import catalogue
from bench.harness import Bench
from bench.suites.browsing import indexed_catalogue
from bench.suites.filters import with_columns
from bench.systems import SQLIR
from bench.timing import compare, statement

_PLAIN = "select * from ix.bm25(%(q)s, top => 10, syntax => 'plain'{})"
_EVERY_MATCH = "ix.bm25(%(q)s, syntax => 'plain') join {table} using (id)"


def run(bench: Bench) -> None:
    passages, queries = with_columns(bench, SQLIR).db, bench.fewer_queries(4)
    recency = {"published": {"weight": 2, "pivot": "30 days", "origin": "2022-09-01Z"}}
    added = "2 * 2592000 / (2592000 + abs(date_part('epoch', published - '2022-09-01Z')))"
    _boost(passages, "docs", queries, recency, added)
    for column in ("source", "bucket"):
        _collapse(passages, "docs", queries, column)

    packages = indexed_catalogue(bench, SQLIR).db
    summaries = random.Random(1).sample(catalogue.packages(), len(bench.queries["web"]))
    queries = {"two words": [" ".join(each.summary.split()[:2]) for each in summaries]}
    popularity = {"dependents": {"weight": 3, "pivot": 10}}
    _boost(packages, "packages", queries, popularity, "3 * dependents / (dependents + 10::float8)")
    _collapse(packages, "packages", queries, "section")

    boosts = {
        "one column": popularity,
        "an origin": {"size": {"weight": 2, "pivot": 1000, "origin": 50000}},
        "two columns": popularity | {"size": {"weight": 1, "pivot": 100000}},
    }
    # The condition only gives the statement a use for its parameter.
    browsing = "select * from ix.bm25('*', top => 10, boost => '{}') where %(q)s::text is not null"
    forms = {"a plain top 10": _PLAIN.format("")} | {name: browsing.format(json.dumps(b)) for name, b in boosts.items()}
    compare("All of the catalogue, boosted", {name: statement(packages, sql) for name, sql in forms.items()}, queries)


def _boost(
    db: psycopg.Connection[Any], table: str, queries: dict[str, list[str]], boost: dict[str, Any], added: str
) -> None:
    by_sql = f"select id, score + {added} from {_EVERY_MATCH.format(table=table)} order by 2 desc, id limit 10"
    _compare(db, f"{table}, boosted by {', '.join(boost)}", queries, f"boost => '{json.dumps(boost)}'", by_sql)


def _collapse(db: psycopg.Connection[Any], table: str, queries: dict[str, list[str]], column: str) -> None:
    by_sql = f"""
        select * from (
          select distinct on ({column}) id, score from {_EVERY_MATCH.format(table=table)}
          order by {column}, score desc, id) best
        order by score desc, id limit 10"""
    _compare(db, f"{table}, one for each {column}", queries, f"collapse => '{column}'", by_sql)


def _compare(
    db: psycopg.Connection[Any], title: str, queries: dict[str, list[str]], argument: str, by_sql: str
) -> None:
    forms = {"a plain top 10": _PLAIN.format(""), SQLIR: _PLAIN.format(f", {argument}")}
    compare(f"Top 10 of {title}", {name: statement(db, sql) for name, sql in forms.items()}, queries)
    actions = {SQLIR: statement(db, forms[SQLIR])[0], "every match": statement(db, by_sql)[0]}
    compare("The same, for three queries", actions, {label: each[:3] for label, each in queries.items()})
