"""Finds an index by its name. Searches from a shell start here, so nothing that is slow to import is used."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlir.database.connections import fetch
from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.quoting import ident, literal
from sqlir.version import FORMAT

if TYPE_CHECKING:
    from sqlir.database.connections import AnyConnection


def index_names(connection: AnyConnection) -> list[str]:
    return _schemas_marked(connection, "sqlir: a full-text index")


def sharded_names(connection: AnyConnection) -> list[str]:
    """Indexes over shards, which are not among `index_names`."""
    return _schemas_marked(connection, "sqlir: an index over shards")


def _schemas_marked(connection: AnyConnection, mark: str) -> list[str]:
    query = f"""
        select nspname from pg_catalog.pg_namespace
        where pg_catalog.obj_description(oid, 'pg_namespace') = '{mark}' order by nspname collate "C"
    """
    return [name for (name,) in fetch(connection, query)]


def without_comments(connection: AnyConnection) -> dict[str, str]:
    """The indexes that a restore has left without their marks, each with the remedy. They are not in `index_names`."""
    from sqlir.compiler.templates import render

    return dict(fetch(connection, render("client/catalog/lost_comments.sql")))


def require_index(connection: AnyConnection, name: str) -> None:
    if name not in (names := index_names(connection)):
        if name in sharded_names(connection):
            raise SqlirError(f"{name} is an index over shards, which cannot do that")
        if problem := without_comments(connection).get(name):
            raise SqlirError(f"the index {name} cannot be managed, because {problem}")
        known = f"use one of {', '.join(names)}" if names else "make one with `sqlir create`"
        raise SqlirError(f"there is no index {name}: {known}")


def orphaned(connection: AnyConnection, name: str) -> str | None:
    """What is wrong with an index that has lost its views."""
    query = f"""
        select c.oid from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
        where n.nspname = {literal(name)} and c.relname = '_source'
    """
    if fetch(connection, query):
        return None
    return (
        f'a table or column that the index "{name}" reads was dropped: make it again and run `sqlir rebuild {name}`, '
        f"take it out with `sqlir alter {name} --drop-field NAME`, or run `sqlir drop {name}`"
    )


def too_new(name: str, format: int) -> SqlirError:
    return SqlirError(
        f"the index {name} has format {format}, which is newer than this sqlir's format {FORMAT}: "
        "upgrade the sqlir-pg package"
    )


def stored_definition(connection: AnyConnection, name: str) -> Definition:
    """With today's names for the index and its table. To compile it, use `catalog.read_definition`."""
    if not (is_sharded := name in sharded_names(connection)):
        require_index(connection, name)
    [(allowed, role)] = fetch(connection, f"select has_schema_privilege({literal(name)}, 'usage'), current_user")
    if not allowed:
        raise SqlirError(f"role {role} may not use the index {name}: ask its owner to run `sqlir grant {name} {role}`")
    if problem := orphaned(connection, name):
        raise SqlirError(problem)
    view = literal(f"{ident(name)}._version")
    [(version,)] = fetch(connection, f"select obj_description(to_regclass({view}), 'pg_class')")
    state, recorded = ("_state", literal(version)) if version else ("_open_state", "to_json(s)::text")  # Format 1
    state = _source_in_catalog(name) if is_sharded else f"{ident(name)}.{state}"
    stored = fetch(
        connection,
        f"select {recorded}, n.nspname, c.relname "
        f"from {state} s, pg_catalog.pg_class c, pg_catalog.pg_namespace n "
        "where c.oid = s.source and n.oid = c.relnamespace",
    )
    if not stored:
        raise SqlirError(f"the index {name} was restored without its data: run `sqlir rebuild {name}`")
    written, schema, table = stored[0]
    parts = json.loads(written)
    if parts["format"] > FORMAT:
        raise too_new(name, parts["format"])
    definition = replace(Definition.from_json(json.dumps(parts["definition"])), name=name, table=table)
    return definition if definition.schema is None else replace(definition, schema=schema)


def _source_in_catalog(name: str) -> str:
    """A subquery that runs no view of the index's owner, for commands that an administrator gives."""
    from sqlir.compiler.templates import render  # Slow to import, and only an index over shards needs it.

    return render("client/catalog/sharded_source.sql", name=name)
