"""`explain` gives each term's share of a score, and the shares add up to it."""

import math
import random

import psycopg
import pytest
from indexing import TABLE_D, call, create_index, zipf_row
from psycopg import sql
from psycopg.types.json import Jsonb
from test_models import SETTINGS

QUERIES = ["w1 w7 w7 nowhere", "+w2 w3^2.5 -w5", '"w1 w2" OR title:w3', "w1* w4", "w6 OR NOT w1"]


def explain(db, key, query, index="ix", **arguments):
    named = [sql.SQL(", {} => {}").format(sql.Identifier(name), sql.Placeholder(name)) for name in arguments]
    statement = sql.SQL("select * from {}.explain(%(key)s, %(query)s{})").format(
        sql.Identifier(index), sql.Composed(named)
    )
    values = {name: Jsonb(value) if isinstance(value, dict | list) else value for name, value in arguments.items()}
    return (
        db.cursor(row_factory=psycopg.rows.namedtuple_row)
        .execute(statement, {"key": key, "query": query, **values})
        .fetchall()
    )


@pytest.fixture(scope="module")
def tables(module_db, module_url):
    rng = random.Random(1)
    module_db.execute(TABLE_D + "create table z (id int primary key, title text, body text)")
    create_index(module_url)
    module_db.cursor().executemany("insert into z values (%s, %s, %s)", [(n, *zipf_row(rng)) for n in range(60)])
    create_index(module_url, "zipf", "z", ["title:2", "body"], analyzer="whitespace")
    module_db.execute("update z set body = body || ' w7' where id % 5 = 0; delete from z where id % 7 = 0")
    return module_db


def test_the_columns(tables):
    red, owl, cow = explain(tables, 2, "red owl^3 cow")
    assert red == ("red", None, 1, 2, 2, 3, pytest.approx(0.6463, abs=1e-4))
    assert (owl, cow) == (("owl", None, 3, 0, 1, 3, 0), ("cow", None, 1, 0, 0, 3, 0))


def test_a_term_that_the_row_lacks_has_a_share_in_a_language_model(tables):
    shares = [row.share for row in explain(tables, 1, "red owl", model="lm_dirichlet", mu=9)]
    assert shares == pytest.approx([math.log((1 + 3) / 11), math.log(1 / 11)])


@pytest.mark.parametrize("model", [*SETTINGS, "bm25_rm3"])
def test_shares_add_up_to_the_score_and_other_rows_have_none(tables, model):
    rng = random.Random(model)
    settings = SETTINGS.get(model, [{}, {"docs": 2, "terms": 3, "weights": {"title": 4}}])
    for setting, query in [(setting, query) for setting in settings for query in rng.sample(QUERIES, 2)]:
        scores = dict(call(tables, model, query, "zipf", **setting))
        for key in [*list(scores)[:2], *rng.sample(range(60), 3)]:
            given = rng.choice([setting, {"parameters": setting}])
            rows = explain(tables, key, query, "zipf", model=model, **given)
            assert bool(rows) == (key in scores), (setting, query, key)
            assert sum(row.share for row in rows) == pytest.approx(scores.get(key, 0), rel=1e-12), (setting, query, key)


def test_fields_and_weights(tables):
    key, title, body = tables.execute("select * from z where title like 'w1 %' order by id").fetchone()
    (row,) = explain(tables, key, "title:w1", "zipf", parameters={"weights": '{"title": 3}'})
    assert (row.field, row.tf) == ("title", 3 * title.split().count("w1"))
    assert row.length == 3 * len(title.split()) + len(body.split())


@pytest.mark.parametrize(("key", "query"), [(9, "red"), (None, "red"), (1, None), (1, "the"), (3, "red")])
def test_no_match_has_no_rows(tables, key, query):
    assert explain(tables, key, query) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "bm26"}, "model is bm26: it must be one of bm25, bm25_rm3, lm_additive"),
        ({"mu": 3}, "bm25 has no parameter mu: use k1, b, weights"),
        ({"parameters": {"b": 2}}, "b is 2: it must be a number from 0 to 1"),
        ({"parameters": [1]}, r"parameters is \[1\]: it must be an object"),
    ],
)
def test_mistakes_are_named(tables, arguments, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        explain(tables, 1, "red", **arguments)
