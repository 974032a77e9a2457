"""Migrates the database in SQLIR_URL, or else the embedded server, fills it once, and serves the search page."""

import argparse
import sys
from pathlib import Path

import alembic.command
import alembic.config
import sqlalchemy as sa
from app import create_app
from models import Entry
from sqlalchemy.orm import Session
from werkzeug.serving import make_server

from sqlir.database import connection_parameters, error_message
from sqlir.errors import SqlirError
from sqlir.stdlib import docstrings


def fill(engine: sa.Engine) -> None:
    """Plain inserts: the index's triggers do the rest."""
    with Session(engine) as session, session.begin():
        if not session.scalar(sa.select(sa.exists(Entry))):
            print("Adding the docstrings of Python's standard library", flush=True)
            rows = {row.name: row._asdict() for row in docstrings()}
            # With RETURNING, SQLAlchemy sends many rows in each statement, and the index takes them as one batch.
            session.execute(sa.insert(Entry).returning(Entry.id), list(rows.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port (default: 8000)")
    port = parser.parse_args().port
    try:
        # The ping replaces a pooled connection that a restart of the database has closed.
        engine = sa.create_engine("postgresql+psycopg://", connect_args=connection_parameters(), pool_pre_ping=True)
        alembic.command.upgrade(alembic.config.Config(Path(__file__).with_name("alembic.ini")), "head")
        fill(engine)
    except (SqlirError, sa.exc.DBAPIError) as error:
        sys.exit(error_message(error))
    server = make_server("127.0.0.1", port, create_app(engine), threaded=True)
    print(f"Open http://127.0.0.1:{server.port}/ (Ctrl-C stops)", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
