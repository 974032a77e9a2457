"""The table of synonyms, and users' own stop words."""

import psycopg
import pytest
from indexing import TABLE_D, call, create_index, found, problems, search
from operating import make_outdated

from sqlir import lifecycle
from sqlir.database import connect

ROWS = [
    (1, "TV", "cheap"),
    (2, None, "televisions"),
    (3, None, "hotels in New York"),
    (4, None, "NYC hotel"),
    (5, None, "new shoes from York"),
    (6, None, "fruit"),
    (7, None, "apple"),
    (8, None, "Bank of England"),
    (9, None, "BoE"),
    (10, None, "wi-fi"),
    (11, None, "wlan"),
    (12, None, "这是电视机"),
    (13, None, "小猫"),
    (14, None, "cat"),
]


@pytest.fixture(scope="module")
def shop(module_url):
    with psycopg.connect(module_url, autocommit=True) as db:
        db.execute("create table d (id int primary key, title text, body text)")
        db.cursor().executemany("insert into d values (%s, %s, %s)", ROWS)
        create_index(module_url, fields=["title", "body"])
        db.execute(
            """insert into ix.synonyms values ('TV', 'Television', true), ('New York', 'nyc', true),
               ('fruit', 'apples', false), ('boe', 'Bank of England', true), ('wi-fi', 'wlan', true),
               ('电视机', 'television', false), ('猫', 'cat', true),
               ('shoe', 'shoes', true), ('york', 'fruit', false)"""
        )
        yield db


@pytest.mark.parametrize(
    ("query", "options", "keys"),
    [
        ("tv", {}, [1, 2]),
        ("Televisions", {}, [1, 2]),
        ("fruit", {}, [6, 7]),
        ("apple", {}, [7]),
        ("nyc", {}, [3, 4]),
        ("new york", {}, [3, 4, 5]),
        ("york new", {}, [3, 5, 6]),
        ("hotel new york", {"operator": "and"}, [3, 4]),
        ("hotel new, york!", {"operator": "and", "syntax": "plain"}, [3, 4]),
        ("hotel -new york", {"operator": "and"}, []),
        ("+(new york) +hotel", {}, [3, 4]),
        ("the bank of england", {"operator": "and"}, [8, 9]),
        ("boe", {"syntax": "strict"}, [8, 9]),
        ("Wi-Fi", {}, [10, 11]),
        ("wlan", {}, [10, 11]),
        ('"tv"', {}, [1]),
        ('"new york"', {}, [3]),
        ("tv*", {}, [1]),
        ("+television cheap", {}, [1, 2]),
        ("cheap apple -television", {}, [7]),
        ("(hotel OR shoes) AND NOT (nyc", {}, [5]),
        ("title:television", {}, [1]),
        ("body:(tv)", {}, [2]),
        ("买电视机", {}, [2, 12]),
        ("cat", {}, [13, 14]),
        ("猫", {}, [13, 14]),
        ("shoe", {}, [5]),
    ],
)
def test_finds_synonyms(shop, query, options, keys):
    assert found(shop, query, **options) == keys
    assert call(shop, "count", query, **options) == [(len(keys),)]


def test_single_words_score_as_one_term_and_phrases_as_much(shop):
    assert search(shop, "tv^2") == search(shop, "t*^2")
    assert dict(search(shop, "nyc"))[3] == dict(search(shop, '"new york"^0.5'))[3]


def test_snippets_mark_synonyms_and_did_you_mean_knows_them(shop):
    assert shop.execute("select ix.snippet(3, 'nyc')").fetchone()[0] == "hotels in <mark>New York</mark>"
    with shop.transaction(force_rollback=True):
        assert call(shop, "did_you_mean", "cheep") == [("cheap",)]
        shop.execute("insert into ix.synonyms values ('cheep', 'cat')")
        assert call(shop, "did_you_mean", "cheep") == [(None,)]


def test_refuses_what_could_never_match(shop):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="'IT' cannot be a synonym"):
        shop.execute("insert into ix.synonyms values ('computing', 'IT')")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="the limit is 200"):
        shop.execute("insert into ix.synonyms values (repeat('a', 201), 'b')")


def test_edits_count_at_once_and_outlast_maintenance(db, url):
    db.execute(TABLE_D)
    create_index(url)
    assert found(db, "vixen") == []
    db.execute("insert into ix.synonyms values ('vixen', 'fox')")
    assert found(db, "vixen") == [1]
    db.execute("update ix.synonyms set synonym = 'hen'")
    assert found(db, "vixen") == [2]

    db.execute("truncate d; insert into d values (7, 'hens')")
    make_outdated(db)
    db.execute("update sqlir_store_ix.state set analyzer_fingerprint = 'old'")
    stored = "select pg_relation_filenode('ix._synonyms_by_word')"
    before = db.execute(stored).fetchone()
    lifecycle.rebuild(connect(url), "ix")
    assert db.execute(stored).fetchone() != before, "other stems need a new index"
    assert found(db, "vixen") == [7]

    db.execute("delete from ix.synonyms")
    assert found(db, "vixen") == []
    with connect(url).begin() as connection:
        lifecycle.drop(connection, "ix")
    assert db.execute("select to_regclass('ix.synonyms')").fetchone() == (None,)


def test_own_stop_words_are_left_out_everywhere(db, url):
    db.execute(TABLE_D)
    create_index(url, stop_words=["RED", "Ówl"])
    db.execute("insert into d values (4, 'the red owl flies'), (5, 'owls')")
    db.execute("insert into ix.synonyms values ('red vixen', 'fox')")
    assert found(db, "red owl hen") == [2]
    assert found(db, "re*") == call(db, "suggest", "re") == []
    assert found(db, "+red +vixen") == [1]
    assert found(db, "owls") == [5]
    assert (found(db, '"blue owl sings"'), found(db, '"blue red sings"')) == ([3], [])
    assert db.execute("select length from ix.documents where id = 4").fetchone() == (1,)
    assert db.execute("select ix.snippet(1, 'red fox')").fetchone() == ("red <mark>fox</mark>",)
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="'red' cannot be a synonym"):
        db.execute("insert into ix.synonyms values ('red', 'crimson')")
    assert problems(url) == []
