"""What makemigrations writes, and what it does to a database in both directions."""

import shutil

import psycopg
import pytest
from django_project import Project

from sqlir.database.lookup import index_names

MODELS = """
from django.db import models
from sqlir.django import SearchIndex
from sqlir.models import Model

class Overlap(Model):
    name = "overlap"
    def term_score(self, s):
        return s.tf

class Author(models.Model):
    id = models.AutoField(primary_key=True)

class Article(models.Model):
    title = models.CharField(max_length=20)
    body = models.TextField(default="")
    year = models.SmallIntegerField(default=2020)
    author = models.ForeignKey(Author, models.CASCADE, null=True)
    class Meta:
        indexes = [SearchIndex(name="news", fields=["title", "body"], filters=["year", "author"])]
"""


class Site(Project):
    def __init__(self, folder, url, **options):
        super().__init__(folder, url, is_blank=True, **options)
        self.models = MODELS

    def change(self, *replacements, answers=""):
        """Edits models.py, and gives the migration that Django writes for it."""
        for old, new in replacements:
            assert old in self.models
            self.models = self.models.replace(old, new)
        (self.folder / "news" / "models.py").write_text(self.models)
        shutil.rmtree(self.folder / "news" / "__pycache__", ignore_errors=True)
        self.manage("makemigrations", "news", answers=answers)
        return max((self.folder / "news" / "migrations").glob("0*.py"))


@pytest.fixture
def site(url, db, tmp_path):
    """Migrated once, with a row and a synonym."""
    site = Site(tmp_path, url)
    site.change()
    site.manage("migrate")
    db.execute("insert into news_article (title, body, year) values ('Solar storm', 'wind', 2020)")
    db.execute("insert into news.synonyms values ('gale', 'storm')")
    return site


def found(db, query="gale", index="news", arguments=""):
    return db.execute(f"select count(*) from {index}.bm25(%s{arguments})", [query]).fetchone()[0]


def storage(db):
    """Changes when the index is built again."""
    return db.execute("select 'sqlir_store_news.state'::regclass::oid").fetchone()[0]


def test_the_first_migration_is_short_installs_sqlir_and_can_be_undone(empty_url, tmp_path):
    site = Site(tmp_path, empty_url)
    written = "".join(site.change().read_text().replace('"', "'").split()).replace(",)", ")")
    assert "sqlir.django.SearchIndex(fields=['title','body'],filters=['year','author'],name='news')" in written
    site.manage("migrate")
    assert "No changes" in site.manage("makemigrations", "--check")
    with psycopg.connect(empty_url, autocommit=True) as db:
        assert index_names(db) == ["news"]
        assert "news_article" in site.manage("sqlir", "list", "--json")
        assert "there is no index other" in site.manage("sqlir", "search", "other", "x", fails=True)
        site.manage("migrate", "news", "zero")
        assert index_names(db) == []


def test_retyping_indexed_columns_just_migrates_both_ways(site, db):
    db.execute("create view best as select id from news.bm25('gale')")
    migration = site.change(
        ("max_length=20", "max_length=200"),
        ("SmallIntegerField", "BigIntegerField"),
        ("models.AutoField", "models.BigAutoField"),  # of the table that a filter refers to
    )
    assert "sqlir" not in migration.read_text()
    site.manage("migrate")
    db.execute("insert into news_article (title, body, year) values (repeat('storm ', 30), '', 1e10)")
    assert (found(db), found(db, arguments=""", filter => '{"year": 10000000000}'""")) == (2, 1)
    db.execute("delete from news_article where year > 2020")
    site.manage("migrate", "news", "0001")
    assert db.execute("select count(*) from best").fetchone() == (1,)


def test_a_failed_retyping_leaves_the_index_working(site, db):
    migration = site.change(("title = models.CharField(max_length=20)", "title = models.CharField(max_length=2)"))
    migration.write_text(migration.read_text() + "    atomic = False\n")
    db.execute("create view titles as select title from news_article")
    assert "cannot alter type" in site.manage("migrate", fails=True)
    assert found(db) == 1


def test_weights_readers_and_models_change_in_place_without_a_build(site, db, make_role):
    role, before = make_role().name, storage(db)
    score, may_search = (
        "select score from news.bm25('solar')",
        f"select has_schema_privilege('{role}', 'news', 'usage')",
    )
    [(plain,)] = db.execute(score)
    site.change(
        ("filters=", f"weights={{'title': 3}}, readers=['{role}'], models=[Overlap], filters="),
        ("class Author(models.Model):", "class Author(models.Model):\n    name = models.TextField(null=True)"),
        ('TextField(default="")', 'TextField(default="", help_text="The story")'),
    )
    site.manage("migrate")
    assert "No changes" in site.manage("makemigrations", "--check")
    assert db.execute(score).fetchone()[0] > plain
    assert db.execute(may_search).fetchone() == (True,)
    assert db.execute("select score from news.overlap('wind')").fetchall() == [(1,)]
    site.manage("migrate", "news", "0001")
    assert (db.execute(score).fetchone(), db.execute(may_search).fetchone()) == ((plain,), (False,))
    assert (storage(db), found(db)) == (before, 1)


def test_fields_come_go_and_are_renamed_both_ways(site, db):
    site.change(
        ("title", "headline"),
        ('    body = models.TextField(default="")', '    lead = models.CharField(max_length=9, default="comet")'),
        ('"body"', '"lead"'),
        ("default=2020", 'default=2020, db_column="anno"'),
        answers="y\n",
    )
    site.manage("migrate")
    assert [found(db, query) for query in ("headline:gale", "lead:comet", "wind")] == [1, 1, 0]
    assert found(db, arguments=""", filter => '{"anno": 2020}'""") == 1
    site.manage("migrate", "news", "0001")
    assert [found(db, query) for query in ("title:gale", "comet")] == [1, 0]


def test_another_field_becomes_the_primary_key(site, db):
    site.change(("max_length=20", "max_length=20, primary_key=True"))
    site.manage("migrate")
    assert db.execute("select title from news.bm25('gale')").fetchall() == [("Solar storm",)]


def test_renaming_the_model_and_the_index_then_deleting_both(site, db):
    site.change(("class Article", "class Post"), ('name="news"', 'name="posts"'), answers="y\n")
    site.manage("migrate")
    assert (index_names(db), found(db, index="posts")) == (["posts"], 1)
    site.change((site.models, ""))
    site.manage("migrate")
    assert index_names(db) == []
    site.manage("migrate", "news", "0001")
    db.execute("insert into news_article (title, body, year) values ('Comet', '', 1)")
    assert (index_names(db), found(db, "comet")) == (["news"], 1)


def test_a_removed_index_is_dropped_and_can_be_built_beside_writers(site, db):
    [line] = [line for line in MODELS.splitlines() if "indexes =" in line]
    site.change((line, "        indexes = []"))
    site.manage("migrate")
    assert index_names(db) == []
    migration = site.change(("        indexes = []", line))
    text = migration.read_text().replace("migrations.AddIndex", "AddIndexConcurrently")
    migration.write_text(
        f"from django.contrib.postgres.operations import AddIndexConcurrently\n{text}    atomic = False\n"
    )
    site.manage("migrate")
    assert found(db, "storm") == 1


def test_an_existing_index_is_adopted_unless_it_is_another_tables(site, db, cli):
    db.execute("create table other (id int primary key, body text)")
    assert cli("create", "second", "--table", "other", "--field", "body").exit_code == 0
    site.change(("indexes = [", 'indexes = [SearchIndex(name="second", fields=["body"]), '))
    assert "second is on the table other" in site.manage("migrate", fails=True)
    assert cli("drop", "second").exit_code == 0
    assert cli("create", "second", "--table", "news_article", "--field", "title").exit_code == 0
    site.manage("migrate")
    assert [found(db, query, "second") for query in ("wind", "storm")] == [1, 0]


def test_sqlmigrate_prints_scripts_that_do_the_same(empty_url, tmp_path, make_role):
    site, role = Site(tmp_path, empty_url), make_role().name
    may_search = f"select has_schema_privilege('{role}', 'news', 'usage')"
    site.change(("SearchIndex(", f"SearchIndex(readers=['{role}'], "))
    site.change(
        ("max_length=20", 'max_length=200, db_collation="C"'),
        ('filters=["year"', 'filters=["title"'),
        (f"['{role}']", "[]"),
    )
    first, second = (site.manage("sqlmigrate", "news", name) for name in ("0001", "0002"))
    with psycopg.connect(empty_url, autocommit=True) as db:
        assert db.execute("select count(*) from pg_namespace where nspname like 'sqlir%'").fetchone() == (0,)
        db.execute(first)
        db.execute("insert into news_article (title, body, year) values ('storm', '', 1)")
        db.execute("insert into news.synonyms values ('gale', 'storm')")
        assert db.execute(may_search).fetchone() == (True,)
        db.execute(second)
        assert db.execute(may_search).fetchone() == (False,)
        assert found(db, arguments=""", filter => '{"title": "storm"}'""") == 1
        db.execute(site.manage("sqlmigrate", "news", "0001", "--backwards"))
        assert index_names(db) == []


def test_mistakes_are_named_before_anything_is_built(url, tmp_path):
    site = Site(tmp_path, url)
    (tmp_path / "news" / "models.py").write_text(MODELS.replace('filters=["year"', 'filters=["yaer"'))
    assert "nonexistent field 'yaer'" in site.manage("check", "--database", "default", fails=True)
    site.change()
    settings = tmp_path / "settings.py"
    settings.write_text(settings.read_text().replace('"sqlir.django", ', ""))
    assert 'needs "sqlir.django" in INSTALLED_APPS' in site.manage("migrate", fails=True)


def test_migrations_pass_on_sqlite(url, tmp_path):
    site = Site(tmp_path, url)
    site.database = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(tmp_path / "db")}
    site.change()
    site.change(("max_length=20", "max_length=200"), ('"title", "body"', '"title"'))
    site.manage("migrate")
    search = "from sqlir.django import SearchQuerySet; list(SearchQuerySet(Article).search('x'))"
    assert "searching needs PostgreSQL" in site.manage("shell", "-c", search, fails=True)
