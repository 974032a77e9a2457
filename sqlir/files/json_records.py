"""Reads JSON Lines and JSON arrays, one object at a time."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from sqlir.files.file import File
from sqlir.files.names import column_names
from sqlir.files.records import MAX_DEPTH, Place, Reading, Record, excerpt
from sqlir.files.values import as_json

BLOCK_CHARACTERS = 1 << 20

_NEXT_VALUE = re.compile(r"[^\s,]")
_SHAPE = "write one object for each row, a line each or in one array"


def read_json(file: File, reading: Reading) -> Iterator[Record]:
    values = _values(file)
    head = list(itertools.islice(values, 2))
    if len(head) == 1 and isinstance(head[0][1], dict) and not head[0][2] and file.suffix not in (".jsonl", ".ndjson"):
        head = [(head[0][0], row, True) for row in _unwrapped(*head[0][:2], reading)]
    for place, value, _ in itertools.chain(head, values):
        if not isinstance(value, dict):
            raise place.error(f"{excerpt(as_json(value))} is not an object: {_SHAPE}")
        yield Record(place, dict(zip(column_names(tuple(value)), value.values(), strict=True)), True)


def _unwrapped(place: Place, members: dict[str, Any], reading: Reading) -> list[Any]:
    """A file of one object: an API's answer around its rows, or a single row."""
    lists = [key for key, value in members.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    # pandas writes a table column by column, each as an object or as a list.
    kinds = {type(value) for value in members.values()}
    if len(lists) > 1 or kinds == {dict} or (kinds == {list} and len(members) > 1 and not lists):
        raise place.error(f"the file is one object, and it is unclear what its rows are: {_SHAPE}")
    if lists and len(members) > 1:
        reading.note(f"{place.file}: the rows are those of {excerpt(lists[0])}; the other keys are not loaded")
    return members[lists[0]] if lists else [members]


def _values(file: File) -> Iterator[tuple[Place, Any, bool]]:
    """Each value, and whether it is in an array.

    This is the standard decoder over a moving window: streaming parsers refuse NaN, and do not tell a value's line.
    """
    blocks, text, start, end, line, in_array = file.text(BLOCK_CHARACTERS), "", 0, 0, 1, False
    while True:
        end = found.start() if (found := _NEXT_VALUE.search(text, end)) else len(text)
        line, start = line + text.count("\n", start, end), end
        if text.startswith("]" if in_array else "[", start):
            in_array, end = not in_array, end + 1
            continue
        place = Place(file.name, line)
        try:
            value, end = decode(place, text, start)
            yield place, value, in_array
        except json.JSONDecodeError as error:
            # The longest token that the window can cut is an escaped surrogate pair.
            is_cut, rest = error.msg.startswith("Unterminated") or error.pos > len(text) - 16, text[start:]
            place.check_length(len(rest) if is_cut else 0)
            # The window doubles, so that a long value is decoded only a few times.
            if is_cut and (more := "".join(itertools.islice(blocks, 1 + len(rest) // BLOCK_CHARACTERS))):
                text, start, end = rest + more, 0, 0
            elif rest:
                problem = f"{error.msg.removesuffix(' at').lower()}, in the value that starts on line {line}"
                place = Place(file.name, line + text.count("\n", start, error.pos))
                raise place.error(f"this is not valid JSON ({problem}): correct it") from None
            elif in_array:
                raise place.error("the file ends inside its array: it may be cut short, so export it again") from None
            else:
                return


def decode(place: Place, text: str, start: int = 0) -> tuple[Any, int]:
    """The value at `start`, if PostgreSQL can store it, and where it ends."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except KeyError as error:
        raise place.error(f"an object has the key {excerpt(error.args[0])} twice: keep one") from None
    except RecursionError:
        raise place.error(f"the value is nested deeper than the limit of {MAX_DEPTH}: flatten it") from None
    except ArithmeticError:
        raise place.error("a number has too large an exponent: write it as a string") from None
    place.check_length(len(text := text[start:end]))
    if "\\u" in text or text.count("[") + text.count("{") > MAX_DEPTH:  # Else the slow check could find nothing.
        place.check_value(value)
    return value, end


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return members


def _number(text: str) -> Decimal | str | None:
    """Keeps every digit. What is too large for a numeric column stays text. NaN is how pandas writes no value."""
    number = Decimal(text)
    return None if number.is_nan() else number if number.is_finite() and abs(number.adjusted()) < 1000 else text


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=_number, parse_int=_number, parse_constant=_number, strict=False
)
