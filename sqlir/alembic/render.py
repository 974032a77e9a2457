"""Writes operations into a revision's file."""

import dataclasses
from typing import Any

from alembic.autogenerate import renderers
from alembic.autogenerate.api import AutogenContext

from sqlir.alembic import operations as ops
from sqlir.definition import Column, Field
from sqlir.paths import Path


@renderers.dispatch_for(ops.CreateSearchIndex)
def _create(context: AutogenContext, op: ops.CreateSearchIndex) -> str:
    return _with_definition(context, "create_search_index", op.version, readers=op.readers)


@renderers.dispatch_for(ops.AlterSearchIndex)
def _alter(context: AutogenContext, op: ops.AlterSearchIndex) -> str:
    return _with_definition(context, "alter_search_index", op.version)


@renderers.dispatch_for(ops.UpgradeSearchIndex)
def _upgrade(context: AutogenContext, op: ops.UpgradeSearchIndex) -> str:
    assert op.version, "autogenerate gives it"
    return _with_definition(context, "upgrade_search_index", op.version, renamed=op.renamed)


@renderers.dispatch_for(ops.KeepSearchIndex)
def _keep(_: AutogenContext, __: ops.KeepSearchIndex) -> list[str]:
    return []


@renderers.dispatch_for(ops.DropSearchIndex)
def _drop(context: AutogenContext, op: ops.DropSearchIndex) -> str:
    return f"{prefix(context)}drop_search_index({op.name!r})"


@renderers.dispatch_for(ops.SuspendSearchIndex)
def _suspend(context: AutogenContext, op: ops.SuspendSearchIndex) -> str:
    return f"{prefix(context)}suspend_search_index({op.name!r})"


@renderers.dispatch_for(ops.GrantSearchIndex)
def _grant(context: AutogenContext, op: ops.GrantSearchIndex) -> str:
    return f"{prefix(context)}grant_search_index({op.name!r}, {op.role!r})"


@renderers.dispatch_for(ops.RevokeSearchIndex)
def _revoke(context: AutogenContext, op: ops.RevokeSearchIndex) -> str:
    return f"{prefix(context)}revoke_search_index({op.name!r}, {op.role!r})"


def _with_definition(context: AutogenContext, operation: str, version: ops.Version, **more: Any) -> str:
    context.imports.add("from sqlir.definition import Column, Field")
    definition = version.definition
    if definition.computed_filters:
        context.imports.add("from sqlir.definition import ComputedColumn")
    if definition.links:
        context.imports.add("from sqlir.paths import Path")
    parts = {
        "schema": definition.schema,
        "key": definition.keys,
        "fields": definition.fields,
        "filters": definition.filters,
        "scope": definition.scope,
        "analyzer": definition.analyzer,
        "language_column": definition.language_column,
        "stop_words": definition.stop_words,
        "models": version.models,
    } | more
    lines = [f"{definition.name!r}, {definition.table!r}"]
    lines += [f"{name}={_python(value)}" for name, value in parts.items() if value]
    return f"{prefix(context)}{operation}(\n" + "".join(f"    {line},\n" for line in lines) + ")"


def _python(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_python, value))}]"
    if not isinstance(value, Column | Field):
        return repr(value)
    arguments = [
        (f"{each.name}=" if each.kw_only or each.default is not dataclasses.MISSING else "")
        + _argument(getattr(value, each.name))
        for each in dataclasses.fields(value)
        if getattr(value, each.name) != each.default
    ]
    return f"{type(value).__name__}({', '.join(arguments)})"


def _argument(value: Any) -> str:
    if not isinstance(value, Path):
        return repr(value)
    return f"Path.parse({str(value)!r})" if value.kind == "text" else f"Path.parse({str(value)!r}, {value.kind!r})"


def prefix(context: AutogenContext) -> str:
    return context.opts["alembic_module_prefix"] or ""
