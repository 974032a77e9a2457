"""Builds the call of an index's function, for the command line, the reports, SQLAlchemy and Django.

`reading` and `ranking` turn a caller's options into arguments, `given` prepares their values, and `write` spells the
call. Each client only decides how a value travels: as a literal, as in `call`, or as a bound parameter.
"""

import enum
import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.models import Model, Search
from sqlir.quoting import ident, literal
from sqlir.segmenters import query_for


class Reading(TypedDict, total=False):
    """Parameters of every function that takes a query. One that is added here reaches SQL from every client."""

    syntax: Literal["web", "strict", "plain", "forgiving", "typing"]
    operator: str  # "or", "and", or a share of the words such as "75%"
    scope: Any
    language: str | None  # for an index with a language column


class Sql(str):
    """An argument that is SQL already."""


class Json(str):
    """An argument of type jsonb, as text."""


NULL = Sql("null")
"""Overrides a parameter's default, which None would keep."""

FUSED = ("first", "second", "third", "fourth")
"""The parameters of `fuse` that take rankings."""


def reading(index: Definition, query: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """`options`, with the query as this index must get it."""
    check_scope(index, options.get("scope"))
    if options.get("language") is not None and not index.language_column:
        raise SqlirError(f"the index {index.name} has no language column: leave language out")
    if query is None or isinstance(query, str):
        query = query_for(index, typed_text(query), options.get("syntax") or "web")
    elif index.segmenter:
        raise SqlirError(f"queries of {index.name} are segmented in Python: give a string, not an expression")
    return {"query": query, **options}


def ranking(model: Model | None) -> tuple[str, dict[str, Any]]:
    """The function that ranks by a model, and the model's arguments."""
    if model is None:
        return Search.name, {}
    if not isinstance(model, Model):
        raise SqlirError(f"model is {model!r}: give an instance, such as sqlir.BM25(k1=0.9)")
    return model.name, model.arguments


def typed_text(text: Any) -> Any:
    """PostgreSQL's text has no NUL, and whatever is typed into a search box must be searchable."""
    return (text or "").replace("\0", " ") if text is None or isinstance(text, str) else text


def check_scope(index: Definition, scope: object) -> None:
    if index.scope is None and scope is not None:
        raise SqlirError(f"the index {index.name} has no scope: leave scope out")
    if index.scope is not None and scope is None:
        raise SqlirError(f"the index {index.name} has a scope, {index.scope.name}: give scope=... or --scope")


def refuse_unknown(options: Mapping[str, Any], known: type) -> None:
    """A misspelt option must not widen a search. `known` is a TypedDict."""
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}: use {', '.join(known.__annotations__)}")


def given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Without the arguments that are None, which keep their defaults, and with dictionaries as `Json`."""
    return {
        name: to_json(value) if isinstance(value, Mapping) else value
        for name, value in arguments.items()
        if value is not None
    }


def to_json(value: object) -> Json:
    """It also takes sets, dates, UUIDs and the like. JSON has no NaN and no infinity, so those become strings."""
    text = json.dumps(value, default=_jsonable, ensure_ascii=False)
    if "NaN" in text or "Infinity" in text:
        text = json.dumps(json.loads(text, parse_constant=str), ensure_ascii=False)
    return Json(text)


def write(function: str, arguments: Iterable[tuple[str, str]]) -> str:
    """`function(name => value, ...)`. The function and the values are SQL."""
    return f"{function}({', '.join(f'{ident(name)} => {value}' for name, value in arguments)})"


def call(index: Definition, function: str, /, **arguments: object) -> str:
    """A call with its values as untyped literals, which the server reads as whatever the parameter is."""
    if "scope" in arguments:
        check_scope(index, arguments["scope"])
    values = ((name, as_literal(value)) for name, value in given(arguments).items())
    return write(f"{ident(index.name)}.{ident(function)}", values)


def key_columns(count: int) -> list[str]:
    """Names for the columns of a key, by position."""
    return [f"key_{n}" for n in range(1, count + 1)]


def key_of(index: Definition, columns: Iterable[str]) -> Sql:
    """The key columns of a row, which are SQL, as one value that a function takes."""
    listed = ", ".join(columns)
    return Sql(f"row({listed})::{ident(index.name)}.key" if index.has_composite_key else listed)


def keys_of(index: Definition, select: str, limit: int | None = None) -> Sql:
    """The first columns of a query's rows, as an array of keys."""
    columns = key_columns(len(index.keys))
    rows = f"({select}\n) listed ({', '.join(columns)})"
    return Sql(f"array(select {key_of(index, columns)} from {rows}{'' if limit is None else f' limit {limit}'})")


def as_literal(value: object) -> str:
    return str(value) if isinstance(value, Sql) or type(value) is int else literal(str(_jsonable(value)))


def _jsonable(value: object) -> object:
    match value:
        case Mapping():
            return dict(value)
        case set() | frozenset() | range():
            return list(value)
        case bytes() | memoryview():
            return "\\x" + value.hex()
        case enum.Enum():
            return value.value
    return str(value)
