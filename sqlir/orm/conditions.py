"""Turns what it can of a `where` condition into the `filter` parameter, which costs no lookup per row.

A part is taken only if `filter` gives exactly the rows that SQL would. All else is left to `among`.
In SQL a comparison with NULL is neither true nor false, whereas `$not` passes all that its filter does not. So NOT is
moved inward, and each comparison can say for which rows it is false.
Each operand stays in its bound parameter, and becomes JSON when the statement is run (see parameters.py).
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.sql import operators, visitors
from sqlalchemy.types import TypeEngine

from sqlir.database.calls import to_json
from sqlir.errors import SqlirError
from sqlir.orm import operands, parameters
from sqlir.orm.members import bare

Condition = sa.ColumnElement[Any]
Filter = sa.ColumnElement[Any]
"""An expression of type jsonb."""


class Comparison(NamedTuple):
    column: Condition
    operator: str  # one of `filter`'s, or else "is" or "overlaps" or "has"
    operand: sa.BindParameter[Any]
    is_negated: bool = False


# Well within the limits of a filter, and within the 100 arguments that a function can take.
_MAX_CONDITIONS = 90
_MAX_DEPTH = 20

_ON_VALUES: dict[Any, str] = {
    operators.eq: "eq",
    operators.ne: "ne",
    operators.gt: "gt",
    operators.ge: "gte",
    operators.lt: "lt",
    operators.le: "lte",
}
_ON_LISTS: dict[Any, str] = {operators.in_op: "eq", operators.not_in_op: "ne"}
_ON_ARRAYS = {"&&": "overlaps", "@>": "contains"}
# SQLAlchemy writes the last two as NOT x and x, not as IS FALSE and IS TRUE.
_NEGATES: dict[Any, bool] = {operators.inv: True, operators.is_false: True, operators.is_true: False}
_OPPOSITES = {"eq": "ne", "ne": "eq", "gt": "lte", "lte": "gt", "gte": "lt", "lt": "gte"}
# Types whose NULL is a filter's null. JSON has one of its own, and so has a row whose fields are all NULL.
_SIMPLE_TYPES = (sa.Boolean, sa.Integer, sa.Numeric, sa.Float, sa.String, sa.Date, sa.DateTime, sa.Uuid, sa.ARRAY)
_NOTHING: dict[str, Any] = {"eq": []}


def split(where: Condition, columns: Mapping[Condition, str]) -> tuple[list[Filter], list[Condition]]:
    """Filters over `columns`, and the rest of `where`. A row must pass all of both."""
    translator = _Translator(columns)
    taken, rest = [], []
    for part in _conjuncts(where):
        if (found := translator.translate(part)) is None:
            rest.append(part)
        else:
            taken += found
    return translator.filters(taken), rest


def joined(operator: str, filters: Sequence[Filter]) -> Filter:
    """By `$and` or `$or`."""
    return filters[0] if len(filters) == 1 else _object(operator, sa.func.jsonb_build_array(*filters))


class _Translator:
    def __init__(self, columns: Mapping[Condition, str]) -> None:
        self._columns = columns
        self._conditions = 0

    def translate(self, part: Condition, is_negated: bool = False, depth: int = 0) -> list[Comparison | Filter] | None:
        """What a row must all pass for `part` to be true, or false if `is_negated`. None if no filter can say that."""
        part = bare(part)
        if depth > _MAX_DEPTH:
            return None
        if isinstance(part, sa.UnaryExpression) and part.operator in _NEGATES:
            return self.translate(part.element, is_negated != _NEGATES[part.operator], depth)
        if isinstance(part.type, sa.Boolean) and self._name(part):
            return self._take(Comparison(part, "eq", sa.literal(True)), is_negated)
        if isinstance(part, sa.BooleanClauseList) and part.clauses:
            parts = [self.translate(each, is_negated, depth + 2) for each in part.clauses]
            is_conjunction = (part.operator is operators.and_) != is_negated
        else:
            found, is_conjunction = _comparisons(part)
            parts = [self._take(each, is_negated) for each in found]
            is_conjunction ^= is_negated
        taken = [each for each in parts if each is not None]
        if not taken or len(taken) < len(parts):
            return None
        if is_conjunction or len(taken) == 1:
            return [each for group in taken for each in group]
        return [joined("$or", [joined("$and", self.filters(group)) for group in taken])]

    def filters(self, parts: Sequence[Comparison | Filter]) -> list[Filter]:
        """A lower and an upper bound on one column become one condition, which is quicker than two."""
        filters = [each for each in parts if not isinstance(each, Comparison)]
        lower_bounds: dict[str | None, Filter] = {}
        comparisons = [each for each in parts if isinstance(each, Comparison)]
        for each in sorted(comparisons, key=lambda each: each.operator in ("lt", "lte")):
            name, filter = self._name(each.column), self._filter(each)
            if each.operator in ("gt", "gte") and name not in lower_bounds:
                lower_bounds[name] = filter
            elif each.operator in ("lt", "lte") and name in lower_bounds:
                filters.append(_object(name, _merged(lower_bounds.pop(name).op("->")(name), filter.op("->")(name))))
            else:
                filters.append(filter)
        return [*filters, *lower_bounds.values()]

    def _take(self, comparison: Comparison, is_negated: bool) -> list[Comparison | Filter] | None:
        column, operator, operand, _ = comparison
        is_negated ^= comparison.is_negated
        conditions = 2 + len(operand.value or ()) if operator == "contains" else 1
        if self._name(column) is None or self._conditions + conditions > _MAX_CONDITIONS:
            return None
        if is_negated and isinstance(column.type, JSONB):  # No filter tells NULL from JSON's null.
            return None
        self._conditions += conditions
        if is_negated and operator in _OPPOSITES:
            return [Comparison(column, _OPPOSITES[operator], operand)]
        return [Comparison(column, operator, operand, is_negated)]

    def _name(self, column: Condition) -> str | None:
        if isinstance(column, sa.ColumnClause):
            return self._columns.get(column)
        return next((name for known, name in self._columns.items() if known.compare(column)), None)

    def _filter(self, comparison: Comparison) -> Filter:
        column, operator, operand, is_negated = comparison
        name = self._name(column)
        if isinstance(column.type, JSONB):
            filter = _object(name, _object("contains", sa.cast(operand, JSONB)))
        else:
            filter = parameters.as_jsonb(operand, _write_filter, name, operator, is_negated, column.type)
        for constant in visitors.iterate(column):
            if isinstance(constant, sa.BindParameter):
                filter = _merged(filter, parameters.as_jsonb(constant, _refuse_change, name, repr(constant.value)))
        return filter


def _object(key: str | None, value: sa.ColumnElement[Any]) -> Filter:
    return sa.func.jsonb_build_object(key, value, type_=JSONB)


def _merged(one: Filter, other: Filter) -> Filter:
    return one.op("||", return_type=JSONB)(other)


def _refuse_change(value: Any, name: str, first_value: str) -> str:
    """A later run of a cached lambda could turn the index's expression into another one."""
    if repr(value) != first_value:
        raise SqlirError(f"a lambda's variable is a part of the filter {name}, and has changed: write it as a constant")
    return "{}"


def _write_filter(value: Any, name: str, operator: str, is_negated: bool, sql_type: TypeEngine[Any]) -> str:
    """One comparison as a filter. A cached lambda may bring any value, also one that `_comparisons` would not take."""
    values = operands.labels(value, sql_type)
    known = [each for each in values if each is not None]
    is_array: dict[str, Any] = {"contains": []}
    filter: dict[str, Any]
    match operator, is_negated:
        case "is", _:
            filter = {"$not": {name: is_array}} if isinstance(sql_type, sa.ARRAY) else {name: values}
            filter = {"$not": filter} if is_negated else filter
        case "eq" | "overlaps" | "has", False:
            filter = {name: {"eq": known}}
        case "has", True:  # A NULL on either side leaves it unknown, unless the array is empty.
            filter = {name: is_array | {"none": [*known, None]}} | ({} if known else {"$not": {name: {"ne": None}}})
        case "overlaps" | "contains", _ if value is None:
            filter = {name: _NOTHING}
        case "overlaps", True:
            filter = {name: is_array | {"none": known}}
        case "contains", _:
            filter = {name: {"contains": values} if values == known else _NOTHING}
            filter = {name: is_array, "$not": filter} if is_negated else filter
        case "ne", _:  # NOT IN with an empty list passes even NULL.
            filter = {name: {"ne": values} if values == known else _NOTHING} if values else {}
        case _:
            filter = {name: {operator: known[0]} if known else _NOTHING}
    return to_json(filter)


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


def _comparisons(part: Condition) -> tuple[list[Comparison], bool]:
    """What `part` says, or nothing if a filter cannot say it; and whether all of that must hold, rather than any."""
    if not isinstance(part, sa.BinaryExpression):
        return [], True
    column, operator = bare(part.left), part.operator
    if operator not in (operators.between_op, operators.not_between_op):
        comparison = _comparison(column, operator, part.right)
        return [comparison] if comparison else [], True
    is_between = operator is operators.between_op
    signs = (operators.ge, operators.le) if is_between else (operators.lt, operators.gt)
    ends = [_comparison(column, sign, end) for sign, end in zip(signs, part.right.get_children(), strict=True)]
    return [] if None in ends or part.modifiers.get("symmetric") else list(filter(None, ends)), is_between


def _comparison(column: Condition, operator: Any, right: Any) -> Comparison | None:
    sql_type, symbol = column.type, getattr(operator, "opstring", None)
    if isinstance(right, sa.Null) and isinstance(sql_type, _SIMPLE_TYPES):
        operand = sa.literal([None], sa.ARRAY(sa.Text))
    elif isinstance(right, sa.True_ | sa.False_) and isinstance(sql_type, sa.Boolean):
        operand = sa.literal(isinstance(right, sa.True_))
        if operator in (operators.eq, operators.ne):
            return Comparison(column, _ON_VALUES[operator], operand)
    else:
        operand = None
    if operator in (operators.is_, operators.is_not):
        return None if operand is None else Comparison(column, "is", operand, operator is operators.is_not)

    if operator is operators.eq and isinstance(right, sa.CollectionAggregate) and right.operator is operators.any_op:
        array = bare(right.element)
        fits = isinstance(array.type, sa.ARRAY) and operands.all_fit([_present_value(column)], array.type.item_type)
        return Comparison(array, "has", column) if fits and isinstance(column, sa.BindParameter) else None
    if isinstance(sql_type, JSONB):
        fits = symbol == "@>" and isinstance(_present_value(right), dict | list) and isinstance(right.type, JSONB)
        return Comparison(column, "contains", right) if fits else None
    if isinstance(sql_type, sa.ARRAY):
        fits = operands.all_fit(_present_value(right), sql_type.item_type)
        return Comparison(column, _ON_ARRAYS[symbol], right) if symbol in _ON_ARRAYS and fits else None
    value = _present_value(right, sql_type)
    if operator in _ON_LISTS and value and operands.all_fit(value, sql_type):
        return Comparison(column, _ON_LISTS[operator], right)
    if operator in _ON_VALUES and operands.all_fit([value], sql_type):
        return Comparison(column, _ON_VALUES[operator], right)
    return None


def _present_value(element: object, sql_type: TypeEngine[Any] | None = None) -> Any:
    """A parameter's value, only to judge its type by. None if it is set by name later, or its type converts it."""
    if not isinstance(element, sa.BindParameter) or not element.unique or element.callable is not None:
        return None
    is_converted = isinstance(element.type, sa.TypeDecorator) and element.type is not sql_type
    return None if is_converted else element.value
