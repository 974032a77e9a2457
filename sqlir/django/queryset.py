"""The querysets that search an index. Further keyword arguments go to the SQL function under their own names."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar

from asgiref.sync import sync_to_async
from django.db import connections, models
from django.db.models.sql import Query

from sqlir.database import calls
from sqlir.django.conditions import Conditions
from sqlir.django.expressions import Call, HitColumn, Hits, Snippet
from sqlir.django.index import BoundIndex, index_for
from sqlir.django.ordering import Orders
from sqlir.django.positions import SearchedQuery
from sqlir.errors import SqlirError
from sqlir.models import Model

Row = TypeVar("Row", bound=models.Model)
AnyQuerySet = TypeVar("AnyQuerySet", bound="models.QuerySet[Any]")


class SearchQuerySet(models.QuerySet[Row]):
    """Each method searches the rows that the queryset has so far. `index` names one of a model's several indexes."""

    def search(
        self,
        query: str | None,
        *,
        top: int | None = None,
        model: Model | None = None,
        index: str | None = None,
        **options: Any,
    ) -> Self:
        """The rows that match, best first, each with its `score`."""
        return search(self, query, top=top, model=model, index=index, **options)

    def matching(self, query: str | None, *, index: str | None = None, **options: Any) -> Self:
        """The rows that match, in the order that they had."""
        return matching(self, query, index=index, **options)

    def similar_to(self, row: Any, *, top: int | None = None, index: str | None = None, **options: Any) -> Self:
        """Like `search`, for the rows that resemble an instance, or the row with a primary key."""
        rows = _Rows(self, index, options)
        key = row.serializable_value(rows.index.model._meta.pk.name) if isinstance(row, models.Model) else row
        return rows.ranked_by("similar_to", rows.restrictions() | rows.options | {"key": rows.key(key), "top": top})  # type: ignore[no-any-return]

    def with_snippet(
        self, query: str | None, name: str = "snippet", *, index: str | None = None, **options: Any
    ) -> Self:
        """Gives each row an excerpt as safe HTML, with the matches marked."""
        rows = _Rows(self, index, options)
        keys = [models.F(key.attname) for key in rows.index.keys]
        return self.annotate(**{name: Snippet(rows.call("snippet", rows.reading(query)), keys)})

    def facets(
        self,
        query: str | None,
        by: str,
        *,
        top: int | None = None,
        ranges: Iterable[Any] | None = None,
        index: str | None = None,
        **options: Any,
    ) -> list[tuple[Any, int]]:
        """Each value of a field with its number of matches, the commonest first. Or each range between `ranges`."""
        rows = _Rows(self, index, options)
        field = rows.index.field(by)
        element = getattr(field, "base_field", field)
        is_text = ranges is not None or element.get_internal_type() == "JSONField"
        value = "value" if is_text else f"value::{element.cast_db_type(connections[self.db])}"
        arguments = rows.reading(query) | rows.restrictions() | {"by": field.column, "top": top}
        arguments["ranges"] = None if ranges is None else calls.to_json(list(ranges))
        return rows.fetch(f"{value}, count", "facets", arguments)

    def suggest(
        self, prefix: str | None, *, top: int | None = None, index: str | None = None, **options: Any
    ) -> list[tuple[str, int]]:
        """Completions of what has been typed, each with its count."""
        rows = _Rows(self, index, options)
        return rows.fetch(
            "*", "suggest", rows.options | rows.restrictions() | {"prefix": calls.typed_text(prefix), "top": top}
        )

    def did_you_mean(self, query: str | None, *, index: str | None = None, **options: Any) -> str | None:
        """The query with its misspelt words corrected, or None."""
        rows = _Rows(self, index, options)
        found = rows.fetch("*", "did_you_mean", rows.options | rows.restrictions() | {"query": calls.typed_text(query)})
        return found[0][0] if found else None

    def corrections(self, query: str | None, *, index: str | None = None, **options: Any) -> list[tuple[str, str, str]]:
        """(word, kind, correction): what a forgiving search reads in place of each word that no row holds."""
        rows = _Rows(self, index, options)
        return rows.fetch("*", "corrections", rows.reading(query))

    async def acorrections(self, *arguments: Any, **options: Any) -> list[tuple[str, str, str]]:
        return await sync_to_async(self.corrections)(*arguments, **options)

    async def afacets(self, *arguments: Any, **options: Any) -> list[tuple[Any, int]]:
        return await sync_to_async(self.facets)(*arguments, **options)

    async def asuggest(self, *arguments: Any, **options: Any) -> list[tuple[str, int]]:
        return await sync_to_async(self.suggest)(*arguments, **options)

    async def adid_you_mean(self, *arguments: Any, **options: Any) -> str | None:
        return await sync_to_async(self.did_you_mean)(*arguments, **options)

    def count(self) -> int:
        """Where the rows are just the matches, the index counts them without scoring or reading any."""
        query = self.query
        joins = [join for alias, join in query.alias_map.items() if query.alias_refcount[alias]]
        hits = joins[1] if len(joins) == 2 and self._result_cache is None else None
        if not isinstance(hits, Hits) or not hits.is_countable or query.is_sliced or query.combinator:
            return super().count()
        if query.is_empty() or not hits.gives_all_rows_of(query):
            return super().count()
        arguments = dict(hits.call.arguments)
        top = arguments.pop("top", None)
        [(matches,)] = fetch_rows(self.db, "*", Call(hits.call.index, "count", arguments))
        return int(matches if top is None else min(matches, top))


def search(
    queryset: AnyQuerySet,
    query: str | None,
    *,
    top: int | None = None,
    model: Model | None = None,
    index: str | None = None,
    **options: Any,
) -> AnyQuerySet:
    """`SearchQuerySet.search`, for a queryset of any class."""
    rows = _Rows(queryset, index, options)
    function, parameters = calls.ranking(model)
    # Other models and options may rank more rows than match, or fewer.
    is_countable = model is None and options.keys() <= calls.Reading.__annotations__.keys()
    arguments = rows.reading(query) | rows.restrictions() | parameters | {"top": top}
    return rows.ranked_by(function, arguments, is_countable)  # type: ignore[no-any-return]


def matching(queryset: AnyQuerySet, query: str | None, *, index: str | None = None, **options: Any) -> AnyQuerySet:
    """`SearchQuerySet.matching`, for a queryset of any class."""
    rows = _Rows(queryset, index, options)
    # With no `top`, the queryset's own conditions can wait until the matches are known.
    arguments = rows.reading(query) | {"filter": rows.conditions.filter}
    is_countable = not rows.conditions.has_rest and options.keys() <= calls.Reading.__annotations__.keys()
    matches, hits = rows.joined(rows.call("match", arguments), is_countable)
    hits.orders = Orders.of(rows.index) if is_countable else None
    return matches  # type: ignore[no-any-return]


class _Rows:
    """A queryset's rows, as an index's functions are told of them."""

    def __init__(self, queryset: Any, index: str | None, options: dict[str, Any]) -> None:
        if reserved := options.keys() & {"filter", "among", "where"}:
            raise TypeError(f"unexpected keyword argument {min(reserved)!r}: filter the queryset instead")
        self.queryset = queryset
        self.index: BoundIndex = index_for(queryset.model, index)
        self.conditions = Conditions(self.index, queryset)
        scope = self.conditions.scope
        if (given := options.get("scope")) is not None:
            # A condition on the scope then no longer goes without saying.
            self.conditions.has_rest |= scope is not None
            scope = self._stored(self.index.scope, given) if self.index.scope else given
        if self.index.scope and scope is None:
            if not queryset.query.is_empty():
                field = self.index.scope.name
                raise SqlirError(f"the index {self.index.name} has a scope: filter({field}=...) first, or give scope=")
            scope = calls.NULL  # After none(), no statement is run.
        self.options = options | {"scope": scope}
        # The index knows its filters by their columns.
        columns = {field.name: field.column for field in self.index.filters}
        if isinstance(boost := options.get("boost"), Mapping):
            self.options["boost"] = {columns.get(name, name): each for name, each in boost.items()}
        if collapse := options.get("collapse"):
            self.options["collapse"] = columns.get(collapse, collapse)

    def reading(self, query: str | None) -> dict[str, Any]:
        if not isinstance(query, str | None):
            raise SqlirError(f"the query is {query!r}: give a string")
        return calls.reading(self.index.definition, query, self.options)

    def restrictions(self) -> dict[str, Any]:
        """The arguments `filter` and `among`."""
        query, among = self.queryset.query, None
        if query.is_sliced or query.combinator or query.where.contains_over_clause:
            raise TypeError("cannot search after a slice, a union or a filter on a window: use filter(pk__in=...)")
        if self.conditions.has_rest:
            among = self.queryset.order_by().values(*(key.attname for key in self.index.keys)).query
            among.select_for_update = False
        return {"filter": self.conditions.filter, "among": among}

    def key(self, key: Any) -> Any:
        keys = self.index.keys
        if len(keys) == 1:
            return self._stored(keys[0], key)
        parts = zip(keys, key, strict=True)
        return calls.key_of(
            self.index.definition, (calls.as_literal(self._stored(*part)).replace("%", "%%") for part in parts)
        )

    def call(self, function: str, arguments: dict[str, Any]) -> Call:
        return Call(self.index.definition, function, arguments)

    def fetch(self, columns: str, function: str, arguments: dict[str, Any]) -> list[Any]:
        return (
            []
            if self.queryset.query.is_empty()
            else fetch_rows(self.queryset.db, columns, self.call(function, arguments))
        )

    def joined(self, call: Call, is_countable: bool) -> tuple[Any, Hits]:
        queryset = self.queryset.all()
        query = queryset.query
        if query.is_sliced:
            raise TypeError("cannot search after a slice: use filter(pk__in=...)")
        if type(query) is Query:  # Another library's subclass must stay.
            query.__class__ = SearchedQuery
        alias = query.get_initial_alias()
        is_own_table = query.model._meta.concrete_model is self.index.model
        keys = [key.get_col(alias) if is_own_table else query.resolve_ref(key.attname) for key in self.index.keys]
        hits = Hits(call, keys, alias, is_countable)
        hits.join_to(query)
        return queryset, hits

    def ranked_by(self, function: str, arguments: dict[str, Any], is_countable: bool = False) -> Any:
        if (top := arguments["top"]) is not None and operator.index(top) < 0:
            raise SqlirError(f"top is {top}: it must be 0 or more")
        queryset, hits = self.joined(Call(self.index.definition, function, arguments, is_ranking=True), is_countable)
        query = queryset.query
        is_taken = not isinstance(query.annotations.get("score"), HitColumn | None) or hasattr(query.model, "score")
        name = "search_score" if is_taken else "score"
        hits.ranked_order = (f"-{name}", *(key.attname for key in self.index.keys))
        query.add_annotation(HitColumn(hits.table_alias, "score"), name)
        if isinstance(query.group_by, tuple):
            query.group_by += (query.annotations[name],)
        query.clear_ordering(force=True)
        query.order_by, query.standard_ordering = hits.ranked_order, True
        return queryset

    def _stored(self, field: Any, value: Any) -> Any:
        if isinstance(value, models.Model):
            value = value.serializable_value(field.target_field.attname)
        return field.get_db_prep_value(value, connections[self.queryset.db])


def fetch_rows(database: str, columns: str, call: Call) -> list[Any]:
    connection = connections[database]
    function, parameters = call.compile(connection)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {columns} FROM {function}", parameters)
        return list(cursor.fetchall())
