"""Values that change between runs of one statement.

SQLAlchemy runs the body of a `lambda_stmt` or `with_loader_criteria` once, and later only swaps the values of its bound
parameters. So a value must never be copied out of its parameter: later runs would keep the first one's.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.sql.operators import ColumnOperators

from sqlir.errors import SqlirError


def is_lambda_variable(value: object) -> bool:
    """Inside a cached lambda, a variable is a stand-in that has a column's operators but is no SQL expression."""
    return isinstance(value, ColumnOperators) and not isinstance(value, sa.SQLColumnExpression)


def constant(value: Any, name: str) -> Any:
    """`value`, which is about to be copied into the argument `name`."""
    if isinstance(value, ColumnOperators):
        raise SqlirError(f"{name} takes plain values, not SQL expressions or the variables of a lambda: use where")
    if isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            constant(each, name)
    return value


def as_jsonb(parameter: sa.BindParameter[Any], write: Callable[..., str], *context: Hashable) -> sa.ColumnElement[Any]:
    """The JSON `write(value, *context)`, for whatever value the parameter has when the statement is run."""
    return sa.cast(_OneValue(sa.type_coerce(parameter, _Written(write, context))), JSONB)


class _Written(sa.TypeDecorator[Any]):
    impl = sa.Text
    cache_ok = True

    def __init__(self, write: Callable[..., str], context: tuple[Hashable, ...]) -> None:
        super().__init__()
        self.write, self.context = write, context

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str:
        return self.write(value, *self.context)


class _OneValue(FunctionElement[str]):
    """Sends the list of an IN whole. SQLAlchemy would make a parameter of each element."""

    inherit_cache = True


@compiles(_OneValue)
def _compile_one_value(element: _OneValue, compiler: SQLCompiler, **options: Any) -> str:
    [coerced] = element.clauses
    copy = coerced.typed_expression  # It stays linked to the original, and so receives that one's later values.
    copy.expanding = False
    return compiler.process(copy, **options)
