"""Commands about the database as a whole: install, psql, start, stop."""

import os
import signal
import subprocess
import sys

import typer

from sqlir.cli.options import SqlOption, UrlOption
from sqlir.cli.output import printable
from sqlir.version import VERSION

app = typer.Typer()


@app.command()
def install(url: UrlOption = None, sql: SqlOption = False) -> None:
    """Create or upgrade the sqlir schema, and bring every index's functions up to date."""
    from sqlir.database import connect
    from sqlir.install import install_script
    from sqlir.lifecycle import upgrade

    if sql:
        sys.stdout.write(install_script())
        return
    with connect(url).begin() as connection:
        left = upgrade(connection)
    print(f"sqlir {VERSION} is installed.")
    if left:
        print(printable(f"Other roles own these indexes, and must run `sqlir install` too: {', '.join(left)}."))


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
