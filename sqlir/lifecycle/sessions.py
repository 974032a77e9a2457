"""The connections and transactions in which an index's scripts run."""

import contextlib
from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from sqlir.callbacks import Progress
from sqlir.database import error_message, run_script, sqlstate
from sqlir.errors import SqlirError
from sqlir.lifecycle.progress import reporting

Bind = sa.Engine | sa.Connection


@contextlib.contextmanager
def session(bind: Bind, progress: Progress | None = None) -> Iterator[sa.Connection]:
    """The caller's connection as it is, or one of the engine's on which each `transaction` commits."""
    with contextlib.ExitStack() as stack:
        if isinstance(bind, sa.Engine):
            bind = stack.enter_context(bind.connect()).execution_options(isolation_level="AUTOCOMMIT")
        with reporting(bind, progress):
            yield bind


@contextlib.contextmanager
def transaction(connection: sa.Connection) -> Iterator[None]:
    """The caller's, or one of our own if the connection is in autocommit."""
    if not connection.connection.autocommit or connection.info.get("sqlir_began"):
        yield
        return
    # A build at an older snapshot would miss rows.
    connection.exec_driver_sql("begin isolation level read committed")
    info = connection.info
    info["sqlir_began"] = True
    try:
        connection.exec_driver_sql("set local statement_timeout = 0")
        connection.exec_driver_sql("set local client_min_messages = notice")
        yield
    except BaseException:
        if not connection.invalidated:
            connection.exec_driver_sql("rollback")
        raise
    finally:
        info.pop("sqlir_began", None)
    connection.exec_driver_sql("commit")


@contextlib.contextmanager
def own_errors() -> Iterator[None]:
    """Turns the database's refusals into SqlirError."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        # Conflicts, timeouts and a lack of resources are the caller's to recognise and retry.
        if error.connection_invalidated or (sqlstate(error) or "").startswith(("40", "53", "55P03", "57")):
            raise
        raise SqlirError(error_message(error)) from error.orig


def run(connection: sa.Connection, script: str) -> None:
    with own_errors():
        run_script(connection, script)


def run_steps(connection: sa.Connection, steps: Iterable[str]) -> None:
    for step in steps:
        with transaction(connection):
            run(connection, step)
