"""Turns a model's formula into the SQL expressions of its ranking function."""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import mul

from sqlir.compiler.monotonicity import check_monotone
from sqlir.errors import SqlirError
from sqlir.models import MODELS, FieldWeights, Formula, Model, SmoothedModel, Statistics
from sqlir.models.formula import as_formula, variable
from sqlir.models.model import VectorModel

# What each statistic varies with, within one search. Parameters and all others are the same throughout.
_VARIES_WITH = {
    "tf": "hit",
    **dict.fromkeys(["dl", "bytes", "max_tf"], "row"),
    **dict.fromkeys(["qtf", "df", "cf", "boost"], "term"),
}

# A collection can be empty, or of empty rows; no formula is then applied to any row.
_COLLECTION_SQL = {
    "N": "greatest(q.documents, 1)",
    "T": "greatest(q.tokens, 1)",
    "V": "greatest({ix}._vocabulary_size(q.scope), 1)",
    "avgdl": "coalesce(nullif(q.weighted_tokens, 0) / q.documents, 1)",
    "avg_bytes": "coalesce(nullif(q.bytes, 0) / q.documents, 1)",
    "max_qtf": "(select max(t.qtf) from unnest(q.qtf, q.df) t (qtf, df) where t.df > 0)",
}
_TERM_SQL = {"qtf": "q.qtf[{}]", "df": "q.df[{}]", "cf": "q.cf[{}]", "boost": "q.boosts[{}]"}


class Scoring:
    """A formula with each part moved out to where it is computed least often: per query, per term or per row."""

    def __init__(self, model: type[Model], ix: str) -> None:
        formula = model.formula()
        self.model = model
        self.is_smoothed = issubclass(model, SmoothedModel)
        self.weights = next((name for name, p in model.parameters().items() if isinstance(p, FieldWeights)), None)
        if self.weights and f":{self.weights}" in formula.variables:
            raise SqlirError(f"the formula of {model.name} uses {self.weights}: tf and dl are weighted already")
        if model.monotone and model not in MODELS.values():  # The test suite checks those.
            check_monotone(model, formula)

        self._names = {f":{name}": f"param_{name}" for name in model.parameters()}
        self._parts: dict[str, dict[str, Formula]] = {"query": {}, "term": {}, "row": {}}
        self._formula = self._hoist(variable("boost") * formula)
        self.row_parts = list(self._parts["row"])
        self.lacks_idf = not formula.variables & {"df", "cf"}
        self.lookups = [name for name in ("bytes", "max_tf") if name in formula.variables]

        used = formula.variables
        self.vector: dict[str, Formula] = {}
        if issubclass(model, VectorModel):
            symbolic, statistics = model.symbolic(), Statistics()
            self.vector = {
                "is_cosine": symbolic.is_cosine(),
                "query_weight": variable("boost") * symbolic.query_weight(statistics),
                "row_weight": symbolic.row_weight(statistics),
            }
        self.statistics = {f"stat_{name}": sql.format(ix=ix) for name, sql in _COLLECTION_SQL.items() if name in used}
        self._names |= {name: f"stat_{name}" for name in _COLLECTION_SQL}
        self._names |= {name: name for name in self._parts["query"]}

    def per_query(self) -> dict[str, str]:
        return {name: self.sql(part) for name, part in self._parts["query"].items()}

    def per_term(self, clause: str) -> dict[str, str]:
        return {name: self.sql(part, clause) for name, part in self._parts["term"].items()}

    def per_row(self, row: Mapping[str, str]) -> dict[str, str]:
        return {name: self.sql(part, null_at_zero=False, **row) for name, part in self._parts["row"].items()}

    def type_of(self, name: str) -> str:
        part = (self._parts["query"] | self._parts["term"] | self._parts["row"]).get(name)
        return "boolean" if part is not None and part.operation in ("<", "<=", "=", "<>") else "float8"

    def sql(self, formula: Formula, clause: str | int = "", *, null_at_zero: bool = False, **names: str) -> str:
        """`names` has the SQL of tf and of the row's statistics.

        `clause` is the SQL of the term's place in the query, or the number of a probe whose parts are columns of `p`.
        """
        terms = {name: sql.format(clause) for name, sql in _TERM_SQL.items()}
        terms |= {
            name: f"p.{name}_{clause}" if isinstance(clause, int) else f"{name}[{clause}]"
            for name in self._parts["term"]
        }
        return formula.sql(self._names | terms | names, null_at_zero=null_at_zero)

    def score(self, clause: str | int, tf: str, row: Mapping[str, str] | str, *, null_at_zero: bool = False) -> str:
        """One term's summand. `row` is the alias of a relation with `per_row`'s columns, or the row's statistics."""
        parts = {name: f"{row}.{name}" for name in self._parts["row"]} if isinstance(row, str) else self.per_row(row)
        return self.sql(self._formula, clause, null_at_zero=null_at_zero, tf=tf, **parts)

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
        """All factors that are the same for each hit of a term become one."""
        above, below = _factors(product)
        fixed = _quotient(above, below, lambda factor: _level(factor) in ("query", "term"))
        varying_above = [self._hoist(factor) for factor in above if _level(factor) not in ("query", "term")]
        varying_below = [self._hoist(factor) for factor in below if _level(factor) not in ("query", "term")]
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
