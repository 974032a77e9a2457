"""Posts with an author, tags and comments, and a flat table that holds the same text."""

import pytest
from indexing import call
from operating import session, value

from sqlir import lifecycle
from sqlir.cli.indexes import parse_field, parse_related
from sqlir.database import connect
from sqlir.database.catalog import Request

TABLES = """
    create table authors (id int primary key, name text, visits int default 0);
    create table posts (
      id int primary key, title text, year int default 2020,
      author_id int references authors on update cascade on delete set null);
    create table tags (id int primary key, label text);
    create table post_tags (
      post_id int references posts on update cascade on delete cascade,
      tag_id int references tags on update cascade on delete cascade, primary key (post_id, tag_id));
    create table comments (id int primary key, post_id int references posts on update cascade on delete cascade, body text);
    create index on posts (author_id); create index on post_tags (tag_id); create index on comments (post_id);

    insert into authors values (1, 'Ada Lovelace'), (2, 'Alan Turing');
    insert into posts (id, title, author_id) values (1, 'red fox', 1), (2, 'red hen', 2), (3, 'blue owl', 1), (4, 'grey cat', null);
    insert into tags values (1, 'wild animals'), (2, 'farm');
    insert into post_tags values (1, 1), (2, 2), (3, 1), (3, 2);
    insert into comments values (1, 1, 'quick and brown'), (2, 1, 'lazy dogs'), (3, 2, 'fresh eggs');
"""  # noqa: E501
RELATED = ["author:2=authors.name", "tags=post_tags/tags.label", "comments=comments.body"]

_FLAT = """
    select p.id, p.title, p.year,
      (select array_agg(a.name) from authors a where a.id = p.author_id) as author,
      (select array_agg(t.label order by t.label collate "C") from post_tags l join tags t on t.id = l.tag_id where l.post_id = p.id) as tags,
      (select array_agg(c.body order by c.body collate "C") from comments c where c.post_id = p.id) as comments
    from posts p
"""  # noqa: E501


def index_posts(url, related=RELATED, table="posts", fields=("title",), name="ix", **options):
    fields = [*map(parse_field, fields), *map(parse_related, related)]
    return lifecycle.create(connect(url), Request(name, table, fields, **options))


def prepared_blog():
    """`_clone_options = prepared_blog()` starts each test of a module with these tables and the index `ix`."""

    @pytest.fixture(scope="module")
    def _clone_options(cluster, owner, _clone_options):
        with cluster.database(owner, _clone_options) as template:
            with session(url := cluster.url(template, owner)) as db:
                db.execute(TABLES)
            index_posts(url, filters=["year"])
            yield f"template {template} strategy file_copy"

    return _clone_options


def index_flat_copy(db, url):
    db.execute(f"create table copies as {_FLAT}; alter table copies add primary key (id)")
    index_posts(url, (), "copies", ["title", "author:2", "tags", "comments"], "flat", filters=["year"])


def assert_as_flat(db, queries):
    """The index `ix` answers as `flat` does, once that holds today's text."""
    db.execute(f"delete from copies; insert into copies {_FLAT}")
    for query in queries:
        for function, arguments in [
            ("bm25", {"top": 1000}),
            ("search", {"top": 5, "operator": "and", "filter": {"year": 2020}}),
            ("tfidf", {"top": 5}),
            ("facets", {"by": "year"}),
        ]:
            ours, flat = (call(db, function, query, index, **arguments) for index in ("ix", "flat"))
            assert _rounded(ours) == _rounded(flat), (function, query)
        assert call(db, "suggest", query[:2]) == call(db, "suggest", query[:2], "flat")
    for view in ("stats", "vocabulary"):
        ours, flat = (sorted(db.execute(f"select * from {index}.{view}")) for index in ("ix", "flat"))
        assert ours == flat


def marks(db):
    return value(db, "select count(*) from sqlir_store_ix.marks")


def _rounded(rows):
    return [(key, round(number, 9)) for key, number in rows]
