"""The scripts of an index over shards: the coordinator's, and those that each shard runs."""

import json

from sqlir.compiler import replacing, scripts
from sqlir.compiler.layout import context
from sqlir.compiler.runtime import RUNTIME
from sqlir.compiler.templates import render
from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.models import MODELS
from sqlir.quoting import dollar_quoted, literal
from sqlir.version import FORMAT


def _version(definition: Definition) -> str:
    return json.dumps({"format": FORMAT, "runtime": RUNTIME, "definition": json.loads(definition.to_json())})


def coordinator_script(definition: Definition, present: Definition) -> str:
    """Makes the coordinator's schema, or makes it anew. `present` has today's names for the source's columns."""
    if definition.language_column or definition.links:
        lacked = "language column" if definition.language_column else "related fields"
        raise SqlirError(f"{definition.table} is sharded, and an index over shards has no {lacked}")
    rankings = [(model, None) for model in MODELS.values()]
    values = {
        "version": _version(definition),
        "present": present,
        "source_views": render("group/source.sql", **context(present)),
    }
    return render("group/shards.sql", **context(definition), **values, rankings=rankings)


def shard_steps(definition: Definition, present: Definition) -> list[str]:
    """Give a shard this index, whether it has none or an older one. A new one is empty until it is rebuilt.

    A shard's index shows nothing that its caller could not read from the table, so every remote user may use it.
    """
    empty = scripts.schema_script(definition, present) + scripts.grant_script(definition.name, "public")
    block = (
        f"begin if not {RUNTIME}.is_index({literal(definition.name)}) then execute {dollar_quoted(empty)}; end if; end"
    )
    return [f"do {dollar_quoted(block)};", *replacing.steps(definition, present=present)]
