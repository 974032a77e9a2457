"""The command that ranks an index's rows."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sqlir.cli.connecting import open_index
from sqlir.cli.facets import LanguageOption
from sqlir.cli.options import (
    TAKES_QUERY,
    BoostOption,
    CollapseOption,
    CsvOption,
    FilterOption,
    IndexArgument,
    JsonOption,
    ScopeOption,
    TopOption,
    UrlOption,
)
from sqlir.cli.output import check_format, print_json, print_rows
from sqlir.database import fetch
from sqlir.database.calls import Reading, Sql, call, key_of, reading
from sqlir.database.groups import members_of
from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.quoting import ident, literal

if TYPE_CHECKING:
    from rich.text import Text

    from sqlir.database.connections import AnyConnection

app = typer.Typer()

# Noncharacters, which Unicode keeps for marks like these.
_MARK_START, _MARK_END = "\ufdd0", "\ufdd1"

_EXCERPT, _SHARES = "excerpt", "explanation"


@app.command(context_settings=TAKES_QUERY)
def search(
    index: IndexArgument,
    query: Annotated[str, typer.Argument(help='Words, "phrases", +required, -excluded, pre*, AND, OR, NOT.')],
    model: Annotated[str, typer.Option(help="search, bm25, okapi, tfidf, lm_dirichlet and so on.")] = "search",
    set_: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A parameter, such as k1=0.9.")
    ] = None,
    top: TopOption = 10,
    filter: FilterOption = None,
    boost: BoostOption = None,
    collapse: CollapseOption = None,
    scope: ScopeOption = None,
    language: LanguageOption = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show each term's share of each score.")] = False,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """Rank an index's rows."""
    check_format(as_json, as_csv)
    # One snapshot, so that excerpts and shares are those of the rows that were ranked.
    with open_index(url, index, "isolation level repeatable read", or_group=True) as (connection, definition):
        settings = _settings(connection, index, model, set_ or [])
        options = {"filter": filter, "boost": boost, "collapse": collapse, "scope": scope, "language": language}
        settings |= {name: value for name, value in options.items() if value is not None}
        hits = ranked(connection, definition, query, model, top, settings, excerpts=not as_json, shares=explain)

    if as_json:
        print_json(hits)
    elif hits or as_csv:
        print_hits(definition, hits, as_csv=as_csv)
        if shares := [{"rank": n, **share} for n, hit in enumerate(hits, 1) for share in hit.get(_SHARES) or []]:
            print()
            print_rows(list(shares[0]), [list(share.values()) for share in shares], as_csv=as_csv)
    else:
        print("No row matches.")


def ranked(
    connection: "AnyConnection",
    index: Definition,
    query: str,
    model: str,
    top: int,
    settings: Mapping[str, str],
    *,
    excerpts: bool = True,
    shares: bool = False,
) -> list[dict[str, Any]]:
    """Each hit's key columns and score, then its excerpt and its terms' shares if wanted."""
    searched = reading(index, query, {name: settings.get(name) for name in Reading.__annotations__})
    key, extras = key_of(index, (f"hit.{ident(name)}" for name in index.key_names())), {}
    members = members_of(connection, index.name)
    if shares and members:
        raise SqlirError(f"{index.name} is a group, whose scores cannot be explained: leave --explain out")
    if excerpts:
        marks = {"start_mark": _MARK_START, "end_mark": _MARK_END, "escape": False}
        shown = {"length": 120, **marks, **searched}
        extras[_EXCERPT] = _member_snippets(members, shown) if members else call(index, "snippet", key=key, **shown)
    if shares:
        passing = {name: settings[name] for name in settings.keys() & {"filter", "among", "boost"}}
        parameters = {name: settings[name] for name in settings.keys() - {*searched, *passing, "collapse"}}
        explanation = call(
            index, "explain", key=key, model=model, parameters=_as_json(parameters), **passing, **searched
        )
        extras[_SHARES] = f"(select json_agg(e) from {explanation} e)"
    ranking = call(index, model, top=top, **{**settings, **searched})
    rows = fetch(connection, f"select {', '.join(['hit.*', *extras.values()])} from {ranking} hit")
    names = [*index.key_names(*(extras and (_EXCERPT, _SHARES))), "score", *extras]
    return [dict(zip(names, row, strict=True)) for row in rows]


def _member_snippets(members: Sequence[Definition], arguments: Mapping[str, Any]) -> str:
    """The excerpt of a group's hit, from the member that has it."""
    cases = []
    for member in members:
        key = Sql(f"({ident(member.name)}._typed_keys(array[hit.key]))[1]")
        own = {**arguments, "scope": arguments["scope"] if member.scope else None}
        cases.append(f"when {literal(member.name)} then {call(member, 'snippet', key=key, **own)}")
    return f"case hit.member {' '.join(cases)} end"


def print_hits(index: Definition, hits: Sequence[Mapping[str, Any]], as_csv: bool = False) -> None:
    keys = index.key_names(_EXCERPT, _SHARES)
    rows = [
        [rank, hit["score"], *(hit[key] for key in keys), _highlighted(hit[_EXCERPT] or "")]
        for rank, hit in enumerate(hits, 1)
    ]
    print_rows(["rank", "score", *keys, "excerpt"], rows, as_csv=as_csv)


def _settings(connection: "AnyConnection", index: str, model: str, given: Sequence[str]) -> dict[str, str]:
    from sqlir.database.rankers import Ranker, check_ranker, ranking_functions
    from sqlir.models import MODELS

    if ":" in model:
        raise SqlirError(f"{model} is no model's name: give its parameters with --set NAME=VALUE")
    settings: dict[str, str] = {}
    for setting in given:
        settings |= Ranker.parse(f"{model}:{setting}").settings
    check_ranker(index, ranking_functions(connection, index), Ranker(model, model, settings))
    # The server would say what is wrong with a value that is no number, but not whose value it is.
    for name, parameter in MODELS[model].parameters().items() if model in MODELS else ():
        if name in settings:
            parameter.checked(settings[name])
    return settings


def _as_json(parameters: Mapping[str, str]) -> dict[str, object]:
    return {name: json.loads(value) if value.lstrip().startswith("{") else value for name, value in parameters.items()}


def _highlighted(excerpt: str) -> "Text":
    from rich.text import Text

    first, *marked = " ".join(excerpt.split()).split(_MARK_START)
    text = Text(first)
    for part in marked:
        match, _, rest = part.partition(_MARK_END)
        text.append(match, "bold yellow").append(rest)
    return text
