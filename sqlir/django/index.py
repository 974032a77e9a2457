"""An index, declared in a model's Meta."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from django.apps import AppConfig, apps
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db import models as django_models
from django.db.backends.utils import split_identifier
from django.db.models.constants import LOOKUP_SEP

from sqlir.definition import Column, Definition, Field
from sqlir.django import lookups
from sqlir.errors import SqlirError
from sqlir.models import Model, stored
from sqlir.quoting import MAX_NAME_BYTES, ident

if TYPE_CHECKING:
    from django.db.backends.base.schema import BaseDatabaseSchemaEditor

Table = type[django_models.Model]
ModelField = django_models.Field

NOTHING_TO_DO = "SELECT 'no search index'"


class SearchIndex(django_models.Index):
    """A full-text index on fields of a model. Its name becomes a schema."""

    max_name_length = MAX_NAME_BYTES - len("sqlir_store_")

    def __init__(
        self,
        *,
        name: str,
        fields: Sequence[str],
        weights: Mapping[str, float] | None = None,
        filters: Sequence[str] = (),
        scope: str | None = None,
        analyzer: str = "english",
        stop_words: Sequence[str] = (),
        readers: Sequence[str] = (),
        models: Sequence[type[Model] | str] = (),
        html: Sequence[str] = (),
        language_column: str | None = None,
    ) -> None:
        lists = {"fields": fields, "filters": filters, "stop_words": stop_words, "readers": readers, "models": models}
        for option, given in (lists | {"html": html}).items():
            if not isinstance(given, list | tuple):
                raise SqlirError(f"{option} of the index {name} is {given!r}: give a list")
        super().__init__(name=name, fields=fields)
        self.weights, self.filters, self.scope = dict(weights or {}), list(filters), scope
        self.analyzer, self.stop_words, self.readers = analyzer, list(stop_words), list(readers)
        self.html, self.language_column = list(html), language_column
        # A migration holds a model's formula, and so stays the same when the class changes.
        self.formulas = [model if isinstance(model, str) else stored.to_json(model) for model in models]

        self.related_names = [each for each in self.fields if LOOKUP_SEP in each]
        own_fields = [each for each in self.fields if each not in self.related_names]
        self.field_names = [*own_fields, *self.filters, *filter(None, [scope, language_column])]
        self.fields_orders = [(each, "") for each in self.field_names]  # Django's checks look these up.
        if related := [each for each in self.field_names if LOOKUP_SEP in each]:
            raise SqlirError(
                f"the index {name} names {related[0]}, but a filter, scope or language must be one of its "
                "model's own fields: use the foreign key itself, or copy the value"
            )
        for option, names in {"weights": set(self.weights), "html": set(self.html)}.items():
            if unknown := names - set(self.fields):
                raise SqlirError(f"{option} names {min(unknown)}, which is no field: use {', '.join(self.fields)}")

    def deconstruct(self) -> tuple[str, Sequence[Any], dict[str, Any]]:
        options = {
            "name": self.name,
            "fields": self.fields,
            "weights": self.weights,
            "filters": self.filters,
            "scope": self.scope,
            "analyzer": self.analyzer != "english" and self.analyzer,
            "stop_words": self.stop_words,
            "html": self.html,
            "language_column": self.language_column,
            "readers": self.readers,
            "models": self.formulas,
        }
        path = "sqlir.django.SearchIndex" if type(self) is SearchIndex else super().deconstruct()[0]
        return path, (), {name: value for name, value in options.items() if value}

    def create_sql(self, model: Table, schema_editor: BaseDatabaseSchemaEditor, using: str = "", **_: Any) -> Any:
        return _on_other_databases(schema_editor)

    def remove_sql(self, model: Table, schema_editor: BaseDatabaseSchemaEditor, **_: Any) -> Any:
        return _on_other_databases(schema_editor)


def _on_other_databases(schema_editor: BaseDatabaseSchemaEditor) -> str:
    """On PostgreSQL, `SearchSchemaEditor` does the work. Elsewhere, as in tests on SQLite, there is no index."""
    if schema_editor.connection.vendor == "postgresql" and not hasattr(schema_editor, "manages_search_indexes"):
        raise ImproperlyConfigured('a SearchIndex needs "sqlir.django" in INSTALLED_APPS')
    return NOTHING_TO_DO


@dataclass(frozen=True)
class BoundIndex:
    """An index with the model that declares it. Django's own indexes do not know theirs."""

    index: SearchIndex
    model: Table

    @property
    def name(self) -> str:
        return self.index.name

    @property
    def keys(self) -> Sequence[ModelField]:
        return self.model._meta.pk_fields

    @functools.cached_property
    def filters(self) -> list[ModelField]:
        return [self.field(name) for name in self.index.filters]

    @functools.cached_property
    def scope(self) -> ModelField | None:
        return self.field(self.index.scope) if self.index.scope else None

    @property
    def fields_read(self) -> list[ModelField]:
        """Of its own model."""
        joined = [field for field in self.related_fields if field.model._meta.db_table == self.model._meta.db_table]
        return [*self.keys, *(self.field(name) for name in self.index.field_names if self._has(name)), *joined]

    @property
    def is_complete(self) -> bool:
        """Within a migration, a model may for a while lack a field that its index names."""
        return all(map(self._has, self.index.field_names)) and not self.wrong_lookups

    @functools.cached_property
    def related(self) -> dict[str, lookups.Lookup]:
        return {name: lookups.follow(self.model, name) for name in self.index.related_names}

    @property
    def wrong_lookups(self) -> str | None:
        try:
            self.related  # noqa: B018
        except SqlirError as error:
            return str(error)
        return None

    @property
    def related_fields(self) -> list[ModelField]:
        """Those that its related fields read, in any table."""
        return [] if self.wrong_lookups else [field for each in self.related.values() for field in each.fields]

    @functools.cached_property
    def definition(self) -> Definition:
        """Its columns have no types yet: those come from the database."""
        schema, table = split_identifier(self.model._meta.db_table)
        return Definition(
            name=self.name,
            schema=schema or None,
            table=table,
            keys=tuple(map(_column, self.keys)),
            fields=tuple(map(self._text_field, self.index.fields)),
            filters=tuple(map(_column, self.filters)),
            scope=_column(self.scope) if self.scope else None,
            analyzer=self.index.analyzer,
            stop_words=tuple(self.index.stop_words),
            language_column=self.index.language_column and _column(self.field(self.index.language_column)).name,
        )

    def field(self, name: str) -> ModelField:
        field = self.model._meta.get_field(name)
        if not isinstance(field, django_models.Field) or field.many_to_many or not field.concrete:
            raise SqlirError(f"{name} is no column of {self.model._meta.label}: name a field that its table stores")
        return field

    def _has(self, name: str) -> bool:
        return any(name in (field.name, field.attname) for field in self.model._meta.local_fields)

    def _text_field(self, name: str) -> Field:
        """Queries and weights know a field by its name in the model, whatever its column is called."""
        weight, html = float(self.index.weights.get(name, 1)), name in self.index.html
        if name in self.index.related_names:
            return replace(Field.related(name, self.related[name].path, weight), html=html)
        column = _column(self.field(name)).name
        return Field(name, weight, expression=None if column == name else ident(column), html=html)


def declared_by(model: Table) -> list[BoundIndex]:
    return [BoundIndex(index, model) for index in model._meta.indexes if isinstance(index, SearchIndex)]


def check_lookups(app_configs: Iterable[AppConfig] | None = None, **_: Any) -> list[checks.Error]:
    """A migration cannot tell a mistyped lookup from one whose model is yet to come, so this system check does."""
    models = [model for app in app_configs or apps.get_app_configs() for model in app.get_models()]
    indexes = [index for model in models for index in declared_by(model)]
    return [checks.Error(each.wrong_lookups, obj=each.model, id="sqlir.E001") for each in indexes if each.wrong_lookups]


@functools.lru_cache(maxsize=1000)  # Migrations make many short-lived models.
def index_for(model: Table, name: str | None) -> BoundIndex:
    """The index that searches a model, which may be a proxy or a child of the one that declares it."""
    indexes = [index for each in (model, *model._meta.get_parent_list()) for index in declared_by(each)]
    found = [index for index in indexes if name in (None, index.name)]
    if len(found) == 1:
        return found[0]
    if not indexes:
        raise SqlirError(f"{model._meta.label} has no index: add a SearchIndex to its Meta.indexes")
    choices = " or ".join(f"index={index.name!r}" for index in indexes)
    problem = "several indexes" if name is None else f"no index {name}"
    raise SqlirError(f"{model._meta.label} has {problem}: give {choices}")


def _column(field: ModelField) -> Column:
    return Column(str(field.column), "")
