"""Talking to PostgreSQL: connecting, reading its catalog, and calling an index's functions."""

from sqlir.database.connections import (
    connect,
    connect_directly,
    connection_parameters,
    error_message,
    execute,
    fetch,
    run_script,
    sqlstate,
)

__all__ = [
    "connect",
    "connect_directly",
    "connection_parameters",
    "error_message",
    "execute",
    "fetch",
    "run_script",
    "sqlstate",
]
