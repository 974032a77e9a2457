"""What an owner does with an index that exists, short of building it again."""

import sqlalchemy as sa

from sqlir import compiler
from sqlir.database import execute
from sqlir.definition import store_of
from sqlir.lifecycle.locks import hold, run_patiently
from sqlir.lifecycle.ownership import owned, require_owner
from sqlir.lifecycle.sessions import run, session, transaction
from sqlir.quoting import ident


def optimize(engine: sa.Engine, name: str) -> None:
    with session(engine) as connection:
        with transaction(connection):
            owned(connection, name)
            hold(connection, name)
            run(connection, f"select {ident(name)}.optimize()")
        vacuum(connection, name)


def check(engine: sa.Engine, name: str) -> list[str]:
    """The ways in which the index differs from its source."""
    with session(engine) as connection, transaction(connection):
        owned(connection, name)
        problems = execute(connection, f"select * from {store_of(name)}.check()")
        return [row.problem if row.times in (None, 1) else f"{row.problem} ({row.times})" for row in problems]


def drop(connection: sa.Connection, name: str) -> None:
    require_owner(connection, name)
    hold(connection, name)
    run_patiently(connection, name, compiler.drop_script(name))


def grant(connection: sa.Connection, name: str, role: str) -> None:
    """Let a role search. It still learns nothing that it could not read from the source."""
    owned(connection, name)
    run(connection, compiler.grant_script(name, role))


def vacuum(connection: sa.Connection, name: str) -> None:
    """Let later writes use the space of the segments that were replaced."""
    query = sa.text(
        "select oid::regclass::text from pg_catalog.pg_class where relkind = 'r' and relnamespace = to_regnamespace(:n)"
    )
    connection.execution_options(isolation_level="AUTOCOMMIT")
    tables = connection.execute(query, {"n": store_of(name)}).scalars()
    # Giving pages back would take a lock that stops searches.
    execute(connection, f"vacuum (truncate false, skip_locked) {', '.join(tables)}")
