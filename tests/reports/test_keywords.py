"""Keywords equal their definition, wherever the rows are kept and whoever asks."""

import json
import random

import psycopg
import pytest
import report_oracle
from indexing import TABLE_D, create_index, zipf_words
from operating import make_outdated, upgrade

from sqlir import SqlirError, lifecycle, reports
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import connect


def keywords(url, group_by, index="ix", **options):
    with connect(url).connect() as connection:
        return [tuple(row) for row in reports.keywords(connection, index, group_by, **options)]


def test_the_published_table(db, url):
    published = {
        "a": (1515, {17: 1.469, 4: 1.296, 3: 1.233, 2: 1.123, 1: 0.887}),
        "b": (12705, {29: 1.415, 28: 1.411, 23: 1.387, 12: 1.276, 11: 1.257, 9: 1.209, 7: 1.140, 5: 1.034}),
        "c": (15780, {35: 1.416, 20: 1.340, 18: 1.321, 15: 1.286, 13: 1.255, 10: 1.190, 8: 1.128, 6: 1.036}),
    }
    db.execute("create table d (id serial primary key, region text, body text)")
    for region, (length, scores) in published.items():
        words = [f"{region}{tf}" for tf in scores for _ in range(tf)]
        words += ["everywhere"] * (length - len(words))
        for part in range(5):
            db.execute("insert into d (region, body) values (%s, %s)", [region, " ".join(words[part::5])])
    create_index(url, analyzer="whitespace")
    found = db.execute("select group_key, tf, score from ix.keywords('region', idf => 'okapi') where score > 0")
    assert found.fetchall() == [
        (region, tf, pytest.approx(score, abs=0.0015))
        for region, (_, scores) in published.items()
        for tf, score in scores.items()
    ]


def random_row(rng):
    """Words of all groups, and words that mostly stay in one. Groups differ much in size."""
    group = rng.choice([1, 1, 1, 1, 2, 2, 10, 10, 11, None])

    def words(count):
        local = [f"g{group or 0 if rng.random() < 0.98 else 2}{word}" for word in zipf_words(rng, count, 60).split()]
        return " ".join([*local, zipf_words(rng, count, 2000)])

    return group, words(rng.choice([0, 1])), words(rng.choice([0, 2, 5, 12]))


@pytest.fixture(scope="module")
def written_rows(module_db, module_url):
    """Several segments, with deletions and pending writes of every kind."""
    rng = random.Random(5)

    def insert(count):
        with module_db.cursor().copy("copy d (month, title, body) from stdin") as copy:
            for _ in range(count):
                copy.write_row(random_row(rng))

    module_db.execute("create table d (id serial primary key, month int, title text, body text, bucket int)")
    insert(1500)
    create_index(module_url, fields=["title:2", "body"], analyzer="whitespace")
    module_db.execute("delete from d where id % 9 = 0")
    insert(200)
    insert(10)
    module_db.execute("update d set body = repeat('g11new ', 9) || body, month = 11 where id % 200 = 5")
    module_db.execute("update d set id = -id where id % 400 = 6")
    module_db.execute("delete from d where id % 300 = 7")
    module_db.execute("update d set bucket = abs(id) % 70")
    segments, pending = module_db.execute(
        "select count(*), (select count(*) from sqlir_store_ix.pending) from sqlir_store_ix.segments"
    ).fetchone()
    assert segments > 1 and pending > 0
    return {row[0]: row[1:] for row in module_db.execute("select id, month, title, body, bucket from d")}


@pytest.mark.parametrize("share", [None, 0.6, 0.05])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"top": 1},
        {"top": 3, "idf": "okapi"},
        {"top": 8, "k1": 0.5, "b": 1},
        {"top": 5, "k1": 0},
        {"top": 4, "k1": 50, "b": 0, "weights": {"title": 8}},
        {"top": 2, "k1": 0, "weights": {"body": 0}},
        {"top": None, "idf": "okapi"},
    ],
    ids=str,
)
def test_keywords_equal_the_oracle(module_url, written_rows, options, share):
    among = share and random.Random(1).sample(sorted(written_rows), int(share * len(written_rows)))
    rows = [written_rows[key][:3] for key in among or written_rows]
    parameters = {name: value for name, value in options.items() if name != "weights"}
    field_weights = ({"title": 2, "body": 1} | options.get("weights", {})).values()
    expected = report_oracle.keywords(rows, field_weights=field_weights, **parameters)
    assert keywords(module_url, "month", among=among and [*among, among[0], 10**6, None], **options) == expected


def test_most_terms_are_never_counted(module_db, written_rows):
    weighed, terms = module_db.execute(f"""
        select cardinality({RUNTIME}.weigh_contenders(r, g, 3, 8)), (select terms from ix.stats)
        from ix._start_report(true, 2, 0.75, 'bm25', null) r,
          {RUNTIME}.gather_groups(r, true, null::int[], 'month') g""").fetchone()
    assert weighed < terms / 5


def test_many_groups(module_url, written_rows):
    rows = [(bucket, title, body) for _, title, body, bucket in written_rows.values()]
    assert keywords(module_url, "bucket", top=2) == report_oracle.keywords(rows, 2, field_weights=(2, 1))


def test_nothing_to_report(module_url, written_rows):
    assert keywords(module_url, "month", top=0) == keywords(module_url, "month", among=[]) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'mont'", "group_by is 'mont': it must be a column of public.d: id, month"),
        ("'month; drop table d'", "group_by is 'month; drop table d'"),
        ("null", "group_by is null"),
        ("'month', top => -1", "top is -1: it must be 0 or more"),
        ("'month', k1 => 'nan'", "k1 is NaN: it must be a number from 0"),
        ("'month', b => 1.5", "b is 1.5: it must be a number from 0 to 1"),
        ("'month', idf => 'x'", "idf is x: it must be 'bm25' or 'okapi'"),
        ("""'month', weights => '{"x": 1}'""", 'weights names the field "x"'),
    ],
)
def test_bad_parameters(module_db, written_rows, arguments, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        module_db.execute(f"select * from ix.keywords({arguments})")


def test_python_refuses_what_the_function_lacks(module_url, written_rows):
    for options in ({"tops": 1}, {"scope": "a"}, {"among": [(1, 2)]}):
        with pytest.raises(SqlirError):
            keywords(module_url, "month", **options)


FORMS = """
    create table d (id int primary key, region text, body text, reader name);
    insert into d values (1, 'a', 'Running runs, running'), (2, 'a', 'runs'), (3, 'b', 'runs the run'), (4, 'b', '');
"""


def test_word_is_the_commonest_form_in_the_rows_that_count(db, url):
    db.execute(FORMS)
    create_index(url)

    def words(**options):
        return {row[2] for row in keywords(url, "region", **options)}

    assert words() == {"runs"}
    assert words(among=[1]) == {"running"}
    assert words(among=[3]) == {"run"}  # of equals, the first
    db.execute("insert into d values (5, 'b', 'RUN run run')")
    assert words() == words(among=[2, 5]) == {"run"}
    db.execute("update d set region = null where id = 5")
    assert words() == {"runs"}
    db.execute("delete from d where id in (2, 5)")
    assert words() == {"running"}


def test_hidden_rows_and_columns_stay_hidden(db, url, make_role):
    reader, reader_url = make_role()
    db.execute(FORMS)
    create_index(url)
    db.execute(f"""
        insert into d values (5, 'b', 'owls', '{reader}'), (6, 'c', 'owl owl secret', null);
        update d set reader = '{reader}' where id = 1;
        alter table d enable row level security;
        create policy own on d using (reader = current_user);
        grant select (id, region, body) on d to {reader};
        grant usage on schema ix to {reader}""")
    seen = report_oracle.weights([("a", "run run run"), ("b", "owl")])
    assert keywords(reader_url, "region") == [
        ("a", "run", "running", 3, pytest.approx(seen["a"]["run"][1])),
        ("b", "owl", "owls", 1, pytest.approx(seen["b"]["owl"][1])),
    ]
    assert keywords(reader_url, "region", among=[2, 6]) == []
    with connect(reader_url).connect() as connection:
        assert [row.text for row in reports.passages(connection, "ix", "region", "id")] == [
            "Running runs, running",
            "owls",
        ]
    with pytest.raises(Exception, match="permission denied for table d"):
        keywords(reader_url, "reader")


def test_a_scope_is_a_collection_of_its_own(db, url):
    db.execute("""
        create table d (id int primary key, tenant varchar(2), region text, body text);
        insert into d select n, 't' || n % 2, 'r' || n % 3, 'w' || n % 5 || ' w' || n % 7 || ' only' || n % 2
        from generate_series(1, 60) n""")
    create_index(url, scope="tenant", analyzer="whitespace")
    # The new scope merges the moved row into a segment while the old scope's deletion is still pending.
    db.execute("update d set tenant = 't1' where id = 2")
    db.execute("insert into d select n, 't1', 'r0', 'w9' from generate_series(100, 300) n")
    for tenant in ("t0", "t1", "t2"):
        rows = db.execute("select region, body from d where tenant = %s", [tenant])
        assert keywords(url, "region", scope=tenant, top=4) == report_oracle.keywords(rows, 4)
    assert keywords(url, "region", scope="t0", matching="only1") == []
    with pytest.raises(Exception, match="has a scope"):
        keywords(url, "region")


def test_odd_and_changed_names(db, url):
    db.execute("""
        create table "My %s Table" (score text, top uuid, "a ""b"" %I" text, "Body" text[], primary key (score, top));
        insert into "My %s Table"
        values ('x', gen_random_uuid(), 'p', '{w1, w2}'), ('y', gen_random_uuid(), 'q', '{w1}')""")
    index = "I :x %s 'q' $$"
    create_index(url, index, '"My %s Table"', ["Body"], analyzer="whitespace")
    db.execute("""
        alter table "My %s Table" rename score to s; alter table "My %s Table" rename "Body" to b;
        alter table "My %s Table" rename to t""")
    assert keywords(url, 'a "b" %I', index) == report_oracle.keywords([("p", "w1 w2"), ("q", "w1")])
    key = db.execute("select s, top from t where s = 'x'").fetchone()
    assert keywords(url, "s", index, among=[key], matching="w1") == report_oracle.keywords([("x", "w1 w2")])
    with connect(url).connect() as connection:
        (passage,) = reports.passages(connection, index, 'a "b" %I', "top", among=[key], method="A")
    assert (passage.score_key, passage.top, passage.text) == (*key, "w1 w2")


def test_groups_are_those_of_group_by(db, url):
    db.execute("""
        create table d (id int primary key, body text, price numeric, day date, flag boolean, raw json, tags text[]);
        insert into d values (1, 'w1', 10, '2020-02-01', true, '{}', '{a}'),
          (2, 'w1', 9.0, '2020-01-01', false, '[]', '{a,b}'),
          (3, 'w1', 9.00, '2020-01-01', false, '[]', '{a,b}'), (4, null, 11, null, null, null, null)""")
    create_index(url, analyzer="whitespace")
    for column, expected in {
        "day": [("2020-01-01", 2), ("2020-02-01", 1)],
        "flag": [("false", 2), ("true", 1)],
        "raw": [("[]", 2), ("{}", 1)],
        "tags": [("{a}", 1), ("{a,b}", 2)],
    }.items():
        assert [(row[0], row[3]) for row in keywords(url, column)] == expected
    # 9.0 is 9.00 and comes before 10. The group without any term counts.
    scores = [(float(row[0]), row[4]) for row in keywords(url, "price")]
    expected = report_oracle.keywords([(9, "w1 w1"), (10, "w1"), (11, "")])
    assert scores == [(float(row[0]), row[4]) for row in expected]


def test_views_on_reports_survive_a_refresh_and_only_read(db, url):
    db.execute(TABLE_D)
    create_index(url)
    db.execute("""
        create view words as select * from ix.keywords('id');
        create view places as select * from ix.passages('id', 'id')""")
    make_outdated(db)
    upgrade(url)
    with db.transaction():
        db.execute("set transaction read only; set local search_path = ''")
        assert db.execute("select count(*), (select count(*) from public.places) from public.words").fetchone() == (
            8,
            3,
        )
    db.execute("drop view words, places; truncate d")
    assert keywords(url, "id") == []
    with connect(url).begin() as connection:
        lifecycle.drop(connection, "ix")


def test_the_command(db, url, cli):
    db.execute("create table d (a text, n int, region text, body text, primary key (a, n))")
    db.execute("insert into d values ('x,y', 1, '=1+1', 'red foxes'), ('z', 2, 'south', 'red hens')")
    create_index(url)
    listed = json.loads(cli("keywords", "ix", "--group-by", "region", "--top", 1, "--json").stdout)
    score = pytest.approx(0.6931, abs=1e-4)
    assert listed[0] == {"group_key": "=1+1", "term": "fox", "word": "foxes", "tf": 1, "score": score}
    assert len(listed) == 2
    lines = cli("keywords", "ix", "--by", "region", "--among", '"x,y",1', "--all", "--csv").stdout.splitlines()
    assert [line.split(",")[:2] for line in lines] == [["group_key", "term"], ["'=1+1", "fox"], ["'=1+1", "red"]]
    assert "try --idf bm25" in cli("keywords", "ix", "--by", "region", "--idf", "okapi").stderr
    for mistake in (
        ["--b", "2"],
        ["--weights", "x"],
        ["--top", "1", "--all"],
        ["--among", "z,two"],
        ["--top", "9" * 30],
    ):
        outcome = cli("keywords", "ix", "--by", "region", *mistake)
        assert (outcome.exit_code, outcome.stdout, outcome.stderr.count("\n")) == (1, "", 1)
