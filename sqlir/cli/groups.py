"""The command that makes a group of indexes."""

import sys
from typing import Annotated

import typer

from sqlir.cli.options import SqlOption, UrlOption
from sqlir.cli.output import printable

app = typer.Typer()


@app.command()
def group(
    name: Annotated[str, typer.Argument(help="The group's name, which becomes a schema.")],
    member: Annotated[list[str], typer.Option(metavar="INDEX", help="An index. Give one for each member.")],
    sql: SqlOption = False,
    url: UrlOption = None,
) -> None:
    """Search several indexes as one. For a group that exists, these become its members."""
    from sqlir.compiler import as_one_statement
    from sqlir.compiler.groups import group_script
    from sqlir.database import connect
    from sqlir.install import install_script
    from sqlir.lifecycle import groups

    with connect(url).begin() as connection:
        if sql:
            script = group_script(groups.resolve(connection, name, member))
            sys.stdout.write(f"{install_script()}\n{as_one_statement(script)}")
            return
        groups.create(connection, name, member)
    print(printable(f"The group {name} searches {', '.join(sorted(member))}."))
