"""`filter`, `among` and `facets` against plain SQL over the source, through writes and merges."""

import bisect
import itertools
import random

import pytest
from indexing import call, create_index, problems
from psycopg.types.json import Jsonb

ROWS = """
    select i,
      concat_ws(' ', 'w' || i % 2, 'x' || i % 7, 'y' || i % 97, repeat('x3 ', i % 3), repeat('pad ', i % 11)),
      case when i % 1000 = 7 then 'rare' when i % 13 > 0 then 'kind' || i % 3 end,
      case when i % 5 = 0 then 500 when i % 17 > 0 then i * 31 % 1000 end,
      timestamptz '2020-01-01Z' + i * 7919 % 20011 * interval '1 minute',
      case when i % 19 = 0 then '{{}}' when i % 23 > 0 then array[i % 4, i % 600, i % 4, nullif(i % 50, 0)] end,
      i % 6
    from generate_series({}, {}) i
"""
QUERIES = ["w1", "x3 y5", "y8 y9 y10", "+w0 -x3", "NOT x3", '"w1 x2"', "y1*", "nothing", ""]
OPERATORS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
ON_ARRAYS = {
    "all": "coalesce(tags, '{{}}') @> {}",
    "none": "(tags && {}) is not true",
    "contains": "(tags @> {}) is true",
}
TYPES = {"kind": "text", "n": "int", "at": "timestamptz", "tags": "int"}


@pytest.fixture(scope="module")
def db(module_db, module_url):
    """A large segment with deletions, merged and flushed ones, and pending entries of both signs."""
    db = module_db
    db.execute(
        "create table d (id int primary key, body text, kind text, n int, at timestamptz, tags int[], other int)"
    )
    db.execute("insert into d " + ROWS.format(1, 9000))
    create_index(module_url, filters=list(TYPES), analyzer="whitespace")
    for start in range(9001, 12300, 300):
        db.execute("insert into d " + ROWS.format(start, start + 299))
    for step in (29, 997):
        db.execute(f"update d set n = n + 1, kind = 'moved', tags = tags || 7 where id % {step} = 1")
        db.execute(f"delete from d where id % {step} = 2")
    db.execute("insert into d " + ROWS.format(20001, 20020))
    assert db.execute("select count(distinct sign) from sqlir_store_ix.pending").fetchone() == (2,)
    return db


def random_value(rng, column):
    return {
        "kind": rng.choice(["kind0", "kind1", "kind2", "rare", "moved", "a", "z"]),
        "n": rng.choice([500, rng.randrange(-20, 1020), rng.randrange(1000)]),
        "at": f"2020-01-{rng.randint(1, 14):02}T{rng.randrange(24):02}:{rng.randrange(60):02}Z",
        "tags": rng.choice([rng.randrange(4), rng.randrange(620)]),
    }[column]


def random_condition(rng, column):
    def values():
        return [None if rng.random() < 0.1 else random_value(rng, column) for _ in range(rng.choice([0, 1, 2, 30]))]

    if rng.random() < 0.3:
        return rng.choice([None, values(), random_value(rng, column), random_value(rng, column)])
    names = rng.sample(["eq", "ne", "ne", *OPERATORS, *OPERATORS], rng.choice([1, 1, 2, 3]))
    condition = {name: random_value(rng, column) if name in OPERATORS else values() for name in names}
    if column == "tags" and rng.random() < 0.6:
        whole = {rng.choice(list(ON_ARRAYS)): [random_value(rng, column) for _ in range(rng.randrange(3))]}
        return rng.choice([whole, whole | condition])
    return condition


def random_filter(rng, depth=3):
    """A filter, and the same as SQL."""
    filter, tests = {}, ["true"]
    keys = [*TYPES, *(["$and", "$or", "$or", "$not"] if depth else [])]
    for key in dict.fromkeys(rng.sample(keys, rng.choice([0, *[1] * 9, *[2] * 4]))):
        if key in TYPES:
            filter[key] = random_condition(rng, key)
            tests.append(as_sql(key, filter[key]))
        elif key == "$not":
            filter[key], inner = random_filter(rng, depth - 1)
            tests.append(f"not ({inner})")
        else:
            parts = [random_filter(rng, depth - 1) for _ in range(rng.choice([0, 1, 2, 2, 3]))]
            filter[key] = [part for part, _ in parts]
            tests.append(f" {key[1:]} ".join([str(key == "$and"), *(f"({sql})" for _, sql in parts)]))
    return filter, " and ".join(f"({test})" for test in tests)


def as_sql(column, condition):
    tests, on_array = [], []
    for name, operand in (condition if isinstance(condition, dict) else {"eq": condition}).items():
        listed = operand if isinstance(operand, list) else [operand]
        if name in ON_ARRAYS:
            on_array.append(ON_ARRAYS[name].format(f"array{listed}::int[]"))
            continue
        values = f"array{[str(value) for value in listed if value is not None]}::{TYPES[column]}[]"
        if name == "eq":
            tests.append(f"(v = any ({values}) or v is null and {None in listed})")
        else:
            tests.append(
                f"v is not null and v <> all ({values})" if name == "ne" else f"v {OPERATORS[name]} '{operand}'"
            )
    elements = "coalesce(tags, '{null}')" if column == "tags" else f"array[{column}]"
    on_values = [f"exists (select from unnest({elements}) v where {' and '.join(tests)})"] if tests else []
    return " and ".join(on_values + on_array)


def keys_where(db, condition):
    return {key for (key,) in db.execute(f"select id from d where {condition}")}


def grouped(db, column, keys):
    elements = "coalesce(tags, '{null}')" if column == "tags" else f"array[{column}]"
    return db.execute(
        f"""select u.v::text, count(distinct id) from d, unnest({elements}) u (v) where id = any (%s::int[])
            group by u.v order by 2 desc, u.v""",
        [list(keys)],
    ).fetchall()


def test_check_passes(db, module_url):
    assert problems(module_url) == []


def test_optimize_keeps_the_filter_columns_and_leaves_no_old_bins(db):
    with db.transaction(force_rollback=True):
        db.execute("select ix.optimize()")
        assert db.execute("select count(distinct segment) from sqlir_store_ix.filter_bins").fetchone() == (1,)
        assert call(db, "count", "w0 w1", filter={"n": {"gt": 300}}) == [(len(keys_where(db, "n > 300")),)]
        assert call(db, "facets", "w0 w1", by="tags") == grouped(db, "tags", keys_where(db, "true"))


def test_any_filter_keeps_the_rows_that_sql_keeps(db):
    rng = random.Random(1)
    rankings = {query: call(db, "bm25", query) for query in [*QUERIES, "w0 w1"]}
    for _ in range(150):
        filter, sql = random_filter(rng)
        passing = keys_where(db, sql)
        assert call(db, "count", "w0 w1", filter=filter) == [(len(passing),)], filter
        query, top = rng.choice(QUERIES), rng.choice([10, 10, 300, None])
        expected = [hit for hit in rankings[query] if hit[0] in passing][:top]
        assert call(db, "bm25", query, filter=filter, top=top) == expected, (query, filter)


def test_a_range_may_end_in_any_bin(db):
    times = [time for (time,) in db.execute("select at from d order by at")]
    for time in times[::211]:
        before = bisect.bisect_left(times, time)
        assert call(db, "count", "w0 w1", filter={"at": {"lt": time.isoformat()}}) == [(before,)]
        assert call(db, "count", "w0 w1", filter={"at": {"gte": time.isoformat()}}) == [(len(times) - before,)]


@pytest.mark.parametrize("model", ["bm25", "tfidf", "lm_dirichlet", "bm25_rm3"])
@pytest.mark.parametrize("filter", [{"kind": "rare"}, {"n": 217}])
def test_a_filter_that_keeps_one_row_in_a_thousand_gives_the_best_of_them(db, model, filter):
    passing = keys_where(db, as_sql(*next(iter(filter.items()))))
    query = "y7 y8 y37 y68 w1" if model == "tfidf" else "w0 w1 x3"
    expected = [hit for hit in call(db, model, query) if hit[0] in passing]
    assert len(expected) >= 8
    assert call(db, model, query, filter=filter, top=10) == expected[:10]


@pytest.mark.parametrize(
    "condition", ["false", "id % 3000 = 1", "id % 100 = 1", "id % 10 < 7", "true", "id % 3 <> 2 and id % 7 <> 3"]
)
def test_among_gives_the_best_of_its_keys(db, condition):
    """The last leaves out the best rows for x3, so that ranking a little deeper is not enough."""
    keys = keys_where(db, condition)
    among = [*keys, *list(keys)[:5], None, -1]
    kinds = keys_where(db, "kind = 'kind1'")
    for query in ["x3", "y8 y9", "+w0 -x3", "NOT x3", "nothing"]:
        expected = [hit for hit in call(db, "bm25", query) if hit[0] in keys]
        for top in (1, 10, None):
            assert call(db, "bm25", query, among=among, top=top) == expected[:top], (query, top)
        both = [hit for hit in expected if hit[0] in kinds]
        assert call(db, "bm25", query, among=among, filter={"kind": "kind1"}, top=10) == both[:10]
        assert call(db, "count", query, among=among) == [(len(expected),)]


@pytest.mark.parametrize("column", [*TYPES, "other"])
def test_facets_equal_group_by(db, column):
    for query in ["w1", "y8", "+y8 +x1", "y8 y9 y10 y11", "NOT x3", "NOT y8", "nothing", None]:
        expected = grouped(db, column, [key for (key,) in call(db, "match", query)])
        assert call(db, "facets", query, by=column) == expected, query
        for top in (0, 1, 7):
            assert call(db, "facets", query, by=column, top=top) == expected[:top], (query, top)
    options = {"filter": {"n": {"lt": 700}}, "among": list(range(0, 30000, 3)), "operator": "and", "syntax": "strict"}
    expected = grouped(db, column, [key for (key,) in call(db, "match", "w1 x3", **options)])
    assert expected and call(db, "facets", "w1 x3", by=column, top=3, **options) == expected[:3]


@pytest.mark.parametrize(
    ("column", "bounds"),
    [
        ("n", [0, 10, 500, 501, 5000]),
        ("n", []),
        ("at", ["2020-01-03T00:00Z", "2020-01-09T12:00Z"]),
        ("kind", ["kind1", "n"]),
        ("tags", [2, 100, 599]),
        ("other", [1, 4]),
    ],
)
def test_facets_over_ranges_equal_a_count_for_each(db, column, bounds):
    def count(keys, test):
        elements = "coalesce(tags, '{null}')" if column == "tags" else f"array[{column}]"
        return len(keys & keys_where(db, f"exists (select from unnest({elements}) v where {test})"))

    for query in ["w1", "y8", "NOT nothing", "nothing"]:
        keys = {key for (key,) in call(db, "match", query)}
        expected = []
        for low, high in itertools.pairwise([None, *bounds, None]):
            label = ("(," if low is None else f"[{low},") + (")" if high is None else f"{high})")
            ends = [f"v {sign} '{end}'" for sign, end in ((">=", low), ("<", high)) if end is not None]
            expected.append((label, count(keys, " and ".join(["v is not null", *ends]))))
        expected += [(None, nulls)] if (nulls := count(keys, "v is null")) else []
        assert call(db, "facets", query, by=column, ranges=Jsonb(bounds)) == expected, query
        assert call(db, "facets", query, by=column, ranges=Jsonb(bounds), top=2) == expected[:2], query


def test_ranges_of_a_segment_without_deletions_equal_group_by(db):
    with db.transaction(force_rollback=True):
        db.execute("select ix.optimize()")
        assert db.execute("select bool_and(documents = size) from ix._segments").fetchone() == (True,)
        for bounds in ([0, 500, 501], [1, 777, 5000]):
            counts = dict(
                db.execute("select width_bucket(n, %s::int[]), count(*) from d group by 1", [bounds]).fetchall()
            )
            facets = call(db, "facets", "*", by="n", ranges=Jsonb(bounds))
            assert [count for _, count in facets] == [counts.get(bucket, 0) for bucket in (0, 1, 2, 3, None)]


def test_a_star_browses_all_rows(db):
    keys = keys_where(db, "true")
    assert call(db, "count", "*") == [(len(keys),)]
    assert call(db, "bm25", "*", top=3, filter={"kind": "rare"}) == [
        (key, 0) for key in sorted(keys_where(db, "kind = 'rare'"))[:3]
    ]
    for column in TYPES:
        assert call(db, "facets", "*", by=column, top=30) == grouped(db, column, keys)[:30]
    assert_ordered(db, "*", None, "at desc", 10)


def test_filters_and_facets_follow_random_writes(db):
    rng = random.Random(2)
    with db.transaction(force_rollback=True):
        for start in range(30000, 42000, 1000):
            some = f"id % {rng.choice([41, 307, 1009])} = {rng.randrange(41)}"
            db.execute(
                f"update d set n = {rng.randrange(1000)}, tags = {rng.choice(['null', 'tags[2:]'])} where {some}"
            )
            db.execute(f"delete from d where id % 211 = {rng.randrange(211)}")
            db.execute("insert into d " + ROWS.format(start, start + rng.choice([3, 400])))
            for column in TYPES:
                filter, sql = random_filter(rng)
                expected = grouped(db, column, keys_where(db, sql))
                assert call(db, "facets", "w0 w1", by=column, filter=filter) == expected, filter
            assert_ordered(db, "w0 w1", filter, random_order(rng), 10)


def assert_ordered(db, query, filter, order_by, top):
    keys = [key for (key,) in call(db, "match", query, filter=filter)]
    columns = "".join(f"{part} nulls last, " for part in order_by.split(",")) if order_by else ""
    expected = db.execute(f"select id from d where id = any (%s) order by {columns} id limit %s", [keys, top])
    ordered = call(db, "match", query, filter=filter, order_by=order_by, top=top)
    assert ordered == expected.fetchall(), (query, filter, order_by, top)


def random_order(rng):
    columns = rng.sample(["kind", "n", "at"], rng.choice([1, 1, 2, 3]))
    return ", ".join(column + rng.choice(["", " asc", " desc", " DESC"]) for column in columns)


def test_order_by_gives_the_first_rows_of_sql(db):
    rng = random.Random(3)
    # Some agree with the order, and some leave mostly ties or NULLs.
    filters = [None, None, {"n": {"lt": 300}}, {"n": [None, 7]}, {"n": 500}, {"at": {"gt": "2020-01-09"}}]
    for _ in range(120):
        query, top = rng.choice([*QUERIES, "w0 w1", "w0 w1"]), rng.choice([0, 1, 10, 10, 10, 300, 10**12, None])
        assert_ordered(db, query, rng.choice(filters), random_order(rng), top)
    for order_by in ("kind desc, id", "id asc"):
        assert_ordered(db, "w1", None, order_by, 10)
    for query, top in itertools.product(QUERIES, [0, 1, 10, 1000]):
        assert_ordered(db, query, rng.choice(filters), None, top)


@pytest.mark.parametrize("order_by", [None, "at desc", "n", "n desc, at"])
def test_the_first_of_many_rows_are_found_without_listing_all(db, order_by):
    with db.transaction(force_rollback=True):
        db.execute("select ix.optimize()")
        q = "ix._matches('w0 w1', 'web', 'or', null, null, true)"
        if order_by is None:
            candidates = f"select cardinality(ix._first_by_key(q, 10)) from {q} q"
        else:
            column, is_descending = list(TYPES).index(order_by.split()[0]) + 1, "desc" in order_by
            first = f"ix._first_by_value(q.segments[1], q.sizes[1], {column}, q.masks[1], {is_descending}, 10)"
            candidates = f"select cardinality(f.docs) from {q} q, {first} f"
        assert 10 <= db.execute(candidates).fetchone()[0] <= 40
        assert_ordered(db, "w0 w1", None, order_by, 10)


def test_values_are_read_by_document(db):
    values = """
        select v.value, count(*)
        from ix._segments s, lateral (select array(select generate_series(0, s.size - 1))) l (docs),
          ix._filter_values((null::ix._filter_pages).filter_4, s.id, 4, l.docs) v
        group by 1
    """
    with db.transaction(force_rollback=True):
        db.execute("select ix.optimize()")
        expected = {value and int(value): count for value, count in grouped(db, "tags", keys_where(db, "true"))}
        assert dict(db.execute(values).fetchall()) == expected


@pytest.mark.parametrize(
    "damage",
    [
        "delete from sqlir_store_ix.filter_bins where filter = 1 and bin = 1",
        "update sqlir_store_ix.filter_bins set dense_bits = ~dense_bits where filter = 1",
        "update sqlir_store_ix.filter_bins set docs[1] = docs[1] + 1 where filter = 3 and bin = 2",
        "update sqlir_store_ix.filter_pages set filter_2[3] = filter_2[3] + 1 where filter = 2 and last_ordinal > 0",
        "update sqlir_store_ix.filter_pages set filter_3[2] = filter_3[3] where filter = 3 and last_ordinal = 0",
        "update sqlir_store_ix.filter_blocks set ordinals[1] = ordinals[1] + 1 where filter = 2",
        "update sqlir_store_ix.filter_summaries set counts[2] = counts[2] + 1",
        "update sqlir_store_ix.filter_bins set entries_before = 0",
        "update sqlir_store_ix.filter_summaries set arrays = ~arrays",
        "update sqlir_store_ix.filter_steps set bits = ~bits where step = 10",
    ],
)
def test_check_finds_damage(db, damage):
    with db.transaction(force_rollback=True):
        db.execute(damage)
        faults = "select sum(sqlir_store_ix.filter_faults(id, size, live)) from sqlir_store_ix.segments"
        assert db.execute(faults).fetchone()[0] > 0
