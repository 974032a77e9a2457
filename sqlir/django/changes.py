"""What a migration can do to an index: on the database, or as a script for `sqlmigrate`."""

import contextlib
from collections.abc import Collection
from dataclasses import replace

import sqlalchemy as sa
from django.db.backends.base.base import BaseDatabaseWrapper

from sqlir import compiler, lifecycle
from sqlir.compiler import declared
from sqlir.database import catalog, foreign_keys, lookup, run_script
from sqlir.definition import Definition, Field
from sqlir.django.connections import borrowed, separate_engine
from sqlir.django.index import BoundIndex
from sqlir.errors import SqlirError
from sqlir.install import install, install_script
from sqlir.lifecycle import altering, declarations
from sqlir.lifecycle.declarations import Declaration
from sqlir.models import stored
from sqlir.quoting import ident

_PLAN_SCHEMA = "sqlir_plan"


class Changes:
    """Makes each change in the migration's transaction."""

    def __init__(self, connection: BaseDatabaseWrapper) -> None:
        self.connection = connection

    def create(self, index: BoundIndex, concurrently: bool = False) -> None:
        """An index of that name that is on the same table already gets the declared definition."""
        with borrowed(self.connection) as connection:
            exists = index.name in lookup.index_names(connection)
            if exists:
                _refuse_other_table(connection, index.definition)
            elif not concurrently:
                declarations.create(connection, _declaration(index))
                return
        if not exists:
            with separate_engine(self.connection) as engine:
                lifecycle.create(engine, declarations.request(index.definition))
        self.alter(index)

    def alter(self, index: BoundIndex, former_readers: Collection[str] = ()) -> None:
        """Only a script needs `former_readers`: the database has a record of them."""
        with borrowed(self.connection) as connection:
            act = declarations.alter if index.name in lookup.index_names(connection) else declarations.create
            act(connection, _declaration(index))

    def suspend(self, name: str) -> None:
        self._run(name, declared.suspend_script(name))

    def related_readers(self, table: str, column: str | None = None) -> list[Definition]:
        """The indexes that reach this table from another. A migration may not know their models."""
        with borrowed(self.connection) as connection:
            names = foreign_keys.related_readers(connection, self.connection.ops.quote_name(table), column)
            return [declarations.current_definition(connection, name) for name in names]

    def resume(self, definition: Definition) -> None:
        """Builds a suspended index again as it was."""
        with borrowed(self.connection) as connection:
            steps = altering.alter_steps(connection, declarations.request(definition), None)
        self._run(definition.name, "\n".join(steps))

    def drop(self, name: str) -> None:
        self._run(name, compiler.drop_script(name))

    def copy_synonyms(self, source: str, target: str) -> None:
        copy = f"insert into {ident(target)}.synonyms select * from {ident(source)}.synonyms on conflict do nothing;"
        self._run(source, copy)

    def _run(self, name: str, script: str) -> None:
        """Like Django's DROP INDEX IF EXISTS, it passes over an index that was dropped by hand."""
        with borrowed(self.connection) as connection:
            if name in lookup.index_names(connection):
                install(connection)
                lifecycle.run(connection, script)


class Scripts(Changes):
    """Collects each change as one statement, after the installation of sqlir."""

    def __init__(self, connection: BaseDatabaseWrapper, statements: list[str]) -> None:
        super().__init__(connection)
        self._statements = statements
        self._has_install_script = False

    def create(self, index: BoundIndex, concurrently: bool = False) -> None:
        declaration = _declaration(index)
        self._run(index.name, declared.create_script(self._typed(index), declaration.models, declaration.readers))

    def alter(self, index: BoundIndex, former_readers: Collection[str] = ()) -> None:
        declaration = _declaration(index)
        grants = [
            declared.revoke_script(index.name, role) for role in former_readers if role not in declaration.readers
        ]
        grants += [declared.grant_script(index.name, role) for role in declaration.readers]
        script = declared.alter_script(self._typed(index), declaration.models)
        self._run(index.name, "\n".join([script, *grants]))

    def _run(self, name: str, script: str) -> None:
        if not self._has_install_script:
            self._has_install_script = True
            self._statements.append(install_script())
        self._statements.append(compiler.as_one_statement(script))

    def _typed(self, index: BoundIndex) -> Definition:
        """The table may not exist yet, or have other types. So they are read from a stand-in that is rolled back."""
        columns = []
        for field in dict.fromkeys(index.fields_read):
            parameters = field.db_parameters(self.connection)
            collate = f" collate {ident(str(collation))}" if (collation := parameters.get("collation")) else ""
            columns.append(f"{ident(str(field.column))} {parameters['type']}{collate}")
        # A related field needs no types. An empty text stands in for it.
        fields = index.definition.fields
        stand_in = replace(
            index.definition,
            schema=_PLAN_SCHEMA,
            fields=tuple(Field(field.name, expression="''::text") if field.path else field for field in fields),
        )
        with borrowed(self.connection) as connection, contextlib.closing(connection.begin_nested()):
            run_script(
                connection, f"create schema {_PLAN_SCHEMA}; create table {stand_in.source} ({', '.join(columns)})"
            )
            typed = catalog.resolve(connection, declarations.request(stand_in))
        fields = tuple(field if field.path else found for field, found in zip(fields, typed.fields, strict=True))
        return replace(typed, schema=index.definition.schema, fields=fields)


def _declaration(index: BoundIndex) -> Declaration:
    return Declaration(index.definition, tuple(index.index.readers), tuple(map(stored.from_json, index.index.formulas)))


def _refuse_other_table(connection: sa.Connection, definition: Definition) -> None:
    install(connection)
    _, schema, table = catalog.find_table(connection, definition.source)
    source = declarations.source_of(connection, definition.name)
    if source is not None and source != (schema, table):
        raise SqlirError(f"the index {definition.name} is on the table {source[1]}: give this one another name")
