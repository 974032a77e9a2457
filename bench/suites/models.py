"""Every model's top 10 beside BM25's, and the rankings that build on one."""

import random

from bench.harness import Bench
from bench.systems import SQLIR
from bench.timing import compare, statement
from sqlir.models import MODELS

_VARIANTS = {
    "okapi": ["length => 'bytes'"],
    "pivoted": ["length => 'bytes'"],
    "tfidf": ["weighting => 'tf'", "similarity => 'dot'"],
}


def run(bench: Bench) -> None:
    db = bench.indexed(SQLIR).db
    rankings = {}
    for model in MODELS:
        rankings[model] = statement(db, f"select * from ix.{model}(%(q)s, top => 10)")
        for variant in _VARIANTS.get(model, ()):
            rankings[f"{model}, {variant}"] = statement(db, f"select * from ix.{model}(%(q)s, top => 10, {variant})")
    compare("Top 10 of each model", rankings, bench.fewer_queries(2))

    first, second = (f"array(select id from ix.{model}(%(q)s, top => 100))" for model in ("bm25", "lm_dirichlet"))
    fusion = {
        "two rankings of 100": statement(db, f"select {first}, {second}"),
        "the same, fused": statement(db, f"select * from ix.fuse({first}, {second}, top => 10)"),
    }
    compare("Fusion", fusion, bench.fewer_queries(2))

    keys = random.Random(1).sample([key for (key,) in db.execute("select id from docs")], len(bench.queries["web"]))
    similar = {
        "similar_to": statement(db, "select * from ix.similar_to(%(q)s, top => 10)"),
        "bm25 of the row's text": statement(
            db, "select * from ix.bm25((select body from docs where id = %(q)s), top => 10, syntax => 'plain')"
        ),
    }
    compare("Similar rows", similar, {"random rows": keys})
