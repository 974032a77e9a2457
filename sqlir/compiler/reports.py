"""What the templates of keywords, passages and bands take from Python: a formula and their parameters' ranges."""

from sqlir.models import Statistics
from sqlir.models.keyword_weight import KeywordWeight
from sqlir.models.parameters import Choice, Integer, Number


def _keyword_weight(**statistics: str) -> str:
    """The formula as SQL, given the SQL of each statistic and parameter. A weight of 0 / 0 is 0."""
    formula = KeywordWeight.symbolic().term_score(Statistics())
    names = statistics | {f":{name}": sql for name, sql in statistics.items()}
    return f"coalesce({formula.sql(names, null_at_zero=True)}, 0)"


REPORTS = {
    "keyword_weight": _keyword_weight,
    "keyword_parameters": KeywordWeight.parameters(),
    "neighbours": Integer(1, 0, 100),
    "method": Choice("B", "A"),
    "width": Number(0.35, 1e-6),
}
