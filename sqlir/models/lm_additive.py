"""Query likelihood with additive smoothing: Laplace at lambda = 1, Lidstone below it, and none at 0."""

from sqlir.models.formula import Formula, ln
from sqlir.models.model import SmoothedModel, Statistics
from sqlir.models.parameters import Number


class LMAdditive(SmoothedModel):
    """Query likelihood with additive smoothing."""

    name = "lm_additive"
    monotone = True
    lambda_ = Number(1)

    def term_score(self, s: Statistics) -> Formula:
        return s.qtf * ln((self.lambda_ + s.tf) / (self.lambda_ * s.V + s.dl))
