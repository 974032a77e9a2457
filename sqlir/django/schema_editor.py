"""Keeps search indexes in step with a migration's ordinary operations."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Index

from sqlir.definition import Definition
from sqlir.django.index import NOTHING_TO_DO, BoundIndex, ModelField, SearchIndex, Table, declared_by

if TYPE_CHECKING:
    from sqlir.django.changes import Changes


class SearchSchemaEditor(BaseDatabaseSchemaEditor):
    """Mixed into the schema editor of each PostgreSQL backend.

    Django changes an index by removing it and adding it again. So a removed index is dropped only when the migration
    ends, and one that comes back before then is altered in place, which keeps its synonyms and grants.

    An index with related fields is built when the migration ends, once all its tables and their indexes are there.
    """

    manages_search_indexes = True

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._removed: dict[str, BoundIndex] = {}
        self._suspended: set[str] = set()
        self._due: dict[str, tuple[BoundIndex, bool]] = {}  # with related fields; the flag is `concurrently`

    def __exit__(self, *exception: Any) -> None:
        self.deferred_sql += [_DeferredBuild(name) for name in self._due]
        super().__exit__(*exception)

    @functools.cached_property
    def _changes(self) -> Changes:
        from sqlir.django.changes import Changes, Scripts  # SQLAlchemy is slow to import, and searches do without it.

        return Scripts(self.connection, self.collected_sql) if self.collect_sql else Changes(self.connection)

    def execute(self, sql: Any, params: Any = ()) -> None:
        if isinstance(sql, _DeferredDrop):
            if sql.name not in self._due and self._removed.pop(sql.name, None) is not None:
                self._changes.drop(sql.name)
            return
        if isinstance(sql, _DeferredBuild):
            self._build(*self._due.pop(sql.name))
            return
        if sql is NOTHING_TO_DO:
            return
        # A removed index must not stand in the way of what happens to its table.
        for index in self._removed.values():
            if index.model._meta.db_table.strip('"').lower() in str(sql).lower():
                self._suspend(index.name)
        super().execute(sql, params)

    def create_model(self, model: Table) -> None:
        super().create_model(model)
        for index in [*declared_by(model), *_reaching(model)]:
            if index.is_complete:
                self._add(index)

    def delete_model(self, model: Table) -> None:
        for index in declared_by(model):
            self._due.pop(index.name, None)
            self._changes.drop(index.name)
        for definition in self._changes.related_readers(model._meta.db_table):
            self._suspend(definition.name)
        super().delete_model(model)

    def add_index(self, model: Table, index: Index, *arguments: Any, **options: Any) -> None:
        if isinstance(index, SearchIndex):
            self._add(BoundIndex(index, model), *arguments, **options)
        else:
            super().add_index(model, index, *arguments, **options)

    def remove_index(self, model: Table, index: Index, *arguments: Any, **options: Any) -> None:
        if isinstance(index, SearchIndex):
            self._due.pop(index.name, None)
            self._removed[index.name] = BoundIndex(index, model)
            self.deferred_sql.append(_DeferredDrop(index.name))
        else:
            super().remove_index(model, index, *arguments, **options)

    def rename_index(self, model: Table, old_index: Index, new_index: Index) -> None:
        if not isinstance(new_index, SearchIndex):
            super().rename_index(model, old_index, new_index)
            return
        with transaction.atomic(self.connection.alias):
            self._build(BoundIndex(new_index, model))
            self._changes.copy_synonyms(old_index.name, new_index.name)
            self._changes.drop(old_index.name)

    def add_field(self, model: Table, field: ModelField) -> None:
        super().add_field(model, field)
        for index in _readers_of(field):
            if index.is_complete:
                self._add(index)

    def remove_field(self, model: Table, field: ModelField) -> None:
        """Django takes a model's foreign keys away before it deletes the model, and may leave its indexes on it."""
        for name in [index.name for index in _readers_of(field)] + list(self._related_readers([field])):
            self._due.pop(name, None)
            self._suspend(name)
        super().remove_field(model, field)

    def alter_field(self, model: Table, old_field: ModelField, new_field: ModelField, strict: bool = False) -> None:
        """PostgreSQL refuses to retype a column that an index reads, so those indexes step aside meanwhile."""
        fields: list[ModelField] = []
        if is_retyped := self._column_type(old_field) != self._column_type(new_field):
            fields += _with_foreign_keys(new_field)
        elif old_field.column != new_field.column or (new_field.primary_key and not old_field.primary_key):
            fields.append(new_field)
        indexes = {index.name: index for field in fields for index in _readers_of(field) if index.is_complete}
        others = self._related_readers([old_field, *fields[1:]] if is_retyped else [])
        if not (indexes or others):
            super().alter_field(model, old_field, new_field, strict)
            return
        with transaction.atomic(self.connection.alias):
            for name in [*indexes, *others]:
                self._suspend(name)
            super().alter_field(model, old_field, new_field, strict)
            for index in indexes.values():
                self._add(index)
            for name in sorted(others.keys() - indexes.keys() - self._removed.keys() - self._due.keys()):
                self._suspended.discard(name)
                self._changes.resume(others[name])

    def _related_readers(self, fields: list[ModelField]) -> dict[str, Definition]:
        columns = [
            (each.model._meta.db_table, each.column) for each in fields if hasattr(each, "model") and each.column
        ]
        return {found.name: found for column in columns for found in self._changes.related_readers(*column)}

    def _add(self, index: BoundIndex, concurrently: bool = False) -> None:
        if not index.index.related_names:
            self._build(index, concurrently)
        elif index.is_complete:
            self._due[index.name] = index, concurrently

    def _build(self, index: BoundIndex, concurrently: bool = False) -> None:
        former = self._removed.pop(index.name, None)
        if former is None and index.name not in self._suspended:
            self._changes.create(index, concurrently)
            return
        self._suspended.discard(index.name)
        self._changes.alter(index, former.index.readers if former else ())

    def _suspend(self, name: str) -> None:
        if name not in self._suspended:
            self._suspended.add(name)
            self._changes.suspend(name)

    def _column_type(self, field: ModelField) -> tuple[object, ...]:
        """All for whose change Django writes ALTER COLUMN TYPE."""
        parameters = field.db_parameters(self.connection)
        return parameters["type"], parameters.get("collation"), field.db_type_suffix(self.connection), field.db_comment


class _DeferredDrop:
    def __init__(self, name: str) -> None:
        self.name = name


class _DeferredBuild:
    def __init__(self, name: str) -> None:
        self.name = name


def _reaching(model: Table, column: str | None = None) -> list[BoundIndex]:
    """The indexes, of any model, with a related field that reads this model's table."""
    return [
        index
        for each in model._meta.apps.get_models()
        for index in declared_by(each)
        if any(
            field.model._meta.db_table == model._meta.db_table and column in (None, field.column)
            for field in index.related_fields
        )
    ]


def _readers_of(field: ModelField) -> list[BoundIndex]:
    """The indexes that read a field. One that is made by hand for the schema editor may have no model."""
    if not hasattr(field, "model"):
        return []
    own = [index for index in declared_by(field.model) if any(each.name == field.name for each in index.fields_read)]
    return own + (_reaching(field.model, field.column) if field.column else [])


def _with_foreign_keys(field: ModelField) -> Iterator[ModelField]:
    """A field and those that refer to it, which Django retypes with it."""
    yield field
    for relation in field.model._meta.get_fields(include_hidden=True) if hasattr(field, "model") else ():
        key: Any = getattr(relation, "field", None)
        if field in getattr(key, "foreign_related_fields", ()) and key.concrete and key != field:
            yield from _with_foreign_keys(key)
