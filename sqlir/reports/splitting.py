"""Splits a table of whole texts into the rows that `passages` and `bands` read: one for each sentence."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from sqlir.compiler.templates import render
from sqlir.database import catalog, execute, run_script
from sqlir.definition import Field
from sqlir.errors import SqlirError
from sqlir.files.names import free_name
from sqlir.install import install
from sqlir.quoting import ident

_ADDED_COLUMNS = ("sentence_id", "text_number", "sentence_number", "sentence")


def sentences(
    connection: sa.Connection, table: str, column: str, *, keys: Sequence[str] = (), by_line: bool = False
) -> sa.Result[Any]:
    """sentence_id, text_number, sentence_number, sentence, and the table's other columns. Texts go in key order."""
    return execute(connection, _script(connection, table, column, keys, by_line))


def create_sentence_table(
    connection: sa.Connection, table: str, column: str, into: str, *, keys: Sequence[str] = (), by_line: bool = False
) -> list[str]:
    """Stores `sentences` in a new table, whose primary key is its first column. Gives its columns."""
    if catalog.has_table(connection, into):
        raise SqlirError(f"the table {into} exists, and is never overwritten: choose another name, or drop it")
    run_script(connection, _script(connection, table, column, keys, by_line, into))
    return _columns(connection, ident(into))


def _script(
    connection: sa.Connection, table: str, column: str, keys: Sequence[str], by_line: bool, into: str | None = None
) -> str:
    install(connection)
    texts = catalog.resolve(connection, catalog.Request("sentences", table, [Field(column)], keys))
    if texts.fields[0].kind != "text":
        raise SqlirError(f"the column {column} holds several values: name a column of plain text")
    others = [name for name in _columns(connection, texts.source) if name != texts.fields[0].name]
    names = [free_name(name, others) for name in _ADDED_COLUMNS]
    return render("client/reports/sentences.sql", texts=texts, others=others, names=names, by_line=by_line, into=into)


def _columns(connection: sa.Connection, table: str) -> list[str]:
    return list(execute(connection, f"select * from {table} limit 0").keys())
