"""The default ranking: BM25, and then a closer look at the best rows.

1. BM25 ranks every match. A value that is the whole query, or nearly so, counts as one more term, which finds a row by
   its name however many others mention it.
2. The first `DEPTH` rows are read, and each signal below adds to their scores.

The signals follow BM25F (Zaragoza and others, TREC 2004), term pairs (Rasolofo and Savoy, 2003), chronological term
rank (Troy and Zhang, 2007) and score regularisation (Diaz, 2005). The constants are round, and the same for all data.
"""

from sqlir.errors import SqlirError
from sqlir.models.bm25 import BM25, idf, saturation
from sqlir.models.formula import Formula, as_formula, choose, exp, least, sqrt, variable
from sqlir.models.model import Statistics


class Evidence(Statistics):
    """What the signals may use besides. As in any model, tf, dl and avgdl are weighted sums over the fields."""

    is_value = variable("is_value")  # 1 if the term stands for a whole value, else 0
    likeness = variable("likeness")  # of such a value: the share of its letters that were typed right
    is_meant = variable("is_meant")  # 1 if it was typed right, or if some word is unfinished or unknown; else 0
    query_size = variable("query_size")  # the query's terms, each times its boost
    importance = variable("importance")  # Search.importance of the term, times its boost

    # The term in one field of the row.
    weight = variable("weight")
    max_weight = variable("max_weight")
    field_tf = variable("field_tf")
    field_length = variable("field_length")
    avg_field_length = variable("avg_field_length")
    first_place = variable("first_place")  # from 0

    # Two query terms in a field, with no third between them.
    gap = variable("gap")  # 1 for neighbours
    is_in_order = variable("is_in_order")  # 1 if the second follows the first in the query, else 0
    other_importance = variable("other_importance")

    # Any term, among the rows that are read.
    local_df = variable("local_df")
    local_cf = variable("local_cf")

    # A row's score by its own text, and the highest such score.
    score = variable("score")
    best_score = variable("best_score")
    best_coverage = variable("best_coverage")  # the highest of any row, over the most that it can be

    # What other formulas come to in a row: see where each is used.
    total = variable("total")
    best_total = variable("best_total")


class Search(BM25):
    """The ranking to use when in doubt: BM25, names, proximity and feedback."""

    name = "search"

    DEPTH = 20
    """How many rows are read."""
    MAX_TOKENS = 2000
    """How much of each field is read. It bounds the time that long rows take."""
    MAX_GAP = 8
    """Terms that are further apart make no pair."""
    FEEDBACK_TOKENS = 300
    """Rows are compared by the start of each field."""
    MAX_VALUES = 10
    """How many values may stand for an unfinished or mistyped query."""

    def __init_subclass__(cls) -> None:
        raise SqlirError(f"{cls.__name__} cannot change the signals of search: subclass BM25 or Model")

    def term_score(self, s: Statistics) -> Formula:
        return self.importance(s) * saturation(s.tf, s.dl / s.avgdl, self.k1, self._b)

    @property
    def _b(self) -> Formula:
        """A row is no less named by a value for being long."""
        return as_formula(self.b) * (1 - Evidence.is_value)

    def importance(self, s: Statistics) -> Formula:
        return s.qtf * idf(s)

    def value_boost(self, s: Evidence) -> Formula:
        """A value that is meant outweighs all of the query's terms. Any other that is like it counts as one more."""
        return choose(s.is_meant == 1, 2 * s.query_size, 1) * s.likeness**2

    # Fields: BM25 once more, with each field judged by its own length. It takes the place of the first score.

    def row_score(self, s: Evidence) -> Formula:
        return s.importance * saturation(s.tf, s.dl / s.avgdl, self.k1, self._b)

    def normalised_tf(self, s: Evidence) -> Formula:
        return s.weight * s.field_tf / (1 - self._b + self._b * s.field_length / s.avg_field_length)

    def field_score(self, s: Evidence) -> Formula:
        """`total` is the sum of `normalised_tf` over the fields."""
        return s.importance * saturation(s.total, as_formula(1), self.k1, self.b)

    # Position: a text says first what it is about. A term counts in the field where this is highest.

    def position(self, s: Evidence) -> Formula:
        return (1 - s.is_value) * s.importance * s.weight / s.max_weight * 10 / (10 + s.first_place)

    # Coverage: a field that holds the query and little else is about it. The field where this is highest counts.

    def coverage(self, s: Evidence) -> Formula:
        """Here `importance` and `field_tf` are sums over the query's terms that the field holds."""
        return s.importance * s.weight / s.max_weight * least(s.field_tf / s.field_length, 1)

    # Proximity: each pair of terms scores like a term of its own.

    def nearness(self, s: Evidence) -> Formula:
        return s.weight * (1 + s.is_in_order) / (2 * s.gap)

    def proximity(self, s: Evidence) -> Formula:
        """`total` is the sum of `nearness` over the places where the pair stands."""
        return 0.5 * least(s.importance, s.other_importance) * saturation(s.total, s.dl / s.avgdl, self.k1, self.b)

    # Feedback: rows that resemble good rows are likelier to be good.

    def term_weight(self, s: Evidence) -> Formula:
        """In the vector of each row that holds the term. What most of the rows hold tells little about any two."""
        return s.local_cf / s.local_df / sqrt(s.local_df)

    def say(self, s: Evidence) -> Formula:
        """It falls so fast that one clear winner confirms only itself."""
        return exp(8 * (s.score / s.best_score - 1))

    def feedback(self, s: Evidence) -> Formula:
        """`total` is the sum, over the rows that are read, of each one's `say` times its cosine with this row.

        Who types a name wants that row and not the likes of it, so feedback fades as the query covers some field.
        """
        return 2 * (1 - s.best_coverage) ** 2 * s.best_score * s.total / s.best_total

    @classmethod
    def sql(cls, formula: str, **names: str) -> str:
        """One of the formulas above, where `names` has the SQL of its variables and k1 and b are variables in SQL."""
        return str(getattr(cls.symbolic(), formula)(Evidence()).sql({":k1": "k1", ":b": "b"} | names))
