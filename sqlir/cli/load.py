"""The load command."""

import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from sqlir.cli.options import HtmlOption, LanguageColumnOption, UrlOption
from sqlir.cli.output import printable
from sqlir.cli.status import note, progress_bar
from sqlir.files.records import FORMATS

app = typer.Typer()

_WEIGHTED = re.compile(r"(.+?):(-?(?:\d+\.?\d*|\.\d+))(=.*|)", re.DOTALL)
_FILES = "Reading the files"


@app.command()
def load(
    index: str,
    files: Annotated[list[Path], typer.Argument(help="Tables, JSON or text files, folders or zip archives.")],
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COL", help="The key column. Default: number the rows.")
    ] = None,
    fields: Annotated[
        list[str] | None,
        typer.Option(
            "--field", metavar="COL[:WEIGHT]", help="A column to search, or NAME[:WEIGHT]=SQL. Default: those of words."
        ),
    ] = None,
    filters: Annotated[
        list[str] | None, typer.Option("--filter", metavar="COL", help="A column to filter by, or NAME=SQL.")
    ] = None,
    scope: Annotated[str | None, typer.Option(metavar="COL", help="Each value gets its own statistics.")] = None,
    analyzer: Annotated[str | None, typer.Option(metavar="NAME", help="Default: english.")] = None,
    stop_word: Annotated[list[str] | None, typer.Option(metavar="WORD", help="A further word to leave out.")] = None,
    html: HtmlOption = None,
    language_column: LanguageColumnOption = None,
    table: Annotated[str | None, typer.Option(metavar="NAME", help="The new table. Default: the index's name.")] = None,
    segmenter: Annotated[
        str | None, typer.Option(metavar="LANGUAGE", help="Index words found by a segmenter: japanese or vietnamese.")
    ] = None,
    nouns: Annotated[
        bool, typer.Option("--nouns", help="With a segmenter, also make an index INDEX_nouns, for keywords.")
    ] = False,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help=f"{', '.join(FORMATS)}. Default: found from the file.", rich_help_panel=_FILES
        ),
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Such as cp1252.", rich_help_panel=_FILES)] = "utf-8",
    delimiter: Annotated[
        str | None, typer.Option(metavar="CHAR", help="Default: found from the file.", rich_help_panel=_FILES)
    ] = None,
    header_line: Annotated[
        int | None, typer.Option(metavar="N", help="The line with the column names.", rich_help_panel=_FILES)
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Column names for a file without a header.", rich_help_panel=_FILES),
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of a workbook. Default: the largest.", rich_help_panel=_FILES)
    ] = None,
    url: UrlOption = None,
) -> None:
    """Make a table from files, and index it."""
    from sqlir import loading
    from sqlir.database import connect

    weighted = {field: found for field in fields or () if (found := _WEIGHTED.fullmatch(field))}
    delimiter = "\t" if delimiter in (r"\t", "tab") else delimiter
    options = loading.FileOptions(
        format, encoding, delimiter, header_line, columns.split(",") if columns else (), sheet
    )
    # A failed load gets its one line and no more.
    notes: list[str] = []
    with progress_bar() as progress:
        plan = loading.load(
            connect(url),
            index,
            files,
            id_column=id_column,
            fields=[weighted[field].expand(r"\1\3") if field in weighted else field for field in fields or ()],
            weights={found[1]: float(found[2]) for found in weighted.values()},
            filters=filters or (),
            analyzer=analyzer,
            table=table,
            segmenter=segmenter,
            nouns=nouns,
            html=html or (),
            language_column=language_column,
            options=options,
            note=notes.append,
            progress=progress,
            scope=scope,
            stop_words=stop_word or (),
        )
    for message in notes:
        note(message)
    for line in (
        f"Loaded {plan.rows:,} row{'s' * (plan.rows != 1)} into the table {plan.table}.",
        f"  key      {plan.key}{' (numbers the rows; --id names a column instead)' * plan.is_numbered}",
        f"  fields   {', '.join(plan.fields)}",
        f"  columns  {', '.join(f'{name} {kind}' for name, kind in plan.columns.items())}",
        f"Try: sqlir search {shlex.quote(index)} 'some words'{' --scope VALUE' * bool(scope)}",
    ):
        print(printable(line))
