"""Exact, ranked full-text search inside PostgreSQL, as ordinary tables and generated SQL."""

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
)

__all__ = [
    "BM25",
    "BM25RM3",
    "TFIDF",
    "LMAdditive",
    "LMDirichlet",
    "LMJelinekMercer",
    "Model",
    "Okapi",
    "Pivoted",
    "SqlirError",
]
