"""An index whose rows name their own languages."""

import json
import random

import psycopg
import pytest
import sqlalchemy as sa
from indexing import call, create_index, found, problems, search

import sqlir
from sqlir import lifecycle
from sqlir.database import connect
from sqlir.errors import SqlirError
from sqlir.models import MODELS

ROWS = [
    (1, "en", "Children die of boredom in kind houses 42", ["running"]),
    (2, "de", "Die Kinder laufen in Häusern 42", ["München"]),
    (3, "de-AT", "Ein Kind, ein Haus", []),
    (4, "German", None, None),
    (5, "es_MX", "La educación de los niños", []),
    (6, None, "The house runs 東京都", []),
    (7, "ja", "東京 houses", []),
]


@pytest.fixture(params=["buffered", "stored"])
def posts(request, db, url):
    db.execute("create table d (id int primary key, lang text, body text, tags text[], year int default 2020)")
    create_index(url, fields=["body", "tags"], filters=["year"], language_column="lang")
    db.cursor().executemany("insert into d values (%s, %s, %s, %s)", ROWS)
    if request.param == "stored":
        lifecycle.rebuild(connect(url), "ix")
    return db


def test_each_row_is_matched_in_its_own_language(posts, url):
    expected = {
        "Kindern": [2, 3],
        "kind": [1, 2, 3],
        "house": [1, 6, 7],
        "die boredom": [1],
        "die": [1, 2],
        '"die Kinder"': [2],
        "kinde*": [2, 3],
        "Muench*": [2],
        "kindre~1": [2, 3],
        "educacion": [5],
        "tags:runs": [1],
        "42": [1, 2],
        "京": [6, 7],
        "-Kindern": [1, 4, 5, 6, 7],
        "+42 -Haus": [1],
        "*": [1, 2, 3, 4, 5, 6, 7],
    }
    assert {query: found(posts, query) for query in expected} == expected
    assert {query: call(posts, "count", query)[0][0] for query in expected} == {q: len(k) for q, k in expected.items()}
    assert found(posts, "lauffen", syntax="forgiving") == [2]
    assert posts.execute("select ix.snippet(2, 'Haus')").fetchone() == ("Die Kinder laufen in <mark>Häusern</mark> 42",)
    assert call(posts, "suggest", "häu") == [("haus", 1), ("häusern", 1)]
    assert problems(url) == []


def test_a_language_keeps_only_its_rows(posts):
    expected = {"de": [2, 3, 4], "de-CH": [2, 3, 4], "english": [1, 6, 7], "ja": [7], "fr": [], None: list(range(1, 8))}
    assert {language: found(posts, "*", language=language) for language in expected} == expected
    for model in MODELS:
        assert [key for key, _ in call(posts, model, "42", language="de", filter={"year": 2020}, top=1)] == [2], model
    assert call(posts, "search", "42", language="de")[0][0] == 2
    assert search(posts, "kind", language="en") == [hit for hit in search(posts, "kind") if hit[0] == 1]
    assert call(posts, "match", "42", language="en") == call(posts, "count", "42", language="de") == [(1,)]
    assert call(posts, "facets", "kind", by="year", language="de") == [("2020", 2)]
    assert call(posts, "suggest", "h", language="en") == [("houses", 2), ("house", 1)]
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="language is 7: it must be a code or a name"):
        found(posts, "kind", language="7")


def test_a_change_of_language_is_a_change_of_the_row(posts, url):
    posts.execute("update d set lang = 'en' where id = 3")
    posts.execute("update d set lang = 'de', year = 1999 where id = 1")
    assert found(posts, "Kindern") == [1, 2]
    posts.execute("delete from d where id = 2")
    posts.execute("alter table d rename lang to locale")
    lifecycle.rebuild(connect(url), "ix")
    assert found(posts, "Kindern") == [1]
    assert problems(url) == []


def test_synonyms_hold_in_every_language(posts):
    posts.execute("insert into ix.synonyms values ('Gebäuden', 'Häuser')")
    assert found(posts, "Gebäuden") == [2, 3]


def test_rows_of_one_language_score_as_in_an_index_of_that_language(db, url):
    rng = random.Random(1)
    words = ["die", "Kinder", "Kind", "Häuser", "für", "Wi-Fi", "42", "laufen"]
    db.execute("create table d (id int primary key, lang regconfig, body text)")
    rows = [(key, "german", " ".join(rng.choices(words, k=rng.randint(0, 6)))) for key in range(400)]
    db.cursor().executemany("insert into d values (%s, %s, %s)", rows)
    create_index(url, language_column="lang")
    create_index(url, "de", analyzer="german")
    for query in ["Kind Haus", '"die Kinder" -42', "wifi 42", "ki* AND NOT lauf*", "die"]:
        assert search(db, query) == search(db, query, index="de") != [], query


def test_a_tenant_searches_its_rows_in_their_languages(posts, url, make_role):
    name, role_url = make_role()
    posts.execute(f"grant select on d to {name}; alter table d enable row level security")
    posts.execute("create policy even on d using (id % 2 = 0)")
    with connect(url).begin() as connection:
        lifecycle.grant(connection, "ix", name)
    with psycopg.connect(role_url) as tenant:
        assert found(tenant, "Haus house") == [2, 6]
        assert found(tenant, "Muench*") == found(tenant, "Haus house", language="de") == [2]


def test_refusals(db, url):
    db.execute("create table d (id int primary key, lang text, body text)")
    with pytest.raises(SqlirError, match="the language column id is integer"):
        create_index(url, language_column="id")
    with pytest.raises(SqlirError, match="whitespace knows no languages"):
        create_index(url, language_column="lang", analyzer="whitespace")


def test_the_command_line(cli, db):
    db.execute("create table d (id int primary key, lang text, body text)")
    db.execute("insert into d values (1, 'de', '<p>Häuser</p> 42'), (2, 'en', '42')")
    assert cli("create", "ix", "--table=d", "--field=body", "--html=body", "--language-column=lang").exit_code == 0
    for command in ("search", "match"):
        assert [hit["id"] for hit in json.loads(cli(command, "ix", "42", "--language=en", "--json").stdout)] == [2]
    assert "Häuser 42" in cli("search", "ix", "Haus", "--language=de").stdout
    assert cli("search", "ix", "Hauss", "--set=syntax=forgiving", "--explain").exit_code == 0


def test_sqlalchemy(engine):
    metadata = sa.MetaData()
    columns = sa.Column("id", sa.Integer, primary_key=True), sa.Column("lang", sa.Text), sa.Column("body", sa.Text)
    posts = sa.Table("d", metadata, *columns)
    index = sqlir.Index("ix", posts.c.body, html=posts.c.body, language_column=posts.c.lang)
    metadata.create_all(engine)
    with engine.begin() as connection:
        connection.execute(posts.insert().values([(1, "de", "<em>Häuser</em> 42"), (2, "en", "42 em")]))
        for query, language, keys in [("Haus", None, [1]), ("42", "en", [2]), ("em", None, [2])]:
            assert [row.id for row in connection.execute(index.search(query, language=language))] == keys
