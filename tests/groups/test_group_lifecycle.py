"""Groups from the command line, under privileges, and while their members change."""

import json
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from indexing import call, create_index
from operating import make_outdated, value, wait_until
from pooling import RANKINGS, assert_same_ranking, rows

import sqlir
from sqlir import lifecycle
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import connect

TABLES = """
    create table d (id int primary key, body text, note text, tenant int);
    create table e (code text, part int, body text, tenant int, primary key (code, part));
    insert into d values (1, 'red fox', 'owl', 1), (2, 'red red hen', null, 2);
    insert into e values ('x', 1, 'blue owl sings loudly', 1);
"""
# As in one index of the three rows.
RED = [("one", {"id": 2}, 0.6463), ("one", {"id": 1}, 0.5442)]


class Frequency(sqlir.Model):
    name = "frequency"

    def term_score(self, s):
        return s.tf / s.df


@pytest.fixture
def site(db, url, cli):
    db.execute(TABLES)
    create_index(url, "one", "d")
    create_index(url, "two", "e")
    assert group(cli, "two", "one").stdout == "The group site searches one, two.\n"


def group(cli, *members):
    return cli("group", "site", *(part for member in members for part in ("--member", member)))


def search(db, query, model="bm25", **arguments):
    """With a `top`, most rankings take a shorter way."""
    hits = call(db, model, query, "site", top=9, **arguments)
    assert hits == call(db, model, query, "site", **arguments)
    return [(member, key, round(score, 4)) for member, key, score in hits]


def listed(cli):
    return {row["index"]: row for row in json.loads(cli("list", "--json").stdout)}


def test_the_commands_know_a_group(site, db, cli):
    assert search(db, "red") == RED
    [hit] = json.loads(cli("search", "site", "owl", "--json").stdout)
    assert (hit["member"], hit["key"]) == ("two", {"code": "x", "part": 1})
    printed = cli("search", "site", "owl fox").stdout
    assert "blue owl sings loudly" in printed
    assert "red fox" in printed
    assert json.loads(cli("facets", "site", "*", "--by", "member", "--json").stdout) == [
        {"value": "one", "count": 2},
        {"value": "two", "count": 1},
    ]
    assert "loudly" in cli("suggest", "site", "lou").stdout
    assert "use one of its members, one, two" in cli("snippet", "site", "1", "red").stderr
    assert [listed(cli)["site"][column] for column in ("source", "rows", "health")] == ["group of one, two", 3, "ok"]
    assert cli("drop", "site").exit_code == 0
    assert list(listed(cli)) == ["one", "two"]


def test_a_plain_ranking_sends_no_requests(site, db, admin_url):
    with psycopg.connect(admin_url) as admin:
        admin.execute("set track_functions = 'pl'")
        answers = "select sum(calls) from pg_stat_xact_user_functions where funcname = 'answer'"
        for query, wanted in (("red owl", None), ('"red fox"', None), ("re*", 2)):
            call(admin, "bm25", query, "site", top=10)
            assert admin.execute(answers).fetchone() == (wanted,)


def test_ties_go_by_member_then_key(site, db):
    db.execute("insert into d (id, body) values (10, 'tie'), (9, 'tie'); insert into e values ('a', 1, 'tie')")
    assert [hit[:2] for hit in search(db, "tie")] == [
        ("one", {"id": 9}),
        ("one", {"id": 10}),
        ("two", {"code": "a", "part": 1}),
    ]


def test_the_synonyms_of_each_member_count_for_all(site, db):
    db.execute("insert into two.synonyms values ('vixen', 'fox'); insert into one.synonyms values ('vixen', 'owl')")
    assert [member for member, _, _ in search(db, "vixen")] == ["one", "two"]


def test_each_member_keeps_its_own_weights(site, db, url):
    create_index(url, "heavy", "d", ["body:3"])
    create_index(url, "light", "d", ["body"])
    with connect(url).begin() as connection:
        lifecycle.groups.create(connection, "site", ["heavy", "light"])
    # N = 4, df = 2, and the mean weighted length is 20 / 4.
    bm25 = [0.6931 * tf * 2.2 / (tf + 1.2 * (0.25 + 0.75 * 2 * tf / 5)) for tf in (3, 1)]
    assert [score for _, _, score in search(db, "fox")] == pytest.approx(bm25, abs=2e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"analyzer": "german"}, "one and other of the group site have different analyzers, english and german"),
        ({"stop_words": ["fox"]}, "different stop words"),
        ({"language_column": "note"}, "other has a language column"),
    ],
)
def test_members_that_read_text_differently_are_refused(site, db, url, cli, options, message):
    create_index(url, "other", "d", **options)
    assert message in group(cli, "one", "other").stderr
    assert search(db, "red") == RED


def test_bad_members_and_names_are_refused(site, cli):
    assert "there is no index three" in group(cli, "one", "three").stderr
    assert "there is no index site" in group(cli, "site").stderr
    assert "given twice" in group(cli, "one", "one").stderr
    assert 'the schema name "one" is in use' in cli("group", "one", "--member", "two").stderr
    assert "in use" in cli("create", "site", "--table", "d", "--field", "body").stderr


def test_new_members_keep_views_and_drop_spares_them(site, db, cli):
    db.execute("create view reds as select member, score from site.bm25('red')")
    assert group(cli, "one").exit_code == 0
    assert db.execute("select score from reds").fetchall() == db.execute("select score from one.bm25('red')").fetchall()
    assert "would drop view public.reds too" in cli("drop", "site").stderr


def test_a_group_follows_its_members_in_an_open_session(site, db, cli):
    assert search(db, "red") == RED
    assert cli("rebuild", "two").exit_code == 0
    assert search(db, "red") == RED
    assert cli("alter", "one", "--field", "note", "--filter", "tenant").exit_code == 0
    assert [hit[:2] for hit in search(db, "note:owl", filter={"tenant": 1})] == [("one", {"id": 1})]

    assert cli("alter", "one", "--analyzer", "simple").exit_code == 0
    with pytest.raises(psycopg.Error, match='"one" and "two" of the group "site" have different analyzers'):
        search(db, "red")
    assert "different analyzers" in listed(cli)["site"]["health"]

    assert cli("drop", "one").exit_code == 0
    with pytest.raises(psycopg.Error, match='cannot search its member "one", because there is no such index'):
        search(db, "red")
    assert "there is no index one" in listed(cli)["site"]["health"]
    assert "there is no index one" in cli("install").stdout
    assert cli("create", "one", "--table", "d", "--field", "body").exit_code == 0
    assert search(db, "red") == RED


def test_a_stale_or_orphaned_member_refuses_by_name(site, db, cli):
    db.execute("alter table e disable trigger user; delete from e")
    for function in ("bm25", "count", "match", "suggest"):
        with pytest.raises(psycopg.Error, match='the index "two" cannot be searched'):
            call(db, function, "red", "site")
    assert listed(cli)["site"]["health"].startswith("its member two: ")
    db.execute("drop table e cascade")
    with pytest.raises(psycopg.Error, match='"two"'):
        search(db, "red")


def test_install_upgrades_a_group_after_its_members(site, db, cli):
    db.execute("create view reds as select * from site.bm25('red')")
    make_outdated(db, "two")
    [(record,)] = db.execute("select obj_description('site._federation'::regproc)")
    db.execute(
        f"comment on function site._federation is {psycopg.sql.quote(record.replace(RUNTIME, 'sqlir_00000000'))}"
    )
    assert "run `sqlir install`" in listed(cli)["site"]["health"]
    assert cli("install").exit_code == 0
    assert listed(cli)["site"]["health"] == "ok"
    assert db.execute("select count(*) from reds").fetchone() == (2,)


def test_a_printed_script_makes_the_group(site, db, cli):
    script = cli("group", "other", "--member", "one", "--member", "two", "--sql").stdout
    db.execute(script)
    assert call(db, "bm25", "red", "other") == call(db, "bm25", "red", "site")


def test_each_member_is_under_its_own_privileges_and_policies(site, db, cli, make_role):
    role, role_url = make_role()
    db.execute("insert into d values (3, 'secret red', null, 3), (4, 'secretive', null, 3)")
    db.execute(f"alter table d enable row level security; create policy few on d to {role} using (id < 3)")
    db.execute(f"grant usage on schema site to {role}; grant select on d to {role}")
    with psycopg.connect(role_url, autocommit=True) as reader:
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match='may not use the index "one", a member of'):
            search(reader, "red")
        assert cli("grant", "site", role).exit_code == 0
        for function in ("bm25", "count", "suggest"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege, match="table e"):
                call(reader, function, "red", "site")
        db.execute(f"grant select on e to {role}")
        assert search(reader, "red") == RED  # Hidden rows count in no statistic.
        assert search(reader, "secr*") == call(reader, "suggest", "secr", "site") == []
        assert call(reader, "facets", "*", "site", by="tenant") == [("1", 2), ("2", 1)]
        db.execute(f"revoke usage on schema two from {role}")
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="two"):
            search(reader, "red")
    assert "does not own the group" in cli("drop", "site", "--url", role_url).stderr


def test_members_with_a_scope_share_one_value(site, db, url, cli):
    create_index(url, "own", "d", scope="tenant")
    assert group(cli, "own", "two").exit_code == 0
    assert [hit[:2] for hit in search(db, "red owl", scope=2)] == [
        ("own", {"id": 2}),
        ("two", {"code": "x", "part": 1}),
    ]
    assert [key for _, key, _ in search(db, "red", "lm_additive", scope=1)] == [{"id": 1}]
    assert call(db, "suggest", "he", "site", scope=1) == []
    with pytest.raises(psycopg.Error, match='the index "own" has a scope'):
        search(db, "red")
    create_index(url, "coded", "e", scope="code")
    assert "different types (text in coded, bigint in own)" in group(cli, "own", "coded").stderr


def test_an_own_model_of_all_members_is_the_groups(site, db, url, cli):
    db.execute("insert into e values ('y', 1, 'red')")
    with connect(url).begin() as connection:
        for member in ("one", "two"):
            lifecycle.add_model(connection, member, Frequency)
    assert cli("install").exit_code == 0
    assert [score for _, _, score in search(db, "red", "frequency")] == [0.6667, 0.3333, 0.3333]
    assert cli("model", "drop", "two", "frequency").exit_code == 0
    with pytest.raises(psycopg.Error, match='"two" no longer has the model frequency'):
        search(db, "red", "frequency")


def test_a_policy_hides_rows_from_every_model_and_from_a_forged_request(db, url, cli, make_role):
    role, role_url = make_role()
    db.execute("create table a (id int primary key, title text, body text, year int, kind text)")
    db.execute("create table b (like a including all)")
    db.cursor().executemany("insert into a values (%s, %s, %s, %s, %s)", rows(1, range(300)))
    db.cursor().executemany("insert into b values (%s, %s, %s, %s, %s)", rows(2, range(300, 350)))
    db.execute("create table seen (like a including all)")
    db.execute("insert into seen select * from a where id % 3 = 0 union select * from b")
    for table in ("a", "b", "seen"):
        create_index(url, table, table, ["title", "body"])
    group(cli, "a", "b")
    cli("grant", "site", role)
    db.execute(f"grant select on a, b to {role}; alter table a enable row level security")
    db.execute("create policy p on a using (id % 3 = 0)")
    with psycopg.connect(role_url, autocommit=True) as reader:
        for model, parameters in RANKINGS:
            for query in ("solar rain", "pl* -storm"):
                found = [
                    (key["id"], score) for _, key, score in call(reader, model, query, "site", top=10, **parameters)
                ]
                assert_same_ranking(found, call(db, model, query, "seen", top=10, **parameters), (model, query))

        def owner_answers(**parts):
            request = f"jsonb_populate_record(null::{RUNTIME}.request, %s)::text"
            asked = (
                f"select (a._ask_owner('_reply_to', 'true', '{{}}', jsonb_build_object('message', {request}))).counts"
            )
            return reader.execute(asked, [json.dumps(parts)]).fetchone()[0] is not None

        assert owner_answers(step="statistics", asked={"qtf": []})
        assert not owner_answers(step="expansions")
        assert not owner_answers(step="hits", scorer={"model": {"name": "mine", "index": "public"}})


def test_a_search_that_has_begun_survives_the_swap_of_a_member(site, db, url, cli):
    def is_waiting_for(holder):
        return value(db, f"select {holder.info.backend_pid} = any (pg_blocking_pids({searcher.info.backend_pid}))")

    script = cli("alter", "two", "--field", "body:2", "--sql").stdout
    with ThreadPoolExecutor() as pool, psycopg.connect(url, autocommit=True) as searcher, psycopg.connect(url) as swap:
        assert search(searcher, "red") == RED
        with psycopg.connect(url) as delay:
            delay.execute("lock table d")
            searching = pool.submit(call, searcher, "bm25", "red", "site", top=9)
            wait_until(lambda: is_waiting_for(delay))
            swap.execute(script)
        wait_until(lambda: is_waiting_for(swap))
        swap.commit()
        assert searching.result() == call(db, "bm25", "red", "site", top=9)
    assert search(db, "red") != RED


@pytest.mark.parametrize(
    ("type", "key", "unfit"), [("smallint", 1, 99999), ("char(2)", "ab", "abc"), ("numeric(3, 1)", 1.5, 1.51)]
)
def test_a_key_that_its_column_would_refuse_or_round_is_no_rows(db, url, cli, type, key, unfit):
    db.execute(f"create table d (id {type} primary key, body text); insert into d values ('{key}', 'red')")
    create_index(url, "one", "d")
    group(cli, "one")
    count = "select site.count('red', among => array[('one', %s::jsonb)::site.key])"
    assert [db.execute(count, [json.dumps({"id": id})]).fetchone()[0] for id in (key, unfit)] == [1, 0]
