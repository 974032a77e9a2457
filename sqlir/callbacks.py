"""How long work tells its caller what is going on."""

from collections.abc import Callable

Note = Callable[[str], object]
"""Takes a line that tells the user what was skipped, renamed or left as text."""

Progress = Callable[[str, int, int | None], object]
"""Takes a stage, how many rows or queries have passed it, and their total where that is known."""


def ignore(*_: object) -> None:
    """The callback for those who want none."""
