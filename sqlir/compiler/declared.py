"""The scripts for an index that an application declares. They record what was declared, for later migrations."""

from collections.abc import Sequence

from sqlir.compiler import replacing, scripts
from sqlir.compiler.templates import render
from sqlir.definition import Definition
from sqlir.models import Model


def create_script(definition: Definition, models: Sequence[type[Model]], readers: Sequence[str]) -> str:
    grants = [grant_script(definition.name, role) for role in readers]
    return "\n".join(
        [replacing.column_checks(definition), scripts.create_script(definition), _declare(definition, models), *grants]
    )


def alter_script(definition: Definition, models: Sequence[type[Model]], by_hand: Sequence[type[Model]] = ()) -> str:
    """`by_hand` are the index's other own models. The script stops at one that it was not told of."""
    forget = scripts.call("forget_models", definition.name, [model.name for model in models])
    return "\n".join([forget, *replacing.steps(definition, [*models, *by_hand]), _declare(definition, models)])


def suspend_script(name: str) -> str:
    return scripts.call("suspend_index", name)


def grant_script(name: str, role: str) -> str:
    return scripts.call("set_declared", name, "reader", role, True) + scripts.grant_script(name, role)


def revoke_script(name: str, role: str) -> str:
    revoke = render("index/lifecycle/revoke.sql", name=name, role=role)
    return scripts.call("set_declared", name, "reader", role, False) + revoke


def _declare(definition: Definition, models: Sequence[type[Model]]) -> str:
    notes = [("index", definition.name), *(("model", model.name) for model in models)]
    return "".join(
        [
            *(scripts.model_script(definition, model) for model in models),
            *(scripts.call("set_declared", definition.name, kind, name, True) for kind, name in notes),
        ]
    )
