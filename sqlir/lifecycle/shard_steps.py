"""Runs queries and scripts on the shards of an index, through its coordinator."""

import functools
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from sqlir import compiler
from sqlir.compiler.runtime import RUNTIME
from sqlir.compiler.shards import shard_steps
from sqlir.database import execute, lookup
from sqlir.definition import Definition
from sqlir.install import install_script
from sqlir.lifecycle.sessions import own_errors, transaction
from sqlir.quoting import literal

_install_script = functools.cache(install_script)


class Shard(NamedTuple):
    partition: str
    definition: Definition  # of its own index


class Shards:
    """One command's way to the shards of an index."""

    def __init__(self, connection: sa.Connection, name: str) -> None:
        self.connection, self.name = connection, name
        with transaction(connection), own_errors():
            self.definition = lookup.stored_definition(connection, name)
            query = f"select * from unnest({RUNTIME}.shards_of({literal(name)}, {RUNTIME}.source_of({literal(name)})))"
            self.all = [
                Shard(row.partition, replace(self.definition, name=row[3], schema=row.schema, table=row.relation))
                for row in execute(connection, query)
            ]

    def ask(self, shards: Iterable[Shard], query: Callable[[str], str], is_quick: bool = False) -> dict[str, Any]:
        """By partition, the JSON value of `query(index)` on each shard."""
        scripts = {each.partition: f"select json_build_array(({query(each.definition.name)}))::text" for each in shards}
        results = self._send(scripts, is_quick)
        return {partition: json.loads(results[partition])[0] for partition in scripts}

    def run(self, shards: Sequence[Shard], steps: Callable[[Definition], Sequence[str]]) -> None:
        """Each step is a transaction, which all shards run at the same time."""
        for scripts in zip(*(steps(shard.definition) for shard in shards), strict=True):
            statements = (compiler.as_one_statement(script) + "select ''" for script in scripts)
            self._send(dict(zip((shard.partition for shard in shards), statements, strict=True)))

    def outdated(self, shards: Sequence[Shard]) -> list[Shard]:
        """Those whose index is missing, or is not what this release would make of the definition."""
        versions = self.ask(shards, lambda index: f"obj_description(to_regclass('{index}._version'), 'pg_class')", True)
        return [each for each in shards if versions[each.partition] != compiler.scripts.version(each.definition)]

    def status(self, shards: Sequence[Shard]) -> dict[str, dict[str, Any]]:
        return self.ask(shards, lambda index: f"select s from sqlir.status s where s.index = '{index}'", True)

    def provide(self, rebuilds_all: bool = False) -> list[Shard]:
        """Gives every shard a working index of this release. Gives those that needed anything."""
        outdated = self.outdated(self.all)
        self.run(outdated, lambda definition: [_install_script(), *shard_steps(definition)])
        faults = self.ask(self.all, lambda index: f"{index}._fault()")
        unbuilt = [each for each in self.all if rebuilds_all or faults[each.partition]]
        self.run(
            unbuilt, lambda shard: [compiler.call(step, shard.name) for step in ("restore_triggers", "rebuild_index")]
        )
        return list(dict.fromkeys([*outdated, *unbuilt]))

    def drop(self) -> None:
        exists = self.ask(self.all, lambda index: f"to_regnamespace('{index}') is not null", True)
        indexed = [each for each in self.all if exists[each.partition]]
        self.run(indexed, lambda shard: [_install_script(), compiler.drop_script(shard.name)])

    def _send(self, scripts: dict[str, str], is_quick: bool = False) -> dict[str, str]:
        patience = f"{RUNTIME}.shard_timeout()" if is_quick else "null"
        query = sa.text(f"select {RUNTIME}.on_shards(:name, cast(:scripts as jsonb), {patience})::text")
        with transaction(self.connection), own_errors():
            results = self.connection.execute(query, {"name": self.name, "scripts": json.dumps(scripts)}).scalar()
        return dict(json.loads(results or "{}"))
