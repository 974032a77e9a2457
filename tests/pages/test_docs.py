"""The code samples of every page run. samples.py has the rules; here is what each page takes for granted."""

import csv
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from checkout import ROOT
from django_project import Project
from indexing import TABLE_D
from markdown_it import MarkdownIt
from samples import Reader, blocks
from sqlalchemy import orm

import sqlir
from sqlir.embedded import default_server
from sqlir.embedded.programs import find_psql

PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/*.md", "examples/**/*.md")
    for path in ROOT.glob(pattern)
)

ARTICLES = """
    create table articles (
      id integer primary key, title text, body text, lang varchar(2) default 'en', year integer default 2021,
      tags text[] default '{space}', published date default '2021-06-01'
    );
    insert into articles (id, title, body) values
      (1, 'Eclipse', 'A solar eclipse, seen from the station between two storms.'),
      (2, 'Ferries', 'A storm kept the ferry in port.'),
      (17, 'Forecast', rpad('', 204, 'It was calm. ') || 'Then a solar storm came over the hills & the town.');
    create table bookmarks as select 17 as article_id, 7 as reader;
"""
CREATE_NEWS = "sqlir create news --table articles --field title:2 --field body --filter lang --filter year"

SET_UPS = {}


def set_up(*pages):
    """A set-up takes fixtures. It is a generator if it has something to check afterwards."""

    def register(function):
        SET_UPS.update(dict.fromkeys(pages, function.__name__))
        return pytest.fixture(function)

    return register


@pytest.fixture
def reader(db, cli, engine, tmp_path, monkeypatch):
    """In a folder that has the examples, with an embedded server of its own should a sample start one."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SQLIR_HOME", str(tmp_path / "server"))
    for folder in (find_psql().parent, Path(sys.executable).parent):
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    reader = Reader(db, cli)
    reader.names |= {"sqlir": sqlir, "engine": engine}
    yield reader
    if "session" in reader.names:
        reader.names["session"].close()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(ROOT / page)])
def test_the_samples_run(page, reader, request):
    request.getfixturevalue(SET_UPS.get(page, "news"))
    reader.follow(ROOT / page)
    if reader.lacking:
        pytest.skip(f"all ran but the samples that need {', '.join(set(reader.lacking.values()))}")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    inline = (child for token in MarkdownIt().parse((ROOT / page).read_text("utf-8")) for child in token.children or [])
    for link in (token.attrs["href"] for token in inline if token.type == "link_open"):
        if "://" not in link:
            file, _, anchor = link.partition("#")
            target = (ROOT / page).parent / file if file else ROOT / page
            assert target.exists(), link
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], link


@pytest.mark.parametrize(
    "wrong",
    [
        "```sh\nsqlir search absent fox\n```",
        "```sh\ntrue\nfalse | cat\n```",
        "```console\n$ echo one\ntwo\n```",
        "```sql\nselect 1 where false\n```",
        "```sql\nselect 1 as a, 2 as b\n```\n```\n a | b\n---+---\n 1 | 3\n```",
        "```python\nassert False\n```",
        "```\nsqlir list\n```",
        "```ruby\nputs 1\n```",
    ],
)
def test_a_wrong_sample_fails(reader, wrong):
    Path("page.md").write_text(wrong)
    with pytest.raises(AssertionError):
        reader.follow(Path("page.md"))


def lacks_japanese(reader, *samples):
    if not importlib.util.find_spec("sudachidict_core"):
        reader.lacking |= dict.fromkeys(samples, "the extra sqlir-pg[japanese]")


@set_up("README.md", "docs/indexes.md", "docs/analyzers.md")
def articles(reader, engine):
    class Article(orm.declarative_base()):
        __tablename__ = "articles"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        title: orm.Mapped[str]
        body: orm.Mapped[str]
        lang: orm.Mapped[str]
        year: orm.Mapped[int]

    reader.sql(ARTICLES)
    # An open transaction would hold up the commands that follow it.
    reader.names |= {"Article": Article, "session": orm.Session(engine.execution_options(isolation_level="AUTOCOMMIT"))}


@set_up()
def news(reader, articles):
    """For every page that has no set-up of its own."""
    reader.sh(CREATE_NEWS)
    reader.python("news = sqlir.Index.reflect(engine, 'news', Article)")


@set_up("docs/sqlalchemy.md")
def nothing():
    pass


@set_up("docs/install.md")
def embedded_server(reader):
    yield
    assert not default_server().stop(), "the page leaves its server running"


@set_up("docs/alembic.md")
def revision(reader, articles, engine, db, make_role):
    reader.renamed["web"] = make_role().name
    yield
    for step, indexes in (("upgrade", [("news",)]), ("downgrade", [])):
        with engine.begin() as connection:
            reader.names["op"] = Operations(MigrationContext.configure(connection))
            reader.names[step]()
        assert db.execute("select index from sqlir.status").fetchall() == indexes


@set_up("docs/django.md")
def django_project(reader, url, tmp_path, monkeypatch):
    """A sample that begins with a file's name is that file. The others run in Django's shell."""
    project = Project(tmp_path, url, is_blank=True)
    for name, value in project.environment.items():
        monkeypatch.setenv(name, value)

    def python(text):
        if file := re.match(r"# (\S+\.py)\n", text):
            Path(file[1]).write_text(text)
        else:
            project.manage("shell", "--command", text)

    reader.python = python


@set_up("docs/clients.md")
def clients(reader, make_role, db):
    db.execute("drop schema sqlir cascade")
    web = make_role()
    reader.renamed["web"] = web.name
    reader.parameters["$3)\norder"] = ["solar storm", 1.0, 1]
    yield
    with psycopg.connect(web.url) as connection:
        assert connection.execute("select news.count('solar')").fetchone() == (3,)


@set_up("docs/upgrading.md")
def upgrading(news):
    pass


SUPABASE = """
    create schema auth;
    create function auth.uid() returns uuid stable
      return (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub')::uuid;
    grant usage on schema auth, public to {0};
    alter default privileges in schema public grant all on tables to {0};
    alter default privileges in schema public grant all on functions to {0};
    alter default privileges in schema public grant all on sequences to {0};
"""
PGVECTOR_0_8 = """
    select from pg_available_extensions
    where name = 'vector' and string_to_array(default_version, '.')::int[] >= '{0,8}'
"""
NODE = """
    const connectionString = process.env.SQLIR_URL;
    (async () => {
      const knex = require('knex')({ client: 'pg', connection: { connectionString } });
      await knex.transaction((transaction) => require('./migration.cjs').up(transaction));
      await knex.destroy();
      const pool = new (require('pg').Pool)({ connectionString });
      console.log(JSON.stringify(await require('./search.cjs').search(pool, 'sol*\\0', { year: 2021 })));
      await pool.end();
    })();
"""


@set_up("docs/recipes.md")
def recipes(reader, db, url, admin_url, make_role):
    anon, authenticated = make_role(), make_role()
    reader.renamed |= {"anon": anon.name, "authenticated": authenticated.name}
    db.execute(SUPABASE.format(f"{anon.name}, {authenticated.name}") + ARTICLES)
    with psycopg.connect(admin_url, autocommit=True) as admin:
        if admin.execute(PGVECTOR_0_8).fetchall():
            admin.execute("create extension vector")
        else:
            reader.lacking |= dict.fromkeys(["vector", "chunk_search", "Error E1047"], "a server with pgvector 0.8")
    yield

    with psycopg.connect(authenticated.url) as user, psycopg.connect(anon.url) as visitor:
        for number, title in ((1, "solar storm"), (2, "solar power")):
            user.execute("select set_config('request.jwt.claims', %s, true)", [json.dumps({"sub": f"{number:032}"})])
            user.execute("insert into notes (title) values (%s)", [title])
            assert user.execute("select title from search_notes('solar')").fetchall() == [(title,)]
        assert user.execute("select * from note_search.bm25('solar', scope => %s)", [f"{1:032}"]).fetchall() == []
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            visitor.execute("select * from search_notes('solar')")

    if not shutil.which("node") or subprocess.run(["node", "-e", "require('pg'), require('knex')"]).returncode:
        pytest.skip("needs Node, with the packages pg and knex in NODE_PATH")
    assert sorted(row["id"] for row in json.loads(subprocess.check_output(["node", "-e", NODE]))) == [1, 17]


@set_up("docs/filters.md")
def filters(reader, articles):
    reader.before["news.facets("] = lambda: reader.python("news = sqlir.Index.reflect(engine, 'news', Article)")


@set_up("docs/results-page.md")
def results_page(reader, articles):
    reader.sql("update articles set lang = 'de', year = 2019, tags = '{sea}' where id = 2")
    reader.before["def results_page("] = lambda: reader.python("news = sqlir.Index.reflect(engine, 'news', Article)")


@set_up("docs/models.md")
def models(reader, news):
    def index_table_d():
        reader.sh("sqlir drop news")
        reader.sql(TABLE_D)
        reader.sh("sqlir create news --table d --field body\nsqlir model add news examples/models/bm25_plus.py")

    reader.before["news.explain("] = index_table_d


@set_up("docs/search-box.md")
def search_box(reader, news, make_role):
    filler = "repeat('storm ', 410) || repeat('station ', 259) || repeat('storms ', 96)"
    reader.sql(f"insert into articles (id, body) values (3, {filler})")
    reader.renamed["editor"] = make_role().name


@set_up("docs/similar.md")
def similar(reader, news, admin_url):
    with psycopg.connect(admin_url, autocommit=True) as admin:
        if admin.execute("select from pg_available_extensions where name = 'vector'").fetchall():
            admin.execute("create extension vector; alter table articles add embedding vector(2) default '[1,2]'")
            reader.parameters["<=>"] = ["[2,1]"]
        else:
            reader.lacking["<=>"] = "a server with pgvector"


@set_up("docs/loading.md")
def files(reader):
    Path("articles.csv").write_text("id,title,body,year\n1,Solar storm,It reached the Earth,2024\n")
    Path("corpus.jsonl").write_text('{"_id": "a", "text": "Cells divide in the liver"}\n')
    Path("blogs.jsonl").write_text(json.dumps({"text": "砂丘を歩いた"}))
    reader.sh("gzip corpus.jsonl\nmkdir notes\necho Call the plumber today > notes/monday.txt")
    reader.names["text"] = "砂丘を歩いた"
    reader.before["import FileOptions"] = lambda: (reader.sh("sqlir drop news"), reader.sql("drop table news"))
    lacks_japanese(reader, "--segmenter japanese", "sqlir.segmenters")


@set_up("docs/reports.md")
def reports(reader, cluster, owner, admin_url, monkeypatch, _roles):
    load_travel = "sqlir load travel examples/travel/sentences.csv --id id --field sentence"

    def start_afresh_as_superuser():
        reader.sh("sqlir drop travel")
        reader.sql("drop table travel")
        monkeypatch.setenv("SQLIR_URL", admin_url)

    reader.sh(load_travel)
    reader.sh("sqlir load verbs examples/travel/verbs.csv --field term")
    reader.sh("sqlir load posts examples/travel/posts.csv --id id --field body")
    Path("blog.csv").write_text("id,region,text\n1,鳥取,砂丘を歩いた\n2,京都,寺を見た\n", encoding="utf-8")
    lacks_japanese(reader, "--segmenter japanese")
    reader.before["sqlir sentences"] = lambda: reader.sh("sqlir drop travel")
    reader.before["import reports"] = lambda: reader.sh(
        "sqlir drop travel\nsqlir create travel --table travel --field sentence"
    )
    reader.before["create role"] = start_afresh_as_superuser
    reader.renamed["analyst"] = f"{owner}_analyst"
    _roles.callback(cluster.admin.execute, f"drop role if exists {owner}_analyst")


@set_up("docs/evaluation.md")
def judged_collection(reader):
    reader.sql("""
        create table cacm (_id text primary key, text text);
        insert into cacm values ('a', 'red fox'), ('b', 'red red hen'), ('c', 'blue owl sings');
    """)
    reader.sh("sqlir create cacm --table cacm --field text")
    Path("queries.jsonl").write_text('{"_id": "1", "text": "red"}\n{"_id": "2", "text": "owl or fox"}\n')
    Path("qrels.tsv").write_text("query-id\tcorpus-id\tscore\n1\ta\t1\n2\tc\t1\n")
    reader.has_the_pages_data = False


@set_up("examples/travel/README.md")
def travel(reader, db, monkeypatch):
    monkeypatch.chdir("examples/travel")
    yield
    with open("sentences.csv", encoding="utf-8") as file:
        labelled = [(int(row["post"]), int(row["position"]), row["sentence"]) for row in csv.DictReader(file)]
    assert db.execute("select id, sentence_number, sentence from split order by sentence_id").fetchall() == labelled


@set_up("examples/search_page/README.md")
def search_page(reader, monkeypatch):
    monkeypatch.chdir("examples/search_page")
    models = Path("models.py")
    models.write_text(models.read_text().replace('{"name": 3}', '{"name": 5}'))
    yield
    (revision,) = Path("migrations/versions").glob("*_change_the_index.py")
    assert "op.alter_search_index(" in revision.read_text()


@set_up("docs/groups.md")
def two_tables(reader, engine):
    class Base(orm.DeclarativeBase):
        pass

    class Article(Base):
        __tablename__ = "articles"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        body: orm.Mapped[str]

    class Product(Base):
        __tablename__ = "products"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        name: orm.Mapped[str]
        description: orm.Mapped[str]
        year: orm.Mapped[int]

    reader.sql(ARTICLES)
    reader.sh(CREATE_NEWS)
    Product.__table__.create(engine)
    reader.sql("insert into products values (1, 'Solar lamp', 'It outlasts a storm.', 2024)")
    indexes = {"news": sqlir.Index("news", Article.body), "products": sqlir.Index("products", Product.name)}
    reader.names |= {"Product": Product, "session": orm.Session(engine), **indexes}
