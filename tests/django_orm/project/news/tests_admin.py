from django.contrib.auth.models import User
from django.test import TestCase

from news.models import Article, Author

LIST = "/admin/news/article/"


class Admin(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.user = User.objects.create(username="root", is_staff=True, is_superuser=True)
        cls.ann = Author.objects.create(name="Ann")
        for title, year, lang in (
            ("solar storm", 3, "en"),
            ("a storm of solar wind", 1, "de"),
            ("a very long solar storm tale told", 2, "en"),
            ("solar", 4, "en"),
        ):
            Article.objects.create(title=title, year=year, lang=lang).readers.set([cls.ann] * (year > 1))

    def setUp(self):
        self.client.force_login(self.user)

    def years(self, **parameters):
        page = self.client.get(LIST, parameters)
        self.assertContains(page, 'id="searchbar"')
        return page.context["cl"].result_count, [row.year for row in page.context["cl"].result_list]

    def test_the_best_rows_come_first(self):
        self.assertEqual(self.years(q="storms solar"), (3, [3, 1]))
        self.assertEqual(self.years(q="storms solar", p=2), (3, [2]))
        self.assertEqual(self.years(q=" "), (4, [4, 2]))

    def test_filters_facets_and_a_chosen_order(self):
        self.assertEqual(self.years(q="storm", lang="en", _facets=1), (2, [3, 2]))
        self.assertEqual(self.years(q="storm", readers__id__exact=self.ann.pk), (2, [3, 2]))
        self.assertEqual(self.years(q="storm", o="2"), (3, [1, 2]))

    def test_a_query_past_a_limit_gets_a_message(self):
        for order in ({}, {"o": "2"}):
            page = self.client.get(LIST, {"q": "(" * 300 + "storm" + ")" * 300, **order})
            self.assertContains(page, "Cannot search: ")
            self.assertEqual(page.context["cl"].result_count, 0)

    def test_an_action_on_all_results(self):
        form = {"action": "delete_selected", "select_across": 1, "_selected_action": 0, "post": "yes"}
        self.client.post(f"{LIST}?q=storm", form)
        self.assertEqual([row.title for row in Article.objects.all()], ["solar"])

    def test_autocompletion(self):
        source = {"app_label": "news", "model_name": "link", "field_name": "article"}
        found = self.client.get("/admin/autocomplete/", source | {"term": "wind"}).json()["results"]
        self.assertEqual([each["text"] for each in found], ["a storm of solar wind"])
