"""Giving an index another definition. Synonyms, grants, own models and users' views stay."""

from collections.abc import Mapping
from dataclasses import replace

import sqlalchemy as sa

from sqlir import compiler
from sqlir.callbacks import Progress
from sqlir.compiler import replacing
from sqlir.database import catalog
from sqlir.definition import Definition
from sqlir.install import install
from sqlir.lifecycle import installed, upgrading
from sqlir.lifecycle.sessions import Bind, run, session, transaction
from sqlir.quoting import ident

_TRIAL = "sqlir_retyped"


def alter(
    bind: Bind, request: catalog.Request, retyped: Mapping[str, str] | None = None, progress: Progress | None = None
) -> None:
    """With an Engine, the index is built anew beside the old one, if it must be built at all.

    `retyped` gives columns of the table new types, each as it would follow `ALTER COLUMN ... TYPE`. All is then one
    transaction, for which the table's writers and readers wait.
    """
    with session(bind, progress) as connection:
        with transaction(connection):
            installed.read_own(connection, request.name)
            steps = alter_steps(connection, request, retyped)
            install(connection)
        upgrading.replace(connection, request.name, steps)


def alter_steps(connection: sa.Connection, request: catalog.Request, retyped: Mapping[str, str] | None) -> list[str]:
    """The statements of `alter`, for an installation that is up to date."""
    models = installed.read(connection, request.name).models
    if not retyped:
        return replacing.steps(catalog.resolve(connection, request), models)
    changes = ", ".join(f"alter {ident(column)} type {written}\n" for column, written in retyped.items())
    definition = _resolve_after(connection, request, changes)
    suspend = compiler.call("suspend_index", request.name)
    script = "\n".join([suspend, f"alter table {definition.source} {changes};", *replacing.steps(definition, models)])
    return [compiler.as_one_statement(script)]


def _resolve_after(connection: sa.Connection, request: catalog.Request, changes: str) -> Definition:
    """The new types are read from an empty copy of the table."""
    _, schema, table = catalog.find_table(connection, request.table)
    copy = f"{_TRIAL}.{ident(table)}"
    with catalog.rolled_back(connection):
        run(
            connection,
            f"create schema {_TRIAL}; create table {copy} (like {ident(schema)}.{ident(table)} including indexes);"
            f"alter table {copy} {changes}",
        )
        return replace(catalog.resolve(connection, replace(request, table=copy)), schema=schema)
