"""The command that changes an index's definition."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, TypeVar

import typer

from sqlir.cli.indexes import parse_field, parse_related
from sqlir.cli.options import HtmlOption, IndexArgument, LanguageColumnOption, RelatedOption, SqlOption, UrlOption
from sqlir.cli.output import printable
from sqlir.cli.status import progress_bar
from sqlir.definition import Column, Field, with_html
from sqlir.errors import SqlirError

app = typer.Typer()

_Member = TypeVar("_Member", Field, Column)
_Names = list[str] | None


@app.command()
def alter(
    index: IndexArgument,
    table: Annotated[str | None, typer.Option(help="Move the index to this table.")] = None,
    field: Annotated[
        _Names, typer.Option(metavar="COL[:WEIGHT]", help="Add a field, or change the one so named.")
    ] = None,
    key: Annotated[_Names, typer.Option(metavar="COL", help="All columns of the new key.")] = None,
    analyzer: Annotated[str | None, typer.Option(help="simple, whitespace or a language.")] = None,
    filter: Annotated[_Names, typer.Option(metavar="COL", help="Add a filter, or change it: also NAME=SQL.")] = None,
    scope: Annotated[str | None, typer.Option(metavar="COL", help="Each value gets its own statistics.")] = None,
    stop_word: Annotated[_Names, typer.Option(metavar="WORD", help="Add a stop word.")] = None,
    html: HtmlOption = None,
    language_column: LanguageColumnOption = None,
    related: RelatedOption = None,
    drop_field: Annotated[
        _Names, typer.Option("--drop-field", "--drop-related", metavar="NAME", help="Remove a field.")
    ] = None,
    drop_filter: Annotated[_Names, typer.Option(metavar="NAME", help="Remove a filter.")] = None,
    drop_stop_word: Annotated[_Names, typer.Option(metavar="WORD", help="Remove a stop word of your own.")] = None,
    drop_html: Annotated[_Names, typer.Option(metavar="FIELD", help="Index a field as plain text again.")] = None,
    drop_language_column: Annotated[
        bool, typer.Option("--drop-language-column", help="Use the index's analyzer for all rows.")
    ] = False,
    drop_scope: Annotated[bool, typer.Option("--drop-scope", help="Remove the scope.")] = False,
    retype: Annotated[
        _Names, typer.Option(metavar="[TABLE.]COL=TYPE", help="Change a column's type. USING may follow.")
    ] = None,
    sql: SqlOption = False,
    url: UrlOption = None,
) -> None:
    """Change an index. What is not given stays, as do synonyms, grants, own models and your views."""
    from sqlir import lifecycle
    from sqlir.database import catalog, connect, lookup
    from sqlir.install import install_script
    from sqlir.lifecycle import altering, declarations, shards

    for option, is_given_twice in (
        ("scope", scope and drop_scope),
        ("language-column", language_column and drop_language_column),
    ):
        if is_given_twice:
            raise typer.BadParameter(f"--{option} and --drop-{option} contradict each other: give one")
    retyped = dict(map(_column_and_type, retype or ()))
    with connect(url).connect() as connection:
        is_sharded = index in lookup.sharded_names(connection) and not (sql or retyped)
        present = (lookup.stored_definition if is_sharded else declarations.current_definition)(connection, index)
        _check_known("stop word", drop_stop_word, present.stop_words)
        stop_words = dict.fromkeys([*present.stop_words, *(stop_word or ())])
        _check_known("field of HTML", drop_html, [each.name for each in present.fields if each.html])
        given = [*map(parse_field, field or ()), *map(parse_related, related or ())]
        fields = _merged("field", present.fields, given, drop_field)
        fields = [replace(each, html=False) if each.name in (drop_html or ()) else each for each in fields]
        request = declarations.request(present)
        request = replace(
            request,
            table=table or request.table,
            fields=with_html(fields, html or ()),
            keys=key or request.keys,
            filters=_merged("filter", present.filters, map(catalog.parse_filter, filter or ()), drop_filter),
            scope=None if drop_scope else scope or request.scope,
            language_column=None if drop_language_column else language_column or request.language_column,
            analyzer=analyzer or request.analyzer,
            stop_words=[word for word in stop_words if word not in (drop_stop_word or ())],
        )
        if sql:
            sys.stdout.write("\n".join([install_script(), *altering.alter_steps(connection, request, retyped)]))
            return
    with progress_bar() as progress:
        progress("preparing", 0, None)
        if is_sharded:
            shards.alter(connect(url), request)
        else:
            lifecycle.alter(connect(url), request, retyped, progress)
    print(printable(f"Altered the index {index}."))


def _column_and_type(text: str) -> tuple[str, str]:
    column, _, written = text.partition("=")
    if not written.strip():
        raise typer.BadParameter(f"{text} gives no type: write it like id=bigint")
    return column.strip(), written


def _merged(kind: str, present: Sequence[_Member], given: Iterable[_Member], dropped: _Names) -> list[_Member]:
    """A member that is changed keeps its place, so that a new weight alone builds nothing."""
    _check_known(kind, dropped, [member.name for member in present])
    kept = {member.name: member for member in present if member.name not in (dropped or ())}
    for member in given:
        old = kept.get(member.name)
        if isinstance(member, Field) and isinstance(old, Field):
            says_what_it_reads = member.expression or member.path
            kept[member.name] = (
                replace(member, html=old.html) if says_what_it_reads else replace(old, weight=member.weight)
            )
        else:
            kept[member.name] = member
    return list(kept.values())


def _check_known(kind: str, asked: _Names, known: Sequence[str]) -> None:
    for name in asked or ():
        if name not in known:
            raise SqlirError(f"the index has no {kind} {name}: it has {', '.join(known) or 'none'}")
