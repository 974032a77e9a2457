"""Related fields from SQLAlchemy's relationships and foreign keys, and in Alembic's revisions."""

from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from alembic import command
from indexing import found, problems
from sqlalchemy import orm
from test_alembic import Project

import sqlir
from sqlir.database.lookup import index_names


def blog(label_type=sa.Text):
    class Base(orm.DeclarativeBase):
        pass

    def link(name, **columns):
        keys = [sa.Column(column, sa.ForeignKey(target), primary_key=True) for column, target in columns.items()]
        return sa.Table(name, Base.metadata, *keys)

    post_tags = link("post_tags", post_id="posts.id", tag_id="tags.id")
    cites = link("cites", from_id="posts.id", to_id="posts.id")

    class Author(Base):
        __tablename__ = "authors"
        id = sa.Column(sa.Integer, primary_key=True)
        name = sa.Column("full name", sa.Text)

    class Tag(Base):
        __tablename__ = "tags"
        id = sa.Column(sa.Integer, primary_key=True)
        label = sa.Column(label_type)

    class Comment(Base):
        __tablename__ = "comments"
        id = sa.Column(sa.Integer, primary_key=True)
        post_id = sa.Column(sa.ForeignKey("posts.id"))
        words = sa.Column(sa.ARRAY(sa.Text))

    class Post(Base):
        __tablename__ = "posts"
        id = sa.Column(sa.Integer, primary_key=True)
        title = sa.Column(sa.Text)
        author_id = sa.Column(sa.ForeignKey("authors.id"))
        editor_id = sa.Column(sa.ForeignKey("authors.id"))
        parent_id = sa.Column(sa.ForeignKey("posts.id"))
        author = orm.relationship(Author, foreign_keys=author_id)
        parent = orm.relationship("Post", remote_side=id)
        tags = orm.relationship(Tag, secondary=post_tags)
        comments = orm.relationship(Comment)
        late_comments = orm.relationship(Comment, primaryjoin=(id == Comment.post_id) & (Comment.id > 9), viewonly=True)
        cited = orm.relationship("Post", cites, primaryjoin=id == cites.c.from_id, secondaryjoin=id == cites.c.to_id)

    return SimpleNamespace(metadata=Base.metadata, Author=Author, Tag=Tag, Comment=Comment, Post=Post, link=post_tags)


def test_relationships_and_foreign_keys_become_paths():
    m = blog()
    related = {
        "author": (m.Post.author, m.Author.name),
        "tags": (m.Post.tags, m.Tag.label),
        "by_table": (m.link, m.Tag.label),
        "comments": m.Comment.words,
        "parents_tags": (m.Post.parent, m.Post.tags, m.Tag.label),
        "cited": (m.Post.cited, m.Post.title),
    }
    index = sqlir.Index("ix", m.Post.title, related=related)
    assert [str(field.path) for field in index.declaration.definition.fields[1:]] == [
        'authors(author_id=id)."full name"',
        "post_tags(id=post_id)/tags(tag_id=id).label",
        "post_tags(id=post_id)/tags(tag_id=id).label",
        "comments(id=post_id).words",
        "posts(parent_id=id)/post_tags(id=post_id)/tags(tag_id=id).label",
        "cites(id=from_id)/posts(to_id=id).title",
    ]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (lambda m: m.Author.name, "from posts to authors, and foreign keys join them in several ways"),
        (lambda m: m.Tag.label, "from posts to tags, and no foreign key joins them"),
        (lambda m: m.Post.tags, "must end with a column"),
        (lambda m: (m.Post.late_comments, m.Comment.words), "has a condition beside equal columns"),
        (lambda m: (m.Post.author, m.Post.tags, m.Tag.label), "does not start at authors"),
        (lambda m: ("tags", m.Tag.label), "has a step 'tags'"),
    ],
)
def test_a_path_that_cannot_be_followed_is_named(path, message):
    m = blog()
    with pytest.raises(sqlir.SqlirError, match=message):
        sqlir.Index("ix", m.Post.title, related={"x": path(m)})


def test_create_all_searching_and_drop_all(engine, db):
    m = blog()
    related = {"tags": (m.Post.tags, m.Tag.label), "comments": m.Comment.words}
    index = sqlir.Index("ix", m.Post.title, related=related, weights={"tags": 5})
    m.metadata.create_all(engine)
    with orm.Session(engine) as session:
        tag = m.Tag(label="farm")
        session.add(m.Post(id=1, title="farm", comments=[m.Comment(words=["fresh eggs"])]))
        session.add(m.Post(id=2, title="hens lay", tags=[tag]))
        assert [post.id for post in session.scalars(index.search("farm", model=sqlir.BM25()))] == [2, 1]
        tag.label = "eggs"
        assert [post.id for post in session.scalars(index.search("eggs AND farm"))] == [1]
        session.commit()
    assert sqlir.Index.reflect(engine, "ix").declaration.definition.related_tables[0] == '"public"."post_tags"'
    m.metadata.drop_all(engine)
    assert index_names(db) == []


def test_revisions_follow_a_related_column_both_ways(tmp_path, url, db):
    def metadata(label_type):
        m = blog(label_type)
        sqlir.Index("ix", m.Post.title, related={"tags": (m.Post.tags, m.Tag.label), "comments": m.Comment.words})
        return m.metadata

    project = Project(tmp_path, url)
    first = metadata(sa.String(9))
    assert project.revise(first)[0][-1] == "create_search_index"
    assert "path=Path.parse('comments(id=post_id).words', 'array')" in project.path.read_text()
    db.execute("drop table alembic_version")
    db.execute(project.sql(command.upgrade, "head"))
    project.assert_matches(first)
    db.execute("insert into posts (id) values (1); insert into tags values (1, 'farm')")
    db.execute("insert into post_tags values (1, 1); insert into comments values (1, 1, '{eggs}')")
    up, _ = project.migrate(metadata(sa.Text))
    assert up == ["suspend_search_index", "alter_column", "alter_search_index"]
    project.undo(first)
    assert (found(db, "farm AND eggs"), problems(url)) == ([1], [])
