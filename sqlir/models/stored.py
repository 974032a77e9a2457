"""A model as JSON, so that an index can compile a user's model again without the user's Python."""

import json
from typing import Any

from sqlir.models.formula import Formula, apply, as_formula, variable
from sqlir.models.model import FeedbackModel, Model, SmoothedModel
from sqlir.models.parameters import Choice, FieldWeights, Flag, Integer, Number, Parameter

_KINDS: dict[str, type[Model]] = {"smoothed": SmoothedModel, "feedback": FeedbackModel}


def to_json(model: type[Model]) -> str:
    parts = {
        "name": model.name,
        "summary": model.summary(),
        "monotone": bool(model.monotone),
        "kinds": [kind for kind, base in _KINDS.items() if issubclass(model, base)],
        "parameters": [[name, *_describe(parameter)] for name, parameter in model.parameters().items()],
        "formula": _nest(model.formula()),
    }
    return json.dumps(parts, ensure_ascii=False)


def from_json(text: str) -> type[Model]:
    """A class that compiles to the same SQL as the one that was stored."""
    stored = json.loads(text)
    parameters = {name: _declare(*description) for name, *description in stored["parameters"]}
    formula = _unnest(stored["formula"])
    members = {
        "name": stored["name"],
        "__doc__": stored["summary"],
        "monotone": stored["monotone"],
        "parameters": classmethod(lambda _: parameters),
        "formula": classmethod(lambda _: formula),
    }
    return type(stored["name"], (*(_KINDS[kind] for kind in stored["kinds"]), Model), members)


def _describe(parameter: Parameter) -> list[Any]:
    match parameter:
        case Number():
            kind = "integer" if isinstance(parameter, Integer) else "number"
            return [kind, parameter.default, parameter.low, parameter.high]
        case Choice():
            return ["choice", *parameter.options]
    return ["weights" if isinstance(parameter, FieldWeights) else "flag"]


def _declare(kind: str, *arguments: Any) -> Parameter:
    kinds = {"number": Number, "integer": Integer, "choice": Choice, "weights": FieldWeights, "flag": Flag}
    parameter: Parameter = kinds[kind](*arguments)
    return parameter


def _nest(formula: Formula) -> Any:
    """`tf + 1` is ["+", ["variable", "tf"], 1.0]."""
    if formula.operation == "constant":
        return formula.value
    return [formula.operation, *(map(_nest, formula.operands) if formula.operands else [formula.value])]


def _unnest(nested: Any) -> Formula:
    if not isinstance(nested, list):
        return as_formula(nested)
    operation, *operands = nested
    return variable(*operands) if operation == "variable" else apply(operation, *map(_unnest, operands))
