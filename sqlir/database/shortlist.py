"""`among` for a ranking under a condition that only the table can answer, without listing all rows that pass it.

Where many rows pass, a deeper ranking without the condition has enough of them. No other row can then be among the
best, so they do as `among`. Otherwise all keys are listed.
"""

from collections.abc import Mapping
from typing import Any

from sqlir.database.calls import key_columns
from sqlir.models import Search

# Listing up to this many keys costs about as much as the deeper ranking.
_FEW_KEYS = 10_000
# That goes so many times as deep, which is mostly enough if one row in seven passes.
_DEEPENING = 10
_MOST_NEEDED = 300


def deeper_top(function: str, arguments: Mapping[str, Any]) -> int | None:
    """The `top` of the deeper ranking for this call, or None if that cannot help."""
    top = arguments.get("top")
    if type(top) is not int or not 0 < top <= _MOST_NEEDED or arguments.get("collapse") is not None:
        return None
    # The scores of `search` depend on all the rows that its second stage reads.
    return _DEEPENING * (max(top, Search.DEPTH) if function == Search.name else top)


def keys(passing: str, ranking: str, top: str, key: str, key_count: int) -> str:
    """An array of keys. All but `key_count` is SQL, and `passing` and then `ranking` appear in it once.

    `passing` selects the key columns, in brackets. `ranking` is the deeper call, with that `top`. `key` makes one
    value of `calls.key_columns`.
    """
    names = ", ".join(key_columns(key_count))
    # A materialized query runs only as far as it is read, so the full list goes on where the look at its start ended.
    return f"""(
        WITH sqlir_passing ({names}) AS NOT MATERIALIZED {passing},
        sqlir_listed AS MATERIALIZED (SELECT {names} FROM sqlir_passing),
        sqlir_best ({names}) AS MATERIALIZED (SELECT * FROM {ranking}),
        sqlir_short AS (SELECT DISTINCT {names} FROM sqlir_passing WHERE ({names}) IN (SELECT {names} FROM sqlir_best))
        SELECT CASE
          WHEN NOT EXISTS (SELECT FROM sqlir_listed OFFSET {_FEW_KEYS}) THEN ARRAY(SELECT {key} FROM sqlir_listed)
          WHEN (SELECT count(*) FROM sqlir_best) < {top} OR (SELECT count(*) FROM sqlir_short) * {_DEEPENING} >= {top}
          THEN ARRAY(SELECT {key} FROM sqlir_short)
          ELSE ARRAY(SELECT {key} FROM sqlir_listed)
        END)"""
