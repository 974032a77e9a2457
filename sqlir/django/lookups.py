"""Follows a name such as `tags__name` through a model's relations."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import FieldError
from django.db import models
from django.db.backends.utils import split_identifier
from django.db.models.constants import LOOKUP_SEP
from django.db.models.sql import Query

from sqlir.errors import SqlirError
from sqlir.paths import FieldKind, Join, Path

_KINDS: dict[str, FieldKind] = {"ArrayField": "array", "JSONField": "json"}


@dataclass(frozen=True)
class Lookup:
    path: Path
    fields: list[Any]  # all that it reads, in any table


def follow(model: type[models.Model], name: str) -> Lookup:
    try:
        steps, target, _, rest = Query(model).names_to_path(name.split(LOOKUP_SEP), model._meta, fail_on_missing=True)
    except (FieldError, AttributeError) as error:  # The latter if a relation's model is not known yet.
        raise SqlirError(f"{name} leads to no field from {model._meta.label}: {error}") from None
    if rest or not steps or target.is_relation or not isinstance(target, models.Field):
        raise SqlirError(f"{name} must lead from {model._meta.label} to a related model's field, as tags__name does")
    joins, fields = [], [target]
    for step in steps:
        relation: Any = step.join_field
        if relation.get_extra_restriction("related", "own") is not None:
            raise SqlirError(f"{name} follows a generic relation, which an index cannot: use a foreign key")
        previous, own = zip(*relation.get_joining_fields(), strict=True)
        schema, table = split_identifier(step.to_opts.db_table)
        joins.append(Join(table, schema or None, tuple(f.column for f in previous), tuple(f.column for f in own)))
        fields += [*previous, *own]
    return Lookup(Path(tuple(joins), str(target.column), _KINDS.get(target.get_internal_type(), "text")), fields)
