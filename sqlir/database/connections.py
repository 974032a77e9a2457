"""Connecting, running scripts and reading errors, the same on every driver.

SQLAlchemy is imported only where it is used: that takes longer than all the rest of a search from a shell.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from sqlir.errors import SqlirError
from sqlir.quoting import as_one_statement

if TYPE_CHECKING:
    import psycopg
    import sqlalchemy as sa

    AnyConnection = sa.Connection | psycopg.Connection[Any]

_CONNECT_TIMEOUT_SECONDS = "10"

# Options of a SQLAlchemy URL that tune a driver and mean nothing to libpq.
_DRIVER_OPTIONS = ["async_fallback", "prepare_threshold", "prepared_statement_cache_size", "statement_cache_size"]

# A bare @ in a password, or for libpq a bare /, puts a part of it in the host or the port, which errors and DNS
# queries would show.
_SPILT_PASSWORD = re.compile(r"[\w+]+://[^:/]*:[^@]*@[^?]*@|\w+://[^@/?]*(@[^@/?]*@|:[^@/?]*/[^?]*@)")


def connect(url: str | None = None) -> sa.Engine:
    """An engine on psycopg for `url`, else for SQLIR_URL, else for the embedded server. It keeps no idle connection."""
    import sqlalchemy as sa

    # A prepared statement would outlive its transaction, on a server connection that PgBouncer then gives to another.
    arguments = _with_defaults(url) | {"prepare_threshold": None}
    return sa.create_engine("postgresql+psycopg://", connect_args=arguments, poolclass=sa.NullPool)


def connect_directly(url: str | None = None) -> psycopg.Connection[Any]:
    """One of the connections that `connect` would make, without SQLAlchemy."""
    import psycopg

    return psycopg.connect(**_with_defaults(url))


def _with_defaults(url: str | None) -> dict[str, Any]:
    defaults = {"fallback_application_name": "sqlir"}
    if "PGCONNECT_TIMEOUT" not in os.environ:
        defaults["connect_timeout"] = _CONNECT_TIMEOUT_SECONDS
    return defaults | connection_parameters(url) | {"client_encoding": "UTF8"}


def connection_parameters(url: str | None = None) -> dict[str, str]:
    """libpq's parameters for a keyword string, a libpq URL, or a SQLAlchemy URL of any PostgreSQL driver."""
    import psycopg

    if url is None:
        url = os.environ.get("SQLIR_URL")
    if url is None:
        from sqlir.embedded import default_url

        # PGHOSTADDR would win over the socket, and lead to another server.
        return connection_parameters(default_url()) | {"hostaddr": ""}
    if not (url := url.strip()):
        # Most often an unset shell variable. Falling back would act on a database that the user did not mean.
        raise SqlirError("the database URL is empty: give one, or unset SQLIR_URL to use the embedded server")
    try:
        conninfo = _sqlalchemy_conninfo(url) if re.match(r"postgres(ql)?\+", url) else url
        parameters = {name: str(value) for name, value in psycopg.conninfo.conninfo_to_dict(conninfo).items()}
    except (psycopg.ProgrammingError, ValueError):
        parameters = None
    if parameters is None or _SPILT_PASSWORD.match(url):
        # The parsers' own messages quote the URL, password included.
        raise SqlirError(
            "the database URL is malformed or has an option that libpq does not know: write "
            "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded"
        )
    return parameters


def _sqlalchemy_conninfo(url: str) -> str:
    import sqlalchemy as sa
    from psycopg.conninfo import make_conninfo
    from sqlalchemy.dialects.postgresql.psycopg import dialect

    try:
        parsed = sa.make_url(url).difference_update_query(_DRIVER_OPTIONS)
        _, parameters = dialect().create_connect_args(parsed)  # type: ignore[no-untyped-call]
    except sa.exc.ArgumentError as error:
        raise ValueError from error
    if "ssl" in parameters:  # asyncpg's name for it
        parameters["sslmode"] = parameters.pop("ssl")
    parameters.pop("context", None)
    return make_conninfo("", **parameters)


def execute(connection: sa.Connection, sql: str) -> sa.CursorResult[*tuple[Any, ...]]:
    """Run one statement as written: `%` and `:` in it are no placeholders."""
    return connection.exec_driver_sql(sql, execution_options={"no_parameters": True})


def fetch(connection: AnyConnection, sql: str) -> Sequence[Any]:
    """The rows of one statement as written, as tuples."""
    if hasattr(connection, "exec_driver_sql"):
        return execute(cast("sa.Connection", connection), sql).all()
    return connection.execute(sql).fetchall()


def run_script(connection: sa.Connection, sql: str) -> None:
    """Run any number of statements as written, atomically. They cannot begin, end or configure a transaction."""
    from sqlalchemy.exc import DBAPIError

    # asyncpg prepares whatever it is given, and so takes one statement. PL/pgSQL's EXECUTE takes many.
    try:
        execute(connection, as_one_statement(sql))
    except DBAPIError as error:
        error.statement = None  # The server's message shows the place; thousands more lines would bury it.
        raise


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
