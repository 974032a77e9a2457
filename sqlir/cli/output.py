"""Prints rows as a table, JSON or CSV. Whatever their text holds, it stays text."""

import csv
import datetime
import itertools
import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from rich.text import Text

from sqlir.errors import SqlirError

# C0 and C1 controls other than tab and newline, and the overrides that reorder the rest of a line.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LINE_BREAK = re.compile("[\t-\r\x85\u2028\u2029]")
_FORMULA = re.compile(r"""[\s"]*[-=+@＝＋－＠]""")
# In many countries a spreadsheet splits cells at semicolons. It then misreads our quotes, and also splits at line ends.
_OTHER_SEPARATOR = re.compile("([;\t\n])")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")

# Rich needs some width. In a pipe this one keeps each row on a line of its own, for grep.
_UNWRAPPED = 1_000_000


def print_rows(
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    as_json: bool = False,
    as_csv: bool = False,
    title: str | None = None,
) -> None:
    """A cell is any value from the database, or a Rich `Text`, whose styles only the table shows."""
    check_format(as_json, as_csv)
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    elif as_csv:
        _print_csv(itertools.chain([columns], rows))
    else:
        _print_table(columns, list(rows), title)


def check_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise SqlirError("--json and --csv exclude each other: give one")


def print_json(value: object) -> None:
    text = json.dumps(_jsonable(value), ensure_ascii=False, indent=2)
    print(_CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text))


def printable(text: str) -> str:
    """The text on one line and without anything that a terminal would obey. Its length stays the same."""
    return _CONTROL.sub("\ufffd", _LINE_BREAK.sub(" ", text))


def _print_table(columns: Sequence[str], rows: list[Sequence[object]], title: str | None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(columns):
        numeric = all(row[position] is None or _is_number(row[position]) for row in rows)
        table.add_column(_table_cell(name), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_table_cell, row))
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
    with console.capture() as capture:
        if title:
            console.print(Text(printable(title), style="bold"))
        console.print(table)
    for line in capture.get().splitlines():
        print(line.rstrip(" "))


def _table_cell(value: object) -> Text:
    if isinstance(value, Text):
        return Text(printable(value.plain), value.style, spans=value.spans)
    if isinstance(value, float):
        return Text(f"{value:.4f}" if value == 0 or abs(value) >= 0.001 else f"{value:.3e}")
    return Text(printable(_as_text(value)))


def _print_csv(rows: Iterable[Sequence[object]]) -> None:
    plain = csv.writer(sys.stdout, lineterminator="\n")
    quoting = csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [_csv_cell(value) for value in row]
        (quoting if any(";" in cell or "\t" in cell for cell in cells) else plain).writerow(cells)


def _csv_cell(value: object) -> str:
    """An apostrophe, a spreadsheet's own mark for text, goes wherever one could take a formula to begin."""
    text = _CONTROL.sub("\ufffd", re.sub(r"\r\n?", "\n", _as_text(value)))
    pieces = _OTHER_SEPARATOR.split(text)
    marked = "".join("'" + each if _FORMULA.match(each) and not _NUMBER.fullmatch(each) else each for each in pieces)
    return "'" + marked if text.startswith(("\t", "\n")) else marked


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool() | list() | tuple() | Mapping():
            return json.dumps(_jsonable(value), ensure_ascii=False)
        case bytes() | memoryview():
            return "\\x" + value.hex()
        case datetime.date() | datetime.time():
            return value.isoformat()
    return str(value)


def _jsonable(value: object) -> object:
    match value:
        case None | int() | str():
            return value
        case float() if math.isfinite(value):
            return value
        case Decimal() if value.is_finite() and value == value.to_integral_value():
            return int(value)
        case Decimal() if value.is_finite() and Decimal(repr(float(value))) == value:
            return float(value)
        case Mapping():
            return {_as_text(key): _jsonable(item) for key, item in value.items()}
        case list() | tuple():
            return [_jsonable(item) for item in value]
    # Also numbers that JSON cannot hold, or only rounded: a key must come back exactly.
    return _as_text(value)
