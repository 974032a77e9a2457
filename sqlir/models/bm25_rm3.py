"""BM25 with RM3 pseudo-relevance feedback (Abdul-Jaleel and others, TREC 2004).

As in Anserini, a feedback row counts by its BM25 score and offers only its most frequent terms, common ones aside.
Departure: the widened query weighs as much as the original, not 1, so that `original_weight = 1` is plain BM25.
"""

from sqlir.models.bm25 import BM25
from sqlir.models.model import FeedbackModel


class BM25RM3(BM25, FeedbackModel):
    """BM25 of the query widened by RM3 pseudo-relevance feedback."""

    name = "bm25_rm3"
