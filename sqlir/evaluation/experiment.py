"""Runs models over topics. The database ranks, measures and tests; Python only carries the figures."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
import sqlalchemy as sa

from sqlir.callbacks import Note, Progress, ignore
from sqlir.compiler.templates import render
from sqlir.database import catalog, error_message
from sqlir.database.driver import raw_cursor
from sqlir.database.rankers import Ranker
from sqlir.definition import Definition
from sqlir.errors import SqlirError
from sqlir.evaluation.documents import current_source, find_id_column, id_expression
from sqlir.evaluation.outputs import RunFile, run_file, run_paths
from sqlir.evaluation.rankers import plan_rankers
from sqlir.evaluation.topics import Judgments, Topics, with_judged_ids
from sqlir.quoting import ident
from sqlir.segmenters import query_for

DEFAULT_MEASURES = ("MAP", "nDCG@10", "P@10", "R@100", "MRR")
MAX_DEPTH = 1_000_000


class Score(NamedTuple):
    """One model by one measure."""

    mean: float
    by_topic: dict[str, float]
    p: float | None
    """Of the paired t-test against the first model. None for that model, and for a single topic."""
    corrected_p: float | None
    """The same after Holm's correction for the number of models compared."""


Results = dict[str, dict[str, Score]]
"""By model as given, then by measure."""


def evaluate(
    engine: sa.Engine,
    index: str,
    topics: Topics,
    judgments: Judgments,
    models: Sequence[str] = ("bm25",),
    *,
    measures: Sequence[str] = DEFAULT_MEASURES,
    sweeps: Sequence[str] = (),
    depth: int = 1000,
    id_column: str | None = None,
    scope: str | None = None,
    runs: str | Path | None = None,
    note: Note = ignore,
    progress: Progress = ignore,
) -> Results:
    """Measure each model on every judged topic, in one read-only snapshot. `runs` is a folder for TREC run files."""
    if not 1 <= depth <= MAX_DEPTH:
        raise SqlirError(f"the depth is {depth}: it must be from 1 to {MAX_DEPTH:,}")
    if not models or not measures:
        raise SqlirError("there is nothing to evaluate: give at least one model and one measure")
    notes: list[str] = []  # They wait until nothing is left to refuse.
    topics = with_judged_ids(topics, judgments, notes.append)
    judgments = {topic: judgments[topic] for topic in (*topics, *judgments) if judgments.get(topic)}
    measures = list(dict.fromkeys(measures))

    snapshot = engine.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
    with snapshot.begin() as connection, raw_cursor(connection) as cursor:
        definition = catalog.read_definition(connection, index)
        rankers = plan_rankers(connection, index, models, sweeps)
        with _explained("--measure"):
            cursor.execute("select sqlir.measure_topic(null, null, null, null, $1::text[])", [measures])
        source = current_source(cursor, definition)
        column = find_id_column(cursor, definition, source, judgments, id_column, notes.append)
        experiment = _Experiment(cursor, definition, source, column, depth, measures, keeps_results=runs is not None)
        searches = [experiment.prepare(ranker, types, scope) for ranker, types in rankers]
        paths = {} if runs is None else run_paths(Path(runs), [search.label for search in searches])
        for message in notes:
            note(message)

        values: list[list[list[float]]] = []  # by model, topic and measure
        for search in searches:
            values.append([])
            with run_file(paths[search.label]) if paths else contextlib.nullcontext() as file:
                for topic, grades in judgments.items():
                    values[-1].append(experiment.measure(search, topic, topics.get(topic), grades, file))
                    progress(search.label, len(values[-1]), len(judgments))
        return _compare(cursor, [search.label for search in searches], measures, list(judgments), values)


class _Search(NamedTuple):
    label: str
    sql: str
    settings: dict[str, str]


@dataclass
class _Experiment:
    cursor: psycopg.RawCursor[Any]
    index: Definition
    source: str
    id_column: str | None
    depth: int
    measures: list[str]
    keeps_results: bool
    _segmented: dict[tuple[str, str], str] = field(default_factory=dict)

    def prepare(self, ranker: Ranker, types: Mapping[str, str], scope: str | None) -> _Search:
        settings = {"syntax": "plain"} if "syntax" in types else {}
        if scope is not None:
            if "scope" not in types:
                raise SqlirError(f"the index {self.index.name} has no scope: leave out --scope")
            settings["scope"] = scope
        settings |= ranker.settings
        if self.index.scope and "scope" not in settings:
            raise SqlirError(f"the index {self.index.name} is scoped by {self.index.scope.name}: give --scope")

        keys = [f"hit.key_{position}" for position, _ in enumerate(self.index.keys, 1)]
        sql = render(
            "client/evaluation/topic.sql",
            index=self.index.name,
            function=ranker.function,
            keys=self.index.keys,
            source=self.id_column and self.source,
            document=id_expression([f"source.{ident(self.id_column)}"] if self.id_column else keys),
            settings=settings,
            types=types,
            keep_results=self.keeps_results,
        )
        search = _Search(ranker.label, sql, settings)
        self.measure(search, "", None, {}, None)  # A bad setting of the last model should not wait for the others.
        return search

    def measure(
        self, search: _Search, topic: str, query: str | None, grades: Mapping[str, int], file: RunFile | None
    ) -> list[float]:
        if query and self.index.segmenter:
            query = self._segment(query, search.settings.get("syntax", "plain"))
        parameters = [query, self.depth, list(grades), list(grades.values()), self.measures, *search.settings.values()]
        with _explained(f"{search.label}, topic {topic}" if topic else search.label):
            # Binary floats arrive exact, whatever extra_float_digits says. A pooler may not carry prepared statements.
            [(values, documents, scores)] = self.cursor.execute(search.sql, parameters, binary=True, prepare=False)
        if file:
            file.write(topic, documents, scores)
        return list(values)

    def _segment(self, query: str, syntax: str) -> str:
        if (query, syntax) not in self._segmented:
            self._segmented[query, syntax] = query_for(self.index, query, syntax)
        return self._segmented[query, syntax]


@contextlib.contextmanager
def _explained(subject: str) -> Iterator[None]:
    """A bad value, a query's syntax or a limit is the user's to mend, and they need to know whose it is."""
    try:
        yield
    except (psycopg.DataError, psycopg.errors.SyntaxError, psycopg.errors.ProgramLimitExceeded) as error:
        raise SqlirError(f"{subject}: {error_message(error)}") from None


def _compare(
    cursor: psycopg.RawCursor[Any],
    labels: list[str],
    measures: list[str],
    topics: list[str],
    values: list[list[list[float]]],
) -> Results:
    by_measure = [list(zip(*by_topic, strict=True)) for by_topic in values]
    flat = [value for run in by_measure for by_topic in run for value in by_topic]
    rows = cursor.execute(render("client/evaluation/compare.sql"), [flat, len(measures), len(topics)], binary=True)
    results: Results = {label: {} for label in labels}
    for run, measure, mean, p, corrected_p in rows:
        by_topic = dict(zip(topics, by_measure[run][measure], strict=True))
        results[labels[run]][measures[measure]] = Score(mean, by_topic, p, corrected_p)
    return results
