"""Makes a table and its index from files, in one transaction."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import sqlalchemy as sa

from sqlir import compiler, lifecycle
from sqlir.callbacks import Note, Progress, ignore
from sqlir.database import catalog
from sqlir.database.catalog import Request
from sqlir.database.driver import raw_cursor
from sqlir.definition import Field, store_name, with_html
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
    if nouns and not segmenter:
        raise SqlirError("only a segmenter can tell nouns: add --segmenter")
    if segmenter and get_segmenter(segmenter) and (html or analyzer not in (None, "whitespace")):
        raise SqlirError("a segmenter finds the words itself, also in markup: leave out --analyzer and --html")
    analyzer, table = "whitespace" if segmenter else analyzer or "english", index if table is None else table
    id_column, scope, language = (name and column_name(name) for name in (id_column, scope, language_column))
    named = filter(None, [id_column, scope, language, *fields, *html, *filters])
    reading = Reading(options or FileOptions(), [column_name(name) for name in named if "=" not in name], note)
    indexes = {index: "_words"} | ({f"{index}_nouns": "_nouns"} if nouns else {})

    # Reading can take long, so the quick refusals come first, in a trial that is rolled back.
    with engine.connect().execution_options(isolation_level="READ COMMITTED") as connection:
        if catalog.has_table(connection, table):
            raise SqlirError(f"the table {table} exists: name another with --table, or index it with `sqlir create`")
        install(connection)
        for name in indexes:
            lifecycle.run(connection, compiler.call("create_index_schemas", name, store_name(name)))
        connection.execute(sa.select(sa.func.sqlir.query_terms("a", analyzer)))
    with tempfile.TemporaryFile() as spool:
        survey = spool_records(read_paths([Path(path) for path in paths], reading), spool, progress)
        if not survey.rows:
            raise SqlirError(f"there are no rows in {', '.join(map(str, paths)) or 'no files'}: check the files")
        (columns, computed), (filters, computed_filters) = survey.divide(fields), survey.divide(filters)
        others, endings = [*filters, *filter(None, [scope, language])], list(indexes.values()) if segmenter else []
        plan = make_plan(survey, table, id_column, columns if fields else None, others, endings)
        for name, column in survey.columns.items():
            if name not in columns and (reason := column.why_text()):
                note(reason)
        sql = {column_name(name): expression for name, _, expression in (each.partition("=") for each in computed)}
        if sql and segmenter:
            raise SqlirError(f"the database cannot segment the field {min(sql)}: name columns as fields")
        plan = plan._replace(fields=[*plan.fields, *sql])
        weights = {column_name(name): weight for name, weight in (weights or {}).items()}
        if unknown := weights.keys() - set(plan.fields):
            raise SqlirError(f"{min(unknown)} has a weight but is no field: use one of {', '.join(plan.fields)}")
        filters, html = [*filters, *computed_filters], list(map(column_name, html))

        with engine.connect().execution_options(isolation_level="READ COMMITTED") as connection, connection.begin():
            connection.exec_driver_sql("set local statement_timeout = 0")
            install(connection)
            with raw_cursor(connection) as cursor:
                fill_table(cursor, spool, plan, segmenter, progress)
            spool.close()
            progress("indexing", 0, None)
            for name, ending in indexes.items():
                sql |= {field: ident(column) for (field, its), column in plan.segmented.items() if its == ending}
                asked = with_html([Field(f, weights.get(f, 1.0), expression=sql.get(f)) for f in plan.fields], html)
                request = Request(name, table, asked, (), filters, scope, analyzer, stop_words, segmenter, language)
                lifecycle.create_in_transaction(connection, catalog.resolve(connection, request), progress)
    return plan
