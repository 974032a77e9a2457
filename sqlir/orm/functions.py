"""An index's functions beyond ranking. Further keyword arguments go to the SQL function under their own names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

from sqlir.database.calls import FUSED, to_json, typed_text
from sqlir.errors import SqlirError
from sqlir.models import Model
from sqlir.orm import members, operands
from sqlir.orm.elements import call
from sqlir.orm.members import Member
from sqlir.orm.parameters import constant
from sqlir.orm.queries import Matching, Queries, Query, Top, bound, top_value

_TEXT, _INTEGER, _BIGINT, _FLOAT = sa.Text(), sa.Integer(), sa.BigInteger(), sa.Double[float]()


class Functions(Queries):
    def facets(
        self,
        query: Query,
        by: Member,
        *,
        top: Top = None,
        ranges: Iterable[Any] | None = None,
        **options: Unpack[Matching],
    ) -> sa.Select[*tuple[Any, ...]]:
        """`value` and `count`: the matches for each value of a column, or between the bounds in `ranges`."""
        name = self._column_name(by)
        arguments = self._matching(query, options) | {"by": name, "top": top_value(top)}
        if ranges is not None:
            bounds = list(constant(ranges, "ranges"))
            arguments["ranges"] = to_json(operands.condition_with_labels(bounds, self.filters.get(name)))
        return self._select("facets", {"value": _TEXT, "count": _BIGINT}, arguments)

    def snippet(self, query: Query, *, entity: Any = None, scope: Any = None, **more: Any) -> FunctionElement[str]:
        """A column for a statement that selects rows: an excerpt as HTML, with the matches marked."""
        key = self._key(self._source({"entity": entity}).keys)
        return self.value("snippet", sa.Text, key=key, **self._reading(query, scope, more))

    def highlights(self, key: Any, query: Query, *, scope: Any = None, **more: Any) -> sa.Select[*tuple[Any, ...]]:
        """`field`, `start` and `length` of each match in one row."""
        columns: dict[str, TypeEngine[Any]] = {"field": _TEXT, "start": _INTEGER, "length": _INTEGER}
        return self._select("highlights", columns, {"key": self._given_key(key)} | self._reading(query, scope, more))

    def explain(
        self, key: Any, query: Query, *, model: Model | None = None, **more: Any
    ) -> sa.Select[*tuple[Any, ...]]:
        """Each term's `share` of one row's score, beside the numbers that it comes from. The default model is BM25.

        Under `Search`, a score depends on which rows count, so pass the search's `where`, `filter` and `among`.
        """
        columns: dict[str, TypeEngine[Any]] = {"term": _TEXT, "field": _TEXT, "qtf": _FLOAT, "tf": _FLOAT}
        columns |= {"df": _BIGINT, "length": _FLOAT, "share": _FLOAT}
        ranking = {"model": model.name, "parameters": model.arguments} if model else {}
        rows = self._take_rows(more)
        more |= self._by_columns(more.pop("boost", None), None)
        arguments = {"key": self._given_key(key)} | ranking | self._reading(query, rows.get("scope"), more)
        return self._select("explain", columns, arguments | self._restrictions(rows))

    def suggest(self, prefix: Query, *, top: Top = None, **more: Any) -> sa.Select[*tuple[Any, ...]]:
        """`suggestion` and `count`: completions of what has been typed that find some of the rows."""
        rows = self._restrictions(self._take_rows(more))
        arguments = {"prefix": typed_text(prefix), "top": top_value(top)} | rows | more
        return self._select("suggest", {"suggestion": _TEXT, "count": _BIGINT}, arguments)

    def did_you_mean(self, query: Query, **more: Any) -> FunctionElement[str | None]:
        """The query with its misspelt words corrected, if that finds some of the rows. Else None."""
        rows = self._restrictions(self._take_rows(more))
        return self.value("did_you_mean", sa.Text, query=typed_text(query), **rows, **more)

    def corrections(self, query: Query, *, scope: Any = None, **more: Any) -> sa.Select[*tuple[Any, ...]]:
        """`word`, `kind` and `correction`: what a forgiving search reads in place of each word that no row holds."""
        columns: dict[str, TypeEngine[Any]] = {"word": _TEXT, "kind": _TEXT, "correction": _TEXT}
        return self._select("corrections", columns, self._reading(query, scope, more))

    @property
    def synonyms(self) -> sa.TableClause:
        """The table of `word`, `synonym` and `both_ways`, to read and to edit."""
        columns = sa.column("word", _TEXT), sa.column("synonym", _TEXT), sa.column("both_ways", sa.Boolean())
        return sa.table("synonyms", *columns, schema=self.name)

    def similar_to(self, key: Any, *, top: Top = None, **more: Any) -> sa.Select[*tuple[Any, ...]]:
        """Like `search`, for the rows that resemble one row."""
        rows = self._take_rows(more)
        more |= self._by_columns(more.pop("boost", None), more.pop("collapse", None))
        arguments = {"key": self._given_key(key), "top": top_value(top)} | self._restrictions(rows) | more
        return self._source(rows).ranked_by(call(self.name, "similar_to", arguments))

    def fuse(
        self,
        *rankings: sa.SelectBase | Iterable[Any],
        top: Top = None,
        k: float | None = None,
        weights: Sequence[float] | None = None,
        entity: Any = None,
    ) -> sa.Select[*tuple[Any, ...]]:
        """Like `search`, for the reciprocal-rank fusion of rankings. Each lists or selects keys, best first."""
        if not 2 <= len(rankings) <= len(FUSED):
            raise SqlirError(f"fuse got {len(rankings)} rankings: give 2 to {len(FUSED)}")
        arguments: dict[str, Any] = dict(zip(FUSED, map(self._key_array, rankings), strict=False))
        arguments |= {"top": top_value(top), "k": k, "weights": bound(weights, ARRAY(_FLOAT)) if weights else None}
        return self._source({"entity": entity}).ranked_by(call(self.name, "fuse", arguments))

    def keywords(self, group_by: Member, **more: Any) -> sa.Select[*tuple[Any, ...]]:
        """`group_key`, `term`, `word`, `tf` and `score`: the words that mark each group of rows."""
        columns: dict[str, TypeEngine[Any]] = {"group_key": _TEXT, "term": _TEXT, "word": _TEXT}
        return self._report("keywords", columns | {"tf": _BIGINT, "score": _FLOAT}, {"group_by": group_by} | more)

    def passages(self, group_by: Member, order_by: Member, **more: Any) -> sa.Select[*tuple[Any, ...]]:
        """The rows that best represent each group."""
        before: dict[str, TypeEngine[Any]] = {"group_key": _TEXT, "category": _TEXT, "category_rank": _BIGINT}
        before |= {"rank": _BIGINT, "keyword": _TEXT, "word": _TEXT, "score": _FLOAT}
        after: dict[str, TypeEngine[Any]] = {"text": _TEXT, "label": sa.Boolean()}
        keys = dict(zip(self._definition.key_names(*before, *after), self._key_types.values(), strict=True))
        return self._report("passages", before | keys | after, {"group_by": group_by, "order_by": order_by} | more)

    def bands(self, group_by: Member, order_by: Member, label: Member, **more: Any) -> sa.Select[*tuple[Any, ...]]:
        """How many passages have the label, in each band of scores."""
        measures = {"high": _FLOAT, "low": _FLOAT, "passages": _BIGINT, "labelled": _BIGINT, "hit_rate": _FLOAT}
        columns: dict[str, Any] = {"group_key": _TEXT, "band": _BIGINT}
        columns |= {f"{method}_{name}": sql_type for method in "ab" for name, sql_type in measures.items()}
        return self._report("bands", columns, {"group_by": group_by, "order_by": order_by, "label": label} | more)

    def _select(
        self, function: str, columns: Mapping[str, TypeEngine[Any]], arguments: Mapping[str, Any]
    ) -> sa.Select[*tuple[Any, ...]]:
        return sa.select(self.rows(function, columns, **arguments))

    def _report(
        self, function: str, columns: Mapping[str, TypeEngine[Any]], arguments: dict[str, Any]
    ) -> sa.Select[*tuple[Any, ...]]:
        """Reports take columns by their names, and have no `filter`."""
        restrictions = self._restrictions(self._take_rows(arguments), has_filter=False)
        return self._select(function, columns, self._with_names(arguments) | restrictions)

    def _with_names(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: members.column(value, self.table).name if members.is_column(value) else value
            for name, value in arguments.items()
        }

    def _given_key(self, key: Any) -> sa.ColumnElement[Any]:
        parts = key if len(self._keys) > 1 else [key]
        if not isinstance(parts, tuple | list | sa.Row) or len(parts) != len(self._keys):
            raise SqlirError(f"the key is {key!r}: give ({', '.join(column.name for column in self._keys)})")
        return self._key([bound(part, column.type) for part, column in zip(parts, self._keys, strict=True)])

    def _key_array(self, keys: sa.SelectBase | Iterable[Any]) -> sa.ColumnElement[Any]:
        ranking = (keys if isinstance(keys, sa.SelectBase) else self._listed(keys)).subquery()
        if len(ranking.c) != len(self._keys):
            raise SqlirError(f"a ranking must select the key ({', '.join(key.name for key in self._keys)}) alone")
        return sa.func.array(sa.select(self._key(list(ranking.c))).scalar_subquery())
