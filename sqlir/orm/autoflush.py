"""SQLAlchemy 2.0 flushes only before statements that name a mapped class, which `count` and `hits` do not."""

import sqlalchemy as sa
from sqlalchemy.orm import ORMExecuteState, Session
from sqlalchemy.sql import visitors

from sqlir.orm.elements import Call


def listen() -> None:
    if sa.__version__.startswith("2.0."):
        sa.event.listen(Session, "do_orm_execute", _flush_before_search)


def _flush_before_search(state: ORMExecuteState) -> None:
    session = state.session
    if state.is_orm_statement or not session.autoflush or not state.execution_options.get("autoflush", True):
        return
    if (session.new or session.deleted or session.dirty) and _searches(state.statement):
        try:
            session.flush()
        except sa.exc.InvalidRequestError as error:
            # A flush's event handlers may search, and a session has no public way to tell that it is in one.
            if "already flushing" not in str(error):
                raise


def _searches(statement: sa.Executable) -> bool:
    return isinstance(statement, sa.ClauseElement) and any(isinstance(e, Call) for e in visitors.iterate(statement))
