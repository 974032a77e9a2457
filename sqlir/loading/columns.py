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
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,999})([.,])[0-9]{1,1000}")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_WORD_SEARCH_CHARACTERS = 200


@dataclass
class Column:
    name: str
    kinds: Counter[Kind] = field(default_factory=Counter)
    first: dict[Kind, tuple[Place, str]] = field(default_factory=dict)
    """Where each kind first occurs, and the value there."""
    with_words: int = 0
    spelt_locally: int = 0
    decimal_marks: set[str] = field(default_factory=set)
    """In files with semicolons, where either mark may be the decimal one and the other may group thousands."""
    has_sure_decimal: bool = False

    def add(self, value: Any, record: Record) -> None:
        if value is None or (isinstance(value, str) and (not value or value.isspace())):
            return
        kind = kind_of(value, record.typed)
        if record.allows_decimal_comma and (decimal := _DECIMAL.fullmatch(value.strip())):
            kind = Kind.NUMBER
            self.decimal_marks.add(decimal[1])
            self.has_sure_decimal |= not _THOUSANDS.fullmatch(decimal[0])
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
        if len(self.decimal_marks) > 1 or (self.decimal_marks and not self.has_sure_decimal):
            kinds.add(Kind.TEXT)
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
        if is_id_name(self.name) and len(self.kinds) == 1:
            return None
        rarest = Kind.NUMBER if self.decimal_marks else min(self.kinds, key=self.kinds.__getitem__)
        place, value = self.first.get(Kind.TEXT) or self.first[rarest]
        return (
            f"{place}: {self.name} stays text because of {value}, which is not surely a number like 1234.5 "
            "or a date like 2024-01-31"
        )


class Survey:
    def __init__(self) -> None:
        self.columns: dict[str, Column] = {}
        self.rows = 0
        self._first: Record | None = None

    def add(self, record: Record) -> None:
        self.rows += 1
        self._first = self._first or record
        for name, value in record.values.items():
            if name not in self.columns:
                if len(self.columns) == MAX_COLUMNS:
                    raise record.place.error(
                        f"with {excerpt(name)} there are more columns than the limit of {MAX_COLUMNS:,}: "
                        "move keys that vary into a nested object"
                    )
                self.columns[name] = Column(name)
            self.columns[name].add(value, record)

    def refuse_units_row(self) -> None:
        """A first row that holds nothing but text in columns of numbers belongs to the header."""
        if self._first is None or self._first.typed:
            return
        filled = [self.columns[name] for name, value in self._first.values.items() if value and value.strip()]
        if all(
            column.kinds[Kind.TEXT] == 1
            and column.first[Kind.TEXT][0] == self._first.place
            and column.kinds[Kind.INTEGER] + column.kinds[Kind.NUMBER] > 1
            for column in filled
        ):
            raise self._first.place.error(
                "the row looks like the units of the numbers below, not a document: remove it"
            )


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
    # A comma can only be a number's decimal mark by now.
    return value if isinstance(value, list) else as_text(value).strip().replace(",", ".") or None
