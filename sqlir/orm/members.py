"""Reads the columns and expressions that an index is declared with."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGCompiler, PGDialect
from sqlalchemy.sql import visitors
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.types import TypeEngine

from sqlir.definition import Column, ComputedColumn, Field, with_html
from sqlir.errors import SqlirError
from sqlir.paths import FieldKind, Path

Member = sa.SQLColumnExpression[Any] | str
"""An attribute of a mapped class, a column of a table, or the name of a column."""

# Other styles of parameters double every percent sign.
DIALECT = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]


class _ExpressionCompiler(PGCompiler):
    # Until it has connected, SQLAlchemy 2.0's dialect doubles backslashes.
    render_literal_value = SQLCompiler.render_literal_value


def table_of(fields: tuple[Any, ...]) -> sa.Table:
    tables = {column.table for field in fields for column in _columns_in(_expression(field))}
    table = next(iter(tables), None)
    if len(tables) != 1 or not isinstance(table, sa.Table):
        found = ", ".join(sorted(str(getattr(each, "description", each)) for each in tables)) or "none"
        raise SqlirError(
            f"the fields of an index must be of one table, and these are of: {found}: give others as `related`"
        )
    return table.metadata.tables[table.key]  # The ORM's expressions may hold an annotated copy.


def entity_of(fields: tuple[Any, ...], table: sa.Table) -> Any:
    """The most specific mapped class that the fields were taken from, else the table."""
    classes = [each["entity"] for each in sa.select(*fields).column_descriptions if each.get("entity")]
    return max(classes, key=lambda mapped: len(mapped.__mro__), default=table)


def column(member: Member, table: sa.Table) -> sa.Column[Any]:
    given = member if isinstance(member, str) else _expression(member)
    for each in table.columns:
        if (given in (each.name, each.key)) if isinstance(given, str) else each.shares_lineage(given):
            return each
    raise SqlirError(f"{member} is no column of {table.name}: use one of {', '.join(c.name for c in table.columns)}")


def is_column(value: object) -> bool:
    return isinstance(value, sa.SQLColumnExpression) and isinstance(getattr(value, "expression", None), sa.Column)


def fields(
    members: tuple[Any, ...], weights: Mapping[Any, float], html: Sequence[Any], related: Mapping[str, Path]
) -> tuple[Field, ...]:
    """`weights` and `html` may give a field's name, its attribute's name, or the field itself."""
    unused = {name if isinstance(name, str) else _name(name): weight for name, weight in weights.items()}
    found = []
    for member in members:
        element, name = _expression(member), _name(member)
        weight = float(unused.pop(name if name in unused else getattr(member, "key", name), 1))
        if isinstance(element, sa.Column):
            found.append(Field(name, weight, kind_of(element.type)))
        else:
            found.append(Field(name, weight, kind_of(element.type), _sql(element), _column_names(element)))
    found += [Field.related(name, path, float(unused.pop(name, 1))) for name, path in related.items()]
    if unused:
        raise SqlirError(f"weights names {min(unused)}, which is no field: use {', '.join(f.name for f in found)}")
    by_attribute = {getattr(member, "key", None): _name(member) for member in members}
    return with_html(found, [by_attribute.get(each, each) if isinstance(each, str) else _name(each) for each in html])


def filter_column(member: Member, table: sa.Table) -> tuple[Column, sa.ColumnElement[Any]]:
    """A column or a labelled expression: as a part of a definition, with no type yet, and as SQLAlchemy has it."""
    element = column_or_expression(member, table)
    if isinstance(element, sa.Column):
        return Column(str(element.name), ""), element
    for each in _columns_in(element):
        column(each, table)  # Refuses another table's.
    return ComputedColumn(_name(member), "", expression=_sql(element), columns=_column_names(element)), element


def column_or_expression(member: Member, table: sa.Table) -> sa.ColumnElement[Any]:
    element = member if isinstance(member, str) else bare(_expression(member))
    return column(element, table) if isinstance(element, str | sa.Column) else element


def bare(element: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """Without a label or parentheses."""
    while isinstance(element, sa.Label | sa.Grouping) and isinstance(element.element, sa.ColumnElement):
        element = element.element
    return element


def stored_type(sql_type: TypeEngine[Any]) -> TypeEngine[Any]:
    """The type on PostgreSQL, without decorators."""
    sql_type = sql_type.dialect_impl(DIALECT)
    return stored_type(sql_type.impl_instance) if isinstance(sql_type, sa.TypeDecorator) else sql_type


def _expression(member: Any) -> sa.ColumnElement[Any]:
    if not isinstance(element := getattr(member, "expression", None), sa.ColumnElement):
        raise SqlirError(f"{member!r} is no column or expression: write it like Article.title or articles.c.title")
    return element


def _name(member: Any) -> str:
    element = _expression(member)
    name = element.name if isinstance(element, sa.Column) else getattr(member, "key", None)
    if not name or "%(" in name:
        raise SqlirError(f"the expression {element} has no name: give it one with .label('name')")
    return str(name)


def _sql(element: sa.ColumnElement[Any]) -> str:
    return str(_ExpressionCompiler(DIALECT, element, compile_kwargs={"literal_binds": True, "include_table": False}))


def _column_names(element: sa.ColumnElement[Any]) -> tuple[str, ...]:
    return tuple(sorted({str(each.name) for each in _columns_in(element)}))


def _columns_in(element: sa.ColumnElement[Any]) -> list[sa.Column[Any]]:
    return [each for each in visitors.iterate(element) if isinstance(each, sa.Column)]


def kind_of(sql_type: TypeEngine[Any]) -> FieldKind:
    sql_type = stored_type(sql_type)
    return "array" if isinstance(sql_type, sa.ARRAY) else "json" if isinstance(sql_type, sa.JSON) else "text"
