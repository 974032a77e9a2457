"""Python's values as the operands of a filter."""

import datetime
import decimal
import enum
import uuid
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.types import TypeEngine

from sqlir.orm.members import DIALECT

_LISTS = (list, tuple, set, frozenset)


def with_labels(filter: Any, columns: Mapping[str, sa.ColumnElement[Any]]) -> Any:
    """A `filter`, with members of Python enums as their columns store them. SQL refuses whatever is malformed."""
    if isinstance(filter, list | tuple):
        return [with_labels(each, columns) for each in filter]
    if not isinstance(filter, Mapping):
        return filter
    return {
        key: condition_with_labels(given, columns[key]) if key in columns else with_labels(given, columns)
        for key, given in filter.items()
    }


def condition_with_labels(condition: Any, column: sa.ColumnElement[Any] | None) -> Any:
    if isinstance(condition, Mapping):
        return {operator: condition_with_labels(operand, column) for operator, operand in condition.items()}
    if isinstance(condition, _LISTS):
        return [condition_with_labels(each, column) for each in condition]
    return condition if column is None else label(condition, column.type)


def labels(value: Any, sql_type: TypeEngine[Any]) -> list[Any]:
    """Of a list, or of one value."""
    return [label(each, sql_type) for each in (value if isinstance(value, _LISTS) else [value])]


def label(value: Any, sql_type: TypeEngine[Any]) -> Any:
    sql_type = getattr(sql_type, "item_type", sql_type)
    if isinstance(sql_type, sa.Enum) and (stored := _operand(value, sql_type)) is not None:
        return stored
    return value


def all_fit(values: Any, sql_type: TypeEngine[Any]) -> bool:
    """Whether a filter compares each of `values` as SQL would."""
    return isinstance(values, list | tuple) and all(_operand(value, sql_type) is not None for value in values)


def _operand(value: Any, sql_type: TypeEngine[Any]) -> Any:
    """The value as a filter takes it. None unless it is of the column's own type, so that neither side converts it."""
    kind = type(value)
    if isinstance(sql_type, sa.Enum):
        to_label = sql_type.bind_processor(DIALECT)  # type: ignore[no-untyped-call]
        label = to_label(value) if to_label and isinstance(value, enum.Enum | str) else None
        return label if label in sql_type.enums else None
    if isinstance(sql_type, sa.Boolean):
        fits = kind is bool
    elif isinstance(sql_type, sa.Integer):
        bits = 63 if isinstance(sql_type, sa.BigInteger) else 15 if isinstance(sql_type, sa.SmallInteger) else 31
        fits = kind is int and abs(value) < 2**bits
    elif isinstance(sql_type, sa.String):
        fits = isinstance(value, str) and not isinstance(sql_type, sa.CHAR)
    elif isinstance(sql_type, sa.Numeric) and not isinstance(sql_type, sa.Float):
        fits = kind in (int, decimal.Decimal)
    elif isinstance(sql_type, sa.DateTime):
        fits = kind is datetime.datetime and (value.tzinfo is not None) == sql_type.timezone
    elif isinstance(sql_type, sa.Date):
        fits = kind is datetime.date
    else:
        fits = isinstance(sql_type, sa.Uuid) and sql_type.native_uuid and kind is uuid.UUID
    return value if fits else None
