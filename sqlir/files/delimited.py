"""Reads CSV and TSV. The csv module parses; its Sniffer is misled by titles, quoted cells and files of one column."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator

from sqlir.files import records
from sqlir.files.file import File
from sqlir.files.records import Place, Reading, Record
from sqlir.files.tables import SAMPLE_ROWS, Row, first_line, read_table

QUOTED_CELL = re.compile(r'"(?:[^"]++|"")*+"')

_SAMPLE_CHARACTERS = 1_000_000
_EXCEL_SEPARATOR = re.compile(r"sep=(.)\s*", re.IGNORECASE)
_DETAIL = re.compile(r"(#|[^:,;|\t]{1,30}: )[^,;|\t]*$")


def read_delimited(file: File, reading: Reading) -> Iterator[Record]:
    start, sample, size = reading.options.header_line or 1, [], 0
    for line in itertools.islice(file.text(), start - 1, None):
        sample.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    delimiter = reading.options.delimiter or ("\t" if reading.options.format == "tsv" else None)
    if sample and (declared := _EXCEL_SEPARATOR.fullmatch(sample[0])):
        delimiter, sample, start = delimiter or declared[1], sample[1:], start + 1

    def sample_rows(delimiter: str) -> list[Row]:
        rows = list(itertools.islice(parse(file.name, sample, start, delimiter, strict=False), SAMPLE_ROWS))
        return rows[:-1] or rows if size > _SAMPLE_CHARACTERS else rows  # The sample may end inside a row.

    candidates = ",;\t|" if file.suffix not in (".tsv", ".tab", ".txt") else "\t,;|"
    delimiter = delimiter or max(candidates, key=lambda mark: _evenness(sample_rows(mark), mark))
    start = max(start, first_line(sample_rows(delimiter), reading))
    quoted = delimiter != "\t" or not _quotes_are_text(itertools.islice(file.text(), start - 1, None))
    rows = parse(file.name, itertools.islice(file.text(), start - 1, None), start, delimiter, quoted)
    return read_table(rows, reading, delimiter)


def _evenness(rows: list[Row], delimiter: str) -> tuple[float, ...]:
    """How evenly the delimiter has cut the rows. Nothing if it is just punctuation, as in a file of one column."""
    rows = [(place, cells) for place, cells in rows if any(cells)]
    rows = list(itertools.dropwhile(lambda row: len(row[1]) == 1 and _DETAIL.match(row[1][0]), rows))
    widths = [len(cells) for _, cells in rows]
    count, width = max(((widths.count(width), width) for width in set(widths) - {1}), default=(0, 0))
    if not count or (widths[0] == 1 and 2 * count < len(rows)):
        return ()
    # Any row fits itself, so the first does not count.
    top = widths.index(width)
    evenness = 1 if len(rows) == 1 else (count - 1) / max(len(rows) - top - 1, 1)
    return evenness, -rows[top][0].line, delimiter == "\t", width


def _quotes_are_text(lines: Iterable[str]) -> bool:
    """Spreadsheets quote the cells of a TSV file, and other programs never do.

    Quotes are text if a cell that opens with one is not quoted properly, although every line is a whole row.
    """
    tabs, has_stray_quote = None, False
    for line in itertools.filterfalse(str.isspace, lines):
        if tabs not in (None, tabs := line.count("\t")):
            return False
        if not has_stray_quote and '"' in line:
            cells = (cell.lstrip(" ") for cell in line.rstrip("\n").split("\t"))
            has_stray_quote = any(cell.startswith('"') and not QUOTED_CELL.fullmatch(cell) for cell in cells)
    return has_stray_quote


def parse(
    name: str, lines: Iterable[str], start: int, delimiter: str, quoted: bool = True, strict: bool = True
) -> Iterator[Row]:
    """Spaces around a cell are dropped unless they stand inside its quotes."""
    csv.field_size_limit(max(csv.field_size_limit(), records.MAX_RECORD_CHARACTERS))
    raw: list[str] = []  # the lines of the row being read

    def remembered() -> Iterator[str]:
        size = 0
        for line in lines:
            if (size := len(line) + (size if raw else 0)) > records.MAX_RECORD_CHARACTERS:
                raise Place(name, start).too_long()
            raw.append(line)
            yield line

    quote = '"' if quoted else None
    quoted_cell = re.compile(f"(?:^|{re.escape(delimiter)}) *+({QUOTED_CELL.pattern})")
    try:
        for cells in csv.reader(
            remembered(), delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=strict
        ):
            if (trimmed := list(map(str.strip, cells))) != cells and any(trimmed):
                in_quotes = {cell[1:-1].replace('""', '"') for cell in quoted_cell.findall("".join(raw))}
                trimmed = [cell if cell in in_quotes else cell.strip() for cell in cells]
            yield Place(name, start), trimmed
            start += len(raw)
            raw.clear()
    except csv.Error as error:
        raise Place(name, start).error(
            f'a quoted cell does not end where it should ({error}): close it, and write a quote inside it as ""'
        ) from None
