"""Completions and near words, against counts made in Python."""

import itertools
import random
from collections import Counter
from unittest import mock

import psycopg
import pytest
from indexing import TABLE_D, call, create_index, problems
from work import meter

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


def mistyped(rng, word, letters="abcdя"):
    at, letter = rng.randrange(len(word)), rng.choice(letters)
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


def grow(db, url, built, flushed, pending, **options):
    """An index whose rows are in a large segment, in small ones, and in entries."""
    insert = "insert into d (body) select unnest(%s::text[])"
    db.execute("create table d (id serial primary key, body text)")
    db.execute(insert, [built])
    with mock.patch.dict(CONSTANTS, large_vocabulary=100):
        create_index(url, **options)
    db.execute(insert, [flushed])
    db.execute(insert, [pending])
    assert db.execute("select count(distinct id % 2) from sqlir_store_ix.segments").fetchone() == (2,)
    assert db.execute("select count(*) from sqlir_store_ix.pending").fetchone()[0] >= len(pending)


def test_no_near_word_is_lost_among_distant_ones(db, url, cluster):
    """With many letters, most blocks have no near word. Some letters are signs in a regular expression."""
    rng = random.Random(7)
    letters = "abcdefghijklmnopqrstuvwxyzяю.*+?|(){}[]^$\\%_"
    typed = ["".join(rng.choices(letters, k=length)) for length in range(1, 15)]

    def near(word):
        for _ in range(rng.randint(1, 3)):
            word = mistyped(rng, word, letters) or word
        return word

    def bodies(rows):
        return [
            " ".join([near(rng.choice(typed))] + ["".join(rng.choices(letters, k=20)) for _ in range(15)])
            for _ in range(rows)
        ]

    grow(db, url, bodies(600), bodies(1500), bodies(100), analyzer="whitespace")
    db.execute("delete from d where id % 100 = 0")
    counts = Counter(body.split()[0] for (body,) in db.execute("select body from d"))
    for word in typed:
        distances = [(other, edits(word, other), count) for other, count in counts.items()]
        for most in (1, 2):
            rows = db.execute("select word, edits, count from ix._near_words(true, %s, %s)", [word, most]).fetchall()
            assert sorted(rows) == sorted(row for row in distances if row[1] <= most), (word, most)
    with meter(cluster, db) as work:
        assert work("count", "qwertyuiop~2").rows < 1500 * 15 / 2


@pytest.mark.parametrize("analyzer", ["english", "german"])
def test_entries_are_searched_by_their_folded_words(db, url, analyzer):
    db.execute("create table d (id int primary key, body text)")
    create_index(url, analyzer=analyzer)
    db.execute("insert into d values (1, 'os.path_join'), (2, 'grüne Wi-Fi'), (3, 'a mueller')")
    assert suggestions(db, "ospathj") == [("os.path_join", 1)]
    assert suggestions(db, "wif") == [("wi-fi", 1)]
    assert suggestions(db, "grun") == [("grüne", 1)]
    assert suggestions(db, "mul") == ([("mueller", 1)] if analyzer == "german" else [])
    for query in ["ospathjion~1", "wify~1", "*spathj*", "grunne~1"]:
        assert call(db, "count", query) == [(1,)], query


def test_suggestions_after_a_word_count_what_a_search_finds(db, url, cluster):
    rng = random.Random(11)
    endings = ["run", "runs", "running", "rust", "rusty", "rule", "rules", "ruby", "dying", "die", "dye", "dynamo"]
    words = [*endings, "run-time", "run time", "runtime", *(f"other{letter}" for letter in "abcdefghij")]

    def bodies(rows):
        return [
            " ".join(rng.choices(["often", "seldom"], [9, 1]) + rng.choices(words, range(1, len(words) + 1), k=3))
            for _ in range(rows)
        ]

    grow(db, url, bodies(3500), bodies(300), bodies(60))
    db.execute("delete from d where id % 100 = 0")
    for head in ["often ", "seldom ", "the seldom ", "seldom rust ", "seldom OR ruby ", "seldom -", 'often "rust ']:
        for prefix in ["ru", "runt", "runni", "dy"]:
            counts = {
                head + word: call(db, "count", head + word, operator="and")[0][0] for word, _ in suggestions(db, prefix)
            }
            found = suggestions(db, head + prefix, top=None)
            assert all(count == counts[suggestion] for suggestion, count in found)
            if "-" not in head:
                assert found == sorted(((s, n) for s, n in counts.items() if n), key=lambda row: (-row[1], row[0]))
                assert suggestions(db, head + prefix, top=3) == found[:3]
    with meter(cluster, db) as work:
        calls = work("suggest", "often ru").calls
    # Words of one term are counted once, and none takes a search of its own.
    assert (calls["_count_documents"], calls["count"]) == (6, 0)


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


def test_a_huge_word_is_sought_among_unflushed_rows(db, url):
    db.execute("create table d (id int primary key, body text)")
    create_index(url)
    db.execute("insert into d values (1, 'red fox')")
    word = "ab" * 30_000
    assert call(db, "suggest", word) == call(db, "suggest", f"red {word}") == []
    for query, syntax in ((f"{word}*", "web"), (f"*{word}*", "web"), (word, "typing")):
        assert call(db, "count", query, syntax=syntax) == [(0,)]
