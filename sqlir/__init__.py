"""Exact, ranked full-text search inside PostgreSQL, as ordinary tables and generated SQL."""

from typing import TYPE_CHECKING, Any

from sqlir.errors import SqlirError
from sqlir.models import (
    BM25,
    BM25RM3,
    TFIDF,
    LMAdditive,
    LMDirichlet,
    LMJelinekMercer,
    Model,
    Okapi,
    Pivoted,
    Search,
)

if TYPE_CHECKING:
    from sqlir.orm import Group, Index

__all__ = [
    "BM25",
    "BM25RM3",
    "TFIDF",
    "Group",
    "Index",
    "LMAdditive",
    "LMDirichlet",
    "LMJelinekMercer",
    "Model",
    "Okapi",
    "Pivoted",
    "Search",
    "SqlirError",
]


def __getattr__(name: str) -> Any:
    """SQLAlchemy's ORM is slow to import, and the command line does without it."""
    if name in ("Group", "Index"):
        from sqlir import orm

        return getattr(orm, name)
    raise AttributeError(f"module 'sqlir' has no attribute {name!r}")
