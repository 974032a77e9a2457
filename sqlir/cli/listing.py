"""The command that shows every index and its health."""

import typer

from sqlir.cli.options import JsonOption, UrlOption
from sqlir.cli.output import print_rows

app = typer.Typer()

_COLUMNS = ["index", "source", "owner", "rows", "bytes", "segments", "pending", "health"]


@app.command("list")
def list_indexes(as_json: JsonOption = False, url: UrlOption = None) -> None:
    """Show each index's table, size, segments, pending writes and health. Groups come last."""
    from rich.filesize import decimal

    from sqlir.database import catalog, connect
    from sqlir.lifecycle import groups, shards

    with connect(url).connect() as connection:
        indexes = catalog.status(connection)
        indexes += shards.status(connection) + groups.status(connection, indexes)
    if as_json:
        print_rows(_COLUMNS, [[index[column] for column in _COLUMNS] for index in indexes], as_json=True)
    elif indexes:
        columns = ["size" if column == "bytes" else column for column in _COLUMNS if column != "owner"]
        for index in indexes:
            index["size"] = decimal(index["bytes"] or 0)
            index["health"] = index["health"] or f"known only to its owner, {index['owner']}"
        print_rows(columns, [[index[column] for column in columns] for index in indexes])
    else:
        print("There is no index yet: make one with `sqlir create` or `sqlir load`.")
