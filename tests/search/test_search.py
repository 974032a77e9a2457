"""What `bm25` takes and gives, on tables of every shape."""

import uuid

import psycopg
import pytest
from indexing import TABLE_D, R, call, create_index, found, problems, search

from sqlir.errors import SqlirError


@pytest.fixture(scope="module")
def d(module_db, module_url):
    module_db.execute(TABLE_D)
    create_index(module_url)
    return module_db


@pytest.mark.parametrize("query", [None, "", "  ", "the of", "unknown"])
@pytest.mark.parametrize("top", [None, 10])
def test_a_query_without_known_terms_gives_no_rows(d, query, top):
    assert search(d, query, top=top) == []


def test_a_repeated_word_counts_twice_and_an_unknown_one_not_at_all(d):
    assert search(d, "red red unknown") == [(2, 1.2925), (1, 1.0884)]


def test_top_and_among_at_their_edges(d):
    assert search(d, "red", top=0) == []
    assert search(d, "red", top=2**63 - 1) == R
    assert search(d, "red", among=[]) == []
    assert search(d, "red", among=[1, None, 1, 99], top=1) == R[1:]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k1": -1}, "k1 is -1: it must be a number from 0 to"),
        ({"k1": float("nan")}, "k1 is NaN"),
        ({"k1": None}, "k1 is null"),
        ({"b": 1.5}, "b is 1.5: it must be a number from 0 to 1"),
        ({"top": -1}, "top is -1"),
        ({"syntax": "fancy"}, "syntax is 'fancy'"),
        ({"operator": "xor"}, "operator is 'xor'"),
        ({"weights": {"title": 2}}, 'the field "title", which the index lacks: use body'),
        ({"weights": {"body": -2}}, "the weight of body is -2"),
        ({"weights": {"body": "x"}}, 'the weight of body is "x"'),
    ],
)
def test_a_bad_argument_is_named(d, arguments, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        search(d, "red", **arguments)


@pytest.mark.parametrize(
    "statement",
    [
        "select * from ix.bm25(%s, top => 5)",
        "select * from (select * from ix.bm25(%s) offset 0) hit",
        "select d.id, hit.score from d join ix.bm25(%s) hit using (id) order by 2 desc",
        "with hit as materialized (select * from ix.bm25(%s)) select * from hit",
        "select hit.* from (values (%s::text)) v (q), lateral ix.bm25(v.q, top => 2) hit",
    ],
)
def test_every_plan_gives_the_same_scores(d, statement):
    expected = call(d, "bm25", "red")
    assert [d.execute(statement, ["red"], prepare=True).fetchall() for _ in range(10)] == [expected] * 10
    assert d.execute(f"{statement} offset 1", ["red"], prepare=True).fetchall() == expected[1:]


def test_a_search_needs_no_search_path_and_writes_nothing(d):
    with d.transaction():
        d.execute("set transaction read only; set local search_path = ''")
        assert search(d, "red") == R


def test_each_top_is_a_prefix_among_many_ties(db, url):
    db.execute("create table d (id int primary key, body text)")
    rows = """
        insert into d select g * 7919 %% 10007, repeat('red ', 1 + g %% 2) || 'fox'
        from generate_series(%s::int, %s) g"""
    db.execute(rows, [1, 4000])
    create_index(url)
    db.execute(rows, [4001, 4300])
    db.execute(rows, [4301, 4320])
    ranking = call(db, "bm25", "red fox")
    assert len({score for _, score in ranking}) == 2
    assert ranking == sorted(ranking, key=lambda hit: (-hit[1], hit[0]))
    for top in (1, 10, 100, 1000):
        assert call(db, "bm25", "red fox", top=top) == ranking[:top]


KEYS = {
    "text": ["a" * 300, "b" * 300, "c" * 300],
    "uuid": [uuid.UUID(int=n) for n in (1, 2, 3)],
    "bigint": [2**62, 2**62 + 1, -1],
    "numeric(5, 1)": [1, 2, 3],
    "bytea": [b"\0", b"\1", b"\2"],
    "varchar(2)": ["a", "b", "c"],
}


@pytest.mark.parametrize("key_type", KEYS)
def test_keys_of_any_type(db, url, key_type):
    first, second, third = KEYS[key_type]
    db.execute(f"create table d (id {key_type} primary key, body text)")
    db.execute("insert into d values (%s, 'red fox'), (%s, 'old')", [first, second])
    create_index(url)
    db.execute("insert into d values (%s, 'blue owl sings loudly')", [third])
    db.execute("update d set body = 'red red hen' where body = 'old'")
    assert search(db, "red") == [(second, 0.6463), (first, 0.5442)]
    among = "select id from ix.bm25('red', among => array(select id from d where body = 'red fox'))"
    assert db.execute(among).fetchall() == [(first,)]


@pytest.mark.parametrize(("key_type", "value"), [("int[]", "array[id]"), ("mood", "(enum_range(null::mood))[id]")])
def test_keys_of_array_and_enum_types(db, url, key_type, value):
    db.execute(
        f"create type mood as enum ('a', 'b', 'c'); {TABLE_D} alter table d alter id type {key_type} using {value}"
    )
    create_index(url)
    db.execute("update d set body = body || ' '")
    assert [score for _, score in search(db, "red")] == [0.6463, 0.5442]
    assert problems(url) == []


def test_a_key_of_two_columns(db, url):
    db.execute("""
        create table d (part int, book text, body text, primary key (book, part));
        insert into d values (2, 'a', 'red'), (1, 'b', 'red'), (1, 'a', 'red')""")
    create_index(url)
    assert [hit[:2] for hit in search(db, "red")] == [("a", 1), ("a", 2), ("b", 1)]
    among = "select book, part from ix.bm25('red', among => array[('b', 1)::ix.key])"
    assert db.execute(among).fetchall() == [("b", 1)]


def test_a_key_that_is_not_the_primary_one(db, url):
    db.execute(f"{TABLE_D} update d set note = 'n' || id; alter table d alter note set not null, add unique (note)")
    create_index(url, keys=["note"])
    assert search(db, "red") == [("n2", 0.6463), ("n1", 0.5442)]


def test_a_key_that_is_respelled_is_returned_as_it_is_now(db, url):
    db.execute("create table d (id numeric primary key, body text); insert into d values (1.0, 'red')")
    create_index(url)
    db.execute("update d set id = 1.00")
    assert db.execute("select id::text from ix.bm25('red')").fetchall() == [("1.00",)]


@pytest.mark.parametrize("name", ["My Table", "a\"b'c", "x$$y$_$ %s :z \\ @", "select", "é" * 31, "a\n-- b {{ c }}"])
def test_any_name_stays_a_name(db, url, name):
    quoted = psycopg.sql.Identifier(name).as_string()
    field = psycopg.sql.Identifier(name[:20] + "B").as_string()
    db.execute(f"{TABLE_D} alter table d rename id to {quoted}; alter table d rename body to {field}")
    db.execute(f"alter table d rename to {quoted}")
    create_index(url, name, quoted, fields=[field])
    db.execute(f"update {quoted} set {field} = {field} || ' '")
    function = psycopg.sql.Identifier(name, "bm25").as_string()
    hits = db.execute(f"select {quoted}, round(score::numeric, 4)::float8 from {function}('red')").fetchall()
    assert (hits, problems(url, name)) == (R, [])


@pytest.mark.parametrize(
    ("key", "returned"), [("score", "score_key"), ("query", "query"), ("top", "top"), ("tf", "tf_key")]
)
def test_columns_named_like_outputs_and_parameters(db, url, key, returned):
    db.execute(f"{TABLE_D} alter table d rename id to {key}; alter table d rename body to sign")
    create_index(url, fields=["sign"])
    cursor = db.execute("select * from ix.bm25('red', top => 1)")
    assert [column.name for column in cursor.description] == [returned, "score"]
    assert db.execute(f"select {returned}, tf from ix.postings where term = 'hen'").fetchall() == [(2, 1)]


def test_words_are_found_as_typed(db, url):
    texts = [
        "the XR-9 probe",
        "O'Neill",
        "O’Neill",
        "C++ code",
        "C# code",
        "https://example.org/wombat?x=1",
        "ada@lovelace.net",
    ]
    texts += ["café", "cafe\u0301", "CAFÉ", "cafe", "9 probe xr"]
    db.execute("create table d (id int generated always as identity primary key, body text)")
    db.execute("insert into d (body) select unnest(%s::text[])", [texts])
    create_index(url)
    expected = {
        "XR-9": [1],
        "O'Neill": [2, 3],
        "O’Neill": [2, 3],
        "C++": [4],
        "C#": [5],
        "wombat": [6],
        "lovelace": [7],
    }
    expected |= {text: [8, 9, 10, 11] for text in texts[7:11]}
    assert {query: found(db, query) for query in expected} == expected


def test_simple_keeps_accents_apart(db, url):
    db.execute("create table d (id int primary key, body text); insert into d values (1, 'má'), (2, 'ma')")
    create_index(url, analyzer="simple")
    assert (found(db, "má"), found(db, "MA")) == ([1], [2])


def test_fields_of_arrays_json_and_expressions(db, url):
    db.execute("""
        create table d (id int primary key, tags text[], data jsonb, first text, last text);
        insert into d values
          (1, '{"red fox", null, hen}', '{"owl": ["blue", {"deep": "green frog"}, 7]}', 'Ada', 'King')""")
    create_index(url, fields=["tags", "data", "name:2=first || ' ' || last"])
    db.execute("insert into d select 2, tags, data, first, 'Byron' from d; insert into d (id) values (3)")
    expected = {'"red fox"': [1, 2], '"fox hen"': [], "frog": [1, 2], "owl": [], "7": [], 'name:"ada byron"': [2]}
    assert {query: found(db, query) for query in expected} == expected
    assert db.execute("select * from ix.documents order by id").fetchall() == [(1, 8), (2, 8), (3, 0)]
    assert problems(url) == []


def test_expressions_may_give_arrays_but_must_be_immutable(db, url):
    db.execute(f"{TABLE_D} update d set note = 'red,hen' where id = 3")
    with pytest.raises(SqlirError, match=r"(?i)immutable"):
        create_index(url, fields=["tags=array[note, now()::text]"])
    create_index(url, fields=["body", "tags=string_to_array(note, ',')"])
    assert (found(db, "tags:hen"), found(db, '"red hen"')) == ([3], [2])


@pytest.mark.parametrize(
    ("scope_type", "ours", "others"),
    [
        ("varchar(2)", "ab", ["abc", "ab "]),
        ("numeric(3, 1)", "1.5", ["1.54", "1000"]),
        ("smallint", "1", ["65537"]),
        ("tenant", "1.5", ["1.54", "-1"]),
    ],
)
def test_a_scope_is_never_cut_to_fit_its_column(db, url, scope_type, ours, others):
    db.execute(f"create domain tenant as numeric(3, 1) not null check (value > 0); {TABLE_D}")
    db.execute(f"alter table d add owner {scope_type} default '{ours}'")
    create_index(url, scope="owner")
    assert search(db, "red", scope=ours) == R
    for other in others:
        assert search(db, "red", scope=other) == []
        assert db.execute("select * from ix.suggest('r', scope => %s)", [other]).fetchall() == []
        assert db.execute("select * from ix.keywords('body', scope => %s)", [other]).fetchall() == []


def test_an_index_may_not_enter_a_roles_search_path(db, url, owner):
    db.execute(TABLE_D)
    with pytest.raises(SqlirError, match="choose another name, or run: alter role"):
        create_index(url, name=owner)
    db.execute(f"alter role {owner} in database {db.info.dbname} set search_path = public")
    create_index(url, name=owner)
    assert search(db, "red", index=owner) == R


def test_each_scope_has_its_own_rows_and_statistics(db, url):
    db.execute(f"{TABLE_D} update d set note = 'ours'; insert into d values (4, 'red', 'theirs'), (5, 'red', null)")
    create_index(url, scope="note")
    db.execute("insert into d select g, 'red owl', 'theirs' from generate_series(10, 300) g")
    assert search(db, "red", scope="ours") == R
    assert search(db, "red", scope="nobody's") == []
    db.execute("update d set note = 'theirs' where id = 3")
    assert search(db, "red", scope="ours") == [(2, 0.2373), (1, 0.1986)]
    assert db.execute("select note, documents from ix.stats order by note").fetchall() == [("ours", 2), ("theirs", 293)]
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="pass a value of note as scope"):
        search(db, "red")
    assert problems(url) == []
