"""A queryset must keep exactly the rows that SQL keeps, whether its conditions travel as `filter` or as `among`."""

import datetime as dt
import random
import uuid
from decimal import Decimal

from django.db import connection
from django.db.models import F, Q
from django.db.models.lookups import In
from django.test import TestCase

from news.models import Article, Author

NOON = dt.datetime(2020, 1, 2, 12, tzinfo=dt.UTC)
SAMPLES = {
    "year": [-1, 0, 7],
    "lang": ["", "ab", "B"],
    "price": [Decimal("1.00"), Decimal("1.01"), 3],
    "day": [dt.date(2020, 1, n) for n in (1, 2, 3)],
    "instant": [NOON, NOON + dt.timedelta(microseconds=1)],
    "token": [uuid.UUID(int=n) for n in (1, 2)],
    "author_id": [1, 2],
    "ratio": [0.1, 0.5],
    "labels": [[], ["a"], ["a", "b"], ["c"], [None]],
}


def comparisons(name):
    first, *_, last = SAMPLES[name]
    lookups = {"exact": first, "in": [first, last], "gt": first, "lte": last}
    return [Q(**{f"{name}__{lookup}": value}) for lookup, value in lookups.items()]


AS_FILTER = [
    *(each for name in list(SAMPLES)[:7] for each in comparisons(name)),
    Q(is_free=True),
    Q(is_free=False),
    Q(year__range=(0, 7)),
    Q(year="7"),
    Q(year__gte=0.5),
    Q(year=None),
    Q(author__isnull=False),
    Q(lang="abc"),
    Q(price=Decimal("1.005")),
    Q(day__gte="2020-01-02"),
    Q(labels__overlap=["b", "c"]),
    Q(labels__contains=["a"]),
    Q(labels__contains=["a", "b"]),
    Q(year__gt=-1, year__lt=7, lang="ab"),
    Q(year__gt=-5) & Q(year__gt=0),
]
AS_AMONG = [
    *comparisons("ratio"),
    Q(year__lt=10**6),
    Q(year__gt=F("views")),
    Q(lang__iexact="b"),
    Q(day__day=2),
    Q(labels=["a"]),
    Q(labels__isnull=True),
    Q(labels__contains=[]),
    Q(author__name="1"),
    Q(author__in=Author.objects.filter(name="2")),
    Q(year=0) ^ Q(is_free=True),
]


class Conditions(TestCase):
    @classmethod
    def setUpTestData(cls):
        dice = random.Random(4)
        Author.objects.bulk_create(Author(id=n, name=str(n)) for n in (1, 2))
        for n in range(60):
            values = {name: dice.choice([None, *values]) for name, values in SAMPLES.items()}
            Article.objects.create(title="fox " * (1 + n % 5), is_free=n % 3 == 0, views=n % 4, **values)
            if n == 40:
                connection.cursor().execute("select news.optimize()")

    def check(self, rows, is_filter):
        passing = set(rows.values_list("pk", flat=True))
        best = [pk for pk in Article.objects.search("fox").values_list("pk", flat=True) if pk in passing]
        found = rows.search("fox", top=3)
        self.assertEqual([row.pk for row in found], best[:3])
        self.assertEqual(rows.search("fox").count(), len(passing))
        self.assertEqual('"among"' not in str(found.query), is_filter)

    def test_each_condition_and_its_negation(self):
        for is_filter, conditions in ((True, AS_FILTER), (False, AS_AMONG)):
            for condition in conditions:
                with self.subTest(str(condition)):
                    self.check(Article.objects.filter(condition), is_filter)
                    if condition != Q(year__lt=10**6):  # Django itself sees that its negation passes only NULL.
                        self.check(Article.objects.exclude(condition), is_filter)

    def test_a_negation_that_does_not_let_null_pass(self):
        self.check(Article.objects.exclude(In(F("year"), [0, 7])), False)

    def test_conditions_past_the_limits_of_a_filter(self):
        deep = Q(year=0)
        for n in range(40):
            deep = ~deep & Q(year__lt=100 + n)
        self.check(Article.objects.filter(deep), False)
        self.check(Article.objects.filter(Q(*(Q(year=n) for n in range(1100)), _connector=Q.OR)), False)

    def test_random_trees(self):
        dice = random.Random(5)

        def tree(depth):
            if not depth:
                return dice.choice(AS_FILTER)
            left, right = tree(depth - 1), tree(dice.randrange(depth))
            return dice.choice([left | right, left & right, ~(left | right), ~left & right, ~(left & ~right)])

        for condition in (tree(3) for _ in range(60)):
            with self.subTest(str(condition)):
                self.check(Article.objects.filter(condition), True)
