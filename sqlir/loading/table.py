"""Reads the files twice: once to learn their columns, and once to stream them through COPY."""

from collections.abc import Iterator
from typing import Any

import psycopg

from sqlir.callbacks import Note, Progress
from sqlir.compiler.templates import render
from sqlir.errors import SqlirError
from sqlir.loading.columns import Survey, copy_value
from sqlir.loading.files import Record, excerpt
from sqlir.loading.plan import Plan
from sqlir.loading.sources import Source
from sqlir.loading.values import as_json, as_text
from sqlir.quoting import ident
from sqlir.segmenters import segment

# A B-tree entry holds about 2,700 bytes.
MAX_ID_BYTES = 2000


def survey_source(source: Source, note: Note, progress: Progress) -> Survey:
    survey = Survey()
    for record in source.records(note):
        survey.add(record)
        progress("reading", survey.rows, None)
    survey.refuse_units_row()
    return survey


def fill_table(
    cursor: psycopg.RawCursor[Any], source: Source, plan: Plan, segmenter: str | None, progress: Progress
) -> None:
    cursor.execute(render("client/loading/table.sql", plan=plan))
    names = ", ".join(map(ident, [*plan.columns, *(column.name for column in plan.segmented)]))
    rows = 0
    with cursor.copy(f"copy {ident(plan.table)} ({names}) from stdin with (freeze)") as copy:
        for record in source.records():
            if rows == plan.rows or not record.values.keys() <= plan.columns.keys():
                raise _changed()
            copy.write_row(list(_row(record, plan, segmenter)))
            rows += 1
            progress("copying", rows, plan.rows)
    if rows != plan.rows:
        raise _changed()
    try:
        with cursor.connection.transaction():
            cursor.execute(render("client/loading/finish.sql", plan=plan))
    except psycopg.errors.UniqueViolation:
        raise _repeated_id(cursor, source, plan) from None


def _row(record: Record, plan: Plan, segmenter: str | None) -> Iterator[object]:
    values = {name: copy_value(record.values.get(name), kind) for name, kind in plan.columns.items()}
    if not plan.is_numbered:
        values[plan.key] = _id(record, plan.key)
    yield from values.values()
    for column in plan.segmented:
        assert segmenter
        match values[column.source]:
            case str(text):
                yield segment(segmenter, text, nouns=column.nouns)
            case list(texts):
                yield as_json([segment(segmenter, text, nouns=column.nouns) for text in texts])
            case None:
                yield None


def _id(record: Record, key: str) -> str:
    value = record.values.get(key)
    if value is None or not (text := as_text(value).strip()):
        raise record.place.error(f"the row has no {key}: give it one, or leave out --id to number the rows")
    if len(text.encode()) > MAX_ID_BYTES:
        raise record.place.error(f"{key} is longer than the limit of {MAX_ID_BYTES:,} bytes: choose another --id")
    return text


def _repeated_id(cursor: psycopg.RawCursor[Any], source: Source, plan: Plan) -> SqlirError:
    """Remembering every id on the way would take memory without bound, so find the lines afterwards."""
    key = ident(plan.key)
    [(value,)] = cursor.execute(
        f"select {key}::text from {ident(plan.table)} group by {key} having count(*) > 1 order by min(ctid) limit 1"
    )
    places = (record.place for record in source.records() if _id(record, plan.key) == value)
    first, second = next(places, None), next(places, None)
    if second is None:
        return _changed()
    return second.error(
        f"{plan.key} {excerpt(value)} is also at {first}: make the ids unique, or leave out --id to number the rows"
    )


def _changed() -> SqlirError:
    return SqlirError("a file changed while it was being loaded: load it again when it is complete")
