"""How a command reaches the index that it names."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sqlir.database import connect_directly
from sqlir.database.lookup import stored_definition
from sqlir.definition import Definition

if TYPE_CHECKING:
    import psycopg


@contextlib.contextmanager
def open_index(url: str | None, name: str, mode: str = "") -> Iterator[tuple["psycopg.Connection[Any]", Definition]]:
    """A transaction, in a mode such as `read only`, and the index's definition. A command that writes must commit."""
    with contextlib.closing(connect_directly(url)) as connection:
        if mode:
            connection.execute(f"set transaction {mode}")
        yield connection, stored_definition(connection, name)
