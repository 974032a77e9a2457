"""BM25+ (Lv and Zhai, 2011). Install it with `sqlir model add INDEX examples/models/bm25_plus.py`."""

from sqlir.models import Formula, Model, Number, Statistics, ln


class BM25Plus(Model):
    """BM25 in which a term is worth at least delta, however long the row."""

    name = "bm25_plus"
    monotone = True
    k1 = Number(1.2)
    b = Number(0.75, high=1)
    delta = Number(1)

    def term_score(self, s: Statistics) -> Formula:
        saturated = s.tf * (self.k1 + 1) / (s.tf + self.k1 * (1 - self.b + self.b * s.dl / s.avgdl))
        return s.qtf * ln((s.N + 1) / s.df) * (saturated + self.delta)
