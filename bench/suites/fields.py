"""Prefix, fuzzy and field queries on the catalogue: four fields against the same text in one, and against no top."""

import random
import re

from bench import catalogue
from bench.harness import Bench
from bench.suites.browsing import indexed_catalogue
from bench.systems import SQLIR
from bench.timing import compare, statement
from sqlir import lifecycle
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field


def run(bench: Bench) -> None:
    four, one = indexed_catalogue(bench, SQLIR), bench.database()
    catalogue.load(one.db, bench.rows)
    one.db.execute(
        "update packages set summary = concat_ws(' ', name, summary, description, array_to_string(tags, ' '))"
    )
    lifecycle.create(connect(one.url), Request("ix", "packages", [Field("summary")]))
    one.db.execute("vacuum analyze")

    rng = random.Random(1)
    occurrences = [word for each in catalogue.packages() for word in re.findall("[a-z]{5,}", each.summary)]
    words = rng.sample(occurrences, len(bench.queries["web"]))
    queries = {
        "word": words,
        "prefix": [f"{word[:4]}*" for word in words],
        "fuzzy": [f"{word}~1" for word in words],
        "field": [f"summary:{word}" for word in words],
    }
    systems = {
        "one field": statement(one.db, "select * from ix.bm25(%(q)s, top => 10)"),
        "four fields": statement(four.db, "select * from ix.bm25(%(q)s, top => 10)"),
        "four fields, every match": statement(four.db, "select count(*) from ix.bm25(%(q)s)"),
    }
    compare("Top 10 of the catalogue", systems, queries)

    terms = "select term from ix.vocabulary where df between 200 and 500 order by md5(term) limit 20"
    forms = {"every match": "select * from ix.match(%(q)s)", "top 10": "select * from ix.match(%(q)s, top => 10)"}
    few = {"a few hundred matches": [term for (term,) in four.db.execute(terms)]}
    compare("The catalogue's matches", {name: statement(four.db, sql) for name, sql in forms.items()}, few)
