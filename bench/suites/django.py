"""What Django adds to a search: building the queryset, compiling it, and making ten objects."""

from typing import Any

import django
from django.conf import settings
from django.db import connection, models

from bench.harness import Bench, Database
from bench.suites.orm import PLAIN
from bench.systems import SQLIR
from bench.timing import compare, statement, table
from sqlir import BM25
from sqlir.database import connection_parameters
from sqlir.django import SearchIndex, SearchQuerySet


def run(bench: Bench) -> None:
    settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres"}})
    django.setup()

    class Doc(models.Model):
        id = models.IntegerField(primary_key=True)
        source = models.TextField()
        body = models.TextField()

        class Meta:
            app_label, db_table = "bench", "docs"
            indexes = (SearchIndex(name="ix", fields=["body"]),)

    docs = SearchQuerySet.as_manager()
    docs.model = Doc
    small = bench.build(SQLIR, bench.lines(1000))
    _compare(bench, small, docs, "1,000 rows")
    bench.drop(small)
    _compare(bench, bench.indexed(SQLIR), docs, "the corpus")


def _compare(bench: Bench, database: Database, docs: Any, label: str) -> None:
    connection.settings_dict["OPTIONS"] = connection_parameters(database.url)
    model = BM25()

    def in_cursor(query: str) -> Any:
        with connection.cursor() as cursor:
            cursor.execute(PLAIN, {"q": query})
            return cursor.fetchall()

    def search(query: str) -> Any:
        return list(docs.search(query, top=10, model=model))

    def raw(query: str) -> Any:
        return list(docs.raw(PLAIN, {"q": query}))

    baselines = {"plain SQL": statement(database.db, PLAIN), "SQL in Django's cursor": [in_cursor], "raw()": [raw]}
    systems = baselines | {"queryset": [search]}
    results = compare(f"Top 10 with rows, through Django {django.__version__}, in {label}", systems, bench.queries)
    connection.close()
    rows = [[name, *(each["queryset"].mean - each[base].mean for base in baselines)] for name, each in results.items()]
    table("What the queryset adds to the mean", ["", *(f"ms over {base}" for base in baselines)], rows)
