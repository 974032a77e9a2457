"""The options of `SearchIndex` that say how text is analysed, through a migration."""

from test_django_migrations import Site

MODELS = """
from django.db import models
from sqlir.django import SearchIndex, SearchQuerySet

class Article(models.Model):
    title = models.TextField()
    body = models.TextField(db_column="markup")
    locale = models.CharField(max_length=10, null=True, db_column="tongue")
    objects = SearchQuerySet.as_manager()
    class Meta:
        indexes = [SearchIndex(name="news", fields=["title", "body"], html=["body"], language_column="locale")]
"""
USE = """
from news.models import Article
create, search = Article.objects.create, Article.objects.search
tea = create(title="The <em> tag", body='<p class="intro">fresh <b>green</b> teas, caf&eacute;</p>')
houses = create(title="Häuser", body="<i>green</i>", locale="de-AT")

assert list(search('"fresh green tea" cafe', operator="and")) == [tea]
assert not search("intro").exists()
assert list(search("em")) == [tea]

assert list(search("haus")) == [houses]
assert set(search("green")) == {tea, houses}
assert list(search("green", language="de")) == [houses]
assert list(Article.objects.matching("green", language="en")) == [tea]
Article.objects.filter(pk=houses.pk).update(locale="en")
assert not search("haus").exists()
"""


def test_html_and_a_language_column(url, tmp_path):
    site = Site(tmp_path, url)
    site.models = MODELS
    site.change()
    site.manage("migrate")
    site.manage("makemigrations", "--check")
    site.manage("shell", "--command", USE)
