"""What the catalog says of related tables: the foreign keys that lead to one, and the indexes that read it."""

from dataclasses import replace

import sqlalchemy as sa

from sqlir.compiler.templates import render
from sqlir.errors import SqlirError
from sqlir.paths import Join


def by_foreign_key(
    connection: sa.Connection, field: str, asked: Join, previous_table: str, previous_id: int, table_id: int
) -> Join:
    """`asked`, with the columns of the one foreign key, in either direction, that fits it."""
    query = sa.text(render("client/catalog/foreign_keys.sql"))
    keys = [
        replace(asked, previous=tuple(row.previous), columns=tuple(row.columns))
        for row in connection.execute(query, {"previous": previous_id, "next": table_id})
        if set(asked.columns) <= {*row.previous, *row.columns}
    ]
    if len(keys) == 1:
        return keys[0]
    both = f"{previous_table} and {asked.table}"
    if keys:
        raise SqlirError(
            f"the field {field} is ambiguous, as foreign keys join {both} in several ways: "
            f"write {' or '.join(map(str, keys))}"
        )
    over = f" over {', '.join(asked.columns)}" if asked.columns else ""
    raise SqlirError(
        f"the field {field} needs a foreign key{over} between {both}, and there is none: add one, "
        f"go through a link table as in LINKS/{asked.table}, or name the columns as in {asked.table}(COLUMN=id)"
    )


def related_readers(connection: sa.Connection, table: str, column: str | None = None) -> list[str]:
    """The indexes with a related field that reads this table, which is given as SQL."""
    query = sa.text(render("client/catalog/related_readers.sql"))
    return list(connection.execute(query, {"table": table, "column": column}).scalars())
