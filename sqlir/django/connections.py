"""Django's connections as SQLAlchemy's, which is what sqlir.lifecycle works with."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa
from django.db import transaction
from django.db.backends.base.base import BaseDatabaseWrapper


@contextlib.contextmanager
def borrowed(connection: BaseDatabaseWrapper) -> Iterator[sa.Connection]:
    """The same session, in an atomic block. Only Django ends its transactions or closes it."""
    with transaction.atomic(connection.alias):
        engine = _engine(lambda: connection.connection)
        for method in ("do_commit", "do_rollback", "do_close", "do_terminate"):
            setattr(engine.dialect, method, lambda _: None)
        with engine.connect() as same:
            yield same


@contextlib.contextmanager
def separate_engine(connection: BaseDatabaseWrapper) -> Iterator[sa.Engine]:
    """New sessions with the same settings, for work that needs transactions of its own."""
    with contextlib.ExitStack() as stack:

        def connect() -> Any:
            other = stack.enter_context(contextlib.closing(connection.copy()))
            other.set_autocommit(False)
            return other.connection

        yield _engine(connect)


def _engine(connect: Callable[[], Any]) -> sa.Engine:
    """Django prefers psycopg 3, which sqlir installs."""
    return sa.create_engine("postgresql+psycopg://", creator=connect, poolclass=sa.NullPool, use_native_hstore=False)
