"""The kind of a single value: the narrowest PostgreSQL type that loses nothing of it."""

import datetime
import enum
import json
import re
from decimal import Decimal
from typing import Any


class Kind(enum.StrEnum):
    BOOLEAN = "boolean"
    INTEGER = "bigint"
    NUMBER = "numeric"
    DATE = "date"
    LOCAL_TIME = "timestamp"
    UTC_TIME = "timestamptz"
    TEXT = "text"
    TEXTS = "text[]"
    JSON = "jsonb"


# No leading zero or plus sign (007, +49), and no bare exponent (2E10): those are codes.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_NUMBER = re.compile(r"(?!-0$)-?(0|[1-9][0-9]{0,999})(\.[0-9]{1,1000}([eE][0-9]{1,3})?|(\.[0-9]+)?[eE][-+][0-9]{1,3})?")
# An offset from UTC would be lost, and so would a seventh decimal.
_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6})?)?(Z|\+00:00)?)?")
_LONGEST = 2010


def kind_of(value: Any, typed: bool) -> Kind:
    """In a `typed` format, a string is never a number or a boolean."""
    match value:
        case str():
            return _kind_of_text(value.strip(), typed) if len(value) <= _LONGEST else Kind.TEXT
        case bool():
            return Kind.BOOLEAN
        case Decimal():
            return _kind_of_text(str(value), False) if _is_storable(value) else Kind.TEXT
        case list() if all(isinstance(element, str) for element in value):
            return Kind.TEXTS
    return Kind.JSON


def _kind_of_text(text: str, typed: bool) -> Kind:
    if not typed:
        if _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63:
            return Kind.INTEGER
        if _NUMBER.fullmatch(text):
            return Kind.NUMBER
        if len(text) <= 5 and text.lower() in ("true", "false"):
            return Kind.BOOLEAN
    if moment := _MOMENT.fullmatch(text):
        try:
            datetime.datetime.fromisoformat(text)
        except ValueError:
            return Kind.TEXT
        return Kind.UTC_TIME if moment[2] else Kind.LOCAL_TIME if moment[1] else Kind.DATE
    return Kind.TEXT


def _is_storable(number: Decimal) -> bool:
    return number.is_finite() and abs(number.adjusted()) < 1000 and len(str(number)) <= _LONGEST


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else str(value) if isinstance(value, Decimal) else as_json(value)


def as_json(value: Any) -> str:
    """Like json.dumps, which cannot write a Decimal."""
    match value:
        case Decimal():
            return str(value) if _is_storable(value) else f'"{value}"'
        case list():
            return "[" + ", ".join(map(as_json, value)) + "]"
        case dict():
            return "{" + ", ".join(f"{as_json(key)}: {as_json(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
