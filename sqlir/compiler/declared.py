"""The scripts for an index that an application declares. They record what was declared, for later migrations."""

from collections.abc import Sequence

from sqlir.compiler import scripts
from sqlir.compiler.runtime import RUNTIME
from sqlir.compiler.templates import render
from sqlir.definition import Definition
from sqlir.models import Model
from sqlir.quoting import literal


def create_script(definition: Definition, models: Sequence[type[Model]], readers: Sequence[str]) -> str:
    grants = [grant_script(definition.name, role) for role in readers]
    return "\n".join(
        [_column_checks(definition), scripts.create_script(definition), _models(definition, models), *grants]
    )


def alter_script(definition: Definition, models: Sequence[type[Model]]) -> str:
    """Models that were added by hand are left to `lifecycle.compile_own_models`, or else to `check_compiled_script`."""
    forget = render("index/lifecycle/forget_models.sql", name=definition.name, kept=[model.name for model in models])
    parts = [_column_checks(definition), forget, scripts.alter_script(definition), _models(definition, models)]
    return "\n".join(parts)


def check_compiled_script(name: str) -> str:
    return f"select {RUNTIME}.check_compiled({literal(name)});\n"


def suspend_script(name: str) -> str:
    return f"select {RUNTIME}.suspend_index({literal(name)});\n"


def grant_script(name: str, role: str) -> str:
    return render("index/lifecycle/grant.sql", name=name, role=role, grant=scripts.grant_script(name, role))


def revoke_script(name: str, role: str) -> str:
    return render("index/lifecycle/revoke.sql", name=name, role=role)


def _models(definition: Definition, models: Sequence[type[Model]]) -> str:
    functions = [scripts.model_script(definition, model) for model in models]
    return "\n".join([*functions, render("index/lifecycle/declare.sql", name=definition.name, models=models)])


def _column_checks(definition: Definition) -> str:
    filters = [column for column in definition.filters if column not in definition.computed_filters]
    columns = dict.fromkeys(column for column in (*definition.keys, *filters, definition.scope) if column)
    return render("index/lifecycle/check_columns.sql", source=definition.source, columns=columns)
