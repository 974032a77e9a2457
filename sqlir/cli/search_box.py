"""Commands for what surrounds a search: excerpts, completions, corrections and synonyms."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from sqlir.cli.connecting import open_index
from sqlir.cli.options import (
    CsvOption,
    FilterOption,
    IndexArgument,
    JsonOption,
    KeyArgument,
    ScopeOption,
    UrlOption,
)
from sqlir.cli.output import print_rows, printable
from sqlir.database import fetch
from sqlir.database.calls import call, reading
from sqlir.errors import SqlirError
from sqlir.quoting import ident, literal

app = typer.Typer()

Pair = tuple[str, str] | None


@app.command()
def snippet(
    index: IndexArgument,
    key: KeyArgument,
    query: str,
    length: Annotated[int, typer.Option(help="The most characters to show.")] = 200,
    field: Annotated[str | None, typer.Option(help="Default: the one that matches best.")] = None,
    markers: Annotated[Pair, typer.Option(metavar="START END", help="Print plain text with these marks.")] = None,
    scope: ScopeOption = None,
    url: UrlOption = None,
) -> None:
    """Print a row's best passage as HTML, with what a query matched in <mark>."""
    plain = {"start_mark": markers[0], "end_mark": markers[1], "escape": False} if markers else {}
    [(excerpt,)] = _call(url, index, "snippet", query, key=key, length=length, field=field, scope=scope, **plain)
    if excerpt is None:
        raise SqlirError(f"the index {index} has no row with the key {key}: `sqlir search` shows keys")
    print(printable(excerpt))


@app.command()
def highlights(
    index: IndexArgument,
    key: KeyArgument,
    query: str,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """List where in a row a query matches, in characters counted from 1."""
    rows = _call(url, index, "highlights", query, key=key, scope=scope)
    print_rows(["field", "start", "length"], rows, as_json=as_json, as_csv=as_csv)


@app.command()
def suggest(
    index: IndexArgument,
    prefix: Annotated[str, typer.Argument(help="What has been typed so far.")],
    top: Annotated[int, typer.Option(help="How many completions.")] = 10,
    filter: FilterOption = None,
    scope: ScopeOption = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """Complete a word, commonest first."""
    rows = _call(url, index, "suggest", prefix=prefix, top=top, filter=filter, scope=scope)
    print_rows(["suggestion", "count"], rows, as_json=as_json, as_csv=as_csv)


@app.command()
def did_you_mean(
    index: IndexArgument,
    query: str,
    min_count: Annotated[int, typer.Option(help="Words that occur less often count as misspelt.")] = 1,
    filter: FilterOption = None,
    scope: ScopeOption = None,
    url: UrlOption = None,
) -> None:
    """Print a query with its unknown words corrected, or as it is if there is nothing to correct."""
    [(corrected,)] = _call(url, index, "did_you_mean", query=query, min_count=min_count, filter=filter, scope=scope)
    print(printable(corrected or query))


@app.command()
def synonyms(
    index: IndexArgument,
    add: Annotated[Pair, typer.Option(metavar="WORD SYNONYM", help="Make each find the other.")] = None,
    one_way: Annotated[bool, typer.Option("--one-way", help="With --add: SYNONYM does not find WORD.")] = False,
    remove: Annotated[Pair, typer.Option(metavar="WORD SYNONYM", help="Take a pair away.")] = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """List an index's synonyms, or change them. Changes count at once."""
    if one_way and not add:
        raise SqlirError("--one-way describes a new pair: give --add WORD SYNONYM too")
    if add and remove:
        raise SqlirError("--add and --remove exclude each other: give one")
    table = f"{ident(index)}.synonyms"
    if add:
        values = f"values ({_listed(add)}, {not one_way})"
        replace = "on conflict (word, synonym) do update set both_ways = excluded.both_ways"
        _run(url, index, f"insert into {table} {values} {replace} returning word")
        print(printable(f"A search for {add[0]} now finds {add[1]}{'' if one_way else ', and the reverse'}."))
    elif remove:
        is_pair = f"(word, synonym) = ({_listed(remove)}) or both_ways and (synonym, word) = ({_listed(remove)})"
        if not _run(url, index, f"delete from {table} where {is_pair} returning word"):
            raise SqlirError(f"{remove[1]} is no synonym of {remove[0]}: `sqlir synonyms {index}` lists the pairs")
        print(printable(f"Removed {remove[1]} as a synonym of {remove[0]}."))
    else:
        rows = _run(url, index, f"select word, synonym, both_ways from {table} order by word, synonym")
        print_rows(["word", "synonym", "both_ways"], rows, as_json=as_json, as_csv=as_csv)


def _listed(values: Sequence[str]) -> str:
    return ", ".join(map(literal, values))


def _call(url: str | None, index: str, function: str, marked: str | None = None, **arguments: object) -> Sequence[Any]:
    """`marked` is a query whose matches are to be shown, so it is read as a search reads it."""
    with open_index(url, index, or_group=function == "suggest") as (connection, definition):
        if marked is not None:
            arguments = reading(definition, marked, arguments)
        return fetch(connection, f"select * from {call(definition, function, **arguments)}")


def _run(url: str | None, index: str, sql: str) -> Sequence[Any]:
    with open_index(url, index) as (connection, _):
        rows = fetch(connection, sql)
        connection.commit()
    return rows
