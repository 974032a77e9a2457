"""A ranking under a condition that many rows pass gives what listing all of them would."""

import random
from unittest import mock

from django.test import TestCase

import sqlir
from news.models import Article, Author, Link, Note
from sqlir.database import shortlist


class ShortlistTests(TestCase):
    @classmethod
    def setUpTestData(cls):
        rng = random.Random(1)
        texts = [" ".join(rng.choices(["ant", "ant", "bee", "cat", "dog"], k=rng.randint(1, 9))) for _ in range(600)]
        articles = Article.objects.bulk_create(Article(title="", body=t, views=rng.randrange(100)) for t in texts)
        Link.objects.bulk_create(Link(article=article) for article in articles[::25] * 10)
        owner = Author.objects.create()
        Note.objects.bulk_create(Note(owner=owner, code=n, text=t, score=n % 100) for n, t in enumerate(texts))

    def assert_as_listed(self, queryset, score="score", **options):
        for model in (None, sqlir.BM25()):
            ranking = queryset.search("ant bee", model=model, **options).values_list(score, "pk")
            with mock.patch.object(shortlist, "_FEW_KEYS", 5):
                self.assertIn("sqlir_best", str(ranking[:10].query))
                self.assertEqual(list(ranking[:10]), list(ranking.all())[:10])

    def test_conditions_that_few_or_many_rows_pass(self):
        for below in (3, 10, 60):
            self.assert_as_listed(Article.objects.filter(views__lt=below))

    def test_a_composite_key(self):
        self.assert_as_listed(Note.objects.filter(score__lt=60), "search_score", index="all_notes")

    def test_a_row_that_a_join_repeats_counts_once(self):
        linked = Article.objects.filter(link__isnull=False)
        listed = list(linked.search("ant bee", model=sqlir.BM25()).distinct())[:10]
        with mock.patch.object(shortlist, "_FEW_KEYS", 5):
            self.assertEqual(list(linked.search("ant bee", model=sqlir.BM25(), top=10).distinct()), listed)
        self.assertEqual(len(listed), 10)
