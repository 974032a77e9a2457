"""`boost` and `collapse` against the plain SQL that they replace, through random writes."""

import itertools
import json
import random

import psycopg
import pytest
from indexing import call, create_index, zipf_words
from psycopg.types.json import Jsonb
from work import meter

from sqlir.cli import run
from sqlir.models import MODELS

FILTERS = ["stars", "price", "ratio", "published", "day", "brand", "kind", "tags"]
# Each boost, and what it adds to the row `d`.
BOOSTS = [
    ({"stars": {"weight": 3, "pivot": 20}}, "3 * greatest(stars, 0)::float8 / (greatest(stars, 0) + 20)"),
    ({"stars": {"weight": -2, "pivot": 5}}, "-2 * greatest(stars, 0)::float8 / (greatest(stars, 0) + 5)"),
    ({"price": {"weight": 0.25, "pivot": 10, "origin": 500}}, "0.25 * 10 / (10 + abs(price::float8 - 500))"),
    (
        {"published": {"weight": 5, "pivot": "30 days", "origin": "2027-01-01Z"}},
        "5 * 2592000 / (2592000 + abs(date_part('epoch', published - '2027-01-01Z')))",
    ),
    (
        {"day": {"weight": 2, "pivot": "1 week", "origin": "2026-06-01"}, "ratio": {"weight": 1, "pivot": 0.5}},
        "coalesce(2 * 7 / (7 + abs(day - '2026-06-01')::float8), 0) + coalesce(ratio / (ratio + 0.5::float8), 0)",
    ),
]
QUERIES = ["w1", "w2 w9 w40", "+w1 +w3", '"w1 w2"', "w1*", "w700 w701", "NOT w1", "nothing"]


def insert(db, rng, keys):
    def maybe(value):
        return value if rng.random() > 0.1 else None

    with db.cursor().copy("copy d (id, body, stars, price, ratio, brand, kind, tags) from stdin") as copy:
        for key in keys:
            numbers = int(rng.paretovariate(0.7)) % 10**6 - 2, round(rng.uniform(0, 1000), 2), rng.random()
            labels = f"b{int(300 ** rng.random())}", "usual" if rng.random() < 0.98 else rng.choice("xyz")
            body = zipf_words(rng, rng.choice([2, 4, 8, 20]), 800)
            copy.write_row((key, body, *map(maybe, numbers + labels), [key % 3]))


@pytest.fixture(scope="module")
def db(module_db, module_url):
    db = module_db
    db.execute("""
        create table d (
          id int primary key, body text, stars int, price numeric(6, 2), ratio float8, brand text, kind text,
          tags int[],
          published timestamptz
            generated always as (to_timestamp(1.7e9 + nullif(id % 11, 0) * (id * 7919 % 10007) * 1e3)) stored,
          day date generated always as (date '2026-01-01' + nullif(id * 31 % 400, 0)) stored)""")
    insert(db, random.Random(0), range(12_000))
    create_index(module_url, filters=FILTERS, analyzer="whitespace")
    return db


def by_plain_sql(db, model, query, added, collapse, top, where):
    distinct = f"distinct on (d.{collapse})" if collapse else ""
    return db.execute(
        f"""select * from (
              select {distinct} id, (score + coalesce({added}, 0))::numeric::float8 as score
              from ix.{model}(%s) join d using (id) where {where}
              order by {f"d.{collapse}," if collapse else ""} 2 desc, id) s
            order by score desc, id limit %s""",
        [query, top],
    ).fetchall()


def test_they_equal_plain_sql_through_writes(db):
    rng = random.Random(1)
    keys = itertools.count(20_000)
    # `search` reorders its best rows, so its scores depend on the boost.
    models = itertools.cycle(name for name in MODELS if name != "search")
    narrowings = [
        ({}, "true"),
        ({"filter": {"price": {"lt": 400}}}, "price < 400"),
        ({"among": list(range(0, 12_000, 2))}, "id < 12000 and mod(id, 2) = 0"),
    ]
    for inserted in (0, 20, 300, 40):
        insert(db, rng, itertools.islice(keys, inserted))
        db.execute(f"update d set stars = stars * 9, brand = 'moved' where id % 211 = {inserted % 211} and id > 0")
        db.execute(f"delete from d where id % 307 = {inserted}")
        for query in QUERIES * 2:
            boost, added = rng.choice([*BOOSTS, (None, "0")])
            collapse = rng.choice([None, "brand", "kind", "day"] if boost else ["brand", "kind"])
            model, top = next(models), rng.choice([1, 10, 10, 50, None])
            arguments, where = rng.choice(narrowings[:1] * 2 + narrowings)
            got = call(db, model, query, top=top, boost=boost, collapse=collapse, **arguments)
            expected = by_plain_sql(db, model, query, added, collapse, top, where)
            case = model, query, boost, collapse, top, where
            assert [score for _, score in got] == pytest.approx([score for _, score in expected], abs=1e-11), case
            assert [key for key, _ in got] == [key for key, _ in expected], case


@pytest.mark.parametrize("arguments", [{"boost": BOOSTS[0][0]}, {"boost": BOOSTS[3][0]}, {"collapse": "kind"}])
def test_a_top_10_reads_few_of_the_matches(db, cluster, arguments):
    with meter(cluster, db) as work:
        assert work("bm25", "w1 w2", top=10, **arguments).rows < work("bm25", "w1 w2", **arguments).rows / 3


def test_few_matches_are_boosted_in_one_round(db, cluster):
    counts = {f"w{n}": call(db, "count", f"w{n}")[0][0] for n in range(100, 200, 5)}
    word = next(word for word, count in counts.items() if 80 < count < 150)
    with meter(cluster, db) as work:
        assert work("bm25", word, top=10, boost={"ratio": {"weight": 100, "pivot": 1}}).calls["_boosted"] == 1


def test_rows_that_all_score_0_equal_plain_sql_through_writes(db):
    rng = random.Random(2)
    narrowings = [
        ({}, "true"),
        ({"stars": {"lt": 1}}, "stars < 1"),
        ({"kind": "x"}, "kind = 'x'"),
        ({"kind": []}, "false"),
    ]
    with db.transaction(force_rollback=True):
        insert(db, rng, range(-300, 0))
        insert(db, rng, range(-330, -300))
        db.execute("delete from d where id % 101 = 0")
        for (boost, added), collapse in itertools.product([*BOOSTS, (None, "0")], [None, "brand", "kind"]):
            for filter, where in narrowings:
                query, top = rng.choice(["*", "*", "NOT w1"]), rng.choice([1, 10, 10, 200])
                got = call(db, "search", query, top=top, boost=boost, collapse=collapse, filter=filter)
                expected = by_plain_sql(db, "bm25", query, added, collapse, top, where)
                assert got == [pytest.approx(hit, abs=1e-11) for hit in expected], (query, boost, collapse, top, where)


@pytest.mark.parametrize(
    "arguments",
    [{"boost": BOOSTS[place][0]} for place in (0, 2, 3, 4)]
    + [{"collapse": "brand"}, {"collapse": "brand", "boost": BOOSTS[0][0]}],
)
def test_a_top_10_of_all_rows_reads_few(db, cluster, arguments):
    with meter(cluster, db) as work:
        assert work("bm25", "*", top=10, **arguments).rows < work("bm25", "*", **arguments).rows / 10


@pytest.mark.parametrize("model", ["bm25", "tfidf", "lm_dirichlet"])
def test_explain_has_a_row_for_each_boost(db, model):
    boost, _ = BOOSTS[-1]
    for key, score in call(db, model, "w2 w9", top=3, boost=boost):
        shares = db.execute("select * from ix.explain(%s, 'w2 w9', %s, boost => %s)", [key, model, Jsonb(boost)])
        terms, fields, *_, amounts = zip(*shares, strict=True)
        assert (terms, fields) == (("w2", "w9", "boost", "boost"), (None, None, "day", "ratio"))
        assert sum(amounts) == pytest.approx(score, abs=1e-12)


def test_similar_rows_take_both_and_leave_the_row_itself_out_first(db):
    (key, brand), *_ = db.execute("select id, brand from d where brand = 'b1' and length(body) > 60 order by id")
    boost, added = BOOSTS[0]
    got = db.execute("select * from ix.similar_to(%s, 500, boost => %s, collapse => 'brand')", [key, Jsonb(boost)])
    expected = [hit for hit, _ in by_plain_sql(db, "similar_to", key, added, "brand", 500, "true")]
    assert [hit for hit, _ in got] == expected
    assert (brand,) in db.execute("select brand from d where id = any (%s)", [expected]).fetchall()


def test_odd_values_add_their_limits(url):
    with psycopg.connect(url, autocommit=True) as own:
        own.execute("""
            create table d (id serial primary key, body text default 'a', x numeric, at timestamptz);
            insert into d (x, at) values ('NaN', 'infinity'), ('Infinity', now()), (1e900, '-infinity'),
              ('-Infinity', null), (1e-900, null)""")
        create_index(url, filters=["x", "at"], analyzer="whitespace")

        def added(boost):
            base = dict(call(own, "bm25", "a"))
            return [round(score - base[key], 3) for key, score in sorted(call(own, "bm25", "a", top=4, boost=boost))]

        assert added({"x": {"weight": 2, "pivot": 1}}) == [0, 2, 2, 0]
        assert added({"at": {"weight": 2, "pivot": "1 year", "origin": "now"}}) == [0, 2, 0, 0]
        assert added({"at": {"weight": 1e-320, "pivot": "1 microsecond", "origin": "2000-01-01"}}) == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"boost": "[1]"}, "boost is .*an object"),
        ({"boost": {"body": {"weight": 1, "pivot": 1}}}, 'boost names "body", which is no filter column'),
        ({"boost": {"brand": {"weight": 1, "pivot": 1}}}, '"brand", which is of type text'),
        ({"boost": {"tags": {"weight": 1, "pivot": 1}}}, '"tags", which can have several values'),
        ({"boost": {"stars": 2}}, 'the boost of "stars" is 2'),
        ({"boost": {"stars": {"weight": 1, "pivot": 1, "decay": 2}}}, 'the boost of "stars" is .*decay'),
        ({"boost": {"stars": {"pivot": 1}}}, 'the weight of "stars" is null: it must be a number'),
        ({"boost": {"stars": {"weight": "NaN", "pivot": 1}}}, 'the weight of "stars" is NaN'),
        ({"boost": {"stars": {"weight": 1e12, "pivot": 1}}}, 'the weight of "stars" is .*a number from'),
        ({"boost": {"stars": {"weight": 1, "pivot": 0}}}, 'the pivot of "stars" is 0: it must be above 0'),
        ({"boost": {"day": {"weight": 1, "pivot": 30, "origin": "now"}}}, 'the pivot of "day" is 30: .*an interval'),
        ({"boost": {"day": {"weight": 1, "pivot": "30", "origin": "now"}}}, 'the pivot of "day" is 30: .*an interval'),
        ({"boost": {"day": {"weight": 1, "pivot": "1 day"}}}, 'the origin of "day" is null: it must be a date'),
        ({"boost": {"day": {"weight": 1, "pivot": "1 day", "origin": "soon"}}}, 'the origin of "day" is soon'),
        ({"collapse": "body"}, 'collapse names "body", which is no filter column'),
        ({"collapse": "tags"}, 'collapse names "tags", which can have several values'),
    ],
)
def test_a_mistake_is_named_even_where_nothing_matches(db, arguments, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        call(db, "bm25", "nothing", **arguments)


def test_the_command_line(db, module_url, capsys):
    boost, _ = BOOSTS[0]
    options = ["--model", "bm25", "--boost", json.dumps(boost), "--collapse", "brand", "--explain", "--json"]
    assert run(["search", "ix", "w2 w9", *options, "--url", module_url]) == 0
    hits = json.loads(capsys.readouterr().out)
    expected = call(db, "bm25", "w2 w9", top=10, boost=boost, collapse="brand")
    assert [(hit["id"], hit["score"]) for hit in hits] == expected
    assert {hit["explanation"][-1]["field"] for hit in hits} == {"stars"}

    key = hits[0]["id"]
    assert run(["similar", "ix", str(key), *options[2:6], "--json", "--url", module_url]) == 0
    hits = json.loads(capsys.readouterr().out)
    expected = call(db, "similar_to", key, top=10, boost=boost, collapse="brand")
    assert [(hit["id"], hit["score"]) for hit in hits] == expected
