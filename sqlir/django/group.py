"""The indexes of several models, searched as one."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

from asgiref.sync import sync_to_async
from django.core.exceptions import EmptyResultSet
from django.db import connections, models, router

from sqlir.compiler.groups import check_alike, member_names
from sqlir.database import calls, lookup
from sqlir.database.groups import as_one_index
from sqlir.django.connections import borrowed
from sqlir.django.expressions import Call, Fragment
from sqlir.django.index import BoundIndex, Table, index_for
from sqlir.django.queryset import fetch_rows
from sqlir.errors import SqlirError
from sqlir.lifecycle import groups
from sqlir.models import Model
from sqlir.quoting import ident

QuerySets = Sequence["models.QuerySet[Any]"]

_declared: dict[str, SearchGroup] = {}


class SearchGroup:
    """Declare it in a models.py, and `migrate` makes it. A member is a model, or a model and the name of its index.

    Each method searches the members' default managers, or in their place the `querysets` that it is given. Further
    keyword arguments go to the SQL function under their own names.
    """

    def __init__(self, name: str, members: Sequence[Table | tuple[Table, str]], readers: Sequence[str] = ()) -> None:
        pairs = [member if isinstance(member, tuple) else (member, None) for member in members]
        self.name, self.readers = name, list(readers)
        self.member_names = member_names(name, [index_for(*pair).name for pair in pairs])
        self._members = {index_for(*pair).name: (pair[0], index_for(*pair)) for pair in pairs}
        definitions = [index.definition for _, index in self._members.values()]
        check_alike(name, definitions)
        self._definition = as_one_index(name, definitions)
        _declared[name] = self

    def search(
        self,
        query: str | None,
        *,
        top: int | None = None,
        model: Model | None = None,
        querysets: QuerySets = (),
        **options: Any,
    ) -> list[models.Model]:
        """The instances that match, best first, each with its `score`."""
        rows = self._rows(querysets)
        function, parameters = calls.ranking(model)
        hits = self._fetch(rows, "member, key::text, score", function, query, options | parameters | {"top": top})
        keyed = [(member, self._primary_key(member, key), score) for member, key, score in hits]
        instances = {
            member: {
                each.pk: each for each in rows[member].filter(pk__in=[pk for name, pk, _ in keyed if name == member])
            }
            for member in {member for member, _, _ in keyed}
        }
        found = []
        for member, pk, score in keyed:
            if (instance := instances[member].get(pk)) is not None:  # It may have been deleted meanwhile.
                setattr(instance, "search_score" if hasattr(type(instance), "score") else "score", score)
                found.append(instance)
        return found

    def count(self, query: str | None, *, querysets: QuerySets = (), **options: Any) -> int:
        return int(self._fetch(self._rows(querysets), "*", "count", query, options)[0][0])

    def facets(
        self,
        query: str | None,
        by: str,
        *,
        top: int | None = None,
        ranges: Iterable[Any] | None = None,
        querysets: QuerySets = (),
        **options: Any,
    ) -> list[tuple[str | None, int]]:
        """The matches for each value, as text, of the columns of this name. Or for each `member`."""
        options |= {"by": by, "top": top, "ranges": None if ranges is None else calls.to_json(list(ranges))}
        return self._fetch(self._rows(querysets), "*", "facets", query, options)

    def suggest(self, prefix: str | None, *, top: int | None = None, scope: Any = None) -> list[tuple[str, int]]:
        """Completions of what has been typed, each with its count."""
        rows = self._rows(())
        if hiding := [queryset.model for queryset in rows.values() if queryset.query.has_filters()]:
            raise SqlirError(f"suggestions come from all rows, and the manager of {hiding[0]._meta.label} hides some")
        calls.check_scope(self._definition, scope)
        arguments = {"prefix": calls.typed_text(prefix), "top": top, "scope": _plain(scope)}
        return fetch_rows(_database_of(rows), "*", Call(self._definition, "suggest", arguments))

    async def asearch(self, *arguments: Any, **options: Any) -> list[models.Model]:
        return await sync_to_async(self.search)(*arguments, **options)

    async def acount(self, *arguments: Any, **options: Any) -> int:
        return await sync_to_async(self.count)(*arguments, **options)

    async def afacets(self, *arguments: Any, **options: Any) -> list[tuple[str | None, int]]:
        return await sync_to_async(self.facets)(*arguments, **options)

    async def asuggest(self, *arguments: Any, **options: Any) -> list[tuple[str, int]]:
        return await sync_to_async(self.suggest)(*arguments, **options)

    def _rows(self, querysets: QuerySets) -> dict[str, models.QuerySet[Any]]:
        given = {queryset.model: queryset for queryset in querysets}
        if strangers := [model for model in given if all(model is not each for each, _ in self._members.values())]:
            raise SqlirError(f"{strangers[0]._meta.label} is no member of the group {self.name}")
        return {name: given.get(model, model._default_manager).all() for name, (model, _) in self._members.items()}

    def _fetch(
        self,
        rows: dict[str, models.QuerySet[Any]],
        columns: str,
        function: str,
        query: str | None,
        options: dict[str, Any],
    ) -> list[Any]:
        if "among" in options:
            raise TypeError("unexpected keyword argument 'among': give querysets instead")
        arguments = calls.reading(self._definition, query, options | {"scope": _plain(options.get("scope"))})
        database = _database_of(rows)
        if any(_leaves_rows_out(self._members[name][1], queryset) for name, queryset in rows.items()):
            selects = [_select_keys(self._members[name][1], queryset, database) for name, queryset in rows.items()]
            keys = calls.keys_of(self._definition, " UNION ALL ".join(sql for sql, _ in selects))
            arguments["among"] = Fragment(keys, tuple(value for _, values in selects for value in values))
        return fetch_rows(database, columns, Call(self._definition, function, arguments))

    def _primary_key(self, member: str, key: str) -> Any:
        index = self._members[member][1]
        parts = json.loads(key, parse_float=str)
        names = index.definition.key_names()
        values = tuple(field.to_python(parts[name]) for field, name in zip(index.keys, names, strict=True))
        return values if len(values) > 1 else values[0]


def provide_groups(using: str, **_: Any) -> None:
    """After `migrate`. A group holds no data, so it needs no migrations of its own."""
    if connections[using].vendor != "postgresql" or not _declared:
        return
    with borrowed(connections[using]) as connection:
        indexes = set(lookup.index_names(connection))
        for group in _declared.values():
            if indexes.issuperset(group.member_names):
                groups.provide(connection, group.name, group.member_names, group.readers)


def _leaves_rows_out(index: BoundIndex, queryset: models.QuerySet[Any]) -> bool:
    if queryset.query.is_sliced or queryset.query.combinator:
        raise TypeError("cannot search after a slice or a union: use filter(pk__in=...)")
    return bool(queryset.query.has_filters()) or queryset.model._meta.concrete_model is not index.model


def _select_keys(index: BoundIndex, queryset: models.QuerySet[Any], database: str) -> Fragment:
    """A query for the member and key of a queryset's rows. A null key stands for all."""
    if not _leaves_rows_out(index, queryset):
        return Fragment("SELECT %s::text, NULL::jsonb", (index.name,))
    keys = queryset.order_by().values(*(key.attname for key in index.keys))
    try:
        select, parameters = keys.query.get_compiler(database).as_sql()
    except EmptyResultSet:
        return Fragment("SELECT NULL::text, NULL::jsonb WHERE false", ())
    names = ", ".join(map(ident, index.definition.key_names())).replace("%", "%%")
    return Fragment(f"SELECT %s::text, to_jsonb(k.*) FROM ({select}) k ({names})", (index.name, *parameters))


def _database_of(rows: dict[str, models.QuerySet[Any]]) -> str:
    """One that a queryset was given with `using`, or else where the router reads the first model."""
    chosen = (each.db for each in rows.values() if each.db != router.db_for_read(each.model))
    return next(chosen, next(iter(rows.values())).db)


def _plain(scope: Any) -> Any:
    return scope.pk if isinstance(scope, models.Model) else scope
