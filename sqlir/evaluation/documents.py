"""Decides what the judgments' document ids refer to. The wrong column would give plausible, wrong figures."""

from typing import Any

import psycopg

from sqlir.callbacks import Note
from sqlir.compiler.templates import render
from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.evaluation.topics import Judgments
from sqlir.files.names import is_id_name
from sqlir.files.records import excerpt
from sqlir.quoting import ident


def current_source(cursor: psycopg.RawCursor[Any], index: Definition) -> str:
    """The index's table as SQL, with no more quotes or schema than it needs."""
    [(source,)] = cursor.execute("select $1::text::regclass::text", [index.source])
    return str(source)


def find_id_column(
    cursor: psycopg.RawCursor[Any], index: Definition, source: str, judgments: Judgments, given: str | None, note: Note
) -> str | None:
    """The given column, else None for the key. A key that only numbers the rows yields to an id that fits better."""
    only_numbers = dict(cursor.execute(render("client/evaluation/id_columns.sql"), [source]))
    key = ", ".join(column.name for column in index.keys)
    if given is not None and given not in only_numbers:
        raise SqlirError(f"{source} has no column {given} that you may read: use one of {', '.join(only_numbers)}")
    candidates = [given]
    if given is None and only_numbers.get(key):
        candidates += [name for name in only_numbers if name != key and is_id_name(name)]
    judged = list({document for grades in judgments.values() for document in grades})

    def count(column: str | None) -> int:
        relation = source if column else f"{ident(index.name)}.documents"
        document = id_expression([ident(name) for name in ([column] if column else index.key_names())])
        query = f"select count(distinct {document}) from {relation} where {document} in (select unnest($1::text[]))"
        [(found,)] = cursor.execute(query, [judged])
        return int(found)

    found = {column: count(column) for column in candidates}
    # A file's own id column is the id, also where the row numbers happen to fit as well.
    best = max(found, key=lambda column: (found[column], column in ("_id", "id")))
    if not found[best]:
        raise SqlirError(
            f"no judged document (such as {excerpt(min(judged))}) is in {best or key} of {source}: "
            "name the column of their ids with --id"
        )
    if rivals := [
        column for column in found if not best and column and "doc" in column and found[column] == found[best]
    ]:
        raise SqlirError(f"both {key} and {rivals[0]} of {source} fit the judgments' ids: choose one with --id")
    if best != given:
        note(f"documents are identified by {best}, which fits the judgments (--id chooses another column)")
    if missing := len(judged) - found[best]:
        note(f"{missing:,} of the {len(judged):,} judged documents are not in {best or key} of {source}")
    return best


def id_expression(columns: list[str]) -> str:
    """Columns, as SQL, to the text that names a document. Several are written as a row: (a,1)."""
    return f'({", ".join(columns)})::text collate "default"'
