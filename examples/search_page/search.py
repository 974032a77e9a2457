"""Everything that the pages ask of the index."""

import math
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from models import Entry, entries
from sqlalchemy.orm import Session

PAGE_SIZE = 10
FACET_SIZE = 8
FACETS = {"kind": Entry.kind, "module": Entry.module}
READING: dict[str, Any] = {"syntax": "forgiving", "operator": "and"}


@dataclass
class Results:
    total: int
    page: int
    pages: int
    hits: list[sa.Row[Any]]
    facets: dict[str, dict[str, int]]
    corrections: dict[str, str]


def search(session: Session, query: str, chosen: dict[str, str], page: int) -> Results:
    """One page of the entries that match and have the `chosen` value of each facet."""
    total = session.scalar(entries.count(query, where=_having(chosen), **READING)) or 0
    pages = max(1, math.ceil(total / PAGE_SIZE))
    page = min(max(page, 1), pages)
    return Results(
        total=total,
        page=page,
        pages=pages,
        hits=_hits(session, query, chosen, page),
        facets={name: _facet(session, query, chosen, name) for name in FACETS},
        corrections=_corrections(session, query),
    )


def completions(session: Session, typed: str, chosen: dict[str, str]) -> list[str]:
    return list(session.scalars(entries.suggest(typed, top=5, where=_having(chosen))))


def previews(session: Session, typed: str, chosen: dict[str, str]) -> list[Entry]:
    """The best entries for a query whose last word may be unfinished."""
    return list(session.scalars(entries.search(typed, syntax="typing", operator="and", top=4, where=_having(chosen))))


def related(session: Session, entry: Entry) -> list[Entry]:
    return list(session.scalars(entries.similar_to(entry.id, top=6)))


def _hits(session: Session, query: str, chosen: dict[str, str], page: int) -> list[sa.Row[Any]]:
    ranking = entries.hits(query, **READING, top=page * PAGE_SIZE, where=_having(chosen))
    # The page is cut first, so that no snippet is made for the rows that it skips.
    shown = sa.select(ranking).order_by(ranking.c.score.desc(), ranking.c.id).offset((page - 1) * PAGE_SIZE).subquery()
    statement = (
        sa.select(
            Entry,
            entries.snippet(query, **READING, field="name").label("title"),
            entries.snippet(query, **READING, field="body", length=240).label("excerpt"),
        )
        .join(shown, shown.c.id == Entry.id)
        .order_by(shown.c.score.desc(), Entry.id)
    )
    return list(session.execute(statement))


def _corrections(session: Session, query: str) -> dict[str, str]:
    """For each word that no entry holds, the first thing that was searched for instead."""
    rows = session.execute(entries.corrections(query)).all()
    return {word: correction for word, _, correction in reversed(rows)}


def _facet(session: Session, query: str, chosen: dict[str, str], name: str) -> dict[str, int]:
    """A facet ignores its own choice, so that each count is what a click on that value will find."""
    others = {other: value for other, value in chosen.items() if other != name}
    statement = entries.facets(query, FACETS[name], **READING, top=FACET_SIZE, where=_having(others))
    return {value: count for value, count in session.execute(statement)}


def _having(chosen: dict[str, str]) -> sa.ColumnElement[bool] | None:
    return sa.and_(*(FACETS[name] == value for name, value in chosen.items())) if chosen else None
