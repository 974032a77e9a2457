"""Reads the database's catalog: what a source's columns are, and what state its indexes are in."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from sqlir.compiler.templates import render
from sqlir.database.connections import error_message, run_script, sqlstate
from sqlir.database.foreign_keys import by_foreign_key
from sqlir.database.lookup import index_names, stored_definition, without_comments
from sqlir.definition import Column, ComputedColumn, Definition, Field
from sqlir.errors import SqlirError
from sqlir.paths import Join, Path
from sqlir.quoting import MAX_NAME_BYTES, ident


@dataclass(frozen=True)
class Request:
    """An index as a user asks for it, by names. `resolve` finds the rest of its definition."""

    name: str
    table: str  # as in SQL: articles, app.articles, "My Table"; a name that exists as written needs no quotes
    fields: Sequence[Field]  # their kinds and columns are looked up
    keys: Sequence[str] = ()  # none: the primary key
    filters: Sequence[str | Column] = ()  # a text is COLUMN or NAME=SQL; types are looked up
    scope: str | None = None
    analyzer: str = "english"
    stop_words: Sequence[str] = ()
    segmenter: str | None = None
    language_column: str | None = None


def resolve(connection: sa.Connection, request: Request) -> Definition:
    oid, schema, table = find_table(connection, request.table)
    source = f"{ident(schema)}.{ident(table)}"
    columns = columns_of(connection, oid)

    def find(name: str) -> sa.Row[Any]:
        return find_column(table, columns, name)

    def column(name: str) -> Column:
        return as_column(find(name))

    def filter_column(asked: str | Column) -> Column:
        if isinstance(asked, str):
            asked = Column(asked, "") if asked in columns else parse_filter(asked)
        return as_computed(connection, asked, source) if isinstance(asked, ComputedColumn) else column(asked.name)

    def field(asked: Field) -> Field:
        if asked.path:
            return replace(asked, path=resolve_path(connection, asked.name, asked.path, source))
        if asked.expression is None:
            found = find(asked.name)
            asked = replace(asked, name=found.name)
        else:
            found, used = _try_expression(connection, f"field {asked.name}", asked.expression, source)
            asked = replace(asked, columns=used)
        if found.kind is None:
            raise SqlirError(
                f"the field {asked.name} is {found.type}, which holds no text: "
                "use a text, text[] or jsonb column, or an expression such as 'NAME=COLUMN::text'"
            )
        return replace(asked, kind=found.kind)

    def language_column(name: str) -> str:
        found = find(name)
        if found.kind != "text" and found.base_type != "regconfig":
            raise SqlirError(f"the language column {name} is {found.type}: use one of text, such as 'de' or 'german'")
        return str(found.name)

    in_key = sorted((each for each in columns.values() if each.key_position is not None), key=lambda c: c.key_position)
    return Definition(
        name=request.name,
        schema=schema,
        table=table,
        keys=tuple(map(column, request.keys or [each.name for each in in_key])),
        fields=tuple(map(field, request.fields)),
        filters=tuple(map(filter_column, request.filters)),
        scope=as_scope(find(request.scope)) if request.scope else None,
        analyzer=request.analyzer,
        stop_words=tuple(request.stop_words),
        segmenter=request.segmenter,
        language_column=request.language_column and language_column(request.language_column),
    )


def resolve_path(connection: sa.Connection, field: str, path: Path, source: str) -> Path:
    """With every table's schema, the columns that join it, and the kind of the column at the end."""
    oid, _, table = find_table(connection, source)
    columns = columns_of(connection, oid)
    joins = []
    for join in path.joins:
        previous_id, previous_table, previous_columns = oid, table, columns
        oid, schema, table = find_table(connection, ".".join(filter(None, [join.schema, join.table])))
        columns = columns_of(connection, oid)
        if not join.previous:
            join = by_foreign_key(connection, field, join, previous_table, previous_id, oid)
        before = [find_column(previous_table, previous_columns, name) for name in join.previous]
        own = [find_column(table, columns, name) for name in join.columns]
        # A type's own operator takes only that type.
        equals = tuple(a.equals if a.equals and a.equals == b.equals else "=" for a, b in zip(before, own, strict=True))
        joins.append(Join(table, schema, tuple(c.name for c in before), tuple(c.name for c in own), equals))
    found = find_column(table, columns, path.column)
    if found.kind is None:
        raise SqlirError(f"the field {field} is {found.type}, which holds no text: use a text, text[] or jsonb column")
    return Path(tuple(joins), found.name, found.kind)


def parse_filter(text: str) -> Column:
    """COLUMN or NAME=SQL, with no type yet."""
    parts = re.fullmatch(r'([^="]+)=(.*)', text, re.DOTALL)
    return ComputedColumn(parts[1].strip(), "", expression=parts[2]) if parts else Column(text, "")


def status(connection: sa.Connection) -> list[dict[str, Any]]:
    """The rows of the view sqlir.status. It changes nothing, also where sqlir is not installed."""
    if not index_names(connection) and not without_comments(connection):
        return []
    query = """
        select index, source::text, owner, rows, bytes, segments, pending, health
        from sqlir.status order by index collate "C"
    """
    return [dict(row) for row in connection.exec_driver_sql(query).mappings()]


def read_definition(connection: sa.Connection, name: str) -> Definition:
    """The definition that the index was made with, but with today's names for itself, its table and its types."""
    return with_present_types(connection, stored_definition(connection, name))


def with_present_types(connection: sa.Connection, definition: Definition) -> Definition:
    """A type may have been renamed or moved, as with its schema. The index's own columns have followed it."""

    def present(column: Column, own_name: str) -> Column:
        if "." not in column.declaration:
            return column
        oid = find_relation(connection, definition.name, "_source", "v")
        assert oid, "an index that is not orphaned has this view"
        found = columns_of(connection, oid)[own_name]
        return replace(as_scope(found), name=column.name) if own_name == "scope" else _with_type(column, found)

    return replace(
        definition,
        keys=tuple(present(key, f"key_{n}") for n, key in enumerate(definition.keys, 1)),
        filters=tuple(present(column, f"filter_{n}") for n, column in enumerate(definition.filters, 1)),
        scope=definition.scope and present(definition.scope, "scope"),
    )


def find_table(connection: sa.Connection, name: str) -> tuple[int, str, str]:
    query = sa.text("""
        select c.oid, n.nspname, c.relname from pg_catalog.pg_class c
        join pg_catalog.pg_namespace n on n.oid = c.relnamespace where c.oid = to_regclass(:name)
    """)
    schema, dot, rest = name.partition(".")
    spellings = [ident(part) for part in [name] if len(name.encode()) <= MAX_NAME_BYTES]
    if re.fullmatch(r'(?:"(?:[^"]|"")+"|[^\s".]+)(?:\.(?:"(?:[^"]|"")+"|[^\s".]+))?', name):
        spellings.append(name)
    if dot and schema and rest:
        spellings.append(f"{ident(schema)}.{ident(rest)}")
    for spelling in spellings:
        if found := connection.execute(query, {"name": spelling}).first():
            return found.oid, found.nspname, found.relname
    raise SqlirError(f"there is no table {name}: check its name, and give its schema if that is not in the search_path")


def find_column(table: str, columns: Mapping[str, sa.Row[Any]], name: str) -> sa.Row[Any]:
    """One of the table's `columns_of`, by its name as written or as SQL would read that."""
    for spelling in (name, name[1:-1].replace('""', '"') if name.startswith('"') else name.lower()):
        if spelling in columns:
            return columns[spelling]
    raise SqlirError(f"the table {table} has no column {name}: use one of {', '.join(columns)}")


def find_relation(connection: sa.Connection, schema: str | None, name: str, kinds: str = "rp") -> int | None:
    """Its oid, if `kinds` has its relkind. It needs no privilege, and without a schema follows the search_path."""
    query = sa.text("""
        select c.oid from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
        where c.relname = :name and coalesce(n.nspname = :schema, pg_catalog.pg_table_is_visible(c.oid))
          and pg_catalog.strpos(:kinds, cast(c.relkind as text)) > 0
    """)
    return connection.execute(query, {"name": name, "schema": schema, "kinds": kinds}).scalar()


def has_table(connection: sa.Connection, name: str) -> bool:
    """Whether the search_path has a relation of exactly this name."""
    return connection.scalar(sa.select(sa.func.to_regclass(ident(name)))) is not None


def columns_of(connection: sa.Connection, oid: int) -> dict[str, sa.Row[Any]]:
    with plain_settings(connection):
        return {
            row.name: row
            for row in connection.execute(sa.text(render("client/catalog/columns.sql")), {"relation": oid})
        }


def as_column(found: sa.Row[Any]) -> Column:
    """One of `columns_of`, as a part of a definition."""
    return Column(found.name, found.type, found.collation, found.equals or "=")


def as_scope(found: sa.Row[Any]) -> Column:
    """Without its domain, which would round or refuse a caller's value before any function of ours could see it."""
    return replace(as_column(found), type=found.base_type, collation=found.base_collation)


def as_computed(connection: sa.Connection, asked: ComputedColumn, source: str) -> Column:
    """With the type of its expression, and the columns that this reads."""
    found, used = _try_expression(connection, f"filter {asked.name}", asked.expression, source)
    return _with_type(replace(asked, columns=used), found)


def _with_type(column: Column, found: sa.Row[Any]) -> Column:
    return replace(column, type=found.type, collation=found.collation, equals=found.equals or "=")


def _try_expression(
    connection: sa.Connection, owner: str, expression: str, source: str
) -> tuple[sa.Row[Any], tuple[str, ...]]:
    """The expression's type and the columns that it reads, as PostgreSQL finds them for a view."""
    used = sa.text(render("client/catalog/used_columns.sql"))
    with rolled_back(connection):
        try:
            view = f"create view sqlir_trial.field as select ({expression}\n) from {source}"
            run_trial(connection, "sqlir_trial", view, source)
        except sa.exc.DBAPIError as error:
            if sqlstate(error) == "42501":
                raise
            raise SqlirError(f"the expression of the {owner} is wrong: {error_message(error)}") from None
        oid = connection.exec_driver_sql("select 'sqlir_trial.field'::regclass::oid").scalar_one()
        names = tuple(connection.execute(used, {"source": source, "view": oid}).scalars())
        return next(iter(columns_of(connection, oid).values())), names


def run_trial(connection: sa.Connection, schema: str, script: str, table: str) -> None:
    """Makes a schema, which the caller rolls back, and runs a script that fills it.

    The table's owner may have written parts of the script, and even parsing them can run that role's functions. So an
    administrator runs it as the owner.
    """
    query = sa.text("""
        select r.rolname from pg_catalog.pg_class c join pg_catalog.pg_roles r on r.oid = c.relowner
        where c.oid = pg_catalog.to_regclass(:table) and r.rolname <> current_user
          and pg_catalog.pg_has_role(r.oid, cast('usage' as pg_catalog.text))
    """)
    if owner := connection.scalar(query, {"table": table}):
        script = render("client/catalog/trial.sql", schema=schema, script=script, owner=owner)
    run_script(connection, f"create schema {schema}; {script}")


@contextmanager
def plain_settings(connection: sa.Connection) -> Iterator[None]:
    """Those under which PostgreSQL writes names and strings out as sqlir expects, and finds only its own functions."""
    with rolled_back(connection):
        connection.exec_driver_sql(
            "select pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true),"
            " pg_catalog.set_config('standard_conforming_strings', 'on', true),"
            " pg_catalog.set_config('quote_all_identifiers', 'off', true)"
        )
        yield


@contextmanager
def rolled_back(connection: sa.Connection) -> Iterator[None]:
    savepoint = connection.begin_nested()
    try:
        yield
    finally:
        savepoint.rollback()
