"""What a migration can do to an index. Online, types come from the catalog; with --sql, from the operation."""

import contextlib
import json
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from alembic.operations import MigrateOperation, Operations
from alembic.runtime.migration import MigrationContext
from alembic.util import CommandError

from sqlir import compiler, lifecycle
from sqlir.compiler import declared, replacing
from sqlir.database import catalog, lookup
from sqlir.definition import Column, Definition, Field
from sqlir.errors import SqlirError
from sqlir.install import install, install_script
from sqlir.lifecycle import declarations, installed, upgrading
from sqlir.models import Model, stored

_has_install_script: weakref.WeakSet[MigrationContext] = weakref.WeakSet()


@dataclass(frozen=True)
class Version:
    """An index as one revision leaves it."""

    definition: Definition
    models: tuple[dict[str, Any], ...] = ()  # As formulas: a revision must not change when a class does.


class IndexOperation(MigrateOperation):
    def script(self, context: MigrationContext) -> str:
        raise NotImplementedError


@Operations.register_operation("create_search_index")
@dataclass
class CreateSearchIndex(IndexOperation):
    version: Version
    readers: tuple[str, ...] = ()

    @classmethod
    def create_search_index(cls, operations: Operations, name: str, table: str, **parts: Any) -> None:
        """Build an index. It takes the parts of a definition, models and readers."""
        readers = tuple(parts.pop("readers", ()))
        may_exist = parts.pop("if_not_exists", False) and not operations.get_context().as_sql
        version = _version(name, table, **parts)
        if may_exist and name in lookup.index_names(operations.get_bind()):
            for operation in (AlterSearchIndex(version), *(GrantSearchIndex(name, role) for role in readers)):
                operations.invoke(operation)
        else:
            operations.invoke(cls(version, readers))

    def script(self, context: MigrationContext) -> str:
        return declared.create_script(_typed(self.version, context), _classes(self.version), self.readers)

    def reverse(self) -> MigrateOperation:
        return DropSearchIndex(self.version.definition.name, self)

    def to_diff_tuple(self) -> tuple[Any, ...]:
        return "add_search_index", self.version.definition.name


@Operations.register_operation("drop_search_index")
@dataclass
class DropSearchIndex(IndexOperation):
    name: str
    undo: MigrateOperation | None = None

    @classmethod
    def drop_search_index(cls, operations: Operations, name: str) -> None:
        operations.invoke(cls(name))

    def script(self, context: MigrationContext) -> str:
        return compiler.drop_script(self.name)

    def reverse(self) -> MigrateOperation:
        return self.undo or super().reverse()

    def to_diff_tuple(self) -> tuple[Any, ...]:
        return "remove_search_index", self.name


@Operations.register_operation("alter_search_index")
@dataclass
class AlterSearchIndex(IndexOperation):
    version: Version
    before: Version | None = None  # None after a suspension

    @classmethod
    def alter_search_index(cls, operations: Operations, name: str, table: str, **parts: Any) -> None:
        """Give an index a whole new definition. Grants and users' views on it stay."""
        operations.invoke(cls(_version(name, table, **parts)))

    def script(self, context: MigrationContext) -> str:
        definition, models = _typed(self.version, context), _classes(self.version)
        if context.as_sql or context.connection is None:
            return declared.alter_script(definition, models)
        return declarations.alter_script(context.connection, definition, models)

    def reverse(self) -> MigrateOperation:
        if self.before is None:
            return SuspendSearchIndex(self.version.definition.name, self.version)
        return AlterSearchIndex(self.before, self.version)

    def to_diff_tuple(self) -> tuple[Any, ...]:
        return "modify_search_index", self.version.definition.name


@Operations.register_operation("suspend_search_index")
@dataclass
class SuspendSearchIndex(IndexOperation):
    name: str
    before: Version | None = None

    @classmethod
    def suspend_search_index(cls, operations: Operations, name: str) -> None:
        """Free the table's columns to be dropped or retyped, until `alter_search_index`."""
        operations.invoke(cls(name))

    def script(self, context: MigrationContext) -> str:
        return declared.suspend_script(self.name)

    def reverse(self) -> MigrateOperation:
        return AlterSearchIndex(self.before) if self.before else super().reverse()

    def to_diff_tuple(self) -> tuple[Any, ...]:
        return "suspend_search_index", self.name


@Operations.register_operation("grant_search_index")
@dataclass
class GrantSearchIndex(IndexOperation):
    name: str
    role: str

    @classmethod
    def grant_search_index(cls, operations: Operations, name: str, role: str) -> None:
        operations.invoke(cls(name, role))

    def script(self, context: MigrationContext) -> str:
        return declared.grant_script(self.name, self.role)

    def reverse(self) -> MigrateOperation:
        return RevokeSearchIndex(self.name, self.role)

    def to_diff_tuple(self) -> tuple[Any, ...]:
        return "grant_search_index", self.name, self.role


@Operations.register_operation("revoke_search_index")
@dataclass
class RevokeSearchIndex(IndexOperation):
    name: str
    role: str

    @classmethod
    def revoke_search_index(cls, operations: Operations, name: str, role: str) -> None:
        operations.invoke(cls(name, role))

    def script(self, context: MigrationContext) -> str:
        return declared.revoke_script(self.name, self.role)

    def reverse(self) -> MigrateOperation:
        return GrantSearchIndex(self.name, self.role)

    def to_diff_tuple(self) -> tuple[Any, ...]:
        return "revoke_search_index", self.name, self.role


@Operations.register_operation("upgrade_search_index")
@dataclass
class UpgradeSearchIndex(MigrateOperation):
    name: str
    version: Version | None = None  # Only a script needs this and the next.
    renamed: Mapping[str, str] = field(default_factory=dict)  # columns of the table, since the index was made

    @classmethod
    def upgrade_search_index(cls, operations: Operations, name: str, table: str | None = None, **parts: Any) -> None:
        """Make an index what this release of sqlir would make. It passes over one that is absent or up to date."""
        renamed = parts.pop("renamed", {})
        operations.invoke(cls(name, _version(name, table, **parts) if table else None, renamed))

    def reverse(self) -> MigrateOperation:
        return KeepSearchIndex(self)

    def to_diff_tuple(self) -> tuple[Any, ...]:
        return "upgrade_search_index", self.name


@dataclass
class KeepSearchIndex(MigrateOperation):
    """The downgrade of an upgrade is nothing: only an older sqlir could make the older index."""

    upgrade: UpgradeSearchIndex

    def reverse(self) -> MigrateOperation:
        return self.upgrade


@Operations.implementation_for(UpgradeSearchIndex)
def _upgrade(operations: Operations, operation: UpgradeSearchIndex) -> None:
    context = operations.get_context()
    if context.dialect.name == "postgresql":
        with _as_command_errors():
            (_write_upgrade if context.as_sql else _execute_upgrade)(context, operation)


def _execute_upgrade(context: MigrationContext, operation: UpgradeSearchIndex) -> None:
    connection = context.connection
    assert connection is not None
    if operation.name not in lookup.index_names(connection):
        return
    with lifecycle.transaction(connection):
        index = installed.read_working(connection, operation.name)
    if index.is_of_this_release:
        return
    steps = upgrading.steps_for(index)
    # Searches go on only if the steps commit one by one. A transaction that Alembic did not begin is not ours to end.
    with contextlib.nullcontext() if context._in_external_transaction else context.autocommit_block():
        connection = context.connection or connection
        with lifecycle.transaction(connection):
            install(connection)
        upgrading.replace(connection, operation.name, steps)


def _write_upgrade(context: MigrationContext, operation: UpgradeSearchIndex) -> None:
    if operation.version is None:
        raise SqlirError(f"with --sql, upgrading {operation.name} needs its definition: let autogenerate write it")
    definition = operation.version.definition
    present = installed.with_columns(definition, {name: name for name in definition.columns} | dict(operation.renamed))
    with context.autocommit_block():
        for step in replacing.steps(definition, _classes(operation.version), present):
            _write(context, replacing.if_present(operation.name, step))


@contextlib.contextmanager
def _as_command_errors() -> Iterator[None]:
    """Alembic shows these as one line."""
    try:
        yield
    except SqlirError as error:
        raise CommandError(str(error)) from None


@Operations.implementation_for(IndexOperation)
def run(operations: Operations, operation: IndexOperation) -> None:
    context = operations.get_context()
    if context.dialect.name != "postgresql":
        return
    with _as_command_errors():
        if context.as_sql:
            _write(context, operation.script(context))
        else:
            _execute(operations.get_bind(), operation, context)


def _execute(connection: sa.Connection, operation: IndexOperation, context: MigrationContext) -> None:
    with lifecycle.transaction(connection):
        install(connection)
        lifecycle.run(connection, operation.script(context))


def _write(context: MigrationContext, script: str) -> None:
    """op.execute would read colons as parameters, and change tabs and percent signs."""
    if context not in _has_install_script:
        _has_install_script.add(context)
        context.impl.static_output(install_script())
    context.impl.static_output(compiler.as_one_statement(script))


def _version(
    name: str,
    table: str,
    *,
    key: Sequence[Column],
    fields: Sequence[Field],
    filters: Sequence[Column] = (),
    scope: Column | None = None,
    schema: str | None = None,
    analyzer: str = "english",
    stop_words: Sequence[str] = (),
    language_column: str | None = None,
    models: Sequence[dict[str, Any]] = (),
) -> Version:
    parts = (tuple(key), tuple(fields), schema, tuple(filters), scope, analyzer, tuple(stop_words))
    return Version(Definition(name, table, *parts, language_column=language_column), tuple(models))


def _typed(version: Version, context: MigrationContext) -> Definition:
    if context.as_sql or context.connection is None:
        return version.definition
    return catalog.resolve(context.connection, declarations.request(version.definition))


def _classes(version: Version) -> list[type[Model]]:
    return [stored.from_json(json.dumps(formula)) for formula in version.models]
