from django.contrib.postgres.fields import ArrayField
from django.db import models

from sqlir.django import SearchGroup, SearchIndex, SearchQuerySet


class Author(models.Model):
    name = models.TextField()


class Article(models.Model):
    title = models.CharField(max_length=100, db_column="Head line")
    body = models.TextField(default="")
    year = models.SmallIntegerField(null=True)
    lang = models.CharField(max_length=2, null=True, db_column="language")
    is_free = models.BooleanField(default=True)
    price = models.DecimalField(max_digits=5, decimal_places=2, null=True)
    day = models.DateField(null=True)
    instant = models.DateTimeField(null=True)
    token = models.UUIDField(null=True)
    ratio = models.FloatField(null=True)
    labels = ArrayField(models.TextField(), null=True)
    author = models.ForeignKey(Author, models.CASCADE, null=True, related_name="articles")
    readers = models.ManyToManyField(Author, related_name="+")
    views = models.IntegerField(default=0)

    objects = SearchQuerySet.as_manager()

    class Meta:
        ordering = ("-id",)
        indexes = (
            SearchIndex(
                name="news",
                fields=["title", "body"],
                weights={"title": 2},
                filters=["year", "lang", "is_free", "price", "day", "instant", "token", "ratio", "labels", "author"],
            ),
        )

    def __str__(self):
        return self.title


class Review(Article):
    stars = models.IntegerField(default=0)


class Story(Article):
    class Meta:
        proxy = True


class Link(models.Model):
    article = models.ForeignKey(Article, models.CASCADE)


class Note(models.Model):
    pk = models.CompositePrimaryKey("owner", "code")
    owner = models.ForeignKey(Author, models.CASCADE)
    code = models.CharField(max_length=5)
    text = models.TextField()
    score = models.IntegerField(default=7)

    objects = SearchQuerySet.as_manager()

    class Meta:
        indexes = (
            SearchIndex(name="own_notes", fields=["text"], scope="owner"),
            SearchIndex(name="all_notes", fields=["text"], analyzer="simple"),
        )


site = SearchGroup("site", [Article, (Note, "own_notes")])
