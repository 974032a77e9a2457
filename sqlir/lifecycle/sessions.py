"""The connections and transactions in which an index's scripts run."""

import contextlib
from collections.abc import Iterator

import sqlalchemy as sa

from sqlir.callbacks import Progress
from sqlir.database import error_message, run_script, sqlstate
from sqlir.definition import store_of
from sqlir.errors import SqlirError
from sqlir.lifecycle.progress import reporting


@contextlib.contextmanager
def session(engine: sa.Engine, progress: Progress | None = None) -> Iterator[sa.Connection]:
    with engine.connect() as connection:
        # A build at an older snapshot would miss rows.
        connection.execution_options(isolation_level="READ COMMITTED")
        with reporting(connection, progress):
            yield connection


@contextlib.contextmanager
def transaction(connection: sa.Connection) -> Iterator[None]:
    with connection.begin():
        connection.exec_driver_sql("set local statement_timeout = 0")
        connection.exec_driver_sql("set local client_min_messages = notice")
        yield


def run(connection: sa.Connection, script: str) -> None:
    """The whole script would otherwise be part of an error's message."""
    try:
        run_script(connection, script)
    except sa.exc.DBAPIError as error:
        # Conflicts, timeouts and a lack of resources are the caller's to recognise and retry.
        if error.connection_invalidated or (sqlstate(error) or "").startswith(("40", "53", "55P03", "57")):
            raise
        raise SqlirError(error_message(error)) from error.orig


def call_each(connection: sa.Connection, name: str, *functions: str) -> None:
    for function in functions:
        run(connection, f"select {store_of(name)}.{function}()")
