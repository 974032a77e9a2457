"""The number of matches for each value of a filter column."""

from bench.harness import Bench
from bench.suites.filters import with_columns
from bench.systems import ANY_WORD, GIN, PG_SEARCH, SQLIR
from bench.timing import Action, compare, statement

_FACETS = {
    SQLIR: "select * from ix.facets(%(q)s, '{column}', top => 20, syntax => 'plain')",
    GIN: f"select {{column}}, count(*) from docs where v @@ {ANY_WORD} group by 1 order by 2 desc, 1 limit 20",
    PG_SEARCH: "select {column}, count(*) from docs where body ||| %(q)s group by 1 order by 2 desc, 1 limit 20",
}
# Unless it keeps every value of each of its segments, its counts are too low.
_PG_SEARCH_TERMS = """
    select pdb.agg('{{"terms": {{"field": "{column}", "size": 20, "segment_size": 10000}}}}')
    from docs where body ||| %(q)s
"""


def run(bench: Bench) -> None:
    databases = {system: with_columns(bench, system).db for system in bench.systems if system in _FACETS}

    def forms(system: str, column: str) -> list[Action]:
        db, sql = databases[system], _FACETS[system].format(column=column)
        if system != PG_SEARCH:
            return statement(db, sql)
        # Its aggregate scan fails when a prepared statement is run again.
        return [statement(db, each)[1] for each in (sql, _PG_SEARCH_TERMS.format(column=column))]

    if PG_SEARCH in databases:
        databases[PG_SEARCH].execute("set paradedb.enable_aggregate_custom_scan = on")
    for column, label in {"source": "12 values", "bucket": "10,000 values"}.items():
        systems = {system: forms(system, column) for system in databases}
        compare(f"Facets by {column}, {label}", systems, bench.fewer_queries(4))
