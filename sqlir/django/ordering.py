"""Turns a queryset's order into the parameter `order_by`, where the index sorts exactly as SQL would."""

from __future__ import annotations

from typing import NamedTuple, Self

from django.db.models.sql import Query

from sqlir.django.conditions import is_scalar
from sqlir.django.index import BoundIndex
from sqlir.quoting import ident


class Orders(NamedTuple):
    terms: dict[str, str]  # from Django's, such as "-year", to the index's
    keys: tuple[str, ...]

    @classmethod
    def of(cls, index: BoundIndex) -> Self:
        # A foreign key's own name would stand for the order of the other model.
        fields = [field for field in index.filters if is_scalar(field)]
        ascending = {field.attname: ident(str(field.column)) for field in fields}
        # Descending, SQL puts NULL first and the index last. A generated column takes NULL whatever its field says.
        never_null = [field.attname for field in fields if not field.null and not field.generated]
        descending = {f"-{name}": f"{ascending[name]} desc" for name in never_null}
        return cls(ascending | descending, tuple(key.attname for key in index.keys))

    def read(self, query: Query) -> str | None:
        """Empty if the keys alone decide, and None if the index cannot give the query's order."""
        terms = tuple(query.order_by or (query.default_ordering and query.get_meta().ordering) or ())
        names = [str(term).removeprefix("-") for term in terms]
        # The index refuses a column that is named twice. After values(), an annotation may have a field's name.
        if len(set(names)) < len(names) or not query.annotations.keys().isdisjoint(names):
            return None
        for keys in (self.keys, ("pk",)):
            if terms[-len(keys) :] == keys:
                terms = terms[: -len(keys)]
        if query.extra_order_by or not query.standard_ordering or not all(term in self.terms for term in terms):
            return None
        return ", ".join(self.terms[str(term)] for term in terms)
