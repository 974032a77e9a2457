"""What docs/clients.md claims, beyond its samples running."""

import random
import re

import psycopg2
import pytest
from checkout import ROOT
from indexing import create_index, zipf_row

PAGE = (ROOT / "docs" / "clients.md").read_text(encoding="utf-8")
TRANSLATIONS = re.findall(r"^\| `(\w*to_tsquery)\((.*)\)` \| `(.*)` \|$", PAGE, re.MULTILINE)


def sample(containing):
    return next(text for text in re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL) if containing in text)


def test_each_translated_query_finds_the_rows_that_its_tsquery_does(db, url):
    db.execute(sample("create table articles"))
    db.execute(sample("add column words"))
    create_index(url, "news", "articles", ["title:2", "body"])
    assert len(TRANSLATIONS) == PAGE.count("to_tsquery('") - 1
    for function, tsquery, arguments in TRANSLATIONS:
        theirs = db.execute(f"select id from articles where words @@ {function}('english', {tsquery})").fetchall()
        ours = db.execute(f"select id from news.match({arguments}, operator => 'and')").fetchall()
        assert 0 < len(theirs) < 4
        assert sorted(ours) == sorted(theirs), arguments


@pytest.mark.parametrize("query", ["w40", "w30 w55 w70"])
def test_keyset_and_offset_pages_add_up_to_the_ranking(db, url, query):
    """On enough rows for `top` to prune, with many ties, and with a driver that sends scores back as text."""
    rng = random.Random(4)
    db.execute("create table articles (id bigint primary key, title text, body text)")
    db.cursor().executemany("insert into articles values (%s, %s, %s)", [(n, *zipf_row(rng)) for n in range(2500)])
    create_index(url, "news", "articles", ["title:2", "body"], analyzer="whitespace")
    db.execute("insert into articles select id + 2500, title, body from articles where id < 60")
    ranking = db.execute("select id, score from news.bm25(%s)", [query]).fetchall()
    assert len(ranking) > 50

    by_offset = "select id, score from news.bm25(%s, top => %s) order by score desc, id offset %s"
    pages = [db.execute(by_offset, [query, start + 10, start]).fetchall() for start in range(0, len(ranking), 10)]
    assert [hit for page in pages for hit in page] == ranking

    by_keyset = re.sub(r"\$(\d)", r"%(\1)s", sample("score < $2"))
    with psycopg2.connect(url) as connection, connection.cursor() as cursor:
        for page, following in zip(pages, [*pages[1:], []], strict=True):
            cursor.execute(by_keyset, {"1": query, "2": page[-1][1], "3": page[-1][0]})
            assert cursor.fetchall() == following
    connection.close()
