"""Commands for rankings that start from more than a query's words: similar rows, and hybrid search."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sqlir.cli.options import CsvOption, IndexArgument, JsonOption, UrlOption
from sqlir.cli.output import print_rows
from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.quoting import ident, literal

if TYPE_CHECKING:
    import sqlalchemy as sa

app = typer.Typer()

TopOption = Annotated[int, typer.Option(help="How many rows.")]
ScopeOption = Annotated[str | None, typer.Option(metavar="VALUE", help="The scope, for an index that has one.")]
FilterOption = Annotated[str | None, typer.Option(metavar="JSON", help="A condition on the index's filter columns.")]


@app.command()
def similar(
    index: IndexArgument,
    key: Annotated[str, typer.Argument(help="The row's key. Write several columns like (7,draft).")],
    top: TopOption = 10,
    terms: Annotated[int, typer.Option(help="How many of the row's terms to search for.")] = 25,
    filter: FilterOption = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """Find the rows that are most like a given row."""
    from sqlir.catalog import read_definition
    from sqlir.database import connect

    with connect(url).connect() as connection:
        arguments = {"key": key, "top": top, "terms": terms, "filter": filter, "scope": scope}
        hits = _select(connection, _call(read_definition(connection, index), "similar_to", arguments))
        print_rows(list(hits.keys()), hits, as_json=as_json, as_csv=as_csv)


@app.command()
def hybrid(
    index: IndexArgument,
    query: str,
    others: Annotated[
        list[str], typer.Option("--with", metavar="SQL", help="A SELECT of the index's key, best first. Up to three.")
    ],
    model: Annotated[str, typer.Option(metavar="NAME[:P=V,...]", help="What ranks QUERY.")] = "bm25",
    top: TopOption = 10,
    depth: Annotated[int, typer.Option(min=0, help="How many rows of each ranking count.")] = 100,
    k: Annotated[float, typer.Option(help="A row gets 1 / (k + its rank) from each ranking.")] = 60,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """Fuse a search with other ordered queries, by reciprocal rank."""
    from sqlir.catalog import read_definition
    from sqlir.database import connect
    from sqlir.evaluation.rankers import plan_rankers, ranking_functions
    from sqlir.segmenters import segment_query

    if len(others) > 3:
        raise SqlirError(f"--with is given {len(others)} times: the limit is 3")
    with connect(url).connect() as connection:
        definition = read_definition(connection, index)
        [ranker] = plan_rankers(index, ranking_functions(connection, index), [model], [])
        if definition.segmenter:
            fields = [field.name for field in definition.fields]
            query = segment_query(definition.segmenter, query, ranker.settings.get("syntax", "web"), fields)
        search = _call(definition, ranker.function, {"query": query, "top": depth, "scope": scope, **ranker.settings})
        rankings = [f"select {', '.join(map(ident, definition.key_names()))} from {search}", *others]
        lists = ", ".join(_keys_of(definition, ranking, depth) for ranking in rankings)
        hits = _select(connection, f"{ident(index)}.fuse({lists}, top => {top}, k => {literal(repr(k))})")
        print_rows(list(hits.keys()), hits, as_json=as_json, as_csv=as_csv)


def _call(definition: Definition, function: str, arguments: Mapping[str, object]) -> str:
    """Arguments go as untyped literals, which the server reads as a key or a scope of any type."""
    if arguments["scope"] is not None and not definition.scope:
        raise SqlirError(f"the index {definition.name} has no scope: leave --scope out")
    named = (f"{ident(name)} => {literal(str(value))}" for name, value in arguments.items() if value is not None)
    return f"{ident(definition.name)}.{ident(function)}({', '.join(named)})"


def _keys_of(definition: Definition, ranking: str, depth: int) -> str:
    """The first columns of a query's first rows, as an array of keys."""
    columns = ", ".join(f"key_{n}" for n in range(len(definition.keys)))
    key = f"row({columns})::{ident(definition.name)}.key" if definition.has_composite_key else columns
    return f"array(select {key} from ({ranking.rstrip().rstrip(';')}\n) ranking ({columns}) limit {depth})"


def _select(connection: "sa.Connection", call: str) -> "sa.CursorResult[Any]":
    connection.exec_driver_sql("set transaction read only")
    return connection.exec_driver_sql(f"select * from {call}", execution_options={"no_parameters": True})
