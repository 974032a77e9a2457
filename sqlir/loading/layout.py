"""Works out a delimited file's separator, header line and quoting."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlir.errors import SqlirError
from sqlir.files.names import column_name
from sqlir.loading.files import MAX_RECORD_CHARACTERS, Place, TextFile, excerpt
from sqlir.loading.values import Kind, kind_of
from sqlir.quoting import MAX_NAME_BYTES

_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1_000_000
_EXCEL_SEPARATOR = re.compile(r"sep=(.)\s*", re.IGNORECASE)
_DETAIL = re.compile(r"(#|[^:,;|\t]{1,30}: )[^,;|\t]*$")
QUOTED_CELL = re.compile(r'"(?:[^"]++|"")*+"')


class Layout(NamedTuple):
    delimiter: str
    first_line: int
    """Of the header, or of the data where there is no header."""
    quoted: bool


class _Row(NamedTuple):
    line: int
    cells: list[str]


def find_layout(
    file: TextFile, delimiter: str | None, first_line: int | None, expected: Collection[str] = ()
) -> Layout:
    """Fill in what is not given. `expected` holds column names that the user has mentioned."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    start = first_line or 1
    sample = _sample(file, start)
    if sample and (declared := _EXCEL_SEPARATOR.fullmatch(sample[0])):
        delimiter, sample, start = delimiter or declared[1], sample[1:], start + 1
    delimiter = delimiter or _delimiter(sample, "\t,;|" if file.suffix in (".tsv", ".tab") else ",;\t|")
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise SqlirError(f"the delimiter is {delimiter!r}: it must be one character, and no quote or line end")
    if not first_line and (rows := _rows(sample, delimiter, start)):
        start = _header(file, rows, expected).line
    return Layout(delimiter, start, delimiter != "\t" or not _quotes_are_text(file, start))


def _sample(file: TextFile, start: int) -> list[str]:
    sample, size = [], 0
    for _, line in itertools.islice(file.lines(), start - 1, None):
        sample.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS:
            break
    return sample


def _rows(sample: list[str], delimiter: str, start: int = 1) -> list[_Row]:
    """The rows that hold anything, from below an export's details."""
    reader = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
    rows, line = [], start
    for cells in itertools.islice(reader, _SAMPLE_ROWS):
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(_Row(line, stripped))
        line = start + reader.line_num
    if len(rows) > 1 and sum(map(len, sample)) > _SAMPLE_CHARACTERS:
        rows.pop()  # The sample may end inside it.
    return list(itertools.dropwhile(lambda row: len(row.cells) == 1 and _DETAIL.match(row.cells[0]), rows)) or rows


def _delimiter(sample: list[str], candidates: str) -> str:
    """The one that cuts the rows most evenly. The first candidate stands for a file of one column."""

    def evidence(delimiter: str) -> tuple[float, ...]:
        rows = _rows(sample, delimiter)
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        if not count or (len(rows[0].cells) == 1 and 2 * count < len(rows)):
            return ()  # It is punctuation in some rows' text.
        table = list(itertools.dropwhile(lambda row: len(row.cells) != width, rows))
        # Any row fits itself, so the first does not count.
        evenness = 1 if len(rows) == 1 else (count - 1) / max(len(table) - 1, 1)
        return evenness, -table[0].line, delimiter == "\t", width

    return max(candidates, key=evidence)


def _header(file: TextFile, rows: list[_Row], expected: Collection[str]) -> _Row:
    """The first row that names most of the columns in use. Titles and export details stand above it."""
    width, _ = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0]
    used = {position for row in rows if len(row.cells) == width for position, cell in enumerate(row.cells) if cell}

    def is_header(row: _Row, below: _Row) -> bool:
        names = sum(map(bool, row.cells))
        if len(row.cells) < max(used) + 1 and below.line > row.line + 1:
            return False
        # pandas leaves the first column unnamed. A lone word in lower case is the header of a file of one column.
        return (
            2 * names > len(used)
            or (not row.cells[0] and all(row.cells[1:]))
            or (len(row.cells) == 1 and row.cells[0].isidentifier() and row.cells[0].islower())
        )

    pairs = list(zip(rows, [*rows[1:], rows[-1]], strict=True))
    usual = next((row for row, below in pairs if is_header(row, below)), rows[0])
    # Names that the user gave settle it, within the rows that can be titles.
    for row in rows[: rows.index(usual) + 3] if expected else ():
        if len(row.cells) > 1 and set(expected) <= set(map(column_name, row.cells)):
            return row
    if suspect := _data_among(usual.cells):
        raise Place(file.path, usual.line).error(
            f"{excerpt(suspect)} looks like data, not a column's name: give --header-line with the header's line "
            "number, or --columns with names if the file has no header"
        )
    return usual


def _data_among(cells: Sequence[str]) -> str | None:
    suspects = (cell for cell in cells if len(cell) > MAX_NAME_BYTES or (cell and kind_of(cell, False) != Kind.TEXT))
    return next(suspects, None)


def _quotes_are_text(file: TextFile, start: int) -> bool:
    """Spreadsheets quote the cells of a TSV file, and other programs never do.

    Quotes are text if a cell that opens with one is not quoted properly, although every line is a whole row.
    """
    tabs, has_stray_quote = None, False
    for _, line in itertools.islice(file.lines(), start - 1, None):
        if not line.strip():
            continue
        if tabs not in (None, tabs := line.count("\t")):
            return False
        if not has_stray_quote and '"' in line:
            cells = (cell.lstrip(" ") for cell in line.rstrip("\n").split("\t"))
            has_stray_quote = any(cell.startswith('"') and not QUOTED_CELL.fullmatch(cell) for cell in cells)
    return has_stray_quote
