"""Indexes that an application declares in its metadata: making them, and reading back what they are now."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from sqlir import compiler, lifecycle
from sqlir.compiler import declared
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import catalog, execute
from sqlir.definition import Column, ComputedColumn, Definition, Field, store_of
from sqlir.install import install
from sqlir.models import Model

# A string, the name of a type or function, or else (captured) a name that may be a column's.
_TOKEN = re.compile(r"""'(?:[^']|'')*'|::\s*\w+|\w+\(|("(?:[^"]|"")+"|\w+)""")


@dataclass(frozen=True)
class Declaration:
    definition: Definition
    readers: tuple[str, ...] = ()
    models: tuple[type[Model], ...] = ()


@dataclass(frozen=True)
class Record:
    """What was last declared for an index. Grants and models that were added by hand are not in it."""

    is_declared: bool
    readers: tuple[str, ...]
    models: tuple[str, ...]


def create(connection: sa.Connection, declaration: Declaration) -> None:
    definition = catalog.resolve(connection, request(declaration.definition))
    install(connection)
    lifecycle.run(connection, declared.create_script(definition, declaration.models, declaration.readers))


def alter(connection: sa.Connection, declaration: Declaration) -> None:
    definition = catalog.resolve(connection, request(declaration.definition))
    install(connection)
    former = set(read_record(connection, definition.name).readers) - set(declaration.readers)
    scripts = [
        declared.alter_script(definition, declaration.models),
        *(declared.revoke_script(definition.name, role) for role in sorted(former)),
        *(declared.grant_script(definition.name, role) for role in declaration.readers),
    ]
    lifecycle.run(connection, "\n".join(scripts))
    lifecycle.compile_own_models(connection, definition.name)


def drop(connection: sa.Connection, name: str) -> None:
    install(connection)
    lifecycle.run(connection, compiler.drop_script(name))


@contextlib.contextmanager
def transaction(connection: sa.Connection) -> Iterator[None]:
    """The caller's, or one of our own if the connection is in autocommit. Reading the catalog takes savepoints."""
    if not connection.connection.autocommit:
        yield
        return
    connection.exec_driver_sql("begin isolation level read committed")
    try:
        yield
    except BaseException:
        connection.exec_driver_sql("rollback")
        raise
    connection.exec_driver_sql("commit")


def request(definition: Definition) -> catalog.Request:
    """The definition by names alone, so that the catalog supplies the types."""
    return catalog.Request(
        definition.name,
        definition.source,
        definition.fields,
        [key.name for key in definition.keys],
        definition.filters,
        definition.scope.name if definition.scope else None,
        definition.analyzer,
        definition.stop_words,
        definition.segmenter,
    )


def read_record(connection: sa.Connection, name: str) -> Record:
    """Empty for another role's index."""
    table = f"{store_of(name)}.declared"
    is_ours = sa.text("select pg_has_role(nspowner, 'usage') from pg_catalog.pg_namespace where nspname = :name")
    if not connection.scalar(is_ours, {"name": name}):
        return Record(False, (), ())
    query = f'select kind, name from {table} order by name collate "C"'
    rows = execute(connection, query).all()
    readers, models = (tuple(value for kind, value in rows if kind == wanted) for wanted in ("reader", "model"))
    return Record(any(kind == "index" for kind, _ in rows), readers, models)


def formulas(connection: sa.Connection, name: str) -> dict[str, Any]:
    """Users' own models, as the index stores them, by name."""
    stored = connection.execute(sa.text(f"select {RUNTIME}.own_models(:name)::text"), {"name": name}).scalar_one()
    return dict(json.loads(stored))


def source_of(connection: sa.Connection, name: str) -> tuple[str, str] | None:
    """The schema and name that the index's table has today. None if it is gone, or the index is suspended."""
    query = sa.text(f"""
        select n.nspname, c.relname from pg_catalog.pg_class c
        join pg_catalog.pg_namespace n on n.oid = c.relnamespace
        where c.oid = {RUNTIME}.source_of(:name) and cardinality({RUNTIME}.present_columns(:name)) > 0
    """)
    row = connection.execute(query, {"name": name}).first()
    return (row.nspname, row.relname) if row else None


def current_definition(connection: sa.Connection, name: str) -> Definition:
    """The stored definition, with the names that its table and columns have today."""
    source = source_of(connection, name)
    if source is None:
        query = f"select definition::text from {store_of(name)}.state"
        stored_text = execute(connection, query).scalar_one()
        return Definition.from_json(stored_text)
    stored = catalog.read_definition(connection, name)
    present = connection.execute(sa.text(f"select {RUNTIME}.present_columns(:name)"), {"name": name}).scalar_one()
    names = dict(zip(stored.columns, present, strict=True))

    def computed(expression: str, columns: tuple[str, ...]) -> dict[str, Any]:
        renamed = {old: names[old] for old in columns if names[old] != old}
        return {
            "expression": _with_names(expression, renamed, connection.dialect),
            "columns": tuple(sorted(names[old] for old in columns)),
        }

    def column(stored: Column) -> Column:
        if isinstance(stored, ComputedColumn):
            return replace(stored, **computed(stored.expression, stored.columns))
        return replace(stored, name=names[stored.name])

    def field(stored: Field) -> Field:
        if stored.expression is None:
            return replace(stored, name=names[stored.name])
        return replace(stored, **computed(stored.expression, stored.columns))

    return replace(
        stored,
        schema=source[0],
        table=source[1],
        keys=tuple(map(column, stored.keys)),
        fields=tuple(map(field, stored.fields)),
        filters=tuple(map(column, stored.filters)),
        scope=stored.scope and column(stored.scope),
    )


def _with_names(expression: str, renamed: Mapping[str, str], dialect: sa.Dialect) -> str:
    """The expression as SQLAlchemy would write it for the renamed columns."""
    quote = type(dialect)(paramstyle="named").identifier_preparer.quote  # type: ignore[call-arg]

    def rename(token: re.Match[str]) -> str:
        written = token[1] or ""
        name = written[1:-1].replace('""', '"') if written.startswith('"') else written.lower()
        return quote(renamed[name]) if name in renamed else token[0]

    return _TOKEN.sub(rename, expression)
