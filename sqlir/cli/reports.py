"""The commands keywords, passages and bands, and the one that splits texts into sentences for them."""

import csv
import inspect
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import typer
from rich.text import Text

from sqlir.cli.options import CsvOption, IndexArgument, JsonOption, ScopeOption, UrlOption
from sqlir.cli.output import print_rows, printable
from sqlir.cli.status import note
from sqlir.errors import SqlirError

app = typer.Typer()

_BAR_CELLS = 10
_WEIGHT = "Weighing keywords"


def _column(help: str, *names: str) -> Any:
    return typer.Option(*names, metavar="COL", help=help)


def _weight(help: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=_WEIGHT)


All = Annotated[bool, typer.Option("--all", help="Set no --top.")]


def _of_any_report(
    index: IndexArgument,
    group_by: Annotated[str, _column("The column whose values are the groups.", "--group-by", "--by")],
    among: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Only this row. A key of several columns is A,B.")
    ] = None,
    matching: Annotated[str | None, typer.Option(metavar="QUERY", help="Only rows that match this query.")] = None,
    scope: ScopeOption = None,
    k1: Annotated[float | None, _weight("How slowly tf saturates. Default: 2.", "X", "--k1")] = None,
    b: Annotated[float | None, _weight("How much a group's length counts. Default: 0.75.", "X", "--b")] = None,
    idf: Annotated[str | None, _weight("bm25 (the default) or okapi.", "MODEL")] = None,
    weights: Annotated[
        str | None, _weight('Field weights, such as {"title": 3}. Default: the index\'s.', "JSON")
    ] = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """The options that every report takes."""


def _of_passages(
    order_by: Annotated[str, _column("The column that puts sentences in order.")],
    text_by: Annotated[str | None, _column("The column that says which text a sentence is from.")] = None,
    selected: Annotated[str | None, _column("A boolean column that selects sentences. Default: all.")] = None,
    neighbours: Annotated[
        int | None, typer.Option(metavar="N", help="Sentences on each side of a passage. Default: 1.")
    ] = None,
    top_keywords: Annotated[
        int | None, _weight("Only a group's best so many terms are keywords. Default: all.", "N")
    ] = None,
) -> None:
    """The options that say how passages are made and scored."""


def _report(*shared: Callable[..., None]) -> Callable[[Any], Any]:
    """Makes a command that also takes the options of `shared`, and gets them as keyword arguments."""

    def register(command: Any) -> Any:
        signatures = [inspect.signature(each) for each in (command, *shared, _of_any_report)]
        options = [each for s in signatures for each in s.parameters.values() if each.kind != each.VAR_KEYWORD]
        command.__signature__ = inspect.Signature(sorted(options, key=lambda each: each.default is not each.empty))
        return app.command()(command)

    return register


@_report()
def keywords(
    context: typer.Context,
    top: Annotated[int | None, typer.Option(metavar="N", help="Terms for each group. Default: 30.")] = None,
    everything: All = False,
    **shared: Any,
) -> None:
    """List the terms that set each group of rows apart from the others."""
    columns, rows = _run("keywords", **context.params)
    if shared["idf"] == "okapi" and rows and max(row.score for row in rows) <= 0:
        note("no score is above 0, because okapi's idf favours only terms of under half the groups: try --idf bm25")
    print_rows(columns, rows, **_format(shared))


@_report(_of_passages)
def passages(
    context: typer.Context,
    method: Annotated[
        str | None,
        typer.Option(metavar="A|B", help="Keywords of the passages alone (A) or of all text (B, the default)."),
    ] = None,
    top: Annotated[int | None, typer.Option(metavar="N", help="Passages for each category. Default: 3.")] = None,
    everything: All = False,
    category: Annotated[str | None, _column("The column with a sentence's category.")] = None,
    lexicon: Annotated[str | None, typer.Option(metavar="TABLE", help="A table with columns term, category.")] = None,
    lexicon_on: Annotated[str | None, _column("Where to look for the lexicon's terms. Default: the fields.")] = None,
    fallback: Annotated[str | None, typer.Option(metavar="NAME", help="The last resort. Default: other.")] = None,
    label: Annotated[str | None, _column("A boolean column to show beside each passage.")] = None,
    show: Annotated[str | None, _column("The column with the text to show. Default: the fields.")] = None,
    **shared: Any,
) -> None:
    """List each group's most particular passages, by category."""
    columns, rows = _run("passages", **context.params)
    # A terminal's width is better spent on the text.
    is_table = not any(_format(shared).values())
    hidden = ("category_rank", "rank", "keyword", *(() if label else ("label",))) if is_table else ()
    shown = [position for position, name in enumerate(columns) if name not in hidden]
    print_rows([columns[i] for i in shown], [[row[i] for i in shown] for row in rows], **_format(shared))


@_report(_of_passages)
def bands(
    context: typer.Context,
    label: Annotated[str, _column("The boolean column that marks a hit.")],
    width: Annotated[float | None, typer.Option(metavar="X", help="Of a band of scores. Default: 0.35.")] = None,
    **shared: Any,
) -> None:
    """Show how often passages have a label, by band of scores, under methods A and B."""
    columns, rows = _run("bands", **context.params)
    if any(_format(shared).values()):
        print_rows(columns, rows, **_format(shared))
        return
    header = ["group", "band", "A from", "hits", "hit rate", "B from", "hits", "hit rate"]
    print_rows(header, [[row[0], row[1], *_band_cells(*row[2:7]), *_band_cells(*row[7:])] for row in rows])


@app.command()
def sentences(
    table: Annotated[str, typer.Argument(help="A table of whole texts.")],
    column: Annotated[str, _column("The column to split.")],
    into: Annotated[str | None, typer.Option(metavar="TABLE", help="Make this table. Default: print the rows.")] = None,
    key: Annotated[list[str] | None, _column("What orders the texts. Default: the primary key.")] = None,
    by_line: Annotated[bool, typer.Option("--by-line", help="Every line break ends a sentence.")] = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """Split texts into a row for each sentence, as passages and bands need."""
    from sqlir import reports
    from sqlir.database import connect
    from sqlir.quoting import ident

    if into is not None and (as_json or as_csv):
        raise SqlirError("--into prints no rows: leave out --json and --csv, or --into")
    with connect(url).begin() as connection:
        if into is None:
            result = reports.sentences(connection, table, column, keys=key or (), by_line=by_line)
            print_rows(list(result.keys()), result, as_json=as_json, as_csv=as_csv)
            return
        columns = reports.create_sentence_table(connection, table, column, into, keys=key or (), by_line=by_line)
    name = into if into.isidentifier() and into.islower() else ident(into)
    print(printable(f"Made the table {into}, with the columns {', '.join(columns)}."))
    print(printable(f"Try: sqlir create INDEX --table {shlex.quote(name)} --field {columns[3]}"))


def _run(
    report: str, /, *, index: str, url: str | None, as_json: bool, as_csv: bool, everything: bool = False, **given: Any
) -> tuple[list[str], Sequence[Any]]:
    """Options are named like the report's parameters. Those that were not given keep the SQL function's defaults."""
    from sqlir import reports
    from sqlir.database import catalog, connect
    from sqlir.models.keyword_weight import KeywordWeight

    options = {name: value for name, value in given.items() if value not in (None, (), [])}
    if everything:
        if "top" in options:
            raise SqlirError("--top and --all exclude each other: give one")
        options["top"] = None
    if "weights" in options:
        options["weights"] = KeywordWeight(weights=options["weights"]).weights
    with connect(url).connect() as connection:
        if "among" in options and len(catalog.read_definition(connection, index).keys) > 1:
            options["among"] = list(csv.reader(options["among"]))
        result = getattr(reports, report)(connection, index, **options)
        return list(result.keys()), result.all()


def _format(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in ("as_json", "as_csv")}


def _band_cells(high: float | None, low: float | None, passages: int, hits: int, rate: float | None) -> list[object]:
    if rate is None:
        return [None, None, None]
    filled = round(rate * _BAR_CELLS)
    bar = Text.assemble(("█" * filled, "green"), ("░" * (_BAR_CELLS - filled), "dim"), f" {rate:4.0%}")
    return ["none" if high is None else f"{high:.2f}", f"{hits}/{passages}", bar]
