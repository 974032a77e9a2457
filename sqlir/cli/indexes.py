"""Commands that make, maintain and remove indexes."""

import re
import sys
import time
from typing import Annotated

import typer

from sqlir.cli.options import HtmlOption, IndexArgument, LanguageColumnOption, RelatedOption, SqlOption, UrlOption
from sqlir.cli.output import printable
from sqlir.cli.status import note, progress_bar
from sqlir.definition import Field, with_html
from sqlir.errors import SqlirError
from sqlir.paths import Path

app = typer.Typer()

_WATCH_SECONDS = 1
_FIELD = re.compile(r"(?P<name>[^=]*?)(?::(?P<weight>[-+]?[\d.]+(?:e[-+]?\d+)?))?(?:=(?P<expression>.*))?", re.DOTALL)


def parse_field(text: str) -> Field:
    """COLUMN, COLUMN:WEIGHT, NAME=EXPRESSION or NAME:WEIGHT=EXPRESSION."""
    parts = _FIELD.fullmatch(text)
    assert parts, "every text matches"
    try:
        return Field(parts["name"], float(parts["weight"] or 1), expression=parts["expression"])
    except ValueError:
        raise typer.BadParameter(f"the weight in {text} is no number: write it like title:2") from None


def parse_related(text: str) -> Field:
    """NAME=PATH or NAME:WEIGHT=PATH."""
    field = parse_field(text)
    if not (field.name and field.expression) or "(" in field.name:
        raise typer.BadParameter(f"{text} needs a name and a path: write it like author=authors.name")
    return Field.related(field.name, Path.parse(field.expression), field.weight)


@app.command()
def create(
    index: Annotated[str, typer.Argument(help="The new index's name, which becomes a schema.")],
    table: Annotated[str, typer.Option(help="The table to index, with its schema where needed.")],
    field: Annotated[
        list[str] | None,
        typer.Option(metavar="COL[:WEIGHT]", help="A text, text[] or jsonb column, or NAME[:WEIGHT]=SQL."),
    ] = None,
    key: Annotated[list[str] | None, typer.Option(metavar="COL", help="Default: the primary key.")] = None,
    analyzer: Annotated[str, typer.Option(help="simple, whitespace or a language.")] = "english",
    filter: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="A column to filter by before top, or NAME=SQL.")
    ] = None,
    scope: Annotated[str | None, typer.Option(metavar="COL", help="Each value gets its own statistics.")] = None,
    stop_word: Annotated[list[str] | None, typer.Option(metavar="WORD", help="A further word to leave out.")] = None,
    html: HtmlOption = None,
    language_column: LanguageColumnOption = None,
    related: RelatedOption = None,
    sql: SqlOption = False,
    url: UrlOption = None,
) -> None:
    """Index a table. Triggers keep the index exact from then on."""
    from sqlir import compiler, lifecycle
    from sqlir.database import catalog, connect
    from sqlir.install import install_script
    from sqlir.lifecycle import shards

    fields = with_html([*map(parse_field, field or ()), *map(parse_related, related or ())], html or ())
    request = catalog.Request(
        index, table, fields, key or (), filter or (), scope, analyzer, stop_word or (), language_column=language_column
    )
    if sql:
        with connect(url).connect() as connection:
            definition = catalog.resolve(connection, request)
        sys.stdout.write(f"{install_script()}\n{compiler.as_one_statement(compiler.create_script(definition))}")
        return
    with progress_bar() as progress:
        progress("preparing", 0, None)
        engine = connect(url)
        if shards.has_shards(engine, table):
            definition = shards.create(engine, request)
        else:
            definition = lifecycle.create(engine, request, progress)
    print(printable(f"Created the index {index} on {definition.table}."))


@app.command()
def check(index: IndexArgument, url: UrlOption = None) -> None:
    """Compare an index with its table. Exits with 1 if they differ."""
    from sqlir import lifecycle
    from sqlir.database import connect
    from sqlir.lifecycle import shards

    engine = connect(url)
    if problems := (shards.check if shards.is_sharded(engine, index) else lifecycle.check)(engine, index):
        print(printable(f"The index {index} is damaged: {'; '.join(problems)}. Run `sqlir rebuild {index}`."))
        raise typer.Exit(1)
    print(printable(f"The index {index} equals its table."))


@app.command()
def maintain(
    index: Annotated[
        str | None, typer.Argument(help="By default, each index that you own.", show_default=False)
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Go on until stopped, so that writers need do none.")] = False,
    url: UrlOption = None,
) -> None:
    """Do the upkeep that is due, in short transactions."""
    from sqlir import lifecycle
    from sqlir.database import connect
    from sqlir.lifecycle import shards

    engine = connect(url)
    problems: dict[str, str] = {}
    while True:
        # An index over shards comes first, since it drops the local indexes that its shards have left behind.
        own = (name for names in (shards.own_names, lifecycle.own_indexes) for name in names(engine))
        for name in [index] if index else own:
            try:
                steps = (shards.maintain if shards.is_sharded(engine, name) else lifecycle.maintain)(engine, name)
            except SqlirError as error:
                if index and not watch:
                    raise
                # One index that needs a rebuild must not stop the upkeep of the others.
                if problems.get(name) != str(error):
                    print(printable(f"sqlir: {error}"), file=sys.stderr)
                problems[name] = str(error)
                continue
            problems.pop(name, None)
            if not watch:
                print(printable(f"The index {name} is up to date, after {steps} step{'s' * (steps != 1)}."))
        if not watch:
            raise typer.Exit(bool(problems))
        time.sleep(_WATCH_SECONDS)


@app.command()
def optimize(index: IndexArgument, url: UrlOption = None) -> None:
    """Merge an index into as few segments as possible, beside writers and searches."""
    from sqlir import lifecycle
    from sqlir.database import connect
    from sqlir.lifecycle import shards

    engine = connect(url)
    (shards.optimize if shards.is_sharded(engine, index) else lifecycle.optimize)(engine, index)
    print(printable(f"Optimized the index {index}."))


@app.command()
def rebuild(index: IndexArgument, sql: SqlOption = False, url: UrlOption = None) -> None:
    """Read an index's whole table again, beside writers and searches."""
    from sqlir import lifecycle
    from sqlir.database import connect
    from sqlir.install import install_script
    from sqlir.lifecycle import shards
    from sqlir.lifecycle.rebuilding import rebuild_steps

    if sql:
        with connect(url).connect() as connection:
            sys.stdout.write("\n".join([install_script(), *rebuild_steps(connection, index)]))
        return
    with progress_bar() as progress:
        progress("preparing", 0, None)
        engine = connect(url)
        if shards.is_sharded(engine, index):
            shards.rebuild(engine, index)
        else:
            lifecycle.rebuild(engine, index, progress)
    print(printable(f"Rebuilt the index {index}."))


@app.command()
def grant(index: IndexArgument, role: str, url: UrlOption = None) -> None:
    """Let a role search an index or a group. It finds only what it may read in the table."""
    from sqlir import lifecycle
    from sqlir.database import connect
    from sqlir.database.groups import stored_groups
    from sqlir.database.lookup import sharded_names
    from sqlir.lifecycle import groups, shards

    with connect(url).begin() as connection:
        if index in sharded_names(connection):
            shards.grant(connection, index, role)
        elif index not in stored_groups(connection):
            lifecycle.grant(connection, index, role)
        elif closed := groups.grant(connection, index, role):
            note(f"other roles own the members {', '.join(closed)}, and must run `sqlir grant` for them")
    print(printable(f"{role} may search {index}, as far as it may read the indexed columns of the table."))


@app.command()
def drop(
    index: IndexArgument,
    force: Annotated[bool, typer.Option("--force", help="Even if it has synonyms, which are then lost.")] = False,
    sql: SqlOption = False,
    url: UrlOption = None,
) -> None:
    """Remove an index and its triggers, or a group. The table or the members stay."""
    from sqlir import compiler, lifecycle
    from sqlir.database import connect
    from sqlir.database.groups import stored_groups
    from sqlir.install import install_script
    from sqlir.lifecycle import groups, shards

    if sql:
        sys.stdout.write(f"{install_script()}\n{compiler.drop_script(index, keeps_synonyms=not force)}")
        return
    engine = connect(url)
    if shards.is_sharded(engine, index):
        shards.drop(engine, index, keeps_synonyms=not force)
    else:
        with engine.begin() as connection:
            if index in stored_groups(connection):
                groups.drop(connection, index)
            else:
                lifecycle.drop(connection, index, keeps_synonyms=not force)
    print(printable(f"Dropped the index {index}."))
