"""COPY is not in SQLAlchemy's interface, so what needs it speaks to psycopg."""

from typing import Any

import psycopg
import sqlalchemy as sa

from sqlir.errors import SqlirError


def raw_cursor(connection: sa.Connection) -> psycopg.RawCursor[Any]:
    """A cursor in the connection's transaction. Its parameters are $1 and $2, so a % in a name means nothing."""
    driver = connection.connection.driver_connection
    if not isinstance(driver, psycopg.Connection):
        raise SqlirError(f"this needs psycopg 3, not {connection.dialect.driver}: use a postgresql+psycopg:// engine")
    return psycopg.RawCursor(driver)
