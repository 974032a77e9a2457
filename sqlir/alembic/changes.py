"""What Alembic's own operations are about to do to tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from alembic.operations.ops import AlterColumnOp, DropColumnOp, DropTableOp, ModifyTableOps, UpgradeOps

from sqlir.definition import Definition

TableName = tuple[str | None, str]


class TableChanges:
    def __init__(self, upgrade: UpgradeOps, default_schema: str | None) -> None:
        self._upgrade, self._default_schema = upgrade, default_schema
        self.dropped = {self._table(op) for op in upgrade.ops if isinstance(op, DropTableOp)}
        self.retyped: dict[TableName, set[str]] = defaultdict(set)
        self._removed: dict[TableName, set[str]] = defaultdict(set)
        for table in upgrade.ops:
            for op in table.ops if isinstance(table, ModifyTableOps) else ():
                if isinstance(op, DropColumnOp):
                    self._removed[self._table(op)].add(op.column_name)
                elif isinstance(op, AlterColumnOp) and op.modify_type is not None:
                    self.retyped[self._table(op)].add(op.column_name)

    def are_blocked_by(self, definition: Definition) -> bool:
        """PostgreSQL refuses to drop or retype what an index reads."""
        return self._affects(definition.schema, definition.table, definition.columns) or any(
            self._affects(link.join.schema, link.join.table, link.read_columns) for link in definition.links
        )

    def _affects(self, schema: str | None, name: str, columns: Iterable[str]) -> bool:
        table = schema or self._default_schema, name
        return table in self.dropped or not (self.retyped[table] | self._removed[table]).isdisjoint(columns)

    def keep(self, is_kept: Callable[[TableName], bool]) -> bool:
        """Takes back the dropping of tables, and of their indexes. Tells whether there was any."""
        kept = set(filter(is_kept, self.dropped))
        self.dropped -= kept
        self._upgrade.ops[:] = [
            op
            for op in self._upgrade.ops
            if not (isinstance(op, DropTableOp | ModifyTableOps) and self._table(op) in kept)
        ]
        return bool(kept)

    def _table(self, op: DropTableOp | ModifyTableOps | DropColumnOp | AlterColumnOp) -> TableName:
        return op.schema or self._default_schema, op.table_name
