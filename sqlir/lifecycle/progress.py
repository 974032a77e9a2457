"""A build is one statement, and tells how far it has come in notices."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from sqlir.callbacks import Progress

_STAGES = {"analysed": "analysing", "stored": "storing"}


@contextlib.contextmanager
def reporting(connection: sa.Connection, progress: Progress | None) -> Iterator[None]:
    """Passes the notices of builds on to `progress`. With one, the driver must be psycopg."""
    if progress is None:
        yield
        return

    driver: Any = connection.connection.driver_connection
    rows: Counter[str] = Counter()
    interruptions: list[KeyboardInterrupt] = []

    def report(notice: Any) -> None:
        try:
            if found := re.fullmatch(r"sqlir: (\w+) (\d+) more rows", notice.message_primary):
                rows[found[1]] += int(found[2])
                progress(_STAGES[found[1]], rows[found[1]], None)
        except KeyboardInterrupt as interruption:  # libpq calls this function, and would swallow it.
            interruptions.append(interruption)
            driver.cancel_safe()

    driver.add_notice_handler(report)
    try:
        yield
    finally:
        driver.remove_notice_handler(report)
        if interruptions:
            raise interruptions[0]
