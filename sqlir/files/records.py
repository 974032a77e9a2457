"""What every reader takes and gives."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlir.callbacks import Note, ignore
from sqlir.errors import SqlirError

FORMATS = ("csv", "tsv", "json", "jsonl", "xlsx", "parquet", "trec", "smart", "text")
MAX_COLUMNS = 1000
MAX_DEPTH = 200
MAX_RECORD_CHARACTERS = 64_000_000
# What PostgreSQL's text cannot hold. Bytes that did not decode arrive as lone surrogates.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class FileOptions:
    """What cannot always be told from a file itself. `columns` names those of a file without a header."""

    format: str | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None
    header_line: int | None = None
    columns: Sequence[str] = ()
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise SqlirError(f"the format is {self.format}: it must be one of {', '.join(FORMATS)}")
        if self.header_line is not None and self.header_line < 1:
            raise SqlirError(f"the header line is {self.header_line}: it must be 1 or more")
        if self.delimiter and (len(self.delimiter) > 1 or self.delimiter in '"\r\n'):
            raise SqlirError(f"the delimiter is {self.delimiter!r}: it must be one character, and no quote or line end")


class Reading(NamedTuple):
    options: FileOptions = FileOptions()
    expected: Collection[str] = ()  # Columns that the user has named. They help to find a header.
    note: Note = ignore


class Place(NamedTuple):
    file: str
    line: int
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.line}"

    def error(self, problem: str) -> SqlirError:
        return SqlirError(f"{self}: {problem}")

    def check_length(self, characters: int) -> None:
        if characters > MAX_RECORD_CHARACTERS:
            raise self.error(f"the record is longer than the limit of {MAX_RECORD_CHARACTERS:,} characters: split it")

    def check_value(self, value: Any, depth: int = 0) -> None:
        """Refuses what cannot be stored, however deep in a value it lies."""
        if depth > MAX_DEPTH:
            raise self.error(f"the value is nested deeper than the limit of {MAX_DEPTH}: flatten it")
        if isinstance(value, str) and UNSTORABLE.search(value):
            raise self.error("PostgreSQL cannot store a NUL character or half of a surrogate pair: remove it")
        for part in [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else ():
            self.check_value(part, depth + 1)


class Record(NamedTuple):
    place: Place
    values: dict[str, Any]  # By column name. A missing value is absent or None.
    typed: bool  # Whether the format tells numbers from text, so that "12" is text.
    allows_decimal_comma: bool = False


def excerpt(value: object) -> str:
    """A value as a message shows it."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:39] + "…")
