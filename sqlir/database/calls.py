"""Writes a call of an index's function as SQL, for values that come as text, such as from the command line."""

import json
from collections.abc import Mapping

from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.quoting import ident, literal


class Sql(str):
    """An argument that is SQL already."""


def call(index: Definition, function: str, *leading: object, **named: object) -> str:
    """Values go as untyped literals, which the server reads as whatever the parameter is. None keeps a default."""
    if named.get("scope") is not None and index.scope is None:
        raise SqlirError(f"the index {index.name} has no scope: leave out --scope")
    arguments = [_argument(value) for value in leading]
    arguments += [f"{ident(name)} => {_argument(value)}" for name, value in named.items() if value is not None]
    return f"{ident(index.name)}.{ident(function)}({', '.join(arguments)})"


def key_of(index: Definition, row: str) -> Sql:
    """The key of a row that a function gave, as another function takes it."""
    columns = ", ".join(f"{row}.{ident(name)}" for name in index.key_names())
    return Sql(f"row({columns})::{ident(index.name)}.key" if index.has_composite_key else columns)


def _argument(value: object) -> str:
    if isinstance(value, Sql) or type(value) is int:
        return str(value)
    return literal(json.dumps(value) if isinstance(value, Mapping) else str(value))
