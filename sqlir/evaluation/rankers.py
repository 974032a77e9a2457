"""The rankers of an experiment: the models that were named, times the values of each sweep."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

import sqlalchemy as sa

from sqlir.database.rankers import Ranker, check_ranker, ranking_functions, settable, split_setting
from sqlir.errors import SqlirError

MAX_RUNS = 1000

_NUMBER = r"\s*(-?\d{0,12}\.?\d{1,12})\s*"
_RANGE = re.compile(f"{_NUMBER}:{_NUMBER}:{_NUMBER}")


def plan_rankers(
    connection: sa.Connection, index: str, models: Sequence[str], sweeps: Sequence[str]
) -> list[tuple[Ranker, Mapping[str, str]]]:
    """Each model once for every combination of the swept parameters that it has, with its parameters' SQL types."""
    functions = ranking_functions(connection, index)
    rankers = [Ranker.parse(model) for model in models]
    for ranker in rankers:
        check_ranker(index, functions, ranker)

    for sweep in sweeps:
        name, values = _parse_sweep(sweep)
        takers = {ranker.function for ranker in rankers if name in settable(functions[ranker.function])}
        if not takers:
            raise SqlirError(f"no model given has a parameter {name}: name one that does with --model")
        rankers = list(
            itertools.chain.from_iterable(
                [ranker.with_setting(name, value) for value in values] if ranker.function in takers else [ranker]
                for ranker in rankers
            )
        )
        _check_count(len(rankers))
    return list({ranker.label: (ranker, functions[ranker.function]) for ranker in rankers}.values())


def _parse_sweep(sweep: str) -> tuple[str, list[str]]:
    remedy = "write a sweep as NAME=A,B,C or NAME=FIRST:LAST:STEP"
    name, values = split_setting(sweep, remedy)
    if ":" not in values:
        return name, [split_setting(f"{name}={value}", remedy)[1] for value in values.split(",")]
    if bounds := _RANGE.fullmatch(values):
        first, last, step = map(Decimal, bounds.groups())
    if not bounds or step <= 0 or last < first:
        raise SqlirError(f"the sweep {sweep} does not count up: {remedy}")
    _check_count(count := math.floor((last - first) / step) + 1)
    return name, [f"{(first + position * step).normalize():f}" for position in range(count)]


def _check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise SqlirError(f"the sweep needs {runs:,} runs or more, and the limit is {MAX_RUNS:,}: take larger steps")
