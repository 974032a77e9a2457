"""A model's parameters. The checks in Python and in SQL both follow from these declarations."""

import json
from typing import Any, ClassVar

from sqlir.definition import MAX_WEIGHT
from sqlir.errors import SqlirError
from sqlir.quoting import literal

# Far above any useful setting, and low enough that no formula overflows.
_HIGHEST = 1e9


class Parameter:
    """A class attribute of a model. An instance holds a value in its place; the compiler puts a formula there."""

    sql_type: ClassVar[str]
    default: Any
    allowed: str  # completes "k1 must be ..."

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.attribute = attribute
        self.name = attribute.rstrip("_")  # `lambda_` in Python is `lambda` in SQL

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else self.default

    def checked(self, value: object) -> Any:
        """The value in its own type. Text is read too, since the command line has nothing else."""
        if (accepted := self._accept(value)) is None:
            raise SqlirError(f"{self.name} is {value}: it must be {self.allowed}")
        return accepted

    def sql_literal(self, value: Any) -> str:
        return literal(value) if isinstance(value, str) else repr(value)

    def sql_condition(self, sql: str) -> str:
        """SQL that is true where `sql` holds an allowed value."""
        raise NotImplementedError

    def _accept(self, value: Any) -> Any:
        raise NotImplementedError


class Number(Parameter):
    sql_type = "float8"

    def __init__(self, default: float, low: float = 0, high: float = _HIGHEST) -> None:
        self.default, self.low, self.high = default, low, high
        self.allowed = f"a number from {low:.12g} to {high:.12g}"

    def sql_condition(self, sql: str) -> str:
        return f"{sql} between {self.low:.17g} and {self.high:.17g}"

    def _accept(self, value: Any) -> float | None:
        try:
            number = float(value)
        except (TypeError, ValueError):
            return None
        return number if self.low <= number <= self.high else None


class Integer(Number):
    sql_type = "integer"

    def __init__(self, default: int, low: int = 0, high: int = int(_HIGHEST)) -> None:
        super().__init__(default, low, high)
        self.allowed = f"a whole number from {low} to {high}"

    def _accept(self, value: Any) -> int | None:
        number = super()._accept(value)
        return int(number) if number is not None and number.is_integer() else None


class Choice(Parameter):
    """One of several words. The first is the default."""

    sql_type = "text"

    def __init__(self, *options: str) -> None:
        self.default, self.options = options[0], options
        self.allowed = " or ".join(f"'{option}'" for option in options)

    def sql_condition(self, sql: str) -> str:
        return f"{sql} in ({', '.join(map(literal, self.options))})"

    def _accept(self, value: Any) -> str | None:
        return value if value in self.options else None


class Flag(Parameter):
    sql_type = "boolean"
    default = False
    allowed = "true or false"

    def sql_literal(self, value: Any) -> str:
        return str(value).lower()

    def sql_condition(self, sql: str) -> str:
        return f"{sql} is not null"

    def _accept(self, value: Any) -> bool | None:
        return {"true": True, "false": False}.get(str(value).lower())


class FieldWeights(Parameter):
    """Declaring this makes tf, dl and avgdl sums over the fields, each times its weight (BM25F)."""

    sql_type = "jsonb"
    default = None
    weight: ClassVar = Number(1, 0, MAX_WEIGHT)
    allowed = f"an object that gives field names {weight.allowed}"

    def sql_literal(self, value: Any) -> str:
        return "null"

    def sql_condition(self, sql: str) -> str:
        return f"{sql} is null or jsonb_typeof({sql}) = 'object'"

    def _accept(self, value: Any) -> dict[str, float] | None:
        try:
            weights = json.loads(value) if isinstance(value, str) else value
            accepted = {str(field): FieldWeights.weight._accept(weight) for field, weight in weights.items()}
        except (ValueError, AttributeError):
            return None
        return None if None in accepted.values() else accepted
