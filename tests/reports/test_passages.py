"""Passages and bands equal their definitions; texts split into sentences."""

import json
import random
from collections import Counter, namedtuple

import psycopg
import pytest
import report_oracle
from indexing import create_index, zipf_words

from sqlir import SqlirError, reports
from sqlir.database import connect

Sentence = namedtuple("Sentence", "id region post position chosen hit kind body")
COLUMNS = {"text_by": "post", "selected": "chosen"}


def passages(url, **options):
    with connect(url).connect() as connection:
        return reports.passages(connection, "ix", "region", "position", **{"top": None} | options).all()


def make_table(db, sentences):
    db.execute("""
        create table if not exists d (
          id int primary key, region text, post int, position int,
          chosen boolean, hit boolean, kind text, body text)""")
    with db.cursor().copy("copy d from stdin") as copy:
        for sentence in sentences:
            copy.write_row(sentence)


@pytest.fixture(scope="module")
def sentences(module_db, module_url):
    """Posts are numbered within a region, positions have gaps and ties, and the first region has no passage."""
    rng = random.Random(3)
    rows = []
    for key in range(330):
        region = rng.choice(["a", "b", "c", "c", "d", None])
        chosen = region != "a" and rng.choice([True, False, False, False, None])
        place = rng.randrange(6), rng.randrange(50)
        marks = rng.choice([True, False, None]), rng.choice(["eat", "see", "shop", None])
        rows.append(Sentence(key, region, *place, chosen, *marks, zipf_words(rng, rng.choice([0, 1, 3, 6]), 150)))
    make_table(module_db, rows[:300])
    create_index(module_url, analyzer="whitespace")
    make_table(module_db, rows[300:])
    module_db.execute("delete from d where id < 10")
    return rows[10:]


PARAMETERS = [{}, {"neighbours": 0, "idf": "okapi"}, {"neighbours": 3, "k1": 1, "b": 0.2}, {"top_keywords": 3}]


@pytest.mark.parametrize("method", ["A", "B"])
@pytest.mark.parametrize("parameters", PARAMETERS, ids=str)
def test_passages_equal_the_oracle(module_url, sentences, method, parameters):
    expected = report_oracle.passages(sentences, method, **parameters)
    rows = passages(module_url, method=method, label="hit", category="kind", **COLUMNS, **parameters)
    assert len(rows) == len(expected)
    by_id = {sentence.id: sentence for sentence in sentences}
    for row in rows:
        keyword, score, text = expected[row.id]
        sentence = by_id[row.id]
        assert (row.keyword, row.word, row.score, row.text) == (keyword, keyword, pytest.approx(score), text)
        assert (row.group_key, row.category, row.label) == (sentence.region, sentence.kind or "other", sentence.hit)


def test_categories_go_by_their_best_score(module_url, sentences):
    options = {"category": "kind", "top_keywords": 8, **COLUMNS}
    rows = passages(module_url, **options)
    places = [(row.group_key, row.category_rank, row.rank) for row in rows]
    assert places == sorted(set(places))
    assert len({(row.group_key, row.category) for row in rows}) == len({place[:2] for place in places})
    for region in "bcd":
        best = [row.score or -1 for row in rows if row.group_key == region and row.rank == 1]
        assert best == sorted(best, reverse=True)
        for category in ("eat", "see", "shop", "other"):
            scores = [row.score or -1 for row in rows if (row.group_key, row.category) == (region, category)]
            assert scores == sorted(scores, reverse=True)
    assert passages(module_url, top=2, **options) == [row for row in rows if row.rank <= 2]


def test_among_selects_like_a_column(module_url, sentences):
    chosen = [sentence.id for sentence in sentences if sentence.chosen]
    by_column = passages(module_url, method="A", **COLUMNS)
    assert passages(module_url, method="A", text_by="post", among=chosen) == by_column
    assert {row.id for row in passages(module_url, among=range(100), **COLUMNS)} == {
        r.id for r in by_column if r.id < 100
    }
    assert len(passages(module_url)) == sum(sentence.region is not None for sentence in sentences)
    assert passages(module_url, among=[]) == passages(module_url, among=[], method="A") == []


@pytest.mark.parametrize("parameters", [*PARAMETERS, {"width": 0.1}], ids=str)
def test_bands_equal_the_oracle(module_url, sentences, parameters):
    with connect(module_url).connect() as connection:
        rows = reports.bands(connection, "ix", "region", "position", "hit", **COLUMNS, **parameters).mappings().all()
    width = parameters.get("width", 0.35)
    for method in "ab":
        scored = report_oracle.passages(
            sentences, method.upper(), **{k: v for k, v in parameters.items() if k != "width"}
        )
        scores = {s: scored[s.id][1] for s in sentences if s.id in scored}
        best = {r: max(x for s, x in scores.items() if s.region == r and x is not None) for r in "bcd"}
        band = {s: (s.region, None if x is None else (best[s.region] - x) // width + 1) for s, x in scores.items()}
        counts, hits = Counter(band.values()), Counter(place for s, place in band.items() if s.hit)
        assert counts.keys() <= {(row["group_key"], row["band"]) for row in rows}
        for row in rows:
            place = region, number = row["group_key"], row["band"]
            assert (row[f"{method}_passages"], row[f"{method}_labelled"]) == (counts[place], hits[place])
            assert row[f"{method}_hit_rate"] == (hits[place] / counts[place] if counts[place] else None)
            assert row[f"{method}_low"] == (number and pytest.approx(best[region] - number * width))
            assert row[f"{method}_high"] == (number and pytest.approx(row[f"{method}_low"] + width))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("passages('region', 'place')", "order_by is 'place': it must be a column of public.d"),
        ("passages('region', null)", "order_by is null"),
        ("passages('region', 'id', text_by => 'x')", "text_by is 'x'"),
        ("passages('region', 'id', show => 'x')", "show is 'x'"),
        ("passages('region', 'id', selected => 'kind')", "selected is 'kind': it must be a boolean column"),
        ("passages('region', 'id', neighbours => -1)", "neighbours is -1: it must be a whole number from 0 to 100"),
        ("passages('region', 'id', method => 'C')", "method is C: it must be 'B' or 'A'"),
        ("passages('region', 'id', top => -1)", "top is -1"),
        ("passages('region', 'id', lexicon => 'd')", "lexicon is d: it must be a table or view with the columns"),
        ("passages('region', 'id', lexicon_on => 'body')", "lexicon is null"),
        ("bands('region', 'id', null)", "label is null"),
        ("bands('region', 'id', 'post')", "label is 'post': it must be a boolean column"),
        ("bands('region', 'id', 'hit', width => 0)", "width is 0: it must be a number from"),
        ("bands('region', 'id', 'hit', top_keywords => -1)", "top_keywords is -1"),
    ],
)
def test_bad_parameters(module_db, sentences, call, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        module_db.execute(f"select * from ix.{call}")


def test_a_sentence_without_text_or_position_stands_alone(db, url):
    places = [(1, 1), (1, 2), (1, None), (1, None), (None, 1), (None, 2)]
    make_table(db, [(n, "a", *place, True, None, None, f"w{n}") for n, place in enumerate(places)])
    create_index(url)
    texts = {row.id: row.text for row in passages(url, **COLUMNS)}
    assert texts == {0: "w0 w1", 1: "w0 w1", 2: "w2", 3: "w3", 4: "w4", 5: "w5"}


def test_the_lexicon(db, url):
    cases = {
        "We were Eating, then walked": "food",  # the first entry, by its stem
        "We walked, then were eating": "legs",
        "A hot spring": "bath",  # the longest
        "A hot day in spring": "weather",
        "A cup of tea": "drink",
        "They agreed": "stem",
        "Nothing at all": "rest",  # though its neighbours have entries
        "Eating again": "given",
    }
    kinds = {"Eating again": "given"}
    make_table(db, [(n, "a", 1, n, True, None, kinds.get(text), text) for n, text in enumerate(cases)])
    create_index(url)
    db.execute("""
        create table "My Verbs" (category text, term text);
        insert into "My Verbs" values ('food', 'eats'), ('legs', 'Walk'), ('weather', 'hot'), ('bath', 'hot springs'),
          ('drink', 'the cup of tea'), ('stem', 'agre'), ('never', 'at'), ('never', null), (null, 'nothing')""")
    rows = passages(url, category="kind", lexicon="My Verbs", fallback="rest")
    assert [row.category for row in sorted(rows, key=lambda row: row.id)] == list(cases.values())
    with pytest.raises(SqlirError, match="there is no table My Nouns"):
        passages(url, lexicon="My Nouns")


def test_japanese_nouns_are_keywords_and_verbs_give_categories(cli, db, tmp_path):
    pytest.importorskip("sudachipy")
    lines = [
        "region,text",
        "鳥取,砂丘を歩いた。",
        "鳥取,砂丘で梨を食べた。",
        "香川,うどんを食べた。",
        "奈良,鹿を見た。",
    ]
    (tmp_path / "blog.csv").write_text("\n".join(lines), encoding="utf-8")
    assert (
        cli("load", "blog", tmp_path / "blog.csv", "--field", "text", "--segmenter", "japanese", "--nouns").exit_code
        == 0
    )
    listed = json.loads(cli("keywords", "blog_nouns", "--by", "region", "--json").stdout)
    assert [row["word"] for row in listed] == ["鹿", "うどん", "砂丘", "梨"]
    db.execute("create table verbs as select '食べる' as term, '食事' as category")
    options = "--by region --order-by id --matching 梨を食べた --lexicon verbs --lexicon-on text_words --json"
    (row,) = json.loads(cli("passages", "blog_nouns", *options.split()).stdout)
    assert (row["category"], row["word"], row["text"]) == ("食事", "砂丘", "砂丘を歩いた。 砂丘で梨を食べた。")


@pytest.mark.parametrize(
    "marked",
    [
        "One. |Two! |Three? |four. |five",
        "Dr. Lee met J. R. Hart on Mt. Daisen. |So did I. |It cost 3.50 at example.com. |Cheap.",
        "Fruit, e.g. Pears, etc. and more at 9 a.m. on Jan. 5. |Nuts etc. |No. |No. 5 won.",
        '"Wow!" she said. |"Really." |(Yes.) |Then... nothing… |Él vino.',
        "A heading\n\n|1. First item\r\n \r\n|A wrapped\nline.",
        "砂丘へ行った。|「きれい！」と言った。|すごい！？|「帰ろう。」|Dr. Lee も来た",
        "Tôi đến TP. Huế. |Đẹp quá! |यह घर है। |वह आया।",
        "",
    ],
)
def test_sentences(module_db, marked):
    found = module_db.execute("select * from sqlir.sentences(%s)", [marked.replace("|", "")]).fetchall()
    assert found == list(enumerate((" ".join(part.split()) for part in marked.split("|") if part), 1))


def test_the_sentences_command(cli, db):
    db.execute("""
        create table "100%" (id int primary key, sentence text, body text);
        insert into "100%" values (7, 'kept', E'One\\nTwo. Three'), (8, null, null), (5, null, 'Four')""")
    printed = json.loads(cli("sentences", "100%", "--column", "body", "--by-line", "--json").stdout)
    assert list(printed[0]) == ["sentence_id", "text_number", "sentence_number", "sentence_2", "id", "sentence"]
    assert [row["sentence_2"] for row in printed] == ["Four", "One", "Two.", "Three"]
    assert cli("sentences", "100%", "--column", "body", "--into", "parts").exit_code == 0
    rows = [(1, 1, 1, "Four", 5, None), (2, 2, 1, "One Two.", 7, "kept"), (3, 2, 2, "Three", 7, "kept")]
    assert "never overwritten" in cli("sentences", "100%", "--column", "sentence", "--into", "parts").stderr
    assert db.execute("select * from parts order by 1").fetchall() == rows
