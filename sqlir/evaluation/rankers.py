"""From `bm25:k1=0.9,b=0.4` to a call of that function in an index's schema, whoever put it there."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import sqlalchemy as sa

from sqlir.errors import SqlirError
from sqlir.templates import render

MAX_RUNS = 1000

# A comma inside a JSON value is followed by a quoted name, and so starts no setting.
_NEXT_SETTING = re.compile(r",(?=\s*\w+\s*=)")
_NUMBER = r"\s*(-?\d{0,12}\.?\d{1,12})\s*"
_RANGE = re.compile(f"{_NUMBER}:{_NUMBER}:{_NUMBER}")

Functions = Mapping[str, Mapping[str, str]]
"""An index's ranking functions, each with its parameters' SQL types."""


@dataclass(frozen=True)
class Ranker:
    label: str
    function: str
    settings: Mapping[str, str]

    @classmethod
    def parse(cls, label: str) -> Self:
        function, _, rest = label.partition(":")
        settings: dict[str, str] = {}
        for setting in _NEXT_SETTING.split(rest) if rest.strip() else ():
            name, value = _split_setting(setting, f"write the model as {function}:NAME=VALUE,NAME=VALUE")
            if name in settings:
                raise SqlirError(f"{name} is set twice in {label}: set it once")
            settings[name] = value
        return cls(label, function.strip(), settings)

    def with_setting(self, name: str, value: str) -> Self:
        if name in self.settings:
            raise SqlirError(f"{name} is both swept and set in {self.label}: give it once")
        label = f"{self.label if self.settings else self.function}{',' if self.settings else ':'}{name}={value}"
        return type(self)(label, self.function, {**self.settings, name: value})


def ranking_functions(connection: sa.Connection, index: str) -> Functions:
    rows = connection.execute(sa.text(render("evaluation/ranking_functions.sql")), {"index": index})
    return {row.name: row.parameters for row in rows}


def check_ranker(index: str, functions: Functions, ranker: Ranker) -> None:
    if ranker.function not in functions:
        raise SqlirError(f"the index {index} has no model {ranker.function}: use {', '.join(functions)}")
    for name in ranker.settings:
        if name not in (known := _settable(functions[ranker.function])):
            raise SqlirError(f"{ranker.function} has no parameter {name}: use {', '.join(known) or 'none'}")


def plan_rankers(index: str, functions: Functions, models: Sequence[str], sweeps: Sequence[str]) -> list[Ranker]:
    """The models, each once for every combination of the swept parameters that it has."""
    rankers = [Ranker.parse(model) for model in models]
    for ranker in rankers:
        check_ranker(index, functions, ranker)

    for sweep in sweeps:
        name, values = _parse_sweep(sweep)
        takers = {ranker.function for ranker in rankers if name in _settable(functions[ranker.function])}
        if not takers:
            raise SqlirError(f"no model given has a parameter {name}: name one that does with --model")
        rankers = list(
            itertools.chain.from_iterable(
                [ranker.with_setting(name, value) for value in values] if ranker.function in takers else [ranker]
                for ranker in rankers
            )
        )
        _check_count(len(rankers))
    return list({ranker.label: ranker for ranker in rankers}.values())


def _settable(parameters: Mapping[str, str]) -> list[str]:
    return [name for name in parameters if name not in ("query", "top")]


def _split_setting(text: str, remedy: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise SqlirError(f"{text!r} sets nothing: {remedy}")
    return name, value


def _parse_sweep(sweep: str) -> tuple[str, list[str]]:
    remedy = "write a sweep as NAME=A,B,C or NAME=FIRST:LAST:STEP"
    name, values = _split_setting(sweep, remedy)
    if ":" not in values:
        return name, [_split_setting(f"{name}={value}", remedy)[1] for value in values.split(",")]
    if bounds := _RANGE.fullmatch(values):
        first, last, step = map(Decimal, bounds.groups())
    if not bounds or step <= 0 or last < first:
        raise SqlirError(f"the sweep {sweep} does not count up: {remedy}")
    _check_count(count := math.floor((last - first) / step) + 1)
    return name, [f"{(first + position * step).normalize():f}" for position in range(count)]


def _check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise SqlirError(f"the sweep needs {runs:,} runs or more, and the limit is {MAX_RUNS:,}: take larger steps")
