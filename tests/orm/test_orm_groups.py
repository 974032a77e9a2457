"""Groups that are declared beside SQLAlchemy models."""

import uuid

import psycopg
import pytest
import sqlalchemy as sa
from alembic import command
from sqlalchemy import orm
from test_alembic import Project

import sqlir
from sqlir.database.groups import stored_groups

KEY = uuid.UUID(int=7)


def declare(members=("articles", "products"), **options):
    class Base(orm.DeclarativeBase):
        pass

    class Article(Base):
        __tablename__ = "article"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        body: orm.Mapped[str]
        year: orm.Mapped[int | None]

    class Product(Base):
        __tablename__ = "product"
        id: orm.Mapped[uuid.UUID] = orm.mapped_column(primary_key=True)
        name: orm.Mapped[str]

    indexes = {
        "articles": sqlir.Index("articles", Article.body, filters=Article.year),
        "products": sqlir.Index("products", Product.name),
    }
    group = sqlir.Group("site", *(indexes[name] for name in members), **options) if members else None
    return Base.metadata, Article, Product, group


def test_a_group_gives_entities(engine):
    metadata, Article, Product, site = declare()
    metadata.create_all(engine)
    metadata.create_all(engine)
    with orm.Session(engine) as session:
        fox, hen = Article(id=1, body="red fox", year=2020), Article(id=2, body="red red hen")
        owl = Product(id=KEY, name="blue owl sings loudly")
        session.add_all([fox, hen, owl])

        def found(query, **options):
            options = {"model": sqlir.BM25()} | options
            return [
                (hit.entity, round(hit.score, 4))
                for hit in site.entities(session.execute(site.search(query, **options)))
            ]

        assert found("red owl") == [(owl, 0.8631), (hen, 0.6463), (fox, 0.5442)]
        assert [row[:2] for row in session.execute(site.search("red owl", top=2))] == [(None, owl), (hen, None)]
        assert found("red owl", filter={"year": 2020}) == [(fox, 0.5442)]
        assert found("red owl", top=2, where={site.members[0]: Article.id < 2}) == [(owl, 0.8631), (fox, 0.5442)]
        assert found("red owl", top=1, where={site.members[1]: Product.id != KEY}) == [(hen, 0.6463)]
        assert found("red", model=sqlir.BM25(b=0)) == [(hen, 0.6463), (fox, 0.47)]
        hits = site.hits("owl")
        assert session.execute(sa.select(hits.c.member, hits.c.key)).all() == [("products", {"id": str(KEY)})]
        assert session.scalars(sa.select(site.match("fox").c.key)).all() == [{"id": 1}]
        assert session.scalar(site.count("red owl")) == 3
        assert session.execute(site.facets("*", "year")).all() == [(None, 2), ("2020", 1)]
        assert session.execute(site.suggest("lou")).all() == [("loudly", 1)]
        with pytest.raises(TypeError, match="fliter"):
            site.search("red", fliter={})
    metadata.drop_all(engine)
    with engine.connect() as connection:
        assert stored_groups(connection) == {}


def test_a_wrong_declaration_is_refused():
    _, Article, _, site = declare()
    with pytest.raises(sqlir.SqlirError, match="different analyzers"):
        sqlir.Group("other", site.members[0], sqlir.Index("german", Article.body, analyzer="german"))
    with pytest.raises(sqlir.SqlirError, match="cannot be a member"):
        sqlir.Group("other", Article)
    with pytest.raises(sqlir.SqlirError, match="declared twice"):
        sqlir.Group("site", *site.members)


def test_migrations_make_change_and_remove_a_group(tmp_path, url, db, make_role):
    project, role = Project(tmp_path, url), make_role().name
    first = declare(readers=[role])[0]
    up, down = project.migrate(first)
    assert (up[-1], down[0]) == ("create_search_group", "drop_search_group")
    assert db.execute("select site.count('*'), has_schema_privilege(%s, 'products', 'usage')", [role]).fetchone() == (
        0,
        True,
    )
    script = project.sql(command.upgrade, "base:head")

    second = declare(["articles"])[0]
    assert project.migrate(second) == [["create_search_group"], ["create_search_group"]]
    assert project.migrate(declare(None)[0]) == [["drop_search_group"], ["create_search_group"]]
    with pytest.raises(psycopg.errors.InvalidSchemaName):
        db.execute("select site.count('*')")
    project.undo(second)

    command.downgrade(project.config, "base")
    db.execute("drop table alembic_version")
    db.execute(script)
    assert db.execute("select site.count('*')").fetchone() == (0,)
