"""Every shortcut to the best rows gives the start of the whole ranking, in a table large enough for all of them."""

import random

import psycopg
import pytest
from indexing import call, create_index, zipf_words
from work import meter

from sqlir import lifecycle
from sqlir.database import connect
from sqlir.models import MODELS, FieldWeights, Model, ln

ROWS = 24_000
VOCABULARY = 4000
TOPS = (1, 10, 100, 700)


@pytest.fixture(scope="module")
def rows(module_db, module_url):
    """Two large segments with deletions, a small one, and pending entries. Some rows are empty.

    `w3` nearly never follows `w4`.
    """
    rng = random.Random(1)

    def text(lengths):
        words = zipf_words(rng, rng.choice(lengths), VOCABULARY)
        return words if rng.random() < 0.02 else words.replace("w4 w3", "w3 w4")

    rows = {key: (text([0, 1, 2]), text([1, 3, 5, 8, 8, 12, 12, 20, 60])) for key in range(ROWS)}
    rows |= dict.fromkeys(range(1, ROWS, 1000), ("", ""))

    def insert(keys):
        columns = [list(keys), *map(list, zip(*(rows[key] for key in keys), strict=True))]
        module_db.execute("insert into d select * from unnest(%s::int[], %s::text[], %s::text[])", columns)

    module_db.execute("""
        create table d (id int primary key, title text, body text) partition by range (id);
        create table d_1 partition of d for values from (0) to (17000);
        create table d_2 partition of d default""")
    insert(range(ROWS - 320))
    create_index(module_url, fields=["title:2", "body"], analyzer="whitespace")
    # Document ids then no longer fit an int.
    module_db.execute("select setval('sqlir_store_ix.segment_numbers', 1000)")
    module_db.execute("delete from d where id % 97 = 0")
    insert(range(ROWS - 320, ROWS - 20))
    insert(range(ROWS - 20, ROWS))
    large = module_db.execute("select count(*) from sqlir_store_ix.segments where id % 2 = 0 and size > 4000")
    assert large.fetchone() == (2,)
    return {key: rows[key] for (key,) in module_db.execute("select id from d")}


@pytest.fixture(scope="module")
def work(cluster, module_db, module_url, rows):
    create_index(module_url, "bodies", analyzer="whitespace")
    with meter(cluster, module_db) as work:
        yield work


def assert_every_top_is_a_prefix(db, model, query, **arguments):
    ranking = call(db, model, query, **arguments)
    assert ranking
    for top in TOPS:
        assert call(db, model, query, top=top, **arguments) == ranking[:top], (query, top)
    return {key for key, _ in ranking}


@pytest.mark.parametrize("model", MODELS)
def test_every_model(module_db, rows, model):
    assert_every_top_is_a_prefix(module_db, model, "w30 w70 w2000")


def test_an_index_with_more_fields_than_the_runtime_serves(db, url):
    rng = random.Random(5)
    columns = [f"f{n}" for n in range(1, 6)]
    db.execute(f"create table d (id int primary key, {', '.join(f'{name} text' for name in columns)})")
    with db.cursor().copy("copy d from stdin") as copy:
        for key in range(2500):
            copy.write_row([key, *(zipf_words(rng, rng.randint(0, 4), 300) for _ in columns)])
    create_index(url, fields=[f"{name}:{weight}" for weight, name in enumerate(columns, 1)], analyzer="whitespace")
    assert_every_top_is_a_prefix(db, "bm25", "w1 w2 w9 w200")
    assert_every_top_is_a_prefix(db, "okapi", "w1 f5:w2 w20*", length="bytes")


@pytest.mark.parametrize("words", [1, 2, 3, 6, 12, 30])
@pytest.mark.parametrize("model", ["bm25", "lm_dirichlet"])
def test_bare_words(module_db, rows, model, words):
    rng = random.Random(words)
    for vocabulary in (20, VOCABULARY):
        query = zipf_words(rng, words, vocabulary)
        keys = assert_every_top_is_a_prefix(module_db, model, query)
        assert keys == {key for key, texts in rows.items() if set(query.split()) & set(" ".join(texts).split())}


@pytest.mark.parametrize(
    "query",
    [
        "w2*",
        "w31* w5",
        "w399* w1*",
        "title:w1 w2 body:w1* w700",
        " ".join(f"w{n}*" for n in range(100, 120)),
        "w300^1000000 w2",
        "w1 w2 -w3",
        "+w1 w2 w3",
    ],
)
def test_clauses_that_are_no_plain_term(module_db, rows, query):
    assert_every_top_is_a_prefix(module_db, "bm25", query)


@pytest.mark.parametrize("terms", ["w1 w2", "w1 w40", "w1 w2 w900", "w60 w70", "w3000 w2"])
def test_conjunctions(module_db, rows, terms):
    expected = {key for key, texts in rows.items() if set(terms.split()) <= set(" ".join(texts).split())}
    assert assert_every_top_is_a_prefix(module_db, "bm25", terms, operator="and") == expected
    assert call(module_db, "count", terms, operator="and") == [(len(expected),)]
    assert sorted(call(module_db, "match", terms, operator="and")) == [(key,) for key in sorted(expected)]


@pytest.mark.parametrize(
    ("query", "passes"),
    [
        ('"w1 w2"', lambda holds: holds("w1 w2")),
        ('"w4 w3"', lambda holds: holds("w4 w3")),
        ('"w1 w2 w1"', lambda holds: holds("w1 w2 w1")),
        ('"w2 w2"', lambda holds: holds("w2 w2")),
        ("w3 w4 -w1 -w2", lambda holds: (holds("w3") or holds("w4")) and not holds("w1") and not holds("w2")),
        ('"w4 w3" w20', lambda holds: holds("w4 w3") or holds("w20")),
        ('"w4 w3" w500', lambda holds: holds("w4 w3") or holds("w500")),
        ('w1 w2 -"w1 w2"', lambda holds: (holds("w1") or holds("w2")) and not holds("w1 w2")),
        ('w5 -(w5 -"w2 w1")', lambda holds: holds("w2 w1") and holds("w5")),
        ('+w90 +"w1 w2"', lambda holds: holds("w90") and holds("w1 w2")),
        ('+"w2 w1" +"w1 w3" -"w3 w2"', lambda holds: holds("w2 w1") and holds("w1 w3") and not holds("w3 w2")),
        ('+w9 -("w1 w2" AND "w2 w3")', lambda holds: holds("w9") and not (holds("w1 w2") and holds("w2 w3"))),
    ],
)
@pytest.mark.parametrize("model", ["bm25", "tfidf"])
def test_phrases_of_common_words(module_db, rows, model, query, passes):
    def matches(texts):
        return passes(lambda words: any(f" {words} " in f" {text} " for text in texts))

    keys = assert_every_top_is_a_prefix(module_db, model, query)
    assert keys == {key for key, texts in rows.items() if matches(texts)}
    assert call(module_db, "count", query) == [(len(keys),)]


@pytest.mark.parametrize("weights", [{"title": 0}, {"body": 0}, {"title": 0, "body": 0}])
def test_fields_of_no_weight(module_db, rows, weights):
    assert_every_top_is_a_prefix(module_db, "bm25", "w3 w50 w2000", weights=weights)


@pytest.mark.parametrize("length", ["terms", "bytes"])
def test_no_bound_divides_by_the_length_of_an_empty_row(module_db, rows, length):
    assert_every_top_is_a_prefix(module_db, "pivoted", "w3 w4", s=1, length=length)


@pytest.mark.parametrize("query", ["w1*", "w8~1 w2"])
def test_the_tf_of_several_terms_may_exceed_max_tf(module_db, rows, query):
    assert_every_top_is_a_prefix(module_db, "tfidf", query, similarity="dot")


class ShareOfLength(Model):
    name = "share_of_length"
    monotone = True
    weights = FieldWeights()

    def term_score(self, s):
        return s.tf / s.dl * ln(1 + s.N / s.df)


class ShareOfMaxTf(ShareOfLength):
    name = "share_of_max_tf"

    def term_score(self, s):
        return s.tf / s.max_tf * ln(1 + s.N / s.df)


@pytest.mark.parametrize(("model", "weights"), [(ShareOfLength, {"title": 0}), (ShareOfMaxTf, {"title": 9})])
def test_own_models_with_field_weights(module_db, module_url, rows, model, weights):
    with connect(module_url).begin() as connection:
        lifecycle.add_model(connection, "ix", model)
    assert_every_top_is_a_prefix(module_db, model.name, "w3 w9", weights=weights)


@pytest.mark.parametrize("share", [0.01, 0.3])
@pytest.mark.parametrize("query", ["w1 w2 w3", "+w1 +w30", "w1 w3500"])
def test_among(module_db, rows, query, share):
    rng = random.Random(2)
    among = [key for key in rows if rng.random() < share]
    allowed = {key for key, _ in call(module_db, "bm25", query)} & set(among)
    assert assert_every_top_is_a_prefix(module_db, "bm25", query, among=among) == allowed


def test_scores_far_above_the_usual_are_the_same_in_every_top(db, url):
    rng = random.Random(3)
    db.execute("create table d (id int primary key, body text)")
    bodies = [zipf_words(rng, 6, 12) for _ in range(2200)]
    bodies += [" ".join(f"w{term} " * rng.randint(100, 400) for term in (3, 5, 8, 11)) for _ in range(20)]
    db.execute("insert into d select n, body from unnest(%s::text[]) with ordinality t (body, n)", [bodies])
    create_index(url, analyzer="whitespace")
    assert_every_top_is_a_prefix(db, "tfidf", "w8 w11 w3 w5", weighting="tf", similarity="dot")


@pytest.mark.parametrize(
    ("model", "query", "arguments"),
    [
        *((model, "w1 w2 w30", {}) for model in MODELS if model != "bm25_rm3"),
        ("tfidf", "w1 w2 w30", {"similarity": "dot"}),
        ("tfidf", "w150 w900", {}),
        ("okapi", "w5 w6", {"length": "bytes"}),
        ("bm25", "w1", {}),
        ("bm25", "w1 w2 -w3", {}),
        ("bm25", "w1 w2 w3999*", {}),
        ("bm25", "w1 w2 " + " ".join(f"w{n}" for n in range(3000, 3030)), {}),
        ("bm25", "NOT w4000", {}),
    ],
)
def test_a_top_10_does_a_fraction_of_the_work(work, model, query, arguments):
    best, whole = (work(model, query, index="bodies", top=top, **arguments) for top in (10, None))
    assert best.rows < whole.rows / 3, best.rows / whole.rows


@pytest.mark.parametrize("query", ["w*", "w1*", "w2* w3*", "title:w1*", "w12~1", "w1~1 w2", "title:w2", "w3500"])
def test_top_never_makes_more_work(work, query):
    assert work("bm25", query, top=10).rows < 1.2 * work("bm25", query).rows + 200


@pytest.mark.parametrize("words", range(1, 18))
def test_each_number_of_plain_terms(module_db, rows, words):
    query = " ".join(f"w{n * n}" for n in range(1, words + 1))
    assert call(module_db, "bm25", query, top=10) == call(module_db, "bm25", query)[:10]


@pytest.mark.parametrize("words", [15, 16, 17])
def test_a_sparse_mask_with_as_many_frequent_terms_as_probes(module_db, rows, words):
    query = " ".join(f"w{n}" for n in range(1, words + 1))
    assert_every_top_is_a_prefix(module_db, "bm25", query, among=list(range(0, ROWS, 20)))


def test_bm25_adds_up_plain_terms_without_listing_their_hits(work):
    calls = work("bm25", "w1 w2 w3 w900", top=10).calls
    assert calls["score_plain_2"]
    assert not calls["score_candidates_2"]
    assert work("okapi", "w1 w2 w3 w900", top=10).calls["score_candidates_2"]


@pytest.mark.parametrize(
    ("function", "query", "arguments"),
    [
        *((model, "w1 w2 w900", {"top": 10}) for model in MODELS),
        *(("search", query, {"top": 10}) for query in ("+w1 +w2", '"w1 w2"', "w20*", "w2000~1")),
        ("search", "w1 w20", {"top": 10, "syntax": "typing"}),
        ("bm25", "w1", {"among": [1, 2]}),
        ("count", "w1 -w2", {}),
        ("suggest", "w1 w20", {}),
        ("did_you_mean", "w1 wxy", {}),
    ],
)
def test_every_sql_function_of_a_search_is_inlined(module_db, work, function, query, arguments):
    """Any other is planned again for each search, which takes 50 us. A first search also calls some as it plans."""
    only_in_sql = """
        select proname from pg_proc p join pg_language l on l.oid = p.prolang
        group by proname having bool_and(l.lanname = 'sql')"""
    *_, last = (work(function, query, index="bodies", **arguments) for _ in range(2))
    assert [name for (name,) in module_db.execute(only_in_sql) if last.calls[name]] == []


def test_small_segments_are_read_once(work):
    calls = work("bm25", "w1 w2 w900", top=10).calls
    assert calls["_read_small_segments"] == calls["_bucketed_hits"] == 1


@pytest.mark.parametrize("function", ["bm25", "search", "count"])
@pytest.mark.parametrize("query", ["+{} +{}", '"{} {}"'])
def test_a_small_segment_without_a_match_gets_no_program(work, function, query):
    assert work(function, query.format("w1", "w2")).calls["_intersect"] == 3
    assert work(function, query.format("w3001", "w3002")).calls["_intersect"] == 2


def test_a_common_phrase_is_confirmed_only_in_the_best_rows(work):
    assert work("bm25", '"w1 w2"', top=10).calls["_ids_matching"]
    assert not work("bm25", '"w60 w70"', top=10).calls["_ids_matching"]


@pytest.mark.parametrize("sign", "+-")
def test_a_common_phrase_is_sought_only_in_rows_that_pass_the_rest(work, sign):
    assert work("count", f'+w300 {sign}"w1 w2"').rows < work("count", '"w1 w2"').rows / 3


@pytest.mark.parametrize("query", ['w20 "w1 w2"', "w20 w30 -w3"])
def test_a_program_that_most_good_rows_pass_is_checked_only_on_those(work, query):
    assert not work("bm25", query, top=10).calls["_restrict"]
    assert work("bm25", query).calls["_restrict"]


def test_later_segments_weed_their_first_candidates(work):
    assert work("bm25", "w1 w2 w30 w900", top=10).calls["weed_saturated"] == 1


def test_a_list_that_its_impacts_bound_loosely_is_sifted_by_its_own_gains(work):
    assert work("bm25", "w2", top=10, weights={"title": 9}).calls["gaining_2"]


@pytest.mark.parametrize("model", ["bm25", "lm_dirichlet"])
@pytest.mark.parametrize("query", ["w1 w1^0.01 w2 w3000*", "w2 w2*", "w1~1", "w3 (w3* w3)^9 title:w3", "w21~1 w5"])
def test_a_term_in_several_clauses(module_db, rows, model, query):
    assert_every_top_is_a_prefix(module_db, model, query)


def test_a_term_in_several_clauses_is_sifted_and_walked_once(db, url, cluster):
    rng = random.Random(3)
    rows = [(n, *(" ".join(rng.choices(["storm", "x", "y"], k=rng.randrange(9))) for _ in "tb")) for n in range(3000)]
    db.execute("create table d (id int primary key, title text, body text); insert into d values (-1, 'store', '')")
    db.cursor().executemany("insert into d values (%s, %s, %s)", rows)
    create_index(url, fields=["title:5", "body"])
    assert_every_top_is_a_prefix(db, "bm25", "storm~1")
    with meter(cluster, db) as work:
        assert work("bm25", "storm~1", top=10).calls["gaining_2"] == 1


def test_a_long_among_is_checked_only_for_the_best_rows(work):
    assert not work("bm25", "w1 w2", top=10, among=list(range(0, ROWS, 2))).calls["_apply_among"]
    assert work("bm25", "w1 w2", top=10, among=list(range(50))).calls["_apply_among"] == 1


def test_few_matches_are_searched_for_in_the_lists(work):
    done = work("bm25", "+w1 +w3000", top=10)
    assert done.rows < work("bm25", "w1 w3000").rows / 10
    assert done.calls["to_bits"] == work("bm25", "w1", top=10).calls["to_bits"]


def test_a_sparse_mask_is_walked_in_place_of_the_lists(work):
    few = work("bm25", "(w200 OR w201) AND (w1 OR w2 OR w3 OR w4)", top=10)
    assert few.calls["_maxscore"] == few.calls["to_docs"] == 2


@pytest.mark.parametrize("query", ["the", "wifi", "wifi router", '"the router"'])
@pytest.mark.parametrize("similarity", ["cosine", "dot"])
def test_terms_that_norms_leave_out_lose_no_row(hidden, query, similarity):
    assert_every_top_is_a_prefix(hidden, "tfidf", query, index="hidden", similarity=similarity)


@pytest.fixture(scope="module")
def hidden(module_db, module_url):
    """Stop words and joined forms, in a large segment, a small one and pending entries."""
    rng = random.Random(4)
    words = ["the", "the", "wifi", "Wi-Fi", "router", "cable", "wi", "fi", "modem"]

    def insert(count):
        bodies = [" ".join(rng.choices(words, k=rng.randint(1, 12))) for _ in range(count)]
        module_db.execute("insert into h (body) select unnest(%s::text[])", [bodies])

    module_db.execute("create table h (id serial primary key, body text)")
    insert(5000)
    create_index(module_url, "hidden", "h")
    insert(300)
    insert(100)
    return module_db


def test_prefixes_that_stand_for_the_whole_index_are_refused(db, url):
    db.execute("create table d (id int primary key, body text)")
    body = " ".join(f"{letter * 3}{n}" for letter in "abcde" for n in range(20))
    db.execute("insert into d select n, %s from generate_series(1, 2600) n", [body])
    create_index(url, analyzer="whitespace")
    # Each prefix has 52,000 postings, and each spelling of it counts.
    spellings = [f"{start}{letter * 3}*" for letter in "abcde" for start in ("", "*", "body:", "body:*")]
    assert len(call(db, "bm25", " ".join(spellings[:2]), top=3)) == 3
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=r"1040000 postings, and the limit .* is 1000000"):
        call(db, "bm25", " ".join(spellings), top=3)


@pytest.mark.parametrize("query", ["w1 w2 w900", "w1* w2", "w3000 w3001 w3002 w200", "+w1 +w3000", "+absent +w1"])
def test_a_search_leaves_no_cursor_open(module_db, rows, query):
    with module_db.transaction():
        call(module_db, "bm25", query, top=10)
        assert module_db.execute("select count(*) from pg_cursors where name <> ''").fetchone() == (0,)
