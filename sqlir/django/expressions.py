"""Calls of an index's functions, as parts of Django's queries."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from django.core.exceptions import EmptyResultSet
from django.db import NotSupportedError
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Expression, FloatField, TextField
from django.db.models.sql import Query
from django.db.models.sql.compiler import SQLCompiler
from django.db.models.sql.constants import INNER, LOUTER
from django.utils.safestring import mark_safe

from sqlir.database import calls, shortlist
from sqlir.definition import Definition
from sqlir.django.ordering import Orders
from sqlir.quoting import ident

Compiled = tuple[str, tuple[Any, ...]]

_IS_HIT = "key_1 IS NOT NULL"


class Fragment(NamedTuple):
    sql: str
    parameters: tuple[Any, ...]


@dataclass(frozen=True)
class Call:
    """An argument is a value, a `Query` that selects keys, a `Fragment`, or `calls.Sql`."""

    index: Definition
    function: str
    arguments: Mapping[str, Any]
    is_ranking: bool = False

    def compile(self, connection: BaseDatabaseWrapper, **more: Any) -> Compiled:
        if connection.vendor != "postgresql":
            raise NotSupportedError(f"searching needs PostgreSQL, and the database {connection.alias} is another")
        arguments = calls.given({**self.arguments, **more})
        written, parameters = [], []
        for name, value in arguments.items():
            sql, values = self._argument(value, arguments, connection)
            written.append((name, sql))
            parameters += values
        return calls.write(f"{ident(self.index.name)}.{ident(self.function)}", written), tuple(parameters)

    def _argument(
        self, value: Any, arguments: Mapping[str, Any], connection: BaseDatabaseWrapper
    ) -> tuple[str, list[Any]]:
        if isinstance(value, calls.Sql):
            return value, []
        if isinstance(value, Fragment):
            return value.sql, list(value.parameters)
        if not isinstance(value, Query):
            return "%s", [value]
        try:
            select, parameters = value.clone().get_compiler(connection=connection).as_sql()
        except EmptyResultSet:
            return "'{}'", []
        if not self.is_ranking or (deeper := shortlist.deeper_top(self.function, arguments)) is None:
            return calls.keys_of(self.index, select), list(parameters)
        ranking, values = self.compile(connection, among=None, top=deeper)
        key = calls.key_of(self.index, calls.key_columns(len(self.index.keys)))
        return shortlist.keys(f"({select})", ranking, str(deeper), key, len(self.index.keys)), [*parameters, *values]


class Hits:
    """A function that returns keys, and perhaps scores, joined to a query's table.

    It has the attributes that Django's class `Join` asks of every entry in `Query.alias_map`.
    """

    table_name = "sqlir_hit"
    filtered_relation = None
    nullable = False

    def __init__(self, call: Call, keys: Sequence[Expression], parent_alias: str, is_countable: bool) -> None:
        self.call, self.keys, self.parent_alias = call, keys, parent_alias
        self.is_countable = is_countable  # Whether the function `count` counts these rows, given the same arguments.
        self.table_alias = self.table_name
        self.join_type: str = INNER
        self.conditions = 0  # How many the query had when it was joined.
        self.ranked_order: tuple[str, ...] | None = None
        self.orders: Orders | None = None  # In which the function can give these rows.

    def join_to(self, query: Query) -> None:
        query.join(self, reuse=set())  # type: ignore[arg-type]
        self.nullable = True
        # The join alone would do, until the operator | makes it an outer one.
        query.where.add(HitColumn(self.table_alias, _IS_HIT), "AND")
        self.conditions = len(query.where.children)

    def gives_all_rows_of(self, query: Query) -> bool:
        """Whether nothing that was added to the query since removes, merges or compares hits."""
        where: Any = query.where
        is_unfiltered = where.children[-1:] == [HitColumn(self.table_alias, _IS_HIT)]
        is_unfiltered &= len(where.children) == self.conditions and where.connector == "AND" and not where.negated
        is_reshaped = query.distinct or query.group_by is not None or query.extra or query.select_for_update
        has_window = any(each.contains_over_clause for each in query.annotations.values())
        return is_unfiltered and not is_reshaped and not has_window

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Compiled:
        function, parameters = self.call.compile(connection, **self._top_of_slice(compiler.query))
        alias = connection.ops.quote_name(self.table_alias)
        columns = calls.key_columns(len(self.keys))
        is_hit = " AND ".join(
            f"{compiler.compile(key)[0]} = {alias}.{column}" for key, column in zip(self.keys, columns, strict=True)
        )
        names = ", ".join(columns + ["score"] * (self.ranked_order is not None))
        return f"{self.join_type} {function} {alias} ({names}) ON ({is_hit})", parameters

    def _top_of_slice(self, query: Query) -> dict[str, Any]:
        """A slice in an order that the index knows, such as a page, needs only the rows up to its end."""
        if query.high_mark is None or not self.gives_all_rows_of(query):
            return {}
        if self.ranked_order is None:
            order = self.orders and self.orders.read(query)
            return {} if order is None else {"order_by": order or None, "top": query.high_mark}
        is_ranked = tuple(query.order_by) == self.ranked_order and query.standard_ordering and not query.extra_order_by
        score = query.annotations.get(self.ranked_order[0].removeprefix("-"))
        if not is_ranked or score != HitColumn(self.table_alias, "score"):
            return {}
        top = self.call.arguments.get("top")
        return {"top": query.high_mark if top is None else min(top, query.high_mark)}

    def relabeled_clone(self, change_map: dict[str, str]) -> Self:
        clone = copy.copy(self)
        clone.table_alias = change_map.get(self.table_alias, self.table_alias)
        clone.parent_alias = change_map.get(self.parent_alias, self.parent_alias)
        clone.keys = [key.relabeled_clone(change_map) for key in self.keys]
        return clone

    def promote(self) -> Self:
        clone = copy.copy(self)
        clone.join_type = LOUTER
        return clone

    def demote(self) -> Self:
        clone = copy.copy(self)
        clone.join_type = INNER
        return clone


class HitColumn(Expression):
    """It is complete and never changes. Saying so spares each search Django's slow, general inspection of it."""

    output_field = FloatField()
    contains_aggregate = contains_over_clause = False

    def __init__(self, alias: str, name: str) -> None:
        super().__init__()
        self.alias, self.name = alias, name

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Any:
        return f"{connection.ops.quote_name(self.alias)}.{self.name}", ()

    def relabeled_clone(self, change_map: Any) -> Self:
        return type(self)(change_map.get(self.alias, self.alias), self.name)

    def get_group_by_cols(self) -> list[Any]:
        return [self]

    @property
    def identity(self) -> tuple[Any, ...]:
        return type(self), self.alias, self.name

    def resolve_expression(self, *_: Any, **__: Any) -> Self:
        return self

    def get_db_converters(self, connection: BaseDatabaseWrapper) -> list[Any]:
        return []


class Snippet(Expression):
    output_field = TextField()

    def __init__(self, call: Call, keys: Sequence[Any]) -> None:
        super().__init__()
        self.call, self.keys = call, list(keys)

    @property
    def identity(self) -> tuple[Any, ...]:
        return type(self), repr(self.call), *self.keys

    def get_source_expressions(self) -> list[Any]:
        return self.keys

    def set_source_expressions(self, exprs: Sequence[Any]) -> None:
        self.keys = list(exprs)

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Any:
        columns = (compiler.compile(key)[0] for key in self.keys)
        return self.call.compile(connection, key=calls.key_of(self.call.index, columns))

    def get_db_converters(self, connection: BaseDatabaseWrapper) -> list[Any]:
        """The database has escaped the text, and a template must not escape the marks."""
        is_html = self.call.arguments.get("escape") in (None, True)
        return [lambda text, *_: text and mark_safe(text)] if is_html else []
