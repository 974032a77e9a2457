"""A first look at sqlir, which needs no data and no server."""

import os
import re
import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from sqlir.cli.options import UrlOption
from sqlir.cli.search import print_hits, ranked
from sqlir.definition import Definition, Field
from sqlir.errors import SqlirError

if TYPE_CHECKING:
    import sqlalchemy as sa

app = typer.Typer()

_INDEX, _TABLE = "pydoc", "python_docstrings"
_OUR_MARK = "Made by sqlir demo"
_NEEDLESS_QUOTES = re.compile(r'"(\w+)"(?=[.(]| =>)')

_SEARCHES: list[tuple[str, str, str, dict[str, str]]] = [
    ("The best rows first", "parse command line arguments", "search", {}),
    ("A phrase, without a word", '"temporary file" -directory', "search", {}),
    ("A prefix, with a filter before the top", "compress* stream", "search", {"filter": '{"kind": "class"}'}),
    ("Another model, on the same index", "thread safe queue", "lm_dirichlet", {"mu": "300"}),
]


@app.command()
def demo(url: UrlOption = None) -> None:
    """Index the docstrings of Python's standard library, and show some searches."""
    from rich.console import Console

    from sqlir.database import connect, execute
    from sqlir.database.calls import call

    console, engine = Console(highlight=False, markup=False, soft_wrap=True), connect(url)
    with console.status("Indexing the docstrings of Python's standard library"), engine.begin() as connection:
        start = time.perf_counter()
        index, rows = _set_up(connection)
    console.print(f"Indexed {rows:,} docstrings in {time.perf_counter() - start:.1f} s, as `{_INDEX}` on `{_TABLE}`.")

    with engine.connect() as connection:
        for title, query, model, settings in _SEARCHES:
            sql = f"select * from {call(index, model, query=query, top=3, **settings)};"
            for _ in ("plan", "time"):
                start = time.perf_counter()
                execute(connection, sql).all()
            milliseconds = 1000 * (time.perf_counter() - start)
            console.print(f"\n{title} ({milliseconds:.1f} ms)", style="bold")
            console.print(_NEEDLESS_QUOTES.sub(r"\1", sql).replace("(query => ", "("), style="cyan")
            print_hits(index, ranked(connection, index, query, model, 3, settings))

    console.print("\nTry next", style="bold")
    for command in (
        f'search {_INDEX} "read a zip archive" --explain',
        f'psql -c "select * from {_INDEX}.vocabulary order by df desc limit 5"',
        "load notes YOUR_FILE.csv",
        "create news --table articles --field title:2 --field body --url YOUR_DATABASE",
    ):
        console.print(f"  {_program()} {command}")
    if url is None and "SQLIR_URL" not in os.environ:
        console.print(f"The embedded server runs until `{_program()} stop`.")


def _set_up(connection: "sa.Connection") -> tuple[Definition, int]:
    """Makes the table and its index, in place of those of an earlier demo."""
    from sqlir import lifecycle
    from sqlir.database import catalog, lookup
    from sqlir.stdlib import docstrings

    exists, mark = connection.exec_driver_sql(
        f"select t is not null, obj_description(t, 'pg_class') from to_regclass('{_TABLE}') t"
    ).one()
    if exists and mark != _OUR_MARK:
        raise SqlirError(f"the demo needs the name {_TABLE}, which one of your tables has: use another database")
    if exists:
        if _INDEX in lookup.index_names(connection) and catalog.read_definition(connection, _INDEX).table == _TABLE:
            lifecycle.drop(connection, _INDEX)
        connection.exec_driver_sql(f"drop table {_TABLE}")
    connection.exec_driver_sql(f"create table {_TABLE} (name text primary key, module text, kind text, body text)")
    connection.exec_driver_sql(f"comment on table {_TABLE} is '{_OUR_MARK}'")
    rows = {row.name: row for row in docstrings()}
    connection.exec_driver_sql(f"insert into {_TABLE} values (%s, %s, %s, %s)", [tuple(row) for row in rows.values()])

    request = catalog.Request(_INDEX, _TABLE, [Field("body"), Field("name", 2)], filters=["module", "kind"])
    definition = catalog.resolve(connection, request)
    lifecycle.create_in_transaction(connection, definition)
    return definition, len(rows)


def _program() -> str:
    """As the user called it, since `make demo` leaves it off the PATH."""
    path = Path(sys.argv[0])
    if path.name != "sqlir" or str(path.parent) in os.get_exec_path():
        return "sqlir"
    return shlex.quote(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))
