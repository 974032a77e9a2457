"""The way from an index's table to the text of a related table."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

from sqlir.errors import SqlirError
from sqlir.quoting import ident

FieldKind = Literal["text", "array", "json"]

_NAME = r'\s*(?:"(?:[^"]|"")+"|[^\s"./(),=]+)\s*'
_PAIR = rf"{_NAME}(?:={_NAME})?"
_STEP = rf"(?:(?P<schema>{_NAME})\.)?(?P<table>{_NAME})(?:\((?P<pairs>{_PAIR}(?:,{_PAIR})*)\)\s*)?"


@dataclass(frozen=True)
class Join:
    """One table of a path. Its `columns` equal the `previous` ones of the table before it.

    Until the catalog has been asked, `previous` may be empty. Then `columns`, if any, only tell foreign keys apart.
    """

    table: str
    schema: str | None = None
    previous: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    equals: tuple[str, ...] = ()  # the operators, as SQL; none stands for =

    @property
    def source(self) -> str:
        """The table, as SQL."""
        return ".".join(ident(part) for part in (self.schema, self.table) if part is not None)

    def __str__(self) -> str:
        table = ".".join(_written(part) for part in (self.schema, self.table) if part is not None)
        pairs = [_written(name) for name in self.columns]
        if self.previous:
            pairs = [f"{_written(before)}={name}" for before, name in zip(self.previous, pairs, strict=True)]
        return f"{table}({','.join(pairs)})" if pairs else table


@dataclass(frozen=True)
class Path:
    """Written as `authors.name`, `book_genres/genres.label` or `authors(editor_id=id).name`."""

    joins: tuple[Join, ...]
    column: str
    kind: FieldKind = "text"  # of that column

    def __str__(self) -> str:
        return f"{'/'.join(map(str, self.joins))}.{_written(self.column)}"

    @classmethod
    def parse(cls, text: str, kind: FieldKind = "text") -> Self:
        joins, rest = [], text
        while step := re.match(rf"{_STEP}(?:/|\.(?P<column>{_NAME})$)", rest):
            pairs = re.findall(rf"({_NAME})(?:=({_NAME}))?", step["pairs"] or "")
            previous = tuple(_name(left) for left, right in pairs if right)
            columns = tuple(_name(right or left) for left, right in pairs)
            if previous and len(previous) != len(columns):
                break
            joins.append(Join(_name(step["table"]), step["schema"] and _name(step["schema"]), previous, columns))
            if step["column"]:
                return cls(tuple(joins), _name(step["column"]), kind)
            rest = rest[step.end() :]
        raise SqlirError(
            f"{text} is no path: write it like authors.name, book_genres/genres.label or authors(editor_id=id).name"
        )

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        joins = (
            Join(join["table"], join["schema"], tuple(join["previous"]), tuple(join["columns"]), tuple(join["equals"]))
            for join in stored["joins"]
        )
        return cls(tuple(joins), stored["column"], stored["kind"])


@dataclass(frozen=True)
class Link:
    """A related table as one or more paths reach it. It has its own triggers, and its own kind of mark."""

    joins: tuple[Join, ...]  # from the index's table to it
    read_columns: tuple[str, ...]

    @property
    def join(self) -> Join:
        return self.joins[-1]


def links_of(paths: Iterable[Path]) -> list[Link]:
    read: dict[tuple[Join, ...], list[str]] = {}
    for path in paths:
        onward = [*(join.previous for join in path.joins[1:]), (path.column,)]
        for length, (join, columns) in enumerate(zip(path.joins, onward, strict=True), 1):
            read.setdefault(path.joins[:length], list(join.columns)).extend(columns)
    return [Link(joins, tuple(dict.fromkeys(columns))) for joins, columns in read.items()]


def _name(written: str) -> str:
    written = written.strip()
    return written[1:-1].replace('""', '"') if written.startswith('"') else written


def _written(name: str) -> str:
    return name if re.fullmatch(r"\w+", name) else ident(name)
