"""Fuzzy words and did_you_mean."""

import psycopg
import pytest
from indexing import call, create_index, found, search

ROWS = {
    1: "solar storm",
    2: "storms " + "over the quiet northern hills " * 12,
    3: "strom",
    4: "a store of café receipts",
    5: "store hours",
    6: "store storm store",
    7: "store",
    8: "東京",
    **{key: "filler words of no interest to anyone here" for key in range(10, 40)},
}


@pytest.fixture(scope="module")
def weather(module_url):
    with psycopg.connect(module_url, autocommit=True) as db:
        db.execute("create table d (id int primary key, title text, body text)")
        db.cursor().executemany("insert into d (id, body) values (%s, %s)", ROWS.items())
        create_index(module_url, fields=["title", "body"])
        db.execute("insert into d values (9, 'Stork', null)")
        yield db


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ("sotrm~1", [1, 2, 6]),
        ("sotrm", []),
        ("sorm~1", [1, 2, 6]),
        ("sotrm~2", [1, 2, 3, 4, 5, 6, 7, 9]),
        ("KAFÉ~1", [4]),
        ("title:storm~1", [9]),
        ("+sotrm~1 +solar", [1]),
        ("store -sotrm~1", [4, 5, 7]),
        ("storming~1", [1, 2, 6]),
        ("zebra~2", []),
        ("zq~2", []),
        ("thr~1 solar", [1]),
        ("x" * 500 + "~2", []),
    ],
)
def test_finds_near_words(weather, query, keys):
    assert found(weather, query) == keys
    assert call(weather, "count", query) == [(len(keys),)]


@pytest.mark.parametrize("model", ["bm25", "okapi", "pivoted", "tfidf", "lm_dirichlet", "lm_jelinek_mercer"])
def test_a_long_row_with_the_word_beats_a_short_one_with_a_rare_misspelling(weather, model):
    ranking = [key for key, _ in search(weather, "storm~1", model)]
    assert ranking.index(2) < ranking.index(3)


def test_a_word_that_no_row_holds_scores_as_the_one_that_was_meant(weather):
    assert search(weather, "sotrm~1^2") == search(weather, "storm^2")


def test_the_word_that_was_meant_keeps_half_its_weight_when_a_row_holds_the_typo(weather):
    fuzzy = dict(search(weather, "strom~1"))
    assert max(fuzzy, key=fuzzy.get) == 3
    assert fuzzy[1] == pytest.approx(dict(search(weather, "storm"))[1] / 2, rel=0.2)


def test_signs_in_words_are_no_wildcards(db, url):
    db.execute(r"create table d (id int primary key, body text); insert into d values (1, '5%_a\'), (2, '5xxa\')")
    create_index(url, analyzer="whitespace")
    assert found(db, "6%_a\\~1") == [1]
    assert call(db, "suggest", "5%") == [("5%_a\\", 1)]


def test_snippets_mark_near_words(weather):
    assert weather.execute("select ix.snippet(1, 'sotrm~1')").fetchone()[0] == "solar <mark>storm</mark>"


@pytest.mark.parametrize(
    ("query", "corrected"),
    [
        ("solar sotrm", "solar storm"),
        ("storx", "store"),
        ('Title:Sloar AND -"the SOTRM"~2 sotrm', 'Title:solar AND -"the storm"~2 storm'),
        ("recieptz kafe", "receipts café"),
        ("solar storming", None),
        ("sotrm* sotrm~1 st0rm zebra 東京都", None),
        ("", None),
        (None, None),
    ],
)
def test_did_you_mean(weather, query, corrected):
    assert call(weather, "did_you_mean", query) == [(corrected,)]


def test_did_you_mean_can_doubt_rare_words(weather):
    assert call(weather, "did_you_mean", "strom") == [(None,)]
    assert call(weather, "did_you_mean", "strom", min_count=2) == [("storm",)]
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="min_count is 0: it must be 1 or more"):
        call(weather, "did_you_mean", "strom", min_count=0)


def test_refuses_too_many_look_ups(weather):
    words = [f"qq{a}{b}" for a in "abcdefghijklmno" for b in "abcdefghijklmno"]
    assert call(weather, "count", "~1 ".join(words[:200]) + "~1") == [(0,)]
    for function, query in [("count", "~1 ".join(words)), ("did_you_mean", " ".join(words))]:
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="limit of 200"):
            call(weather, function, query)
