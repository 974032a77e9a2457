"""Reads the related fields that an index is declared with."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import RelationshipProperty
from sqlalchemy.sql import operators

from sqlir.errors import SqlirError
from sqlir.orm import members
from sqlir.paths import Join, Path

_Pairs = list[tuple[Any, Any]]  # of equal columns: one of the table before, and one of the next


def path_of(field: str, given: Any, table: sa.Table) -> Path:
    """`given` is a column, or a sequence of relationships, classes and tables that ends with one."""
    *steps, last = given if isinstance(given, list | tuple) and given else [given]
    if not members.is_column(last):
        raise SqlirError(f"the related field {field} must end with a column: write it like (Post.tags, Tag.label)")
    column = last.expression
    joins: list[Join] = []

    def follow(pairs: _Pairs) -> None:
        nonlocal table
        if _table(pairs[0][0]) is not table:
            raise SqlirError(f"the related field {field} has a relationship that does not start at {table.name}")
        table = _table(pairs[0][1])
        previous, columns = (tuple(str(each.name) for each in side) for side in zip(*pairs, strict=True))
        joins.append(Join(str(table.name), table.schema and str(table.schema), previous, columns))

    for step in steps:
        if isinstance(relationship := getattr(step, "property", None), RelationshipProperty):
            for pairs in _by_relationship(field, relationship):
                follow(pairs)
        else:
            follow(_by_foreign_key(field, table, getattr(step, "__table__", step)))
    if not joins or _table(column) is not table:
        follow(_by_foreign_key(field, table, _table(column)))
    return Path(tuple(joins), str(column.name), members.kind_of(column.type))


def _by_relationship(field: str, relationship: RelationshipProperty[Any]) -> list[_Pairs]:
    relationship.parent.registry.configure(cascade=True)
    conditions = [each for each in (relationship.primaryjoin, relationship.secondaryjoin) if each is not None]
    pairs = list(relationship.local_remote_pairs or ())
    parts = [part for each in conditions for part in _conjuncts(each)]
    if relationship.mapper.single or len(parts) != len(pairs) or not all(map(_equates_columns, parts)):
        raise SqlirError(
            f"the related field {field} cannot follow {relationship}, which has a condition beside equal columns"
        )
    if relationship.secondary is None:
        return [pairs]
    to_link = [pair for pair in pairs if any(_compares(part, pair[1]) for part in _conjuncts(conditions[0]))]
    return [to_link, [(link, target) for target, link in pairs if not any(link is each for _, each in to_link)]]


def _by_foreign_key(field: str, previous: sa.Table, table: Any) -> _Pairs:
    if not isinstance(table, sa.Table):
        raise SqlirError(f"the related field {field} has a step {table!r}: use a relationship, a class or a table")
    keys = [[(each.parent, each.column) for each in key.elements] for key in _keys(previous, table)]
    keys += [[(each.column, each.parent) for each in key.elements] for key in _keys(table, previous)]
    if len(keys) != 1:
        problem = "foreign keys join them in several ways" if keys else "no foreign key joins them"
        raise SqlirError(
            f"the related field {field} goes from {previous.name} to {table.name}, and {problem}: "
            "name a relationship before its column, as in (Post.tags, Tag.label)"
        )
    return keys[0]


def _keys(table: sa.Table, referred: sa.Table) -> list[sa.ForeignKeyConstraint]:
    """By name, since other tables that it refers to may not be defined yet."""
    names = {referred.fullname, referred.name if referred.schema == table.metadata.schema else None}
    return [key for key in table.foreign_key_constraints if key.elements[0].target_fullname.rpartition(".")[0] in names]


def _conjuncts(condition: Any) -> list[Any]:
    condition = members.bare(condition)
    if getattr(condition, "operator", None) is operators.and_:
        return [part for each in condition.clauses for part in _conjuncts(each)]
    return [condition]


def _equates_columns(part: Any) -> bool:
    is_equation = isinstance(part, sa.BinaryExpression) and part.operator is operators.eq
    return is_equation and isinstance(part.left, sa.Column) and isinstance(part.right, sa.Column)


def _compares(equation: Any, column: Any) -> bool:
    return bool(equation.left.shares_lineage(column) or equation.right.shares_lineage(column))


def _table(column: Any) -> sa.Table:
    """The ORM's expressions may hold an annotated copy."""
    table: sa.Table = column.table.metadata.tables[column.table.key]
    return table
