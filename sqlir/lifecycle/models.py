"""Retrieval models of the user's own, which an index stores as formulas."""

import sqlalchemy as sa

from sqlir import compiler
from sqlir.install import install
from sqlir.lifecycle import installed
from sqlir.lifecycle.sessions import run
from sqlir.models import Model


def add_model(connection: sa.Connection, name: str, model: type[Model]) -> None:
    """Make a model of the user's own a function of the index, in place of any that has its name."""
    script = compiler.model_script(installed.read_working(connection, name).definition, model)
    install(connection)
    run(connection, script)


def drop_model(connection: sa.Connection, name: str, model: str) -> None:
    installed.read_own(connection, name)
    install(connection)
    run(connection, compiler.drop_model_script(name, model))


def own_models(connection: sa.Connection, name: str) -> list[type[Model]]:
    """The models that were added to the index, from their stored formulas."""
    return installed.read(connection, name).models
