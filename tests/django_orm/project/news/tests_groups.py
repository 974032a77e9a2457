from django.db import connection
from django.test import TestCase

import sqlir
from news.models import Article, Author, Note, site
from sqlir.django import SearchGroup


class Groups(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.ann, cls.bob = (Author.objects.create(name=name) for name in ("Ann", "Bob"))
        cls.storm = Article.objects.create(title="Storm", body="calm", year=2020)
        cls.calm = Article.objects.create(title="Calm", body="a storm far out at sea", year=2021)
        cls.note = Note.objects.create(owner=cls.ann, code="100%", text="storm warning")
        Note.objects.create(owner=cls.bob, code="b", text="storm")

    def test_instances_come_best_first_with_their_scores(self):
        with self.assertNumQueries(3):
            found = site.search("storm", scope=self.ann, model=sqlir.BM25())
        self.assertEqual(found, [self.storm, self.note, self.calm])
        with connection.cursor() as cursor:
            cursor.execute("select score from site.bm25('storm', scope => %s)", [self.ann.pk])
            scores = [score for (score,) in cursor.fetchall()]
        self.assertEqual([found[0].score, found[1].search_score, found[2].score], scores)
        self.assertEqual(found[1].score, 7)

    def test_querysets_and_filters_apply_before_top(self):
        options = {"scope": self.ann, "top": 1, "model": sqlir.BM25(k1=1)}
        later, none = Article.objects.filter(year__gt=2020), Note.objects.none()
        self.assertEqual(site.search("storm", querysets=[later], **options), [self.note])
        self.assertEqual(site.search("storm", querysets=[later, none], **options), [self.calm])
        self.assertEqual(site.search("storm", filter={"year": 2021}, **options), [self.calm])
        notes = Note.objects.filter(code__endswith="%")
        self.assertEqual(site.search("storm", querysets=[later, notes], **options), [self.note])

    def test_counts_facets_and_suggestions(self):
        self.assertEqual(site.count("storm", scope=self.bob), 3)
        self.assertEqual(site.facets("storm", "member", scope=self.bob), [("news", 2), ("own_notes", 1)])
        self.assertEqual(site.suggest("war", scope=self.ann), [("warning", 1)])

    async def test_it_can_be_awaited(self):
        self.assertEqual(await site.asearch("warning", scope=self.ann), [self.note])

    def test_mistakes_are_named(self):
        with self.assertRaisesMessage(sqlir.SqlirError, "different analyzers"):
            SearchGroup("wrong", [Article, (Note, "all_notes")])
        with self.assertRaisesMessage(sqlir.SqlirError, "news.Author is no member"):
            site.count("storm", scope=1, querysets=[Author.objects.all()])
