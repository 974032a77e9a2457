"""Reads CSV and TSV. The csv module parses; its Sniffer is misled by titles, quoted cells and files of one column."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator

from sqlir.files.file import HEAD_CHARACTERS, File
from sqlir.files.records import MAX_RECORD_CHARACTERS, Place, Reading, Record
from sqlir.files.tables import SAMPLE_ROWS, Row, first_line, read_table

QUOTED_CELL = re.compile(r'"(?:[^"]++|"")*+"')

_EXCEL_SEPARATOR = re.compile(r"sep=(.) *\n", re.IGNORECASE)
_STRAY_QUOTE = re.compile(r'(?:^|\t) *+(?!"(?:[^"\t]++|"")*+"(?:\t|$))"')
_DETAIL = re.compile(r"(#|[^:,;|\t]{1,30}: )[^,;|\t]*$")


def read_delimited(file: File, reading: Reading) -> Iterator[Record]:
    start, head = reading.options.header_line or 1, next(file.text(HEAD_CHARACTERS), "")
    delimiter = reading.options.delimiter or ("\t" if reading.options.format == "tsv" else None)
    if start == 1 and (declared := _EXCEL_SEPARATOR.match(head)):
        delimiter, start = delimiter or declared[1], 2
    candidates = ",;\t|" if file.suffix not in (".tsv", ".tab", ".txt") else "\t,;|"
    delimiter = delimiter or max(candidates, key=lambda mark: _evenness(sample(file, head, start, mark), mark))
    start = max(start, first_line(sample(file, head, start, delimiter), reading))
    quoted = delimiter != "\t" or not _quotes_are_text(itertools.islice(file.text(), start - 1, None))
    return read_table(_parse(file, file.text(), start, delimiter, quoted), reading, delimiter)


def sample(file: File, head: str, start: int, delimiter: str) -> list[Row]:
    """The first rows from the line `start` on. The file's `head` may end inside one."""
    rows = list(itertools.islice(_parse(file, io.StringIO(head), start, delimiter, strict=False), SAMPLE_ROWS))
    return rows[:-1] or rows if len(head) == HEAD_CHARACTERS else rows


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
    shapes = {(line.count("\t"), '"' in line and bool(_STRAY_QUOTE.search(line))) for line in lines if line.strip()}
    return len({tabs for tabs, _ in shapes}) == 1 and any(is_stray for _, is_stray in shapes)


def _parse(
    file: File, lines: Iterable[str], start: int, delimiter: str, quoted: bool = True, strict: bool = True
) -> Iterator[Row]:
    """Spaces around a cell are dropped unless they stand inside its quotes."""
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    quoted_cell = re.compile(f"(?:^|{re.escape(delimiter)}) *+({QUOTED_CELL.pattern})")
    lines, written = itertools.tee(itertools.islice(lines, start - 1, None))
    reader = csv.reader(
        lines, delimiter=delimiter, quotechar='"' if quoted else None, skipinitialspace=True, strict=strict
    )
    place = Place(file.name, start)
    try:
        for cells in reader:
            text = "".join(itertools.islice(written, start + reader.line_num - place.line))
            place.check_length(len(text))
            if (trimmed := list(map(str.strip, cells))) != cells and any(trimmed):
                in_quotes = {cell[1:-1].replace('""', '"') for cell in quoted_cell.findall(text)}
                trimmed = [cell if cell in in_quotes else cell.strip() for cell in cells]
            yield place, trimmed
            place = Place(file.name, start + reader.line_num)
    except csv.Error as error:
        place.check_length(sum(map(len, itertools.islice(written, start + reader.line_num - place.line))))
        raise place.error(
            f'a quoted cell does not end where it should ({error}): close it, and write a quote inside it as ""'
        ) from None
