"""Retrieval models of the user's own, which an index stores as formulas."""

import sqlalchemy as sa

from sqlir import compiler
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import catalog
from sqlir.lifecycle.ownership import owned
from sqlir.lifecycle.sessions import run
from sqlir.models import Model, stored


def add_model(connection: sa.Connection, name: str, model: type[Model]) -> None:
    """Make a model of the user's own a function of the index, in place of any that has its name."""
    run(connection, compiler.model_script(owned(connection, name), model))


def drop_model(connection: sa.Connection, name: str, model: str) -> None:
    owned(connection, name)
    run(connection, compiler.drop_model_script(name, model))


def own_models(connection: sa.Connection, name: str) -> list[type[Model]]:
    """The models that were added to the index, from their stored formulas."""
    catalog.read_definition(connection, name)
    query = sa.text(f"select value::text from jsonb_each({RUNTIME}.own_models(:name)) order by key")
    return [stored.from_json(formula) for formula in connection.scalars(query, {"name": name})]


def compile_own_models(connection: sa.Connection, name: str) -> None:
    """Make the functions of users' models again, after the index's own have been replaced."""
    query = sa.text(f"select {RUNTIME}.uncompiled_models(:name)::text")
    for formula in connection.scalars(query, {"name": name}).all():
        add_model(connection, name, stored.from_json(formula))
