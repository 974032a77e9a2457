"""Times several systems on the same inputs, in turns, and prints them side by side."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import psycopg

Action = Callable[[Any], object]

# Each system runs this many inputs in a row. Single turns would time little but the others' use of the CPU's caches.
_TURN = 10


class Timing(NamedTuple):
    """In milliseconds."""

    mean: float
    p50: float
    p95: float


def statement(db: psycopg.Connection[Any], sql: str) -> list[Action]:
    """The forms in which a client can run `sql` with `%(q)s` as its input: prepared, and planned each time."""

    def form(prepare: bool) -> Action:
        return lambda q: db.execute(sql, {"q": q}, prepare=prepare).fetchall()

    return [form(True), form(False)]


def seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def measure(
    systems: Mapping[str, Action | Sequence[Action]], inputs: Sequence[Any], *, warm: bool = True
) -> dict[str, Timing]:
    """A system that comes in several forms runs in its fastest. `warm` first runs every input once, untimed."""
    actions = {name: forms if callable(forms) else _fastest(forms, inputs[:6]) for name, forms in systems.items()}
    for action in actions.values() if warm else ():
        for each in inputs:
            action(each)
    samples: dict[str, list[float]] = {name: [] for name in actions}
    for start in range(0, len(inputs), _TURN):
        for name, action in actions.items():
            samples[name] += [1000 * seconds(action, each) for each in inputs[start : start + _TURN]]
    return {name: _summary(times) for name, times in samples.items()}


def compare(
    title: str,
    systems: Mapping[str, Action | Sequence[Action]],
    input_sets: Mapping[str, Sequence[Any]],
    *,
    warm: bool = True,
) -> dict[str, dict[str, Timing]]:
    """Measure and print. Ratios are another system's time over the first one's: above 1, the first is faster."""
    results = {label: measure(systems, inputs, warm=warm) for label, inputs in input_sets.items()}
    report(title, results)
    return results


def report(title: str, results: Mapping[str, Mapping[str, Timing]]) -> None:
    names = list(next(iter(results.values())))
    rows = []
    for name in names:
        cells = ["{:.2f} / {:.2f} / {:.2f}".format(*timings[name]) for timings in results.values()]
        ratios = [
            statistics.geometric_mean(timings[name][i] / timings[names[0]][i] for timings in results.values())
            for i in range(len(Timing._fields))
        ]
        rows.append([name, *cells, "{:.2f} / {:.2f} / {:.2f}".format(*ratios)])
    table(f"{title} (ms: mean / p50 / p95)", ["", *results, f"over {names[0]}"], rows)


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """In Markdown."""
    lines = [list(header), *([f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n### {title}\n")
    for line in lines:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) + " |", flush=True)


def _fastest(forms: Sequence[Action], inputs: Sequence[Any]) -> Action:
    totals = {form: sum(seconds(form, each) for each in inputs) for _ in ("cold", "warm") for form in forms}
    return min(totals, key=totals.__getitem__)


def _summary(times: list[float]) -> Timing:
    ordered = sorted(times)
    return Timing(statistics.fmean(times), statistics.median(times), ordered[int(0.95 * (len(times) - 1))])
