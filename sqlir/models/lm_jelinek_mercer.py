"""Query likelihood with Jelinek-Mercer smoothing (Zhai and Lafferty, 2001). lambda is the collection's share."""

from sqlir.models.formula import Formula, greatest, ln
from sqlir.models.model import SmoothedModel, Statistics
from sqlir.models.parameters import Number


class LMJelinekMercer(SmoothedModel):
    """Query likelihood with Jelinek-Mercer smoothing."""

    name = "lm_jelinek_mercer"
    monotone = True
    lambda_ = Number(0.1, high=1)

    def term_score(self, s: Statistics) -> Formula:
        in_row = s.tf / greatest(s.dl, 1)  # 0 in an empty row
        return s.qtf * ln((1 - self.lambda_) * in_row + self.lambda_ * s.cf / s.T)
