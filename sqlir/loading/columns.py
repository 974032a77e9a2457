"""What the records tell about each column: its type, and whether it holds words."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlir.files.names import column_name, is_id_name
from sqlir.files.records import MAX_COLUMNS, Place, Record, excerpt
from sqlir.files.values import Kind, as_text, kind_of

WORDY_KINDS = Kind.TEXT, Kind.TEXTS, Kind.JSON

# Letters between spaces or punctuation, unlike those of a code, a URL or an address; or Chinese, Japanese or Korean.
_WORD = re.compile(r"(?<!\S)[^\w\s]*+[^\W\d_][^\s\d_/@\\]*+(?!\S)|[\u3040-\u9fff\uac00-\ud7af]")
# A number or a date in some local spelling: 1.234,5  $12  3 kg  31/01/2024  31 Jan 2024.
_LOCAL_SPELLING = re.compile(r"(?!0[0-9]*$)[-$€£¥ ]*\d[\d\s.,'/:-]*(\D{1,4}|[^\W\d]{3,9}\.?,? \d{4})?")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,999})([.,])[0-9]{1,1000}")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_WORD_SEARCH_CHARACTERS = 200
_WORD_SEARCH_STRINGS = 100
# No string changes the type of a column that holds text. After so many texts, one row in so many is looked at.
_SURE_TEXTS, _TEXT_SAMPLING = 1000, 23


@dataclass
class Column:
    name: str
    kinds: Counter[Kind] = field(default_factory=Counter)
    first: dict[Kind, tuple[Place, str]] = field(default_factory=dict)  # Where each kind first occurs, and its value.
    with_words: int = 0
    spelt_locally: int = 0
    step: int = 1  # How many strings the next one that is looked at stands for.
    # In files with semicolons, where either mark may be the decimal one and the other may group thousands.
    decimal_marks: set[str] = field(default_factory=set)
    has_sure_decimal: bool = False

    def add(self, value: Any, record: Record, weight: int) -> None:
        kind = kind_of(value, record.typed)
        if record.allows_decimal_comma and (decimal := _DECIMAL.fullmatch(value.strip())):
            kind = Kind.NUMBER
            self.decimal_marks.add(decimal[1])
            self.has_sure_decimal |= not _THOUSANDS.fullmatch(decimal[0])
        self.kinds[kind] += weight
        if kind not in self.first:
            self.first[kind] = record.place, excerpt(as_text(value))
        if kind not in WORDY_KINDS:
            return
        self.step = _TEXT_SAMPLING if self.kinds[Kind.TEXT] >= _SURE_TEXTS else 1
        if kind is Kind.TEXT and len(text := str(value)) <= 40 and _LOCAL_SPELLING.fullmatch(text):
            self.spelt_locally += weight
        else:
            texts = itertools.islice(_strings(value), _WORD_SEARCH_STRINGS)
            self.with_words += weight * any(_WORD.search(text, 0, _WORD_SEARCH_CHARACTERS) for text in texts)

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
        is_id = is_id_name(self.name) and len(self.kinds) == 1
        if self.kind is not Kind.TEXT or 2 * others <= self.kinds.total() or is_id:
            return None
        rarest = Kind.NUMBER if self.decimal_marks else min(self.kinds, key=self.kinds.__getitem__)
        place, value = self.first.get(Kind.TEXT) or self.first[rarest]
        return (
            f"{place}: {self.name} stays text because of {value}, which is not surely a number like 1234.5 "
            "or a date like 2024-01-31"
        )


def _strings(value: Any) -> Iterator[str]:
    """Those of a nested value. Under the key `type` stands the name of a structure, such as GeoJSON's Point."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for part in value if isinstance(value, list) else (part for key, part in value.items() if key != "type"):
            yield from _strings(part)


@dataclass
class Survey:
    columns: dict[str, Column] = field(default_factory=dict)
    rows: int = 0

    def add(self, record: Record) -> None:
        self.rows += 1
        for name, value in record.values.items():
            column = self.columns.get(name) or self.columns.setdefault(name, Column(name))
            is_string = isinstance(value, str)
            if (self.rows % column.step == 0 and value.strip()) if is_string else value is not None:
                column.add(value, record, column.step if is_string else 1)
        if len(self.columns) > MAX_COLUMNS:
            raise record.place.error(f"the limit is {MAX_COLUMNS:,} columns: move keys that vary into a nested object")

    def divide(self, given: Sequence[str]) -> tuple[list[str], list[str]]:
        """Into names of columns, which may hold an equals sign, and NAME=SQL."""
        computed = [each for each in given if "=" in each and column_name(each) not in self.columns]
        return [column_name(each) for each in given if each not in computed], computed
