"""The command that counts matches for each value of a column."""

from typing import Annotated

import typer

from sqlir.cli.options import CsvOption, IndexArgument, JsonOption, ScopeOption, UrlOption
from sqlir.cli.output import print_rows

app = typer.Typer()


# A query may begin with a minus, and so with -h.
@app.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
def facets(
    index: IndexArgument,
    query: Annotated[str, typer.Argument(help="As for search.")],
    by: Annotated[str, typer.Option(metavar="COL", help="Any column of the table. A filter column is quickest.")],
    top: Annotated[int | None, typer.Option(help="How many values. Default: all.")] = None,
    filter: Annotated[str | None, typer.Option(metavar="JSON", help='Such as {"year": {"gte": 2020}}.')] = None,
    syntax: Annotated[str, typer.Option(help="web, strict or plain.")] = "web",
    operator: Annotated[str, typer.Option(help="What joins bare words: or, and.")] = "or",
    scope: ScopeOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """Count the rows that match, for each value of a column."""
    from sqlir.calls import call, fetch
    from sqlir.catalog import read_definition
    from sqlir.database import connect
    from sqlir.segmenters import segment_query

    with connect(url).connect() as connection:
        definition = read_definition(connection, index)
        query = segment_query(definition.segmenter, query, syntax, [field.name for field in definition.fields])
        counts = call(
            definition, "facets", query, by, top=top, filter=filter, syntax=syntax, operator=operator, scope=scope
        )
        rows = fetch(connection, f"select * from {counts}")
    print_rows(["value", "count"], rows, as_json=as_json, as_csv=as_csv)
