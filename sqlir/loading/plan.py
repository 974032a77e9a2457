"""From what the files hold and what the user asked for, to a table's columns, key and fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlir.callbacks import Note
from sqlir.definition import MAX_FIELDS
from sqlir.errors import SqlirError
from sqlir.files.names import free_name
from sqlir.loading.columns import Survey
from sqlir.loading.values import Kind

_TEXTUAL = (Kind.TEXT, Kind.TEXTS)


class Segmented(NamedTuple):
    """A column that the segmenter fills from a field."""

    name: str
    source: str
    nouns: bool


@dataclass(frozen=True)
class Plan:
    table: str
    key: str
    is_numbered: bool
    columns: Mapping[str, Kind]
    """Those of the files."""
    fields: Sequence[str]
    segmented: Sequence[Segmented]
    rows: int


@dataclass(frozen=True)
class Wishes:
    """The user's choices, with column names as the table will spell them."""

    table: str
    id_column: str | None
    fields: Sequence[str]
    filters: Sequence[str]
    words: bool
    nouns: bool

    @property
    def named_columns(self) -> list[str]:
        return [*([] if self.id_column is None else [self.id_column]), *self.fields, *self.filters]


def make_plan(survey: Survey, wishes: Wishes, not_fields: Sequence[str], note: Note) -> Plan:
    columns = {name: column.kind for name, column in survey.columns.items()}
    key = wishes.id_column or ("id" if "id" not in columns else free_name("row_number", columns))
    for name in wishes.named_columns:
        if name not in columns and (name != key or wishes.id_column or name in wishes.fields):
            shown = ", ".join(list(columns)[:30]) + (", …" if len(columns) > 30 else "")
            raise SqlirError(f"the files have no column {name}: use one of {shown}, or check --format and --delimiter")
    for name, column in survey.columns.items():
        if name not in wishes.fields and (reason := column.why_text()):
            note(reason)

    # As numbers, the ids 1.1 and 1.10 would be one.
    if wishes.id_column and columns[key] is not Kind.INTEGER:
        columns[key] = Kind.TEXT
    fields = wishes.fields or _default_fields(survey, [key, *not_fields], wishes.filters)
    for name in fields:
        if columns[name] not in (*_TEXTUAL, Kind.JSON):
            columns[name] = Kind.TEXT

    segmented: list[Segmented] = []
    for ending in ["_words"] * wishes.words + ["_nouns"] * wishes.nouns:
        for name in fields:
            if columns[name] is Kind.JSON:
                raise SqlirError(f"the field {name} holds JSON, which cannot be segmented: name text columns as fields")
            taken = {key, *columns, *(column.name for column in segmented)}
            segmented.append(Segmented(free_name(name, taken, ending), name, ending == "_nouns"))
    return Plan(wishes.table, key, not wishes.id_column, columns, fields, segmented, survey.rows)


def _default_fields(survey: Survey, excluded: Sequence[str], filters: Sequence[str]) -> list[str]:
    """The columns that mostly hold words; failing those, any text."""
    texts = [column for column in survey.columns.values() if column.kind in _TEXTUAL and column.kinds]
    free = [column for column in texts if column.name not in (*excluded, *filters)]
    fields = [column for column in free if column.is_prose] or free or texts
    if not fields:
        raise SqlirError(f"none of the columns {', '.join(survey.columns)} holds text: name one with --field")
    if len(fields) > MAX_FIELDS:
        raise SqlirError(f"{len(fields)} columns hold text, and an index takes {MAX_FIELDS}: choose with --field")
    return [column.name for column in fields]
