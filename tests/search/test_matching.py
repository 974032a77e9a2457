"""The query language on a real index: matches equal set algebra, and scores the formula."""

import math
import random
from collections import Counter

import psycopg
import pytest
from indexing import call, create_index, found, search
from oracle import assert_ranking
from query_trees import Oracle, random_documents, random_query, render

from sqlir.models import MODELS


@pytest.fixture(scope="module")
def documents(module_db, module_url):
    """In a large segment with deletions, a small one, and pending entries of both signs."""
    documents = random_documents(random.Random(1), 2500)
    rows = [(key, " ".join(fields["title"]), " ".join(fields["body"])) for key, fields in documents.items()]
    insert = "insert into d select * from unnest(%s::int[], %s::text[], %s::text[])"
    module_db.execute("create table d (id int primary key, title text, body text)")
    module_db.execute(insert, [list(column) for column in zip(*rows[:2200], strict=True)])
    create_index(module_url, fields=["title", "body"])
    for batch, doomed in ((rows[2200:2470], 40), (rows[2470:], 101)):
        module_db.execute("delete from d where id %% %s = 0", [doomed])
        module_db.execute(insert, [list(column) for column in zip(*batch, strict=True)])
    assert module_db.execute("select count(*) from sqlir_store_ix.segments").fetchone() == (2,)
    return {key: documents[key] for (key,) in module_db.execute("select id from d")}


def bm25(oracle, lengths, query, keys):
    average, scores = sum(lengths.values()) / len(lengths), dict.fromkeys(keys, 0.0)
    for term, qtf in Counter(oracle.scoring_terms(query)).items():
        terms = oracle.expand(term.text) if term.is_prefix else {term.text}
        df = len(oracle.rows_with_any(terms, None))
        idf = math.log(1 + (len(lengths) - df + 0.5) / (df + 0.5))
        for key in keys:
            tf = sum(word in terms for field in oracle._fields(key, term.field) for word in field)
            scores[key] += (
                term.boost * qtf * idf * tf * 2.2 / (tf + 1.2 * (0.25 + 0.75 * max(lengths[key], 1) / average))
            )
    return scores


@pytest.mark.parametrize("seed", range(8))
def test_random_queries(module_db, documents, seed):
    rng, oracle = random.Random(seed), Oracle(documents)
    lengths = dict(module_db.execute("select * from ix.documents").fetchall())
    for _ in range(6):
        tree, operator = random_query(rng, depth=rng.choice([0, 1, 2])), rng.choice(["or", "or", "and"])
        query, keys = render(tree), oracle.matches(tree, operator)
        assert sorted(key for (key,) in call(module_db, "match", query, operator=operator)) == sorted(keys), query
        assert call(module_db, "count", query, operator=operator) == [(len(keys),)], query
        ranking = call(module_db, "bm25", query, operator=operator)
        assert_ranking(ranking, bm25(oracle, lengths, tree, keys))
        assert call(module_db, "bm25", query, operator=operator, top=10) == ranking[:10], query


@pytest.mark.parametrize("model", [name for name in MODELS if name != "bm25_rm3"])
@pytest.mark.parametrize("query", ['+red -"fox hen" owl^2', "NOT owl", "re* AND title:fog", '"red fox"~1 OR hen'])
def test_any_model_ranks_any_boolean_query(module_db, documents, model, query):
    ranking = call(module_db, model, query)
    assert {key for key, _ in ranking} == {key for (key,) in call(module_db, "match", query)} != set()
    assert call(module_db, model, query, top=10) == ranking[:10]


@pytest.mark.parametrize("query", ["red or", '"red', "(red", "red AND", "-", "***", ":"])
def test_a_slip_is_an_error_only_under_strict(module_db, documents, query):
    assert found(module_db, query) == (found(module_db, "red") if "red" in query else [])
    with pytest.raises(psycopg.errors.SyntaxError, match=r"(position|character) \d+"):
        found(module_db, query, syntax="strict")


def test_a_pasted_page(module_db, documents):
    page = " ".join(random.Random(2).choices(["red,", "(fox", "hen's", "it's", "a-b", *map(str, range(900))], k=2000))
    assert call(module_db, "bm25", page, top=10) == call(module_db, "bm25", page)[:10] != []


@pytest.fixture(params=["built", "pending"])
def index_rows(request, db, url):
    def index_rows(rows, fields=("title", "body")):
        db.execute("create table d (id int generated always as identity primary key, title text, body text)")
        if request.param == "pending":
            create_index(url, fields=fields)
        db.cursor().executemany("insert into d (title, body) values (%s, %s)", rows)
        if request.param == "built":
            create_index(url, fields=fields)

    return index_rows


def test_chinese_phrases_and_single_characters(db, index_rows):
    index_rows([("", "我们在北京大学读书"), ("", "大学北京"), ("", "京"), ("", "T恤衫")])
    expected = {'"北京大学"': [1], "北京大学": [1, 2], "京": [1, 2, 3], "书": [1], '"学大京北"': [], '"T恤"': [4]}
    assert {query: found(db, query) for query in expected} == expected


def test_a_term_in_two_fields_saturates_once(db, index_rows):
    index_rows([("red", "red"), ("", "red red red")], fields=["title:2", "body"])
    score = round(math.log(1 + 0.5 / 2.5) * 3 * 2.2 / (3 + 1.2), 4)
    assert search(db, "red") == [(1, score), (2, score)]


def test_no_phrase_spans_two_fields(db, index_rows):
    index_rows([("big red", "fox den"), ("", "red fox"), ("", "red old fox"), ("", "red of fox")])
    expected = {'"red fox"': [2], '"red fox"~5': [2, 3, 4], '"red of fox"': [4], '"red the fox"': [], '"fox red"~5': []}
    assert {query: found(db, query) for query in expected} == expected


def test_a_prefix_is_of_words_as_written_that_still_exist(db, index_rows):
    index_rows([("", "running"), ("", "runs"), ("", "Café")])
    assert (found(db, "runni*"), found(db, "cafe*")) == ([1, 2], [3])
    db.execute("delete from d where id = 1")
    assert found(db, "runni*") == []


def test_beside_a_required_clause_any_other_only_scores(db, index_rows):
    index_rows([("", "red"), ("", "red foxes 京"), ("", "foxes 京"), ("", "red hen")])
    for other in ("fox*", "foxes~1", "京", '"foxes 京"', "(fox* AND 京)"):
        for query in (f"+red {other}", f"{other} +red", f"+red {other} -owl"):
            assert [key for key, _ in search(db, query)] == [2, 1, 4], query
            assert call(db, "count", query) == [(3,)], query
