"""Changing the types of columns, which PostgreSQL refuses while an index reads them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import sqlalchemy as sa

from sqlir import compiler
from sqlir.compiler import replacing
from sqlir.database import catalog, lookup
from sqlir.definition import Definition, Field
from sqlir.lifecycle import declarations, installed
from sqlir.lifecycle.sessions import own_errors
from sqlir.quoting import ident

Table = tuple[str, str]  # schema and name
NewTypes = dict[Table, dict[str, str]]  # for each table, by column


def script(connection: sa.Connection, request: catalog.Request, retyped: Mapping[str, str]) -> str:
    """One statement, which suspends the index and any other that reads the columns, retypes, and builds them again."""
    types = _find_columns(connection, request.table, retyped)
    others = (name for name in lookup.index_names(connection) if name != request.name)
    present = (declarations.current_definition(connection, name) for name in others)
    requests = [request, *(declarations.request(each) for each in present if _reads_any(each, types))]
    models = {each.name: installed.read_own(connection, each.name).models for each in requests}
    definitions = _resolve_after(connection, requests, types)
    statements = [
        *(compiler.call("suspend_index", each.name) for each in definitions),
        *(_alter_table(table, columns) for table, columns in types.items()),
        *(step for each in definitions for step in replacing.steps(each, models[each.name])),
    ]
    return compiler.as_one_statement("\n".join(statements))


def _find_columns(connection: sa.Connection, source: str, retyped: Mapping[str, str]) -> NewTypes:
    own_columns = catalog.columns_of(connection, catalog.find_table(connection, source)[0])
    types: NewTypes = defaultdict(dict)
    for written, new_type in retyped.items():
        other, _, column = ("", "", written) if written in own_columns else written.rpartition(".")
        oid, schema, table = catalog.find_table(connection, other or source)
        types[schema, table][catalog.find_column(table, catalog.columns_of(connection, oid), column).name] = new_type
    return dict(types)


def _reads_any(definition: Definition, types: NewTypes) -> bool:
    read = [(definition.source, definition.columns)]
    read += [(link.join.source, list(link.read_columns)) for link in definition.links]
    retyped = {(_written(table), column) for table, columns in types.items() for column in columns}
    return any((source, column) in retyped for source, columns in read for column in columns)


def _resolve_after(connection: sa.Connection, requests: list[catalog.Request], types: NewTypes) -> list[Definition]:
    """The new types are read from empty copies of the tables, each in a schema of its own."""
    copies = {table: (f"sqlir_retyped_{number}", table[1]) for number, table in enumerate(types)}
    originals: dict[str | None, str] = {copy[0]: table[0] for table, copy in copies.items()}

    def on_copies(request: catalog.Request) -> catalog.Request:
        source = catalog.find_table(connection, request.table)[1:]
        fields = [field_on_copies(field, _written(source)) for field in request.fields]
        return replace(request, table=_written(copies.get(source, source)), fields=fields)

    def field_on_copies(field: Field, source: str) -> Field:
        if not field.path:
            return field
        path = catalog.resolve_path(connection, field.name, field.path, source)  # The copies have no foreign keys.
        joins = (
            replace(join, schema=copies.get((str(join.schema), join.table), [join.schema])[0]) for join in path.joins
        )
        return replace(field, path=replace(path, joins=tuple(joins)))

    with catalog.rolled_back(connection), own_errors():
        for table, copy in copies.items():
            make = f"create table {_written(copy)} (like {_written(table)} including indexes);"
            catalog.run_trial(connection, copy[0], make + _alter_table(copy, types[table]), _written(table))
        definitions = [catalog.resolve(connection, on_copies(request)) for request in requests]
    return [each.with_schemas(lambda schema: originals.get(schema, schema)) for each in definitions]


def _alter_table(table: Table, types: Mapping[str, str]) -> str:
    changes = ", ".join(f"alter {ident(column)} type {written}\n" for column, written in types.items())
    return f"alter table {_written(table)} {changes};"


def _written(table: Table) -> str:
    return ".".join(map(ident, table))
