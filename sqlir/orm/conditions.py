"""Turns the simple parts of a `where` condition into the `filter` parameter, which costs no lookup per row.

A part is taken only if `filter` gives exactly the rows that SQL would. All else is left to `among`.
Each operand stays in its bound parameter, and becomes JSON when the statement is run (see parameters.py).
"""

import datetime
import decimal
import enum
import uuid
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.sql import operators
from sqlalchemy.types import TypeEngine

from sqlir.database.calls import to_json
from sqlir.orm import parameters
from sqlir.orm.members import DIALECT

Condition = sa.ColumnElement[Any]


class Comparison(NamedTuple):
    column: Condition
    operator: str  # one of `filter`'s
    operand: sa.BindParameter[Any]


_BOUNDS: dict[Any, str] = {operators.gt: "gt", operators.ge: "gte", operators.lt: "lt", operators.le: "lte"}
_EQUALITIES: dict[Any, str] = {operators.eq: "eq", operators.ne: "ne", operators.is_: "eq"}
_LISTS: dict[Any, str] = {operators.in_op: "eq", operators.not_in_op: "ne"}
_ARRAYS = {"&&": "eq", "@>": "all"}


def split(
    where: Condition, columns: Mapping[Condition, str], given: Collection[str]
) -> tuple[list[sa.ColumnElement[Any]], list[Condition]]:
    """A filter for each of the `columns` that `where` restricts, but those `given`; and the rest of `where`."""
    taken: dict[str, list[Comparison]] = {}
    rest = []
    for part in _conjuncts(where):
        found = _comparisons(part)
        name = columns.get(found[0].column) if found else None
        if name is not None and name not in given and _fit_one_condition([*taken.get(name, ()), *found]):
            taken.setdefault(name, []).extend(found)
        else:
            rest.append(part)
    return [_filter(name, comparisons) for name, comparisons in taken.items()], rest


def _fit_one_condition(comparisons: list[Comparison]) -> bool:
    """A condition has each operator once. A list stands alone, since an empty NOT IN must leave no condition."""
    if len(comparisons) == 1:
        return True
    has_list = any(isinstance(each.operand.value, list | tuple) for each in comparisons)
    return not has_list and len({each.operator for each in comparisons}) == len(comparisons)


def _filter(name: str, comparisons: list[Comparison]) -> sa.ColumnElement[Any]:
    # `eq` goes first, so that the `"eq": []` of a comparison with NULL replaces it.
    filters = [
        parameters.as_jsonb(operand, _write_filter, name, operator, column.type)
        for column, operator, operand in sorted(comparisons, key=lambda each: each.operator != "eq")
    ]
    if len(filters) == 1:
        return filters[0]
    return sa.func.jsonb_build_object(name, merged([each.op("->")(name) for each in filters]), type_=JSONB)


def merged(objects: list[sa.ColumnElement[Any]]) -> sa.ColumnElement[Any]:
    """jsonb objects as one. Where they share a key, the last one counts."""
    return objects[0] if len(objects) == 1 else merged(objects[:-1]).op("||", return_type=JSONB)(objects[-1])


def _write_filter(value: Any, name: str, operator: str, sql_type: TypeEngine[Any]) -> str:
    """One comparison as a filter. A cached lambda may bring any value, also one that `_comparisons` would not take."""
    is_list = isinstance(value, list | tuple | set | frozenset)
    values = [_label(each, sql_type) for each in (value if is_list else [value])]
    if operator == "ne" and not values:
        return "{}"
    if operator == "eq" or (operator == "all" and len(values) == 1):
        return to_json({name: {"eq": [each for each in values if each is not None]}})
    if None in values:  # In SQL nothing passes a comparison with NULL.
        return to_json({name: {"eq": []}})
    return to_json({name: {operator: values if is_list else values[0]}})


def with_labels(condition: Any, column: Condition | None) -> Any:
    """A column's condition in a `filter`, with members of Python enums as the column stores them."""
    if isinstance(condition, Mapping):
        return {operator: with_labels(operand, column) for operator, operand in condition.items()}
    if isinstance(condition, list | tuple | set | frozenset):
        return [with_labels(each, column) for each in condition]
    return parameters.constant(condition, "filter") if column is None else _label(condition, column.type)


def _label(value: Any, sql_type: TypeEngine[Any]) -> Any:
    sql_type = getattr(sql_type, "item_type", sql_type)
    if isinstance(sql_type, sa.Enum) and (label := _operand(value, sql_type)) is not None:
        return label
    return value.value if isinstance(value, enum.Enum) else parameters.constant(value, "filter")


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
        return [Comparison(part, "eq", sa.literal(True))]
    if isinstance(part, sa.UnaryExpression) and part.operator in (operators.is_true, operators.is_false):
        return [Comparison(part.element, "eq", sa.literal(part.operator is operators.is_true))]
    if not isinstance(part, sa.BinaryExpression) or not isinstance(part.left, sa.ColumnClause):
        return []
    column, operator = part.left, part.operator
    right: Any = part.right
    if isinstance(column.type, sa.ARRAY):
        name, values = _ARRAYS.get(getattr(operator, "opstring", "")), _present_value(right)
        fits = _all_fit(values, column.type.item_type) and (name == "eq" or len(values) == 1)
        return [Comparison(column, name, right)] if name and fits else []
    if operator in _EQUALITIES and isinstance(right, sa.True_ | sa.False_) and isinstance(column.type, sa.Boolean):
        return [Comparison(column, _EQUALITIES[operator], sa.literal(isinstance(right, sa.True_)))]
    if operator in _LISTS:
        values = _present_value(right, column.type)
        return [Comparison(column, _LISTS[operator], right)] if values and _all_fit(values, column.type) else []
    if operator is operators.between_op and not part.modifiers.get("symmetric"):
        names, ends = ["gte", "lte"], list(right.get_children())
    elif operator in _BOUNDS or operator in (operators.eq, operators.ne):
        names, ends = [_BOUNDS.get(operator) or _EQUALITIES[operator]], [right]
    else:
        return []
    if not _all_fit([_present_value(end, column.type) for end in ends], column.type):
        return []
    return [Comparison(column, name, end) for name, end in zip(names, ends, strict=True)]


def _present_value(element: object, sql_type: TypeEngine[Any] | None = None) -> Any:
    """A parameter's value, only to judge its type by. None if it is set by name later, or its type converts it."""
    if not isinstance(element, sa.BindParameter) or not element.unique or element.callable is not None:
        return None
    is_converted = isinstance(element.type, sa.TypeDecorator) and element.type is not sql_type
    return None if is_converted else element.value


def _all_fit(values: Any, sql_type: TypeEngine[Any]) -> bool:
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
