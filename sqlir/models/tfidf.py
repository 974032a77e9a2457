"""The vector space model, with the weights of Salton and Buckley (1988)."""

from sqlir.models.formula import Formula, choose, ln
from sqlir.models.model import Statistics, VectorModel
from sqlir.models.parameters import Choice


class TFIDF(VectorModel):
    """The cosine or the dot product of TF-IDF vectors."""

    name = "tfidf"
    monotone = True
    weighting = Choice("tfidf", "tf")
    query_weighting = Choice("salton_buckley", "same")
    similarity = Choice("cosine", "dot")

    def row_weight(self, s: Statistics) -> Formula:
        # Scaling a vector leaves its cosines as they are, so those need not look up max tf.
        return self._weight(s, s.tf, choose(self.is_cosine(), 1, s.max_tf))

    def query_weight(self, s: Statistics) -> Formula:
        augmented = (0.5 + 0.5 * s.qtf / s.max_qtf) * ln(s.N / s.df)
        return choose(self.query_weighting == "same", self._weight(s, s.qtf, s.max_qtf), augmented)

    def is_cosine(self) -> Formula:
        return self.similarity == "cosine"  # type: ignore[no-any-return]

    def _weight(self, s: Statistics, count: Formula, highest_count: Formula) -> Formula:
        is_raw = self.weighting == "tf"
        return count / choose(is_raw, 1, highest_count) * choose(is_raw, 1, ln(s.N / s.df))
