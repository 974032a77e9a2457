"""The number of matches for each value of a filter column."""

from bench.harness import Bench
from bench.suites.filters import with_columns
from bench.systems import ANY_WORD, GIN, PG_SEARCH, SQLIR
from bench.timing import compare, statement

_FACETS = {
    SQLIR: "select * from ix.facets(%(q)s, '{column}', top => 20, syntax => 'plain')",
    GIN: f"select {{column}}, count(*) from docs where v @@ {ANY_WORD} group by 1 order by 2 desc, 1 limit 20",
    PG_SEARCH: "select {column}, count(*) from docs where body ||| %(q)s group by 1 order by 2 desc, 1 limit 20",
}


def run(bench: Bench) -> None:
    databases = {system: with_columns(bench, system).db for system in bench.systems if system in _FACETS}
    if PG_SEARCH in databases:
        databases[PG_SEARCH].execute("set paradedb.enable_aggregate_custom_scan = on")
    queries = bench.fewer_queries(4)
    for column, label in {"source": "12 values", "bucket": "10,000 values"}.items():
        systems = {system: statement(db, _FACETS[system].format(column=column)) for system, db in databases.items()}
        if PG_SEARCH in systems:
            del systems[PG_SEARCH][0]  # Its aggregate scan fails when a prepared statement is run again.
        compare(f"Facets by {column}, {label}", systems, queries)
