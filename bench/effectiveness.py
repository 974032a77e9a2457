"""Measures every model on every test collection, and prints the tables of docs/effectiveness.md.

Run it as `python -m bench.effectiveness`. The collections are in BEIR's layout, in ../shared/collections.
"""

import argparse
import contextlib
import secrets
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
from psycopg.conninfo import make_conninfo

from sqlir.cli.status import note, progress_bar
from sqlir.database import connect, connection_parameters
from sqlir.database.rankers import ranking_functions
from sqlir.embedded import Server
from sqlir.errors import SqlirError
from sqlir.evaluation import Results, evaluate, read_judgments, read_topics
from sqlir.loading import load

MEASURES = ("nDCG@10", "MAP")
TOLERANCE = 0.01
MOST_LOSS = 0.005
"""The share of bm25's nDCG@10 by which search may fall behind on any collection."""


class Reference(NamedTuple):
    model: str
    measure: str
    value: float
    source: str


class Collection(NamedTuple):
    fields: tuple[str, ...]
    analyzer: str
    references: tuple[Reference, ...]
    segmenter: str | None = None
    every: int = 1
    """The table of all models takes one query in so many. The other tables take all."""


COLLECTIONS = {
    "cacm": Collection(
        ("text",),
        "english",
        (
            Reference("bm25:k1=0.9,b=0.4", "MAP", 0.3123, "Anserini"),
            Reference("lm_dirichlet", "MAP", 0.3265, "Anserini"),
            Reference("bm25_rm3:k1=0.9,b=0.4", "MAP", 0.3648, "Anserini"),
        ),
    ),
    "cranfield": Collection(
        ("text",),
        "english",
        (
            Reference("bm25", "MAP", 0.296, "a plain BM25 in Python"),
            Reference("bm25", "nDCG@10", 0.375, "a plain BM25 in Python"),
        ),
    ),
    "scifact": Collection(
        ("title", "text"), "english", (Reference("bm25:k1=0.9,b=0.4", "nDCG@10", 0.6789, "Anserini"),)
    ),
    "jsquad": Collection(
        ("title", "text"),
        "simple",
        (Reference("bm25", "nDCG@10", 0.944, "a plain BM25 in Python"),),
        "japanese",
        every=10,
    ),
    "xquad-vi": Collection(("text",), "simple", (Reference("bm25", "nDCG@10", 0.9579, "MTEB"),), "vietnamese"),
}


def load_collection(engine: sa.Engine, folder: Path, segmented: bool = False) -> str:
    """Gives the index's name."""
    collection = COLLECTIONS[folder.name]
    index = folder.name + "_words" * segmented
    analysis = {"segmenter": collection.segmenter} if segmented else {"analyzer": collection.analyzer}
    load(engine, index, [folder / "corpus.jsonl"], id_column="_id", fields=collection.fields, **analysis)
    return index


def measure(engine: sa.Engine, index: str, folder: Path, models: Sequence[str], every: int = 1) -> Results:
    topics, judgments = read_topics(folder / "queries.jsonl"), read_judgments(folder / "qrels.tsv")
    judgments = dict(list(judgments.items())[::every])
    with progress_bar() as progress:
        return evaluate(
            engine,
            index,
            topics,
            judgments,
            models,
            measures=MEASURES,
            progress=lambda model, done, total: progress(f"{index} {model}", done, total),
        )


def report(engine: sa.Engine, folders: Sequence[Path], only_models: Sequence[str]) -> bool:
    """Print the tables. Gives whether every reference figure was reached."""
    results: dict[str, Results] = {}
    models: list[str] = []
    references, segmenters, is_reached = [], [], True
    for folder in folders:
        name, collection = folder.name, COLLECTIONS[folder.name]
        index = load_collection(engine, folder)
        with engine.connect() as connection:
            offered = ranking_functions(connection, index)
        models = list(dict.fromkeys(["bm25", *(only_models or offered)]))
        checked = [each for each in collection.references if each.model.partition(":")[0] in models]
        results[name] = measure(engine, index, folder, models, collection.every)
        complete = measure(engine, index, folder, [each.model for each in checked])
        for model, figure, value, source in checked:
            ours = complete[model][figure].mean
            is_reached &= ours >= value - TOLERANCE
            references.append([name, f"`{model}`", figure, f"{ours:.4f}", f"{value:g}", f"{ours - value:+.4f}", source])
        if collection.segmenter:
            segmenters += _segmenter_rows(engine, folder, index, complete)

    _print_table(
        "nDCG@10 / MAP",
        [
            "model",
            *(name + f" (1 query in {COLLECTIONS[name].every})" * (COLLECTIONS[name].every > 1) for name in results),
        ],
        ([f"`{model}`", *(_cell(scores, model) for scores in results.values())] for model in models),
    )
    if "search" in models:
        gains = [scores["search"]["nDCG@10"].mean / scores["bm25"]["nDCG@10"].mean - 1 for scores in results.values()]
        _print_table("nDCG@10 of search over bm25's", list(results), [[f"{gain:+.1%}" for gain in gains]])
        is_reached &= min(gains) >= -MOST_LOSS
    _print_table("References", ["collection", "model", "measure", "sqlir", "reference", "difference", "by"], references)
    _print_table("Segmenters, with bm25", ["collection", "terms", "vocabulary", *MEASURES], segmenters)
    return is_reached


def _segmenter_rows(engine: sa.Engine, folder: Path, index: str, results: Results) -> list[list[str]]:
    try:
        segmented = load_collection(engine, folder, segmented=True)
    except SqlirError as error:
        note(f"skipped: {error}")
        return []
    rows = []
    for label, name, scores in (
        ("`--analyzer simple`", index, results),
        (
            f"`--segmenter {COLLECTIONS[folder.name].segmenter}`",
            segmented,
            measure(engine, segmented, folder, ["bm25"]),
        ),
    ):
        with engine.connect() as connection:
            terms = connection.scalar(sa.select(sa.table("stats", sa.column("terms"), schema=name)))
        rows.append([folder.name, label, f"{terms:,}", *(f"{scores['bm25'][each].mean:.4f}" for each in MEASURES)])
    return rows


def _cell(results: Results, model: str) -> str:
    """An arrow marks a significant difference from bm25."""
    figures = []
    for name, score in results[model].items():
        is_significant = score.corrected_p is not None and score.corrected_p < 0.05
        arrow = "↑" if score.mean > results["bm25"][name].mean else "↓"
        figures.append(f"{score.mean:.3f}{arrow * is_significant}")
    return " / ".join(figures)


def _print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(row)} |")


@contextlib.contextmanager
def _scratch_database(url: str | None) -> Iterator[sa.Engine]:
    with contextlib.ExitStack() as stack:
        if url is None:
            home = stack.enter_context(tempfile.TemporaryDirectory())
            url = stack.enter_context(Server(Path(home), {"fsync": "off"})).url()
        name = f"sqlir_effectiveness_{secrets.token_hex(4)}"
        admin = stack.enter_context(connect(url).execution_options(isolation_level="AUTOCOMMIT").connect())
        admin.exec_driver_sql(f"create database {name} template template0 encoding 'UTF8'")
        stack.callback(admin.exec_driver_sql, f"drop database {name} with (force)")
        yield connect(make_conninfo("", **connection_parameters(url) | {"dbname": name}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "collections")
    parser.add_argument("--collection", action="append", choices=COLLECTIONS, help="default: all")
    parser.add_argument("--model", action="append", default=[], help="default: all that an index offers")
    parser.add_argument("--url", help="a server on which to make a scratch database; default: a throw-away server")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        note(f"skipped: the test collections are not in {arguments.folder}")
        return
    with _scratch_database(arguments.url) as engine:
        if not report(
            engine, [arguments.folder / name for name in arguments.collection or COLLECTIONS], arguments.model
        ):
            sys.exit(f"A figure is more than {TOLERANCE} below its reference, or search is behind bm25.")


if __name__ == "__main__":
    main()
