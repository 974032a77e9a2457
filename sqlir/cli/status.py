"""Notes and progress of long commands. Both go to standard error, so that the output stays clean for pipes."""

import contextlib
import sys
import time
from collections import Counter
from collections.abc import Iterator

from sqlir.callbacks import Progress
from sqlir.cli.output import printable

_REFRESH_SECONDS = 0.1
# A smaller table is done before anyone would wonder.
_ROWS_WORTH_A_LINE = 50_000


def note(message: str) -> None:
    print("note:", printable(message), file=sys.stderr)


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """A live line on a terminal. Elsewhere, such as in a deployment's log, a line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bars

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[count]}")
    console = Console(stderr=True)
    with Bars(*columns, TimeElapsedColumn(), console=console, transient=True, disable=not console.is_terminal) as bar:
        shown, task, due = None, None, 0.0
        logged: Counter[str] = Counter()

        def report(stage: str, done: int, total: int | None) -> None:
            nonlocal shown, task, due
            if not console.is_terminal and done >= logged[stage] + _ROWS_WORTH_A_LINE:
                logged[stage] = done
                print(printable(f"{stage}: {done:,} rows"), file=sys.stderr)
            if stage == shown and time.monotonic() < due:
                return
            count = f"{done:,} of {total:,}" if total else f"{done:,}" if done else ""
            if task is not None and stage == shown:
                bar.update(task, completed=done, count=count)
            else:
                if task is not None:
                    bar.remove_task(task)
                task = bar.add_task(printable(stage), total=total, completed=done, count=count)
            shown, due = stage, time.monotonic() + _REFRESH_SECONDS

        yield report
