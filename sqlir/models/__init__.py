"""Retrieval models, one per file, and what it takes to write another."""

from sqlir.models.bm25 import BM25
from sqlir.models.bm25_rm3 import BM25RM3
from sqlir.models.formula import Formula, choose, exp, greatest, least, ln, sqrt
from sqlir.models.lm_additive import LMAdditive
from sqlir.models.lm_dirichlet import LMDirichlet
from sqlir.models.lm_jelinek_mercer import LMJelinekMercer
from sqlir.models.model import FeedbackModel, Model, SmoothedModel, Statistics
from sqlir.models.okapi import Okapi
from sqlir.models.parameters import Choice, FieldWeights, Flag, Integer, Number, Parameter
from sqlir.models.pivoted import Pivoted
from sqlir.models.search import Search
from sqlir.models.tfidf import TFIDF

MODELS: dict[str, type[Model]] = {
    model.name: model
    for model in (Search, BM25, Okapi, Pivoted, TFIDF, LMAdditive, LMDirichlet, LMJelinekMercer, BM25RM3)
}

__all__ = [
    "BM25",
    "BM25RM3",
    "MODELS",
    "TFIDF",
    "Choice",
    "FeedbackModel",
    "FieldWeights",
    "Flag",
    "Formula",
    "Integer",
    "LMAdditive",
    "LMDirichlet",
    "LMJelinekMercer",
    "Model",
    "Number",
    "Okapi",
    "Parameter",
    "Pivoted",
    "Search",
    "SmoothedModel",
    "Statistics",
    "choose",
    "exp",
    "greatest",
    "least",
    "ln",
    "sqrt",
]
