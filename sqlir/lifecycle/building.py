"""Reading a source into an index, for the first time or again."""

import contextlib

import sqlalchemy as sa

from sqlir import compiler
from sqlir.callbacks import Progress
from sqlir.database import catalog, execute, lookup
from sqlir.definition import Definition, store_of
from sqlir.errors import SqlirError
from sqlir.install import install
from sqlir.lifecycle.locks import hold, run_patiently
from sqlir.lifecycle.maintenance import vacuum
from sqlir.lifecycle.ownership import owns, require_owner
from sqlir.lifecycle.progress import reporting
from sqlir.lifecycle.sessions import call_each, run, session, transaction
from sqlir.lifecycle.upgrading import refresh


def create(engine: sa.Engine, request: catalog.Request, progress: Progress | None = None) -> Definition:
    """Build an index beside writers. Until the last seconds it is one transaction, which leaves nothing if it fails."""
    name = request.name
    with session(engine, progress) as connection:
        with transaction(connection):
            definition = catalog.resolve(connection, request)
            _drop_unfinished(connection, name)
        with transaction(connection):
            install(connection)
            run(connection, compiler.schema_script(definition))
            call_each(connection, name, "build")
            _watch(connection, name)
            ours = _schema_id(connection, name)
        try:
            with transaction(connection):
                hold(connection, name)
                if _schema_id(connection, name) != ours:
                    raise SqlirError(f"another session replaced the index {name} meanwhile: see `sqlir list`")
                if _is_unfinished(connection, name):  # Else a rebuild came first.
                    call_each(connection, name, "catch_up", "finish")
        except BaseException:
            connection.invalidate()
            with contextlib.suppress(sa.exc.DBAPIError, SqlirError), engine.begin() as another:
                if _schema_id(another, name) == ours:
                    _drop_unfinished(another, name)
            raise
    return definition


def create_in_transaction(connection: sa.Connection, definition: Definition, progress: Progress | None = None) -> None:
    """Build an index. Writers of its source wait until the caller's transaction ends."""
    install(connection)
    with reporting(connection, progress):
        run(connection, compiler.create_script(definition))


def rebuild(engine: sa.Engine, name: str, progress: Progress | None = None) -> None:
    """Read the whole source again, beside writers and searches. It also puts missing triggers back."""
    with session(engine, progress) as connection:
        with transaction(connection):
            require_owner(connection, name)
            install(connection)
            refresh(connection, name)
        with transaction(connection):
            hold(connection, name)
            _watch(connection, name)
        with transaction(connection):
            hold(connection, name)
            call_each(connection, name, "build", "catch_up", "finish")
        vacuum(connection, name)


def _watch(connection: sa.Connection, name: str) -> None:
    run_patiently(connection, name, f"select {store_of(name)}.watch()")


def _schema_id(connection: sa.Connection, name: str) -> int | None:
    query = sa.text("select oid from pg_catalog.pg_namespace where nspname = :name")
    return connection.execute(query, {"name": name}).scalar()


def _is_unfinished(connection: sa.Connection, name: str) -> bool:
    """Whether the index has never been ready, as after a client died between the two transactions of `create`."""
    query = f"select analyzer_fingerprint is null and not is_ready from {store_of(name)}.state"
    return bool(execute(connection, query).scalar())


def _drop_unfinished(connection: sa.Connection, name: str) -> None:
    if name in lookup.index_names(connection) and owns(connection, name) and _is_unfinished(connection, name):
        hold(connection, name)
        if _is_unfinished(connection, name):  # Its maker may have been alive.
            run_patiently(connection, name, compiler.drop_script(name))
