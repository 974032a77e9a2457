"""How a command reaches the index that it names."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sqlir.definition import Definition

if TYPE_CHECKING:
    import sqlalchemy as sa


@contextlib.contextmanager
def open_index(url: str | None, name: str, **options: Any) -> Iterator[tuple["sa.Connection", Definition]]:
    """A connection with these execution options, and the index's definition. A command that writes must commit."""
    from sqlir.catalog import read_definition
    from sqlir.database import connect

    with connect(url).connect().execution_options(**options) as connection:
        yield connection, read_definition(connection, name)
