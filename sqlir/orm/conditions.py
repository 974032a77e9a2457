"""Turns the simple parts of a `where` condition into the `filter` parameter, which costs no lookup per row.

A part is taken only if `filter` gives exactly the rows that SQL would. All else is left to `among`.
"""

import datetime
import decimal
import enum
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql import operators
from sqlalchemy.types import TypeEngine

from sqlir.orm.members import DIALECT

Condition = sa.ColumnElement[Any]
Comparison = tuple[Condition, str, Any]  # a column, an operator of `filter`, and its operand

_BOUNDS: dict[Any, str] = {operators.gt: "gt", operators.ge: "gte", operators.lt: "lt", operators.le: "lte"}
_EQUALITIES: dict[Any, str] = {operators.eq: "eq", operators.ne: "ne", operators.is_: "eq"}
_LISTS: dict[Any, str] = {operators.in_op: "eq", operators.not_in_op: "ne"}


def split(
    where: Condition, columns: Mapping[Condition, str], given: Mapping[str, Any]
) -> tuple[dict[str, Any], list[Condition]]:
    """`given` with what `where` says about the filter `columns`, and the rest of `where`."""
    taken: dict[str, dict[str, Any]] = {}
    rest = []
    for part in _conjuncts(where):
        found = _comparisons(part)
        name = columns.get(found[0][0]) if found else None
        if name is None or name in given or any(operator in taken.get(name, ()) for _, operator, _ in found):
            rest.append(part)
        else:
            taken.setdefault(name, {}).update({operator: operand for _, operator, operand in found})
    for name, condition in taken.items():
        if list(condition) == ["eq"]:
            taken[name] = condition["eq"]
    return {**given, **taken}, rest


def with_labels(condition: Any, column: Condition | None) -> Any:
    """A column's condition in a `filter`, with members of Python enums as the column stores them."""
    if isinstance(condition, Mapping):
        return {operator: with_labels(operand, column) for operator, operand in condition.items()}
    if isinstance(condition, list | tuple | set | frozenset):
        return [with_labels(each, column) for each in condition]
    if isinstance(condition, enum.Enum) and column is not None:
        label = _operand(condition, getattr(column.type, "item_type", column.type))
        return condition.value if label is None else label
    return condition


def _conjuncts(condition: Condition) -> Iterator[Condition]:
    if isinstance(condition, sa.TextClause):
        yield sa.Grouping(condition)  # Its OR must not reach into the conditions beside it.
    elif isinstance(condition, sa.Grouping) and isinstance(condition.element, sa.ColumnElement):
        yield from _conjuncts(condition.element)
    elif isinstance(condition, sa.BooleanClauseList) and condition.operator is operators.and_:
        for clause in condition.clauses:
            yield from _conjuncts(clause)
    else:
        yield condition


def _comparisons(part: Condition) -> list[Comparison]:
    """What `part` says about one column, or nothing if that cannot be said in a filter."""
    if isinstance(part, sa.ColumnClause) and isinstance(part.type, sa.Boolean):
        return [(part, "eq", True)]
    if isinstance(part, sa.UnaryExpression) and part.operator in (operators.is_true, operators.is_false):
        return [(part.element, "eq", part.operator is operators.is_true)]
    if not isinstance(part, sa.BinaryExpression) or not isinstance(part.left, sa.ColumnClause):
        return []
    column, operator, right = part.left, part.operator, part.right
    if isinstance(column.type, sa.ARRAY):
        is_overlap = getattr(operator, "opstring", None) == "&&"
        is_one_element = getattr(operator, "opstring", None) == "@>" and _is_singleton(_constant(right))
        values = _operands(_constant(right), column.type.item_type) if is_overlap or is_one_element else None
        return [] if values is None else [(column, "eq", values)]
    if operator in _EQUALITIES and isinstance(right, sa.True_ | sa.False_) and isinstance(column.type, sa.Boolean):
        return [(column, _EQUALITIES[operator], isinstance(right, sa.True_))]
    if operator in _LISTS:
        values = _operands(_constant(right, column.type), column.type)
        return [(column, _LISTS[operator], values)] if values else []
    if operator is operators.between_op and not part.modifiers.get("symmetric"):
        names, ends = ["gte", "lte"], list(right.get_children())
    elif operator in _BOUNDS or operator in (operators.eq, operators.ne):
        names, ends = [_BOUNDS.get(operator) or _EQUALITIES[operator]], [right]
    else:
        return []
    values = _operands([_constant(end, column.type) for end in ends], column.type)
    return [] if values is None else [(column, name, value) for name, value in zip(names, values, strict=True)]


def _constant(element: object, sql_type: TypeEngine[Any] | None = None) -> Any:
    """A parameter's value, unless it has a name by which it can be set later, or a type that would convert it."""
    if not isinstance(element, sa.BindParameter) or not element.unique or element.callable is not None:
        return None
    is_converted = isinstance(element.type, sa.TypeDecorator) and element.type is not sql_type
    return None if is_converted else element.value


def _is_singleton(values: Any) -> bool:
    return isinstance(values, list | tuple) and len(values) == 1


def _operands(values: Any, sql_type: TypeEngine[Any]) -> list[Any] | None:
    if not isinstance(values, list | tuple):
        return None
    operands = [_operand(value, sql_type) for value in values]
    return None if any(operand is None for operand in operands) else operands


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
