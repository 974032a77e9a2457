"""Reading an index's whole source again."""

from dataclasses import replace

import sqlalchemy as sa

from sqlir import compiler
from sqlir.callbacks import Progress
from sqlir.database import lookup
from sqlir.errors import SqlirError
from sqlir.install import install
from sqlir.lifecycle import installed, upgrading
from sqlir.lifecycle.installed import Installed
from sqlir.lifecycle.maintenance import vacuum
from sqlir.lifecycle.sessions import run_steps, session, transaction


def rebuild(engine: sa.Engine, name: str, progress: Progress | None = None) -> None:
    """Read the whole source again, beside writers and searches. It also puts missing triggers back.

    If another table has taken the name of the index's table or of a related one, the index moves to that one.
    """
    with session(engine, progress) as connection:
        with transaction(connection):
            before = installed.read_own(connection, name)
            steps = _steps_before(connection, before)
            install(connection)
        upgrading.replace(connection, name, steps)
        with transaction(connection):
            is_new = installed.read(connection, name).store_id != before.store_id
        if not is_new:
            run_steps(connection, _rebuild_steps(name))
            vacuum(connection, name)


def rebuild_steps(connection: sa.Connection, name: str) -> list[str]:
    """The statements of `rebuild`, for an installation that is up to date."""
    index = installed.read(connection, name)
    steps = _steps_before(connection, index)
    return steps if _moves(index) else [*steps, *_rebuild_steps(name)]


def _moves(index: Installed) -> bool:
    return index.is_displaced or (index.has_lost_its_name and index.source is None)


def _steps_before(connection: sa.Connection, index: Installed) -> list[str]:
    """Those that give the index this release's functions, on the right table."""
    if _moves(index):
        moved = index.on_successors
        if index.has_lost_its_name:
            moved = replace(moved, schema=index.recorded.schema, table=index.recorded.table)
        steps = upgrading.steps_for(replace(index, definition=moved))
        # With the same source and the same names as before, the steps would find nothing to do.
        return steps if index.has_lost_its_name else [compiler.call("suspend_index", index.name), *steps]
    if problem := lookup.orphaned(connection, index.name):
        raise SqlirError(problem)
    return upgrading.needed_steps(index)


def _rebuild_steps(name: str) -> list[str]:
    # In a transaction of its own, adding a trigger does not keep writers waiting for the build.
    return [compiler.call("restore_triggers", name), compiler.call("rebuild_index", name)]
