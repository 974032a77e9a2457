from alembic import context
from models import Base

import sqlir.alembic  # Lets autogenerate see search indexes, and revisions change them.
import sqlir.database

# The example may share a database with your own tables and migrations, so it keeps to its own.
OPTIONS = {
    "target_metadata": Base.metadata,
    "version_table": "example_alembic_version",
    "include_name": lambda name, kind, parents: kind != "table" or name.startswith("example_"),
}

if context.is_offline_mode():
    context.configure(dialect_name="postgresql", literal_binds=True, **OPTIONS)
    with context.begin_transaction():
        context.run_migrations()
else:
    with sqlir.database.connect().begin() as connection:
        context.configure(connection, **OPTIONS)
        context.run_migrations()
