"""Turns a model's formula into the SQL expressions of its functions, which sql/runtime/ranking/model_macros.sql has."""

from collections.abc import Callable
from functools import cache, reduce
from operator import mul

from sqlir.compiler.monotonicity import check_monotone
from sqlir.compiler.runtime import RUNTIME
from sqlir.errors import SqlirError
from sqlir.models import BM25, MODELS, FeedbackModel, FieldWeights, Formula, Model, SmoothedModel, Statistics
from sqlir.models.formula import as_formula, variable
from sqlir.models.model import VectorModel

# What each statistic varies with, within one search. Parameters and all others are the same throughout.
_VARIES_WITH = {
    "tf": "hit",
    **dict.fromkeys(["dl", "bytes", "max_tf"], "row"),
    **dict.fromkeys(["qtf", "df", "cf", "boost", "is_value"], "clause"),
}
_FIXED = ("query", "clause")

# A collection can be empty, or of empty rows, so none of these may be 0.
_COLLECTION_SQL = {
    "N": "greatest(stats.documents, 1)",
    "T": "greatest(tokens, 1)",
    "V": "greatest(stats.vocabulary, 1)",
    "avgdl": "coalesce(nullif(weighted_tokens, 0) / stats.documents, 1)",
    "avg_bytes": "coalesce(nullif(stats.bytes, 0) / stats.documents, 1)",
    "max_qtf": "(select max(t.qtf) from unnest(asked.qtf, stats.df) t (qtf, df) where t.df > 0)",
}
_CLAUSE_SQL = {
    "qtf": "asked.qtf[{}]",
    "df": "stats.df[{}]",
    "cf": "stats.cf[{}]",
    "boost": "asked.boosts[{}]",
    "is_value": RUNTIME + ".is_value_clause(asked, {})::int",
}


class Scoring:
    """A formula, without the parts that need computing only once: its constants, and its factors for each clause."""

    def __init__(self, model: type[Model]) -> None:
        formula = model.formula()
        self.model = model
        self.is_smoothed = issubclass(model, SmoothedModel)
        self.is_bm25 = repr(formula) == repr(BM25.formula()) and not self.is_smoothed
        self.has_feedback = issubclass(model, FeedbackModel)
        self.weights = next((name for name, p in model.parameters().items() if isinstance(p, FieldWeights)), None)
        if self.weights and f":{self.weights}" in formula.variables:
            raise SqlirError(f"the formula of {model.name} uses {self.weights}: tf and dl are weighted already")
        if model.monotone and model not in MODELS.values():  # The test suite checks those.
            check_monotone(model, formula)

        self._parts: dict[str, dict[str, Formula]] = {"query": {}, "clause": {}, "row": {}}
        self._formula = self._hoist(variable("boost") * formula)
        self.variables = formula.variables
        self.statistics = {f"stat_{name}": sql for name, sql in _COLLECTION_SQL.items() if name in formula.variables}
        self._names = {f":{name}": f"param_{name}" for name in model.parameters()}
        self._names |= {name: f"stat_{name}" for name in _COLLECTION_SQL}
        self._names |= {name: name for name in self._parts["query"]}

        self.vector: dict[str, Formula] = {}
        if issubclass(model, VectorModel):
            symbolic, statistics = model.symbolic(), Statistics()
            self.vector = {
                "is_cosine": symbolic.is_cosine(),
                "query_weight": variable("boost") * symbolic.query_weight(statistics),
                "row_weight": symbolic.row_weight(statistics),
            }

    def constants(self) -> dict[str, tuple[str, str]]:
        """The type and the SQL of each statistic and part that is the same throughout a search, by its name in SQL."""
        parts = {name: (_type(part), self.sql(part)) for name, part in self._parts["query"].items()}
        return {name: ("float8", sql) for name, sql in self.statistics.items()} | parts

    def factors(self, clause: str) -> list[str]:
        """The parts that depend on the clause alone, as numbers."""
        parts = self._parts["clause"].values()
        return [self.sql(part, clause) + ("::int" if _type(part) == "boolean" else "") for part in parts]

    def uses(self, name: str, *formulas: Formula) -> bool:
        """Whether a summand, or one of `formulas`, names the parameter or constant that has this name in SQL."""
        parts = [self._formula, *self._parts["row"].values(), *formulas]
        variables = frozenset[str]().union(*(part.variables for part in parts))
        return name in map(self._names.get, variables)

    def needs(self, statistic: str) -> str:
        """SQL that tells whether the formula, under a search's parameters, reads this statistic of a row."""

        def reads(formula: Formula) -> str:
            if statistic not in formula.variables or not formula.operands:
                return str(statistic in formula.variables).lower()
            if formula.operation == "choose" and _level(formula.operands[0]) == "query":
                condition, yes, no = formula.operands
                return f"case when {self.sql(condition)} then {reads(yes)} else {reads(no)} end"
            return " or ".join(reads(operand) for operand in formula.operands if statistic in operand.variables)

        return reads(self._formula.replace(self._parts["row"]))

    def sql(self, formula: Formula, clause: str = "", *, null_at_zero: bool = False, **names: str) -> str:
        """`clause` is the SQL of the clause's number. `names` has that of tf and of the row's statistics."""
        of_clause = {name: sql.format(clause) for name, sql in _CLAUSE_SQL.items()}
        for place, (name, part) in enumerate(self._parts["clause"].items(), 1):
            factor = f"factors[{place}][{clause}]"
            of_clause[name] = f"({factor} <> 0)" if _type(part) == "boolean" else factor
        return formula.sql(self._names | of_clause | names, null_at_zero=null_at_zero)

    def summand(self, clause: str, tf: str, row: dict[str, str], *, null_at_zero: bool = False) -> str:
        """What one clause adds to the score of a row. `row` has the SQL of dl, bytes and max_tf."""
        parts = dict(zip(self._parts["row"], self.row_parts(row), strict=True))
        return self.sql(self._formula, clause, null_at_zero=null_at_zero, tf=tf, **parts)

    def row_parts(self, row: dict[str, str]) -> list[str]:
        """The parts that depend on the row alone."""
        return [part.sql(self._names | row) for part in self._parts["row"].values()]

    def summand_of_parts(self, tf: str, factors: list[str], row_parts: list[str]) -> str:
        """A summand, given the SQL of each of the `factors` and `row_parts`."""
        names = zip([*self._parts["clause"], *self._parts["row"]], factors + row_parts, strict=True)
        return self._formula.sql(self._names | dict(names) | {"tf": tf})

    def _hoist(self, formula: Formula, *, is_guarded: bool = False) -> Formula:
        """A branch of `choose` may be undefined where it is not taken, so nothing is computed ahead for it."""
        level = _level(formula)
        if not formula.operands and level in ("query", "hit"):
            return formula
        if level in self._parts and not (is_guarded and formula.operands):
            return self._name(level, formula)
        if formula.operation in ("*", "/") and not is_guarded:
            return self._hoist_product(formula)
        is_guarded |= formula.operation == "choose"
        return Formula(formula.operation, tuple(self._hoist(part, is_guarded=is_guarded) for part in formula.operands))

    def _hoist_product(self, product: Formula) -> Formula:
        """All factors that are the same for each hit of a clause become one."""
        above, below = _factors(product)
        fixed = _quotient(above, below, lambda factor: _level(factor) in _FIXED)
        varying_above = [self._hoist(factor) for factor in above if _level(factor) not in _FIXED]
        varying_below = [self._hoist(factor) for factor in below if _level(factor) not in _FIXED]
        has_fixed = len(varying_above) + len(varying_below) < len(above) + len(below)
        return _quotient([self._hoist(fixed)] * has_fixed + varying_above, varying_below)

    def _name(self, level: str, formula: Formula) -> Formula:
        parts = self._parts[level]
        for name, part in parts.items():
            if repr(part) == repr(formula):
                return variable(name)
        name = f"per_{level}_{len(parts) + 1}"
        parts[name] = formula
        return variable(name)


@cache
def built_in_scorings() -> dict[str, Scoring]:
    return {name: Scoring(model) for name, model in MODELS.items()}


def _type(formula: Formula) -> str:
    return "boolean" if formula.operation in ("<", "<=", "=", "<>") else "float8"


def _level(formula: Formula) -> str:
    levels = {_VARIES_WITH[name] for name in formula.variables if name in _VARIES_WITH}
    return "query" if not levels else levels.pop() if len(levels) == 1 else "hit"


def _factors(formula: Formula) -> tuple[list[Formula], list[Formula]]:
    """Those of the numerator and of the denominator. A part that is the same for a whole row stays whole."""
    if formula.operation not in ("*", "/") or _level(formula) == "row":
        return [formula], []
    (left_above, left_below), right = _factors(formula.operands[0]), formula.operands[1]
    if formula.operation == "/":
        return left_above, [*left_below, right]
    right_above, right_below = _factors(right)
    return left_above + right_above, left_below + right_below


def _quotient(above: list[Formula], below: list[Formula], keep: Callable[[Formula], bool] = lambda _: True) -> Formula:
    above, below = list(filter(keep, above)), list(filter(keep, below))
    numerator = reduce(mul, above) if above else as_formula(1)
    return numerator / reduce(mul, below) if below else numerator
