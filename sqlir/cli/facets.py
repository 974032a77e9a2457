"""The commands that list matches in a column's order, and count them for each of its values."""

from typing import Annotated

import typer

from sqlir.cli.connecting import open_index
from sqlir.cli.options import (
    TAKES_QUERY,
    CsvOption,
    FilterOption,
    IndexArgument,
    JsonOption,
    ScopeOption,
    UrlOption,
    check_json,
)
from sqlir.cli.output import print_rows
from sqlir.database import fetch
from sqlir.database.calls import call, reading

app = typer.Typer()


QueryArgument = Annotated[str, typer.Argument(help="As for search. * matches all rows.")]
SyntaxOption = Annotated[str, typer.Option(help="web, forgiving, typing, strict or plain.")]
OperatorOption = Annotated[str, typer.Option(help="How many bare words a row needs: or, and, or a share like 75%.")]
LanguageOption = Annotated[str | None, typer.Option(metavar="CODE", help="Only the rows of this language.")]


@app.command(context_settings=TAKES_QUERY)
def match(
    index: IndexArgument,
    query: QueryArgument,
    order_by: Annotated[str | None, typer.Option(metavar="COLS", help="Filter columns, such as 'year desc'.")] = None,
    top: Annotated[int | None, typer.Option(help="How many rows. Default: all.")] = None,
    filter: FilterOption = None,
    syntax: SyntaxOption = "web",
    operator: OperatorOption = "or",
    scope: ScopeOption = None,
    language: LanguageOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """List the keys of the rows that match, in a column's order."""
    with open_index(url, index, or_group=True) as (connection, definition):
        options = {"syntax": syntax, "operator": operator, "scope": scope, "language": language}
        searched = reading(definition, query, options)
        keys = call(definition, "match", order_by=order_by, top=top, filter=filter, **searched)
        rows = fetch(connection, f"select * from {keys}")
    print_rows(definition.key_names(), rows, as_json=as_json, as_csv=as_csv)


@app.command(context_settings=TAKES_QUERY)
def facets(
    index: IndexArgument,
    query: QueryArgument,
    by: Annotated[str, typer.Option(metavar="COL", help="Any column of the table. A filter column is quickest.")],
    top: Annotated[int | None, typer.Option(help="How many values. Default: all.")] = None,
    ranges: Annotated[
        str | None,
        typer.Option(metavar="JSON", callback=check_json, help="Count between these bounds, such as [0, 10, 100]."),
    ] = None,
    filter: FilterOption = None,
    syntax: SyntaxOption = "web",
    operator: OperatorOption = "or",
    scope: ScopeOption = None,
    language: LanguageOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """Count the rows that match, for each value of a column."""
    with open_index(url, index, or_group=True) as (connection, definition):
        options = {"syntax": syntax, "operator": operator, "scope": scope, "language": language}
        searched = reading(definition, query, options)
        counts = call(definition, "facets", by=by, top=top, ranges=ranges, filter=filter, **searched)
        rows = fetch(connection, f"select * from {counts}")
    print_rows(["value", "count"], rows, as_json=as_json, as_csv=as_csv)
