"""Finds the operations that make a database's indexes those of the metadata, and puts them around the tables' own."""

import json
import logging
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic.autogenerate import comparators
from alembic.autogenerate.api import AutogenContext
from alembic.operations import MigrateOperation
from alembic.operations.ops import UpgradeOps
from alembic.util import DispatchPriority

from sqlir import lifecycle
from sqlir.alembic import operations as ops
from sqlir.alembic.changes import TableChanges, TableName
from sqlir.alembic.types import typed
from sqlir.database import catalog, lookup
from sqlir.definition import Definition
from sqlir.lifecycle import declarations, installed
from sqlir.models import stored
from sqlir.orm.index import Index, declared_in

_log = logging.getLogger("alembic.autogenerate.sqlir")


@comparators.dispatch_for("schema", qualifier="postgresql", priority=DispatchPriority.FIRST)
def _hide_schemas(context: AutogenContext, _: UpgradeOps, schemas: set[str | None]) -> None:
    """With include_schemas, Alembic would reflect sqlir's tables and want to drop them."""
    assert context.connection is not None
    schemas -= _own_schemas(context.connection) - {table.schema for table in context.sorted_tables}


@comparators.dispatch_for("schema", qualifier="postgresql", priority=DispatchPriority.LAST)
def _compare_indexes(context: AutogenContext, upgrade: UpgradeOps, _: set[str | None]) -> None:
    comparison = _Comparison(context, upgrade)
    with lifecycle.transaction(comparison.connection):
        comparison.run()


class _Comparison:
    def __init__(self, context: AutogenContext, upgrade: UpgradeOps) -> None:
        assert context.connection is not None
        self.context, self.connection, self.upgrade = context, context.connection, upgrade
        self.default_schema = self.connection.dialect.default_schema_name
        self.changes = TableChanges(upgrade, self.default_schema)
        self.before: list[MigrateOperation] = []
        self.after: list[MigrateOperation] = []

    def run(self) -> None:
        metadatas = self.context.metadata or []
        metadatas = [metadatas] if isinstance(metadatas, sa.MetaData) else metadatas
        wanted = {index.name: index for metadata in metadatas for index in declared_in(metadata)}
        existing = lookup.index_names(self.connection)
        own_schemas = _own_schemas(self.connection)
        self.changes.keep(lambda table: table[0] in own_schemas)
        for name in existing:
            if name not in wanted:
                self._undeclared(name)
        for name, index in sorted(wanted.items()):
            if not self._is_included(index.table):
                continue
            if name in existing:
                self._changed(index)
            else:
                self.after.append(ops.CreateSearchIndex(self._wanted(index), index.declaration.readers))
        for operation in self.before + self.after:
            _log.info("Detected %s", " ".join(operation.to_diff_tuple()))
        self.upgrade.ops[:] = [*self.before, *self.upgrade.ops, *self.after]

    def _undeclared(self, name: str) -> None:
        record = declarations.read_record(self.connection, name)
        source = declarations.source_of(self.connection, name)
        if not record.is_declared:
            # Made by hand, or by `sqlir load`. It stays, and so must its table.
            if source and self.changes.keep(lambda table: table == source):
                _log.warning("The table %s stays for its index %s: run `sqlir drop %s` first", source[1], name, name)
            return
        tables = {self._name(table): table for table in self.context.sorted_tables}
        # An index on a table that this environment does not manage is another application's.
        if source is None or source in self.changes.dropped or (source in tables and self._is_included(tables[source])):
            undo = ops.CreateSearchIndex(self._current(name, record), record.readers)
            self.before.append(ops.DropSearchIndex(name, undo))

    def _changed(self, index: Index) -> None:
        record = declarations.read_record(self.connection, index.name)
        current, wanted = self._current(index.name, record), self._wanted(index)
        if self.changes.are_blocked_by(current.definition):
            self.before.append(ops.SuspendSearchIndex(index.name, current))
            self.after.append(ops.AlterSearchIndex(wanted))
        elif self._differs(current, wanted):
            self.after.append(ops.AlterSearchIndex(wanted, current))
        else:
            self.before[:0] = self._upgrades(index.name)
        self.after += self._reader_changes(index.name, record.readers, index.declaration.readers)

    def _upgrades(self, name: str) -> Iterator[MigrateOperation]:
        """An index that is altered needs none."""
        index = installed.read(self.connection, name)
        if index.is_owned and not index.is_of_this_release:
            models = tuple(formula for _, formula in sorted(index.formulas.items()))
            renamed = {old: new for old, new in index.columns.items() if old != new}
            yield ops.UpgradeSearchIndex(name, ops.Version(self._portable(index.definition), models), renamed)

    def _differs(self, current: ops.Version, wanted: ops.Version) -> bool:
        name = current.definition.name
        if declarations.source_of(self.connection, name) is None:
            return True
        as_made = catalog.read_definition(self.connection, name)
        return (
            _by_names(current.definition) != _by_names(wanted.definition)
            or current.models != wanted.models
            # `filter` knows a column by the name that it had, and `where` would give the new one.
            or {each.name for each in as_made.filters} != {each.name for each in wanted.definition.filters}
        )

    def _reader_changes(self, name: str, had: tuple[str, ...], wanted: tuple[str, ...]) -> Iterator[MigrateOperation]:
        query = sa.text("""
            select case grantee when 0 then 'public' else pg_get_userbyid(grantee) end
            from pg_catalog.pg_namespace, aclexplode(nspacl) where nspname = :name and privilege_type = 'USAGE'
        """)
        granted = set(self.connection.execute(query, {"name": name}).scalars())
        yield from (ops.RevokeSearchIndex(name, role) for role in had if role not in wanted)
        for role in wanted:
            if role not in had or ("public" if role.lower() == "public" else role) not in granted:
                yield ops.GrantSearchIndex(name, role)

    def _current(self, name: str, record: declarations.Record) -> ops.Version:
        formulas = declarations.formulas(self.connection, name)
        models = tuple(formulas[model] for model in record.models if model in formulas)
        return ops.Version(self._portable(declarations.current_definition(self.connection, name)), models)

    def _wanted(self, index: Index) -> ops.Version:
        retyped = self.changes.retyped.get(self._name(index.table), ())
        definition = typed(self.connection, index.declaration.definition, index.table, index.filters, retyped)
        models = sorted(index.declaration.models, key=lambda model: model.name)
        return ops.Version(self._portable(definition), tuple(json.loads(stored.to_json(model)) for model in models))

    def _portable(self, definition: Definition) -> Definition:
        return definition.with_schemas(lambda schema: None if schema == self.default_schema else schema)

    def _name(self, table: sa.Table) -> TableName:
        return table.schema or self.default_schema, table.name

    def _is_included(self, table: sa.Table) -> bool:
        """An index goes where its table goes."""
        schema = None if table.schema == self.default_schema else table.schema
        return (
            self.context.run_name_filters(schema, "schema", {})
            and self.context.run_name_filters(table.name, "table", {"schema_name": schema})
            and self.context.run_object_filters(table, table.name, "table", False, None)
        )


def _own_schemas(connection: sa.Connection) -> set[str | None]:
    query = "select nspname from pg_catalog.pg_namespace where obj_description(oid, 'pg_namespace') ^@ 'sqlir: '"
    return {"sqlir", *connection.exec_driver_sql(query).scalars()}


def _by_names(definition: Definition) -> tuple[Any, ...]:
    """Types are left out: a column's type cannot change under an index, and Alembic itself finds a wish to."""
    return (
        definition.source,
        [key.name for key in definition.keys],
        [(field.name, field.weight, field.expression, field.html, str(field.path)) for field in definition.fields],
        {column.name for column in definition.filters},
        {(column.name, column.expression) for column in definition.computed_filters},
        definition.scope and definition.scope.name,
        definition.analyzer,
        definition.language_column,
        set(definition.stop_words),
    )
