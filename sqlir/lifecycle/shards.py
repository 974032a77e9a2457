"""Indexes over the shards of a table that Citus distributes, or that has postgres_fdw partitions.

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
from sqlir.lifecycle.sessions import run, run_steps, session, transaction
from sqlir.lifecycle.shard_steps import Servers, Shard, Shards, as_owner, with_present_columns
from sqlir.quoting import ident, literal


def is_sharded(engine: sa.Engine, name: str) -> bool:
    with engine.connect() as connection:
        return name in lookup.sharded_names(connection)


def has_shards(engine: sa.Engine, table: str) -> bool:
    """Only the runtime reads the catalog of Citus, so beside Citus this installs sqlir."""
    with session(engine) as connection, transaction(connection):
        if execute(connection, "select count(*) from pg_catalog.pg_extension where extname = 'citus'").scalar():
            source = catalog.find_table(connection, table)[0]
            install(connection)
            if execute(connection, f"select {RUNTIME}.is_distributed({source})").scalar():
                return True
        return _has_foreign_partitions(connection, table)


def own_names(engine: sa.Engine) -> list[str]:
    with engine.connect() as connection:
        return [name for name in lookup.sharded_names(connection) if _owner(connection, name).is_caller]


def create(engine: sa.Engine, request: catalog.Request) -> Definition:
    """The coordinator comes first, so that `drop` can remove whatever was begun."""
    with session(engine) as connection:
        with transaction(connection):
            name = request.name
            _require_owner(connection, name, request.table)
            definition = _resolve(connection, request)
            if name in lookup.sharded_names(connection) and lookup.stored_definition(connection, name) != definition:
                raise SqlirError(f'the index "{name}" exists: choose another name, or run `sqlir alter`')
            install(connection)
            run(connection, coordinator_script(definition, definition))
        _mended(connection, name).provide()
    return definition


def alter(engine: sa.Engine, request: catalog.Request) -> None:
    """Searches are refused until every shard has the new definition."""
    with session(engine) as connection:
        with transaction(connection):
            _require_owner(connection, request.name)
            definition = _resolve(connection, request)
            before = lookup.stored_definition(connection, definition.name)
            if (before.source, before.keys) != (definition.source, definition.keys):
                raise SqlirError("an index over shards keeps its table and key: drop it, and create it again")
            install(connection)
            run(connection, coordinator_script(definition, definition))
        _mended(connection, definition.name).provide()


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
                        present = with_present_columns(connection, definition)
                        run(connection, coordinator_script(definition, present) + "select sqlir.retire()")
                _mended(connection, name).provide()
    return left


def rebuild(engine: sa.Engine, name: str) -> None:
    with session(engine) as connection:
        _require_owner(connection, name)
        _mended(connection, name).provide(rebuilds_all=True)


def maintain(engine: sa.Engine, name: str) -> int:
    """Mends the shards that need it, does the upkeep that is due, and tells how many steps had work to do."""
    with session(engine) as connection:
        _require_owner(connection, name)
        shards = _mended(connection, name)
        steps, busy = len(shards.provide()), shards.all
        while busy:
            worked = shards.ask(busy, lambda index: as_owner(index, f"select {store_of(index)}.maintain()"))
            busy = [each for each in busy if worked[each] == "true"]
            steps += len(busy)
    return steps


def optimize(engine: sa.Engine, name: str) -> None:
    with session(engine) as connection:
        shards = _own(connection, name)
        if outdated := shards.outdated():
            raise SqlirError(f"{_lacks_its_index(outdated[0])}: run `sqlir maintain {name}`")
        shards.ask(shards.all, lambda index: as_owner(index, f"select {index}.optimize()"))


def check(engine: sa.Engine, name: str) -> list[str]:
    with session(engine) as connection:
        shards = _own(connection, name)
        outdated = shards.outdated()
        current = [shard for shard in shards.all if shard not in outdated]
        reports = shards.ask(current, lambda index: f"{RUNTIME}.check_index('{index}')::json")
    problems = list(map(_lacks_its_index, outdated))
    return problems + [
        f"{row['problem']}, in the shard {shard.partition}" for shard in current for row in reports[shard]
    ]


def grant(connection: sa.Connection, name: str, role: str) -> None:
    install(connection)
    run(connection, compiler.call("hold_sharded", name) + compiler.grant_script(name, role))


def drop(engine: sa.Engine, name: str, keeps_synonyms: bool = False) -> None:
    """The coordinator goes last, so that a shard which was out of reach is tried again."""
    check = compiler.call("hold_sharded", name) + compiler.call("check_may_drop", "index", name, keeps_synonyms)
    with session(engine) as connection:
        with transaction(connection):
            install(connection)
            run(connection, check)
        servers = Servers(connection, name)
        servers.drop(servers.find("indexes_to_drop"))
        run_steps(connection, [check + compiler.call("drop_sharded", name)])


def status(connection: sa.Connection) -> list[dict[str, Any]]:
    """A row for each index over shards, like those of sqlir.status. A shard that is down shows in its health."""
    rows = []
    for name in lookup.sharded_names(connection):
        owner, _, is_owned = _owner(connection, name)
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
    if outdated := shards.outdated():
        return {"source": source, "health": f"{_lacks_its_index(outdated[0])}: run `sqlir maintain {name}`"}
    found = shards.status()
    ailing = [
        f"the shard {each.partition}: {found[each]['health']}".replace(each.index, name)
        for each in shards.all
        if found[each]["health"] != "ok"
    ]
    totals = {
        part: sum(each[part] or 0 for each in found.values()) for part in ("rows", "bytes", "segments", "pending")
    }
    return totals | {"source": source, "health": min(ailing, default="ok")}


def _lacks_its_index(shard: Shard) -> str:
    return f"the shard {shard.partition} has no index of this release and definition"


def _has_foreign_partitions(connection: sa.Connection, table: str) -> bool:
    query = sa.text("""
        select count(*) from pg_catalog.pg_partition_tree(cast(:table as oid)) t
        join pg_catalog.pg_class c on c.oid = t.relid and c.relkind = 'f' and t.level > 0
    """)
    return bool(connection.scalar(query, {"table": catalog.find_table(connection, table)[0]}))


def _resolve(connection: sa.Connection, request: catalog.Request) -> Definition:
    if not request.keys and _has_foreign_partitions(connection, request.table):
        raise SqlirError(
            f"{request.table} has foreign partitions, and so no primary key: "
            "give --key, with columns that are unique on each shard and hold the partition key"
        )
    return catalog.resolve(connection, request)


def _owner(connection: sa.Connection, name: str, table: str | None = None) -> sa.Row[str, bool, bool]:
    """That of the index, or of its `table` if there is no index yet."""
    query = sa.text("""
        select pg_get_userbyid(role) as name, pg_get_userbyid(role) = current_user as is_caller,
          pg_has_role(role, 'usage') as is_inherited
        from coalesce(
          (select nspowner from pg_catalog.pg_namespace where nspname = :name),
          (select relowner from pg_catalog.pg_class where oid = cast(:table as oid))) role
    """)
    if table is None or name in lookup.sharded_names(connection):
        return connection.execute(query, {"name": name, "table": None}).one()
    return connection.execute(query, {"name": None, "table": catalog.find_table(connection, table)[0]}).one()


def _require_owner(connection: sa.Connection, name: str, table: str | None = None) -> None:
    """Building runs what the owner wrote on every shard as the caller, so the caller must have no further rights."""
    if not (owner := _owner(connection, name, table)).is_caller:
        raise SqlirError(f"only the owner of its table can build the index {name} on shards: connect as {owner.name}")


def _hold(connection: sa.Connection, name: str) -> None:
    if not _is_current(connection, lookup.stored_definition(connection, name)):
        raise SqlirError(f"an older sqlir made the index {name}: run `sqlir install`")
    run(connection, compiler.call("hold_sharded", name))


def _own(connection: sa.Connection, name: str) -> Shards:
    with transaction(connection):
        _hold(connection, name)
    return Shards(connection, name)


def _mended(connection: sa.Connection, name: str) -> Shards:
    """`_own`, once a search can reach every shard of Citus, and what shards that have moved left behind is gone."""
    with transaction(connection):
        _hold(connection, name)
        run(connection, compiler.call("place_anchor", name))
    run_steps(connection, [compiler.call("fill_anchor", name)])
    shards = Shards(connection, name)
    shards.drop(shards.find("left_behind"))
    return shards


def _is_current(connection: sa.Connection, definition: Definition) -> bool:
    view = literal(f"{ident(definition.name)}._version")
    recorded = execute(connection, f"select obj_description(to_regclass({view}), 'pg_class')").scalar_one()
    return bool(json.loads(recorded)["runtime"] == RUNTIME)
