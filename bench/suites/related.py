"""An index with fields from related tables, beside one of a flat table that holds the same text."""

import random
import time

from bench.harness import Bench, Database
from bench.timing import measure, statement, table
from sqlir import lifecycle
from sqlir.cli.indexes import parse_related
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field

# A quarter of the passages are posts, and the rest their comments.
_TABLES = """
    create table numbered as select row_number() over (order by id)::int - 1 as n, body from docs;
    create table authors as select n as id, left(body, 20) as name from numbered where n < 1000;
    create table tags as select n as id, split_part(body, ' ', 3) as label from numbered where n < 200;
    create table posts as select n / 4 as id, body, hashint4(n) & 511 as author_id from numbered where n % 4 = 0;
    create table comments as select n as id, n / 4 as post_id, body from numbered where n % 4 > 0;
    create table post_tags as select distinct id as post_id, hashint4(id + g) & 127 as tag_id from posts, generate_series(1, 2) g;
    alter table authors add primary key (id);
    alter table tags add primary key (id);
    alter table posts add primary key (id), add foreign key (author_id) references authors;
    alter table comments add foreign key (post_id) references posts;
    alter table post_tags add primary key (post_id, tag_id), add foreign key (post_id) references posts, add foreign key (tag_id) references tags;
    create index on posts (author_id); create index on comments (post_id); create index on post_tags (tag_id);
    analyze;
    create table copies as
    select p.id, p.body, array(select a.name from authors a where a.id = p.author_id) as author,
      array(select t.label from post_tags l join tags t on t.id = l.tag_id where l.post_id = p.id) as tags,
      array(select c.body from comments c where c.post_id = p.id) as comments
    from posts p;
    alter table copies add primary key (id);
"""  # noqa: E501
_RELATED = ["author=authors.name", "tags=post_tags/tags.label", "comments=comments.body"]
_CALLS = {
    "bm25": "select * from {}.bm25(%(q)s, top => 10)",
    "search": "select * from {}.search(%(q)s, top => 10)",
    "all words": "select * from {}.bm25(%(q)s, top => 10, operator => 'and')",
    "count": "select {}.count(%(q)s)",
}
_WRITES = {
    "related": "insert into comments values (0, %s, 'a short remark')",
    "flat": "update copies set comments = comments || 'a short remark'::text where id = %s",
}
_WRITE_COUNT = 300


def run(bench: Bench) -> None:
    database = _prepare(bench)
    queries = bench.fewer_queries(3)["web"]
    rows = []
    for name, sql in _CALLS.items():
        forms = {index: statement(database.db, sql.format(index))[0] for index in ("related", "flat")}
        related, flat = (timing.mean for timing in measure(forms, queries).values())
        rows.append([name, related, flat, related / flat])
    related, flat = _time_writes(database)
    rows.append(["adding a comment", related, flat, related / flat])
    table("Related tables (mean ms)", ["", "related tables", "a flat table", "ratio"], rows)
    bench.drop(database)


def _time_writes(database: Database) -> list[float]:
    posts = [row[0] for row in database.db.execute("select id from posts order by id")]
    seconds = dict.fromkeys(_WRITES, 0.0)
    for post in random.Random(1).choices(posts, k=_WRITE_COUNT):
        for name, sql in _WRITES.items():
            start = time.perf_counter()
            database.db.execute(sql, [post])
            seconds[name] += time.perf_counter() - start
    return [1000 * each / _WRITE_COUNT for each in seconds.values()]


def _prepare(bench: Bench) -> Database:
    database = bench.load()
    database.db.execute(_TABLES)
    engine = connect(database.url)
    lifecycle.create(engine, Request("related", "posts", [Field("body"), *map(parse_related, _RELATED)]))
    lifecycle.create(engine, Request("flat", "copies", list(map(Field, ["body", "author", "tags", "comments"]))))
    database.db.execute("vacuum analyze")
    return database
