"""One property suite for every model: equal to the oracle, and pruned equal to exhaustive, through random writes."""

import random
from collections import Counter

import bm25s
import pytest
from indexing import call, create_index, problems, zipf_row, zipf_words
from oracle import Oracle, assert_best, assert_ranking

from sqlir import lifecycle
from sqlir.compiler.monotonicity import check_monotone
from sqlir.database import connect
from sqlir.models import MODELS

SETTINGS = {
    "bm25": [{}, {"k1": 0.9, "b": 0.4}, {"k1": 0}, {"b": 0}, {"k1": 30, "b": 1}],
    "okapi": [{}, {"k2": 0, "k1": 2}, {"length": "bytes"}],
    "pivoted": [{}, {"s": 1}, {"length": "bytes"}],
    "tfidf": [
        {},
        {"similarity": "dot"},
        {"weighting": "tf"},
        {"query_weighting": "same"},
        {"weighting": "tf", "query_weighting": "same", "similarity": "dot"},
    ],
    "lm_additive": [{}, {"lambda": 0.01}, {"lambda": 0}, {"all_rows": True}],
    "lm_dirichlet": [{}, {"mu": 3}, {"mu": 0}, {"all_rows": True}],
    "lm_jelinek_mercer": [{}, {"lambda": 0.8}, {"lambda": 0}, {"lambda": 1}, {"all_rows": True}],
}
STATES = ["fresh", "written", "optimized"]


class Collection:
    """A table with two indexes, and its rows in Python. It is large enough for pruning."""

    def __init__(self, db, url):
        self.db, self.url, self.rng = db, url, random.Random(1)
        self.rows, self.last_key, self.oracles = {}, 0, {}
        db.execute("create table d (id int primary key, title text, body text)")
        self.insert(2600)
        create_index(url, "one", fields=["body"], analyzer="whitespace")
        create_index(url, "two", fields=["title:2", "body"], analyzer="whitespace")

    def insert(self, count):
        new = {self.last_key + 1 + n: zipf_row(self.rng) for n in range(count)}
        self.last_key += count
        self.write("insert into d select * from", new)

    def update(self, count):
        new = {key: zipf_row(self.rng) for key in self.rng.sample(sorted(self.rows), count)}
        self.write("update d set title = new.title, body = new.body from", new, "where d.id = new.id")

    def delete(self, count):
        keys = self.rng.sample(sorted(self.rows), count)
        self.db.execute("delete from d where id = any (%s)", [keys])
        for key in keys:
            del self.rows[key]

    def write(self, head, new, tail=""):
        columns = [list(new), *map(list, zip(*new.values(), strict=True))]
        self.db.execute(f"{head} unnest(%s::int[], %s::text[], %s::text[]) new (id, title, body) {tail}", columns)
        self.rows |= new

    def oracle(self, index):
        if index not in self.oracles:
            first_field = 0 if index == "two" else 1
            self.oracles[index] = Oracle({key: texts[first_field:] for key, texts in self.rows.items()})
        return self.oracles[index]


@pytest.fixture(scope="module")
def _collection(module_db, module_url):
    return Collection(module_db, module_url)


@pytest.fixture(scope="module", params=STATES)
def collection(request, _collection):
    c = _collection
    c.state, c.oracles = request.param, {}
    if request.param == "written":
        for _ in range(14):
            for write in (c.insert, c.update, c.delete):
                write(c.rng.choice([1, 3, 20, 90]))
        c.insert(2200)
        for write in (c.insert, c.update, c.delete, c.update):
            write(8)
    elif request.param == "optimized":
        for index in ("one", "two"):
            lifecycle.optimize(connect(c.url), index)
    return c


def test_every_model_has_settings():
    assert SETTINGS.keys() <= MODELS.keys()
    assert MODELS.keys() - SETTINGS.keys() <= {"bm25_rm3", "search"}


@pytest.mark.parametrize("index", ["one", "two"])
def test_check_passes(collection, index):
    assert problems(collection.url, index) == []


@pytest.mark.parametrize("index", ["one", "two"])
@pytest.mark.parametrize("model", SETTINGS)
def test_scores_equal_the_oracle_and_every_top_is_a_prefix(collection, index, model):
    db, oracle, rng = collection.db, collection.oracle(index), random.Random(f"{model} {index} {collection.state}")
    weights = {"weights": [2, 1]} if (model, index) == ("bm25", "two") else {}
    for number, setting in enumerate(SETTINGS[model]):
        for turn, length in enumerate((1, rng.choice([2, 3]), rng.choice([5, 9, 40]))):
            query = zipf_words(rng, length, vocabulary=rng.choice([30, 400]))
            expected = oracle.scores(model, query, **setting, **weights)
            best = call(db, model, query, index, top=10, **setting)
            assert_best(best, expected, 10)
            # Whole rankings are slow, so each length of query has its turn in one state of the collection.
            if (number + turn) % len(STATES) == STATES.index(collection.state):
                ranking = call(db, model, query, index, **setting)
                assert_ranking(ranking, expected)
                assert best == ranking[:10], query
                for top in (rng.choice([1, 3]), rng.choice([25, 100, 1000])):
                    assert call(db, model, query, index, top=top, **setting) == ranking[:top], (query, top)


def test_bm25_equals_bm25s(collection):
    keys = sorted(collection.rows)
    peer = bm25s.BM25(k1=1.2, b=0.75, method="lucene", dtype="float64")
    peer.index([collection.rows[key][1].split() for key in keys], show_progress=False)
    for query in ("w2", "w5 w5 w31 w200"):
        # Lucene leaves out the factor k1 + 1.
        scores = zip(keys, 2.2 * peer.get_scores(query.split()), strict=True)
        assert dict(call(collection.db, "bm25", query, "one")) == pytest.approx(
            {k: s for k, s in scores if s}, rel=1e-6
        )


@pytest.mark.parametrize("weights", [(1, 1), (5, 0.5), (0, 1), (1, 0), (0.1, 3)])
def test_weights_of_one_query(collection, weights):
    rng, oracle, given = random.Random(2), collection.oracle("two"), dict(zip(("title", "body"), weights, strict=True))
    for length in (1, 2, 4, 8):
        query = zipf_words(rng, length, vocabulary=60)
        ranking = call(collection.db, "bm25", query, "two", weights=given)
        assert_ranking(ranking, oracle.scores("bm25", query, weights=weights))
        assert call(collection.db, "bm25", query, "two", weights=given, top=10) == ranking[:10]


def test_pruning_keeps_the_best_for_many_queries(collection):
    rng = random.Random(3)
    for _ in range(60):
        query, index = zipf_words(rng, rng.randint(1, 12), vocabulary=rng.choice([15, 100])), rng.choice(["one", "two"])
        model = rng.choice(["bm25", *SETTINGS])
        weights = {"weights": [2, 1]} if (model, index) == ("bm25", "two") else {}
        expected = collection.oracle(index).scores(model, query, **weights)
        assert_best(call(collection.db, model, query, index, top=10), expected, 10)


@pytest.mark.parametrize("query", ["w2 w2* w9^3", "title:w1 w1 w30 -w4", '"w1 w2" w5^0', "+w3 w20* w6"])
def test_the_best_cosines_of_a_structured_query(collection, query):
    among = random.Random(5).sample(sorted(collection.rows), 600)
    ranking = call(collection.db, "tfidf", query, "two", among=among)
    assert call(collection.db, "tfidf", query, "two", among=among, top=10) == ranking[:10] != []


@pytest.mark.parametrize("share", [0.002, 0.05, 0.9])
def test_among_applies_before_top_and_changes_no_score(collection, share):
    rng = random.Random(4)
    among = [key for key in collection.rows if rng.random() < share]
    allowed = set(among)
    for query in ("w1", "w2 w7 w250", "w3 w4 w5 w6"):
        passing = [hit for hit in call(collection.db, "bm25", query, "two") if hit[0] in allowed]
        assert call(collection.db, "bm25", query, "two", among=among, top=10) == passing[:10]


def test_views_equal_the_table(collection):
    db, oracle = collection.db, collection.oracle("two")
    terms = oracle.terms.items()
    assert set(db.execute("select * from two.vocabulary")) == {(t, oracle.df[i], oracle.cf[i]) for t, i in terms}
    assert sorted(db.execute("select * from two.documents")) == list(zip(oracle.keys, oracle.dl[:, 0], strict=True))
    postings = Counter((key, term) for key, texts in collection.rows.items() for term in " ".join(texts).split())
    assert sorted(db.execute("select * from two.postings").fetchall()) == sorted((*p, tf) for p, tf in postings.items())
    stats = db.execute("select * from two.stats").fetchall()
    assert stats == [(oracle.N, oracle.dl.sum(), len(oracle.terms), pytest.approx(oracle.dl.mean()))]


@pytest.mark.parametrize("model", [model for model in MODELS.values() if model.monotone])
def test_a_model_that_promises_to_be_monotone_is(model):
    assert check_monotone(model, model.formula()) is None
