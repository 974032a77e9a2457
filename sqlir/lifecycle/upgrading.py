"""Bringing the functions of indexes up to date with this version of sqlir."""

import sqlalchemy as sa

from sqlir import compiler
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import catalog, execute, lookup
from sqlir.definition import store_of
from sqlir.install import install
from sqlir.lifecycle.locks import hold, run_patiently
from sqlir.lifecycle.models import compile_own_models
from sqlir.lifecycle.ownership import owns
from sqlir.quoting import ident, literal


def upgrade(connection: sa.Connection) -> list[str]:
    """Install sqlir and bring the indexes' functions up to date. Gives the indexes that another role must upgrade."""
    install(connection)
    names = [name for name in lookup.index_names(connection) if not lookup.orphaned(connection, name)]
    others = [name for name in names if not owns(connection, name, with_source=True)]
    for name in names:
        if name not in others:
            refresh(connection, name)
    return others


def refresh(connection: sa.Connection, name: str) -> None:
    _rename_store(connection, name)
    state = f"{store_of(name)}.state"
    # A dump of the schema alone leaves the row out.
    execute(connection, f"insert into {state} select where not exists (select from {state}) on conflict do nothing")
    definition = catalog.read_definition(connection, name)
    checksum = compiler.functions_checksum(definition)
    if execute(connection, f"select functions from {state}").scalar() == checksum:
        run_patiently(connection, name, f"select {RUNTIME}.hand_over({literal(name)})")
    else:
        hold(connection, name)
        run_patiently(connection, name, compiler.functions_script(definition))
    compile_own_models(connection, name)


def _rename_store(connection: sa.Connection, name: str) -> None:
    """After the index's schema was renamed, its store follows."""
    query = sa.text(f"select nspname from pg_catalog.pg_namespace where oid = {RUNTIME}.store_of(:name)")
    present = ident(connection.execute(query, {"name": name}).scalar_one())
    if present != store_of(name):
        execute(connection, f"alter schema {present} rename to {store_of(name)}")
