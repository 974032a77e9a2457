"""Completions and near words, against counts made in Python."""

import itertools
import random
from collections import Counter
from unittest import mock

import psycopg
import pytest
from indexing import TABLE_D, call, create_index, problems

from sqlir.compiler.layout import CONSTANTS
from sqlir.compiler.runtime import RUNTIME


def suggestions(db, prefix, **options):
    return call(db, "suggest", prefix, **options)


def edits(one, other):
    """The optimal string alignment distance, by the textbook's table."""
    table = [[max(i, j) for j in range(len(other) + 1)] for i in range(len(one) + 1)]
    for i, a in enumerate(one, 1):
        for j, b in enumerate(other, 1):
            table[i][j] = min(table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (a != b))
            if i > 1 and j > 1 and (a, b) == (other[j - 2], one[i - 2]):
                table[i][j] = min(table[i][j], table[i - 2][j - 2] + 1)
    return table[-1][-1]


def mistyped(rng, word):
    at, letter = rng.randrange(len(word)), rng.choice("abcdя")
    head, tail = word[:at], word[at:]
    return rng.choice(
        [head + letter + tail, head + letter + tail[1:], head + tail[1:], head + tail[:2][::-1] + tail[2:]]
    )


@pytest.fixture(scope="module")
def vocabulary(module_url):
    """An index with large and small segments, deletions and pending writes, and the count of each of its words."""
    rng = random.Random(3)
    words = ["".join(rng.choices("abcdя", k=rng.randint(1, 11))) for _ in range(9000)]

    def insert(first, rows):
        # Each batch has other favourites, so that no one segment tells which words are commonest.
        words[:60] = rng.sample(words[:60], 60)
        bodies = [" ".join(words[int(len(words) ** rng.random()) - 1] for _ in range(60)) for _ in range(rows)]
        db.execute("insert into d select %s + n, b from unnest(%s::text[]) with ordinality t (b, n)", [first, bodies])

    with psycopg.connect(module_url, autocommit=True) as db:
        db.execute("create table d (id int primary key, body text)")
        insert(0, 400)
        # A vocabulary that is large by default would make the oracle slow. No other index has this stop word.
        with mock.patch.dict(CONSTANTS, large_vocabulary=2048):
            create_index(module_url, analyzer="simple", stop_words=["unused"])
        insert(1000, 300)
        db.execute("""
            select sqlir_store_ix.start_merge(array_agg(id), false), sqlir_store_ix.work('{}', 1e9::int, 'writer')
            from sqlir_store_ix.segments where id % 2 = 1""")
        db.execute("delete from d where id % 2 = 0")
        db.execute("insert into d select 3000 + n, 'aaab bd' from generate_series(1, 300) n")
        insert(2000, 10)
        db.execute("delete from d where id < 20")
        assert db.execute("select count(distinct segment) from sqlir_store_ix.spellings").fetchone()[0] >= 2
        assert db.execute("select count(*) from sqlir_store_ix.pending").fetchone()[0] > 10
        yield db, Counter(word for (body,) in db.execute("select body from d") for word in body.split())


@pytest.mark.parametrize("top", [1, 3, 10, 200, None])
def test_suggestions_are_the_commonest_words(vocabulary, top):
    db, counts = vocabulary
    for prefix in ["a", "b", "c", "d", "я", "ab", "dя", "cca", "abcd", "z"]:
        ranked = sorted((-count, word) for word, count in counts.items() if word.startswith(prefix))
        assert suggestions(db, prefix, top=top) == [(word, -count) for count, word in ranked[:top]]


def test_near_words_are_all_those_within_the_edits(vocabulary):
    db, counts = vocabulary
    rng = random.Random(5)
    for meant in [*rng.sample(sorted(counts), 40), "a", "ab", "abc"]:
        typed = mistyped(rng, mistyped(rng, meant) or "a") or "a"
        for most in (1, 2):
            rows = db.execute("select word, edits, count from ix._near_words(true, %s, %s)", [typed, most]).fetchall()
            assert (meant in {row[0] for row in rows}) == (edits(typed, meant) <= most), (typed, meant)
        if rng.random() < 0.1:
            near = [(word, edits(typed, word), n) for word, n in counts.items() if abs(len(word) - len(typed)) <= 2]
            assert sorted(rows) == sorted(row for row in near if row[1] <= 2)


def test_check_sees_a_damaged_word_list(vocabulary, module_url):
    db, _ = vocabulary
    assert problems(module_url) == []
    for damage in [
        "update sqlir_store_ix.spellings set folded = last",
        "update sqlir_store_ix.frequent_words set count = count + 1",
    ]:
        with db.transaction(force_rollback=True):
            db.execute(damage)
            assert "wrong lists" in db.execute("select problem from sqlir_store_ix.check()").fetchone()[0]


def test_suggests_words_as_written(db, url):
    db.execute(TABLE_D)
    db.execute("insert into d values (4, 'Running, running runs the Café 東京都 ' || repeat('r', 200))")
    create_index(url)
    assert suggestions(db, "R") == [("red", 3), ("running", 2), ("runs", 1)]
    assert suggestions(db, "runni") == [("running", 2)]
    assert suggestions(db, "cafe") == suggestions(db, "CAFÉ") == [("café", 1)]
    assert suggestions(db, "Café, ru", top=1) == [("Café, running", 1)]
    assert suggestions(db, "blue ru") == []
    assert (suggestions(db, "東京都"), suggestions(db, "去東京")) == ([("東京都", 1)], [])
    for nothing in [None, "", " ", "%", "_", "#", "th", "zebra"]:
        assert suggestions(db, nothing) == []
    assert suggestions(db, "r", top=0) == []
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="top is -1"):
        suggestions(db, "r", top=-1)

    db.execute("delete from d where id = 4")
    db.execute("insert into d values (5, 'Rêve')")
    assert suggestions(db, "re") == [("red", 3), ("rêve", 1)]
    assert suggestions(db, "ru") == []


def test_edits_are_those_of_the_textbook(vocabulary):
    words = ["".join(letters) for length in range(1, 5) for letters in itertools.product("abя", repeat=length)]
    rng = random.Random(9)
    pairs = list(itertools.product(words, words[::2]))
    pairs += [
        (word, mistyped(rng, mistyped(rng, mistyped(rng, word))))
        for word in map("".join, rng.sample(pairs, 3000))
        if len(word) > 3
    ]
    rows = vocabulary[0].execute(
        f"select {RUNTIME}.edits(a, b) from unnest(%s::text[], %s::text[]) t (a, b)",
        list(map(list, zip(*pairs, strict=True))),
    )
    assert [count for (count,) in rows] == [count if (count := edits(*pair)) <= 2 else None for pair in pairs]
