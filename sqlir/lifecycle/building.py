"""Reading a source into a new index."""

import contextlib

import sqlalchemy as sa

from sqlir import compiler
from sqlir.callbacks import Progress
from sqlir.database import catalog, lookup
from sqlir.definition import Definition, store_of
from sqlir.errors import SqlirError
from sqlir.install import install
from sqlir.lifecycle import installed
from sqlir.lifecycle.maintenance import ask_as_owner
from sqlir.lifecycle.progress import reporting
from sqlir.lifecycle.sessions import run, session, transaction


def create(engine: sa.Engine, request: catalog.Request, progress: Progress | None = None) -> Definition:
    """Build an index beside writers. Until the last seconds it is one transaction, which leaves nothing if it fails."""
    name, store = request.name, store_of(request.name)
    with session(engine, progress) as connection:
        with transaction(connection):
            definition = catalog.resolve(connection, request)
            _drop_unfinished(connection, name)
        with transaction(connection):
            install(connection)
            run(connection, compiler.schema_script(definition))
            ask_as_owner(connection, name, f"select {store}.build()")
            run(connection, compiler.call("restore_triggers", name))
            ours = _schema_id(connection, name)
        try:
            with transaction(connection):
                run(connection, compiler.call("hold_index", name))
                if _schema_id(connection, name) != ours:
                    raise SqlirError(f"another session replaced the index {name} meanwhile: see `sqlir list`")
                if _is_unfinished(connection, name):  # Else a rebuild came first.
                    ask_as_owner(connection, name, f"select {store}.catch_up(); select {store}.finish()")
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


def _schema_id(connection: sa.Connection, name: str) -> int | None:
    query = sa.text("select oid from pg_catalog.pg_namespace where nspname = :name")
    return connection.execute(query, {"name": name}).scalar()


def _is_unfinished(connection: sa.Connection, name: str) -> bool:
    """Whether the index has never been ready, as after a client died between the two transactions of `create`."""
    query = f"select analyzer_fingerprint is null and not is_ready from {store_of(name)}.state"
    return ask_as_owner(connection, name, query) in ("t", "true")


def _drop_unfinished(connection: sa.Connection, name: str) -> None:
    if name not in lookup.index_names(connection):
        return
    index = installed.read(connection, name)
    if index.is_owned and index.source and index.is_of_this_release and _is_unfinished(connection, name):
        run(connection, compiler.call("hold_index", name))
        if _is_unfinished(connection, name):  # Its maker may have been alive.
            run(connection, compiler.drop_script(name))
