"""The schema, the record of what is installed in it, and the type of a parsed query's clauses.

Revisions take `op` as an argument. The global `alembic.op` belongs to the user's own migration, inside which these
may run. They are rendered without a connection, so they cannot read the database from Python.
"""

from alembic.operations import Operations

revision = "0001"
down_revision = None


def upgrade(op: Operations) -> None:
    op.execute("create schema sqlir")
    op.execute("comment on schema sqlir is 'What all sqlir full-text indexes share'")
    op.execute("create table sqlir.alembic_version (version_num varchar(32) primary key)")
    op.execute("create table sqlir.installation (sqlir_version text primary key, checksum text not null)")
    op.execute(
        """
create type sqlir.clause as (
    kind text, arity int, terms text[], field int, distance int, boost float8, scores boolean, matches boolean
)"""
    )
    op.execute("create type sqlir.partial_scores as (docs int[], gains float8[])")
    op.execute("grant usage on schema sqlir to public")
    op.execute("grant usage on type sqlir.clause, sqlir.partial_scores to public")
    op.execute("grant select on sqlir.alembic_version, sqlir.installation to public")
