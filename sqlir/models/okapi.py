"""Okapi BM25 as textbooks give it (Singhal, "Modern Information Retrieval: A Brief Overview", 2001).

A term that more than half of the rows hold has a negative weight, and keeps it.
"""

from sqlir.models.bm25 import saturation
from sqlir.models.formula import Formula, choose, ln
from sqlir.models.model import Model, Statistics
from sqlir.models.parameters import Choice, Number


class Okapi(Model):
    """Textbook Okapi BM25, whose weights may be negative."""

    name = "okapi"
    monotone = True
    k1 = Number(1.2)
    b = Number(0.75, high=1)
    k2 = Number(1000)
    length = Choice("terms", "bytes")

    def term_score(self, s: Statistics) -> Formula:
        in_query: Formula = s.qtf * (self.k2 + 1) / (self.k2 + s.qtf)
        return idf(s) * saturation(s.tf, relative_length(s, self.length), self.k1, self.b) * in_query


def idf(s: Statistics) -> Formula:
    return ln((s.N - s.df + 0.5) / (s.df + 0.5))


def relative_length(s: Statistics, unit: Formula) -> Formula:
    return choose(unit == "bytes", s.bytes / s.avg_bytes, s.dl / s.avgdl)
