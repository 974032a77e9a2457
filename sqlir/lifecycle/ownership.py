"""Only an index's owner may change it."""

import sqlalchemy as sa

from sqlir.compiler.runtime import RUNTIME
from sqlir.database import catalog, lookup
from sqlir.definition import Definition
from sqlir.errors import SqlirError


def owns(connection: sa.Connection, name: str, with_source: bool = False) -> bool:
    query = sa.text(f"""
        select pg_has_role(n.nspowner, 'usage') and (not :with_source or pg_has_role(c.relowner, 'usage'))
        from pg_catalog.pg_namespace n left join pg_catalog.pg_class c on c.oid = {RUNTIME}.source_of(n.nspname)
        where n.nspname = :name
    """)
    return connection.execute(query, {"name": name, "with_source": with_source}).scalar() is not False


def require_owner(connection: sa.Connection, name: str) -> None:
    lookup.require_index(connection, name)
    if not owns(connection, name):
        raise SqlirError(f"permission denied: only the owner of the index {name} may do that, so connect as that role")


def owned(connection: sa.Connection, name: str) -> Definition:
    require_owner(connection, name)
    return catalog.read_definition(connection, name)
