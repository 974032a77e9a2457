"""Commands for rankings that start from more than a query's words: similar rows, and hybrid search."""

from typing import Annotated

import typer

from sqlir.cli.connecting import open_index
from sqlir.cli.options import (
    BoostOption,
    CollapseOption,
    CsvOption,
    FilterOption,
    IndexArgument,
    JsonOption,
    KeyArgument,
    ScopeOption,
    TopOption,
    UrlOption,
)
from sqlir.cli.output import print_rows
from sqlir.database import fetch
from sqlir.database.calls import FUSED, call, keys_of, reading
from sqlir.errors import SqlirError

app = typer.Typer()


@app.command()
def similar(
    index: IndexArgument,
    key: KeyArgument,
    top: TopOption = 10,
    terms: Annotated[int, typer.Option(help="How many of the row's terms to search for.")] = 25,
    filter: FilterOption = None,
    boost: BoostOption = None,
    collapse: CollapseOption = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """Find the rows that are most like a given row."""
    with open_index(url, index) as (connection, definition):
        options = {"filter": filter, "boost": boost, "collapse": collapse, "scope": scope}
        ranking = call(definition, "similar_to", key=key, top=top, terms=terms, **options)
        hits = fetch(connection, f"select * from {ranking}")
        print_rows([*definition.key_names(), "score"], hits, as_json=as_json, as_csv=as_csv)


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
    from sqlir.database.rankers import Ranker, check_ranker, ranking_functions

    if len(others) > 3:
        raise SqlirError(f"--with is given {len(others)} times: the limit is 3")
    with open_index(url, index, "read only") as (connection, definition):
        ranker = Ranker.parse(model)
        check_ranker(index, ranking_functions(connection, index), ranker)
        searched = reading(definition, query, {"scope": scope, **ranker.settings})
        search = f"select * from {call(definition, ranker.function, top=depth, **searched)}"
        lists = [keys_of(definition, select.rstrip().rstrip(";"), depth) for select in (search, *others)]
        fusion = call(definition, "fuse", **dict(zip(FUSED, lists, strict=False)), top=top, k=k)
        hits = fetch(connection, f"select * from {fusion}")
        print_rows([*definition.key_names(), "score"], hits, as_json=as_json, as_csv=as_csv)
