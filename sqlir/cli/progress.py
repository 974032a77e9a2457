"""Shows how far a build has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STAGES = {"analysed": "Analysing", "stored": "Storing"}

# A smaller table is done before anyone would wonder.
_ROWS_WORTH_A_LINE = 50_000


@contextmanager
def build_progress() -> Iterator[Callable[[str, int], None]]:
    """A live line on a terminal. Elsewhere, such as in a deployment's log, a line now and then."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    logged = dict.fromkeys(_STAGES, 0)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Preparing")

        def report(stage: str, rows: int) -> None:
            line = f"{_STAGES[stage]}: {rows:,} rows"
            progress.update(task, description=line)
            if not console.is_terminal and rows >= logged[stage] + _ROWS_WORTH_A_LINE:
                logged[stage] = rows
                console.print(line, highlight=False)

        yield report
