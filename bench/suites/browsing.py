"""A catalogue's page: top 10 under a Boolean filter or in a column's order, and counts with no words."""

import functools
import json
import random

from bench import catalogue
from bench.harness import Bench, Database
from bench.suites.filters import with_columns
from bench.systems import PG_SEARCH, PG_SEARCH_SESSION, SQLIR
from bench.timing import compare, statement

_PG_SEARCH_CATALOGUE = """
    create extension pg_search;
    create index on packages using bm25 (
      id, (name::pdb.simple('stemmer=english')), (summary::pdb.simple('stemmer=english', 'stopwords_language=english')),
      (section::pdb.literal), (priority::pdb.literal), size, dependents
    ) with (key_field = 'id')
"""
_TURNS = {"": ["*"] * 20}


def run(bench: Bench) -> None:
    passages = {system: with_columns(bench, system) for system in bench.systems if system in (SQLIR, PG_SEARCH)}
    _rank(
        "passages",
        passages,
        "select id{score} from docs where body ||| %(q)s",
        bench.fewer_queries(2),
        {"$or": [{"share": "1%"}, {"bucket": {"gte": 5000}}], "$not": {"source": "gcide"}},
        "(share = '1%%' or bucket >= 5000) and source <> 'gcide'",
        "published desc",
    )
    _count("passages", passages[SQLIR], "docs", ["source", "bucket"], ("bucket", [10, 100, 1000, 5000]))

    packages = {system: indexed_catalogue(bench, system) for system in passages}
    rng = random.Random(1)
    summaries = [each.summary.split() for each in rng.sample(catalogue.packages(), len(bench.queries["web"]))]
    _rank(
        "catalogue",
        packages,
        "select id{score} from packages where (name ||| %(q)s or summary ||| %(q)s)",
        {"two words": [" ".join(words[:2]) for words in summaries]},
        {"$or": [{"section": ["libs", "utils"]}, {"size": {"lt": 50000}}], "$not": {"priority": "extra"}},
        "(section in ('libs', 'utils') or size < 50000) and priority <> 'extra'",
        "dependents desc",
    )
    _count("catalogue", packages[SQLIR], "packages", ["section", "tags"], ("size", [10**4, 10**5, 10**6, 10**7]))


@functools.cache
def indexed_catalogue(bench: Bench, system: str) -> Database:
    database = bench.database()
    catalogue.load(database.db, bench.rows)
    if system == SQLIR:
        catalogue.index(database.url, "ix")
    else:
        database.db.execute(_PG_SEARCH_CATALOGUE)
        database.db.execute(PG_SEARCH_SESSION)
    database.db.execute("vacuum analyze")
    return database


def _rank(
    name: str,
    databases: dict[str, Database],
    peers_matches: str,
    queries: dict[str, list[str]],
    filter: dict[str, object],
    where: str,
    order_by: str,
) -> None:
    plain = "select * from ix.bm25(%(q)s, top => 10, syntax => 'plain'{})"
    forms = {
        "under a Boolean filter": {
            SQLIR: plain.format(f", filter => '{json.dumps(filter)}'".replace("%", "%%")),
            PG_SEARCH: f"{peers_matches.format(score=', pdb.score(id)')} and {where} order by 2 desc limit 10",
        },
        f"by {order_by}": {
            SQLIR: f"select * from ix.match(%(q)s, syntax => 'plain', order_by => '{order_by}', top => 10)",
            PG_SEARCH: f"{peers_matches.format(score='')} order by {order_by}, id limit 10",
        },
    }
    for label, sql in forms.items():
        systems = {system: statement(database.db, sql[system]) for system, database in databases.items()}
        systems["a plain top 10"] = statement(databases[SQLIR].db, plain.format(""))
        compare(f"Top 10 of the {name}, {label}", systems, queries)


def _count(name: str, database: Database, table: str, columns: list[str], ranged: tuple[str, list[int]]) -> None:
    def against_sql(label: str, ours: str, theirs: str) -> None:
        # The condition only gives the statement a use for its parameter.
        plain_sql = f"select * from ({theirs}) counted where %(q)s::text is not null"
        systems = {SQLIR: statement(database.db, ours), "GROUP BY": statement(database.db, plain_sql)}
        compare(f"All of the {name}: {label}", systems, _TURNS)

    against_sql("their number", "select ix.count(%(q)s)", f"select count(*) from {table}")
    for column in columns:
        value = "unnest(tags)" if column == "tags" else column
        grouped = f"select {value}, count(*) from {table} group by 1 order by 2 desc, 1 limit 20"
        against_sql(f"facets by {column}", f"select * from ix.facets(%(q)s, '{column}', top => 20)", grouped)
    column, bounds = ranged
    grouped = f"select width_bucket({column}, array{bounds}::bigint[]), count(*) from {table} group by 1"
    against_sql(f"ranges of {column}", f"select * from ix.facets(%(q)s, '{column}', ranges => '{bounds}')", grouped)
