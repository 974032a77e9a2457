"""Under row-level security every answer is that of an index of just the visible rows, and comes from the segments."""

import random
import re

import psycopg
import pytest
from indexing import R, call, create_index, found, search, zipf_row, zipf_words
from operating import prepared, session, value
from psycopg.types.json import Jsonb
from uses import answers, searches

from sqlir import lifecycle
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import connect
from sqlir.models import Model

TABLE = """
    create table d (id int primary key, body text, tenant text, kind text, is_good boolean default true);
    insert into d values (1, 'red fox', 'a', 'x'), (2, 'red red hen', 'a', 'y'), (3, 'blue owl sings loudly', 'a', 'x'),
      (7, 'red secret', 'b', 'secret'), (8, 'secret redwood', 'b', 'x');
    alter table d enable row level security;
"""
IS_ADMIN = "current_setting('app.admin') = 'yes'"

_clone_options = prepared(TABLE, filters=["kind"])


@pytest.fixture
def reader(db, make_role):
    role = make_role()
    db.execute(f"grant usage on schema ix to {role.name}; grant select on d to {role.name}")
    return role


def sees_all(db):
    return value(db, "select count(*) > 0 from ix._segments")


@pytest.mark.parametrize(
    "policies",
    [
        ["using (true)"],
        ["using (current_user <> 'nobody')", "as restrictive using (now() > '2000-01-01')"],
        ["for select to {role} using (true)", "using (tenant = 'a')", "for update using (is_good)"],
    ],
    ids=["true", "no column", "true beside others"],
)
def test_policies_that_show_every_row_open_the_index(db, url, reader, policies):
    for number, policy in enumerate(policies):
        db.execute(f"create policy p{number} on d {policy.format(role=reader.name)}")
    uses = searches(db, "ix")
    uses += [f"select * from ix.{view}" for view in ("documents", "postings", "vocabulary", "stats")]
    assert answers(reader.url, uses) == answers(url, uses)
    with session(reader.url) as theirs:
        assert sees_all(theirs)


@pytest.mark.parametrize(
    "policies",
    [
        ["using (false)"],
        ["for insert with check (true)"],
        ["using (random() < 2)"],
        ["using (true)", "as restrictive using (tenant = 'a')"],
        ["to {owner} using (true)", "using (tenant = 'a')"],
    ],
    ids=["false", "none for reading", "volatile", "restrictive", "true for another role"],
)
def test_other_policies_keep_it_closed(db, reader, owner, policies):
    for number, policy in enumerate(policies):
        db.execute(f"create policy p{number} on d {policy.format(owner=owner)}")
    with session(reader.url) as theirs:
        assert not sees_all(theirs)
        assert found(theirs, "red") == [id for (id,) in theirs.execute("select id from d where id in (1, 2, 7)")]


def test_cached_plans_follow_settings_roles_and_policies(db, admin_url, reader, make_role):
    other = make_role()
    db.execute(f"grant usage on schema ix to {other.name}; grant select on d to {other.name}")
    db.execute(f"create view admins as select where {IS_ADMIN}; grant select on admins to public")
    db.execute("create policy p on d using (exists (select from admins))")
    with session(admin_url, prepare_threshold=0) as theirs:
        theirs.execute(f"set role {reader.name}")
        for is_admin in ["yes", "no"] * 4 + ["yes"]:
            theirs.execute("select set_config('app.admin', %s, false)", [is_admin])
            assert (found(theirs, "red"), sees_all(theirs)) == (([1, 2, 7], True) if is_admin == "yes" else ([], False))

        db.execute("create or replace view admins as select where random() < 2")
        assert (found(theirs, "red"), sees_all(theirs)) == ([1, 2, 7], False)

        db.execute(f"alter policy p on d to {reader.name} using (true); create policy q on d using (tenant = 'a')")
        assert (found(theirs, "red"), sees_all(theirs)) == ([1, 2, 7], True)
        theirs.execute(f"set role {other.name}")
        assert (search(theirs, "red"), sees_all(theirs)) == (R, False)


def test_plans_made_at_one_isolation_level_are_right_at_another(db, reader):
    db.execute("create policy p on d using (true)")
    with session(reader.url, prepare_threshold=0) as theirs:
        theirs.execute("begin isolation level repeatable read")
        assert found(theirs, "red") == [1, 2, 7]
        theirs.execute("commit")
        assert (found(theirs, "red"), found(theirs, "redw*"), sees_all(theirs)) == ([1, 2, 7], [8], True)

        theirs.execute("begin isolation level repeatable read")
        theirs.execute("select")
        db.execute("create policy q on d as restrictive using (tenant = 'a')")
        assert (search(theirs, "red"), sees_all(theirs)) == (R, False)


RANDOM_TABLE = """
    create table {name} (
      id int not null, code text not null, title text, body text, tenant int, kind text, year int,
      price numeric, author int, primary key ({key}))
"""
# Each reads other columns, and so takes another way to the visible rows.
CONDITIONS = [
    "tenant % 2 = {n} % 2",
    "kind = 'k{n}'",
    "kind = 'none'",
    "kind is distinct from 'k{n}'",
    "year > 2000 + {n} and kind <> 'k1'",
    "tenant = {n} or kind is null",
    "price::text like '%.0'",
    "author <> {n}",
    "author = {n} and id % 40 = 0",
    "length(body) % 3 = {n} % 3",
    "exists (select from members m where m.author = r.author)",
]
FILTER = {"year": {"gte": 2002}}
MASKED_CALLS = [
    ("bm25", {"top": 5}),
    ("bm25", {"filter": FILTER}),
    ("bm25", {"top": 3, "collapse": "kind", "boost": {"year": {"weight": 1, "pivot": 2000}}}),
    ("search", {"top": 5}),
    ("search", {"top": 5, "syntax": "typing"}),
    ("lm_dirichlet", {"top": 9}),
    ("okapi", {"top": 5, "length": "bytes"}),
    ("by_share", {"top": 5}),
    ("match", {"order_by": "year desc"}),
    ("count", {"filter": FILTER}),
    ("facets", {"by": "kind"}),
]
OTHER_CALLS = [(name, {"top": 5}) for name in ("tfidf", "bm25_rm3", "lm_additive", "suggest")]
OTHER_CALLS += [("facets", {"by": "author"})]


def random_rows(rng, ids):
    for id in ids:
        kind, price = rng.choice(["k0", "k1", "k2", None]), rng.choice(["1.0", "1.00"])
        yield id, f"c{id}", *zipf_row(rng), rng.randrange(2), kind, rng.randrange(2000, 2005), price, rng.randrange(4)


def write_at_random(db, rng, start):
    with db.cursor().copy("copy r from stdin") as copy:
        for row in random_rows(rng, range(start, start + 40)):
            copy.write_row(row)
    db.execute("delete from r where id %% 211 = %s", [rng.randrange(211)])
    db.execute("update r set kind = 'k2', author = 1 where id %% 199 = %s", [rng.randrange(199)])
    db.execute("update r set body = title where id %% 197 = %s", [rng.randrange(197)])


def random_calls(rng):
    """A few calls, as the function, its query and its other arguments."""
    one, two, three = zipf_words(rng, 3).split()
    queries = [f"{one} {two} w1", f'"w1 w2" -{three}', f"title:w1 +{two}", "w29*", f"{one}x~1", "-w1", "*"]
    for function, arguments in rng.sample(MASKED_CALLS, 5):
        yield function, rng.choices(queries, [6, 1, 1, 1, 1, 1, 1])[0], arguments
    function, arguments = rng.choice(OTHER_CALLS)
    yield function, one, arguments


class ByShare(Model):
    """Its score is a row's share of a term's occurrences."""

    name = "by_share"

    def term_score(self, s):
        return s.tf / s.cf


@pytest.mark.parametrize(("key", "scope", "rows"), [("id", None, 2300), ("code, id", "tenant", 500)])
def test_random_policies_give_what_an_index_of_the_visible_rows_gives(db, url, reader, key, scope, rows):
    rng = random.Random(key)
    db.execute(f"{RANDOM_TABLE.format(name='r', key=key)}; {RANDOM_TABLE.format(name='seen', key=key)}")
    with db.cursor().copy("copy r from stdin") as copy:
        for row in random_rows(rng, range(rows)):
            copy.write_row(row)
    for name, table in (("whole", "r"), ("part", "seen")):
        options = {"filters": ["kind", "year", "price"], "scope": scope, "analyzer": "whitespace"}
        create_index(url, name, table, ["title:2", "body"], **options)
        with connect(url).begin() as connection:
            lifecycle.add_model(connection, name, ByShare)
    db.execute("create table members as values (0), (3); alter table members rename column1 to author")
    db.execute(f"grant usage on schema whole to {reader.name}; grant select on r, members to {reader.name}")
    db.execute("alter table r enable row level security; create policy one on r; create policy two on r as restrictive")
    in_scope = {"scope": 1} if scope else {}
    with session(reader.url) as theirs:
        for round, condition in enumerate(CONDITIONS):
            other = rng.choice(CONDITIONS) if rng.random() < 0.25 else "true"
            for name, chosen in (("one", condition), ("two", other)):
                db.execute(f"alter policy {name} on r using ({chosen.format(n=rng.randrange(3))})")
            write_at_random(db, rng, 10_000 + 100 * round)
            visible = [id for (id,) in theirs.execute("select id from r")]
            db.execute("truncate seen")
            db.execute("insert into seen select * from r where id = any (%s)", [visible])
            for function, query, arguments in random_calls(rng):
                ours = call(theirs, function, query, "whole", **arguments, **in_scope)
                assert ours == call(db, function, query, "part", **arguments, **in_scope), (condition, other, query)


class Linear(Model):
    """It does not saturate, and does not read cf."""

    name = "linear"

    def term_score(self, s):
        return s.tf / (s.df + 0.3)


def test_scores_are_rounded_as_in_an_index_of_the_visible_rows(db, url, reader):
    db.execute("insert into d values (4, repeat('red ', 400), 'a', 'x'); create policy p on d using (tenant = 'a')")
    with connect(url).begin() as connection:
        lifecycle.add_model(connection, "ix", Linear)
    calls = [("linear", {}), *[(model, {"k1": 500, "b": 0}) for model in ("bm25", "okapi", "search")]]
    with session(reader.url) as theirs:
        ours = [call(theirs, model, "red hen", **arguments) for model, arguments in calls]
    db.execute("delete from d where tenant = 'b'")
    assert ours == [call(db, model, "red hen", **arguments) for model, arguments in calls]


def test_the_limit_on_postings_counts_the_visible_rows(db, url, reader):
    """Each prefix has 20 postings in a row, and the query has 100 of them."""
    stem = "a" * 50
    body = " ".join(f"{stem}{n}" for n in range(20))
    query = " ".join(f"{start}{stem[:length]}*" for length in range(1, 51) for start in ("", "body:"))
    db.execute("create table wide (id int primary key, body text, tenant int, kind int)")
    db.execute("insert into wide select n, %s, 1, n / 550 from generate_series(0, 599) n", [body])
    create_index(url, "many", "wide", analyzer="whitespace", filters=["kind"], scope="tenant")
    db.execute(f"grant usage on schema many to {reader.name}; grant select on wide to {reader.name}")
    db.execute("alter table wide enable row level security; create policy p on wide")
    asked = "select many._read_query(many._start(1), %s, 'web', 'or')::text"
    with session(reader.url) as theirs:
        for condition, rows in (("tenant = 1", 600), ("kind = 0", 550), ("id < 501", 501)):
            db.execute(f"alter policy p on wide using ({condition})")
            with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=f" {2000 * rows} postings"):
                theirs.execute("select many._ask_owner('bm25', '1', '{}', %s)", [Jsonb({"query": query, "top": 1})])
        # The owner declines this form of it, so the visible rows are read one by one.
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=" 1002000 postings"):
            call(theirs, "bm25", value(db, asked, [query]), "many", top=1, scope=1, syntax="resolved")
        db.execute("alter policy p on wide using (id < 3)")
        assert found(theirs, query, "many", scope=1) == [0, 1, 2]


# Many have one term, hold each other, or are analysed otherwise than they are written.
WORDS = """
    run runs running Running runner runnings re-run runTime runtime RUN_TIME rune (runs), dying dies die dyed use uses
    using user wi-fi WiFi wifi wife wives résumé resume resumes résumés économie economie 1,000 1000 10,000 c++ C# the
    then t-he them house houses housing mouse horse horses hose 東京都 東京 naïve naive it’s its x2go utf-8
""".split()  # noqa: SIM905
WORD_CALLS = [
    *[
        ("bm25", query, {})
        for query in ("run*", "runn*", "dy*", "us*", "usi*", "wi*", "wif*", "res*", "résumés*", "10*")
    ],
    *[("bm25", query, {}) for query in ("*ing", "*ous*", "th*", '"the ru"*', "東", "house~1", "runs~2", "economi~1")],
    *[("search", query, {"syntax": "typing", "top": 5}) for query in ("r", "runn", "house w", "hous", "dyi", "e")],
    *[("search", query, {"syntax": "forgiving"}) for query in ("hoose", "runing wifo")],
    *[("suggest", query, {"top": top}) for query in ("r", "hou", "wi", "1", "house r") for top in (1, None)],
    *[(name, query, {}) for name in ("did_you_mean", "corrections") for query in ("hoose runing", "resumee hou")],
]


@pytest.mark.parametrize("language_column", [None, "language"])
def test_words_are_those_of_an_index_of_the_visible_rows(db, url, reader, language_column):
    rng = random.Random(language_column)
    words = rng.sample(WORDS, len(WORDS))

    def write(ids):
        with db.cursor().copy("copy r from stdin") as copy:
            for id in ids:
                some = rng.choices(words, [1 / rank**1.5 for rank in range(1, len(words) + 1)], k=7)
                copy.write_row([id, " ".join(some[:5]), some[5:], rng.choice(["en", "fr", "tr"]), rng.randrange(10)])

    db.execute("create table r (id int primary key, body text, tags text[], language text, kind int)")
    db.execute("create table seen (like r including all)")
    write(range(500))
    for name, table in (("whole", "r"), ("part", "seen")):
        create_index(url, name, table, ["body", "tags"], filters=["kind"], language_column=language_column)
    db.execute(f"grant usage on schema whole to {reader.name}; grant select on r to {reader.name}")
    db.execute("alter table r enable row level security; create policy p on r")
    with session(reader.url) as theirs:
        for round, condition in enumerate(["kind < 4", "kind <> 3", "id % 50 = 1"], 1):
            db.execute(f"alter policy p on r using ({condition})")
            write(range(1000 * round, 1000 * round + 20))
            db.execute(f"delete from r where id % 41 = {round}; update r set kind = 9 - kind where id % 37 = {round}")
            db.execute(f"truncate seen; insert into seen select * from r where {condition}")
            for function, query, arguments in WORD_CALLS:
                ours = call(theirs, function, query, "whole", **arguments)
                assert ours == call(db, function, query, "part", **arguments), (condition, function, query)


@pytest.mark.parametrize("key", ["", "deferrable"])
def test_scores_do_not_depend_on_the_languages_of_hidden_or_deleted_rows(db, url, reader, key):
    db.execute(f"alter table d add language text, drop constraint d_pkey, add primary key (id) {key}")
    db.execute("update d set language = 'de' where tenant = 'b'; create policy p on d using (tenant = 'a')")
    create_index(url, "mixed", language_column="language")
    db.execute(f"grant usage on schema mixed to {reader.name}")
    with session(reader.url) as theirs:
        hidden = call(theirs, "search", "red fox", "mixed")
    db.execute("delete from d where tenant = 'b'")
    create_index(url, "fresh", language_column="language")
    assert hidden == call(db, "search", "red fox", "mixed") == call(db, "search", "red fox", "fresh")


@pytest.mark.parametrize(
    ("function", "query", "most_rows"),
    [
        ("count", "ant*", 0),
        ("count", "runn*", 16),
        ("suggest", "an", 0),
        ("suggest", "ru", 30),
        ("did_you_mean", "anr", 0),
    ],
)
def test_few_rows_are_read_for_their_words(db, reader, function, query, most_rows):
    """None for a term's only word, a few to find one of several, and to count it the hidden rows, being fewer."""
    db.execute("""
        insert into d select n, case when n % 20 = 0 then 'ant running' else 'ant runs' end, 'a', 'x' from generate_series(100, 499) n;
        insert into d select n, 'ant running', 'a', 'y' from generate_series(500, 529) n;
        update d set kind = 'x' where id < 100; select ix.optimize(); create policy p on d using (kind = 'x')
    """)  # noqa: E501
    work = (
        "select pg_stat_get_xact_tuples_fetched('d_pkey'::regclass) + pg_stat_get_xact_tuples_returned('d'::regclass)"
    )
    with session(reader.url) as theirs, theirs.transaction():
        before = value(theirs, work)
        assert call(theirs, function, query)[0][0]
        witnesses = 2
        assert value(theirs, work) - before <= most_rows + witnesses


@pytest.mark.parametrize(
    ("type", "key"),
    [
        ("smallint", "n - 150"),
        ("integer", f"(n + 10) % 300 + {2**31 - 300}"),  # The highest visible key is one short of the type's end,
        ("integer", f"(n + 11) % 300 + {2**31 - 300}"),  # and here at it.
        ("integer", f"(n + 249) % 300 - {2**31}"),
        ("bigint", f"case when n < 10 then n + {2**62} else n end"),
        ("bigint", f"n + {2**62}"),
        ("bigint", "(n - 150) * 6e16"),
        ("uuid", "md5(n::text)"),
    ],
)
def test_many_visible_keys_of_any_packed_type(db, url, reader, type, key):
    db.execute(f"""
        create table k (id {type} primary key, body text, n int); alter table k enable row level security;
        insert into k select ({key})::{type}, 'ant', n from generate_series(1, 300) n;
        create policy p on k using (n % 3 = 0 and n between 50 and 290); grant select on k to {reader.name}
    """)
    create_index(url, "keyed", "k")
    db.execute(f"grant usage on schema keyed to {reader.name}")
    with session(reader.url) as theirs:
        answer = "select (keyed._ask_owner('count', 'true', '{}', %s)).counts"
        assert value(theirs, answer, [Jsonb({"query": "ant"})]) == [80]
        assert (
            call(theirs, "match", "ant", "keyed", top=300) == theirs.execute("select id from k order by 1").fetchall()
        )


@pytest.mark.parametrize(
    ("condition", "most_rows"),
    [("kind = 'x'", 4), ("kind = 'x' and id > 0", 400), ("is_good", 400)],
)
def test_no_visible_document_is_read(db, reader, condition, most_rows):
    """A policy on filter columns also spares listing the visible rows."""
    db.execute("insert into d select n, 'ant', 'a', 'x' from generate_series(100, 399) n; select ix.optimize()")
    db.execute(f"create policy p on d using ({condition})")
    work = """
        select pg_stat_get_xact_tuples_returned('d_pkey'::regclass) + pg_stat_get_xact_tuples_returned('d'::regclass),
          (select sum(pg_stat_get_xact_tuples_returned(i.indexrelid)) from pg_index i
           join pg_class c on c.oid = i.indrelid where c.relname = 'forward')
    """
    with session(reader.url) as theirs:
        for function, arguments in (("bm25", {}), ("match", {}), ("count", {}), ("facets", {"by": "kind"})):
            with theirs.transaction():
                before = theirs.execute(work).fetchone()
                assert call(theirs, function, "ant", **arguments)
                rows, documents = (
                    now - then for now, then in zip(theirs.execute(work).fetchone(), before, strict=True)
                )
            assert (rows <= most_rows, documents) == (True, 0)


def test_a_rare_combination_of_frequent_values(db, url, reader):
    db.execute("alter table d add a int, add b int")
    db.execute("insert into d (id, body, a, b) select n, 'ant', n % 2, n % 2 from generate_series(100, 6000) n")
    db.execute("update d set b = 1 - a where id in (2345, 4322)")
    create_index(url, "wide", filters=["a", "b"])
    db.execute(f"grant usage on schema wide to {reader.name}; create policy p on d using (a <> b)")
    with session(reader.url) as theirs:
        assert found(theirs, "ant", "wide") == [2345, 4322]


def test_very_many_combinations(db, url, reader):
    db.execute("alter table d add a int, add b int, add c int")
    create_index(url, "wide", filters=["a", "b", "c"])
    for start in range(100, 1300, 300):
        rows = f"generate_series({start}, {start + 299}) n"
        db.execute(f"insert into d (id, body, a, b, c) select n, 'ant', n / 3, n / 3, n / 3 from {rows}")
    db.execute(f"grant usage on schema wide to {reader.name}; create policy p on d using (a + b + c > 120)")
    with session(reader.url) as theirs:
        assert call(theirs, "count", "ant", "wide") == [(value(theirs, "select count(*) from d"),)]


def test_a_prefix_or_typo_stands_only_for_words_of_visible_rows(db, reader):
    """The hidden word has the same stem as a visible one."""
    db.execute("insert into d values (4, 'runs', 'a', 'x'), (9, 'running', 'b', 'z'); select ix.optimize()")
    db.execute("insert into d values (5, 'jumps', 'a', 'x'), (10, 'jumping', 'b', 'z')")
    db.execute("create policy p on d using (kind = 'x')")
    with session(reader.url) as theirs:
        assert [found(theirs, query) for query in ("runn*", "run*", "jumpi*", "jum*")] == [[], [4], [], [5]]
        assert [found(theirs, query) for query in ("runnimg~1", "rums~1", "jumpimg~1", "jimps~1")] == [[], [4], [], [5]]
        assert [found(theirs, query, syntax="typing") for query in ("runnimg ", "jumsp ", "runni")] == [[], [5], []]
        answer = "select (ix._ask_owner('count', 'true', '{}', %s)).counts"
        assert value(theirs, answer, [Jsonb({"query": "run* *ump*"})]) == [2]
        assert value(theirs, answer, [Jsonb({"query": "rums jum", "syntax": "typing"})]) == [2]


@pytest.mark.parametrize("most_rows", ["x", "z"], ids=["visible", "hidden"])
@pytest.mark.parametrize("kind", ["x", "z"], ids=["visible", "hidden"])
def test_a_word_is_seen_with_its_row_whatever_joins_its_letters(db, reader, kind, most_rows):
    """Analysis drops these characters. Other rows have the word's stem, so that only its own row can tell."""
    db.execute("create policy p on d using (kind = 'x')")
    db.execute("insert into d values (10, 'runs runs runs', 'a', 'x'), (11, 'runs runs runs', 'a', 'z')")
    db.execute("insert into d values (12, repeat('runs ', 9), 'a', %s), (13, '', 'a', %s)", [most_rows, kind])
    with session(reader.url) as theirs:
        for joiner in ("\x7f", "\N{SOFT HYPHEN}"):
            db.execute("update d set body = %s where id = 13", [f"ru{joiner}nning"])
            assert call(db, "suggest", "runn") == [("running", 1)]
            assert call(theirs, "suggest", "runn") == ([("running", 1)] if kind == "x" else [])
            assert bool(found(theirs, "runn*")) == (kind == "x")


def test_the_owner_gets_every_argument(db, url):
    """One that was left out would silently take its default."""
    db.execute("alter table d add language text")
    create_index(url, "full", filters=["kind"], scope="tenant", language_column="language")
    functions = """
        select proname, proargnames[:pronargs], prosrc from pg_proc
        where pronamespace = '"full"'::regnamespace and proname !~ '^_' and strpos(prosrc, '_ask_owner') > 0
    """
    asking = db.execute(functions).fetchall()
    assert {"search", "bm25", "match", "count", "facets"} <= {name for name, _, _ in asking}
    for name, parameters, body in asking:
        before, asked = body.split("_ask_owner")
        handed = re.findall(r"'(\w+)', ", asked.split(";")[0]) + re.findall(r"filter := .*\b(language)\b", before)
        assert set(parameters) - {"scope"} <= set(handed), name


def test_the_owner_answers_only_what_the_caller_may_ask(db, reader):
    db.execute(f"create policy p on d using (is_good and tenant = 'a'); revoke select on d from {reader.name}")
    db.execute(f"grant select (id, body, kind) on d to {reader.name}")
    ask = "select (ix._ask_owner(%s, 'true', '{}', %s)).counts"
    with session(reader.url) as theirs:
        assert value(theirs, ask, ["count", Jsonb({"query": "red"})]) == [2]
        assert value(theirs, ask, ["facets", Jsonb({"query": "red", "by": "tenant"})]) is None
        assert value(theirs, ask, ["similar", Jsonb({"key": "7"})]) is None
        with theirs.transaction():
            assert call(theirs, "count", "red") == [(2,)]
            for token in ("null", "gen_random_uuid()"):
                assert value(theirs, f"select (ix._search_as_owner({token}, true, null, null)).counts") is None
                assert value(theirs, f"select ix._witnesses({token}, true, '{{filter_1}}')") is None


@pytest.mark.parametrize("key", ["", ", add primary key (id) deferrable initially deferred"], ids=["none", "deferred"])
@pytest.mark.parametrize("column", ["tenant", "kind"])
def test_a_row_with_the_key_of_a_hidden_one_shows_nothing_of_it(db, reader, key, column):
    db.execute(f"alter table d drop constraint d_pkey {key}; grant insert on d to {reader.name}")
    db.execute(f"create policy p on d using ({column} in ('a', 'y'))")
    with session(reader.url) as theirs, theirs.transaction(force_rollback=True):
        theirs.execute("insert into d values (7, 'mine', 'a', 'y')")
        assert found(theirs, "secret") == []


def test_a_made_up_resolved_query_finds_no_hidden_row(db, reader):
    """It says both that a row needs a term and that it needs none, which no parsed query does."""
    db.execute("create policy p on d using (tenant = 'a')")
    asked = value(
        db,
        f"""select jsonb_populate_record(
              {RUNTIME}.resolve(
                {RUNTIME}.parse('+red +fox', 'web', 'or', 'english', null, '{{body}}', null), null, false),
              '{{"matches_termless": true}}')::text""",
    )
    with session(reader.url) as theirs:
        assert 1 in found(theirs, asked, syntax="resolved")
        assert set(found(theirs, asked, syntax="resolved")) <= {1, 2, 3}

        stats = {"documents": 3, "tokens": [9], "bytes": 40, "df": [2, 1], "cf": [3, 1]}
        texts = f"""
            select (ix._reply(jsonb_populate_record(null::{RUNTIME}.request, jsonb_build_object(
              'step', 'texts', 'asked', a, 'stats', s, 'scorer', {RUNTIME}.weigh(m, '{{1}}', a, s))))).labels
            from cast(%s::text as {RUNTIME}.parsed_query) a, jsonb_populate_record(null::{RUNTIME}.statistics, %s) s,
              {RUNTIME}.find_model('ix', 'bm25', '{{}}') m
        """
        shown = str(value(theirs, texts, [asked, Jsonb(stats)]))
        assert ("fox" in shown, "secret" in shown) == (True, False)


def test_a_row_with_the_key_of_a_hidden_one_gets_none_of_its_words(db, reader):
    """The hidden word has the same stem as the visible one."""
    db.execute("insert into d values (9, 'running', 'b', 'z')")
    db.execute("alter table d drop constraint d_pkey, add primary key (id) deferrable initially deferred")
    db.execute(f"grant insert on d to {reader.name}; create policy p on d using (kind = 'y')")
    with session(reader.url) as theirs, theirs.transaction(force_rollback=True):
        theirs.execute("insert into d values (9, 'runs', 'a', 'y')")
        assert (found(theirs, "run*"), found(theirs, "runn*")) == ([9], [])


@pytest.mark.parametrize("condition", ["kind = 'x'", "id % 7 > 1"])
def test_a_policy_may_search_another_index(db, url, reader, condition):
    db.execute(
        "create table badges (id int primary key, body text); insert into badges values (1, 'staff'), (2, 'boss')"
    )
    create_index(url, "badge", "badges")
    db.execute(f"grant usage on schema badge to {reader.name}; grant select on badges to {reader.name}")
    db.execute("alter table badges enable row level security; create policy p on badges using (id = 1)")
    db.execute(f"create policy p on d using ({condition})")
    with session(reader.url) as theirs:
        expected = search(theirs, "red blue"), call(theirs, "count", "*")
        db.execute(f"alter policy p on d using (badge.count('staff') > 0 and {condition})")
        assert expected[0] and (search(theirs, "red blue"), call(theirs, "count", "*")) == expected


def test_a_zero_does_not_get_the_sign_of_a_hidden_one(db, url, reader):
    db.execute("alter table d add ratio float8; update d set ratio = (case id when 3 then '0' else '-0' end)::float8")
    create_index(url, "signed", filters=["ratio"])
    db.execute(f"grant usage on schema signed to {reader.name}; create policy p on d using (id = 3)")
    with session(reader.url) as theirs:
        assert call(theirs, "facets", "*", "signed", by="ratio") == [("0", 1)]


def test_a_facet_is_not_spelt_as_in_a_hidden_row(db, url, reader):
    db.execute("alter table d add price numeric")
    db.execute("update d set price = case tenant when 'a' then 1.00 else 1.0 end + (id % 2)")
    db.execute("update d set price = case tenant when 'a' then 2.0 else 2.00 end where id % 2 = 1")
    create_index(url, "priced", filters=["price"])
    db.execute(f"grant usage on schema priced to {reader.name}; create policy p on d using (tenant = 'a')")
    with session(reader.url) as theirs:
        assert call(theirs, "facets", "*", "priced", by="price") == [("2.0", 2), ("1.00", 1)]


@pytest.mark.parametrize(("type", "is_answered"), [("numeric(6, 2)", True), ("text[]", True), ("interval", False)])
def test_the_owner_counts_facets_whose_values_have_one_spelling(db, url, reader, type, is_answered):
    db.execute(f"alter table d add extra {type}; create policy p on d using (tenant = 'a')")
    create_index(url, "extra", filters=["extra"])
    db.execute(f"grant usage on schema extra to {reader.name}")
    ask = "select (extra._ask_owner('facets', 'true', '{}', %s)).counts is not null"
    with session(reader.url) as theirs:
        assert value(theirs, ask, [Jsonb({"query": "red", "by": "extra"})]) == is_answered


def test_a_made_up_scorer_meets_no_bound_of_a_hidden_row(db, reader):
    """Its weight overflows only with the hidden row's 1,000 occurrences."""
    db.execute("insert into d select n, 'ant', 'a', 'x' from generate_series(100, 2400) n")
    db.execute("insert into d select n, repeat('ant ', 1000), 'b', 'x' from generate_series(3000, 3199) n")
    db.execute("select ix.optimize(); create policy p on d using (tenant = 'a')")
    stats = {"documents": 2304, "tokens": [2310], "bytes": 7000, "df": [2301], "cf": [2301]}
    hits = f"""
        select (ix._reply(jsonb_populate_record(null::{RUNTIME}.request, jsonb_build_object(
          'step', 'hits', 'top', 1, 'asked', a, 'stats', s,
          'scorer', to_jsonb({RUNTIME}.weigh(m, '{{1}}', a, s)) || '{{"weights": [1e306]}}')))).keys
        from {RUNTIME}.resolve_terms('{{ant}}') a, jsonb_populate_record(null::{RUNTIME}.statistics, %s) s,
          {RUNTIME}.find_model('ix', 'bm25', '{{}}') m
    """
    with session(reader.url) as theirs:
        assert value(theirs, hits, [Jsonb(stats)]) == [{"id": 100}]
        ask = "select (ix._ask_owner('bm25', 'true', '{}', %s)).counts"
        asked = value(theirs, f"select {RUNTIME}.resolve_terms('{{ant}}')::text")
        assert value(theirs, ask, [Jsonb({"query": asked, "syntax": "resolved"})]) is None


def test_printed_plans_hold_no_access_token(db, reader):
    """A role that sees every row today could keep it for the day when it does not."""
    db.execute("create policy p on d using (true)")
    plans = []
    with session(reader.url) as theirs:
        theirs.add_notice_handler(lambda notice: plans.append(notice.message_detail or ""))
        theirs.execute("set client_min_messages = log; set debug_print_plan = on; set debug_pretty_print = off")
        theirs.execute("table ix._marked_keys")
    constants = re.findall(r":constvalue\s+\d+\s+\[([-\d\s]*)\]", "".join(plans))
    shown = bytes(int(number) % 256 for number in " ".join(constants).split())
    assert shown
    assert value(db, "select token from sqlir_store_ix.access_token").bytes not in shown


@pytest.mark.parametrize(
    ("write", "expected"),
    [("update d set kind = 'x'", [1, 8, 10]), ("delete from d", [1, 8])],
    ids=["shown", "deleted"],
)
def test_a_row_that_is_being_written_stands_for_no_other(db, reader, write, expected):
    """The index learns of a write at the statement's end. The rows 10 and 11 are the shortest of their kinds."""
    db.execute(f"""
        insert into d values (10, 'red', 'mine', 'secret'), (11, '', 'mine', 'x'); select ix.optimize();
        grant update, delete on d to {reader.name}; create policy reading on d for select using (kind = 'x');
        create policy updating on d for update using (id = 10) with check (true);
        create policy deleting on d for delete using (id = 11);
        create function reds() returns int[] language plpgsql volatile
          as 'begin return array(select id from ix.match(''red*'') order by id); end'
    """)
    with session(reader.url) as theirs:
        assert value(theirs, f"{write} returning reds()") == expected


def test_a_transaction_that_has_written_keeps_its_witnesses(db, url, reader):
    db.execute("alter table d add tags text[], add price numeric(6, 2); update d set tags = '{b,a,b}', price = 1")
    create_index(url, "scoped", filters=["kind", "tags", "price", "twice=id * 2"], scope="tenant")
    db.execute(f"grant usage on schema scoped to {reader.name}; grant insert on d to {reader.name}")
    db.execute("create policy p on d using (kind = 'x')")
    with session(reader.url) as theirs, theirs.transaction():
        theirs.execute("insert into d values (4, 'red ant', 'a', 'x')")
        assert found(theirs, "red", "scoped", scope="a") == [1, 4]
        assert value(theirs, "select (answer).counts is not null from scoped._on_behalf")


@pytest.mark.parametrize("is_stored", [True, False], ids=["stored", "buffered"])
@pytest.mark.parametrize("condition", ["kind = 'x'", "kind || id like 'x%'"], ids=["by filters", "by keys"])
def test_a_row_that_is_being_overwritten_keeps_its_words_hidden(db, reader, condition, is_stored):
    db.execute("insert into d values (10, 'password', 'mine', 'secret')")
    if is_stored:
        db.execute("select ix.optimize()")
    db.execute(f"""
        grant update on d to {reader.name}; create policy reading on d for select using ({condition});
        create policy updating on d for update using (id = 10) with check (true);
        create function passwords() returns int[] language plpgsql volatile
          as 'begin return array(select id from ix.match(''password'')); end'
    """)
    with session(reader.url) as theirs:
        assert value(theirs, "update d set body = 'blank', kind = 'x' returning passwords()") == []
        assert found(theirs, "blank") == [10]
