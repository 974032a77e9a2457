"""PL2, of the divergence from randomness family (Amati and van Rijsbergen, 2002).

Its score can fall as tf grows, so it makes no promise to be monotone, and every match is scored.
"""

import math

from sqlir.models import Formula, Model, Number, Statistics, ln


def log2(x: Formula) -> Formula:
    return ln(x) / math.log(2)


class PL2(Model):
    """Poisson model, Laplace after-effect and the second length normalisation."""

    name = "pl2"
    c = Number(1, low=0.001)

    def term_score(self, s: Statistics) -> Formula:
        tfn = s.tf * log2(1 + self.c * s.avgdl / s.dl)
        mean = s.cf / s.N
        information = tfn * log2(tfn / mean) + (mean - tfn) / math.log(2) + 0.5 * log2(2 * math.pi * tfn)
        return s.qtf * information / (tfn + 1)
