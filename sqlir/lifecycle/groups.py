"""Making, listing and dropping groups of indexes. Each function works in its caller's transaction."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from sqlir import compiler
from sqlir.compiler.groups import (
    GroupDefinition,
    check_alike,
    drop_group_script,
    group_script,
    member_names,
    scope_type,
)
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import execute
from sqlir.database.groups import stored_groups
from sqlir.errors import SqlirError
from sqlir.install import install
from sqlir.lifecycle import installed
from sqlir.lifecycle.sessions import run
from sqlir.quoting import literal


def resolve(connection: sa.Connection, name: str, members: Sequence[str]) -> GroupDefinition:
    """The group of these indexes, as they are now."""
    indexes = [installed.read(connection, member) for member in member_names(name, members)]
    definitions = [index.definition for index in indexes]
    check_alike(name, definitions)
    formulas = [
        json.dumps(formula)
        for model, formula in sorted(indexes[0].formulas.items())
        if all(index.formulas.get(model) == formula for index in indexes)
    ]
    return GroupDefinition(name, tuple(index.name for index in indexes), scope_type(name, definitions), tuple(formulas))


def create(connection: sa.Connection, name: str, members: Sequence[str], is_declared: bool = False) -> None:
    """Makes the group, or gives it these members. Grants and users' views on it stay."""
    group = replace(resolve(connection, name, members), is_declared=is_declared)
    if problem := _outdated_member(connection, group):
        raise SqlirError(problem)
    install(connection)
    run(connection, group_script(group))


def provide(connection: sa.Connection, name: str, members: Sequence[str], readers: Sequence[str]) -> None:
    """Makes the group what an application declares. Where it is so already, this only reads."""
    wanted = replace(resolve(connection, name, members), is_declared=True)
    if name not in stored_groups(connection) or read(connection, name) != wanted:
        create(connection, name, members, is_declared=True)
    for role in readers:
        if not all(may_use(connection, schema, role) for schema in (name, *members)):
            grant(connection, name, role)


def may_use(connection: sa.Connection, schema: str, role: str) -> bool:
    grantee = literal("public" if role.lower() == "public" else role)
    return bool(execute(connection, f"select has_schema_privilege({grantee}, {literal(schema)}, 'usage')").scalar())


def drop(connection: sa.Connection, name: str) -> None:
    install(connection)
    run(connection, drop_group_script(name))


def grant(connection: sa.Connection, name: str, role: str) -> list[str]:
    """Lets a role use the group, and the members that the caller owns. Gives the others that it still may not use."""
    install(connection)
    run(connection, compiler.call("check_group_owner", name) + compiler.grant_script(name, role))
    closed = []
    for member in read(connection, name).members:
        if installed.read(connection, member).is_owned:
            run(connection, compiler.grant_script(member, role))
        elif not may_use(connection, member, role):
            closed.append(member)
    return closed


def read(connection: sa.Connection, name: str) -> GroupDefinition:
    return GroupDefinition.from_json(stored_groups(connection)[name].definition)


def problem_of(connection: sa.Connection, name: str) -> str | None:
    """Why the group cannot be searched, as far as the catalog shows."""
    group = read(connection, name)
    try:
        wanted = resolve(connection, name, group.members)
    except SqlirError as error:
        return str(error)
    if group.runtime != RUNTIME:
        return "an older sqlir made it: run `sqlir install` as its owner"
    if group.scope_type != wanted.scope_type or not set(group.formulas) <= set(wanted.formulas):
        return "a member's scope or own model has changed: run `sqlir install`"
    return _outdated_member(connection, group)


def status(connection: sa.Connection, indexes: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A row for each group, like the rows of `indexes`, whose numbers add up."""
    rows = []
    for name, stored in stored_groups(connection).items():
        names = read(connection, name).members
        members = [index for index in indexes if index["index"] in names]
        ailing = [
            f"its member {each['index']}: {each['health']}" for each in members if each["health"] not in (None, "ok")
        ]
        is_known = all(each["health"] for each in members)
        health = problem_of(connection, name) or min(ailing, default="ok" if is_known else None)
        totals = {
            column: None if any(each[column] is None for each in members) else sum(each[column] for each in members)
            for column in ("rows", "segments", "pending")
        }
        source = f"group of {', '.join(names)}"
        rows.append({"index": name, "source": source, "owner": stored.owner, "bytes": 0, **totals, "health": health})
    return rows


def upgrades(connection: sa.Connection) -> tuple[list[str], dict[str, str]]:
    """A statement for each group that is not what a fresh one would be; and the groups that need something else."""
    steps: list[str] = []
    left: dict[str, str] = {}
    for name, stored in stored_groups(connection).items():
        group = read(connection, name)
        try:
            wanted = replace(resolve(connection, name, group.members), is_declared=group.is_declared)
        except SqlirError as error:
            left[name] = str(error)
            continue
        if wanted == group:
            continue
        if stored.is_owned:
            steps.append(compiler.as_one_statement(group_script(wanted)))
        else:
            left[name] = "another role owns it, and must run `sqlir install` too"
    return steps, left


def _outdated_member(connection: sa.Connection, group: GroupDefinition) -> str | None:
    for member in group.members:
        if installed.read(connection, member).version.get("runtime") != RUNTIME:
            return f"an older sqlir made the member {member}: run `sqlir install`"
    return None
