"""Pivoted length normalisation (Singhal, Buckley and Mitra, 1996), in the form of Singhal's overview of 2001."""

from sqlir.models.formula import Formula, ln
from sqlir.models.model import Model, Statistics
from sqlir.models.okapi import relative_length
from sqlir.models.parameters import Choice, Number


class Pivoted(Model):
    """TF-IDF with pivoted length normalisation."""

    name = "pivoted"
    monotone = True
    s = Number(0.2, high=1)
    length = Choice("terms", "bytes")

    def term_score(self, s: Statistics) -> Formula:
        pivot: Formula = 1 - self.s + self.s * relative_length(s, self.length)
        return (1 + ln(1 + ln(s.tf))) / pivot * s.qtf * ln((s.N + 1) / s.df)
