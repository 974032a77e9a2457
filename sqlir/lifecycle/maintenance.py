"""What an owner does with an index that exists, short of building it again."""

import json

import sqlalchemy as sa

from sqlir import compiler
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import execute, lookup
from sqlir.definition import store_of
from sqlir.errors import SqlirError
from sqlir.install import install
from sqlir.lifecycle import installed
from sqlir.lifecycle.sessions import own_errors, run, session, transaction
from sqlir.quoting import ident, literal


def optimize(engine: sa.Engine, name: str) -> None:
    with session(engine) as connection:
        with transaction(connection):
            installed.read_working(connection, name)
            install(connection)
            run(connection, compiler.call("hold_index", name))
            ask_as_owner(connection, name, f"select {ident(name)}.optimize()")
        vacuum(connection, name)


def maintain(engine: sa.Engine, name: str) -> int:
    """Do the upkeep that is due, in short transactions, and tell how many had work to do."""
    steps = 0
    with session(engine) as connection:
        with transaction(connection):
            if installed.read_working(connection, name).version.get("runtime") != RUNTIME:
                raise SqlirError(f"another release of sqlir made the index {name}: run `sqlir install`")
        while True:
            with transaction(connection):
                if ask_as_owner(connection, name, f"select {store_of(name)}.maintain()") != "true":
                    ask_as_owner(connection, name, f"select {ident(name)}._verify()")
                    return steps
            steps += 1


def own_indexes(engine: sa.Engine) -> list[str]:
    query = sa.text("select pg_has_role(nspowner, 'usage') from pg_catalog.pg_namespace where nspname = :name")
    with session(engine) as connection:
        return [name for name in lookup.index_names(connection) if connection.scalar(query, {"name": name})]


def check(engine: sa.Engine, name: str) -> list[str]:
    """The ways in which the index differs from its source."""
    with session(engine) as connection, transaction(connection):
        installed.read_working(connection, name)
        install(connection)
        with own_errors():
            report = execute(connection, f"select {RUNTIME}.check_index({literal(name)})").scalar_one()
    return [row["problem"] + ("" if row["times"] in (None, 1) else f" ({row['times']})") for row in json.loads(report)]


def drop(connection: sa.Connection, name: str, keeps_synonyms: bool = False) -> None:
    """With `keeps_synonyms`, an index that has any is refused."""
    lookup.require_index(connection, name)
    install(connection)
    run(connection, compiler.drop_script(name, keeps_synonyms))


def grant(connection: sa.Connection, name: str, role: str) -> None:
    """Let a role search. It still learns nothing that it could not read from the source."""
    installed.read_working(connection, name)
    run(connection, compiler.grant_script(name, role))


def ask_as_owner(connection: sa.Connection, name: str, query: str) -> str | None:
    """A query's first value, as text. It runs with the rights of the index's owner, whose code it may run."""
    with own_errors():
        return execute(connection, f"select {RUNTIME}.run_as_owner({literal(name)}, {literal(query)})").scalar()


def vacuum(connection: sa.Connection, name: str) -> None:
    """Let later writes use the space of the segments that were replaced. The connection is in autocommit."""
    query = sa.text("""
        select oid::regclass::text from pg_catalog.pg_class
        where relkind = 'r' and relnamespace = coalesce(to_regnamespace(:store), to_regnamespace(:index))
    """)
    tables = connection.execute(query, {"store": store_of(name), "index": ident(name)}).scalars()
    # Giving pages back would take a lock that stops searches.
    execute(connection, f"vacuum (truncate false, skip_locked) {', '.join(tables)}")
