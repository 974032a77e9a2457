"""The kind of a single value: the narrowest PostgreSQL type that loses nothing of it."""

import datetime
import enum
import re
from typing import Any

import msgspec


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
_ENCODER = msgspec.json.Encoder(decimal_format="number", enc_hook=str)


def kind_of(value: Any, typed: bool) -> Kind:
    """In a `typed` format, a string is never a number or a boolean."""
    if isinstance(value, (list, dict)):
        return Kind.TEXTS if isinstance(value, list) and all(isinstance(part, str) for part in value) else Kind.JSON
    text = str(value).strip()
    if not (typed and isinstance(value, str)):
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


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)


def as_json(value: Any) -> str:
    return _ENCODER.encode(value).decode()
