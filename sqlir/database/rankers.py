"""From `bm25:k1=0.9,b=0.4` to a function in an index's schema and its settings, whoever put it there."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sqlir.database.connections import fetch
from sqlir.errors import SqlirError
from sqlir.models import Search
from sqlir.quoting import literal

if TYPE_CHECKING:
    from sqlir.database.connections import AnyConnection

# A comma inside a JSON value is followed by a quoted name, and so starts no setting.
_NEXT_SETTING = re.compile(r",(?=\s*\w+\s*=)")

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
            name, value = split_setting(setting, f"write the model as {function}:NAME=VALUE,NAME=VALUE")
            if name in settings:
                raise SqlirError(f"{name} is set twice in {label}: set it once")
            settings[name] = value
        return cls(label, function.strip(), settings)

    def with_setting(self, name: str, value: str) -> Self:
        if name in self.settings:
            raise SqlirError(f"{name} is both swept and set in {self.label}: give it once")
        label = f"{self.label if self.settings else self.function}{',' if self.settings else ':'}{name}={value}"
        return type(self)(label, self.function, {**self.settings, name: value})


def ranking_functions(connection: "AnyConnection", index: str) -> Functions:
    # It is no template, since importing the compiler would slow each search from a shell by a sixth.
    query = (Path(__file__).parents[1] / "sql/client/catalog/ranking_functions.sql").read_text(encoding="utf-8")
    return dict(fetch(connection, query.replace(":index", literal(index))))


def check_ranker(index: str, functions: Functions, ranker: Ranker) -> None:
    if ranker.function == Search.name and Search.name not in functions:
        raise SqlirError(f"an older sqlir made the index {index}: run `sqlir install`, or give --model bm25")
    if ranker.function not in functions:
        raise SqlirError(f"the index {index} has no model {ranker.function}: use {', '.join(functions)}")
    for name in ranker.settings:
        if name not in (known := settable(functions[ranker.function])):
            raise SqlirError(f"{ranker.function} has no parameter {name}: use {', '.join(known) or 'none'}")


def settable(parameters: Mapping[str, str]) -> list[str]:
    return [name for name in parameters if name not in ("query", "top")]


def split_setting(text: str, remedy: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise SqlirError(f"{text!r} sets nothing: {remedy}")
    return name, value
