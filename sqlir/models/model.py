"""The contract between a retrieval model and the compiler."""

import inspect
from typing import Any, ClassVar, Self

from sqlir.errors import SqlirError
from sqlir.models.formula import Formula, as_formula, variable
from sqlir.models.parameters import Flag, Integer, Number, Parameter


class Statistics:
    """What a formula may use: one query term, one row, and the collection that the caller sees."""

    tf = variable("tf")  # occurrences of the term in the row

    dl = variable("dl")  # occurrences of all terms in the row
    bytes = variable("bytes")  # UTF-8 bytes of the row's fields
    max_tf = variable("max_tf")  # the highest tf of any term in the row

    qtf = variable("qtf")  # occurrences of the term in the query
    df = variable("df")  # rows that hold the term
    cf = variable("cf")  # occurrences of the term in all rows

    N = variable("N")  # rows
    T = variable("T")  # the sum of dl
    V = variable("V")  # distinct terms
    avgdl = variable("avgdl")
    avg_bytes = variable("avg_bytes")
    max_qtf = variable("max_qtf")


class Model:
    """A row's score is the sum of `term_score` over the query's terms that the row holds."""

    name: ClassVar[str]
    """The name of the SQL function."""

    monotone: ClassVar[bool] = False
    """A promise that `term_score` never falls as tf grows, nor rises as the row grows. It allows pruning."""

    def __init__(self, **values: Any) -> None:
        known = self.parameters()
        for name, value in values.items():
            if (parameter := known.get(name.rstrip("_"))) is None:
                raise SqlirError(f"{self.name} has no parameter {name}: use {', '.join(known) or 'none'}")
            if value is not None or parameter.default is not None:
                vars(self)[parameter.attribute] = parameter.checked(value)

    def term_score(self, s: Statistics) -> Formula:
        raise SqlirError(f"the model {type(self).__name__} has no formula: give it a method term_score(self, s)")

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        """By their names in SQL."""
        members = (member for base in reversed(cls.__mro__) for member in vars(base).values())
        return {member.name: member for member in members if isinstance(member, Parameter)}

    @classmethod
    def summary(cls) -> str:
        return (inspect.cleandoc(cls.__doc__ or "") or "A ranking model.").splitlines()[0]

    @classmethod
    def formula(cls) -> Formula:
        """`term_score`, with variables for the parameters."""
        try:
            return as_formula(cls.symbolic().term_score(Statistics()))
        except (AttributeError, ArithmeticError, NameError, TypeError, ValueError) as error:
            raise SqlirError(f"term_score of {cls.__name__} fails ({error}): correct its formula") from error

    @classmethod
    def symbolic(cls) -> Self:
        """An instance whose parameters are variables, named `:k1` and so on, to keep them apart from statistics."""
        model = cls.__new__(cls)
        vars(model).update({each.attribute: variable(f":{name}") for name, each in cls.parameters().items()})
        return model

    @property
    def arguments(self) -> dict[str, Any]:
        """The parameters that were given, by their names in SQL."""
        return {name: vars(self)[p.attribute] for name, p in self.parameters().items() if p.attribute in vars(self)}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class SmoothedModel(Model):
    """The sum also runs over the query's terms that the row lacks, with tf = 0.

    A row for which some term's score is ln 0 has probability 0, and is left out.
    """

    all_rows = Flag()


class FeedbackModel(Model):
    """The query is first widened by the terms of its best rows, each row counting by its score if that is positive."""

    docs = Integer(10, high=1000)
    terms = Integer(10, high=1000)
    original_weight = Number(0.5, high=1)


class VectorModel(Model):
    """The score is the dot product of a query vector and a row vector, or their cosine."""

    def query_weight(self, s: Statistics) -> Formula:
        raise NotImplementedError

    def row_weight(self, s: Statistics) -> Formula:
        raise NotImplementedError

    def is_cosine(self) -> Formula:
        raise NotImplementedError

    def term_score(self, s: Statistics) -> Formula:
        return self.query_weight(s) * self.row_weight(s)
