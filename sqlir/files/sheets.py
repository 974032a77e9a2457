"""Reads a sheet of an Excel or OpenDocument workbook as the table that it would be in CSV."""

import datetime
import io
import itertools
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from sqlir.errors import SqlirError
from sqlir.files.file import File
from sqlir.files.records import Place, Reading, Record
from sqlir.files.tables import SAMPLE_ROWS, Row, first_line, read_table


def read_sheet(file: File, reading: Reading) -> Iterator[Record]:
    try:
        with file.open() as stream:
            sheet = _choose(CalamineWorkbook.from_filelike(io.BytesIO(stream.read())), file.name, reading)
    except CalamineError as error:
        raise SqlirError(f"{file.name} cannot be read as a workbook ({error}): save it again, or as CSV") from None
    start = first_line(list(itertools.islice(_rows(sheet, file.name), SAMPLE_ROWS)), reading)
    return read_table(itertools.islice(_rows(sheet, file.name), start - 1, None), reading)


def _choose(book: CalamineWorkbook, name: str, reading: Reading) -> CalamineSheet:
    if (wanted := reading.options.sheet) not in (None, *book.sheet_names):
        raise SqlirError(f"{name} has no sheet {wanted}: use one of {', '.join(book.sheet_names)}")
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in ([wanted] if wanted else visible)]
    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if others := [sheet.name for sheet in sheets if sheet is not largest and sheet.height]:
        reading.note(f"{name}: only the largest sheet is loaded, {largest.name}; --sheet chooses {' or '.join(others)}")
    return largest


def _rows(sheet: CalamineSheet, name: str) -> Iterator[Row]:
    # A time of midnight arrives as a date, which would give its column two types.
    timed = {n for row in sheet.iter_rows() for n, cell in enumerate(row) if isinstance(cell, datetime.datetime)}
    for line, row in enumerate(sheet.iter_rows(), 1):
        place, cells = Place(name, line, "row"), [_text(cell, n in timed) for n, cell in enumerate(row)]
        place.check_value("".join(cells))
        yield place, cells


def _text(cell: object, is_timed: bool) -> str:
    if isinstance(cell, float):
        # Spreadsheets show 15 digits; the rest is rounding noise.
        return str(int(cell)) if cell.is_integer() and abs(cell) <= 2**53 else f"{cell:.15g}"
    return f"{cell} 00:00:00" if is_timed and type(cell) is datetime.date else str(cell).strip()
