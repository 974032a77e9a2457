"""A group of the corpus's two halves, beside one index of all of it."""

from bench.harness import Bench
from bench.systems import SQLIR
from bench.timing import compare, statement
from sqlir import lifecycle
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field
from sqlir.lifecycle import groups

_HALVES = ["even", "odd"]


def run(bench: Bench) -> None:
    database = bench.copy(SQLIR)
    engine = connect(database.url)
    for remainder, half in enumerate(_HALVES):
        database.db.execute(f"create table {half}_docs as select * from docs where id % 2 = {remainder}")
        database.db.execute(f"alter table {half}_docs add primary key (id)")
        lifecycle.create(engine, Request(half, f"{half}_docs", [Field("body")]))
    with engine.begin() as connection:
        groups.create(connection, "halves", _HALVES)
    database.db.execute("vacuum analyze")

    for function in ("bm25(%(q)s, top => 10)", "search(%(q)s, top => 10)", "count(%(q)s)"):
        systems = {
            "one index": statement(database.db, f"select * from ix.{function}"),
            "a group of two halves": statement(database.db, f"select * from halves.{function}"),
            "each half alone": statement(
                database.db, " union all ".join(f"select * from {half}.{function}" for half in _HALVES)
            ),
        }
        compare(f"A group: {function.replace('%(q)s', 'query')}", systems, bench.queries)
    bench.drop(database)
