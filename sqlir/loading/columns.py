"""What one pass over the records tells about each column: its type, and whether it holds words."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from sqlir.loading.delimited import MAX_COLUMNS
from sqlir.loading.files import Place, Record, excerpt
from sqlir.loading.values import Kind, as_json, as_text, kind_of

# Letters between spaces or punctuation, unlike those of a code, a URL or an address; or Chinese, Japanese or Korean.
_WORD = re.compile(r"(?<!\S)[^\w\s]*+[^\W\d_][^\s\d_/@\\]*+(?!\S)|[\u3040-\u9fff\uac00-\ud7af]")
_ID_NAME = re.compile(r"(.*[-_ ])?(id|uuid|url|docno|docid)")
# A number or a date in some local spelling: 1.234,5  $12  3 kg  31/01/2024  31 Jan 2024.
_LOCAL_SPELLING = re.compile(r"(?!0[0-9]*$)[-$€£¥ ]*\d[\d\s.,'/:-]*(\D{1,4}|[^\W\d]{3,9}\.?,? \d{4})?")
_WORD_SEARCH_CHARACTERS = 200


@dataclass
class Column:
    name: str
    kinds: Counter[Kind] = field(default_factory=Counter)
    first: dict[Kind, tuple[Place, str]] = field(default_factory=dict)
    """Where each kind first occurs, and the value there."""
    with_words: int = 0
    spelt_locally: int = 0

    def add(self, value: Any, record: Record) -> None:
        if value is None or (isinstance(value, str) and (not value or value.isspace())):
            return
        kind = kind_of(value, record.typed)
        self.kinds[kind] += 1
        if kind not in self.first:
            self.first[kind] = record.place, excerpt(as_text(value))
        if kind is Kind.TEXT or kind is Kind.TEXTS:
            text = (as_text(value) if kind is Kind.TEXT else " ".join(value))[:_WORD_SEARCH_CHARACTERS]
            if len(text) <= 40 and _LOCAL_SPELLING.fullmatch(text):
                self.spelt_locally += 1
            elif _WORD.search(text):
                self.with_words += 1

    @property
    def kind(self) -> Kind:
        kinds = set(self.kinds)
        if len(kinds) == 1:
            return kinds.pop()
        if kinds == {Kind.INTEGER, Kind.NUMBER}:
            return Kind.NUMBER
        return Kind.JSON if kinds & {Kind.JSON, Kind.TEXTS} else Kind.TEXT

    @property
    def is_prose(self) -> bool:
        return 2 * self.with_words >= self.kinds.total() > 0 and not is_id_name(self.name)

    def why_text(self) -> str | None:
        """For a text column that the user will have expected to hold numbers or dates."""
        others = self.kinds.total() - self.kinds[Kind.TEXT] + self.spelt_locally
        if self.kind is not Kind.TEXT or 2 * others <= self.kinds.total():
            return None
        culprit = Kind.TEXT if Kind.TEXT in self.first else min(self.kinds, key=self.kinds.__getitem__)
        place, value = self.first[culprit]
        return f"{place}: {self.name} stays text because of {value} (write numbers as 1234.5 and dates as 2024-01-31)"


class Survey:
    def __init__(self) -> None:
        self.columns: dict[str, Column] = {}
        self.rows = 0

    def add(self, record: Record) -> None:
        self.rows += 1
        for name, value in record.values.items():
            if name not in self.columns:
                if len(self.columns) == MAX_COLUMNS:
                    raise record.place.error(
                        f"with {excerpt(name)} there are more columns than the limit of {MAX_COLUMNS:,}: "
                        "move keys that vary into a nested object"
                    )
                self.columns[name] = Column(name)
            self.columns[name].add(value, record)


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def copy_value(value: Any, kind: Kind) -> str | list[str] | None:
    """The value as COPY takes it for a column of that kind."""
    if value is None:
        return None
    if kind is Kind.TEXT:
        return as_text(value)
    if kind is Kind.JSON:
        return as_json(value)
    return value if isinstance(value, list) else as_text(value).strip() or None
