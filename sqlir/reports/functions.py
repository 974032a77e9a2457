"""An index's report functions. An argument that is left out has the SQL function's default."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack

import sqlalchemy as sa

from sqlir.database import calls, execute
from sqlir.database.catalog import find_table, read_definition
from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.quoting import ident, literal


class _Common(TypedDict, total=False):
    among: Iterable[Any] | None
    """Keys, as tuples where they have several columns."""
    matching: str | None
    """A query. Its matches are `among`; with both, the keys that are in both."""
    k1: float
    b: float
    idf: Literal["bm25", "okapi"]
    weights: Mapping[str, float] | None
    scope: object


class _Keywords(_Common, total=False):
    top: int | None


class _Selection(_Common, total=False):
    text_by: str | None
    selected: str | None
    neighbours: int
    top_keywords: int | None


class _Passages(_Selection, total=False):
    method: Literal["A", "B"]
    top: int | None
    category: str | None
    lexicon: str | None
    lexicon_on: str | None
    fallback: str | None
    label: str | None
    show: str | None


class _Bands(_Selection, total=False):
    width: float


def keywords(connection: sa.Connection, index: str, group_by: str, **options: Unpack[_Keywords]) -> sa.Result[Any]:
    """The terms that set each group of rows apart from the others."""
    return _call(connection, index, "keywords", {"group_by": group_by, **options})


def passages(
    connection: sa.Connection, index: str, group_by: str, order_by: str, **options: Unpack[_Passages]
) -> sa.Result[Any]:
    """For each group and category, the passages with the best keywords."""
    return _call(connection, index, "passages", {"group_by": group_by, "order_by": order_by, **options})


def bands(
    connection: sa.Connection, index: str, group_by: str, order_by: str, label: str, **options: Unpack[_Bands]
) -> sa.Result[Any]:
    """For each group and band of scores, how many passages have the label, under methods A and B."""
    return _call(connection, index, "bands", {"group_by": group_by, "order_by": order_by, "label": label, **options})


def _call(connection: sa.Connection, index: str, function: str, values: dict[str, Any]) -> sa.Result[Any]:
    definition = read_definition(connection, index)
    known = {"keywords": _Keywords, "passages": _Passages, "bands": _Bands}[function].__annotations__
    if unknown := values.keys() - {*known, "group_by", "order_by", "label"}:
        raise SqlirError(f"{function} has no parameter {min(unknown)}: use {', '.join(known)}")
    among, matching, scope = (values.pop(name, None) for name in ("among", "matching", "scope"))
    if values.get("lexicon") is not None:
        oid, _, _ = find_table(connection, values["lexicon"])
        values["lexicon"] = str(oid)

    key_sets = []
    if among is not None:
        listed = calls.to_json([_key_object(definition, key) for key in among])
        key_sets.append(f"jsonb_populate_recordset(null::{ident(index)}.key, {literal(listed)})")
    if matching is not None:
        key_sets.append(calls.call(definition, "match", **calls.reading(definition, matching, {"scope": scope})))
    in_all = " intersect ".join(f"select * from {keys}" for keys in key_sets)

    arguments = {name: calls.NULL if value is None else value for name, value in values.items()}
    arguments |= {"among": calls.keys_of(definition, in_all) if key_sets else None, "scope": scope}
    return execute(connection, f"select * from {calls.call(definition, function, **arguments)}")


def _key_object(definition: Definition, key: Any) -> dict[str, object]:
    names = definition.key_names()
    parts = key if isinstance(key, tuple | sa.Row) or (len(names) > 1 and isinstance(key, list)) else (key,)
    if len(parts) != len(names):
        raise SqlirError(f"{key} is no key of {definition.name}: give a value for each of {', '.join(names)}")
    return dict(zip(names, parts, strict=True))
