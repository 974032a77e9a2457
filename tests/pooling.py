"""Rows that are spread over several indexes, and what must then be as in one index of them all."""

import random

import pytest

WORDS = """
    solar storm storms stormy story stories store stored sun sunny wind windy winter winner water waiter power
    powers panel panels planet plane plant plants light lights night right flight rain rainy train grain brain the of
""".split()  # noqa: SIM905
KINDS = ["news", "blog", "Wiki", "faq"]

QUERIES = [
    "storm",
    "solar storm power",
    "storm storm^3 winter",
    "+solar -wind light",
    '"solar storm"',
    '"solar storm"~3 rain',
    "stor*",
    "pl* AND NOT sun",
    "*ight",
    "strom~",
    "solar sto*",
    "title:solar",
    "winter~1 grain~2",
    "title:storm wind",
    'title:"solar storm" OR body:plant',
    "+title:sun* rain",
    "-title:storm solar",
    "the",
    "absent",
    "absent storm",
    "*",
    "",
]

RANKINGS = [
    ("search", {}),
    ("search", {"weights": {"title": 0.5}, "b": 0.3}),
    ("bm25", {}),
    ("bm25", {"k1": 0.5, "b": 1, "weights": {"title": 5, "body": 0.5}}),
    ("okapi", {}),
    ("pivoted", {}),
    ("tfidf", {}),
    ("tfidf", {"weighting": "tf"}),
    ("lm_dirichlet", {"mu": 50}),
    ("lm_dirichlet", {"all_rows": True}),
    ("lm_jelinek_mercer", {}),
    ("lm_additive", {}),
    ("bm25_rm3", {}),
]

FILTERS = [
    {"year": {"gte": 2010}},
    {"kind": ["news", "faq"], "year": {"lt": 2015}},
    {"$or": [{"kind": "blog"}, {"year": 2003}]},
    {"$not": {"kind": "news"}},
    {"$and": [{"$not": {"$or": [{"kind": "faq"}, {"year": {"gt": 2012}}]}}, {}]},
    {"$or": []},
    {},
]


def text(rng, lengths, words=WORDS):
    return " ".join(words[int(len(words) * rng.random() ** 2)] for _ in range(rng.choice(lengths)))


def rows(seed, ids):
    """As (id, title, body, year, kind). Each seed has other common words, and lacks some."""
    rng = random.Random(seed)
    words = WORDS[:2] + rng.sample(WORDS[2:], len(WORDS) - 8)
    return [
        (
            id,
            text(rng, [0, 1, 2, 3], words),
            text(rng, [1, 2, 4, 6, 9, 14, 30], words),
            rng.choice([None, 8, 9, 10, *range(2000, 2020)]),
            rng.choice(KINDS),
        )
        for id in ids
    ]


def assert_same_ranking(found, wanted, context):
    """Both are lists of (id, score)."""
    assert [id for id, _ in found] == [id for id, _ in wanted], context
    assert [score for _, score in found] == pytest.approx([score for _, score in wanted], rel=1e-9, abs=1e-9), context
