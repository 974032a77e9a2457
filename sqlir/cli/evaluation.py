"""Commands that measure models: eval and load-topics."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sqlir.cli.options import CsvOption, ScopeOption, UrlOption
from sqlir.cli.output import check_format, print_json, print_rows, printable
from sqlir.cli.status import note, progress_bar
from sqlir.errors import SqlirError

if TYPE_CHECKING:
    from sqlir.evaluation import Results, Score

app = typer.Typer()

_SIGNIFICANT = 0.05

_QUERIES = typer.Option(
    "--queries", metavar="FILE", help="Topics: BEIR's queries.jsonl, TREC's or SMART's form, or a table."
)
_QRELS = typer.Option("--qrels", metavar="FILE", help="Judgments: BEIR's qrels.tsv or TREC's qrels.")
_TopicPart = Annotated[str, typer.Option(metavar="PART", help="The query of a TREC topic: title, desc or narr.")]
_Encoding = Annotated[str, typer.Option(metavar="NAME", help="The files' encoding.")]


@app.command("eval")
def evaluate(
    index: str,
    queries: Annotated[Path | None, _QUERIES] = None,
    qrels: Annotated[Path | None, _QRELS] = None,
    saved: Annotated[
        str | None, typer.Option("--topics", metavar="NAME", help="In place of files: tables made by load-topics.")
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="MODEL", help="Such as bm25:k1=0.9,b=0.4. The first is the baseline."),
    ] = None,
    sweeps: Annotated[
        list[str] | None, typer.Option("--sweep", metavar="NAME=VALUES", help="Such as k1=0.9,1.2 or b=0:1:0.25.")
    ] = None,
    measures: Annotated[
        list[str] | None,
        typer.Option("--measure", metavar="NAME", help="Default: MAP, nDCG@10, P@10, R@100 and MRR."),
    ] = None,
    depth: Annotated[int, typer.Option(help="How many rows to rank for each query.")] = 1000,
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COL", help="The column that the judgments name. Default: the key.")
    ] = None,
    scope: ScopeOption = None,
    per_query: Annotated[bool, typer.Option("--per-query", help="Print each query's figures, not the means.")] = False,
    runs: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Write a TREC run file for each model.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a precision-recall plot.")] = None,
    topic_part: _TopicPart = "title",
    encoding: _Encoding = "utf-8",
    as_json: Annotated[bool, typer.Option("--json", help="Print an object of each model's measures.")] = False,
    as_csv: CsvOption = False,
    url: UrlOption = None,
) -> None:
    """Compare ranking models on queries with relevance judgments."""
    from sqlir import evaluation
    from sqlir.database import connect
    from sqlir.evaluation import outputs

    check_format(as_json, as_csv)
    if plot:
        outputs.check_plot(plot)
    engine = connect(url)
    if saved and not (queries or qrels):
        with engine.connect() as connection:
            topics, judgments = evaluation.fetch_topics(connection, saved)
    elif queries and qrels and not saved:
        topics = evaluation.read_topics(queries, topic_part, encoding)
        judgments = evaluation.read_judgments(qrels, encoding)
    else:
        raise SqlirError("eval needs topics and judgments: give --queries and --qrels, or else --topics")

    shown = list(dict.fromkeys(measures or evaluation.DEFAULT_MEASURES))
    with progress_bar() as progress:
        results = evaluation.evaluate(
            engine,
            index,
            topics,
            judgments,
            models or ["bm25"],
            measures=shown + (outputs.CURVE_MEASURES if plot else []),
            sweeps=sweeps or (),
            depth=depth,
            id_column=id_column,
            scope=scope,
            runs=runs,
            note=note,
            progress=progress,
        )
    if per_query:
        _print_by_topic(results, shown, as_json, as_csv)
    elif as_json or as_csv:
        _print_means(results, shown, as_json)
    else:
        _print_comparison(results, shown, bool(sweeps))
    if plot:
        curves = {model: [scores[name].mean for name in outputs.CURVE_MEASURES] for model, scores in results.items()}
        outputs.save_plot(plot, curves, index)


@app.command("load-topics")
def load_topics(
    name: str,
    queries: Annotated[Path, _QUERIES],
    qrels: Annotated[Path, _QRELS],
    topic_part: _TopicPart = "title",
    encoding: _Encoding = "utf-8",
    url: UrlOption = None,
) -> None:
    """Make the tables NAME_topics and NAME_judgments, to evaluate from SQL."""
    from sqlir.database import connect
    from sqlir.evaluation import read_judgments, read_topics, save_topics
    from sqlir.evaluation.tables import table_names

    topics, judgments = read_topics(queries, topic_part, encoding), read_judgments(qrels, encoding)
    with connect(url).begin() as connection:
        save_topics(connection, name, topics, judgments, note)
    topics_table, judgments_table = map(printable, table_names(name))
    count = sum(map(len, judgments.values()))
    print(f"Loaded {len(topics):,} topics into {topics_table} and {count:,} judgments into {judgments_table}.")


def _print_by_topic(results: "Results", measures: list[str], as_json: bool, as_csv: bool) -> None:
    figures = {
        model: {
            topic: {name: scores[name].by_topic[topic] for name in measures} for topic in scores[measures[0]].by_topic
        }
        for model, scores in results.items()
    }
    if as_json:
        print_json(figures)
    else:
        rows = ((model, topic, *row.values()) for model, topics in figures.items() for topic, row in topics.items())
        print_rows(["model", "topic", *measures], rows, as_csv=as_csv)


def _print_means(results: "Results", measures: list[str], as_json: bool) -> None:
    figures: dict[str, dict[str, float]] = {}
    for model, scores in results.items():
        figures[model] = {name: scores[name].mean for name in measures}
        figures[model] |= {f"p({name})": p for name in measures if (p := scores[name].p) is not None}
    if as_json:
        print_json(figures)
    else:
        columns = list(dict.fromkeys(name for row in figures.values() for name in row))
        print_rows(
            ["model", *columns], ([model, *map(row.get, columns)] for model, row in figures.items()), as_csv=True
        )


def _print_comparison(results: "Results", measures: list[str], is_sweep: bool) -> None:
    baseline = next(iter(results))
    topics = len(results[baseline][measures[0]].by_topic)
    print_rows(
        ["model", *measures],
        ([model, *(scores[name].mean for name in measures)] for model, scores in results.items()),
        title=f"Mean of {topics:,} queries" if topics > 1 else "One query",
    )
    if len(results) > 1 and topics > 1:
        print()
        others = (model for model in results if model != baseline)
        print_rows(
            ["model", *measures],
            (
                [model, *(_verdict(results[model][name], results[baseline][name]) for name in measures)]
                for model in others
            ),
            title=f"p of a paired t-test against {baseline}",
        )
        print(f"\nBetter or worse: p < {_SIGNIFICANT} after Holm's correction for the number of models.")
    if is_sweep:
        best = max(results, key=lambda model: results[model][measures[0]].mean)
        print(printable(f"Highest {measures[0]}: {best}. Confirm it on other queries than those that chose it."))


def _verdict(score: "Score", baseline: "Score") -> str:
    assert score.p is not None and score.corrected_p is not None
    p = f"{score.p:.4f}" if score.p >= 0.0001 else "<0.0001"
    return p if score.corrected_p >= _SIGNIFICANT else f"{p} {'better' if score.mean > baseline.mean else 'worse'}"
