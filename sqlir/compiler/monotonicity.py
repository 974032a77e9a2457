"""Tries a model's promise to be monotone on sample statistics, since pruning would drop rows if it were false."""

import random
from typing import Any

from sqlir.errors import SqlirError
from sqlir.models import Choice, Flag, Formula, Model, Number, Parameter, SmoothedModel

_SAMPLES = 300


def _samples(model: type[Model]) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Pairs of a hit and of one that pruning takes as its bound: with at least its tf, in a row no longer than it."""
    rng = random.Random(0)

    def count(low: int, high: int) -> int:
        return round(low + (high - low) * rng.random() ** 4)

    pairs = []
    for _ in range(_SAMPLES):
        rows, average, qtf = count(1, 10**7), count(1, 3000), count(1, 5)
        df, tf = count(1, rows), count(0 if issubclass(model, SmoothedModel) else 1, 300)
        dl, higher_tf = count(max(tf, 1), 5000), tf + count(0, 100)
        shared = {f":{name}": _value(parameter, rng) for name, parameter in model.parameters().items()} | {
            **{"N": rows, "T": rows * average, "V": count(1, 10**6), "avgdl": average, "avg_bytes": 6 * average},
            **{"df": df, "cf": df * count(1, average), "qtf": qtf, "max_qtf": qtf + count(0, 3)},
            "is_value": df % 2,
        }
        shorter = count(1, dl) if rng.random() < 0.7 else dl
        hit = {"tf": tf, "dl": dl, "bytes": 6 * dl, "max_tf": count(max(tf, 1), dl)}
        bound = {"tf": higher_tf, "dl": shorter, "bytes": 6 * shorter, "max_tf": max(higher_tf, 1)}
        pairs.append((shared | hit, shared | bound))
    return pairs


def _value(parameter: Parameter, rng: random.Random) -> Any:
    if isinstance(parameter, Number):
        high = min(parameter.high, parameter.low + 10 * (abs(parameter.default) + 1))
        return rng.choice([parameter.default, rng.uniform(parameter.low, high)])
    if isinstance(parameter, Choice):
        return rng.choice(parameter.options)
    return rng.random() < 0.5 if isinstance(parameter, Flag) else None


def check_monotone(model: type[Model], formula: Formula) -> None:
    # A term that a row lacks adds 0 unless the model is smoothed, so no bound is taken to be below that.
    floor = float("-inf") if issubclass(model, SmoothedModel) else 0.0
    for hit, bound in _samples(model):
        try:
            score, highest = formula.evaluate(hit), max(formula.evaluate(bound), floor)
        except (ArithmeticError, ValueError):
            continue
        if score > highest + 1e-9 * abs(score):
            raise SqlirError(
                f"{model.name} is not monotone: it scores tf {hit['tf']} in a row of length {hit['dl']} above "
                f"tf {bound['tf']} in one of length {bound['dl']}: remove `monotone = True`"
            )
