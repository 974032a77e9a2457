"""Reads CSV and TSV."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence

from sqlir.callbacks import Note, ignore
from sqlir.files.names import column_name, column_names
from sqlir.loading.files import MAX_RECORD_CHARACTERS, Place, Record, TextFile
from sqlir.loading.layout import Layout

MAX_COLUMNS = 1000

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|合計|tổng( cộng)?):?", re.IGNORECASE)
_FIGURE = re.compile(r"[-$€£¥]*\d[\d\s.,]*[%€]?")


def read_delimited(
    file: TextFile, layout: Layout, columns: Sequence[str] = (), note: Note = ignore
) -> Iterator[Record]:
    """`columns` names the columns of a file that has no header."""
    rows = _rows(file, layout)
    header = list(columns)
    if not header:
        place, header = next(rows, (Place(file.path, 1), []))
        if len(header) > MAX_COLUMNS:
            raise place.error(f"the header has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}: drop some")
        if layout.first_line > 1:
            note(f"{place} is the header; the lines above it are not loaded (--header-line changes that)")
    names = column_names(tuple(header))
    unnamed = [name for name, written in zip(names, header, strict=True) if not written.strip()]
    width = max((position for position, written in enumerate(header, 1) if written.strip()), default=0)
    for name, written in zip(names, header, strict=True):
        if written.strip() and name != column_name(written):
            note(f"{file.path}: a second column {column_name(written)} is named {name}")

    last = None
    for place, cells in rows:
        if len(cells) < width:
            raise place.error(
                f"the row has only {len(cells)} of the {width} columns: complete or remove it, or quote a text "
                "that holds a line break"
            )
        if any(cells[len(names) :]):
            raise place.error(
                f"the row has {len(cells)} cells for {len(names)} columns: put quotes around text that holds "
                f"{layout.delimiter!r}, or check --delimiter and --header-line"
            )
        values = {name: cell or None for name, cell in zip(names, cells, strict=False)}
        for name in unnamed:
            if values.get(name) is None:
                values.pop(name, None)
        yield Record(place, values, typed=False, allows_decimal_comma=layout.delimiter == ";")
        last = place, cells
    if last and _is_totals_row(last[1]):
        raise last[0].error("the last row looks like totals, not a document: remove it, or move it up if it is one")


def _is_totals_row(cells: list[str]) -> bool:
    label, *figures = filter(None, cells)
    return "" in cells and bool(figures) and bool(_TOTAL.fullmatch(label)) and all(map(_FIGURE.fullmatch, figures))


def _rows(file: TextFile, layout: Layout) -> Iterator[tuple[Place, list[str]]]:
    """The rows that hold anything. Spaces around a cell are dropped unless they stand inside its quotes."""
    raw: list[str] = []  # the lines of the row being read
    place = Place(file.path, layout.first_line)

    def lines() -> Iterator[str]:
        nonlocal place
        size = 0
        for line_place, line in itertools.islice(file.lines(), layout.first_line - 1, None):
            if not raw:
                place, size = line_place, 0
            raw.append(line)
            size += len(line)
            if size > MAX_RECORD_CHARACTERS:
                raise place.too_long()
            yield line

    def trimmed(cell: str) -> str:
        stripped = cell.strip()
        return stripped if stripped == cell or '"' + cell.replace('"', '""') + '"' not in "".join(raw) else cell

    quote = '"' if layout.quoted else None
    try:
        for cells in csv.reader(
            lines(), delimiter=layout.delimiter, quotechar=quote, skipinitialspace=True, strict=True
        ):
            if any(cell.strip() for cell in cells):
                yield place, list(map(trimmed, cells))
            raw.clear()
    except csv.Error as error:
        raise place.error(
            f'a quoted cell does not end where it should ({error}): close it, and write a quote inside it as ""'
        ) from None
