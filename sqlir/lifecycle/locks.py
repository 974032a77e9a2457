"""Taking turns with other commands, and with the writers of a source."""

import time

import sqlalchemy as sa

from sqlir.compiler.runtime import RUNTIME
from sqlir.database import execute, sqlstate
from sqlir.errors import SqlirError
from sqlir.lifecycle.sessions import run
from sqlir.quoting import literal

# While we wait for a lock on the source, later writers queue behind us, so we wait briefly and often.
_LOCK_TIMEOUT_MS = 400
_LOCK_PAUSE_SECONDS = 0.3
_LOCK_PATIENCE_SECONDS = 600


def hold(connection: sa.Connection, name: str) -> None:
    """Wait until no other session rebuilds, optimizes, upgrades or drops the index."""
    run(connection, f"select {RUNTIME}.hold_index({literal(name)})")


def run_patiently(connection: sa.Connection, name: str, script: str) -> None:
    """For a script that locks the source. A lock_timeout of the caller's own limits the whole wait."""
    callers_timeout = int(
        execute(connection, "select setting from pg_settings where name = 'lock_timeout'").scalar_one()
    )
    deadline = time.monotonic() + (callers_timeout / 1000 or _LOCK_PATIENCE_SECONDS)
    while True:
        try:
            with connection.begin_nested():
                execute(
                    connection, f"set local lock_timeout = {min(_LOCK_TIMEOUT_MS, callers_timeout or _LOCK_TIMEOUT_MS)}"
                )
                run(connection, script)
                execute(connection, f"set local lock_timeout = {callers_timeout}")
            return
        except sa.exc.DBAPIError as error:
            if sqlstate(error) not in ("55P03", "40P01"):  # lock timeout, deadlock
                raise
        if time.monotonic() > deadline:
            raise SqlirError(f"a transaction keeps the table of {name} locked: end it, and try again")
        time.sleep(_LOCK_PAUSE_SECONDS)
