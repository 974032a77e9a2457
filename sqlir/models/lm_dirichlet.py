"""Query likelihood with a Dirichlet prior (Zhai and Lafferty, 2001). Unlike in Lucene, no term is clamped at 0."""

from sqlir.models.formula import Formula, ln
from sqlir.models.model import SmoothedModel, Statistics
from sqlir.models.parameters import Number


class LMDirichlet(SmoothedModel):
    """Query likelihood with Dirichlet smoothing."""

    name = "lm_dirichlet"
    monotone = True
    mu = Number(1000)

    def term_score(self, s: Statistics) -> Formula:
        return s.qtf * ln((s.tf + self.mu * s.cf / s.T) / (s.dl + self.mu))
