"""Groups in migrations: their operations, how those are found, and how they are written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa
from alembic.autogenerate import comparators, renderers
from alembic.autogenerate.api import AutogenContext
from alembic.operations import MigrateOperation, Operations
from alembic.operations.ops import UpgradeOps
from alembic.runtime.migration import MigrationContext
from alembic.util import DispatchPriority

from sqlir import compiler
from sqlir.alembic.operations import DropSearchIndex, IndexOperation
from sqlir.alembic.render import prefix
from sqlir.alembic.types import typed
from sqlir.compiler.groups import GroupDefinition, drop_group_script, group_script, member_names, scope_type
from sqlir.database.groups import stored_groups
from sqlir.lifecycle import groups
from sqlir.orm.group import Group, groups_in
from sqlir.orm.index import declared_in


@Operations.register_operation("create_search_group")
@dataclass
class CreateSearchGroup(IndexOperation):
    group: GroupDefinition
    readers: tuple[str, ...] = ()
    before: GroupDefinition | None = None

    @classmethod
    def create_search_group(
        cls,
        operations: Operations,
        name: str,
        members: Sequence[str],
        scope_type: str | None = None,
        readers: Sequence[str] = (),
    ) -> None:
        """Make a group, or give it these members. Only --sql needs `scope_type`."""
        operations.invoke(cls(GroupDefinition(name, member_names(name, members), scope_type), tuple(readers)))

    def script(self, context: MigrationContext) -> str:
        group = self.group
        if not context.as_sql and context.connection is not None:
            group = groups.resolve(context.connection, group.name, group.members)
        grants = [compiler.grant_script(name, role) for role in self.readers for name in (group.name, *group.members)]
        return "\n".join([group_script(replace(group, is_declared=True)), *grants])

    def reverse(self) -> MigrateOperation:
        if self.before is None:
            return DropSearchGroup(self.group)
        return CreateSearchGroup(self.before, before=self.group)

    def to_diff_tuple(self) -> tuple[Any, ...]:
        return "modify_search_group" if self.before else "add_search_group", self.group.name


@Operations.register_operation("drop_search_group")
@dataclass
class DropSearchGroup(IndexOperation):
    group: GroupDefinition

    @classmethod
    def drop_search_group(cls, operations: Operations, name: str) -> None:
        operations.invoke(cls(GroupDefinition(name, ())))

    def script(self, context: MigrationContext) -> str:
        return drop_group_script(self.group.name)

    def reverse(self) -> MigrateOperation:
        return CreateSearchGroup(self.group)

    def to_diff_tuple(self) -> tuple[Any, ...]:
        return "remove_search_group", self.group.name


@comparators.dispatch_for("schema", qualifier="postgresql", priority=DispatchPriority.LAST)
def _compare_groups(context: AutogenContext, upgrade: UpgradeOps, _: set[str | None]) -> None:
    """It runs after the comparison of indexes, so a group goes before its members and comes after them."""
    connection = context.connection
    assert connection is not None
    metadatas = [context.metadata] if isinstance(context.metadata, sa.MetaData) else context.metadata or []
    wanted = {group.name: group for metadata in metadatas for group in groups_in(metadata)}
    existing = {name: groups.read(connection, name) for name in stored_groups(connection)}
    # A group of none of these indexes is another application's.
    indexes = {index.name for metadata in metadatas for index in declared_in(metadata)}
    indexes |= {operation.name for operation in upgrade.ops if isinstance(operation, DropSearchIndex)}
    for name, group in existing.items():
        if group.is_declared and name not in wanted and indexes & set(group.members):
            upgrade.ops.insert(0, DropSearchGroup(group))
    for name, declared in sorted(wanted.items()):
        group, current = _definition(connection, declared), existing.get(name)
        if (
            current is None
            or (current.members, current.scope_type) != (group.members, group.scope_type)
            or not all(groups.may_use(connection, name, role) for role in declared.readers)
        ):
            upgrade.ops.append(CreateSearchGroup(group, declared.readers, current))


def _definition(connection: sa.Connection, group: Group) -> GroupDefinition:
    members = [typed(connection, each.declaration.definition, each.table, each.filters, ()) for each in group.members]
    return GroupDefinition(group.name, group.member_names, scope_type(group.name, members))


@renderers.dispatch_for(CreateSearchGroup)
def _create(context: AutogenContext, op: CreateSearchGroup) -> str:
    options = {"scope_type": op.group.scope_type, "readers": list(op.readers)}
    written = "".join(f", {name}={value!r}" for name, value in options.items() if value)
    return f"{prefix(context)}create_search_group({op.group.name!r}, {list(op.group.members)!r}{written})"


@renderers.dispatch_for(DropSearchGroup)
def _drop(context: AutogenContext, op: DropSearchGroup) -> str:
    return f"{prefix(context)}drop_search_group({op.group.name!r})"
