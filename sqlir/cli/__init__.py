"""The command line.

Each module of commands has an `app = typer.Typer()`. All of them load at every start, so they import SQLAlchemy, and
whatever imports it, inside their commands. A command reports a mistake by raising SqlirError.
"""

import importlib
import logging
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from sqlir.cli.failures import report_failure
from sqlir.version import VERSION

# In the order of --help.
_COMMAND_MODULES = [
    "demo",
    "indexes",
    "search",
    "listing",
    "load",
    "search_box",
    "related",
    "facets",
    "evaluation",
    "models",
    "reports",
    "server",
]

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
for _name in _COMMAND_MODULES:
    app.add_typer(importlib.import_module(f"sqlir.cli.{_name}").app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sqlir {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Exact, ranked full-text search inside PostgreSQL."""


def run(arguments: Sequence[str]) -> int:
    """Run one command and give its exit code. This is the one place where errors become messages."""
    command = typer.main.get_command(app)
    try:
        try:
            with command.make_context("sqlir", list(arguments) or ["--help"]) as context:
                command.invoke(context)
        finally:
            sys.stdout.flush()
    except typer.Exit as request:
        return request.exit_code
    except (Exception, KeyboardInterrupt) as error:
        return report_failure(error)
    return 0


def main() -> NoReturn:
    # A terminated command then cancels its statement and cleans up, as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Libraries log their own trouble with a connection that is being torn down. Ours is the one line to show.
    logging.getLogger().addHandler(logging.NullHandler())
    if sys.stderr.isatty():
        logging.getLogger("sqlir").addHandler(logging.StreamHandler())
        logging.getLogger("sqlir").setLevel(logging.INFO)
    sys.exit(run(sys.argv[1:]))
