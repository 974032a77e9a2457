"""BM25 (Robertson and others, TREC-3), with field weights as in BM25F (Robertson, Zaragoza and Taylor, 2004).

Departures: the idf has 1 added inside its logarithm, so that it is never negative, and qtf does not saturate.
"""

from sqlir.models.formula import Formula, ln
from sqlir.models.model import Model, Statistics
from sqlir.models.parameters import FieldWeights, Number


class BM25(Model):
    """BM25, with field weights."""

    name = "bm25"
    monotone = True
    k1 = Number(1.2)
    b = Number(0.75, high=1)
    weights = FieldWeights()

    def term_score(self, s: Statistics) -> Formula:
        return s.qtf * idf(s) * saturation(s.tf, s.dl / s.avgdl, self.k1, self.b)


def idf(s: Statistics) -> Formula:
    return ln(1 + (s.N - s.df + 0.5) / (s.df + 0.5))


def saturation(tf: Formula, relative_length: Formula, k1: Formula, b: Formula) -> Formula:
    """tf (k1 + 1) / (tf + k1 (...)), with tf written once, since each use of it is a look-up."""
    return (k1 + 1) / (1 + k1 * (1 - b + b * relative_length) / tf)
