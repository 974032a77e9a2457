"""Giving an index another definition. Synonyms, grants, own models and users' views stay."""

from collections.abc import Mapping

import sqlalchemy as sa

from sqlir.callbacks import Progress
from sqlir.compiler import replacing
from sqlir.database import catalog
from sqlir.install import install
from sqlir.lifecycle import installed, retyping, upgrading
from sqlir.lifecycle.sessions import Bind, session, transaction


def alter(
    bind: Bind, request: catalog.Request, retyped: Mapping[str, str] | None = None, progress: Progress | None = None
) -> None:
    """With an Engine, the index is built anew beside the old one, if it must be built at all.

    `retyped` gives new types to columns of the table, or as TABLE.COLUMN of another, each as it would follow
    `ALTER COLUMN ... TYPE`. All is then one transaction, for which the tables' writers and readers wait.
    """
    with session(bind, progress) as connection:
        with transaction(connection):
            steps = alter_steps(connection, request, retyped)
            install(connection)
        upgrading.replace(connection, request.name, steps)


def alter_steps(connection: sa.Connection, request: catalog.Request, retyped: Mapping[str, str] | None) -> list[str]:
    """The statements of `alter`, for an installation that is up to date."""
    models = installed.read_own(connection, request.name).models
    if not retyped:
        return replacing.steps(catalog.resolve(connection, request), models)
    return [retyping.script(connection, request, retyped)]
