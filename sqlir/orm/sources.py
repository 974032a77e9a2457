"""Finds an index's columns in whatever stands for its table: a mapped class, a subclass, or an alias."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapper
from sqlalchemy.orm.exc import UnmappedColumnError
from sqlalchemy.sql import visitors

from sqlir.errors import SqlirError
from sqlir.orm.elements import Call

_HIT = "sqlir_hit"


class Source:
    def __init__(
        self, entity: Any, table: sa.Table, keys: Sequence[sa.Column[Any]], filters: Mapping[str, sa.ColumnElement[Any]]
    ) -> None:
        self.entity = entity
        self._inspected = sa.inspect(entity, raiseerr=False)
        self.keys: list[sa.ColumnElement[Any]] = []
        for key in keys:
            if (found := self._find(key)) is None:
                raise SqlirError(f"{entity} lacks the key {key}: give a class, table or alias that has it")
            self.keys.append(found)
        self.filters = {found: name for name, each in filters.items() if (found := self._adapt(each)) is not None}
        self.is_subset = self._may_lack_rows(table)

    def ranked_by(self, ranking: Call) -> sa.Select[*tuple[Any, ...]]:
        """The rows that a function returns the keys and scores of, with those scores, best first."""
        statement, is_hit, columns = self._around_hits
        hits = ranking.table_valued(*columns).render_derived(_HIT)
        return statement.join_from(self.entity, hits, is_hit)

    @functools.cached_property
    def _around_hits(self) -> tuple[sa.Select[*tuple[Any, ...]], sa.ColumnElement[bool], list[sa.ColumnClause[Any]]]:
        """Building a statement costs more than running it through the ORM. With a fixed alias, this part is kept."""
        names = [f"sqlir_key_{n}" for n, _ in enumerate(self.keys, 1)]
        keys: list[sa.ColumnClause[Any]] = [sa.literal_column(f"{_HIT}.{name}") for name in names]
        score = sa.literal_column(f"{_HIT}.sqlir_score", sa.Double[float]())
        is_hit = sa.and_(*(ours == theirs for ours, theirs in zip(self.keys, keys, strict=True)))
        rows = sa.select(self.entity)
        label = "search_score" if "score" in rows.selected_columns else "score"
        statement = rows.add_columns(score.label(label)).order_by(score.desc(), *self.keys)
        return statement, is_hit, [sa.column(name) for name in (*names, "sqlir_score")]

    def _adapt(self, expression: sa.ColumnElement[Any]) -> sa.ColumnElement[Any] | None:
        """The expression over this entity's columns, if it has them all."""
        found = {each: self._find(each) for each in visitors.iterate(expression) if isinstance(each, sa.Column)}
        if any(each is None for each in found.values()):
            return None

        def replace(element: Any, **_: Any) -> Any:
            return element if isinstance(element, sa.BindParameter) else found.get(element)

        adapted: sa.ColumnElement[Any] = visitors.replacement_traverse(expression, {}, replace)
        return adapted

    def _find(self, column: sa.Column[Any]) -> sa.ColumnElement[Any] | None:
        found: sa.ColumnElement[Any] | None = None
        if isinstance(self._inspected, sa.FromClause):
            found = self._inspected.corresponding_column(column)
        elif mapper := getattr(self._inspected, "mapper", None):
            try:
                found = getattr(self.entity, mapper.get_property_by_column(column).key).expression
            except (UnmappedColumnError, AttributeError):
                return None
        return found

    def _may_lack_rows(self, table: sa.Table) -> bool:
        """Whether the entity has only some of the table's rows, as a subclass does. `top` then counts only those."""
        if isinstance(self._inspected, sa.FromClause):
            return table is not (self._inspected.element if isinstance(self._inspected, sa.Alias) else self._inspected)
        mapper: Mapper[Any] = self._inspected.mapper
        is_query = isinstance(self._inspected.selectable, sa.Subquery | sa.CTE)
        return bool(mapper.single) or mapper.local_table is not table or is_query
