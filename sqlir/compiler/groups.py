"""The scripts that make and drop a group."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

from sqlir.compiler.runtime import RUNTIME
from sqlir.compiler.scripts import call
from sqlir.compiler.templates import render
from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.models import MODELS, stored
from sqlir.quoting import ident

MAX_MEMBERS = 100


@dataclass(frozen=True)
class GroupDefinition:
    """All that a group's functions are compiled from. They learn the rest from the members, at each search."""

    name: str
    members: tuple[str, ...]  # sorted, which is how their hits tie
    scope_type: str | None = None  # as SQL, if any member has a scope
    formulas: tuple[str, ...] = ()  # of the users' own models that all members have, as JSON
    is_declared: bool = False  # by a migration, which may then remove it again
    runtime: str = RUNTIME

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        parts = json.loads(text)
        return cls(**parts | {"members": tuple(parts["members"]), "formulas": tuple(parts["formulas"])})


def member_names(name: str, members: Sequence[str]) -> tuple[str, ...]:
    ident(name)
    if not 1 <= len(members) <= MAX_MEMBERS:
        raise SqlirError(f"the group {name} has {len(members)} members: give it 1 to {MAX_MEMBERS} indexes")
    if repeated := [member for member in members if members.count(member) > 1]:
        raise SqlirError(f"the member {repeated[0]} is given twice: name it once")
    return tuple(sorted(members))


def check_alike(name: str, members: Sequence[Definition]) -> None:
    """Statistics add up only if a word is the same term in every member."""
    first = members[0]
    for member in members:
        if member.language_column:
            raise SqlirError(f"{member.name} has a language column, and the members of a group must have one analyzer")
        if member.analyzer != first.analyzer:
            difference = f"analyzers, {first.analyzer} and {member.analyzer}"
        elif member.segmenter != first.segmenter:
            difference = "segmenters"
        elif set(member.stop_words) != set(first.stop_words):
            difference = "stop words"
        else:
            continue
        raise SqlirError(
            f"the members {first.name} and {member.name} of the group {name} have different {difference}: "
            "make them alike with `sqlir alter`"
        )


def scope_type(name: str, members: Sequence[Definition]) -> str | None:
    """The type of the one value that all members with a scope are given."""
    types = {member.name: member.scope.argument_type for member in members if member.scope}
    kinds = {"text" if each.startswith("character varying") else each for each in types.values()}
    if len(kinds) > 1:
        listed = ", ".join(f"{each} in {member}" for member, each in types.items())
        raise SqlirError(f"the scopes of the group {name} have different types ({listed}): give them one type")
    return kinds.pop() if kinds else None


def group_script(group: GroupDefinition) -> str:
    """Makes the group, or makes it anew."""
    own = [(stored.from_json(formula), formula) for formula in group.formulas]
    rankings = [*((model, None) for model in MODELS.values()), *own]
    members = list(map(ident, group.members))
    return render("group/group.sql", group=group, ix=ident(group.name), members=members, rankings=rankings)


def drop_group_script(name: str) -> str:
    return call("drop_group", name)
