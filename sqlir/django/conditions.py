"""Turns a queryset's conditions into the parameters `scope` and `filter`, which cost no lookup per row.

A condition is taken only if `filter` gives exactly the rows that SQL would. All else is left to `among`.
"""

from __future__ import annotations

import datetime
import decimal
import uuid
from collections.abc import Collection, Iterator
from typing import Any

from django.db import connections
from django.db.models import Func, Lookup, QuerySet, Value
from django.db.models.expressions import Col
from django.db.models.lookups import IsNull
from django.db.models.sql.where import AND, OR, WhereNode

from sqlir.django.index import BoundIndex, ModelField

Filter = dict[str, Any]

_COMPARISONS = {"exact": "eq", "gt": "gt", "gte": "gte", "lt": "lt", "lte": "lte"}
# Well within a filter's limits, counted in levels and keys of its JSON.
_MAX_DEPTH = 30
_MAX_KEYS = 900

_BOUNDS = {"gt", "gte", "lt", "lte"}
_ARRAY_COMPARISONS = {"overlap": "eq", "contains": "all"}

# By a field's internal type. A value of another type would be converted, perhaps not in the same way on both sides.
_VALUE_TYPES: dict[str, type] = {
    "BooleanField": bool,
    "DateField": datetime.date,
    "DateTimeField": datetime.datetime,
    "DecimalField": decimal.Decimal,
    "UUIDField": uuid.UUID,
    **dict.fromkeys(["CharField", "SlugField", "TextField"], str),
}


class Conditions:
    """What a query says about the rows of an index."""

    def __init__(self, index: BoundIndex, queryset: QuerySet[Any]) -> None:
        query = queryset.query
        self._index, self._connection = index, connections[queryset.db]
        self._alias = next(iter(query.alias_map), None)  # Of the model's own table.
        self.scope: Any = None
        # Whether the queryset leaves out more rows than `scope` and `filter` do, as that of a child model does.
        self.has_rest = queryset.model._meta.concrete_model is not index.model
        filters = []
        for part in _conjuncts(query.where) if query.where else ():
            if self.scope is None and (scope := self._scope_in(part)) is not None:
                self.scope = scope
            elif (filter := self._filter(part)) is not None:
                filters.append(filter)
            else:
                self.has_rest = True
        self.filter = _all_of(filters) if filters else None
        if not _is_within_limits(self.filter):
            self.filter, self.has_rest = None, True

    def _scope_in(self, part: object) -> Any:
        field = self._field_of(part)
        if isinstance(part, Lookup) and field and field == self._index.scope and part.lookup_name == "exact":
            is_value = not hasattr(part.rhs, "resolve_expression")
            return field.get_db_prep_value(part.rhs, self._connection, prepared=True) if is_value else None
        return None

    def _filter(self, part: Any, is_negated: bool = False, not_null: Collection[object] = ()) -> Filter | None:
        """A comparison with NULL passes under $not, but not under SQL's NOT. They agree where Django has added IS NOT
        NULL beside the comparison, as `exclude` does. `not_null` has those fields.
        """
        if not isinstance(part, WhereNode):
            field = self._field_of(part)
            if field is None or field not in self._index.filters:
                return None
            if is_negated and field.null and field not in not_null and not isinstance(part, IsNull):
                return None
            condition = self._condition(part, field)
            return None if condition is None else {str(field.column): condition}
        if part.connector not in (AND, OR):
            return None
        children = part.children
        guarded: set[ModelField | None] = set()
        if part.connector == AND:
            guards = [each for each in children if isinstance(each, IsNull) and each.rhs is False]
            compared = {self._field_of(each) for each in children if not isinstance(each, IsNull)} - {None}
            guarded = {self._field_of(each) for each in guards} & compared
            children = [each for each in children if each not in guards or self._field_of(each) not in guarded]
        found = (self._filter(child, is_negated != part.negated, guarded) for child in children)
        filters = [filter for filter in found if filter is not None]
        if not filters or len(filters) < len(children):
            return None
        joined = _all_of(filters) if part.connector == AND else {"$or": filters}
        return {"$not": joined} if part.negated else joined

    def _field_of(self, part: object) -> ModelField | None:
        """The field of the index's own table, if one of Django's own lookups compares it."""
        is_plain = isinstance(part, Lookup) and type(part).__module__.startswith("django.")
        column = getattr(part, "lhs", None) if is_plain else None
        return column.target if isinstance(column, Col) and column.alias == self._alias else None

    def _condition(self, lookup: Lookup[Any], field: Any) -> dict[str, Any] | None:
        name, operand = lookup.lookup_name, lookup.rhs
        if name == "isnull":
            return {"eq" if operand else "ne": None} if is_scalar(field) and isinstance(operand, bool) else None
        if name in _ARRAY_COMPARISONS and field.get_internal_type() == "ArrayField":
            # Django writes a list as ARRAY[...], with an expression for each element.
            elements = operand.get_source_expressions() if isinstance(operand, Func) else []
            is_list = getattr(operand, "extra", {}).get("function") == "ARRAY"
            given = [each.value if isinstance(each, Value) else None for each in elements]
            values = self._values(given, field.base_field) if is_list else None
            return {_ARRAY_COMPARISONS[name]: values} if values else None
        values = self._values([operand] if name in _COMPARISONS else operand, field)
        if not values:
            return None
        if name in _COMPARISONS:
            return {_COMPARISONS[name]: values[0]}
        return {"eq": values} if name == "in" else {"gte": values[0], "lte": values[1]} if name == "range" else None

    def _values(self, given: object, field: Any) -> list[Any] | None:
        """As the column stores them. None unless each is a value of the column's own type."""
        if not isinstance(given, list | tuple) or any(hasattr(each, "resolve_expression") for each in given):
            return None
        field = getattr(field, "output_field", field) if field.generated else field
        while field.is_relation:
            field = field.target_field
        kind = field.get_internal_type()
        if kind not in _VALUE_TYPES and kind not in self._connection.ops.integer_field_ranges:
            return None
        values = [field.get_db_prep_value(each, self._connection, prepared=True) for each in given]
        if kind in _VALUE_TYPES:
            return values if all(isinstance(each, _VALUE_TYPES[kind]) for each in values) else None
        low, high = self._connection.ops.integer_field_range(kind)
        return values if all(isinstance(each, int) and low <= each <= high for each in values) else None


def _is_within_limits(filter: Filter | None) -> bool:
    level: list[Any] = [filter] if filter else []
    keys = 0
    for _ in range(_MAX_DEPTH):
        keys += sum(len(each) for each in level if isinstance(each, dict))
        parts = (part for each in level for part in (each.values() if isinstance(each, dict) else each))
        level = [part for part in parts if isinstance(part, dict | list)]
        if not level:
            return keys <= _MAX_KEYS
    return False


def is_scalar(field: Any) -> bool:
    """In a filter, the NULLs inside an array or a JSON document count too."""
    stored = field.output_field if field.generated else field
    return stored.get_internal_type() not in ("ArrayField", "JSONField")


def _conjuncts(node: object) -> Iterator[object]:
    if isinstance(node, WhereNode) and not node.negated and (node.connector == AND or len(node.children) == 1):
        for child in node.children:
            yield from _conjuncts(child)
    else:
        yield node


def _all_of(filters: list[Filter]) -> Filter:
    """One condition for each column where that is possible, since a range is quicker to find than its two halves."""
    merged: Filter = {}
    clashing = []
    for filter in filters:
        for name, condition in filter.items():
            if name not in merged:
                merged[name] = condition
            elif name[0] != "$" and {*merged[name], *condition} <= _BOUNDS and not merged[name].keys() & condition:
                merged[name] = merged[name] | condition
            else:
                clashing.append({name: condition})
    return {"$and": [merged, *clashing]} if clashing else merged
