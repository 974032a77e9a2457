"""Published figures, on the collections that take a few seconds. bench/effectiveness.py measures them all."""

import pytest

from sqlir.evaluation import evaluate, read_judgments, read_topics
from sqlir.loading import load


@pytest.mark.parametrize(
    ("name", "analyzer", "figures"),
    [
        (
            "cacm",
            "english",
            [
                ("bm25:k1=0.9,b=0.4", "MAP", 0.3123),
                ("lm_dirichlet", "MAP", 0.3265),
                ("bm25_rm3:k1=0.9,b=0.4", "MAP", 0.3648),
            ],
        ),
        ("cranfield", "english", [("bm25", "MAP", 0.296), ("bm25", "nDCG@10", 0.375)]),
    ],
)
def test_within_a_hundredth_of_the_reference(engine, shared, name, analyzer, figures):
    folder = shared / "collections" / name
    load(engine, name, [folder / "corpus.jsonl"], id_column="_id", fields=["text"], analyzer=analyzer)
    topics, judgments = read_topics(folder / "queries.jsonl"), read_judgments(folder / "qrels.tsv")
    results = evaluate(engine, name, topics, judgments, [model for model, _, _ in figures])
    for model, measure, reference in figures:
        assert results[model][measure].mean >= reference - 0.01
