"""An index, declared beside a model or reflected from a database."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import sqlalchemy as sa

from sqlir import lifecycle
from sqlir.database import catalog, lookup
from sqlir.definition import Column, Definition
from sqlir.errors import SqlirError
from sqlir.lifecycle import declarations
from sqlir.lifecycle.declarations import Declaration
from sqlir.models import Model
from sqlir.orm import members, relationships
from sqlir.orm.functions import Functions
from sqlir.orm.members import Member

Bind = sa.Engine | sa.Connection

_INFO_KEY = "sqlir.indexes"


class Index(Functions):
    """A full-text index on columns of one table, or on labelled expressions over them.

    Declaring it makes it a part of the table's metadata, for `create_all`, `drop_all` and Alembic.
    """

    declaration: Declaration
    """Its columns have no types yet: those come from the database, or from Alembic's operations."""

    def __init__(
        self,
        name: str,
        *fields: sa.SQLColumnExpression[Any],
        weights: Mapping[Any, float] | None = None,
        key: Member | Sequence[Member] = (),
        filters: Member | Sequence[Member] = (),
        scope: Member | None = None,
        analyzer: str = "english",
        stop_words: Sequence[str] = (),
        readers: Sequence[str] = (),
        models: Sequence[type[Model]] = (),
        html: Member | Sequence[Member] = (),
        language_column: Member | None = None,
        related: Mapping[str, Any] | None = None,
    ) -> None:
        if not fields:
            raise SqlirError(f"the index {name} has no field: name a column that holds text")
        table = members.table_of(fields)
        keys = [members.column(each, table) for each in _listed(key)] or list(table.primary_key)
        filter_columns = dict(members.filter_column(each, table) for each in _listed(filters))
        scope_column = None if scope is None else members.column(scope, table)
        paths = {field: relationships.path_of(field, given, table) for field, given in (related or {}).items()}
        definition = Definition(
            name=name,
            schema=table.schema and str(table.schema),
            table=str(table.name),
            keys=tuple(Column(str(each.name), "") for each in keys),
            fields=members.fields(fields, weights or {}, _listed(html), paths),
            filters=tuple(filter_columns),
            scope=None if scope_column is None else Column(str(scope_column.name), ""),
            analyzer=analyzer,
            stop_words=tuple(_listed(stop_words)),
            language_column=None if language_column is None else str(members.column(language_column, table).name),
        )
        by_name = {column.name: element for column, element in filter_columns.items()}
        super().__init__(definition, lambda: members.entity_of(fields, table), table, keys, by_name, scope_column)
        self.declaration = Declaration(definition, tuple(_listed(readers)), tuple(_listed(models)))
        self._join_metadata()

    @classmethod
    def reflect(cls, bind: Bind, name: str, entity: Any = None) -> Self:
        """Open an index that was made elsewhere. Searches give rows of `entity`, by default the reflected table."""
        with connected(bind) as connection:
            stored = catalog.read_definition(connection, name)
            current = declarations.current_definition(connection, name)
            tables = {(t.schema or connection.dialect.default_schema_name, t.name): t for t in _tables_of(entity)}
            table = tables.get((current.schema, current.table))
            if entity is None:
                schema = None if current.schema == connection.dialect.default_schema_name else current.schema
                table = entity = sa.Table(current.table, sa.MetaData(), schema=schema, autoload_with=connection)
            elif table is None:
                raise SqlirError(f"the index {name} is on {current.source}: give that table, or a class mapped to it")
        columns = {each.name: each for each in table.columns}
        filters = [
            (known, now)
            for known, now in zip(stored.filters, current.filters, strict=True)
            if now not in current.computed_filters
        ]
        index = cls.__new__(cls)
        Functions.__init__(
            index,
            replace(current, fields=stored.fields),
            lambda: entity,
            table,
            [members.column(each.name, table) for each in current.keys],
            {known.name: columns[now.name] for known, now in filters if now.name in columns},
            members.column(current.scope.name, table) if current.scope else None,
        )
        index.declaration = Declaration(current)
        return index

    def create(self, bind: Bind, checkfirst: bool = False) -> None:
        """Build the index: with an Engine beside writers, with a Connection inside its transaction."""
        with connected(bind) as connection:
            declaration = self._translated(connection)
            if checkfirst and self._exists(connection, declaration.definition):
                if declarations.source_of(connection, declaration.definition.name) is None:
                    declarations.alter(connection, declaration)  # Its table was dropped with CASCADE.
                return
            if isinstance(bind, sa.Connection):
                declarations.create(connection, declaration)
                return
        lifecycle.create(bind, declarations.request(declaration.definition))
        self.alter(bind)

    def alter(self, bind: Bind) -> None:
        """Make the index in the database what is declared here. Grants and users' views on it stay."""
        with connected(bind) as connection:
            declarations.alter(connection, self._translated(connection))

    def drop(self, bind: Bind, checkfirst: bool = False) -> None:
        with connected(bind) as connection:
            definition = self._translated(connection).definition
            if not checkfirst or self._exists(connection, definition):
                declarations.drop(connection, definition.name)

    def __repr__(self) -> str:
        return f"<sqlir.Index {self.name} on {self.table.fullname}>"

    def _join_metadata(self) -> None:
        metadata = self.table.metadata
        if any(index.name == self.name for index in declared_in(metadata)):
            raise SqlirError(f"the index {self.name} is declared twice in one MetaData: give each its own name")
        metadata.info.setdefault(_INFO_KEY, {})[self.name] = self
        sa.event.listen(metadata, "after_create", self._after_create)  # The tables may have existed already.
        for table in self._tables():
            sa.event.listen(table, "after_create", self._after_create)
            sa.event.listen(table, "before_drop", self._before_drop)

    def _tables(self) -> list[sa.Table]:
        """Its own, and the related ones."""
        related = {(link.join.schema, link.join.table) for link in self.declaration.definition.links}
        tables = self.table.metadata.tables.values()
        return [table for table in tables if table is self.table or (table.schema, table.name) in related]

    def _after_create(self, _: object, connection: sa.Connection, **__: Any) -> None:
        if is_postgresql(connection) and self in declared_in(self.table.metadata):
            has_table = sa.inspect(connection).has_table
            if all(has_table(table.name, connection.schema_for_object(table)) for table in self._tables()):
                self.create(connection, checkfirst=True)

    def _before_drop(self, _: object, connection: sa.Connection, **__: Any) -> None:
        if is_postgresql(connection):
            self.drop(connection, checkfirst=True)

    def _translated(self, connection: sa.Connection) -> Declaration:
        names = connection.get_execution_options().get("schema_translate_map") or {}
        definition = self.declaration.definition.with_schemas(lambda schema: names.get(schema, schema))
        return replace(self.declaration, definition=replace(definition, name=names.get(self.name) or self.name))

    @staticmethod
    def _exists(connection: sa.Connection, definition: Definition) -> bool:
        if definition.name not in lookup.index_names(connection):
            return False
        source = declarations.source_of(connection, definition.name)
        wanted = catalog.find_relation(connection, definition.schema, definition.table)
        if source and catalog.find_relation(connection, *source) != wanted:
            raise SqlirError(
                f"the index {definition.name} is on the table {'.'.join(source)}: give this one another name"
            )
        return True


def declared_in(metadata: sa.MetaData) -> list[Index]:
    indexes: Sequence[Index] = metadata.info.get(_INFO_KEY, {}).values()
    return [index for index in indexes if metadata.tables.get(index.table.key) is index.table]


def is_postgresql(connection: object) -> bool:
    """An application may run some tests on SQLite, or print its DDL through a mock engine."""
    return isinstance(connection, sa.Connection) and connection.dialect.name == "postgresql"


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | set | frozenset) else [given]


def _tables_of(entity: Any) -> list[sa.Table]:
    return [] if entity is None else [entity] if isinstance(entity, sa.Table) else list(sa.inspect(entity).tables)


@contextlib.contextmanager
def connected(bind: Bind) -> Iterator[sa.Connection]:
    if isinstance(bind, sa.Connection):
        with lifecycle.transaction(bind):
            yield bind
    elif isinstance(bind, sa.Engine):
        with bind.execution_options(isolation_level="READ COMMITTED").begin() as connection:
            yield connection
    else:
        raise SqlirError(
            f"{type(bind).__name__} is no Engine or Connection: use session.connection(), or run_sync with asyncio"
        )
