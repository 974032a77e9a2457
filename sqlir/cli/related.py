"""Commands for rankings that start from more than a query's words: similar rows, and hybrid search."""

from typing import Annotated

import typer

from sqlir.cli.options import CsvOption, IndexArgument, JsonOption, ScopeOption, UrlOption
from sqlir.cli.output import print_rows
from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.quoting import ident

app = typer.Typer()

TopOption = Annotated[int, typer.Option(help="How many rows.")]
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
    from sqlir.calls import call, fetch
    from sqlir.catalog import read_definition
    from sqlir.database import connect

    with connect(url).connect() as connection:
        ranking = call(read_definition(connection, index), "similar_to", key, top, terms, filter=filter, scope=scope)
        hits = fetch(connection, f"select * from {ranking}")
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
    from sqlir.calls import Sql, call, fetch
    from sqlir.catalog import read_definition
    from sqlir.database import connect
    from sqlir.evaluation.rankers import plan_rankers, ranking_functions
    from sqlir.segmenters import segment_query

    if len(others) > 3:
        raise SqlirError(f"--with is given {len(others)} times: the limit is 3")
    with connect(url).connect().execution_options(postgresql_readonly=True) as connection:
        definition = read_definition(connection, index)
        [ranker] = plan_rankers(index, ranking_functions(connection, index), [model], [])
        fields = [field.name for field in definition.fields]
        query = segment_query(definition.segmenter, query, ranker.settings.get("syntax", "web"), fields)
        search = call(definition, ranker.function, query, depth, **{"scope": scope, **ranker.settings})
        lists = [Sql(_keys_of(definition, ranking, depth)) for ranking in (f"select * from {search}", *others)]
        hits = fetch(connection, f"select * from {call(definition, 'fuse', *lists, top=top, k=k)}")
        print_rows(list(hits.keys()), hits, as_json=as_json, as_csv=as_csv)


def _keys_of(definition: Definition, ranking: str, depth: int) -> str:
    """The first columns of a query's first rows, as an array of keys."""
    columns = ", ".join(f"key_{n}" for n in range(len(definition.keys)))
    key = f"row({columns})::{ident(definition.name)}.key" if definition.has_composite_key else columns
    return f"array(select {key} from ({ranking.rstrip().rstrip(';')}\n) ranking ({columns}) limit {depth})"
