"""Bringing a database up to date with this release of sqlir."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import sqlalchemy as sa

from sqlir import compiler
from sqlir.callbacks import Progress
from sqlir.compiler import replacing
from sqlir.database import lookup
from sqlir.errors import SqlirError
from sqlir.install import install, install_script
from sqlir.lifecycle import groups, installed
from sqlir.lifecycle.installed import Installed
from sqlir.lifecycle.sessions import Bind, run, run_steps, session, transaction

# An index that an older client dropped may have been the last to use its runtime.
_RETIRE = "select sqlir.retire();\n"


@dataclass
class Plan:
    indexes: list[Installed] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)  # a statement for each, to run after those
    left: dict[str, str] = field(default_factory=dict)  # the indexes that need something else, and what

    @property
    def last_steps(self) -> list[str]:
        return [*self.groups, _RETIRE]

    @property
    def script(self) -> str:
        """For psql and the like. Its statements are best run in a transaction each, but work in one too."""
        steps = [step for index in self.indexes for step in steps_for(index)]
        return "\n".join([install_script(), *steps, *self.last_steps])


def plan(connection: sa.Connection) -> Plan:
    """What `upgrade` would do. It changes nothing, and raises an error for an own model that this release refuses."""
    found = Plan(left=lookup.without_comments(connection))
    for name in lookup.index_names(connection):
        index = installed.read(connection, name)
        if index.source is None:
            found.left[name] = "it is suspended, or its table or a column is gone: see `sqlir list`"
        elif not (index.is_owned and index.is_source_owned):
            found.left[name] = "another role owns it or its table, and must run `sqlir install` too"
        elif index.is_displaced:
            found.left[name] = "another table has taken its table's name: see `sqlir list`"
        else:
            _check_models(index)
            found.indexes.append(index)
    # An index that was renamed gives up its store's name, which the index that now has its old name needs.
    former_names = {index.recorded.name for index in found.indexes if index.recorded.name != index.name}
    found.indexes.sort(key=lambda index: index.name in former_names)
    found.groups, left = groups.upgrades(connection)
    found.left |= left
    return found


def upgrade(bind: Bind, progress: Progress | None = None) -> dict[str, str]:
    """Install sqlir and make each index what a fresh one would be. Gives those that were left as they are, and why.

    With an Engine, writers and searches go on until a short swap for each index. One that fails does not stop the rest.
    """
    with session(bind, progress) as connection:
        with transaction(connection):
            found = plan(connection)
            install(connection)
        failures = []
        for index in found.indexes:
            try:
                replace(connection, index.name, needed_steps(index))
            except SqlirError as error:
                if not connection.connection.autocommit:
                    raise
                failures.append(f"the index {index.name} stays as it was, because {error}")
        run_steps(connection, found.last_steps)
    if failures:
        raise SqlirError("; ".join(failures))
    return found.left


def steps_for(index: Installed) -> list[str]:
    """The statements that upgrade one index."""
    _check_models(index)
    return replacing.steps(index.definition, index.models, index.present)


def needed_steps(index: Installed) -> list[str]:
    """Without those that would find nothing to do."""
    return [replacing.last_step(index.definition)] if index.is_up_to_date else steps_for(index)


def _check_models(index: Installed) -> None:
    for model in index.models:
        try:
            compiler.model_script(index.definition, model)
        except SqlirError as error:
            raise SqlirError(
                f"an own model of the index {index.name} clashes with this release, so nothing was changed. {error}. "
                f"First run `sqlir model drop {index.name} {model.name}`"
            ) from None


def replace(connection: sa.Connection, name: str, steps: Iterable[str]) -> None:
    """Runs the steps. If one is refused, what the earlier ones made goes again."""
    try:
        run_steps(connection, steps)
    except SqlirError:
        if connection.connection.autocommit:
            with contextlib.suppress(SqlirError), transaction(connection):
                run(connection, compiler.call("abandon", name))
        raise
