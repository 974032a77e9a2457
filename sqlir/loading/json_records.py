"""Reads JSON Lines and JSON arrays, one object at a time."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from sqlir.callbacks import Note, ignore
from sqlir.files.names import column_names
from sqlir.loading.delimited import MAX_COLUMNS
from sqlir.loading.files import MAX_RECORD_CHARACTERS, UNSTORABLE, Place, Record, TextFile, excerpt
from sqlir.loading.values import as_json

MAX_DEPTH = 200

_SPACE = re.compile(r"\s*")
_SUSPECT_ESCAPE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_SHAPE = "write one object for each row, a line each or in one array"


def read_json(file: TextFile, note: Note = ignore) -> Iterator[Record]:
    for place, value in _values(_Stream(file), note):
        if not isinstance(value, dict):
            raise place.error(f"{excerpt(as_json(value))} is not an object: {_SHAPE}")
        if len(value) > MAX_COLUMNS:
            raise place.error(f"the object has {len(value):,} keys, and the limit is {MAX_COLUMNS:,} columns: {_SHAPE}")
        yield Record(place, dict(zip(column_names(tuple(value)), value.values(), strict=True)), True)


def _values(stream: "_Stream", note: Note) -> Iterator[tuple[Place, Any]]:
    is_first = True
    while opening := stream.peek():
        if opening == "[":
            yield from _elements(stream)
        else:
            place, value = stream.value()
            is_whole_file = is_first and not stream.peek() and isinstance(value, dict)
            yield from ((place, row) for row in (_unwrapped(place, value, note) if is_whole_file else [value]))
        stream.skip(",")
        is_first = False


def _elements(stream: "_Stream") -> Iterator[tuple[Place, Any]]:
    stream.skip("[")
    while stream.peek() and stream.peek() != "]":
        yield stream.value()
        if not stream.skip(",") and stream.peek() not in ("]", ""):
            raise stream.place.error("this is not valid JSON: put a comma between the array's objects")
    if not stream.skip("]"):
        raise stream.place.error("the file ends inside its array: it may be cut short, so export it again")


def _unwrapped(place: Place, document: dict[str, Any], note: Note) -> list[Any]:
    """A file of one object: an API's answer around its rows, or a single row."""
    lists = [key for key, value in document.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if place.path.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")):
        return [document]
    if len(lists) == 1:
        if len(document) > 1:
            note(f"{place.path}: the rows are those of {excerpt(lists[0])}; the other keys are not loaded")
        return list(document[lists[0]])
    if lists or (document and all(isinstance(value, dict) for value in document.values())):
        raise place.error(f"the file is one object, and it is unclear what its rows are: {_SHAPE}")
    return [document]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise KeyError(key)
            seen.add(key)
    return members


# Decimal keeps every digit. NaN is how pandas writes a missing value.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_float=Decimal,
    parse_int=Decimal,
    parse_constant=lambda name: None if name == "NaN" else Decimal(name),
    strict=False,
)


class _Stream:
    """The standard decoder over a moving window of the file. Streaming parsers do not tell the line of a value."""

    def __init__(self, file: TextFile) -> None:
        self._path, self._blocks = file.path, file.blocks()
        self._text, self._position, self._line = "", 0, 1

    @property
    def place(self) -> Place:
        return Place(self._path, self._line)

    def peek(self) -> str:
        """The next character that is no space; empty at the end."""
        while True:
            if space := _SPACE.match(self._text, self._position):
                self._advance(space.end())
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def skip(self, character: str) -> bool:
        if found := self.peek() == character:
            self._position += 1
        return found

    def value(self) -> tuple[Place, Any]:
        place = self.place
        try:
            value, end = self._decode()
            brackets = self._text.count("[", self._position, end) + self._text.count("{", self._position, end)
            if brackets > MAX_DEPTH and _exceeds_depth(value, MAX_DEPTH):
                raise RecursionError
        except KeyError as error:
            raise place.error(f"an object has the key {excerpt(error.args[0])} twice: keep one") from None
        except RecursionError:
            raise place.error(f"the value is nested deeper than the limit of {MAX_DEPTH}: flatten it") from None
        except ArithmeticError:
            raise place.error("a number has too large an exponent: write it as a string") from None
        if end - self._position > MAX_RECORD_CHARACTERS:
            raise place.too_long()
        if _SUSPECT_ESCAPE.search(self._text, self._position, end) and _is_unstorable(value):
            raise place.error("PostgreSQL cannot store \\u0000 or half of a surrogate pair: remove that escape")
        self._advance(end)
        return place, value

    def _decode(self) -> tuple[Any, int]:
        while True:
            try:
                return _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                # The longest token that the window can cut is an escaped surrogate pair.
                is_cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if is_cut and len(self._text) - self._position > MAX_RECORD_CHARACTERS:
                    raise self.place.too_long() from None
                if not (is_cut and self._read_more()):
                    start = self.place
                    self._advance(error.pos)
                    within = f", in the value that starts on line {start.line}" if start != self.place else ""
                    raise self.place.error(
                        f"this is not valid JSON ({error.msg.removesuffix(' at').lower()}{within}): correct it"
                    ) from None

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """Double the window, so that a long value is decoded only a few times."""
        added, size = [], 0
        for block in self._blocks:
            added.append(block)
            size += len(block)
            if size >= len(self._text) - self._position:
                break
        if added:
            self._text, self._position = "".join([self._text[self._position :], *added]), 0
        return bool(added)


def _parts(value: Any) -> list[Any]:
    return [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else []


def _exceeds_depth(value: Any, depth: int) -> bool:
    return depth < 0 or any(_exceeds_depth(part, depth - 1) for part in _parts(value))


def _is_unstorable(value: Any) -> bool:
    return bool(UNSTORABLE.search(value)) if isinstance(value, str) else any(map(_is_unstorable, _parts(value)))
