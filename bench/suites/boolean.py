"""Counts and rankings of AND, OR and phrase queries."""

from bench import inputs
from bench.harness import Bench
from bench.systems import GIN, PG_SEARCH, SQLIR
from bench.timing import Action, compare, statement

_TSQUERY = {
    "AND": "plainto_tsquery('english', %(q)s)",
    "OR": "replace(plainto_tsquery('english', %(q)s)::text, '&', '|')::tsquery",
    "phrase": "phraseto_tsquery('english', %(q)s)",
}
_PG_SEARCH_OPERATOR = {"AND": "&&&", "OR": "|||", "phrase": "###"}


def run(bench: Bench) -> None:
    for kind, queries in inputs.boolean_queries().items():
        compare(f"{kind}: count", _systems(bench, kind, ranks=False), {kind: queries})
        if kind != "OR":
            compare(f"{kind}: top 10", _systems(bench, kind, ranks=True), {kind: queries})


def _systems(bench: Bench, kind: str, *, ranks: bool) -> dict[str, list[Action]]:
    tsquery, matches = _TSQUERY[kind], f"body {_PG_SEARCH_OPERATOR[kind]} %(q)s"
    counts = {
        SQLIR: "select ix.count(%(q)s)",
        GIN: f"select count(*) from docs where v @@ {tsquery}",
        PG_SEARCH: f"select count(*) from docs where {matches}",
    }
    rankings = {
        SQLIR: "select * from ix.bm25(%(q)s, top => 10)",
        GIN: f"select id, ts_rank(v, {tsquery}) from docs where v @@ {tsquery} order by 2 desc limit 10",
        PG_SEARCH: f"select id, pdb.score(id) from docs where {matches} order by pdb.score(id) desc limit 10",
    }
    return {
        system: statement(bench.indexed(system).db, sql)
        for system, sql in (rankings if ranks else counts).items()
        if system in bench.systems
    }
