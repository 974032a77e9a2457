"""The weight of a keyword: BM25's term weight, where all rows of a group are one document and N counts the groups."""

from sqlir.models import bm25, okapi
from sqlir.models.formula import Formula, choose
from sqlir.models.model import Model, Statistics
from sqlir.models.parameters import Choice, FieldWeights, Number


class KeywordWeight(Model):
    """It ranks a group's terms, not rows, and so is no ranking function of an index."""

    name = "keywords"
    k1 = Number(2)
    b = Number(0.75, high=1)
    idf = Choice("bm25", "okapi")
    weights = FieldWeights()

    def term_score(self, s: Statistics) -> Formula:
        idf = choose(self.idf == "okapi", okapi.idf(s), bm25.idf(s))
        return idf * bm25.saturation(s.tf, s.dl / s.avgdl, self.k1, self.b)
