"""What the database holds of an index, of any format.

It is read from the catalog, so it needs no runtime of this release, and runs nothing that the index's owner wrote.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGDialect

from sqlir import compiler
from sqlir.compiler.templates import render
from sqlir.database import catalog, execute, lookup
from sqlir.definition import Column, ComputedColumn, Definition, Field
from sqlir.errors import SqlirError
from sqlir.models import Model, stored
from sqlir.paths import Join, Path
from sqlir.version import FORMAT

# A string, the name of a type or function, or else (captured) a name that may be a column's.
_TOKEN = re.compile(r"""'(?:[^']|'')*'|::\s*\w+|\w+\(|("(?:[^"]|"")+"|\w+)""")


@dataclass(frozen=True)
class Installed:
    name: str
    version: dict[str, Any]  # see compiler.version
    definition: Definition  # with today's names for the index, its table and its types, but not for its columns
    source: tuple[str, str] | None  # None if the table or a column is gone, or the index is suspended
    columns: Mapping[str, str]  # today's name for each of the definition's
    formulas: dict[str, Any]  # of the user's own models, by name
    store_id: int | None
    is_owned: bool  # by the caller
    is_source_owned: bool
    was_interrupted: bool  # while it was being replaced
    has_lost_its_name: bool  # to another table
    on_successors: Definition  # with each related table that has lost its name replaced by the one that has it

    @property
    def recorded(self) -> Definition:
        """With the names that it was last compiled for."""
        return Definition.from_json(json.dumps(self.version["definition"]))

    @property
    def present(self) -> Definition:
        """With today's names throughout."""
        return with_columns(self.definition, self.columns)

    @property
    def models(self) -> list[type[Model]]:
        return [stored.from_json(json.dumps(formula)) for _, formula in sorted(self.formulas.items())]

    @property
    def is_displaced(self) -> bool:
        """Whether one of its tables has lost its name to another. In format 1 a table's name meant nothing."""
        return (self.has_lost_its_name and self.version["format"] > 1) or self.on_successors != self.definition

    @property
    def is_of_this_release(self) -> bool:
        return bool(self.version == json.loads(compiler.version(self.recorded)))

    @property
    def is_up_to_date(self) -> bool:
        """Whether making it again would change nothing."""
        return self.definition == self.recorded and not self.was_interrupted and self.is_of_this_release


def read(connection: sa.Connection, name: str) -> Installed:
    lookup.require_index(connection, name)
    with catalog.plain_settings(connection):
        row = execute(connection, render("client/catalog/index.sql", name=name)).one()
    if row.version is None:
        raise SqlirError(f"the index {name} has lost its view _version, or its comment: run `sqlir drop {name}`")
    version = json.loads(row.version)
    if version["format"] > FORMAT:
        raise lookup.too_new(name, version["format"])
    recorded = Definition.from_json(json.dumps(version["definition"]))
    definition = replace(recorded, name=name)
    names_holder = catalog.find_relation(connection, recorded.schema or row.source_schema, recorded.table)
    source = (row.source_schema, row.source_table) if row.source_id and row.columns else None
    if source:
        definition = _with_present_paths(connection, catalog.with_present_types(connection, definition), row.store_id)
        if catalog.find_relation(connection, recorded.schema, recorded.table) != row.source_id:
            definition = replace(definition, schema=source[0], table=source[1])
    elif names_holder and not _could_be_source(connection, names_holder, recorded):
        names_holder = None
    return Installed(
        name=name,
        version=version,
        definition=definition,
        source=source,
        columns=dict(zip(recorded.columns, row.columns or recorded.columns, strict=True)),
        formulas=json.loads(row.formulas),
        store_id=row.store_id,
        is_owned=row.is_owned,
        is_source_owned=row.is_source_owned is not False,
        was_interrupted=row.was_interrupted,
        on_successors=_on_successors(connection, definition, recorded),
        has_lost_its_name=names_holder is not None and (source is None or names_holder != row.source_id),
    )


def _could_be_source(connection: sa.Connection, table: int, definition: Definition) -> bool:
    """Whether it has the definition's columns, and the related tables are there too."""
    related = (catalog.find_relation(connection, link.join.schema, link.join.table) for link in definition.links)
    return set(definition.columns) <= set(catalog.columns_of(connection, table)) and all(related)


def read_own(connection: sa.Connection, name: str) -> Installed:
    """For a command that changes the index."""
    index = read(connection, name)
    if not index.is_owned:
        raise SqlirError(f"permission denied: only the owner of the index {name} may do that, so connect as that role")
    return index


def read_working(connection: sa.Connection, name: str) -> Installed:
    """For a command of the owner's that needs the index's table."""
    index = read_own(connection, name)
    if problem := lookup.orphaned(connection, name):
        raise SqlirError(problem)
    return index


def with_columns(definition: Definition, names: Mapping[str, str]) -> Definition:
    """The definition for a source whose columns were renamed."""

    def computed(expression: str, columns: tuple[str, ...]) -> dict[str, Any]:
        renamed = {old: names[old] for old in columns if names[old] != old}
        return {"expression": _with_names(expression, renamed), "columns": tuple(names[old] for old in columns)}

    def column(old: Column) -> Column:
        if isinstance(old, ComputedColumn):
            return replace(old, **computed(old.expression, old.columns))
        return replace(old, name=names[old.name])

    def field(old: Field) -> Field:
        if old.path:
            first, *rest = old.path.joins
            first = replace(first, previous=tuple(names[name] for name in first.previous))
            return replace(old, path=replace(old.path, joins=(first, *rest)))
        if old.expression is None:
            return replace(old, name=names[old.name])
        return replace(old, **computed(old.expression, old.columns))

    return replace(
        definition,
        keys=tuple(map(column, definition.keys)),
        fields=tuple(map(field, definition.fields)),
        filters=tuple(map(column, definition.filters)),
        scope=definition.scope and column(definition.scope),
        language_column=definition.language_column and names[definition.language_column],
    )


def _with_present_paths(connection: sa.Connection, definition: Definition, store_id: int) -> Definition:
    """With today's names for related tables and their columns."""
    if not definition.links:
        return definition
    with catalog.plain_settings(connection):
        rows = execute(connection, render("client/catalog/links.sql", store_id=store_id)).all()
    if len(rows) != len(definition.links):  # One was dropped with CASCADE.
        return definition
    found = {link.joins: (link, row) for link, row in zip(definition.links, rows, strict=True)}

    def present(path: Path) -> Path:
        joins, names = [], {name: name for name in path.joins[0].previous}
        for length, join in enumerate(path.joins, 1):
            link, row = found[path.joins[:length]]
            previous = tuple(names[name] for name in join.previous)
            names = dict(zip(link.read_columns, row.columns[len(join.columns) :], strict=True))
            columns = tuple(names[name] for name in join.columns)
            joins.append(replace(join, schema=row.schema, table=row.table_name, previous=previous, columns=columns))
        return replace(path, joins=tuple(joins), column=names[path.column])

    fields = (replace(field, path=present(field.path)) if field.path else field for field in definition.fields)
    return replace(definition, fields=tuple(fields))


def _on_successors(connection: sa.Connection, definition: Definition, recorded: Definition) -> Definition:
    def successor(join: Join, known: Join) -> Join:
        schema = known.schema or join.schema
        is_there = catalog.find_relation(connection, schema, known.table)
        return replace(join, schema=schema, table=known.table) if is_there else join

    def field(now: Field, known: Field) -> Field:
        if not (now.path and known.path):
            return now
        return replace(now, path=replace(now.path, joins=tuple(map(successor, now.path.joins, known.path.joins))))

    return replace(definition, fields=tuple(map(field, definition.fields, recorded.fields)))


def _with_names(expression: str, renamed: Mapping[str, str]) -> str:
    """The expression as SQLAlchemy would write it for the renamed columns."""
    quote = PGDialect(paramstyle="named").identifier_preparer.quote  # type: ignore[no-untyped-call]

    def rename(token: re.Match[str]) -> str:
        written = token[1] or ""
        name = written[1:-1].replace('""', '"') if written.startswith('"') else written.lower()
        return quote(renamed[name]) if name in renamed else token[0]

    return _TOKEN.sub(rename, expression)
