"""Values in `filter` compare as their column does, and one that does not fit is refused."""

import collections
import itertools
import json
from unittest import mock

import psycopg
import pytest
from indexing import TABLE_D, call, create_index, found, problems
from psycopg.types.json import Jsonb

from sqlir.compiler.layout import CONSTANTS
from sqlir.errors import SqlirError

# A column's type, and its values in rows 1 to 3. Row 4 has null.
COLUMNS = {
    "year": ("smallint", "2019", "2020", "2021"),
    "price": ("numeric(5, 2)", "1.5", "1.51", "10"),
    "ratio": ("real", "0.1", "0.2", "NaN"),
    "lang": ("varchar(2)", "de", "en", "EN"),
    "code": ("char(3)", "a", "ab", "abc"),
    "is_new": ("boolean", "false", "true", "true"),
    "day": ("date", "2020-01-01", "2020-01-02", "infinity"),
    "at": ("timestamptz(0)", "2020-01-01 12:00Z", "2020-01-01 12:00:01Z", "2020-01-01 15:00+02"),
    "local": ("timestamp", "2020-01-01", "2020-01-02", "2020-01-03"),
    "uid": ("uuid", *(f"00000000-0000-0000-0000-00000000000{n}" for n in "12a")),
    "mood": ("app.mood", "sad", "ok", "happy"),
    "moods": ("app.mood[]", "{sad,happy}", "{}", "{ok,null}"),
    "rank": ("app.rank", "1.1", "2.2", "3.3"),
    "labels": ("app.labels", "{a,b}", "{b,b}", "{{c},{d}}"),
    "meta": ("jsonb", '"a"', '["a", 1]', '{"k": 1}'),
    "cost": ("money", "1", "1.01", "2"),
    'My "50%" Column': ("text", "it's", "a,b", "NULL"),
}
ODD = 'My "50%" Column'
PASSING = [
    ({}, [1, 2, 3, 4]),
    ({"year": 2020.0}, [2]),
    ({"year": "2020"}, [2]),
    ({"year": []}, []),
    ({"year": None}, [4]),
    ({"year": [2019, None]}, [1, 4]),
    ({"year": {"ne": None}}, [1, 2, 3]),
    ({"year": {"ne": 2020}}, [1, 3]),
    ({"year": {"gt": 2020, "gte": 2020}}, [3]),
    ({"year": {"lt": 2021, "lte": 2019}}, [1]),
    ({"year": {"gte": 2021, "lte": 2019}}, []),
    ({"price": 1.504}, []),
    ({"price": {"gt": 1.505, "lt": 100000}}, [2, 3]),
    ({"ratio": 0.1}, [1]),
    ({"lang": "eng"}, []),
    ({"lang": "en", "year": {"gte": 2020}}, [2]),
    ({"code": ["a", "abcd"]}, [1]),
    ({"is_new": False}, [1]),
    ({"day": {"gt": "2020-01-01T00:00"}}, [2, 3]),
    ({"at": {"gte": "2020-01-01T12:00:00.4Z"}}, [2, 3]),
    ({"at": "2020-01-01T13:00Z"}, [3]),
    ({"local": {"lt": "2020-01-02T00:00:01"}}, [1, 2]),
    ({"uid": "00000000-0000-0000-0000-00000000000A"}, [3]),
    ({"mood": {"gt": "sad"}}, [2, 3]),
    ({"moods": "happy"}, [1]),
    ({"moods": {"gt": "sad", "lt": "happy"}}, [3]),
    ({"moods": None}, [3, 4]),
    ({"rank": {"gt": -1, "lte": 2.16}}, [1]),
    ({"labels": ["b", "d"]}, [1, 2, 3]),
    ({"labels": {"ne": "b"}}, [1, 3]),
    ({"labels": {"all": ["a", "b"]}}, [1]),
    ({"labels": {"none": ["a", "d"]}}, [2, 4]),
    ({"moods": {"contains": []}}, [1, 2, 3]),
    ({"meta": {"all": ["a", 1]}}, [2]),
    ({"$not": {"year": {"ne": 2020}}}, [2, 4]),
    ({"$or": [{"year": 2019}, {"mood": "happy"}], "is_new": True}, [3]),
    ({"$or": []}, []),
    ({"$and": []}, [1, 2, 3, 4]),
    ({"meta": "a"}, [1, 2]),
    ({"meta": "1"}, []),
    ({"meta": {"eq": {"k": 1.0}}}, [3]),
    ({"cost": {"gt": 1}}, [2, 3]),
    ({ODD: ["it's", "a,b", "NULL"]}, [1, 2, 3]),
]


def fill(db, columns):
    for key in range(1, 5):
        values = [values[key] if key < 4 else None for values in columns.values()]
        db.execute(f"insert into d values (%s, 'red', {', '.join(['%s'] * len(values))})", [key, *values])


def make_table(db, columns):
    quoted = [psycopg.sql.Identifier(name).as_string() + " " + type for name, (type, *_) in columns.items()]
    db.execute(f"create table d (id int primary key, body text, {', '.join(quoted)})")


@pytest.fixture(scope="module")
def typed(module_db, module_url):
    """The index `pending` has every row as a pending entry, and `ix` has them in a segment."""
    module_db.execute("""
        create schema app;
        create type app.mood as enum ('sad', 'ok', 'happy');
        create domain app.rank as numeric(2, 1) check (value > 0);
        create domain app.labels as text[];
    """)
    make_table(module_db, COLUMNS)
    create_index(module_url, "pending", filters=list(COLUMNS))
    fill(module_db, COLUMNS)
    create_index(module_url, "ix", filters=list(COLUMNS))
    create_index(module_url, "bare")
    return module_db


@pytest.mark.parametrize(("filter", "expected"), PASSING, ids=str)
def test_values_compare_as_their_column_does(typed, filter, expected):
    assert found(typed, "red", filter=filter) == expected
    assert found(typed, "red", "pending", filter=filter) == expected


def test_every_type_is_merged_in_steps(typed, module_url):
    typed.execute("create table many (like d including all)")
    with mock.patch.dict(CONSTANTS, filter_share_blocks=1, filter_cost=10**6):
        create_index(module_url, "stepped", "many", filters=list(COLUMNS), stop_words=["stepped"])
    typed.execute("""
        insert into many
        select m.*
        from d, generate_series(0, 129) n, jsonb_populate_record(d, jsonb_build_object('id', 4 * n + d.id)) m;
        select sqlir_store_stepped.start_merge(array_agg(id), false) from sqlir_store_stepped.segments""")
    slices = 0
    while typed.execute("select sqlir_store_stepped.work('{}', 1, 'writer')").fetchone()[0]:
        slices += typed.execute("select count(*) from sqlir_store_stepped.filter_slices").fetchone()[0]
    assert slices > 0 and problems(module_url, "stepped") == []
    for filter, expected in PASSING:
        count = typed.execute("select stepped.count('red', filter => %s)", [json.dumps(filter)]).fetchone()[0]
        assert count == 130 * len(expected), filter


def test_check_passes_on_every_type(typed, module_url):
    assert problems(module_url) == []


@pytest.mark.parametrize(
    ("filter", "message"),
    [
        ({"years": 1}, '"years" is no filter column of the index "ix": use year, price, ratio'),
        ({"year": {"like": 1}}, 'the filter on "year" has the unknown operator "like": use eq, ne, gt, gte, lt, lte'),
        ({"year": {}}, 'the filter on "year" has no operator: use eq'),
        ({"year": {"gt": None}}, 'gt in the filter on "year" is null: it must be one value'),
        ({"year": {"gt": [1]}}, "it must be one value"),
        ({"year": {"gte": 2020.5}}, 'the filter on "year" needs values of type smallint: .*2020.5'),
        ({"year": 100000}, "out of range"),
        ({"lang": [["en"]]}, "is no single value"),
        ({"lang": {"eq": {"a": 1}}}, "is no single value"),
        ({"day": {"lt": "2020-01-01T12:00"}}, "has a time of day"),
        ({"day": "2020-02-30"}, "needs values of type date"),
        ({"local": "2020-01-01T00:00+13:17"}, "has a time zone"),
        ({"at": {"gt": "2020-01-01T11:59:59.9999999Z"}}, "finer than a microsecond"),
        ({"cost": 1.004}, "too many decimals"),
        ({"mood": "glad"}, "needs values of type app.mood"),
        ({"meta": {"gt": 1}}, "jsonb values have no useful order"),
        (Jsonb(["year"]), "it must be a JSON object"),
        ({"$xor": []}, r'"\$xor" is no filter column .* or one of \$and, \$or and \$not'),
        ({"$or": {"year": 1}}, r"\$or in the filter is .*: it must be a list of filters"),
        ({"$not": [{"year": 1}]}, r"a filter inside .* is \[.*: it must be a JSON object"),
        ({"$or": [{}, {"$not": {"years": 1}}]}, '"years" is no filter column'),
        ({"$and": [{"year": []}, {"year": "soon"}]}, 'the filter on "year" needs values of type smallint: .*soon'),
        ({"year": {"all": [1]}}, 'the filter on "year" has "all", which needs an array or a jsonb column'),
        ({"moods": {"none": ["glad"]}}, "needs values of type app.mood: .*glad"),
        ({"moods": {"contains": "ok"}}, 'contains in the filter on "moods" is "ok": it must be a list'),
        ({"meta": {"contains": None}}, 'contains in the filter on "meta" is null'),
    ],
    ids=str,
)
def test_a_mistake_is_refused_even_where_nothing_matches(typed, filter, message):
    for function, query in (("bm25", "red"), ("bm25", ""), ("count", None)):
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
            call(typed, function, query, filter=filter)


def nested(depth):
    return {"$not": nested(depth - 1)} if depth else {"year": 2020}


@pytest.mark.parametrize(
    ("make", "limit", "message"),
    [
        (nested, 32, "deeper than the limit of 32"),
        (lambda size: {"$or": [{"year": 2020}] * size}, 1000, "more conditions than the limit of 1000"),
        (lambda size: {"labels": {"all": ["b"] * size, "none": "a"}}, 999, "more conditions than the limit of 1000"),
        (lambda size: {"lang": ["en", *["x" * 10**6] * size]}, 16, "larger than the limit of 16 MB"),
    ],
)
def test_a_filter_works_up_to_its_limits(typed, make, limit, message):
    assert found(typed, "red", filter=make(limit)) == [2]
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=message):
        found(typed, "red", filter=make(limit + 1))


@pytest.mark.parametrize(
    ("column", "ranges", "message"),
    [
        ("year", {"gte": 1}, "ranges is .*: it must be a list of bounds"),
        ("year", [1, None], "ranges is .*: it must be a list of bounds"),
        ("year", [1, 1], "ranges has 1 after 1: each bound must be above the one before"),
        ("mood", ["ok", "sad"], 'ranges has "sad" after "ok"'),
        ("year", ["soon"], 'ranges over "year" needs values of type smallint: .*soon'),
        ("meta", [1], 'ranges cannot divide "meta"'),
        ("year", list(range(1001)), "more bounds than the limit of 1000"),
    ],
)
def test_wrong_ranges_are_refused(typed, column, ranges, message):
    for index, query in itertools.product(["ix", "bare"], ["red", "nothing"]):
        with pytest.raises(psycopg.Error, match=message):
            call(typed, "facets", query, index, by=column, ranges=Jsonb(ranges))


def test_every_type_orders_as_in_sql(typed):
    for column, direction in itertools.product(COLUMNS.keys() - {"moods", "labels", "meta"}, ["asc", "desc"]):
        order_by = f"{psycopg.sql.Identifier(column).as_string()} {direction} nulls last"
        expected = typed.execute(f"select id from d order by {order_by}, id").fetchall()
        for index in ("ix", "pending"):
            assert call(typed, "match", "red", index, order_by=order_by) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order_by": "body"}, 'order_by names "body", which is no filter column of the index "ix": use year, price'),
        ({"order_by": "year down"}, "order_by is 'year down': it must be filter columns with their directions"),
        ({"order_by": "year nulls first"}, "order_by is 'year nulls first'"),
        ({"order_by": "year,"}, "order_by is 'year,'"),
        ({"order_by": "year, YEAR desc"}, 'order_by names "year" twice'),
        ({"order_by": "moods"}, 'order_by names "moods", which can have several values'),
        ({"order_by": "year, id desc"}, 'order_by names "id", which is no filter column'),
        ({"order_by": "id, year"}, 'order_by names "year" after the key'),
        ({"top": -1}, "top is -1"),
    ],
)
def test_a_wrong_order_is_refused(typed, options, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        call(typed, "match", "nothing", **options)


def test_contains_is_the_operator_of_jsonb(db, url):
    parts = [1, "a", None, [], [1], [[1]], [1, "a", None], {}, {"k": 1}, {"k": [1, 2], "m": {"n": 1}}, {"k": None}]
    documents = [*parts, *([one, other] for one, other in itertools.combinations(parts, 2))]
    db.execute("create table d (id int generated always as identity primary key, body text default 'red', attrs jsonb)")
    rows = "insert into d (attrs) select jsonb_array_elements(%s) union all select null"
    db.execute(rows, [Jsonb(documents)])
    create_index(url, filters=["attrs"])
    db.execute(rows, [Jsonb(documents)])
    for operand in [*documents, {"k": [2]}, {"m": {}}, [{"k": [1]}]]:
        if operand is not None:
            expected = db.execute("select id from d where attrs @> %s order by 1", [Jsonb(operand)])
            assert found(db, "red", filter={"attrs": {"contains": operand}}) == [key for (key,) in expected], operand


def test_an_index_without_filter_columns_says_so(typed):
    assert found(typed, "red", "bare", filter={}) == found(typed, "red", "bare", filter=Jsonb(None)) == [1, 2, 3, 4]
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="has no filter columns"):
        found(typed, "red", "bare", filter={"year": 1})


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("is_new", [("true", 2), ("false", 1), (None, 1)]),
        ("price", [("1.50", 1), ("1.51", 1), ("10.00", 1), (None, 1)]),
        ("moods", [(None, 2), ("sad", 1), ("ok", 1), ("happy", 1)]),
        ("labels", [("b", 2), ("a", 1), ("c", 1), ("d", 1), (None, 1)]),
        ("meta", [("a", 2), ("1", 1), ('{"k": 1}', 1), (None, 1)]),
    ],
)
def test_facets_are_alike_from_a_segment_from_pending_entries_and_from_the_source(typed, column, expected):
    for index in ("ix", "pending", "bare"):
        assert call(typed, "facets", "red", index, by=column) == expected


def test_every_value_of_a_facet_works_as_a_filter(typed):
    for column in COLUMNS.keys() - {"meta"}:
        facets = call(typed, "facets", "red", by=column)
        assert facets == call(typed, "facets", "red", "bare", by=column)
        assert [(value, len(found(typed, "red", filter={column: value}))) for value, _ in facets] == facets


@pytest.mark.parametrize("column", ["missing", "year from d; --", "", None])
def test_facets_of_an_unknown_column_list_the_known_ones(typed, column):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=r"by is .*: it must be a column of .*d: id, body"):
        call(typed, "facets", "", by=column)


def test_text_compares_by_its_collation_or_its_own_type(db, url):
    if not db.execute("select from pg_collation where collname = 'und-x-icu'").rowcount:
        pytest.skip("needs a server built with ICU")
    if not db.execute("select from pg_available_extensions where name = 'citext'").rowcount:
        pytest.skip("the server lacks citext")
    db.execute("""
        create schema hidden;
        create extension citext schema hidden;
        create collation caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        create table d (
          id int primary key, body text, icu text collate "und-x-icu", caseless text collate caseless, ci hidden.citext
        );
        insert into d select i, 'red', v, v, v from generate_series(1, 3000) i,
          lateral (select (array['a', 'A', 'b', 'B', 'c', 'C'])[i % 6 + 1]) l (v);
    """)
    create_index(url, filters=["icu", "caseless", "ci"])
    db.execute("insert into d values (0, 'red', 'A', 'A', 'A')")
    counts = {"icu": (500, 1001), "caseless": (1001, 1001), "ci": (1001, 1001)}
    for column, (equal, less) in counts.items():
        assert call(db, "count", "red", filter={column: "a"}) == [(equal,)]
        assert call(db, "count", "red", filter={column: {"lt": "b"}}) == [(less,)]
        expected = db.execute(f"select id from d order by {column} desc, id limit 3").fetchall()
        assert call(db, "match", "red", order_by=f"{column} desc", top=3) == expected
    for column in ("caseless", "ci"):
        facets = call(db, "facets", "red", by=column)
        assert [(value.lower(), count) for value, count in facets] == [("a", 1001), ("b", 1000), ("c", 1000)]
    assert problems(url) == []


@pytest.mark.parametrize("type", ["json", "point", "xid"])
def test_a_column_without_an_order_is_no_filter(db, url, type):
    db.execute(f"{TABLE_D}; alter table d add shape {type}")
    with pytest.raises(SqlirError, match=f'the filter column "shape" is {type}, which has no order'):
        create_index(url, filters=["shape"])


def test_a_dictionary_of_many_pages_is_compared_value_by_value(db, url):
    db.execute("""
        create table d (id int primary key, body text, attrs jsonb);
        insert into d select i, 'red', jsonb_build_object('id', i, 'third', i % 3) from generate_series(1, 3000) i;
    """)
    create_index(url, filters=["attrs"])
    assert db.execute("select count(*) from ix._filter_pages").fetchone()[0] > 10
    assert found(db, "red", filter={"attrs": {"contains": {"third": 1}}}) == list(range(1, 3001, 3))
    wanted = range(2, 3001, 4)
    assert found(db, "red", filter={"attrs": [{"id": n, "third": n % 3} for n in wanted]}) == list(wanted)


def test_long_values_and_domains_that_forbid_null(db, url):
    db.execute("""
        create domain label as text not null;
        create table d (id int primary key, body text, one label, many label[]);
        insert into d select i, 'red', string_agg(md5(i || '-' || n), ''), case i when 1 then '{a}'::label[] end
        from generate_series(1, 2) i, generate_series(1, 1000) n group by i;
    """)
    create_index(url, filters=["one", "many"])
    db.execute("insert into d values (3, 'red', 'x', null)")
    assert found(db, "red", filter={"one": db.execute("select one from d where id = 2").fetchone()[0]}) == [2]
    assert found(db, "red", filter={"many": None}) == [2, 3]


def test_scope_composite_key_renames_and_row_level_security(db, url, make_role):
    db.execute("""
        create table d (a int, b text, tenant int, body text, kind int, other json, secret text, primary key (a, b));
        insert into d select i, 'k', i % 2, 'red ' || repeat('pad ', i % 5), i % 3, to_json(i % 4 < 2)
        from generate_series(1, 6000) i;
    """)
    create_index(url, scope="tenant", filters=["kind"])
    db.execute("alter table d rename to e; alter table e rename a to c; alter table e rename other to flag")
    among = "array(select row(i, 'k')::ix.key from generate_series(%s, 6000) i)"

    def best(connection, first_key):
        query = f"select a from ix.bm25('red', 2, scope => 1, filter => '{{\"kind\": 0}}', among => {among})"
        return [key for (key,) in connection.execute(query, [first_key])]

    assert (best(db, 20), best(db, 5960)) == ([45, 75], [5985, 5961])
    assert db.execute(f"select ix.count('red', scope => 1, among => {among})", [20]).fetchone() == (2990,)
    assert call(db, "facets", "red", by="kind", scope=1) == [("0", 1000), ("1", 1000), ("2", 1000)]
    assert call(db, "facets", "red", by="flag", scope=1) == [("false", 1500), ("true", 1500)]
    assert call(db, "match", "red", order_by="kind desc", top=2, scope=1) == [(5, "k"), (11, "k")]

    reader = make_role()
    db.execute(f"""
        grant usage on schema ix to {reader.name};
        grant select (c, b, tenant, body, kind, flag) on e to {reader.name};
        alter table e enable row level security;
        create policy few on e using (c between 50 and 57);
    """)
    with psycopg.connect(reader.url, autocommit=True) as restricted:
        assert best(restricted, 20) == [51, 57]
        assert call(restricted, "match", "red", order_by="kind desc", top=2, scope=1) == [(53, "k"), (55, "k")]
        assert call(restricted, "facets", "red", by="kind", scope=1) == [("0", 2), ("1", 1), ("2", 1)]
        assert call(restricted, "facets", "red", by="flag", scope=1) == [("false", 2), ("true", 2)]
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            call(restricted, "facets", "red", by="secret", scope=1)


def test_facets_over_many_texts_add_up_segments_that_number_them_differently(db, url):
    rows = """
        insert into d
        select i, 'w' || i %% 9, case when i %% 50 > 0 then 'place ' || i %% %s end from generate_series(%s::int, %s) i
    """
    db.execute("create table d (id int primary key, body text, place text)")
    db.execute(rows, [700, 1, 12000])
    create_index(url, filters=["place"], analyzer="whitespace")
    db.execute(rows, [1100, 20001, 26000])
    db.execute("delete from d where id % 101 = 0")
    assert db.execute("select count(*) from ix._filter_summaries where value_count > 600").fetchone()[0] >= 2
    expected = db.execute("select place, count(*) from d where body = 'w1' group by 1 order by 2 desc, 1").fetchall()
    assert call(db, "facets", "w1", by="place") == expected
    assert call(db, "facets", "w1", by="place", top=5) == expected[:5]
    assert problems(url) == []


@pytest.mark.parametrize("share", [1, 3, 400])
def test_each_combination_of_values_has_one_witness(db, url, share):
    db.execute("""
        create table d (id int primary key, body text, a int, b text, tags int[], c int);
        insert into d select i, 'x', nullif(i % 5, 0), case when i % 7 > 0 then 'b' else 'c' || i % 11 end, '{1}', i % 4
        from generate_series(1, 4000) i;
    """)
    create_index(url, "few", "d", filters=["a", "b", "tags", "c"])
    docs = range(0, 4000, share)
    live = None if share == 1 else "".join("01"[doc % share == 0] for doc in range(4000))

    def witnesses(filters):
        query = "select (few._filter_witnesses(id, size, %s::int[], %s::varbit)).docs from few._segments"
        return db.execute(query, [filters, live]).fetchone()[0]

    def values(number):
        read = f"few._filter_values((null::few._filter_pages).filter_{number}, s.id, {number}, %s::int[])"
        return dict(db.execute(f"select v.* from few._segments s, {read} v", [list(docs)]).fetchall())

    a, b, c = values(1), values(2), values(4)
    assert collections.Counter(a[doc] for doc in witnesses([1])) == dict.fromkeys(a.values(), 1)
    combinations = {(a[doc], b[doc]): 1 for doc in docs}
    assert collections.Counter((a[doc], b[doc]) for doc in witnesses([1, 2])) == combinations
    assert (witnesses([1, 2, 4]) is None) == (len({(a[doc], b[doc], c[doc]) for doc in docs}) > 128)
    assert witnesses([3]) is None
