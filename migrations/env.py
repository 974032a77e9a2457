"""Entry point of the `alembic` command, for working on the revisions. `sqlir install` is what users run."""

from alembic import context
from alembic.operations import Operations

from sqlir.database import connect

with connect().begin() as connection:
    context.configure(connection=connection, version_table_schema="sqlir")
    context.run_migrations(op=Operations(context.get_context()))
