"""A group gives what one index of all its members' rows gives."""

import itertools

import psycopg
import pytest
from indexing import call, create_index
from pooling import FILTERS, QUERIES, RANKINGS, assert_same_ranking, rows

from sqlir.database import connect
from sqlir.lifecycle import groups

# Ids grow from member to member, so ties fall alike. The members differ in their fields and filter columns.
TABLES = """
    create table a (id int primary key, title text, body text, year int, kind text);
    create table b (like a including all);
    create table c (like a including all);
    create table empty (like a including all);
    create table whole (like a including all);
    alter table c drop title, drop kind;
"""


@pytest.fixture(scope="module")
def db(module_db, module_url):
    db = module_db
    db.execute(TABLES)

    def insert(table, seed, ids):
        with db.cursor().copy(f"copy {table} from stdin") as copy:
            for id, title, body, year, kind in rows(seed, ids):
                copy.write_row((id, body, year) if table == "c" else (id, title, body, year, kind))

    insert("a", 1, range(1000, 3300))  # enough for pruning
    insert("b", 2, range(4000, 4300))
    insert("c", 3, range(5000, 5100))
    create_index(module_url, "a", "a", ["title:2", "body"], filters=["year", "kind"])
    create_index(module_url, "b", "b", ["body", "title:2"], filters=["kind", "year"])
    create_index(module_url, "c", "c", ["body"], filters=["year"])
    create_index(module_url, "empty", "empty", ["body"])
    # Buffered rows, and deleted ones.
    insert("a", 4, range(3300, 3320))
    insert("c", 5, range(5100, 5110))
    db.execute("delete from a where id % 50 = 0; update b set body = body || ' brain' where id % 30 = 0")
    db.execute("insert into whole select * from a union all select * from b")
    db.execute("insert into whole (id, body, year) select * from c")
    create_index(module_url, "whole", "whole", ["title:2", "body"], filters=["year", "kind"])
    with connect(module_url).begin() as connection:
        groups.create(connection, "site", ["c", "a", "empty", "b"])
    return db


def ranking(db, model, query, **arguments):
    hits = call(db, model, query, "site", **arguments)
    assert all(member == {1: "a", 2: "a", 3: "a", 4: "b", 5: "c"}[key["id"] // 1000] for member, key, _ in hits)
    return [(key["id"], score) for _, key, score in hits]


def matches(db, query, **arguments):
    return [key["id"] for _, key in call(db, "match", query, "site", **arguments)]


@pytest.mark.parametrize(("model", "parameters"), RANKINGS)
def test_rankings(db, model, parameters):
    for query in QUERIES:
        wanted = call(db, model, query, "whole", **parameters)[:10]
        assert_same_ranking(ranking(db, model, query, top=10, **parameters), wanted, query)
    for arguments in ({}, {"top": 0}, {"operator": "and"}, {"syntax": "plain", "top": 500}, {"filter": FILTERS[1]}):
        wanted = call(db, model, "plant +rain", "whole", **arguments, **parameters)
        assert wanted or arguments == {"top": 0}
        assert_same_ranking(ranking(db, model, "plant +rain", **arguments, **parameters), wanted, arguments)


@pytest.mark.parametrize(("model", "parameters"), [RANKINGS[n] for n in (0, 2, 6, 8)])
def test_boost_and_collapse(db, model, parameters):
    boost = {"year": {"weight": 2, "pivot": 5, "origin": 2012}}
    for arguments in ({"boost": boost}, {"collapse": "kind"}, {"collapse": "year", "boost": boost}):
        for query, top in (("plant rain", 8), ("grain", None), ("*", 30)):
            wanted = call(db, model, query, "whole", top=top, **arguments, **parameters)
            assert_same_ranking(
                ranking(db, model, query, top=top, **arguments, **parameters), wanted, (query, arguments)
            )


@pytest.mark.parametrize("query", QUERIES)
def test_matches_counts_and_facets(db, query):
    assert sorted(matches(db, query)) == sorted(id for (id,) in call(db, "match", query, "whole"))
    assert call(db, "count", query, "site") == call(db, "count", query, "whole")
    for arguments in ({"by": "year"}, {"by": "kind", "top": 2}, {"by": "title", "top": 5}):
        assert call(db, "facets", query, "site", **arguments) == call(db, "facets", query, "whole", **arguments)
    ranges = {"by": "year", "ranges": "[10, 2010, 3000]"}
    assert call(db, "facets", query, "site", **ranges) == call(db, "facets", query, "whole", **ranges)


@pytest.mark.parametrize("filter", FILTERS)
def test_filters(db, filter):
    wanted = call(db, "bm25", "storm pl*", "whole", filter=filter, top=300)
    assert_same_ranking(ranking(db, "bm25", "storm pl*", filter=filter, top=300), wanted, filter)
    assert call(db, "count", "*", "site", filter=filter) == call(db, "count", "*", "whole", filter=filter)


def test_a_condition_on_a_column_that_a_member_lacks_passes_none_of_its_rows(db):
    assert call(db, "facets", "*", "site", by="member", filter={"kind": None}) == []
    assert call(db, "facets", "*", "site", by="member", filter={"$not": {"kind": {"ne": None}}}) == [("c", 110)]


@pytest.mark.parametrize("order_by", ["year", "year desc", "kind desc, year", "kind", None])
def test_matches_in_order(db, order_by):
    for top in (7, 3000, None) if order_by else (7,):
        wanted = [id for (id,) in call(db, "match", "rain", "whole", order_by=order_by, top=top)]
        assert matches(db, "rain", order_by=order_by, top=top) == wanted
    assert matches(db, "rain", order_by=", ".join(filter(None, [order_by, "member, key"])), top=top) == wanted


@pytest.mark.parametrize("prefix", ["s", "sto", "solar w", "brain rain p", "pl", "brai", "zebra", ""])
def test_suggestions(db, prefix):
    for top in (0, 1, 3, None):
        assert call(db, "suggest", prefix, "site", top=top) == call(db, "suggest", prefix, "whole", top=top)
    few = {"filter": {"year": 8, "kind": "faq"}}
    assert call(db, "suggest", prefix, "site", **few) == call(db, "suggest", prefix, "whole", **few)


def test_among_takes_keys_and_whole_members(db):
    among = "array(select m from site.match('plant') m where m.member = 'a') || row('c', null)::site.key"
    found = db.execute(f"select (key ->> 'id')::int, score from site.bm25('storm', 200, among => {among})").fetchall()
    among = "array(select m.id from whole.match('plant') m where id < 4000 union all select id from c)"
    assert_same_ranking(found, db.execute(f"select * from whole.bm25('storm', 200, among => {among})").fetchall(), "")
    assert db.execute("select site.count('storm', among => '{}')").fetchone() == (0,)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("bm25('a', -1)", "top is '?-1"),
        ("bm25('a', k1 => -1)", "k1"),
        ("""bm25('a', weights => '{"colour": 1}')""", 'field "colour", which no member of "site" has'),
        ("""bm25('a', weights => '{"title": -1}')""", "the weight of title"),
        ("""bm25('a', filter => '{"colour": 1}')""", '"colour" is no filter column'),
        ("""count('a', filter => '{"$or": 1}')""", "a list of filters"),
        ("""count('a', filter => '{"year": "soon"}')""", "soon"),
        ("count('a', among => array[('d', null)::site.key])", '"d", which is no member'),
        ("count('a', syntax => 'resolved')", "syntax is"),
        ("count('colour:red', syntax => 'strict')", "colour"),
        ("facets('a', 'colour')", 'no table of "site" has such a column'),
        ("match('a', order_by => 'colour')", "colour"),
        ("bm25('a', collapse => 'colour')", "colour"),
        ("""bm25('a', boost => '{"colour": {"weight": 1, "pivot": 1}}')""", "colour"),
        ("bm25('a', boost => '1')", "boost is"),
        ("suggest('a', -1)", "top is"),
    ],
)
def test_bad_arguments_are_named(db, statement, message):
    with pytest.raises(psycopg.Error, match=message):
        db.execute(f"select * from site.{statement}")


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("sloar stormwind", {"syntax": "forgiving"}),
        ("solar st", {"syntax": "typing", "operator": "and"}),
        ("solar storm wind rain", {"operator": "75%"}),
    ],
)
def test_a_search_box_reads_a_query_as_one_index_would(db, query, options):
    wanted = call(db, "bm25", query, "whole", **options)[:10]
    assert wanted
    assert_same_ranking(ranking(db, "bm25", query, top=10, **options), wanted, query)


def test_members_that_tie_prune_by_each_others_scores(url):
    """All have the same texts, enough for pruning and none of them buffered."""
    members = ["first", "second", "third"]
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("create table whole (id int primary key, title text, body text, year int, kind text)")
        with db.cursor().copy("copy whole from stdin") as copy:
            for number, (id, *values) in itertools.product(range(3), rows(1, range(2200))):
                copy.write_row((10000 * number + id, *values))
        for number, member in enumerate(members):
            db.execute(f"create table {member} as select * from whole where id / 10000 = {number}")
            db.execute(f"alter table {member} add primary key (id)")
        for name in ("whole", *members):
            create_index(url, name, name, ["title:2", "body"])
        with connect(url).begin() as connection:
            groups.create(connection, "site", members)
        tops = itertools.cycle([1, 4, 10, 31, 2])
        for (model, parameters), query in itertools.product([RANKINGS[n] for n in (0, 2, 4, 8, 12)], QUERIES):
            top = next(tops)
            hits, wanted = (call(db, model, query, index, top=top, **parameters) for index in ("site", "whole"))
            assert_same_ranking([(key["id"], score) for _, key, score in hits], wanted, (model, query, top))
