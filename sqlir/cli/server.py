"""Commands about the database as a whole: install, psql, start, stop."""

import os
import signal
import subprocess
import sys
from typing import Annotated, TextIO

import typer

from sqlir.cli.options import SqlOption, UrlOption
from sqlir.cli.output import printable
from sqlir.cli.status import progress_bar
from sqlir.version import VERSION

app = typer.Typer()


@app.command()
def install(
    url: UrlOption = None,
    sql: SqlOption = False,
    indexes: Annotated[
        bool, typer.Option("--indexes", help="With --sql: connect, and upgrade the indexes too.")
    ] = False,
) -> None:
    """Create or upgrade the sqlir schema, and make every index what a fresh one would be."""
    from sqlir.database import connect
    from sqlir.install import install_script
    from sqlir.lifecycle import shards, upgrading

    if sql and indexes:
        with connect(url).connect() as connection:
            plan = upgrading.plan(connection)
        sys.stdout.write(plan.script)
        _tell_of(plan.left, sys.stderr)
        return
    if sql:
        sys.stdout.write(install_script())
        return
    with progress_bar() as progress:
        left = upgrading.upgrade(connect(url), progress) | shards.upgrade(connect(url))
    print(f"sqlir {VERSION} is installed.")
    _tell_of(left, sys.stdout)


def _tell_of(left: dict[str, str], stream: TextIO) -> None:
    for name, reason in left.items():
        print(printable(f"The index {name} stays as it is: {reason}."), file=stream)


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": ["--help"]}
)
def psql(context: typer.Context, url: UrlOption = None) -> None:
    """Open psql on the database. Other arguments go to psql: sqlir psql -c 'select 1'."""
    from psycopg.conninfo import make_conninfo

    from sqlir.database import connection_parameters
    from sqlir.embedded.programs import find_psql

    program, parameters, environment = find_psql(), connection_parameters(url), dict(os.environ)
    if "password" in parameters:  # Every user of the machine can read a command's arguments.
        environment["PGPASSWORD"] = parameters.pop("password")
    # Ctrl-C is for psql, which cancels its query and carries on.
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        command = [str(program), "--dbname", make_conninfo("", **parameters), *context.args]
        raise typer.Exit(subprocess.call(command, env=environment))
    finally:
        signal.signal(signal.SIGINT, handler)


@app.command()
def start() -> None:
    """Start the embedded server and print its URL, for other clients."""
    from sqlir.embedded import default_url

    print(default_url())


@app.command()
def stop() -> None:
    """Stop the embedded server. Its data stays."""
    from sqlir.embedded import default_server

    server = default_server()
    print("Stopped the embedded server." if server.stop() else "The embedded server is not running.")
