"""From what the files hold and what the user asked for, to a table's columns, key and fields."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlir.definition import MAX_FIELDS
from sqlir.errors import SqlirError
from sqlir.files.names import free_name
from sqlir.files.values import Kind
from sqlir.loading.columns import WORDY_KINDS, Survey


class Plan(NamedTuple):
    table: str
    key: str
    is_numbered: bool
    columns: Mapping[str, Kind]  # Those of the files.
    fields: Sequence[str]
    segmented: Mapping[tuple[str, str], str]  # The column that the segmenter fills, by field and ending.
    rows: int


def make_plan(
    survey: Survey, table: str, id_column: str | None, fields: list[str] | None, others: list[str], endings: list[str]
) -> Plan:
    """`others` are columns that must exist and are no default fields. Each field is segmented for each of `endings`."""
    columns = {name: column.kind for name, column in survey.columns.items()}
    key = id_column or ("id" if "id" not in columns else free_name("row_number", columns))
    for name in [*([id_column] if id_column else []), *(fields or ()), *(name for name in others if name != key)]:
        if name not in columns:
            shown = ", ".join(list(columns)[:30]) + (", …" if len(columns) > 30 else "")
            raise SqlirError(f"the files have no column {name}: use one of {shown}, or check --format and --delimiter")
    # As numbers, the ids 1.1 and 1.10 would be one.
    if id_column and columns[key] is not Kind.INTEGER:
        columns[key] = Kind.TEXT
    fields = _default_fields(survey, [key, *others], takes_json=not endings) if fields is None else fields
    columns |= {name: Kind.TEXT for name in fields if columns[name] not in WORDY_KINDS}

    segmented: dict[tuple[str, str], str] = {}
    for ending, name in itertools.product(endings, fields):
        if columns[name] is Kind.JSON:
            raise SqlirError(f"the field {name} holds JSON, which cannot be segmented: name text columns as fields")
        segmented[name, ending] = free_name(name, {key, *columns, *segmented.values()}, ending)
    return Plan(table, key, not id_column, columns, fields, segmented, survey.rows)


def _default_fields(survey: Survey, excluded: Sequence[str], takes_json: bool) -> list[str]:
    """The columns that mostly hold words; failing those, any text."""
    columns = survey.columns
    texts = [name for name, column in columns.items() if column.kind in (Kind.TEXT, Kind.TEXTS) and column.kinds]
    prose = [name for name, column in columns.items() if column.is_prose and name not in excluded]
    flat = [name for name in prose if name in texts]
    # Beside other text, `metadata` describes the document, as in BEIR's corpora.
    nested = [name for name in prose if takes_json and name not in texts and not (name == "metadata" and flat)]
    fields = (
        flat + nested[: max(MAX_FIELDS - len(flat), 0)] or [name for name in texts if name not in excluded] or texts
    )
    if not fields:
        raise SqlirError(f"none of the columns {', '.join(columns)} holds text: name one with --field")
    if len(fields) > MAX_FIELDS:
        raise SqlirError(f"{len(fields)} columns hold text, and an index takes {MAX_FIELDS}: choose with --field")
    return fields
