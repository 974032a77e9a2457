"""Django orders, groups and trims rows by position in the select list, but counts a composite key as one column."""

import functools
from typing import Any

from django.db.models.expressions import ColPairs
from django.db.models.sql import Query
from django.db.models.sql.compiler import SQLCompiler


class SearchedQuery(Query):
    def get_compiler(self, *arguments: Any, **options: Any) -> SQLCompiler:
        compiler: SQLCompiler = super().get_compiler(*arguments, **options)
        # Grouping turns a selected key into an annotation.
        if any(isinstance(column, ColPairs) for column in (*self.select, *self.annotations.values())):
            compiler.__class__ = _counting_columns(compiler.__class__)  # type: ignore[arg-type]
        return compiler


@functools.cache
def _counting_columns(base: Any) -> Any:
    """The database's backend chooses the compiler's class."""

    class Compiler(base):  # type: ignore[misc]
        select: list[Any]

        def setup_query(self, *arguments: Any, **options: Any) -> None:
            super().setup_query(*arguments, **options)
            self.col_count = len(_by_column(self.select))

        def get_order_by(self) -> Any:
            select, self.select = self.select, _by_column(self.select)
            try:
                return super().get_order_by()
            finally:
                self.select = select

        def get_group_by(self, select: list[Any], order_by: Any) -> Any:
            return super().get_group_by(_by_column(select), order_by)

    return Compiler


def _by_column(select: list[Any]) -> list[Any]:
    return [
        (column, sql, alias)
        for each, sql, alias in select
        for column in (each.get_cols() if isinstance(each, ColPairs) else [each])
    ]
