"""Slices of matches, in orders that the index must leave to SQL."""

from test_django_migrations import Site

MODELS = """
from django.db import models
from sqlir.django import SearchIndex, SearchQuerySet

class Article(models.Model):
    title = models.TextField()
    year = models.IntegerField(null=True)
    decade = models.GeneratedField(expression=models.F("year") / 10, output_field=year, db_persist=True)
    objects = SearchQuerySet.as_manager()
    class Meta:
        indexes = [SearchIndex(name="news", fields=["title"], filters=["decade"])]
"""
USE = """
from news.models import Article
for year in (1990, None, 2020):
    Article.objects.create(title="storm", year=year)
assert [row.year for row in Article.objects.matching("storm").order_by("-decade")[:2]] == [None, 2020]
"""


def test_a_generated_columns_nulls_come_first_when_descending(url, tmp_path):
    site = Site(tmp_path, url)
    site.models = MODELS
    site.change()
    site.manage("migrate")
    site.manage("shell", "--command", USE)
