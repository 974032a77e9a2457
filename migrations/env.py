"""Entry point of the `alembic` command, for working on the revisions. Users run `sqlir install`."""

from alembic import context
from alembic.util import CommandError

from sqlir.database import connect
from sqlir.install import install

if context.is_offline_mode():
    raise CommandError("`sqlir install --sql` prints the script")

with connect().begin() as connection:
    context.configure(connection=connection, version_table_schema="sqlir")
    # The functions in sql/public suit the newest revision only, so that is the one place to go.
    if "destination_rev" in context.get_context().opts:
        if context.get_revision_argument() != context.get_head_revision():
            raise CommandError("the sqlir schema can only be upgraded to head")
        install(connection)
    context.run_migrations()
