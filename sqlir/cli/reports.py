"""The commands keywords, passages and bands, and the one that splits texts into sentences for them."""

import csv
import shlex
from collections.abc import Sequence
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


GroupBy = Annotated[str, _column("The column whose values are the groups.", "--group-by", "--by")]
OrderBy = Annotated[str, _column("The column that puts sentences in order.")]
TextBy = Annotated[str | None, _column("The column that says which text a sentence is from.")]
Selected = Annotated[str | None, _column("A boolean column that selects sentences. Default: all.")]
Among = Annotated[list[str] | None, typer.Option(metavar="KEY", help="Only this row. A key of several columns is A,B.")]
Matching = Annotated[str | None, typer.Option(metavar="QUERY", help="Only rows that match this query.")]
Neighbours = Annotated[int | None, typer.Option(metavar="N", help="Sentences on each side of a passage. Default: 1.")]
All = Annotated[bool, typer.Option("--all", help="Set no --top.")]
K1 = Annotated[float | None, _weight("How slowly tf saturates. Default: 2.", "X", "--k1")]
B = Annotated[float | None, _weight("How much a group's length counts. Default: 0.75.", "X", "--b")]
Idf = Annotated[str | None, _weight("bm25 (the default) or okapi.", "MODEL")]
Weights = Annotated[str | None, _weight('Field weights, such as {"title": 3}. Default: the index\'s.', "JSON")]
TopKeywords = Annotated[int | None, _weight("Only a group's best so many terms are keywords. Default: all.", "N")]


@app.command()
def keywords(
    context: typer.Context,
    index: IndexArgument,
    group_by: GroupBy,
    top: Annotated[int | None, typer.Option(metavar="N", help="Terms for each group. Default: 30.")] = None,
    everything: All = False,
    among: Among = None,
    matching: Matching = None,
    scope: ScopeOption = None,
    k1: K1 = None,
    b: B = None,
    idf: Idf = None,
    weights: Weights = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """List the terms that set each group of rows apart from the others."""
    columns, rows = _run("keywords", **context.params)
    if idf == "okapi" and rows and max(row.score for row in rows) <= 0:
        note("no score is above 0, because okapi's idf favours only terms of under half the groups: try --idf bm25")
    print_rows(columns, rows, as_json=as_json, as_csv=as_csv)


@app.command()
def passages(
    context: typer.Context,
    index: IndexArgument,
    group_by: GroupBy,
    order_by: OrderBy,
    text_by: TextBy = None,
    selected: Selected = None,
    among: Among = None,
    matching: Matching = None,
    neighbours: Neighbours = None,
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
    scope: ScopeOption = None,
    top_keywords: TopKeywords = None,
    k1: K1 = None,
    b: B = None,
    idf: Idf = None,
    weights: Weights = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """List each group's most particular passages, by category."""
    columns, rows = _run("passages", **context.params)
    # A terminal's width is better spent on the text.
    hidden = () if as_json or as_csv else ("category_rank", "rank", "keyword", *(() if label else ("label",)))
    shown = [position for position, name in enumerate(columns) if name not in hidden]
    print_rows([columns[i] for i in shown], [[row[i] for i in shown] for row in rows], as_json=as_json, as_csv=as_csv)


@app.command()
def bands(
    context: typer.Context,
    index: IndexArgument,
    group_by: GroupBy,
    order_by: OrderBy,
    label: Annotated[str, _column("The boolean column that marks a hit.")],
    text_by: TextBy = None,
    selected: Selected = None,
    among: Among = None,
    matching: Matching = None,
    neighbours: Neighbours = None,
    width: Annotated[float | None, typer.Option(metavar="X", help="Of a band of scores. Default: 0.35.")] = None,
    scope: ScopeOption = None,
    top_keywords: TopKeywords = None,
    k1: K1 = None,
    b: B = None,
    idf: Idf = None,
    weights: Weights = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """Show how often passages have a label, by band of scores, under methods A and B."""
    columns, rows = _run("bands", **context.params)
    if as_json or as_csv:
        print_rows(columns, rows, as_json=as_json, as_csv=as_csv)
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
    from sqlir import catalog, reports
    from sqlir.database import connect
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


def _band_cells(high: float | None, low: float | None, passages: int, hits: int, rate: float | None) -> list[object]:
    if rate is None:
        return [None, None, None]
    filled = round(rate * _BAR_CELLS)
    bar = Text.assemble(("█" * filled, "green"), ("░" * (_BAR_CELLS - filled), "dim"), f" {rate:4.0%}")
    return ["none" if high is None else f"{high:.2f}", f"{hits}/{passages}", bar]
