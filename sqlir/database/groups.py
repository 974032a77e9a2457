"""Finds groups of indexes. As in lookup.py, nothing that is slow to import is used."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from sqlir.database.connections import fetch
from sqlir.database.lookup import stored_definition
from sqlir.definition import Column, Definition

if TYPE_CHECKING:
    from sqlir.database.connections import AnyConnection


class StoredGroup(NamedTuple):
    definition: str  # as JSON
    owner: str
    is_owned: bool  # by the caller


def stored_groups(connection: AnyConnection) -> dict[str, StoredGroup]:
    query = """
        select n.nspname, substr(pg_catalog.obj_description(p.oid, 'pg_proc'), length('sqlir: ') + 1),
          pg_catalog.pg_get_userbyid(n.nspowner), pg_catalog.pg_has_role(n.nspowner, 'usage')
        from pg_catalog.pg_namespace n join pg_catalog.pg_proc p on p.pronamespace = n.oid and p.proname = '_federation'
        where pg_catalog.obj_description(n.oid, 'pg_namespace') = 'sqlir: a group of indexes'
        order by n.nspname collate "C"
    """
    return {name: StoredGroup(*rest) for name, *rest in fetch(connection, query)}


def members_of(connection: AnyConnection, name: str) -> list[Definition]:
    """None at all, unless `name` is a group."""
    group = stored_groups(connection).get(name)
    return [stored_definition(connection, each) for each in json.loads(group.definition)["members"]] if group else []


def as_one_index(name: str, members: Sequence[Definition]) -> Definition:
    """A group as the builders of calls see it. It has no table."""
    return Definition(
        name=name,
        table="",
        keys=(Column("member", "text"), Column("key", "jsonb")),
        fields=tuple({field.name: field for member in members for field in member.fields}.values()),
        scope=next((member.scope for member in members if member.scope), None),
        segmenter=members[0].segmenter,
    )
