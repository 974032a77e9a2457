"""The statements and expressions that search an index."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack, cast

import sqlalchemy as sa
from sqlalchemy.sql import operators
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

from sqlir.database import calls, shortlist
from sqlir.definition import FILTER_OPERATORS, Definition
from sqlir.errors import SqlirError
from sqlir.models import Model
from sqlir.orm import conditions, members, operands
from sqlir.orm.elements import Call, Shortlist, call, jsonb, key_row
from sqlir.orm.members import Member
from sqlir.orm.parameters import constant, is_lambda_variable
from sqlir.orm.sources import Source
from sqlir.quoting import ident

Query = str | sa.SQLColumnExpression[Any] | None
Top = int | sa.SQLColumnExpression[int] | None
Passing = sa.Select[*tuple[Any, ...]] | None  # the key columns of the rows that pass; None if all do

_SCORE = sa.Double[float]()
_BIGINT = sa.BigInteger()


class Rows(TypedDict, total=False):
    """Which rows count. All of these apply before `top`."""

    where: sa.SQLColumnExpression[bool] | None
    filter: Mapping[Any, Any] | None
    among: Iterable[Any] | sa.SelectBase | None
    scope: Any
    entity: Any  # an alias or a subclass to use in place of the class or table that the index was declared on


class Matching(Rows, calls.Reading, total=False):
    """What every search takes. An option that `Rows` does not name goes to the SQL function as it is."""


class Ranking(Matching, total=False):
    """What every ranking takes. A filter column is given as itself, or by its name."""

    boost: Mapping[Any, Mapping[str, Any]] | None
    collapse: Member | None


class Queries:
    """Nothing here touches a database: it needs only the names in the definition, and SQLAlchemy's columns."""

    def __init__(
        self,
        definition: Definition,
        find_entity: Callable[[], Any],
        table: sa.Table,
        keys: Sequence[sa.Column[Any]],
        filters: Mapping[str, sa.ColumnElement[Any]],
        scope: sa.Column[Any] | None,
    ) -> None:
        self.name = definition.name
        self.table = table
        # Looking the class up configures all mappers, which must wait until every model has been imported.
        self._definition, self._find_entity = definition, find_entity
        self._keys, self.filters, self._scope = keys, filters, scope
        self._key_types = {name: key.type for name, key in zip(definition.key_names(), keys, strict=True)}

    def search(
        self, query: Query, *, model: Model | None = None, top: Top = None, **options: Unpack[Ranking]
    ) -> sa.Select[*tuple[Any, ...]]:
        """The rows that match, each with its score, best first."""
        return self._source(options).ranked_by(self._ranking(query, model, top, options))

    def hits(
        self, query: Query, *, model: Model | None = None, top: Top = None, **options: Unpack[Ranking]
    ) -> sa.TableValuedAlias:
        """A FROM clause with the key columns and `score`."""
        return as_table(self._ranking(query, model, top, options), self._key_types | {"score": _SCORE})

    def match(
        self, query: Query, *, order_by: Any = None, top: Top = None, **options: Unpack[Matching]
    ) -> sa.ColumnElement[bool]:
        """A condition that holds for the rows that match, or for the first `top` of them by `order_by` and key."""
        arguments = self._matching(query, options) | {"order_by": self._order(order_by), "top": top_value(top)}
        matches = self.rows("match", self._key_types, **arguments)
        return _together(self._source(options).keys).in_(sa.select(*matches.c).correlate_except(matches))

    def count(self, query: Query, **options: Unpack[Matching]) -> FunctionElement[int]:
        """The number of rows that match. Execute it as it is, or use it in a statement."""
        return self.value("count", sa.BigInteger, **self._matching(query, options))

    def rows(self, function: str, columns: Mapping[str, TypeEngine[Any]], /, **arguments: Any) -> sa.TableValuedAlias:
        """Any function of the index's schema that returns rows, as a FROM clause. `columns` are taken in order."""
        return as_table(call(self.name, function, arguments), columns)

    def value(self, function: str, returns: type[TypeEngine[Any]], /, **arguments: Any) -> FunctionElement[Any]:
        """Any function of the index's schema that returns one value."""
        return call(self.name, function, arguments, returns)

    @property
    def key_names(self) -> list[str]:
        """As the index's functions give them."""
        return list(self._key_types)

    @functools.cached_property
    def source(self) -> Source:
        return Source(self._find_entity(), self.table, self._keys, self.filters)

    def _source(self, options: Rows) -> Source:
        entity = options.get("entity")
        return self.source if entity is None else Source(entity, self.table, self._keys, self.filters)

    def _ranking(self, query: Query, model: Model | None, top: Top, options: Ranking) -> Call:
        calls.refuse_unknown(options, Ranking)
        function, arguments = calls.ranking(model)
        arguments = arguments | self._by_columns(options.pop("boost", None), options.pop("collapse", None))
        deeper = shortlist.deeper_top(function, arguments | {"top": top})
        restrictions, passing = self._filter_and_rest(options)
        arguments = self._with_query(query, options) | restrictions | arguments
        # Any other expression might not give the same query twice.
        if passing is None or deeper is None or not isinstance(query, str | sa.BindParameter):
            among = self._keys_of(passing, options)
        else:
            key = self._key([sa.literal_column(name) for name in calls.key_columns(len(self._keys))])
            ranking = call(self.name, function, arguments | {"top": top_value(deeper)})
            among = Shortlist(passing.scalar_subquery(), ranking, top_value(deeper), key)
        return call(self.name, function, arguments | {"among": among, "top": top_value(top)})

    def _by_columns(self, boost: Mapping[Any, Any] | None, collapse: Member | None) -> dict[str, Any]:
        """The arguments `boost` and `collapse`."""
        boosts = {self._column_name(column): each for column, each in (constant(boost, "boost") or {}).items()}
        if collapse is not None and not is_lambda_variable(collapse):
            collapse = self._column_name(collapse)
        return {"boost": boosts or None, "collapse": collapse}

    def _matching(self, query: Query, options: Matching) -> dict[str, Any]:
        return self._with_query(query, options) | self._restrictions(options)

    def _with_query(self, query: Query, options: Matching) -> dict[str, Any]:
        calls.refuse_unknown(options, Matching)
        others = {name: value for name, value in options.items() if name not in Rows.__annotations__}
        return self._reading(query, options.get("scope"), others)

    def _reading(self, query: Query, scope: Any, options: Mapping[str, Any]) -> dict[str, Any]:
        return calls.reading(self._definition, query, {**options, "scope": self.scope_value(scope)})

    def _restrictions(self, options: Rows, has_filter: bool = True) -> dict[str, Any]:
        """The arguments `filter`, `among` and `scope`."""
        arguments, passing = self._filter_and_rest(options, has_filter)
        return arguments | {"among": self._keys_of(passing, options)}

    def _keys_of(self, passing: Passing, options: Rows) -> sa.ColumnElement[Any] | None:
        if passing is None:
            return None
        return sa.func.array(passing.with_only_columns(self._key(self._source(options).keys)).scalar_subquery())

    def _filter_and_rest(self, options: Rows, has_filter: bool = True) -> tuple[dict[str, Any], Passing]:
        """The arguments `filter` and `scope`, and what those leave to the table."""
        source = self._source(options)
        given = self._filter_by_names(constant(options.get("filter"), "filter") or {})
        filters = [jsonb(calls.to_json(operands.with_labels(given, self.filters)))] if given else []
        rest: list[sa.ColumnElement[Any]] = []
        if (where := options.get("where")) is not None:
            taken, rest = conditions.split(sa.and_(where), source.filters if has_filter else {})
            filters += taken
        if (among := options.get("among")) is not None:
            is_query = isinstance(among, sa.SelectBase | sa.ScalarSelect)
            rest.append(_together(source.keys).in_(among if is_query else self._listed(cast(Iterable[Any], among))))
        passing = None
        if rest or source.is_subset:
            passing = sa.select(*source.keys).select_from(source.entity).where(*rest).correlate(None)
        filter = conditions.joined("$and", filters) if filters else None
        return {"filter": filter, "scope": self.scope_value(options.get("scope"))}, passing

    def _filter_by_names(self, filter: Any) -> Any:
        """A `filter`, with names in place of columns. SQL refuses whatever is malformed."""
        if isinstance(filter, list | tuple):
            return [self._filter_by_names(each) for each in filter]
        if not isinstance(filter, Mapping):
            return filter
        named = {key if isinstance(key, str) else self._column_name(key): given for key, given in filter.items()}
        return named | {key: self._filter_by_names(named[key]) for key in named.keys() & FILTER_OPERATORS}

    def _column_name(self, member: Member) -> str:
        """The name by which the index knows a filter column or expression, or else that of a column of the table."""
        # A reflected index may have filters that its class does not map, or that are expressions.
        unmapped = {each.name for each in self._definition.filters} - {each.name for each in self.table.columns}
        if isinstance(member, str) and (member in self.filters or member in unmapped):
            return member
        element = members.column_or_expression(member, self.table)
        name = next((name for name, each in self.filters.items() if each.compare(element)), None)
        return name or members.column(member, self.table).name

    def _order(self, order_by: Any) -> Any:
        """As SQL takes it, from a column with its direction or a list of those. A string is that already."""
        if order_by is None or isinstance(order_by, str) or is_lambda_variable(order_by):
            return order_by
        parts = []
        for each in order_by if isinstance(order_by, list | tuple) else [order_by]:
            modifiers = []
            while isinstance(each, sa.UnaryExpression) and each.modifier is not None:
                modifiers.append(each.modifier)
                each = each.element
            if operators.nulls_first_op in modifiers:
                raise SqlirError("order_by has nulls_first: an index always puts NULL last")
            parts.append(ident(self._column_name(each)) + (" desc" if operators.desc_op in modifiers else ""))
        return ", ".join(parts) or None

    def _listed(self, keys: Iterable[Any]) -> sa.Select[*tuple[Any, ...]]:
        """One array for each column, since drivers limit the number of parameters."""
        rows = [key if len(self._keys) > 1 else (key,) for key in constant(keys, "a list of keys")]
        if isinstance(keys, str) or any(
            not isinstance(r, tuple | list | sa.Row) or len(r) != len(self._keys) for r in rows
        ):
            raise SqlirError(f"among must list keys ({', '.join(key.name for key in self._keys)}), or select them")
        types = [sa.ARRAY(_unsized(key.type)) for key in self._keys]
        arrays = [sa.literal([row[n] for row in rows], sql_type) for n, sql_type in enumerate(types)]
        return sa.select(*(sa.func.unnest(sa.cast(array, array.type)) for array in arrays))

    def _key(self, columns: Sequence[sa.ColumnElement[Any]]) -> sa.ColumnElement[Any]:
        is_composite = len(columns) > 1 or isinstance(self._keys[0].type, sa.ARRAY)
        return key_row(self.name, *columns) if is_composite else columns[0]

    def scope_value(self, value: Any) -> Any:
        calls.check_scope(self._definition, value)
        return None if self._scope is None else bound(value, self._scope.type)

    @staticmethod
    def _take_rows(arguments: dict[str, Any]) -> Rows:
        return cast(Rows, {name: arguments.pop(name) for name in Rows.__annotations__ if name in arguments})


def top_value(top: Top) -> Any:
    return None if top is None else bound(top, _BIGINT)


def as_table(function: Call, columns: Mapping[str, TypeEngine[Any]]) -> sa.TableValuedAlias:
    """Naming the columns by position keeps them right after a key column has been renamed."""
    return function.table_valued(*map(sa.column, columns, columns.values())).render_derived()


def bound(value: Any, sql_type: TypeEngine[Any]) -> Any:
    """A value as a parameter of this type. An expression stays as it is."""
    if is_lambda_variable(value):
        return sa.type_coerce(value, _unsized(sql_type))
    return value if isinstance(value, sa.SQLColumnExpression) else sa.bindparam(None, value, _unsized(sql_type))


def _unsized(sql_type: TypeEngine[Any]) -> TypeEngine[Any]:
    """A cast to a length or a precision would turn a caller's value into another row's key or scope."""
    if isinstance(sql_type, sa.String) and sql_type.length and not isinstance(sql_type, sa.Enum):
        return sa.String()
    if isinstance(sql_type, sa.Numeric) and not isinstance(sql_type, sa.Float):
        return sa.Numeric()
    return sql_type


def _together(columns: Sequence[sa.ColumnElement[Any]]) -> sa.ColumnElement[Any]:
    return sa.tuple_(*columns) if len(columns) > 1 else columns[0]
