"""Searching through SQLAlchemy. The tests share one database and roll their writes back."""

import asyncio
import datetime
import subprocess
import sys

import pytest
import sqlalchemy as sa
from indexing import R, call
from sqlalchemy import func, orm, select
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import Mapped, mapped_column

import sqlir
from sqlir.models import MODELS

BM25 = sqlir.BM25()
"""The model whose scores R has, and keeps under any condition."""


class Base(orm.DeclarativeBase):
    pass


class Author(Base):
    __tablename__ = "authors"
    id: Mapped[int] = mapped_column(primary_key=True)
    first: Mapped[str]
    last: Mapped[str] = mapped_column("Last Name")
    skills: Mapped[list[str] | None] = mapped_column(ARRAY(sa.String))
    profile: Mapped[dict | None] = mapped_column(JSONB)

    @hybrid_property
    def full_name(self):
        return self.first + " 100%: " + self.last


class Article(Base):
    __tablename__ = "articles"
    __mapper_args__ = {"polymorphic_on": "kind", "polymorphic_identity": "article"}  # noqa: RUF012
    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    title: Mapped[str | None]
    body: Mapped[str]
    year: Mapped[int]
    is_useful: Mapped[bool] = mapped_column(default=True)
    published: Mapped[datetime.date | None]
    author_id: Mapped[int | None] = mapped_column(sa.ForeignKey(Author.id))
    author: Mapped[Author | None] = orm.relationship()
    comments: Mapped[list["Comment"]] = orm.relationship()


class Letter(Article):
    __mapper_args__ = {"polymorphic_identity": "letter"}  # noqa: RUF012


class Review(Article):
    __tablename__ = "reviews"
    __mapper_args__ = {"polymorphic_identity": "review"}  # noqa: RUF012
    id: Mapped[int] = mapped_column(sa.ForeignKey(Article.id), primary_key=True)
    verdict: Mapped[str]


class Comment(Base):
    __tablename__ = "comments"
    id: Mapped[int] = mapped_column(primary_key=True)
    article_id: Mapped[int] = mapped_column(sa.ForeignKey(Article.id))
    text: Mapped[str]


pages = sa.Table(
    "My Pages",
    Base.metadata,
    sa.Column("Book%", sa.String(20), primary_key=True, key="book"),
    sa.Column("score", sa.SmallInteger, primary_key=True),
    sa.Column("tenant", sa.Integer),
    sa.Column("query", sa.Text),
)

news = sqlir.Index("news", Article.title, Article.body, filters=[Article.year])
verdicts = sqlir.Index("verdicts", Review.verdict)
remarks = sqlir.Index("remarks", Comment.text)
people = sqlir.Index(
    "people",
    Author.full_name,
    Author.skills,
    Author.profile,
    Author.profile["city"].astext.label("city"),
    weights={"full_name": 2, Author.skills: 3},
    stop_words=["mister"],
)
books = sqlir.Index('100% "Books"', pages.c.query, scope=pages.c.tenant)


def driven_by(driver, url):
    return url.replace("postgresql://", f"postgresql+{driver}://", 1)


@pytest.fixture(scope="module")
def engine(module_url):
    engine = sa.create_engine(driven_by("psycopg", module_url))
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session, session.begin():
        ann = Author(id=1, first="Ann", last="Mister Lee", skills=["sea kayak"], profile={"city": "Oslo", "pet": "cat"})
        session.add_all(
            [
                Article(id=1, body="red fox", year=2021, author=ann, comments=[Comment(id=1, text="owl")]),
                Article(id=2, body="red red hen", year=2019, comments=[Comment(id=n, text="hen") for n in (2, 3)]),
                Article(id=3, body="blue owl sings loudly", year=2022, author=ann),
            ]
        )
        rows = [("a", 1, 7, "red fox"), ("a", 2, 7, "red red hen"), ("b", 1, 7, "blue owl sings loudly")]
        session.execute(pages.insert().values([*rows, ("c", 1, 8, "red")]))
    yield engine
    engine.dispose()


@pytest.fixture
def session(engine):
    with orm.Session(engine) as session:
        yield session


def ranking(session, query):
    return [(row.id, round(score, 4)) for row, score in session.execute(query).unique()]


def ids(session, query):
    return [row.id for row in session.scalars(query).unique()]


def test_the_default_model_is_search(session, module_db):
    expected = call(module_db, "search", "red fox", "news")
    assert [(row.id, score) for row, score in session.execute(news.search("red fox"))] == expected
    assert session.execute(select(news.hits("red fox"))).all() == expected != call(module_db, "bm25", "red fox", "news")


def test_search_gives_entities_and_scores_best_first(session):
    assert ranking(session, news.search("red", model=BM25)) == R
    assert ranking(session, news.search("red", model=BM25, top=1)) == R[:1]
    assert ranking(session, news.search("red", top=0)) == []


@pytest.mark.parametrize("query", [None, "", "the", "\0"])
def test_a_query_without_terms_gives_no_rows(session, query):
    assert ids(session, news.search(query)) == []
    assert session.scalar(news.count(query)) == 0


@pytest.mark.parametrize(
    "model",
    [
        *(model() for model in MODELS.values()),
        sqlir.BM25(k1=0.9, b=0, weights={"body": 3}),
        sqlir.LMAdditive(lambda_=0.5, all_rows=True),
        sqlir.TFIDF(similarity="dot"),
    ],
    ids=repr,
)
def test_every_model_scores_as_in_sql(session, module_db, model):
    expected = call(module_db, model.name, "red fox", "news", **model.arguments)
    assert [(row.id, score) for row, score in session.execute(news.search("red fox", model=model))] == expected != []


def test_syntax_and_operator(session):
    assert ids(session, news.search("red fox", operator="and")) == [1]
    assert ids(session, news.search("red -fox")) == [2]
    assert ids(session, news.search("red -fox", syntax="plain")) == [1, 2]


def test_values_are_bound_and_statements_are_cached(session):
    def run(text, top, k1, year, author):
        where = (Article.year >= year) & (func.coalesce(Article.author_id, 0) != author)
        query = news.search(text, top=top, model=sqlir.BM25(k1=k1), where=where)
        assert text not in str(query)
        return [row.id for row in connection.execute(query)]

    cache = {}
    connection = session.connection(execution_options={"compiled_cache": cache})
    assert run("red", 1, 1.0, 2000, 5) == [2]
    assert run("owl fox", 5, 2.0, 2022, 5) == [3]
    assert run("red", 5, 2.0, 2000, 1) == [2]
    assert len(cache) == 1


def test_calls_that_differ_only_in_a_name_do_not_share_a_cached_statement(session):
    assert ranking(session, news.search("red", model=sqlir.BM25(b=0.75))) == R
    assert ranking(session, news.search("red", model=sqlir.BM25(k1=0.75))) != R
    assert [session.scalar(index.count("red")) for index in (news, remarks)] == [2, 0]


def test_a_statement_built_once_takes_parameters(session):
    query = news.search(sa.bindparam("q"), top=sa.bindparam("n"), where=Article.year >= sa.bindparam("y", 0))
    assert [row.id for row in session.scalars(query, {"q": "red", "n": 1, "y": 2020})] == [1]


def test_where_applies_before_top(session):
    for where in (Article.year >= 2020, Article.author.has(Author.first == "Ann"), Article.body.like("%fox")):
        assert ranking(session, news.search("red", model=BM25, top=1, where=where)) == R[1:]
    assert ids(session, news.search("red", top=1, where=sa.false())) == []


def test_where_may_name_another_table_that_the_outer_query_joins_too(session):
    where = (Article.author_id == Author.id) & (Author.first == "Ann")
    assert ranking(session, news.search("red", model=BM25, top=1, where=where).join(Article.author)) == R[1:]


def test_filter_and_among(session):
    assert ids(session, news.search("red", top=1, filter={"year": {"gte": 2020}})) == [1]
    assert ids(session, news.search("red owl", filter={"year": {2019, 2021}}, where=Article.year > 2019)) == [1]
    assert ids(session, news.search("red", top=1, among=[1, 3])) == [1]
    assert ids(session, news.search("red", top=1, among=select(Comment.article_id).where(Comment.text == "owl"))) == [1]
    assert ids(session, news.search("red", among=[])) == []
    assert ids(session, news.search("red", among=range(2, 40_000), where=Article.year < 2030)) == [2]


def test_match_is_a_condition(session):
    articles = select(Article).order_by(Article.id)
    assert ids(session, articles.where(news.match("red AND fox"))) == [1]
    assert ids(session, articles.where(~news.match("red"))) == [3]
    assert ids(session, articles.where(news.match("fox") | Article.comments.any(remarks.match("hen")))) == [1, 2]
    assert ids(session, news.search("red", top=1, where=news.match("fox"))) == [1]
    session.execute(sa.update(Article).where(news.match("owl")).values(title="red"))
    assert session.scalar(news.count("red")) == 3


def test_count(session):
    assert session.scalar(news.count("red", where=Article.year >= 2020)) == 1
    assert session.execute(select(news.count("red"), news.count("owl") + 10)).one() == (2, 11)


def test_hits_join_and_aggregate(session):
    hits = news.hits("red owl")
    query = select(Author.first, func.count(), func.max(hits.c.score)).join_from(Author, Article)
    best = max(score for row, score in session.execute(news.search("red owl")) if row.author)
    assert session.execute(query.join(hits, hits.c.id == Article.id).group_by(Author.id)).all() == [("Ann", 2, best)]


def test_hits_take_their_query_from_another_table(session):
    hits = news.hits(Comment.text, top=1).lateral()
    query = select(Comment.id, hits.c.id).join_from(Comment, hits, sa.true()).order_by(Comment.id)
    assert session.execute(query).all() == [(1, 3), (2, 2), (3, 2)]


@pytest.mark.parametrize("load", [orm.joinedload, orm.selectinload, orm.subqueryload])
def test_eager_loading_with_pages(session, load):
    query = news.search("red").options(load(Article.comments), orm.raiseload("*")).limit(1)
    found = [session.scalars(query.offset(n)).unique().one() for n in (0, 1)]
    assert [(row.id, len(row.comments)) for row in found] == [(2, 2), (1, 1)]


def test_searches_compose_with_each_other(session):
    red, owl = news.search("red", model=BM25), news.search("owl")
    assert ranking(session, red.where(red.selected_columns.score > 0.6)) == R[:1]
    both = sa.union_all(*(query.with_only_columns(Article.id) for query in (red, owl)))
    assert sorted(session.scalars(both)) == [1, 2, 3]
    assert session.scalar(select(func.count()).select_from(red.subquery())) == 2
    assert round(session.scalar(select(func.max(red.subquery().c.score))), 4) == R[0][1]
    assert ids(session, red.join(Article.comments).distinct()) == [2, 1]
    assert ids(session, news.search("red", among=news.search("fox").with_only_columns(Article.id))) == [1]


def test_pages_of_tied_rows_do_not_overlap(session):
    session.add_all(Article(id=n, body="tie", year=2000) for n in range(30, 10, -1))
    found = [ids(session, news.search("tie", top=start + 7).offset(start)) for start in (0, 7, 14)]
    assert [n for page in found for n in page] == list(range(11, 31))


def test_aliases(session):
    other = orm.aliased(Article)
    assert ranking(session, news.search("red", model=BM25, top=1, entity=other, where=other.year >= 2020)) == R[1:]
    pairs = select(Article.id, other.id).join(other, other.author_id == Article.author_id)
    assert session.execute(pairs.where(news.match("fox"), news.match("owl", entity=other))).all() == [(1, 3)]
    recent = orm.aliased(Article, select(Article).where(Article.year > 2020).subquery())
    assert ranking(session, news.search("red", model=BM25, top=1, entity=recent)) == R[1:]


def test_top_is_taken_among_the_rows_of_a_subclass(session):
    session.add_all([Letter(id=4, body="red a b c", year=1), Review(id=5, body="red x y z", year=1, verdict="fine")])
    assert [type(row) for row in session.scalars(news.search("red"))] == [Article, Article, Letter, Review]
    assert ids(session, news.search("red", top=1, entity=Letter)) == [4]
    assert ids(session, news.search("red", top=1, entity=Review, where=Review.verdict == "fine")) == [5]
    assert ids(session, news.search("red", top=1, entity=orm.with_polymorphic(Article, "*"))) == [2]
    assert session.scalar(news.count("red", entity=Letter)) == 1
    assert session.scalar(verdicts.search("fine", where=Review.year == 1)).body == "red x y z"


@pytest.mark.parametrize(
    "query",
    [news.search("yak"), select(news.hits("yak")), news.count("yak"), select(news.count("yak"))],
    ids=["search", "hits", "count", "selected count"],
)
def test_rows_added_in_the_same_session_are_found(session, query):
    session.add(Article(id=9, body="yak", year=2000))
    with session.no_autoflush:
        assert not session.scalar(query)
    assert session.scalar(query)


def test_a_flush_handler_may_search(session):
    counts = []
    sa.event.listen(session, "before_flush", lambda *_: counts.append(session.scalar(news.count("red"))))
    session.add(Article(id=9, body="red", year=2000))
    assert (session.scalar(news.count("red")), counts) == (3, [2])


def test_arrays_json_and_expressions_are_fields(session):
    for query in ("lee", 'full_name:"ann 100"', "skills:kayak", "cat", "city:oslo"):
        assert ids(session, people.search(query)) == [1], query
    assert ids(session, people.search("city:cat pet mister")) == []
    assert [field.weight for field in people.declaration.definition.fields] == [2, 3, 1, 1]


def test_a_core_table_with_odd_names_a_composite_key_and_a_scope(engine):
    def found(**options):
        return [
            (*row[:2], round(row[-1], 4))
            for row in connection.execute(books.search("red", model=BM25, scope=7, **options))
        ]

    expected = [("a", *hit) for hit in R]
    with engine.connect() as connection:
        best = connection.execute(select(books.search("red", model=BM25, scope=7, top=1).subquery())).one()
        assert (best.score, round(best.search_score, 4)) == R[0]
        assert found() == found(entity=pages.alias()) == expected
        assert found(top=1, where=pages.c.score < 2) == found(top=1, among=[("a", 1), ("b", 2)]) == expected[1:]
        assert connection.scalars(select(pages.c.book).where(books.match("red", scope=8))).all() == ["c"]


def test_reflection(engine, session):
    reflected = sqlir.Index.reflect(engine, "news")
    rows = session.execute(reflected.search("red", model=BM25, top=1, where=reflected.table.c.year > 2020))
    assert [(row.id, row.body, round(row.score, 4)) for row in rows] == [(1, "red fox", R[1][1])]
    assert ranking(session, sqlir.Index.reflect(session.connection(), "news", Article).search("red", model=BM25)) == R
    assert session.scalar(sqlir.Index.reflect(engine, books.name).count("red", scope=7)) == 2
    with pytest.raises(sqlir.SqlirError, match="give that table"):
        sqlir.Index.reflect(engine, "news", Comment)


def test_parents_ranked_by_their_own_and_their_childrens_text(session):
    own, theirs = news.hits("owl hen"), remarks.hits("owl hen")
    scores = sa.union_all(
        select(own.c.id, own.c.score),
        select(Comment.article_id, 0.5 * func.max(theirs.c.score))
        .join(theirs, theirs.c.id == Comment.id)
        .group_by(Comment.article_id),
    ).subquery()
    total = func.sum(scores.c.score)
    query = select(Article, total).join(scores, scores.c.id == Article.id).group_by(Article.id).order_by(total.desc())
    by_text = dict(session.execute(select(own)).all())
    by_comment = dict(session.execute(select(theirs)).all())
    expected = [(2, by_text[2] + by_comment[2] / 2), (3, by_text[3]), (1, by_comment[1] / 2)]
    assert ranking(session, query) == [(key, round(score, 4)) for key, score in expected]


def test_a_boost_for_recent_rows(session):
    session.get(Article, 1).published = session.scalar(select(func.current_date()))
    session.get(Article, 2).published = session.get(Article, 1).published - datetime.timedelta(days=30)
    hits = news.hits("red", model=BM25)
    boosted = hits.c.score * (1 + func.power(0.5, (func.current_date() - Article.published) / 30.0))
    query = select(Article, boosted).join(hits, hits.c.id == Article.id).order_by(boosted.desc())
    assert ranking(session, query) == [(1, 1.0884), (2, 0.9694)]


def test_facets(session):
    assert session.execute(news.facets("red", Article.year)).all() == [("2019", 1), ("2021", 1)]
    assert session.execute(news.facets("red", "kind", where=Article.year > 2020)).all() == [("article", 1)]


def test_snippets_and_highlights(session):
    query = news.search("fox", top=1).add_columns(news.snippet("fox", end_mark="</mark>!").label("excerpt"))
    assert session.execute(query).one().excerpt == "red <mark>fox</mark>!"
    assert session.scalar(select(books.snippet("hen", scope=7)).where(pages.c.score == 2)) == "red red <mark>hen</mark>"
    assert [(row.field, row.length) for row in session.execute(news.highlights(3, "sing"))] == [("body", 5)]


def test_explain_takes_the_conditions_of_a_search(session):
    where = (Article.year >= 2020) & Article.body.like("r%")
    best, score = session.execute(news.search("red", where=where)).one()
    shares = [
        session.execute(news.explain(best.id, "red", model=sqlir.Search(), **more)) for more in ({"where": where}, {})
    ]
    with_where, without = (sum(row.share for row in rows) for rows in shares)
    assert with_where == pytest.approx(score) != without


def test_explain_adds_up_to_the_score(session):
    model = sqlir.BM25(k1=2)
    best = session.execute(books.search("red fox", model=model, scope=7)).first()
    terms = session.execute(books.explain(best[:2], "red fox", model=model, scope=7)).all()
    assert {row.term for row in terms} == {"red", "fox"}
    assert sum(row.share for row in terms) == pytest.approx(best[-1])


def test_suggestions_and_corrections(session):
    assert session.execute(news.suggest("re")).all() == [("red", 3)]
    assert session.scalar(news.did_you_mean("red loudlx")) == "red loudly"
    assert session.execute(news.corrections("red loudlx")).all() == [("loudlx", "typo", "loudly")]
    assert session.execute(news.suggest("re", among=[3])).all() == []
    assert session.scalar(news.did_you_mean("loudlx", among=[1])) is None


def test_synonyms(session):
    session.execute(news.synonyms.insert().values(word="vixen", synonym="fox"))
    assert session.execute(select(news.synonyms)).all() == [("vixen", "fox", True)]
    assert ids(session, news.search("vixen")) == [1]


def test_similar_rows(session):
    assert ids(session, news.similar_to(1, top=5, terms=10)) == [2]
    assert ids(session, news.similar_to(1, where=Article.year > 2020)) == []


def test_fusion_of_a_search_with_other_rankings(session):
    by_words = news.search("red", top=10).with_only_columns(Article.id)
    newest = select(Article.id).order_by(Article.year.desc()).limit(2)
    expected = [(1, round(1 / 3 + 2 / 3, 4)), (3, round(2 / 2, 4)), (2, 0.5)]
    assert ranking(session, news.fuse(by_words, newest, k=1, weights=[1, 2])) == expected
    fused = session.execute(books.fuse([("b", 1), ("a", 2)], [("a", 2)]))
    assert [row[:2] for row in fused] == [("a", 2), ("b", 1)]


def test_reports_give_what_sql_gives_under_the_same_names(session):
    among = "among => array[1, 2]"
    for query, sql in [
        (news.keywords(Article.year, top=1, where=Article.year < 2022), f"keywords('year', top => 1, {among})"),
        (news.passages(Article.year, Article.id, show=Article.body), "passages('year', 'id', show => 'body')"),
        (news.bands(Article.year, "id", Article.is_useful, among=[1, 2]), f"bands('year', 'id', 'is_useful', {among})"),
    ]:
        expected = session.execute(sa.text(f"select * from news.{sql}")).mappings().all()
        assert session.execute(query).mappings().all() == expected != []


@pytest.mark.parametrize("driver", ["asyncpg", "psycopg"])
def test_async_sessions(engine, module_url, driver):
    async def run():
        engine = create_async_engine(driven_by(driver, module_url), poolclass=sa.NullPool)
        async with AsyncSession(engine) as session:
            where = (Article.year >= 2020) & Article.body.like("r%")
            query = news.search("red", top=1, model=sqlir.BM25(weights={"body": 1}), where=where, among=[1, 2])
            article, score = (await session.execute(query.options(orm.selectinload(Article.comments)))).one()
            assert (article.id, round(score, 4), len(article.comments)) == (*R[1], 1)
            assert await session.scalar(books.count("red", scope=7, among=[("a", 1)])) == 1
            session.add(Article(id=9, body="red", year=2000))
            assert await session.scalar(news.count("red")) == 3
            reflected = await (await session.connection()).run_sync(sqlir.Index.reflect, "news", Article)
            assert (await session.scalars(reflected.search("owl"))).one().id == 3

    asyncio.run(run())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: sqlir.Index("x"), "has no field"),
        (lambda: sqlir.Index("x", "title"), "write it like Article.title"),
        (lambda: sqlir.Index("x", Article.title, Comment.text), "one table, and these are of: articles, comments"),
        (lambda: sqlir.Index("x", Article.title + Article.body), r"\.label"),
        (lambda: sqlir.Index("x", Article.title, weights={"titel": 2}), "titel, which is no field: use title"),
        (lambda: sqlir.Index("x", Article.title, filters=[Comment.id]), "no column of articles"),
        (lambda: sqlir.Index("news", Article.title), "declared twice"),
        (lambda: news.search("red", model=sqlir.BM25), "give an instance"),
        (lambda: news.search("red", scope=1), "has no scope"),
        (lambda: news.search("red", entity=Comment), "lacks the key"),
        (lambda: books.search("red"), "give scope="),
        (lambda: books.search("red", model=BM25, scope=7, among=["a"]), "among must list keys"),
        (lambda: news.create(orm.Session()), "no Engine or Connection"),
    ],
)
def test_mistakes_get_one_clear_line(mistake, message):
    with pytest.raises(sqlir.SqlirError, match=message):
        mistake()


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="'were'"):
        news.search("red", were=Article.year > 2020)


def test_importing_sqlir_does_not_import_sqlalchemy():
    subprocess.run([sys.executable, "-c", "import sys, sqlir; assert 'sqlalchemy' not in sys.modules"], check=True)
