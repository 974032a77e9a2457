"""Indexes over the shards of a partitioned table with postgres_fdw partitions.

All is done from the coordinator, which sends each shard the scripts of an ordinary index. No transaction spans servers.
Instead each step can be run again, so a command that failed half way is finished by repeating it.
"""

import json
from typing import Any

import sqlalchemy as sa

from sqlir import compiler
from sqlir.compiler.runtime import RUNTIME
from sqlir.compiler.shards import coordinator_script
from sqlir.database import catalog, error_message, execute, lookup
from sqlir.definition import Definition, store_of
from sqlir.errors import SqlirError
from sqlir.install import install
from sqlir.lifecycle.sessions import run, session, transaction
from sqlir.lifecycle.shard_steps import Shard, Shards
from sqlir.quoting import ident, literal


def is_sharded(engine: sa.Engine, name: str) -> bool:
    with engine.connect() as connection:
        return name in lookup.sharded_names(connection)


def has_foreign_partitions(engine: sa.Engine, table: str) -> bool:
    query = sa.text("""
        select count(*) from pg_catalog.pg_partition_tree(cast(:table as oid)) t
        join pg_catalog.pg_class c on c.oid = t.relid and c.relkind = 'f' and t.level > 0
    """)
    with engine.connect() as connection:
        return bool(connection.scalar(query, {"table": catalog.find_table(connection, table)[0]}))


def own_names(engine: sa.Engine) -> list[str]:
    with engine.connect() as connection:
        return [name for name in lookup.sharded_names(connection) if _owner(connection, name).is_caller]


def create(engine: sa.Engine, request: catalog.Request) -> Definition:
    """The coordinator comes first, so that `drop` can remove whatever was begun."""
    with session(engine) as connection:
        with transaction(connection):
            name, definition = request.name, _resolve(connection, request)
            if name in lookup.sharded_names(connection) and lookup.stored_definition(connection, name) != definition:
                raise SqlirError(f'the index "{name}" exists: choose another name, or run `sqlir alter`')
            install(connection)
            run(connection, coordinator_script(definition))
        Shards(connection, name).provide()
    return definition


def alter(engine: sa.Engine, request: catalog.Request) -> None:
    """Searches are refused until every shard has the new definition."""
    with session(engine) as connection:
        with transaction(connection):
            definition = _resolve(connection, request)
            before = lookup.stored_definition(connection, definition.name)
            if (before.source, before.keys) != (definition.source, definition.keys):
                raise SqlirError("an index over shards keeps its table and key: drop it, and create it again")
            install(connection)
            run(connection, coordinator_script(definition))
        Shards(connection, definition.name).provide()


def upgrade(engine: sa.Engine) -> dict[str, str]:
    """Brings each index over shards up to date, with its shards. Gives those that another role must, and why."""
    left = {}
    with session(engine) as connection:
        for name in lookup.sharded_names(connection):
            if not _owner(connection, name).is_caller:
                left[name] = "another role owns it, and must run `sqlir install` too"
            elif problem := lookup.orphaned(connection, name):
                left[name] = problem
            else:
                with transaction(connection):
                    definition = lookup.stored_definition(connection, name)
                    if not _is_current(connection, definition):
                        run(connection, coordinator_script(definition) + "select sqlir.retire()")
                Shards(connection, name).provide()
    return left


def rebuild(engine: sa.Engine, name: str) -> None:
    with session(engine) as connection:
        _own(connection, name).provide(rebuilds_all=True)


def maintain(engine: sa.Engine, name: str) -> int:
    """Mends the shards that need it, does the upkeep that is due, and tells how many steps had work to do."""
    with session(engine) as connection:
        shards = _own(connection, name)
        steps, busy = len(shards.provide()), shards.all
        while busy:
            worked = shards.ask(busy, lambda index: _as_owner(index, f"select {store_of(index)}.maintain()"))
            busy = [each for each in busy if worked[each.partition] == "true"]
            steps += len(busy)
    return steps


def optimize(engine: sa.Engine, name: str) -> None:
    with session(engine) as connection:
        shards = _own(connection, name)
        shards.ask(shards.all, lambda index: _as_owner(index, f"select {index}.optimize()"))


def check(engine: sa.Engine, name: str) -> list[str]:
    with session(engine) as connection:
        shards = _own(connection, name)
        outdated = shards.outdated(shards.all)
        reports = shards.ask(set(shards.all) - set(outdated), lambda index: f"{RUNTIME}.check_index('{index}')::json")
    problems = list(map(_lacks_its_index, outdated))
    return problems + [f"{row['problem']}, in the shard {shard}" for shard in sorted(reports) for row in reports[shard]]


def grant(connection: sa.Connection, name: str, role: str) -> None:
    install(connection)
    run(connection, compiler.call("hold_sharded", name) + compiler.grant_script(name, role))


def drop(connection: sa.Connection, name: str, keeps_synonyms: bool = False) -> None:
    """The coordinator goes last, so that a shard which was out of reach is tried again."""
    install(connection)
    run(connection, compiler.call("check_may_drop_sharded", name, keeps_synonyms))
    if not lookup.orphaned(connection, name):
        Shards(connection, name).drop()
    run(
        connection, f"set local client_min_messages = warning; drop schema {ident(name)} cascade; select sqlir.retire()"
    )


def status(connection: sa.Connection) -> list[dict[str, Any]]:
    """A row for each index over shards, like those of sqlir.status. A shard that is down shows in its health."""
    rows = []
    for name in lookup.sharded_names(connection):
        owner, is_owned = _owner(connection, name)
        row = dict.fromkeys(["source", "rows", "bytes", "segments", "pending", "health"]) | {
            "index": name,
            "owner": owner,
        }
        try:
            with connection.begin_nested():
                row |= _totals(connection, name) if is_owned else {}
        except (SqlirError, sa.exc.OperationalError) as error:
            row["health"] = str(error) if isinstance(error, SqlirError) else error_message(error)
        rows.append(row)
    return rows


def _totals(connection: sa.Connection, name: str) -> dict[str, Any]:
    definition = lookup.stored_definition(connection, name)
    if not _is_current(connection, definition):
        return {"source": definition.table, "health": "an older sqlir made it: run `sqlir install`"}
    shards = Shards(connection, name)
    source = f"{definition.table} ({len(shards.all)} shards)"
    if outdated := shards.outdated(shards.all):
        return {"source": source, "health": f"{_lacks_its_index(outdated[0])}: run `sqlir maintain {name}`"}
    found = shards.status(shards.all)
    ailing = [
        f"the shard {each.partition}: {found[each.partition]['health']}".replace(each.definition.name, name)
        for each in shards.all
        if found[each.partition]["health"] != "ok"
    ]
    totals = {
        part: sum(each[part] or 0 for each in found.values()) for part in ("rows", "bytes", "segments", "pending")
    }
    return totals | {"source": source, "health": min(ailing, default="ok")}


def _lacks_its_index(shard: Shard) -> str:
    return f"the shard {shard.partition} has no index of this release and definition"


def _resolve(connection: sa.Connection, request: catalog.Request) -> Definition:
    if not request.keys:
        raise SqlirError(
            f"{request.table} has foreign partitions, and so no primary key: "
            "give --key, with columns that are unique on each shard and hold the partition key"
        )
    return catalog.resolve(connection, request)


def _owner(connection: sa.Connection, name: str) -> sa.Row[str, bool]:
    query = sa.text("""
        select pg_get_userbyid(nspowner), pg_has_role(nspowner, 'usage') as is_caller
        from pg_catalog.pg_namespace where nspname = :name
    """)
    return connection.execute(query, {"name": name}).one()


def _own(connection: sa.Connection, name: str) -> Shards:
    with transaction(connection):
        if not _is_current(connection, lookup.stored_definition(connection, name)):
            raise SqlirError(f"an older sqlir made the index {name}: run `sqlir install`")
        run(connection, compiler.call("hold_sharded", name))
    return Shards(connection, name)


def _is_current(connection: sa.Connection, definition: Definition) -> bool:
    view = literal(f"{ident(definition.name)}._version")
    recorded = execute(connection, f"select obj_description(to_regclass({view}), 'pg_class')").scalar_one()
    return bool(json.loads(recorded)["runtime"] == RUNTIME)


def _as_owner(index: str, query: str) -> str:
    return f"{RUNTIME}.run_as_owner({literal(index)}, {literal(query)})"
