"""Measures ranking models against relevance judgments."""

from sqlir.evaluation.experiment import DEFAULT_MEASURES, Results, Score, evaluate
from sqlir.evaluation.files import read_judgments, read_topics
from sqlir.evaluation.tables import fetch_topics, save_topics
from sqlir.evaluation.topics import Judgments, Topics

__all__ = [
    "DEFAULT_MEASURES",
    "Judgments",
    "Results",
    "Score",
    "Topics",
    "evaluate",
    "fetch_topics",
    "read_judgments",
    "read_topics",
    "save_topics",
]
