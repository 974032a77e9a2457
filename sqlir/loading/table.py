"""Fills the new table. Types are known only after the last row, so the rows wait in a temporary file until then."""

import itertools
import pickle
from collections.abc import Iterator
from typing import IO, Any

import psycopg

from sqlir.callbacks import Progress
from sqlir.compiler.templates import render
from sqlir.errors import SqlirError
from sqlir.files.records import Place, Record, excerpt
from sqlir.files.values import Kind, as_json, as_text
from sqlir.loading.columns import Survey
from sqlir.loading.plan import Plan
from sqlir.quoting import ident
from sqlir.segmenters import segment

# A B-tree entry holds about 2,700 bytes.
MAX_ID_BYTES = 2000
_PROGRESS_ROWS = 1000
_CONVERTERS = {Kind.TEXT: as_text, Kind.JSON: as_json, Kind.TEXTS: lambda v: v if isinstance(v, list) else None}


def spool_records(records: Iterator[Record], spool: IO[bytes], progress: Progress) -> Survey:
    survey = Survey()
    for record in records:
        survey.add(record)
        # Pickle would take several times as long with a named tuple, or to find a row's end in the file by itself.
        row = pickle.dumps((tuple(record.place), record.values))
        spool.write(len(row).to_bytes(4) + row)
        if survey.rows % _PROGRESS_ROWS == 0:
            progress("reading", survey.rows, None)
    return survey


def _rows(spool: IO[bytes], plan: Plan) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each row's place, and its values as COPY takes them."""
    converters: dict[str, Any] = {name: _CONVERTERS.get(kind, _as_figure) for name, kind in plan.columns.items()}
    spool.seek(0)
    while size := int.from_bytes(spool.read(4)):
        place, values = pickle.loads(spool.read(size))
        row = {name: None if (value := values.get(name)) is None else to(value) for name, to in converters.items()}
        if not plan.is_numbered:
            row[plan.key] = _id(place, row[plan.key], plan.key)
        yield place, row


def _as_figure(value: Any) -> str | None:
    return str(value).strip().replace(",", ".") or None  # A comma can only be a number's decimal mark by now.


def _id(place: Any, value: str | None, key: str) -> str:
    if not (text := (value or "").strip()):
        raise Place(*place).error(f"the row has no {key}: give it one, or leave out --id to number the rows")
    if len(text.encode()) > MAX_ID_BYTES:
        raise Place(*place).error(f"{key} is longer than the limit of {MAX_ID_BYTES:,} bytes: choose another --id")
    return text


def fill_table(
    cursor: psycopg.RawCursor[Any], spool: IO[bytes], plan: Plan, segmenter: str | None, progress: Progress
) -> None:
    cursor.execute(render("client/loading/table.sql", plan=plan))
    names = ", ".join(map(ident, [*plan.columns, *plan.segmented.values()]))
    with cursor.copy(f"copy {ident(plan.table)} ({names}) from stdin with (freeze)") as copy:
        for done, (_, row) in enumerate(_rows(spool, plan)):
            for (source, ending), name in plan.segmented.items():
                row[name] = _words(str(segmenter), ending == "_nouns", row[source])
            copy.write_row(list(row.values()))
            if done % _PROGRESS_ROWS == 0:
                progress("copying", done, plan.rows)
    try:
        with cursor.connection.transaction():
            cursor.execute(render("client/loading/finish.sql", plan=plan))
    except psycopg.errors.UniqueViolation:
        raise _repeated_id(cursor, spool, plan) from None


def _words(segmenter: str, nouns: bool, value: str | list[str] | None) -> str | None:
    if isinstance(value, list):
        return as_json([segment(segmenter, text, nouns=nouns) for text in value])
    return value and segment(segmenter, value, nouns=nouns)


def _repeated_id(cursor: psycopg.RawCursor[Any], spool: IO[bytes], plan: Plan) -> SqlirError:
    """Remembering every id on the way would take memory without bound, so find the lines afterwards."""
    key = ident(plan.key)
    [(value,)] = cursor.execute(
        f"select {key}::text from {ident(plan.table)} group by {key} having count(*) > 1 order by min(ctid) limit 1"
    )
    first, second = itertools.islice((Place(*place) for place, row in _rows(spool, plan) if row[plan.key] == value), 2)
    return second.error(
        f"{plan.key} {excerpt(value)} is also at {first}: make the ids unique, or leave out --id to number the rows"
    )
