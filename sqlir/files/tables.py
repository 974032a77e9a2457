"""From rows of cells, of a delimited file or a sheet, to records: which row is the header, and what fits under it."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from sqlir.files.names import column_name, column_names
from sqlir.files.records import MAX_COLUMNS, Place, Reading, Record, excerpt
from sqlir.files.values import Kind, kind_of
from sqlir.quoting import MAX_NAME_BYTES

SAMPLE_ROWS = 200

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|合計|tổng( cộng)?):?", re.IGNORECASE)
_FIGURE = re.compile(r"[-$€£¥]*\d[\d\s.,]*[%€]?")
# Such as `# Exported today` or `Author: Ann`, in one cell or two.
_DETAIL = re.compile(r"# ?\w.*|[^:\t]{1,30}:(\s.*[^:])?")
_MOST_TITLE_ROWS = 30
_LIKE_DATA = (
    "looks like data, not a column's name: give --header-line with the header's line number, or --columns with names "
    "if the file has no header"
)

Row = tuple[Place, list[str]]


def first_line(sample: Sequence[Row], reading: Reading) -> int:
    """The line of the header, or of the first row if there is no header."""
    rows = [(place, cells) for place, cells in sample if any(cells)]
    if reading.options.header_line or reading.options.columns or not rows:
        return reading.options.header_line or 1
    gaps = {place for (_, above), (place, _) in itertools.pairwise(sample) if not any(above)}
    place, names = _header(rows, gaps, reading.expected)
    below = [(at, cells) for at, cells in rows if at.line > place.line and cells != names]
    if set(reading.expected).isdisjoint(map(column_name, names)) and not _begins_with_units(below):
        _doubt_header(place, names, below, reading)
    if place != rows[0][0]:
        reading.note(f"{place} is the header; the rows above it are not loaded (--header-line changes that)")
    return place.line


def _header(rows: Sequence[Row], gaps: set[Place], expected: Collection[str]) -> Row:
    """Titles and export details may stand above the header. Skipping a row of data would lose it, so doubt refuses."""
    places, cells = zip(*rows, strict=True)
    filled = [{position for position, cell in enumerate(row) if cell} for row in cells]
    texts = {n: text for n, row in enumerate(cells) if not _DETAIL.fullmatch(text := "\t".join(filter(None, row)))}
    width = statistics.mode([len(cells[n]) for n in reversed(texts)] or map(len, cells))
    used = {position for row in cells if len(row) == width for position, cell in enumerate(row) if cell}
    top, last = 0, min(len(rows), _MOST_TITLE_ROWS)
    # Details such as `Exported by,Ann` leave out columns that the table fills, and end with an empty row.
    for n in range(1, last):
        if places[n] in gaps and all(max(row) < max(_usual(filled[n:]), default=0) for row in filled[:n]):
            top = n
    # pandas leaves the first column unnamed.
    wide = next((n for n in range(top, last) if 2 * len(filled[n]) > len(used) or used - filled[n] == {0}), top)
    for n in range(min(wide + 3, len(rows)) if expected else 0):
        if len(filled[n]) > 1 and set(expected) <= set(map(column_name, cells[n])):
            return rows[n]

    # A narrower row is the header if it names the columns that most rows fill; the other columns hold stray cells.
    # So is a lone word in lower case, above text that lacks its quotes.
    above = [n for n in texts if top <= n < wide]
    fitting = (n for n in above if _usual(filled[n + 1 :]) <= filled[n] or re.fullmatch("[a-z_]+", ",".join(cells[n])))
    header = next(fitting, wide)
    # Otherwise it may still be one, unless it reads as a title, holds a figure, or is too short and stands apart.
    rivals = [n for n in texts if n < wide and (len(filled[n]) > 1 or (n >= top and " " not in texts[n]))]
    rivals = [n for n in rivals if (n >= top or len(cells[n]) == width) and not any(map(_is_figure, cells[n]))]
    # A name above a column of figures is surely a header's.
    below = zip(*cells[wide + 1 :], strict=False)
    if header == wide and rivals and not any(all(map(_is_figure, column)) for column in below):
        raise places[rivals[0]].error(f"this may be the header, or {places[wide]} may be: choose with --header-line")
    suspects = [cell for cell in cells[header] if len(cell) > MAX_NAME_BYTES or _is_figure(cell)]
    suspects += [column[0] for column in zip(*cells[header:], strict=False) if _is_series(column)]
    if suspects:
        raise places[header].error(f"{excerpt(suspects[0])} {_LIKE_DATA}")
    return rows[header]


def _doubt_header(place: Place, names: list[str], rows: Sequence[Row], reading: Reading) -> None:
    """Only figures below prove a header. Single words are what most headers are, so they pass unless they recur."""
    columns = zip(names, *(cells for _, cells in rows), strict=False)
    filled = [(name, cells) for name, *below in columns if name and (cells := list(filter(None, below)))]
    if not filled or any(all(map(_is_figure, cells)) for _, cells in filled):
        return
    suspects = [name for name, cells in filled if len(name.split()) > 1 or name in cells]
    if suspects and all(10 * sum(_is_alike(name, cell) for cell in cells) > len(cells) for name, cells in filled):
        raise place.error(f"{excerpt(suspects[0])} {_LIKE_DATA}")
    reading.note(f"{place} is taken as the header: if it is a row of data, load again with --columns")


def _is_alike(name: str, cell: str) -> bool:
    """In capitals, digits, final punctuation and, roughly, the number of words."""
    shapes = {
        (text[0].isupper(), text.rpartition(" ")[2][:1].isupper(), text[-1].isalnum(), any(map(str.isdigit, text)))
        for text in (name, cell)
    }
    fewer, more = sorted(len(text.split()) for text in (name, cell))
    return len(shapes) == 1 and more < 2 * fewer


def _usual(filled: Sequence[set[int]]) -> set[int]:
    """The columns that most of the rows fill."""
    return {position for position, count in Counter(itertools.chain(*filled)).items() if 2 * count > len(filled)}


def _is_figure(cell: str) -> bool:
    return kind_of(cell, False) is not Kind.TEXT


def _is_series(cells: Sequence[str]) -> bool:
    """Such as doc1 and doc2, which differ only in their numbers."""
    return len(set(cells)) > 1 and len({re.sub(r"\d+", "0", cell) for cell in cells}) == 1


def _begins_with_units(rows: Sequence[Row]) -> bool:
    """Whether the first row holds nothing but text, all of it above numbers."""
    columns = [list(filter(None, cells)) for cells in zip(*(cells for _, cells in rows), strict=False) if cells[0]]
    shapes = ([bool(_FIGURE.fullmatch(cell)) for cell in column] for column in columns)
    return bool(columns) and all(not first and len(below) > 1 and all(below) for first, *below in shapes)


def read_table(rows: Iterator[Row], reading: Reading, delimiter: str | None = None) -> Iterator[Record]:
    """The first of `rows` is the header, unless the options name the columns."""
    rows, place, header = (row for row in rows if any(row[1])), Place("--columns", 1), list(reading.options.columns)
    if not header:
        place, header = next(rows, (place, header))
    if (count := sum(map(bool, header))) > MAX_COLUMNS:
        raise place.error(f"the header has {count:,} columns, and the limit is {MAX_COLUMNS:,}: drop some")
    names = column_names(tuple(header))
    unnamed = {name for name, written in zip(names, header, strict=True) if not written.strip()}
    width = max((position for position, name in enumerate(names, 1) if name not in unnamed), default=0)
    for name, written in zip(names, header, strict=True):
        if written.strip() and name != column_name(written):
            reading.note(f"{place.file}: a second column {column_name(written)} is named {name}")

    sample, cells = list(itertools.islice(rows, SAMPLE_ROWS)), [""]
    if _begins_with_units(sample):
        raise sample[0][0].error("the row looks like the units of the numbers below, not a document: remove it")
    for place, cells in itertools.chain(sample, rows):
        if cells == header and width > 1:  # As where files were joined with cat.
            raise place.error("the row repeats the header: remove it, or load the parts as separate files")
        if len(cells) < width:
            raise place.error(
                f"the row has only {len(cells)} of the {width} columns: complete or remove it, or quote a text "
                "that holds a line break"
            )
        if len(cells) > len(names) and any(cells[len(names) :]):
            remedy = f"quote text that holds {delimiter!r}, or check --delimiter and" if delimiter else "check"
            raise place.error(f"the row has {len(cells)} cells for {len(names)} columns: {remedy} --header-line")
        values = {name: cell or None for name, cell in zip(names, cells, strict=False) if cell or name not in unnamed}
        yield Record(place, values, False, delimiter == ";")
    label, *figures = [cell for cell in cells if cell] or [""]
    if "" in cells and figures and _TOTAL.fullmatch(label) and all(map(_FIGURE.fullmatch, figures)):
        raise place.error("the last row looks like totals, not a document: remove it, or move it up if it is one")
