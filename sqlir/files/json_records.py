"""Reads JSON Lines and JSON arrays, one object at a time."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from sqlir.files import records
from sqlir.files.file import File
from sqlir.files.names import column_names
from sqlir.files.records import MAX_COLUMNS, Place, Reading, Record, excerpt
from sqlir.files.values import as_json

MAX_DEPTH = 200
BLOCK_CHARACTERS = 1 << 20

_NEXT_VALUE = re.compile(r"[^\s,]")
# The group is what PostgreSQL cannot store. The escapes before it only look like that.
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]|(u0000|ud[89a-f]))", re.IGNORECASE)
_SHAPE = "write one object for each row, a line each or in one array"


def read_json(file: File, reading: Reading) -> Iterator[Record]:
    values = _values(file)
    head = list(itertools.islice(values, 2))
    if len(head) == 1 and not head[0][2] and file.suffix not in (".jsonl", ".ndjson"):
        head = [(head[0][0], row, True) for row in _unwrapped(*head[0][:2], reading)]
    for place, value, _ in itertools.chain(head, values):
        if not isinstance(value, dict):
            raise place.error(f"{excerpt(as_json(value))} is not an object: {_SHAPE}")
        if len(value) > MAX_COLUMNS:
            raise place.error(f"the object has {len(value):,} keys, and the limit is {MAX_COLUMNS:,} columns: {_SHAPE}")
        yield Record(place, dict(zip(column_names(tuple(value)), value.values(), strict=True)), True)


def _unwrapped(place: Place, document: Any, reading: Reading) -> list[Any]:
    """A file of one object: an API's answer around its rows, or a single row."""
    members = document if isinstance(document, dict) else {}
    lists = [key for key, value in members.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    # pandas writes a table column by column, each as an object or as a list.
    kinds = {type(value) for value in members.values()}
    if len(lists) > 1 or kinds == {dict} or (kinds == {list} and len(members) > 1 and not lists):
        raise place.error(f"the file is one object, and it is unclear what its rows are: {_SHAPE}")
    if lists and len(members) > 1:
        reading.note(f"{place.file}: the rows are those of {excerpt(lists[0])}; the other keys are not loaded")
    return members[lists[0]] if lists else [document]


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
            if is_cut and len(rest) > records.MAX_RECORD_CHARACTERS:
                raise place.too_long() from None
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
        text = text[start:end]
        if text.count("[") + text.count("{") > MAX_DEPTH and _exceeds_depth(value, MAX_DEPTH):
            raise RecursionError
    except KeyError as error:
        raise place.error(f"an object has the key {excerpt(error.args[0])} twice: keep one") from None
    except RecursionError:
        raise place.error(f"the value is nested deeper than the limit of {MAX_DEPTH}: flatten it") from None
    except ArithmeticError:
        raise place.error("a number has too large an exponent: write it as a string") from None
    if len(text) > records.MAX_RECORD_CHARACTERS:
        raise place.too_long()
    if "\\u" in text and any(_ESCAPE.findall(text)):
        raise place.error("PostgreSQL cannot store \\u0000 or half of a surrogate pair: remove that character")
    return value, end


def _exceeds_depth(value: Any, depth: int) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth < 0 or any(_exceeds_depth(part, depth - 1) for part in parts)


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
