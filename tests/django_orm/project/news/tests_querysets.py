import functools
import pickle

from django.core.paginator import Paginator
from django.db import connection, transaction
from django.db.models import Count, Exists, F, Max, OuterRef, Prefetch, Q, Window
from django.db.models.functions import RowNumber
from django.template import Context, Template
from django.test import TestCase, TransactionTestCase
from django.test.utils import CaptureQueriesContext

import sqlir
from news.models import Article, Author, Note, Review, Story
from sqlir.django import SearchIndex

articles = Article.objects


def ids(rows):
    return [row.pk for row in rows]


def in_sql(call):
    with connection.cursor() as cursor:
        cursor.execute(f"select * from news.{call}")
        return cursor.fetchall()


class Searching(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.ann, cls.bob = (Author.objects.create(name=name) for name in ("Ann", "Bob"))
        for n in range(1, 21):
            articles.create(
                id=100 + n,
                title="Solar storm" if n % 5 == 0 else "Weather",
                body="storm " * (n % 4) + "calm " * (n % 7),
                year=2010 + n,
                lang="en" if n % 2 else "de",
                author=cls.ann if n % 3 else cls.bob,
                labels=["space"] + ["sun"] * (n % 2),
                is_free=n > 2,
                views=n,
            ).readers.set([cls.ann, cls.bob][: n % 3])
        cls.all = ids(articles.search("storm"))

    def statement(self, action):
        with CaptureQueriesContext(connection) as queries:
            result = action()
        [query] = queries
        return result, query["sql"]

    def test_boost_and_collapse_take_the_names_of_fields(self):
        boost = '{"author_id": {"weight": 9, "pivot": 1}}'
        expected = in_sql(f"search('storm', collapse => 'language', boost => '{boost}')")
        found = articles.search("storm", collapse="lang", boost={"author": {"weight": 9, "pivot": 1}})
        assert list(found.values_list("pk", "score")) == expected
        assert len(expected) == 2

    def test_rows_and_scores_are_those_of_sql(self):
        found = articles.search("solar storm", top=10, model=sqlir.BM25(k1=0.5), operator="and")
        expected = in_sql("bm25('solar storm', top => 10, k1 => 0.5, operator => 'and')")
        self.assertEqual([(row.pk, row.score) for row in found], expected)
        self.assertEqual(len(expected), 4)
        self.assertEqual(len(self.all), 16)
        self.assertEqual(ids(articles.search("title:storm").order_by("id")), [105, 110, 115, 120])

    def test_any_text_is_a_query(self):
        for text in (None, "", "\0", "100% 'sure' %s {x} \\ --", '"('):
            self.assertEqual(list(articles.search(text).with_snippet(text)), [])
            self.assertEqual(articles.search(text).count(), 0)

    def test_filters_before_search_apply_before_top_and_those_after_it_after(self):
        for condition in (Q(lang="de"), Q(views__gt=12), Q(author__name="Bob")):
            passing = [pk for pk in self.all if articles.filter(condition, pk=pk).exists()]
            self.assertEqual(ids(articles.filter(condition).search("storm", top=3)), passing[:3])
            after = [pk for pk in self.all[:3] if pk in passing]
            self.assertEqual(ids(articles.search("storm", top=3).filter(condition)), after)
            self.assertLess(len(after), 3)

    def test_a_related_manager_and_an_aggregate_restrict_too(self):
        bobs = set(ids(self.bob.articles.all()))
        self.assertEqual(ids(self.bob.articles.search("storm", top=2)), [pk for pk in self.all if pk in bobs][:2])
        popular = articles.annotate(n=Count("readers")).filter(n=2)
        self.assertEqual(ids(popular.search("storm", top=3)), [pk for pk in self.all if pk % 3 == 0][:3])
        by_language = articles.values("lang").annotate(n=Count("id")).search("solar", top=1)
        self.assertEqual([row["n"] for row in by_language], [1])

    def test_a_page_ranks_only_up_to_its_end_and_the_index_counts(self):
        pages = Paginator(articles.search("storm").select_related("author").with_snippet("storm"), 5)
        count, sql = self.statement(lambda: pages.count)
        self.assertEqual(count, 16)
        self.assertNotIn("news_article", sql)
        rows, sql = self.statement(lambda: ids(pages.page(2)))
        self.assertEqual(rows, self.all[5:10])
        self.assertIn('"top" => 10', sql)
        self.assertEqual([pk for page in pages for pk in ids(page)], self.all)

    def test_a_slice_of_matches_is_sorted_by_the_index_where_that_is_exact(self):
        articles.filter(id__in=[103, 107]).update(year=None, lang=None, author=None)
        quick = [("year", "id"), ("lang", "-is_free", "pk"), ("author_id", "year"), ("pk",)]
        slow = [("-year", "id"), ("year", "-id"), ("views",), ("author", "id"), ("labels", "id"), (F("year"), "id")]
        found = articles.matching("storm")
        cases = [(found.order_by(*order), order in quick) for order in quick + slow]
        cases += [
            (articles.filter(lang="en").matching("storm").order_by("year"), True),
            (articles.filter(views__gt=9).matching("storm").order_by("year"), False),
            (found.filter(lang="en").order_by("year"), False),
            (found.order_by("year", "id").reverse(), False),
            (found.order_by("is_free", "-is_free", "id"), False),
            (found, False),
        ]
        for rows, is_quick in cases:
            with self.subTest(order=rows.query.order_by):
                page, sql = self.statement(functools.partial(ids, rows[1:5]))
                self.assertEqual(page, ids(rows)[1:5])
                self.assertEqual('"top" => 5' in sql, is_quick)

    def test_a_slice_of_matches_follows_an_annotation_that_has_a_fields_name(self):
        rows = articles.matching("storm").values("id").annotate(year=-F("id")).order_by("year")
        self.assertEqual([row["id"] for row in rows[:2]], [120, 119])

    def test_every_slice_and_count_is_that_of_the_whole_list(self):
        found = articles.search("storm")
        for n, rows in enumerate(
            (
                found,
                found.filter(lang="de"),
                found.exclude(views__lt=9),
                found.filter(score__lt=found[2].score),
                found.order_by("views"),
                found.reverse(),
                found.distinct(),
                found.filter(readers__name="Ann"),
                found.values_list("id", "readers__name").order_by("-score", "id", "readers__name"),
                found.annotate(total=Window(Count("id"))).values_list("id", "total"),
                found.annotate(n=Count("readers")).values_list("id", "n"),
                found.annotate(score=-F("views")),
                found.search("calm"),
                found & articles.filter(lang="de"),
                articles.filter(lang="de") & articles.matching("storm"),
                articles.filter(readers__name__in=["Ann", "Bob"]).search("storm"),
                articles.filter(views__gt=3, lang="en").search("storm"),
                articles.filter(views__gt=3, lang="en").matching("storm"),
                articles.filter(lang="en").matching("storm"),
                articles.search("storm", top=3),
                articles.search("storm", model=sqlir.BM25RM3()),
            )
        ):
            with self.subTest(n):
                whole = list(rows.all())
                self.assertGreater(len(whole), 2)
                self.assertEqual(list(rows.all()[1:5]), whole[1:5])
                self.assertEqual((rows.all().count(), rows.all()[1:5].count()), (len(whole), len(whole[1:5])))
                self.assertEqual((rows.all().first(), rows.all().exists()), (whole[0], True))

    def test_querysets_combine_and_nest(self):
        solar, german = set(ids(articles.search("solar"))), set(ids(articles.filter(lang="de")))
        self.assertEqual(set(ids(articles.search("solar") | articles.filter(lang="de"))), solar | german)
        self.assertEqual(set(ids(articles.filter(lang="de") | articles.matching("solar"))), solar | german)
        either = articles.matching("solar") | articles.matching("-calm storm")
        self.assertEqual(set(ids(either)), solar | {107, 114})
        self.assertEqual(either.count(), 6)
        self.assertEqual(set(ids(articles.exclude(pk__in=articles.search("storm")[:3]))) & {*self.all}, {*self.all[3:]})
        self.assertEqual(articles.search("solar").union(articles.search("solar", top=1)).count(), 4)
        writers = Author.objects.filter(Exists(articles.search("title:solar -calm").filter(author=OuterRef("pk"))))
        self.assertEqual(list(writers), [])
        writers = Author.objects.filter(articles__in=articles.filter(year=2025).search("solar"))
        self.assertEqual(list(writers), [self.bob])
        ann = Author.objects.prefetch_related(Prefetch("articles", articles.search("solar"))).get(name="Ann")
        self.assertEqual(set(ids(ann.articles.all())), {105, 110, 120})

    def test_the_rest_of_the_queryset_api(self):
        found = articles.filter(views__gt=0).search("storm", top=4)
        best = found[0]
        self.assertEqual(found.aggregate(best=Max("score"))["best"], best.score)
        self.assertEqual(found.last().pk, self.all[3])
        self.assertEqual(found.only("title").get(pk=best.pk).score, best.score)
        self.assertEqual(ids(found.iterator()), self.all[:4])
        self.assertEqual(list(found.values("id", "score")[:1]), [{"id": best.pk, "score": best.score}])
        restored = articles.all()
        restored.query = pickle.loads(pickle.dumps(found.query))
        self.assertEqual(ids(restored), self.all[:4])
        with transaction.atomic():
            self.assertEqual(ids(articles.select_for_update().filter(views__gt=0).search("storm", top=2)), self.all[:2])
        self.assertEqual(found.update(lang="xx"), 4)
        self.assertEqual(set(ids(articles.filter(lang="xx"))), set(self.all[:4]))
        articles.search("solar").delete()
        self.assertEqual((articles.count(), articles.search("solar").count()), (16, 0))

    def test_empty_querysets_find_nothing(self):
        for rows in (articles.none(), articles.filter(pk__in=[]), articles.filter(year__in=[])):
            self.assertEqual((list(rows.search("storm")), rows.search("storm").count()), ([], 0))
            self.assertEqual(rows.facets("storm", "lang"), [])
        self.assertEqual((articles.none().suggest("s"), articles.none().did_you_mean("strom")), ([], None))
        self.assertEqual(list(Note.objects.none().search("x", index="own_notes")), [])

    def test_snippets_are_safe_in_templates(self):
        articles.create(title="x", body="<script>comet</script> & co")
        found = articles.search("comet")
        show = Template("{{ row.snippet }}").render
        html = "&lt;script&gt;<mark>comet</mark>&lt;/script&gt; &amp; co"
        self.assertEqual(show(Context({"row": found.with_snippet("comet").get()})), html)
        plain = found.with_snippet("comet", escape=False, start_mark="[", end_mark="]").get()
        self.assertEqual(show(Context({"row": plain})), "&lt;script&gt;[comet]&lt;/script&gt; &amp; co")
        both = found.with_snippet("comet", "a", field="title").with_snippet("comet", "b", field="body")
        self.assertEqual(both.values_list("a", "b").get(), ("x", html))

    def test_facets_have_the_fields_own_types(self):
        for rows in (articles.all(), articles.filter(year__gte=2015), articles.filter(views__lt=9)):
            for name in ("lang", "is_free", "author", "year", "views", "day"):
                counts = rows.matching("storm").values_list(name).annotate(n=Count("id")).order_by("-n", name)
                self.assertEqual(rows.facets("storm", name), list(counts))
        self.assertEqual(articles.facets("storm", "labels", top=2), [("space", 16), ("sun", 10)])
        self.assertEqual(articles.facets("solar", "year", ranges=[2020]), [("(,2020)", 1), ("[2020,)", 3)])

    def test_suggestions_never_show_words_of_rows_that_the_queryset_hides(self):
        self.assertEqual(articles.suggest("sol"), [("solar", 4)])
        self.assertEqual((articles.did_you_mean("sollar"), articles.did_you_mean("solar")), ("solar", None))
        self.assertEqual(articles.corrections("sollar"), [("sollar", "typo", "solar")])
        for rows in (articles.filter(lang="xx"), articles.filter(views=-1)):
            self.assertEqual((rows.suggest("sol"), rows.did_you_mean("sollar")), ([], None))

    def test_similar_rows(self):
        expected = [pk for pk, _ in in_sql("""similar_to(105, top => 3, filter => '{"language": "de"}')""")]
        self.assertEqual(ids(articles.filter(lang="de").similar_to(articles.get(pk=105), top=3)), expected)
        self.assertEqual(len(expected), 3)

    async def test_async(self):
        self.assertEqual([row.pk async for row in articles.search("storm", top=2)], self.all[:2])
        self.assertEqual(await articles.search("storm").acount(), 16)
        self.assertEqual(await articles.afacets("solar", "lang"), [("de", 2), ("en", 2)])
        self.assertEqual(await articles.asuggest("sol"), [("solar", 4)])
        self.assertEqual(await articles.adid_you_mean("sollar"), "solar")

    def test_children_and_proxies_use_their_parents_index(self):
        review = Review.objects.create(title="Long", body="storm " + "calm " * 50, lang="en", stars=3)
        self.assertEqual(list(Review.objects.search("storm", top=1)), [review])
        self.assertEqual(Review.objects.filter(lang="en", stars=3).search("storm").count(), 1)
        self.assertEqual(Review.objects.matching("storm").count(), 1)
        self.assertEqual(Review.objects.filter(lang="de").search("storm").count(), 0)
        self.assertEqual(ids(Story.objects.search("storm", top=2)), ids(articles.search("storm", top=2)))

    def test_scopes_composite_keys_and_several_indexes(self):
        for owner, code, text in ((self.ann, "a%'", "red fox"), (self.ann, "b", "red"), (self.bob, "a", "red foxes")):
            Note.objects.create(owner=owner, code=code, text=text)
        anns = Note.objects.filter(owner=self.ann)
        found = anns.search("red", index="own_notes").with_snippet("red", index="own_notes")
        self.assertEqual([(note.code, note.score) for note in found], [("b", 7), ("a%'", 7)])
        self.assertEqual((found[0].snippet, found.all().count()), ("<mark>red</mark>", 2))
        self.assertGreater(found[0].search_score, found[1].search_score)
        self.assertEqual(anns.filter(text__contains="x").search("red", index="own_notes", top=1).get().code, "a%'")
        self.assertEqual(Note.objects.search("fox", index="own_notes", scope=self.bob).get().code, "a")
        self.assertEqual(anns.search("fox", index="own_notes", scope=self.bob).count(), 0)
        self.assertEqual(anns.suggest("fo", index="own_notes"), [("fox", 1)])
        self.assertEqual(Note.objects.search("foxes", index="all_notes").count(), 1)
        self.assertEqual(anns.similar_to(found[1], index="own_notes").get().code, "b")

    def test_selecting_a_composite_key_keeps_the_order(self):
        ann, bob = self.ann.pk, self.bob.pk
        best_first = [(bob, "b"), (ann, "c"), (bob, "a"), (ann, "d")]
        for (owner, code), text in zip(best_first, ("red", "red fox", "red fox", "red old sly fox"), strict=True):
            Note.objects.create(owner_id=owner, code=code, text=text)
        found = Note.objects.search("red", index="all_notes")
        ranking = [(note.pk, note.search_score) for note in found]
        self.assertEqual([pk for pk, _ in ranking], best_first)
        pairs = found.values_list("pk", "search_score")
        self.assertEqual(list(pairs.all()), ranking)
        self.assertEqual(list(pairs.all()[1:3]), ranking[1:3])
        self.assertEqual(list(pairs.reverse()), ranking[::-1])
        self.assertEqual(list(pairs.distinct()), ranking)
        self.assertEqual(list(pairs.order_by("-search_score", "pk")), ranking)
        self.assertEqual(list(pairs.union(pairs).order_by("-search_score"))[::3], ranking[::3])
        self.assertEqual(list(pairs.annotate(n=Count("text"))), [(*pair, 1) for pair in ranking])
        for names in (["pk"], ["pk", "search_score"], ["search_score", "pk", "owner_id"], ["pk", "text", "code"]):
            self.assertEqual([row["pk"] for row in found.values(*names)], best_first)
        restored = Note.objects.all()
        restored.query = pickle.loads(pickle.dumps(pairs.query))
        self.assertEqual([row["pk"] for row in restored], best_first)

    def test_selecting_a_related_composite_key_keeps_the_order(self):
        for owner, code in ((self.ann, "b"), (self.bob, "a")):
            Note.objects.create(owner=owner, code=code, text="red")
        found = articles.search("storm")
        rows = found.values_list("author__note__pk", "score", "id")
        self.assertEqual([row[1:] for row in rows], list(found.values_list("score", "id")))

    def test_mistakes_get_a_clear_error(self):
        for message, mistake in {
            "several indexes: give index='own_notes' or": lambda: Note.objects.search("x"),
            "no index other": lambda: articles.search("x", index="other"),
            "filter(owner=...) first": lambda: Note.objects.search("x", index="own_notes"),
            "has no scope": lambda: articles.search("x", scope=1),
            "give an instance": lambda: articles.search("x", model="bm25"),
            "give a string": lambda: articles.search(F("title")),
            "0 or more": lambda: articles.search("x", top=-1),
            "readers is no column": lambda: articles.facets("x", "readers"),
            "filter the queryset instead": lambda: articles.search("x", filter={"year": 1}),
            "after a slice, a union": lambda: articles.all()[:3].search("x"),
            "filter on a window": lambda: articles.annotate(n=Window(RowNumber())).filter(n=1).search("x"),
            "names tags__name, but a filter": lambda: SearchIndex(name="x", fields=["title"], filters=["tags__name"]),
            "weights names body": lambda: SearchIndex(name="x", fields=["title"], weights={"body": 2}),
            "give a list": lambda: SearchIndex(name="x", fields=["title"], filters="year"),
        }.items():
            with self.subTest(message), self.assertRaisesMessage((sqlir.SqlirError, TypeError), message):
                mistake()


class Committing(TransactionTestCase):
    """The runner empties the tables between these, with TRUNCATE."""

    def test_one(self):
        articles.bulk_create(Article(title="comet") for _ in range(300))
        self.assertEqual(articles.search("comet").count(), 300)

    test_another = test_one
