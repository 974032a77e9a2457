"""The command line.

Each module of commands has an `app = typer.Typer()`, and each command a place in `_PANELS`. All modules load at every
start, so they import SQLAlchemy, and whatever imports it, inside their commands. A command reports a mistake by raising
SqlirError.
"""

import gc
import logging
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from sqlir.cli import (
    alter,
    demo,
    evaluation,
    facets,
    groups,
    indexes,
    listing,
    load,
    models,
    related,
    reports,
    search,
    search_box,
    server,
)
from sqlir.cli.failures import report_failure
from sqlir.version import VERSION

# The panels of --help, in order.
_PANELS = {
    "Start here": ["demo", "create", "load", "search"],
    "More ways to search": ["match", "facets", "snippet", "highlights", "suggest", "did-you-mean", "similar", "hybrid"],
    "Looking after indexes": ["list", "check", "maintain", "optimize", "alter", "rebuild", "grant", "synonyms", "drop"],
    "Several tables as one": ["group"],
    "Models and their quality": ["model", "eval", "load-topics"],
    "Reports": ["keywords", "passages", "bands", "sentences"],
    "The database": ["install", "psql", "start", "stop"],
}


class _InPanels(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        places = {name: panel for panel, names in _PANELS.items() for name in names}
        self.commands = {name: self.commands[name] for name in sorted(self.commands, key=list(places).index)}
        for name, command in self.commands.items():
            command.rich_help_panel = places[name]  # type: ignore[attr-defined]


app = typer.Typer(cls=_InPanels, add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
for _module in (
    alter,
    demo,
    evaluation,
    facets,
    groups,
    indexes,
    listing,
    load,
    models,
    related,
    reports,
    search,
    search_box,
    server,
):
    app.add_typer(_module.app)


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
    # Most of a short command's time is imports, which make many objects and no garbage.
    gc.set_threshold(100_000)
    exit_code = run(sys.argv[1:])
    gc.freeze()  # Python would search them all for cycles as it exits.
    sys.exit(exit_code)
