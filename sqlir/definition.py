"""What an index is: all that the compiler needs, with no connection. It is stored with the index as JSON."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from sqlir.errors import SqlirError
from sqlir.paths import FieldKind, Link, Path, links_of
from sqlir.quoting import ident

MAX_FIELDS = 32
MAX_FILTERS = 32
MAX_WEIGHT = 1_000_000
FILTER_OPERATORS = ("$and", "$or", "$not")


def short_name(index: str) -> str:
    """An index's name with room for a prefix and a suffix, and still different for each index."""
    if len(index.encode()) <= 40:
        return index
    return index.encode()[:31].decode(errors="ignore") + "_" + hashlib.sha256(index.encode()).hexdigest()[:8]


def store_name(index: str) -> str:
    """The schema with an index's tables and write path. No grant on the index's own schema reaches it."""
    return f"sqlir_store_{short_name(index)}"


def store_of(index: str) -> str:
    """The same, as SQL."""
    return ident(store_name(index))


@dataclass(frozen=True)
class Column:
    """A key, filter or scope column of the source. All but its name is SQL."""

    name: str
    type: str  # as format_type writes it, with the schema unless that is pg_catalog
    collation: str | None = None  # where it is not the type's own
    equals: str = "="  # `operator(schema.=)` for a type that brings its own

    @property
    def is_array(self) -> bool:
        return self.type.endswith("]")

    @property
    def declaration(self) -> str:
        return f"{self.type} collate {self.collation}" if self.collation else self.type

    @property
    def argument_type(self) -> str:
        """The type of a parameter that takes such a value. Drivers send integers in a width of their own choice."""
        return "bigint" if self.type.lower() in ("smallint", "integer") else self.type

    @property
    def is_narrow(self) -> bool:
        """Whether a parameter takes values that the column would cut, round or refuse."""
        return "(" in self.type or self.type != self.argument_type


@dataclass(frozen=True, kw_only=True)
class ComputedColumn(Column):
    """A filter column that the source does not store: a named expression over `columns`."""

    expression: str
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Field:
    """A column that holds text, a named expression over `columns`, or the values at the end of a `path`."""

    name: str
    weight: float = 1.0
    kind: FieldKind = "text"
    expression: str | None = None
    columns: tuple[str, ...] = ()
    html: bool = False  # only its visible text counts
    path: Path | None = None  # to a column of a related table

    @property
    def source_columns(self) -> tuple[str, ...]:
        """Those of the index's table that it reads."""
        if self.path:
            return self.path.joins[0].previous
        return self.columns if self.expression else (self.name,)

    @classmethod
    def related(cls, name: str, path: Path, weight: float = 1.0) -> Self:
        """Each related row is one value, as an element of an array is."""
        return cls(name, weight, "array", path=path)


def with_html(fields: Iterable[Field], names: Collection[str]) -> tuple[Field, ...]:
    """Marks the fields of these names as holding HTML."""
    marked = tuple(replace(field, html=field.html or field.name in names) for field in fields)
    if unknown := set(names) - {field.name for field in marked}:
        raise SqlirError(f"html names {min(unknown)}, which is no field: use {', '.join(f.name for f in marked)}")
    return marked


@dataclass(frozen=True)
class Definition:
    name: str
    table: str
    keys: tuple[Column, ...]
    fields: tuple[Field, ...]
    schema: str | None = None  # of the table; None leaves it to the search_path
    filters: tuple[Column, ...] = ()
    scope: Column | None = None
    analyzer: str = "english"
    stop_words: tuple[str, ...] = ()
    segmenter: str | None = None  # which segmented the source's text, so that clients treat queries alike
    language_column: str | None = None  # in which each row names its own analyzer

    def __post_init__(self) -> None:
        ident(self.name)
        if not self.keys:
            raise SqlirError(f"the table {self.table} has no primary key: add one, or name unique columns as the key")
        if not self.fields:
            raise SqlirError(f"the index {self.name} has no field: name a column that holds text")
        for role, members, limit in (
            ("key", self.keys, None),
            ("field", self.fields, MAX_FIELDS),
            ("filter", self.filters, MAX_FILTERS),
        ):
            names = [member.name for member in members]
            if limit and len(names) > limit:
                raise SqlirError(f"the index {self.name} has {len(names)} {role}s: the limit is {limit}")
            if repeated := [name for name in names if names.count(name) > 1]:
                raise SqlirError(f"the {role} {repeated[0]} is given twice: name it once")
        for column in self.computed_filters:
            if column.name in FILTER_OPERATORS:
                raise SqlirError(f"the filter {column.name} has the name of an operator: choose another")
        if self.language_column and self.analyzer == "whitespace":
            raise SqlirError("the analyzer whitespace knows no languages: use another, or no language column")
        for field in self.fields:
            if not 0 <= field.weight <= MAX_WEIGHT:
                raise SqlirError(
                    f"the weight of {field.name} is {field.weight:g}: it must be a number from 0 to {MAX_WEIGHT}"
                )

    @property
    def source(self) -> str:
        """The table, as SQL."""
        return ".".join(ident(part) for part in (self.schema, self.table) if part is not None)

    @property
    def has_composite_key(self) -> bool:
        """Whether keys travel as the type INDEX.key. An array does too, since an array of arrays is no list of keys."""
        return len(self.keys) > 1 or self.keys[0].is_array

    @property
    def computed_filters(self) -> list[ComputedColumn]:
        return [column for column in self.filters if isinstance(column, ComputedColumn)]

    @property
    def columns(self) -> list[str]:
        """The source's columns that the index reads."""
        names: list[str] = []
        for column in filter(None, (*self.keys, *self.filters, self.scope)):
            names += column.columns if isinstance(column, ComputedColumn) else [column.name]
        for field in self.fields:
            names += field.source_columns
        names += filter(None, [self.language_column])
        return list(dict.fromkeys(names))

    @property
    def links(self) -> list[Link]:
        return links_of(field.path for field in self.fields if field.path)

    @property
    def related_tables(self) -> list[str]:
        """As SQL."""
        return list(dict.fromkeys(link.join.source for link in self.links))

    def with_schemas(self, translate: Callable[[str | None], str | None]) -> Self:
        """With another schema for its table, and for each related one."""

        def field(old: Field) -> Field:
            if old.path is None:
                return old
            joins = tuple(replace(join, schema=translate(join.schema)) for join in old.path.joins)
            return replace(old, path=replace(old.path, joins=joins))

        return replace(self, schema=translate(self.schema), fields=tuple(map(field, self.fields)))

    def key_names(self, *outputs: str) -> list[str]:
        """The key columns as a function returns them: with `_key` added where the name is that of an output."""
        reserved = {"score", "term", "tf", "length", *outputs}
        taken = reserved | {key.name for key in self.keys}
        names = []
        for key in self.keys:
            name = key.name
            while key.name in reserved and name in taken:
                name += "_key"
            names.append(name)
        return names

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        parts: dict[str, Any] = {
            "keys": tuple(Column(**key) for key in stored["keys"]),
            "fields": tuple(map(_stored_field, stored["fields"])),
            "filters": tuple(
                ComputedColumn(**each | {"columns": tuple(each["columns"])}) if "expression" in each else Column(**each)
                for each in stored["filters"]
            ),
            "scope": stored["scope"] and Column(**stored["scope"]),
            "stop_words": tuple(stored["stop_words"]),
        }
        return cls(**stored | parts)


def _stored_field(stored: dict[str, Any]) -> Field:
    path = stored.get("path") and Path.from_stored(stored["path"])
    return replace(Field(**stored), columns=tuple(stored["columns"]), path=path)
