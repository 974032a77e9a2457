"""Similar rows, feedback and fusion."""

import json
import random
from collections import Counter

import numpy as np
import psycopg
import pytest
from indexing import call, create_index, zipf_words
from oracle import Oracle, assert_ranking
from test_explain import explain

NOTES = {
    1: "solar storm flare",
    2: "solar flare plasma",
    3: "flare plasma",
    4: "flare eclipse",
    5: "garden soil",
    6: "storm",
    7: "",
}


@pytest.fixture(scope="module")
def notes(module_db, module_url):
    module_db.execute(
        "create table d (id int primary key, body text, odd boolean generated always as (id % 2 = 1) stored)"
    )
    module_db.cursor().executemany("insert into d values (%s, %s)", NOTES.items())
    create_index(module_url, filters=["odd"])
    return module_db


@pytest.fixture(scope="module")
def zipf(module_db, module_url):
    """An oracle for the index `zipf`, which has pending inserts, updates and deletions."""
    rng = random.Random(1)
    rows = [(key, zipf_words(rng, rng.choice([3, 8, 30]), 900)) for key in range(400)]
    module_db.execute("create table z (id int primary key, body text)")
    module_db.cursor().executemany("insert into z values (%s, %s)", rows[:380])
    create_index(module_url, "zipf", "z", analyzer="whitespace")
    module_db.cursor().executemany("insert into z values (%s, %s)", rows[380:])
    module_db.execute("update z set body = body || ' w40' where id % 50 = 1; delete from z where id % 50 = 2")
    return Oracle({key: (body,) for key, body in module_db.execute("table z")})


def keys(hits):
    return sorted(hit[0] for hit in hits)


def weighted_bm25(oracle, weights):
    columns = [oracle.terms[term] for term in weights]
    scores = oracle.bm25(columns, np.array(list(weights.values()))).sum(1)
    return {key: scores[row] for row, key in enumerate(oracle.keys) if oracle.tf[row, columns].any()}


def terms_of(oracle, key):
    row = oracle.tf[oracle.keys.index(key)]
    return [(term, row[i], oracle.df[i]) for term, i in oracle.terms.items() if row[i]]


@pytest.mark.parametrize(("docs", "terms", "original_weight"), [(10, 10, 0.5), (3, 4, 0.8), (1, 30, 0)])
def test_feedback_equals_rm3(module_db, zipf, docs, terms, original_weight):
    setting = {"docs": docs, "terms": terms, "original_weight": original_weight}
    for query in ("w40", "w1 w17 w17", "w5 w60 w200"):
        relevance = Counter()
        for key, score in call(module_db, "bm25", query, "zipf", top=docs):
            offered = sorted((-tf, df, term) for term, tf, df in terms_of(zipf, key) if df <= 100)[:terms]
            relevance.update({term: score * tf / sum(each[0] for each in offered) for tf, _, term in offered})
        chosen = dict(sorted(relevance.items(), key=lambda each: (-round(each[1], 12), each[0]))[:terms])
        words = [word for word in query.split() if word in zipf.terms]
        weights = Counter({word: original_weight * count for word, count in Counter(words).items()})
        weights.update({t: (1 - original_weight) * len(words) * w / sum(chosen.values()) for t, w in chosen.items()})
        ranking = call(module_db, "bm25_rm3", query, "zipf", **setting)
        assert_ranking(ranking, weighted_bm25(zipf, weights))
        assert call(module_db, "bm25_rm3", query, "zipf", top=5, **setting) == ranking[:5]


@pytest.mark.parametrize("setting", [{"original_weight": 1}, {"docs": 0}, {"terms": 0}])
def test_without_feedback_it_is_bm25(notes, setting):
    assert call(notes, "bm25_rm3", "solar", k1=2, **setting) == call(notes, "bm25", "solar", k1=2)


@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        ("solar", {}, [1, 2, 3, 4, 6]),
        ("solar", {"syntax": "plain"}, [1, 2, 3, 4, 6]),
        ("solar -eclipse", {}, [1, 2, 3, 6]),
        ('"solar storm"', {"syntax": "strict"}, [1, 2, 3, 4, 6]),
        ("AND solar", {}, [1, 2, 3, 4, 6]),
        ("+solar", {}, [1, 2]),
        ("solar", {"operator": "and"}, [1, 2]),
        ("NOT flare", {}, [5, 6, 7]),
        ("unheard", {}, []),
        (None, {}, []),
    ],
)
def test_added_terms_match_as_bare_words_do(notes, query, options, expected):
    assert keys(call(notes, "bm25_rm3", query, **options)) == expected


def test_restrictions_change_no_feedback(notes):
    odd = [hit for hit in call(notes, "bm25_rm3", "solar") if hit[0] % 2]
    assert call(notes, "bm25_rm3", "solar", filter={"odd": True}) == odd
    assert call(notes, "bm25_rm3", "solar", among=[1, 3, 5]) == odd


def test_explain_shows_the_added_terms(notes):
    assert [row.term for row in explain(notes, 3, "solar", model="bm25_rm3") if row.share] == ["flare", "plasma"]


@pytest.mark.parametrize("terms", [2, 25])
def test_similar_rows_are_bm25_of_the_most_telling_terms(module_db, zipf, terms):
    for key in (1, 10, 11, 12, 390):
        telling = [
            (-tf * np.log(1 + (zipf.N - df + 0.5) / (df + 0.5)), t, tf) for t, tf, df in terms_of(zipf, key) if df > 1
        ]
        expected = weighted_bm25(zipf, {term: tf for _, term, tf in sorted(telling)[:terms]})
        del expected[key]
        ranking = call(module_db, "similar_to", key, "zipf", terms=terms)
        assert_ranking(ranking, expected)
        assert call(module_db, "similar_to", key, "zipf", terms=terms, top=3) == ranking[:3]


@pytest.mark.parametrize("key", [5, 7, 99, None])
def test_nothing_is_like_a_unique_empty_or_unknown_row(notes, key):
    assert call(notes, "similar_to", key) == []


def test_similar_rows_are_restricted_before_top(notes):
    assert keys(call(notes, "similar_to", 2, top=1, among=[4, 5])) == [4]
    assert keys(call(notes, "similar_to", 2, filter={"odd": True})) == [1, 3]


def test_fusion_sums_reciprocal_ranks(notes):
    hits = notes.execute("""
        select * from ix.fuse(
          array(select id from ix.bm25('solar storm')), array(select id from d order by length(body) desc, id limit 3))
    """).fetchall()
    assert_ranking(hits, {1: 1 / 61 + 1 / 62, 2: 1 / 63 + 1 / 61, 6: 1 / 62, 4: 1 / 63})


def test_fusion_of_weighted_lists_with_repeats_and_gaps(notes):
    hits = notes.execute(
        "select * from ix.fuse('{3,null,3,9}', null, '{9,1}', k => 0, weights => '{1,5,2}')"
    ).fetchall()
    assert hits == [(9, 2.25), (1, 1), (3, 1)]
    assert notes.execute("select * from ix.fuse('{2}', '{1}', top => 1)").fetchall() == [(1, 1 / 61)]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("similar_to(1, terms => 0)", "terms is 0: it must be a whole number from 1 to 1000"),
        ("similar_to(1, b => 2)", "b is 2: it must be a number from 0 to 1"),
        ("similar_to(1, -1)", "top is -1"),
        ("bm25_rm3('solar', original_weight => 2)", "original_weight is 2: it must be a number from 0 to 1"),
        ("fuse('{1}', '{2}', k => -1)", "k is -1: it must be a number from 0"),
        ("fuse('{1}', '{2}', weights => '{1}')", "weights is {1}: it must be a number from 0 to 1000000000 for each"),
        ("fuse('{1}', '{2}', weights => '{1,null}')", "weights is {1,NULL}"),
    ],
)
def test_an_option_out_of_range_is_named(notes, statement, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue) as raised:
        notes.execute(f"select * from ix.{statement}")
    assert message in str(raised.value)


def test_a_composite_key_a_scope_and_row_security(db, url, cli, make_role):
    db.execute("""
        create table d (k text, terms int, tenant int, body text, primary key (k, terms));
        insert into d values ('a', 1, 1, 'red fox'), ('a', 2, 1, 'red hen'), ('b', 1, 1, 'fox hen'),
          ('c', 1, 2, 'red');
    """)
    create_index(url, scope="tenant")

    def found(*arguments):
        return [(hit["k"], hit["terms"]) for hit in json.loads(cli(*arguments, "--scope", 1, "--json").stdout)]

    assert found("similar", "ix", "(a,1)") == [("a", 2), ("b", 1)]
    assert found("similar", "ix", "(c,1)") == []
    other = "select k, terms, body from d where k = 'b';"
    assert found("hybrid", "ix", "hen", "--with", other, "--model", "lm_dirichlet:mu=5") == [("b", 1), ("a", 2)]

    role, role_url = make_role()
    db.execute(f"""
        grant select on d to {role}; grant usage on schema ix to {role};
        alter table d enable row level security; create policy p on d using (k <> 'b');
    """)
    with psycopg.connect(role_url) as reader:
        assert [hit[:2] for hit in call(reader, "similar_to", "(a,1)", scope=1)] == [("a", 2)]
        assert call(reader, "similar_to", "(b,1)", scope=1) == []
        assert explain(reader, "(b,1)", "fox", scope=1) == []
        assert [row.df for row in explain(reader, "(a,1)", "fox", model="tfidf", scope=1)] == [1]
        assert [row.term for row in explain(reader, "(a,1)", "fox", model="bm25_rm3", scope=1)] == ["fox", "red"]


def test_fusion_with_pgvector(db, url, admin_url, cli):
    with psycopg.connect(admin_url, autocommit=True) as admin:
        if not admin.execute("select from pg_available_extensions where name = 'vector'").fetchall():
            pytest.skip("needs a server with pgvector")
        admin.execute("create extension vector")
    db.execute("""
        create table d (id int primary key, body text, embedding vector(2));
        insert into d values (1, 'cat', '[1,3]'), (2, 'kitten', '[1,0.1]'), (3, 'cat food', '[1,0]'),
          (4, 'tax', '[0,1]');
        create index on d using hnsw (embedding vector_cosine_ops);
    """)
    create_index(url)
    nearest = "select id from d order by embedding <=> '[1,0]' limit 3"
    hits = db.execute(f"select * from ix.fuse(array(select id from ix.bm25('cat')), array({nearest}))").fetchall()
    assert_ranking(hits, {3: 1 / 62 + 1 / 61, 1: 1 / 61 + 1 / 63, 2: 1 / 62})
    assert json.loads(cli("hybrid", "ix", "cat", "--with", nearest, "--json").stdout) == [
        {"id": key, "score": score} for key, score in hits
    ]


def test_feedback_loses_no_match_of_any_query(notes):
    rng = random.Random(2)
    parts = [
        "solar",
        "flare",
        "sto*",
        "eclipse",
        "the",
        "AND",
        "OR",
        "NOT",
        "(",
        ")",
        '"',
        "+",
        "-",
        "~1",
        "^2",
        " ",
        " ",
        " ",
    ]
    for _ in range(150):
        query = "".join(rng.choice(parts) + rng.choice(["", " "]) for _ in range(rng.randint(1, 7)))
        assert set(keys(call(notes, "bm25", query))) <= set(keys(call(notes, "bm25_rm3", query))), query
