"""A build is one statement, and tells how far it has come in notices."""

import contextlib
import re
import signal
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from psycopg.pq import TransactionStatus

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
    interrupted = threading.Event()

    def report(notice: Any) -> None:
        if interrupted.is_set():  # The first cancel came between two statements.
            driver.cancel_safe()
        elif found := re.fullmatch(r"sqlir: (\w+) (\d+) more rows", notice.message_primary):
            rows[found[1]] += int(found[2])
            progress(_STAGES[found[1]], rows[found[1]], None)

    driver.add_notice_handler(report)
    try:
        with _cancelling_on_interrupt(driver, interrupted):
            yield
    finally:
        driver.remove_notice_handler(report)


@contextlib.contextmanager
def _cancelling_on_interrupt(driver: Any, interrupted: threading.Event) -> Iterator[None]:
    """libpq would swallow a KeyboardInterrupt that is raised inside a notice handler, and the build would go on."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def interrupt(*_: object) -> None:
        if driver.closed or driver.info.transaction_status != TransactionStatus.ACTIVE:
            raise KeyboardInterrupt
        interrupted.set()
        driver.cancel_safe()

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if interrupted.is_set():
            raise KeyboardInterrupt
