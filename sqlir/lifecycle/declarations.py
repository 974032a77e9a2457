"""Indexes that an application declares in its metadata: making them, and reading back what they are now."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from sqlir import compiler
from sqlir.compiler import declared
from sqlir.database import catalog, execute
from sqlir.definition import Definition, store_of
from sqlir.errors import SqlirError
from sqlir.install import install
from sqlir.lifecycle import installed
from sqlir.lifecycle.sessions import run
from sqlir.models import Model
from sqlir.quoting import ident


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
    run(connection, declared.create_script(definition, declaration.models, declaration.readers))


def alter(connection: sa.Connection, declaration: Declaration) -> None:
    definition = catalog.resolve(connection, request(declaration.definition))
    former = set(read_record(connection, definition.name).readers) - set(declaration.readers)
    scripts = [
        alter_script(connection, definition, declaration.models),
        *(declared.revoke_script(definition.name, role) for role in sorted(former)),
        *(declared.grant_script(definition.name, role) for role in declaration.readers),
    ]
    install(connection)
    run(connection, "\n".join(scripts))


def alter_script(connection: sa.Connection, definition: Definition, models: Sequence[type[Model]]) -> str:
    """It also compiles the models that were added by hand."""
    declared_names = {*read_record(connection, definition.name).models, *(model.name for model in models)}
    by_hand = [
        model for model in installed.read(connection, definition.name).models if model.name not in declared_names
    ]
    return declared.alter_script(definition, models, by_hand)


def drop(connection: sa.Connection, name: str) -> None:
    install(connection)
    run(connection, compiler.drop_script(name))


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
        definition.language_column,
    )


def read_record(connection: sa.Connection, name: str) -> Record:
    """Empty for another role's index."""
    index = installed.read(connection, name)
    if not index.is_owned:
        return Record(False, (), ())
    table = f"{store_of(index.recorded.name)}.declared" if index.store_id else f"{ident(name)}._declared"
    # A view in its place would run the owner's code with the rights of a superuser who migrates.
    is_table = sa.text("select relkind = 'r' from pg_catalog.pg_class where oid = to_regclass(:table)")
    if not connection.scalar(is_table, {"table": table}):
        raise SqlirError(f"{table} is no longer a table: drop the index {name}, and make it again")
    rows = execute(connection, f'select kind, name from {table} order by name collate "C"').all()
    readers, models = (tuple(value for kind, value in rows if kind == wanted) for wanted in ("reader", "model"))
    return Record(any(kind == "index" for kind, _ in rows), readers, models)


def formulas(connection: sa.Connection, name: str) -> dict[str, Any]:
    """Users' own models, as the index stores them, by name."""
    return installed.read(connection, name).formulas


def source_of(connection: sa.Connection, name: str) -> tuple[str, str] | None:
    """The schema and name that the index's table has today. None if it is gone, or the index is suspended."""
    return installed.read(connection, name).source


def current_definition(connection: sa.Connection, name: str) -> Definition:
    """The stored definition, with the names that its table and columns have today."""
    index = installed.read(connection, name)
    return replace(index.present, schema=index.source[0]) if index.source else index.present
