"""How a command reaches the index that it names."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sqlir.database import connect_directly
from sqlir.database.groups import as_one_index, members_of
from sqlir.database.lookup import stored_definition
from sqlir.definition import Definition
from sqlir.errors import SqlirError

if TYPE_CHECKING:
    import psycopg


@contextlib.contextmanager
def open_index(
    url: str | None, name: str, mode: str = "", *, or_group: bool = False
) -> Iterator[tuple["psycopg.Connection[Any]", Definition]]:
    """A transaction, in a mode such as `read only`, and the index's definition. A command that writes must commit."""
    with contextlib.closing(connect_directly(url)) as connection:
        if mode:
            connection.execute(f"set transaction {mode}")
        members = members_of(connection, name)
        if members and not or_group:
            raise SqlirError(f"{name} is a group: use one of its members, {', '.join(each.name for each in members)}")
        yield connection, as_one_index(name, members) if members else stored_definition(connection, name)
