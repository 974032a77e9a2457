"""Makes a table and its index from files, in one transaction."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import sqlalchemy as sa

from sqlir import lifecycle
from sqlir.callbacks import Note, Progress, ignore
from sqlir.database import catalog, lookup
from sqlir.database.driver import raw_cursor
from sqlir.definition import Field, with_html
from sqlir.errors import SqlirError
from sqlir.files.names import column_name
from sqlir.files.records import FileOptions, Reading
from sqlir.install import install
from sqlir.loading.plan import Plan, make_plan
from sqlir.loading.sources import read_paths
from sqlir.loading.table import fill_table, spool_records
from sqlir.quoting import ident
from sqlir.segmenters import get_segmenter


def load(
    engine: sa.Engine,
    index: str,
    paths: Sequence[str | Path],
    *,
    id_column: str | None = None,
    fields: Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
    filters: Sequence[str] = (),
    analyzer: str | None = None,
    table: str | None = None,
    segmenter: str | None = None,
    nouns: bool = False,
    html: Sequence[str] = (),
    language_column: str | None = None,
    options: FileOptions | None = None,
    note: Note = ignore,
    progress: Progress = ignore,
    scope: str | None = None,
    stop_words: Sequence[str] = (),
) -> Plan:
    """The table is named like the index unless `table` is given. `nouns` adds an index INDEX_nouns, for keywords."""
    analyzer = _analyzer(analyzer, segmenter, nouns)
    if html and segmenter:
        raise SqlirError("a segmenter would split the markup too: leave out --html or --segmenter")
    table, id_column = index if table is None else table, id_column and column_name(id_column)
    fields, scope = list(map(column_name, fields)), scope and column_name(scope)
    html, language_column = list(map(column_name, html)), language_column and column_name(language_column)
    weights = {column_name(name): weight for name, weight in (weights or {}).items()}
    indexes = {index: False} | ({f"{index}_nouns": True} if nouns else {})
    not_fields = [*(column_name(name) for name in filters if "=" not in name), *filter(None, [scope, language_column])]
    reading = Reading(options or FileOptions(), list(filter(None, [id_column, *fields, *html, *not_fields])), note)

    # Reading can take long, so the quick refusals come first, and no transaction stays open meanwhile.
    with engine.connect() as connection:
        _check_names(connection, table, list(indexes))
        install(connection)
        connection.execute(sa.select(sa.func.sqlir.query_terms("a", analyzer)))
        connection.rollback()
    with tempfile.TemporaryFile() as spool:
        survey = spool_records(read_paths([Path(path) for path in paths], reading), spool, progress)
        if not survey.rows:
            raise SqlirError(f"there are no rows in {', '.join(map(str, paths)) or 'no files'}: check the files")
        endings = ["_words"] * (segmenter is not None) + ["_nouns"] * nouns
        # With an equals sign, a filter is an expression unless a column has that name.
        filters = [
            name if "=" in name and column_name(name) not in survey.columns else column_name(name) for name in filters
        ]
        plan = make_plan(survey, table, id_column, fields, [*not_fields, *(survey.columns.keys() & filters)], endings)
        for name, column in survey.columns.items():
            if name not in fields and (reason := column.why_text()):
                note(reason)
        if unknown := weights.keys() - set(plan.fields):
            raise SqlirError(f"{min(unknown)} has a weight but is no field: use one of {', '.join(plan.fields)}")

        with engine.execution_options(isolation_level="READ COMMITTED").begin() as connection:
            connection.exec_driver_sql("set local statement_timeout = 0")
            install(connection)
            with raw_cursor(connection) as cursor:
                fill_table(cursor, spool, plan, segmenter, progress)
            spool.close()
            progress("indexing", 0, None)
            for name, of_nouns in indexes.items():
                words = {column.source: ident(column.name) for column in plan.segmented if column.nouns == of_nouns}
                asked = [Field(field, weights.get(field, 1.0), expression=words.get(field)) for field in plan.fields]
                request = catalog.Request(
                    name,
                    plan.table,
                    with_html(asked, html),
                    filters=filters,
                    scope=scope,
                    analyzer=analyzer,
                    stop_words=stop_words,
                    segmenter=segmenter,
                    language_column=language_column,
                )
                lifecycle.create_in_transaction(connection, catalog.resolve(connection, request), progress)
    return plan


def _analyzer(analyzer: str | None, segmenter: str | None, nouns: bool) -> str:
    if segmenter is None:
        if nouns:
            raise SqlirError("only a segmenter can tell nouns: add --segmenter")
        return analyzer or "english"
    if analyzer not in (None, "whitespace"):
        raise SqlirError(f"the analyzer {analyzer} would split the segmenter's words again: leave out --analyzer")
    get_segmenter(segmenter)
    return "whitespace"


def _check_names(connection: sa.Connection, table: str, indexes: Sequence[str]) -> None:
    for index in indexes:
        if index in lookup.index_names(connection):
            raise SqlirError(f"the index {index} exists: choose another name, or run `sqlir drop {index}`")
        if connection.scalar(sa.select(sa.func.to_regnamespace(ident(index)))):
            raise SqlirError(f"the schema {index} exists, and an index needs one of its own: choose another name")
    if catalog.has_table(connection, table):
        raise SqlirError(
            f"the table {table} exists, and is never overwritten: name another with --table, "
            "index it with `sqlir create`, or drop it"
        )
