"""TREC run files and the precision-recall plot."""

import contextlib
import importlib.util
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from sqlir.errors import SqlirError
from sqlir.files.names import free_name
from sqlir.files.records import excerpt

RECALL_LEVELS = [level / 10 for level in range(11)]
CURVE_MEASURES = [f"IPrec@{level}" for level in RECALL_LEVELS]

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


class RunFile:
    def __init__(self, stream: TextIO, tag: str) -> None:
        self._stream, self._tag = stream, tag

    def write(self, topic: str, documents: Sequence[str], scores: Sequence[float]) -> None:
        for name in (topic, *documents):
            if name.split() != [name]:
                raise SqlirError(f"a TREC run file cannot hold the id {excerpt(name)}: use ids without spaces")
        for rank, (document, score) in enumerate(zip(documents, scores, strict=True), 1):
            self._stream.write(f"{topic} Q0 {document} {rank} {score!r} {self._tag}\n")


def run_paths(folder: Path, labels: Sequence[str]) -> dict[str, Path]:
    """A file for each model, named after it."""
    stems: dict[str, str] = {}
    for label in labels:
        stem = re.sub(r"[^a-z0-9_.=-]+", "_", label.lower()).strip("._")
        stems[label] = free_name(stem, set(stems.values()))
    return {label: folder / f"{stem}.run" for label, stem in stems.items()}


@contextlib.contextmanager
def run_file(path: Path) -> Iterator[RunFile]:
    """The file appears when it is whole: a part of a run would pass for a poor one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as stream:
            yield RunFile(stream, path.stem)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_plot(path: Path) -> None:
    """Fail before the work, not after it."""
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise SqlirError(f"{path} is no picture: end its name with {' or '.join(_PLOT_SUFFIXES)}")
    if not path.parent.is_dir():
        raise SqlirError(f"the folder {path.parent} does not exist: make it, or save the plot elsewhere")
    if importlib.util.find_spec("matplotlib") is None:
        raise SqlirError("a plot needs matplotlib: run pip install 'sqlir-pg[plot]'")


def save_plot(path: Path, curves: Mapping[str, Sequence[float]], title: str) -> None:
    """`curves` holds each model's mean precision at RECALL_LEVELS."""
    check_plot(path)
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.5), dpi=150)
    axes = figure.subplots()
    lines = [
        axes.plot(RECALL_LEVELS, curve, marker="os^vD"[position % 5], markersize=4, clip_on=False)[0]
        for position, curve in enumerate(curves.values())
    ]
    axes.set(xlabel="Recall", ylabel="Interpolated precision", xlim=(0, 1), ylim=(0, 1))
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    for text in axes.legend(lines, list(curves), loc="upper left", bbox_to_anchor=(1.02, 1)).get_texts():
        text.set_parse_math(False)
    figure.savefig(path, bbox_inches="tight")
