"""Runs queries and scripts on the shards of an index, through its coordinator."""

import functools
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import sqlalchemy as sa

from sqlir import compiler
from sqlir.compiler.runtime import RUNTIME
from sqlir.compiler.shards import shard_steps
from sqlir.compiler.templates import render
from sqlir.database import execute, lookup
from sqlir.definition import Definition
from sqlir.install import install_script
from sqlir.lifecycle.installed import with_columns
from sqlir.lifecycle.sessions import own_errors, run_steps, transaction
from sqlir.quoting import literal

_install_script = functools.cache(install_script)

# It compiles a whole index, and `maintain --watch` asks again and again.
_version = functools.cache(compiler.scripts.version)


def as_owner(index: str, query: str) -> str:
    return f"{RUNTIME}.run_as_owner({literal(index)}, {literal(query)})"


def with_present_columns(connection: sa.Connection, definition: Definition) -> Definition:
    names = execute(connection, render("client/catalog/sharded_columns.sql", name=definition.name)).scalars().all()
    return with_columns(definition, dict(zip(definition.columns, names or definition.columns, strict=True)))


@dataclass(frozen=True)
class Shard:
    """As the runtime's type of this name."""

    partition: str
    schema: str
    relation: str
    index: str
    server: str | None
    link: str | None

    def own(self, definition: Definition) -> Definition:
        return replace(definition, name=self.index, schema=self.schema, table=self.relation)


class Servers:
    """One command's way to the servers of an index."""

    def __init__(self, connection: sa.Connection, name: str) -> None:
        self.connection, self.name = connection, name

    def find(self, function: str) -> list[Shard]:
        """The shards that this function of the runtime gives for the index."""
        with transaction(self.connection), own_errors():
            query = f"select * from unnest({RUNTIME}.{function}({literal(self.name)}))"
            return [Shard(*row) for row in execute(self.connection, query)]

    def ask(self, shards: Iterable[Shard], query: Callable[[str], str], is_quick: bool = False) -> dict[Shard, Any]:
        """The JSON value of `query(index)` on each shard."""
        queries = {shard: f"select json_build_array(({query(shard.index)}))::text" for shard in shards}
        results = self._send(queries, are_queries=True, is_quick=is_quick)
        return {shard: json.loads(result)[0] for shard, result in zip(queries, results, strict=True)}

    def run(self, shards: Sequence[Shard], steps: Callable[[Shard], Sequence[str]]) -> None:
        """Each step is a transaction, which the shards run at the same time."""
        for scripts in zip(*map(steps, shards), strict=True):
            self._send(dict(zip(shards, scripts, strict=True)))

    def install(self, shards: Sequence[Shard]) -> None:
        """A foreign server gets the script. Citus copies the coordinator's runtime to its workers."""
        if shards:
            run_steps(self.connection, [compiler.call("share_runtime", self.name)])
        self.run(list({shard.server: shard for shard in shards if shard.link}.values()), lambda _: [_install_script()])

    def drop(self, shards: Sequence[Shard]) -> None:
        exists = self.ask(shards, lambda index: f"to_regnamespace('{index}') is not null", True)
        indexed = [shard for shard in shards if exists[shard]]
        self.install(indexed)
        self.run(indexed, lambda shard: [compiler.drop_script(shard.index)])

    def _send(self, scripts: dict[Shard, str], are_queries: bool = False, is_quick: bool = False) -> list[str]:
        if not scripts:
            return []
        query = sa.text(f"""
            select unnest({RUNTIME}.on_shards(
              :name, array(select s from json_populate_recordset(null::{RUNTIME}.shard, cast(:shards as json)) s),
              cast(:scripts as text[]), {are_queries}, {f"{RUNTIME}.shard_timeout()" if is_quick else "null"}))
        """)
        shards = json.dumps([asdict(shard) for shard in scripts])
        with transaction(self.connection), own_errors():
            arguments = {"name": self.name, "shards": shards, "scripts": list(scripts.values())}
            return list(self.connection.scalars(query, arguments))


class Shards(Servers):
    """Those that the index's table has now."""

    def __init__(self, connection: sa.Connection, name: str) -> None:
        super().__init__(connection, name)
        with transaction(connection), own_errors():
            self.definition = lookup.stored_definition(connection, name)
            self.present = with_present_columns(connection, self.definition)
        self.all = self.find("shards_of")

    def outdated(self) -> list[Shard]:
        """Those whose index is missing, or is not what this release would make of the definition."""
        versions = self.ask(
            self.all,
            lambda index: (
                f"select obj_description(to_regclass('{index}._version'), 'pg_class') "
                f"where to_regclass('{index}._source') is not null"
            ),
            True,
        )
        return [each for each in self.all if not (versions[each] and self._is_current(each, versions[each]))]

    def _is_current(self, shard: Shard, version: str) -> bool:
        """Citus renames shards with their table, and their indexes go on as any index would."""
        known = json.loads(version)["definition"]
        return version == _version(replace(shard.own(self.definition), schema=known["schema"], table=known["table"]))

    def status(self) -> dict[Shard, dict[str, Any]]:
        query = "select s from (select *, {0}.index_bytes('{1}') as bytes from {0}.index_status('{1}')) s"
        return self.ask(self.all, lambda index: query.format(RUNTIME, index), True)

    def provide(self, rebuilds_all: bool = False) -> list[Shard]:
        """Gives every shard a working index of this release. Gives those that needed anything."""
        outdated = self.outdated()
        self.install(outdated)
        self.run(outdated, lambda shard: shard_steps(shard.own(self.definition), shard.own(self.present)))
        faults = self.ask(self.all, lambda index: as_owner(index, f"select {index}._fault()"))
        unbuilt = [each for each in self.all if rebuilds_all or faults[each]]
        self.run(
            unbuilt, lambda shard: [compiler.call(step, shard.index) for step in ("restore_triggers", "rebuild_index")]
        )
        if outdated:
            run_steps(self.connection, [compiler.call("release_older_runtimes", self.name)])
        return list(dict.fromkeys([*outdated, *unbuilt]))
