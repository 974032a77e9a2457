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
# Work is done a column of a batch at a time, which is quicker than value by value. Long rows make smaller batches.
_BATCH_ROWS, _BATCH_BYTES = 200, 1 << 20


def spool_records(records: Iterator[Record], spool: IO[bytes], progress: Progress) -> Survey:
    survey = Survey()
    while batch := list(_batch(records)):
        # Plain tuples pickle several times as fast as named ones.
        pickle.dump(([tuple(record.place) for record in batch], survey.add(batch)), spool)
        progress("reading", survey.rows, None)
    return survey


def _batch(records: Iterator[Record]) -> Iterator[Record]:
    size = 0
    for record in itertools.islice(records, _BATCH_ROWS):
        yield record
        size += sum(len(value if isinstance(value, str) else str(value)) for value in record.values.values())
        if size > _BATCH_BYTES:
            return


def _batches(spool: IO[bytes], plan: Plan) -> Iterator[tuple[list[Any], dict[str, list[Any]]]]:
    """The places of a batch's rows, and its columns as COPY takes them."""
    end = spool.seek(0, 2)
    spool.seek(0)
    while spool.tell() < end:
        places, values = pickle.load(spool)
        absent = [None] * len(places)
        columns = {name: _converted(values.get(name, absent), kind) for name, kind in plan.columns.items()}
        if not plan.is_numbered:
            columns[plan.key] = [_id(*row, plan.key) for row in zip(places, columns[plan.key], strict=True)]
        yield places, columns


def _converted(values: list[Any], kind: Kind) -> list[Any]:
    if kind is Kind.TEXTS:
        return [value if isinstance(value, list) else None for value in values]
    if kind in (Kind.TEXT, Kind.JSON):
        return [value if value is None else as_json(value) if kind is Kind.JSON else as_text(value) for value in values]
    # A comma can only be a number's decimal mark by now.
    return [None if value is None else str(value).strip().replace(",", ".") or None for value in values]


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
    names = ", ".join(map(ident, [*plan.columns, *(column.name for column in plan.segmented)]))
    rows = 0
    with cursor.copy(f"copy {ident(plan.table)} ({names}) from stdin with (freeze)") as copy:
        for places, columns in _batches(spool, plan):
            words = [[_words(str(segmenter), nouns, v) for v in columns[source]] for _, source, nouns in plan.segmented]
            for row in zip(*columns.values(), *words, strict=True):
                copy.write_row(row)
            progress("copying", rows := rows + len(places), plan.rows)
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
    rows = (row for places, columns in _batches(spool, plan) for row in zip(places, columns[plan.key], strict=True))
    first, second = itertools.islice((Place(*place) for place, text in rows if text == value), 2)
    return second.error(
        f"{plan.key} {excerpt(value)} is also at {first}: make the ids unique, or leave out --id to number the rows"
    )
