"""Fields such as `tags__name`, through migrations in both directions."""

import shutil

from test_django_migrations import Site, found

from sqlir.database.lookup import index_names

MODELS = """
from django.db import models
from sqlir.django import SearchIndex, SearchQuerySet

class Writer(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.CharField(max_length=20)

class Tag(models.Model):
    name = models.CharField(max_length=21)

class Article(models.Model):
    title = models.TextField()
    author = models.ForeignKey(Writer, models.SET_NULL, null=True)
    tags = models.ManyToManyField(Tag)
    objects = SearchQuerySet.as_manager()
    class Meta:
        indexes = [SearchIndex(name="news", fields=["title", "author__name", "tags__name", "remarks__text"])]

class Remark(models.Model):
    article = models.ForeignKey(Article, models.CASCADE, related_name="remarks")
    text = models.TextField()
"""
USE = """
from news.models import *
article = Article.objects.create(title="Solar storm", author=Writer.objects.create(name="Ada"))
Article.objects.create(title="Another storm")
article.tags.add(Tag.objects.create(name="sky"))
article.remarks.create(text="What auroras")
Tag.objects.update(name="space")
assert list(Article.objects.search("storm ada tags__name:space aurora", operator="and")) == [article]
assert not Article.objects.matching("sky").exists()
"""


def test_the_life_of_related_fields(url, db, tmp_path):
    site = Site(tmp_path, url)
    site.models = MODELS
    site.change()
    site.manage("migrate")
    site.manage("shell", "--command", USE)
    db.execute("insert into news.synonyms values ('cosmos', 'space')")
    site.change(
        ("max_length=21", "max_length=200"),
        ("models.AutoField", "models.BigAutoField"),
        ("text = models", "body = models"),
        ("remarks__text", "remarks__body"),
        answers="y\n",
    )
    site.change(("max_length=20)", "max_length=99)"))
    site.manage("migrate")
    assert found(db, "cosmos AND ada AND remarks__body:aurora") == 1
    site.manage("migrate", "news", "0001")
    assert found(db, "cosmos AND ada AND remarks__text:aurora") == 1
    site.manage("migrate", "news", "zero")
    assert index_names(db) == []

    db.execute(site.manage("sqlmigrate", "news", "0001"))
    db.execute(
        "insert into news_writer values (1, 'Ada'); insert into news_article (title, author_id) values ('storm', 1)"
    )
    assert found(db, "storm AND ada") == 1


def test_a_mistyped_lookup_fails_the_system_check(url, tmp_path):
    site = Site(tmp_path, url)
    (tmp_path / "news" / "models.py").write_text(MODELS.replace("tags__name", "tags__nome"))
    assert "(sqlir.E001) tags__nome leads to no field from news.Article" in site.manage("check", fails=True)


def test_a_relation_from_another_app_completes_the_index(url, db, tmp_path):
    site = Site(tmp_path, url)
    own, remark = MODELS.split("class Remark")
    (tmp_path / "news" / "models.py").write_text(own)
    (tmp_path / "talk").mkdir()
    (tmp_path / "talk" / "__init__.py").touch()
    (tmp_path / "talk" / "models.py").write_text(f"from news.models import Article, models\nclass Remark{remark}")
    with (tmp_path / "settings.py").open("a") as settings:
        settings.write('INSTALLED_APPS += ["talk"]\n')
    site.manage("makemigrations", "news", "talk")
    site.manage("migrate")
    site.manage("shell", "--command", USE)
    site.manage("migrate", "talk", "zero")
    site.manage("migrate")
    assert (found(db, "ada"), found(db, "aurora")) == (1, 0)


def test_an_app_without_migrations_gets_the_index(url, db, tmp_path):
    site = Site(tmp_path, url)
    shutil.rmtree(tmp_path / "news" / "migrations")
    (tmp_path / "news" / "models.py").write_text(MODELS)
    site.manage("migrate", "--run-syncdb")
    assert index_names(db) == ["news"]
    site.manage("shell", "--command", USE)
