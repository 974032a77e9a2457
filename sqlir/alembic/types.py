"""Gives a declared index's columns the types that they will have once a migration has run."""

import contextlib
import re
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import DOMAIN
from sqlalchemy.types import NullType, TypeEngine

from sqlir.compiler.templates import render
from sqlir.database import catalog
from sqlir.definition import Column, ComputedColumn, Definition
from sqlir.errors import SqlirError
from sqlir.orm.members import DIALECT

# From SQLAlchemy's spelling to format_type's.
_SPELLINGS = {
    r"^varchar": "character varying",
    r"^char(?=\()": "character",
    r"^char(?=$|\[)": "character(1)",
    r"^decimal": "numeric",
    r"^numeric\((\d+)\)": r"numeric(\1,0)",
    r"^float\((1?\d|2[0-4])\)": "real",
    r"^float(\(\d+\))?|^double(?! precision)": "double precision",
    r", ": ",",
    r" \(": "(",
}


def typed(
    connection: sa.Connection,
    definition: Definition,
    table: sa.Table,
    filters: Mapping[str, sa.ColumnElement[Any]],
    retyped: Collection[str],
) -> Definition:
    """A column that exists and keeps its type is as the catalog has it, which may differ from the model in detail."""
    oid = connection.scalar(sa.text("select cast(to_regclass(:name) as oid)"), {"name": definition.source})
    existing = (
        {name: row for name, row in catalog.columns_of(connection, oid).items() if name not in retyped} if oid else {}
    )
    declared = {each.name: each for each in table.columns}

    def column(untyped: Column) -> Column:
        if found := existing.get(untyped.name):
            return catalog.as_column(found)
        return _planned(connection, untyped.name, declared[untyped.name].type)

    def filter_column(untyped: Column) -> Column:
        if not isinstance(untyped, ComputedColumn):
            return column(untyped)
        if existing and existing.keys() >= set(untyped.columns):
            with contextlib.suppress(SqlirError):  # It may call a function that the migration creates.
                return catalog.as_computed(connection, untyped, definition.source)
        sql_type = filters[untyped.name].type
        planned = _planned(connection, untyped.name, sa.Text() if isinstance(sql_type, NullType) else sql_type)
        return replace(untyped, **asdict(planned))

    def scope(untyped: Column) -> Column:
        if found := existing.get(untyped.name):
            return catalog.as_scope(found)
        sql_type = declared[untyped.name].type
        while isinstance(sql_type, DOMAIN):
            sql_type = sql_type.data_type
        return _planned(connection, untyped.name, sql_type)

    return replace(
        definition,
        keys=tuple(map(column, definition.keys)),
        fields=tuple(
            replace(field, kind=existing[field.name].kind or field.kind)
            if not (field.expression or field.path) and field.name in existing
            else field
            for field in definition.fields
        ),
        filters=tuple(map(filter_column, definition.filters)),
        scope=definition.scope and scope(definition.scope),
    )


def _planned(connection: sa.Connection, column: str, sql_type: TypeEngine[Any]) -> Column:
    written, _, collation = sql_type.compile(DIALECT).partition(" COLLATE ")
    element = re.sub(r"(\[\d*\])+$", "", written)
    brackets = "[]" if element != written else ""
    found = connection.execute(sa.text(render("client/catalog/type.sql")), {"name": element}).first()
    equals = "="
    if found is None:  # The migration itself creates it.
        is_qualified = re.match(r'("([^"]|"")+"|\w+)\.', element)
        schema = DIALECT.identifier_preparer.quote(connection.dialect.default_schema_name or "public")
        name = element.lower() if element.isupper() and '"' not in element else element
        name = name if is_qualified else f"{schema}.{name}"
    elif found.is_built_in:
        name = element.lower()
        for spelling, replacement in _SPELLINGS.items():
            name = re.sub(spelling, replacement, name)
    else:
        name, equals = found.qualified, (not brackets and found.equals) or "="
    return Column(column, name + brackets, collation or None, equals)
