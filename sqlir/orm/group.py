"""Several indexes, searched as one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict, Unpack, cast

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

from sqlir.compiler.groups import check_alike, member_names
from sqlir.database import calls, lookup
from sqlir.database.groups import as_one_index, stored_groups
from sqlir.errors import SqlirError
from sqlir.lifecycle import groups
from sqlir.models import Model
from sqlir.orm.elements import call, key_row
from sqlir.orm.index import Bind, Index, connected, is_postgresql
from sqlir.orm.queries import Query, Top, as_table, top_value

_INFO_KEY = "sqlir.groups"
_TEXT, _BIGINT = sa.Text(), sa.BigInteger()
_KEY: dict[str, TypeEngine[Any]] = {"member": _TEXT, "key": JSONB()}
_HIT: dict[str, TypeEngine[Any]] = _KEY | {"score": sa.Double[float]()}


class Rows(TypedDict, total=False):
    """Which rows count. All of these apply before `top`."""

    scope: Any
    filter: Mapping[str, Any] | None
    where: Mapping[Index, sa.SQLColumnExpression[bool]] | None  # a member that is not named keeps all its rows


class Matching(Rows, calls.Reading, total=False):
    """What every search of a group takes."""


class Ranking(Matching, total=False):
    boost: Mapping[str, Mapping[str, Any]] | None
    collapse: str | None


class Ordering(Matching, total=False):
    order_by: str | None
    top: int | None


class Hit(NamedTuple):
    entity: Any
    score: float


class Group:
    """Declaring it makes it a part of its members' metadata, for `create_all`, `drop_all` and Alembic."""

    def __init__(self, name: str, *members: Index, readers: Sequence[str] = ()) -> None:
        if strangers := [member for member in members if not isinstance(member, Index)]:
            raise SqlirError(f"{strangers[0]!r} cannot be a member of the group {name}: give a sqlir.Index")
        self.name, self.members, self.readers = name, members, tuple(readers)
        self.member_names = member_names(name, [member.name for member in members])
        definitions = [member.declaration.definition for member in members]
        check_alike(name, definitions)
        self._definition = as_one_index(name, definitions)
        for metadata in {member.table.metadata for member in members}:
            if metadata.info.setdefault(_INFO_KEY, {}).setdefault(name, self) is not self:
                raise SqlirError(f"the group {name} is declared twice in one MetaData: give each its own name")
            sa.event.listen(metadata, "after_create", self._after_create)
            sa.event.listen(metadata, "before_drop", self._before_drop)

    def search(
        self, query: Query, *, model: Model | None = None, top: Top = None, **options: Unpack[Ranking]
    ) -> sa.Select[*tuple[Any, ...]]:
        """Best first: each member's entity, of which all but one are None, and then the score."""
        hits = self.hits(query, model=model, top=top, **options)
        sources = [member.source for member in self.members]
        if len({source.entity for source in sources}) < len(sources):
            raise SqlirError(f"two members of {self.name} are on one table: join to its `hits` with aliases")
        statement = sa.select(*(source.entity for source in sources), hits.c.score).select_from(hits)
        for member, source in zip(self.members, sources, strict=True):
            # Another member's key of the same name may be no value of this one's type.
            is_hit = [
                key == sa.cast(sa.case((hits.c.member == member.name, hits.c.key[name].astext)), key.type)
                for name, key in zip(member.key_names, source.keys, strict=True)
            ]
            statement = statement.outerjoin(source.entity, sa.and_(*is_hit))
        keys = (key for source in sources for key in source.keys)
        return statement.order_by(hits.c.score.desc(), hits.c.member.collate("C"), *keys)

    def entities(self, rows: Iterable[Sequence[Any]]) -> list[Hit]:
        """From the rows of `search`, each one's entity and score."""
        if any(isinstance(member.source.entity, sa.FromClause) for member in self.members):
            raise SqlirError(f"a member of {self.name} has no mapped class: read the rows of `search` as they are")
        count = len(self.members)
        return [Hit(entity, row[count]) for row in rows for entity in row[:count] if entity is not None]

    def hits(
        self, query: Query, *, model: Model | None = None, top: Top = None, **options: Unpack[Ranking]
    ) -> sa.TableValuedAlias:
        """A FROM clause with `member`, `key` and `score`."""
        function, parameters = calls.ranking(model)
        arguments = self._matching(query, options, Ranking) | parameters | {"top": top_value(top)}
        return as_table(call(self.name, function, arguments), _HIT)

    def match(self, query: Query, **options: Unpack[Ordering]) -> sa.TableValuedAlias:
        """A FROM clause with the `member` and `key` of each row that matches."""
        return as_table(call(self.name, "match", self._matching(query, options, Ordering)), _KEY)

    def count(self, query: Query, **options: Unpack[Matching]) -> FunctionElement[int]:
        return call(self.name, "count", self._matching(query, options), sa.BigInteger)

    def facets(
        self,
        query: Query,
        by: str,
        *,
        top: Top = None,
        ranges: Iterable[Any] | None = None,
        **options: Unpack[Matching],
    ) -> sa.Select[*tuple[Any, ...]]:
        """`value` and `count`: the matches for each value of the columns of this name, or for each `member`."""
        arguments = self._matching(query, options) | {"by": by, "top": top_value(top)}
        arguments["ranges"] = None if ranges is None else calls.to_json(list(ranges))
        return sa.select(as_table(call(self.name, "facets", arguments), {"value": _TEXT, "count": _BIGINT}))

    def suggest(self, prefix: Query, *, top: Top = None, **options: Unpack[Rows]) -> sa.Select[*tuple[Any, ...]]:
        """`suggestion` and `count`: completions of what has been typed that find some of the rows."""
        arguments = self._matching(None, cast(Matching, options), Rows) | {"query": None}
        arguments |= {"prefix": calls.typed_text(prefix), "top": top_value(top)}
        return sa.select(as_table(call(self.name, "suggest", arguments), {"suggestion": _TEXT, "count": _BIGINT}))

    def create(self, bind: Bind) -> None:
        """Makes the group, or makes it what is declared here. Its members must exist."""
        with connected(bind) as connection:
            name, *members = self._translated(connection)
            groups.provide(connection, name, members, self.readers)

    def drop(self, bind: Bind, checkfirst: bool = False) -> None:
        with connected(bind) as connection:
            name = self._translated(connection)[0]
            if not checkfirst or name in stored_groups(connection):
                groups.drop(connection, name)

    def __repr__(self) -> str:
        return f"<sqlir.Group {self.name} of {', '.join(self.member_names)}>"

    def _matching(self, query: Query, options: Matching, known: type = Matching) -> dict[str, Any]:
        calls.refuse_unknown(options, known)
        arguments = {name: value for name, value in options.items() if name != "where"}
        arguments["scope"] = self._scope_value(options.get("scope"))
        return calls.reading(self._definition, query, arguments) | {"among": self._among(options.get("where") or {})}

    def _among(self, conditions: Mapping[Index, sa.SQLColumnExpression[bool]]) -> sa.ColumnElement[Any] | None:
        if strangers := [index for index in conditions if index not in self.members]:
            raise SqlirError(
                f"where names {strangers[0]!r}, which is no member of {self.name}: give one of its indexes"
            )
        if not conditions and not any(member.source.is_subset for member in self.members):
            return None
        passing = []
        for member in self.members:
            name, source = sa.literal(member.name, _TEXT), member.source
            if member in conditions or source.is_subset:
                pairs = zip((sa.literal(each, _TEXT) for each in member.key_names), source.keys, strict=True)
                key = sa.func.jsonb_build_object(*(part for pair in pairs for part in pair))
                rows = sa.select(key_row(self.name, name, key)).select_from(source.entity)
                passing.append(rows.where(conditions.get(member, sa.true())).correlate(None))
            else:
                passing.append(sa.select(key_row(self.name, name, sa.null())))
        return sa.func.array(sa.union_all(*passing).scalar_subquery())

    def _scope_value(self, value: Any) -> Any:
        calls.check_scope(self._definition, value)
        return next((member.scope_value(value) for member in self.members if member.declaration.definition.scope), None)

    def _translated(self, connection: sa.Connection) -> list[str]:
        names = connection.get_execution_options().get("schema_translate_map") or {}
        return [names.get(name) or name for name in (self.name, *self.member_names)]

    def _after_create(self, _: object, connection: sa.Connection, **__: Any) -> None:
        if is_postgresql(connection) and set(self._translated(connection)[1:]) <= set(lookup.index_names(connection)):
            self.create(connection)

    def _before_drop(self, _: object, connection: sa.Connection, tables: Sequence[sa.Table] = (), **__: Any) -> None:
        if is_postgresql(connection) and any(member.table in tables for member in self.members):
            self.drop(connection, checkfirst=True)


def groups_in(metadata: sa.MetaData) -> list[Group]:
    return list(metadata.info.get(_INFO_KEY, {}).values())
