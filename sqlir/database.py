"""Connecting, running scripts and reading errors, the same on every driver."""

import os
import re

import sqlalchemy as sa

from sqlir.errors import SqlirError
from sqlir.quoting import dollar_quoted

_CONNECT_TIMEOUT_SECONDS = "10"


def connect(url: str | None = None) -> sa.Engine:
    """An engine on psycopg for `url`, else for SQLIR_URL, else for the embedded server."""
    import psycopg

    parameters = connection_parameters(url)
    if "PGCONNECT_TIMEOUT" not in os.environ:
        parameters.setdefault("connect_timeout", _CONNECT_TIMEOUT_SECONDS)
    parameters.setdefault("fallback_application_name", "sqlir")
    parameters["client_encoding"] = "UTF8"
    conninfo = psycopg.conninfo.make_conninfo("", **parameters)
    return sa.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(conninfo), poolclass=sa.NullPool)


def connection_parameters(url: str | None = None) -> dict[str, str]:
    """libpq's parameters for a keyword string, a libpq URL, or a SQLAlchemy URL of any PostgreSQL driver."""
    import psycopg

    if url is None:
        url = os.environ.get("SQLIR_URL")
    if url is None:
        from sqlir.embedded import default_url

        url = default_url()
    if not url.strip():
        # Most often an unset shell variable. Falling back would act on a database that the user did not mean.
        raise SqlirError("the database URL is empty: give one, or unset SQLIR_URL to use the embedded server")
    try:
        parameters = psycopg.conninfo.conninfo_to_dict(_without_driver(url.strip()))
    except (psycopg.ProgrammingError, ValueError):
        # libpq's own message quotes the URL, password included.
        raise SqlirError(
            "the database URL is malformed or has an option that libpq does not know: write "
            "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded"
        ) from None
    return {name: str(value) for name, value in parameters.items()}


def _without_driver(url: str) -> str:
    return re.sub(r"^postgres(ql)?\+\w+://", "postgresql://", url)


def run_script(connection: sa.Connection, sql: str) -> None:
    """Run any number of statements as written, atomically. They cannot begin, end or configure a transaction."""
    # asyncpg prepares whatever it is given, and so takes one statement. PL/pgSQL's EXECUTE takes many.
    block = dollar_quoted(f"begin execute {dollar_quoted(sql)}; end")
    connection.exec_driver_sql(f"do {block}", execution_options={"no_parameters": True})


def sqlstate(error: BaseException) -> str | None:
    """The SQLSTATE of a driver's error, bare or wrapped by SQLAlchemy."""
    cause = _driver_error(error)
    return getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None)


def error_message(error: BaseException) -> str:
    """The server's message and its hint, without the statement and the stack that come with them."""
    cause = _driver_error(error)
    if diagnostics := getattr(cause, "diag", None):  # psycopg 2 and 3
        message, hint = diagnostics.message_primary, diagnostics.message_hint
    else:  # asyncpg, whose error SQLAlchemy wraps once more
        cause = cause.__cause__ or cause
        message, hint = getattr(cause, "message", None), getattr(cause, "hint", None)
    message = message or str(cause)
    return f"{message}: {hint}" if hint else message


def _driver_error(error: BaseException) -> BaseException:
    return getattr(error, "orig", None) or error
