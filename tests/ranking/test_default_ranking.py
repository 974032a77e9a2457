"""The contract of `search`, and its formula, through random writes."""

import random

import pytest
from indexing import call, create_index, zipf_row, zipf_words
from oracle import assert_ranking
from psycopg.types.json import Jsonb
from search_oracle import SearchOracle

from sqlir import lifecycle
from sqlir.database import connect

INDEXES = {"one": (["body"], [1]), "two": (["title:3", "body"], [3, 1])}
QUERIES = ["w1", "w2 w1", "+w3 w1", "w1 -w2", '"w1 w2"', "title:w1", "w1*", "w12~1 w3", "w2^3 w7", "w4 OR NOT w1", "*"]


@pytest.fixture(scope="module")
def db(module_db, module_url):
    """Each index has a large segment with deletions, small segments and buffered rows. `packed` has one segment."""
    rng = random.Random(1)

    def insert(keys):
        rows = [(key, *zipf_row(rng), key % 5) for key in keys]
        module_db.execute(
            "insert into d select * from unnest(%s::int[], %s::text[], %s::text[], %s::int[])",
            [list(column) for column in zip(*rows, strict=True)],
        )

    module_db.execute("""
        create table d (
          id int primary key, title text, body text, shelf int,
          stars int generated always as (nullif(id % 40, 7)) stored)""")
    keys = rng.sample(range(3100), 3100)
    insert(keys[:2500])
    for name, (fields, _) in INDEXES.items():
        create_index(module_url, name, fields=fields, filters=["shelf", "stars"], analyzer="whitespace")
    insert(keys[2500:3050])
    module_db.execute("delete from d where id % 11 = 0")
    insert(keys[3050:])
    module_db.execute("update d set title = 'w1' where id % 97 = 0")
    create_index(module_url, "packed", fields=INDEXES["two"][0], filters=["shelf", "stars"], analyzer="whitespace")
    lifecycle.optimize(connect(module_url), "packed")
    return module_db


def explained(db, key, query, **arguments):
    named = "".join(f", {name} => %({name})s" for name in arguments)
    values = {name: Jsonb(value) if isinstance(value, dict) else value for name, value in arguments.items()}
    statement = f"select term, share from two.explain(%(key)s::int, %(query)s, 'search'{named})"
    return db.execute(statement, {"key": key, "query": query, **values}).fetchall()


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("setting", [{}, {"k1": 0}, {"k1": 3, "b": 1}, {"b": 0}])
def test_scores_equal_the_oracle(db, index, setting):
    fields, weights = INDEXES[index]
    rows = db.execute("select id, title, body from d").fetchall()
    oracle, rng = SearchOracle({key: texts[-len(fields) :] for key, *texts in rows}), random.Random(str(setting))
    queries = [zipf_words(rng, length, vocabulary=100) for length in (1, 2, 3, 8)]
    queries += rng.sample([texts[-len(fields)] for _, *texts in rows if len(texts[-len(fields)].split()) == 2], 2)
    for query in queries:
        assert_ranking(call(db, "search", query, index, **setting), oracle.scores(query, weights, **setting))


@pytest.mark.parametrize("weights", [[0.5, 4], [1, 0], [0, 0]])
def test_weights_and_among_reach_every_signal(db, weights):
    oracle = SearchOracle({key: texts for key, *texts in db.execute("select id, title, body from d")})
    among = list(range(0, 3100, 3))
    ranking = call(
        db, "search", "w1 w5", "two", weights=dict(zip(["title", "body"], weights, strict=True)), among=among
    )
    assert_ranking(ranking, oracle.scores("w1 w5", weights, among=set(among)))


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize("arguments", [{}, {"filter": {"shelf": 2}, "operator": "and"}])
def test_the_contract(db, query, arguments):
    ranking = call(db, "search", query, "two", **arguments)
    assert sorted(key for key, _ in ranking) == sorted(key for (key,) in call(db, "match", query, "two", **arguments))
    assert ranking == sorted(ranking, key=lambda hit: (-hit[1], hit[0]))
    assert call(db, "search", query, "packed", **arguments) == ranking
    for top in (0, 1, 10, 20, 21, 60):
        assert call(db, "search", query, "two", top=top, **arguments) == ranking[:top]
    for key, score in ranking[:1] + ranking[19:21]:
        assert sum(share for _, share in explained(db, key, query, **arguments)) == pytest.approx(score, abs=1e-11)


def test_explain_names_each_part(db):
    title = db.execute("select title from d where title ~ '^w1 w[2-9]$' order by id limit 1").fetchone()[0]
    [(key, _)] = call(db, "search", title, "two", top=1)
    parts = [*title.split(), "=" + title.replace(" ", ""), "(fields)", "(position)", "(coverage)", "(proximity)"]
    assert [term for term, _ in explained(db, key, title)] == parts
    [(key, _)] = call(db, "search", "w3 w40 w50 w60", "two", top=1)
    assert "(feedback)" in dict(explained(db, key, "w3 w40 w50 w60"))


def test_explain_follows_among_and_has_nothing_for_a_row_that_it_leaves_out(db):
    among = [key for key, _ in call(db, "search", "w3 w9", "two")[100:130]]
    key, score = call(db, "search", "w3 w9", "two", among=among)[0]
    assert sum(share for _, share in explained(db, key, "w3 w9", among=among)) == pytest.approx(score)
    assert sum(share for _, share in explained(db, key, "w3 w9")) < score / 2
    assert explained(db, key, "w3 w9", among=[-1]) == []
    assert explained(db, key, "w3 w9", filter={"shelf": 9}) == []


@pytest.mark.parametrize("setting", [{"k1": 1e9, "b": 1}, {"weights": {"title": 1e-9, "body": 1000}}])
def test_extreme_parameters_give_finite_scores(db, setting):
    ranking = call(db, "search", "w1 w2^1000 w3", "two", top=30, **setting)
    assert len(ranking) == 30
    assert all(0 < score < float("inf") for _, score in ranking)


@pytest.mark.parametrize("query", ["w1", "w2 w1", '"w1 w2"', "w250"])
@pytest.mark.parametrize("boost", [None, {"stars": {"weight": 3, "pivot": 10}}])
def test_boost_and_collapse(db, query, boost):
    ranking = call(db, "search", query, "two", boost=boost)
    assert (
        ranking
        == sorted(ranking, key=lambda hit: (-hit[1], hit[0]))
        == call(db, "search", query, "packed", boost=boost)
    )
    assert call(db, "search", query, "two", top=10, boost=boost) == ranking[:10]
    for key, score in ranking[:3]:
        total = "select sum(share) from two.explain(%s, %s, 'search', boost => %s)"
        assert db.execute(total, [key, query, boost and Jsonb(boost)]).fetchone() == (pytest.approx(score, abs=1e-12),)
    stars, best_of_each = dict(db.execute("select id, stars from d")), {}
    for hit in ranking:
        best_of_each.setdefault(stars[hit[0]], hit)
    for top in (5, 30, None):
        assert (
            call(db, "search", query, "two", top=top, boost=boost, collapse="stars") == [*best_of_each.values()][:top]
        )
