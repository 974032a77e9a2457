"""Formulas: arithmetic that a model writes in Python and that the compiler turns into SQL."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from sqlir.errors import SqlirError
from sqlir.quoting import literal

# Operation: its SQL, and its value in Python.
_OPERATIONS: dict[str, tuple[str, Callable[..., Any]]] = {
    "+": ("({} + {})", operator.add),
    "-": ("({} - {})", operator.sub),
    "*": ("({} * {})", operator.mul),
    "/": ("({} / {})", operator.truediv),
    "<": ("({} < {})", operator.lt),
    "<=": ("({} <= {})", operator.le),
    "=": ("({} = {})", operator.eq),
    "<>": ("({} <> {})", operator.ne),
    "power": ("power({}, {})", math.pow),
    "ln": ("ln({})", math.log),
    "exp": ("exp({})", math.exp),
    "sqrt": ("sqrt({})", math.sqrt),
    "least": ("least({}, {})", min),
    "greatest": ("greatest({}, {})", max),
    "choose": ("case when {} then {} else {} end", lambda condition, yes, no: yes if condition else no),
}
_NULL_AT_ZERO = {"/": "({} / nullif({}, 0))", "ln": "ln(nullif({}, 0))"}


def _operator(name: str, *, swapped: bool = False) -> Callable[[Formula, Operand], Formula]:
    return lambda left, right: apply(name, right, left) if swapped else apply(name, left, right)


@dataclass(frozen=True, eq=False)
class Formula:
    """A node of an expression. Python's operators build larger ones."""

    operation: str
    operands: tuple[Formula, ...] = ()
    value: float | str = 0.0  # of a "constant", or the name of a "variable"

    __add__, __radd__ = _operator("+"), _operator("+", swapped=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", swapped=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", swapped=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", swapped=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", swapped=True)
    __lt__, __gt__ = _operator("<"), _operator("<", swapped=True)
    __le__, __ge__ = _operator("<="), _operator("<=", swapped=True)
    __eq__, __ne__ = _operator("="), _operator("<>")  # type: ignore[assignment]

    def __neg__(self) -> Formula:
        return 0 - self

    def __bool__(self) -> NoReturn:
        raise SqlirError("a formula has no value in Python: use choose, least and greatest for if, min and max")

    def __float__(self) -> NoReturn:
        raise SqlirError("a formula has no value in Python: use ln, exp and sqrt of sqlir.models, not those of math")

    @property
    def variables(self) -> frozenset[str]:
        if self.operation == "variable":
            return frozenset([str(self.value)])
        return frozenset().union(*(operand.variables for operand in self.operands))

    def replace(self, values: Mapping[str, Operand]) -> Formula:
        if self.operation == "variable":
            return as_formula(values.get(str(self.value), self))
        return Formula(self.operation, tuple(operand.replace(values) for operand in self.operands), self.value)

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        if not self.operands:
            return values[str(self.value)] if self.operation == "variable" else self.value
        if self.operation == "choose":
            condition, yes, no = self.operands
            return (yes if condition.evaluate(values) else no).evaluate(values)
        return _OPERATIONS[self.operation][1](*(operand.evaluate(values) for operand in self.operands))

    def sql(self, names: Mapping[str, str], *, null_at_zero: bool = False) -> str:
        """`names` gives each variable's SQL. With `null_at_zero`, ln 0 and x / 0 are NULL instead of errors."""
        if self.operation == "variable":
            return names[str(self.value)]
        if self.operation == "constant":
            return literal(self.value) if isinstance(self.value, str) else _float8(repr(self.value))
        pattern = (null_at_zero and _NULL_AT_ZERO.get(self.operation)) or _OPERATIONS[self.operation][0]
        return pattern.format(*(operand.sql(names, null_at_zero=null_at_zero) for operand in self.operands))


Operand = Formula | float | str


def _float8(number: str) -> str:
    """A bare 0.5 would be numeric, which is many times slower."""
    return f"({number})::float8" if number.startswith("-") else f"{number}::float8"


def variable(name: str) -> Formula:
    return Formula("variable", value=name)


def as_formula(operand: Operand) -> Formula:
    if isinstance(operand, Formula):
        return operand
    if not isinstance(operand, str) and not (isinstance(operand, int | float) and math.isfinite(operand)):
        raise SqlirError(f"{operand!r} cannot be part of a formula: use finite numbers, statistics and parameters")
    return Formula("constant", value=operand if isinstance(operand, str) else float(operand))


def apply(operation: str, *operands: Operand) -> Formula:
    return Formula(operation, tuple(map(as_formula, operands)))


def ln(x: Operand) -> Formula:
    return apply("ln", x)


def exp(x: Operand) -> Formula:
    return apply("exp", x)


def sqrt(x: Operand) -> Formula:
    return apply("sqrt", x)


def least(x: Operand, y: Operand) -> Formula:
    return apply("least", x, y)


def greatest(x: Operand, y: Operand) -> Formula:
    return apply("greatest", x, y)


def choose(condition: Formula, yes: Operand, no: Operand) -> Formula:
    """`yes if condition else no`, decided in the database."""
    return apply("choose", condition, yes, no)
