"""A call of one of an index's functions as a SQLAlchemy construct, with its values as bound parameters."""

import functools
from collections.abc import Mapping
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

from sqlir.database import calls, shortlist
from sqlir.orm.parameters import constant

_TYPES: dict[type, TypeEngine[Any]] = {bool: sa.Boolean(), int: sa.Integer(), float: sa.Double(), str: sa.Text()}
_JSONB = JSONB()


class Call(FunctionElement[Any]):
    """Each signature is a subclass. A statement's cache key holds the class, and so the signature at no cost."""

    inherit_cache = True
    member: ClassVar[sa.Table]  # The function's name. As a table's, it follows schema_translate_map.
    parameters: ClassVar[tuple[str, ...]]


class KeyRow(Call):
    """Columns as one value of the index's type `key`."""

    inherit_cache = True


class Shortlist(FunctionElement[Any]):
    """Its clauses are those of `shortlist.keys`: a scalar subquery, a `Call`, its `top` and a key."""

    inherit_cache = True


def call(index: str, function: str, arguments: Mapping[str, Any], returns: type | None = None) -> Call:
    """`index.function(name => value, ...)`. Values are bound; None leaves a parameter at its default."""
    for name, value in arguments.items():
        if isinstance(value, Mapping):
            constant(value, name)
    given = {name: _bound(value) for name, value in calls.given(arguments).items()}
    return _signature(Call, index, function, tuple(given), returns)(*given.values())


def key_row(index: str, *columns: sa.ColumnElement[Any]) -> Call:
    return _signature(KeyRow, index, "key", (), None)(*columns)


def jsonb(text: calls.Json) -> sa.ColumnElement[Any]:
    """As text it is independent of the engine's JSON serializer."""
    return sa.cast(sa.bindparam(None, str(text), _TYPES[str]), _JSONB)


def _bound(value: Any) -> Any:
    if isinstance(value, calls.Json):
        return jsonb(value)
    for python_type, sql_type in _TYPES.items():
        if isinstance(value, python_type):
            return sa.bindparam(None, value, sql_type)
    return value


@functools.cache
def _signature(
    base: type[Call], index: str, function: str, parameters: tuple[str, ...], returns: type | None
) -> type[Call]:
    members = {
        "inherit_cache": True,
        "name": function,
        "member": sa.Table(function, sa.MetaData(), schema=index),
        "parameters": parameters,
        "type": returns() if returns else sa.types.NullType(),
    }
    return type(base.__name__, (base,), members)


@compiles(Call)
def _compile_call(element: Call, compiler: SQLCompiler, **options: Any) -> str:
    values = [compiler.process(clause, **options) for clause in element.clauses]
    return calls.write(compiler.preparer.format_table(element.member), zip(element.parameters, values, strict=True))


@compiles(Shortlist)
def _compile_shortlist(element: Shortlist, compiler: SQLCompiler, **options: Any) -> str:
    *_, key_element = element.clauses
    passing, ranking, top, key = (compiler.process(clause, **options) for clause in element.clauses)
    return shortlist.keys(
        passing, ranking, top, key, len(key_element.clauses) if isinstance(key_element, KeyRow) else 1
    )


@compiles(KeyRow)
def _compile_key_row(element: KeyRow, compiler: SQLCompiler, **options: Any) -> str:
    columns = compiler.process(element.clauses, **options)
    return f"CAST(ROW({columns}) AS {compiler.preparer.format_table(element.member)})"
