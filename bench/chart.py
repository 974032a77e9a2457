"""Draws the README's chart from the table of peers in docs/benchmarks.md: `python -m bench.chart`."""

from pathlib import Path

import matplotlib.pyplot as plt

_DOCS = Path(__file__).parent.parent / "docs"
_SHOWN = ["top 10 by BM25, mean", "count of an OR", "top 10 of an AND", "top 10 of a phrase", "build"]
_COLOURS = ["#336791", "#e08a1e", "#7a7a7a"]
_BAR = 0.27


def main() -> None:
    lines = (_DOCS / "benchmarks.md").read_text("utf-8").splitlines()
    start = next(number for number, line in enumerate(lines) if line.startswith("| speed against"))
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in lines[start : lines.index("", start)]
    )
    speeds = {label: cells for label, *cells in rows}

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "sqlir", "font.family": "sans-serif"}
    figure, axes = plt.subplots(figsize=(7.5, 3.8), layout="constrained")
    for column, (peer, colour) in enumerate(zip(header[1:], _COLOURS, strict=True)):
        shown = {row: speeds[label][column] for row, label in enumerate(_SHOWN) if speeds[label][column]}
        places, widths = [row + (column - 1) * _BAR for row in shown], [float(speed) - 1 for speed in shown.values()]
        bars = axes.barh(places, widths, _BAR, left=1, color=colour, label=peer.replace("`", ""))
        axes.bar_label(bars, list(shown.values()), padding=3, fontsize=8)
    axes.set(xscale="log", xlim=(0.05, 100), xlabel="the peer's time over sqlir's: right of 1, sqlir is faster")
    axes.set_xticks([0.1, 1, 10, 100], ["0.1", "1", "10", "100"])
    axes.set_yticks(range(len(_SHOWN)), _SHOWN)
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(_DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
