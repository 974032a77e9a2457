"""An index over shards: its commands, its connections, and shards that are down, stale or slow."""

import os
import signal
import threading

import psycopg
import pytest
from conftest import PASSWORD
from indexing import call, create_index, found
from shard_commands import CREATE, ROWS, use_every_command
from sharding import Sharded, eventually, listed, shard_indexes, two_servers  # noqa: F401

from bench.suites.shards import reply_to, rounds_of
from sqlir.database import connect
from sqlir.errors import SqlirError
from sqlir.lifecycle import shards


@pytest.fixture
def table(admin_url, db, servers):
    table = Sharded(admin_url, db, servers)
    table.add_partition("even", 0, 2, 0)
    table.add_partition("odd", 1, 2, 1)
    table.insert(ROWS)
    return table


@pytest.fixture
def sharded(table, cli):
    assert cli(*CREATE) == (0, "Created the index ix on docs.\n", "")
    return table


def links(remote, user="keeper"):
    """The state and last statement of each session that has searched."""
    query = """
        select pid, state, query from pg_stat_activity
        where datname = current_database() and usename = %s and (query ~ 'serve' or query = 'commit')
    """
    return remote.execute(query, [user]).fetchall()


def test_the_commands_work_from_the_coordinator(sharded, db, cli):
    use_every_command(db, cli)
    for number in (0, 1):
        with sharded.remote(number) as remote:
            assert shard_indexes(remote) == []


def test_an_administrator_runs_no_code_of_the_owner(sharded, db, cli, admin_url):
    db.execute("""
        create function trap() returns regclass language plpgsql as $$ begin raise 'ran as %', current_user; end $$;
        create or replace view ix._state as select public.trap() as source
    """)
    for command in (["maintain", "ix"], ["rebuild", "ix"], ["alter", "ix", "--analyzer", "simple"], CREATE):
        assert "only the owner of its table" in cli(*command, "--url", admin_url).stderr, command
    assert "another role owns it" in "".join(cli("install", "--url", admin_url)[1:])
    for command in (["list"], ["check", "ix"], ["optimize", "ix"]):
        assert "ran as" not in "".join(cli(*command, "--url", admin_url)[1:]), command


def test_tables_that_cannot_be_indexed_are_refused(table, url, db, cli, admin_url):
    assert "give --key" in cli("create", "ix", "--table", "docs", "--field", "body").stderr
    assert "partitioned by id, which the key (year) lacks" in cli(*CREATE[:4], "--key", "year", *CREATE[6:]).stderr
    assert "has no language column" in cli(*CREATE, "--language-column", "kind").stderr
    with pytest.raises(SqlirError, match="has foreign partitions: index it with the command"):
        create_index(url, table="docs", keys=["id"])
    db.execute("alter foreign table odd alter body options (column_name 'title')")
    assert "body of public.odd has another name on its server" in cli(*CREATE).stderr
    db.execute("alter foreign table odd alter body options (drop column_name)")
    with psycopg.connect(admin_url, autocommit=True) as admin:
        admin.execute("drop extension dblink")
    assert "create extension dblink" in cli(*CREATE).stderr


def test_a_create_that_failed_half_way_is_finished_by_running_it_again(table, db, cli):
    with table.remote(1, "keeper") as remote:
        remote.execute("alter table rows_of_odd drop constraint rows_of_odd_pkey")
        assert 'the shard public.odd on the server "s1" of the index "ix": (id) is no key' in cli(*CREATE).stderr
        with pytest.raises(psycopg.Error, match=r"the shard public\.\w+ on"):
            found(db, "red")
        remote.execute("alter table rows_of_odd add primary key (id)")
    assert cli(*CREATE).exit_code == 0
    assert found(db, "red") == [1, 2, 3]


def test_a_search_keeps_its_links_and_leaves_no_transaction_open(sharded, db):
    with sharded.remote(0) as remote:
        found(db, "red")
        [(pid, state, statement)] = links(remote)
        # The second round brings the commit along.
        assert (state, statement.endswith("; commit")) == ("idle", True)
        for function in ("count", "suggest", "bm25_rm3", "tfidf", "search"):
            call(db, function, "re*")
            assert [link[:2] for link in links(remote)] == [(pid, "idle")]
        with pytest.raises(psycopg.Error, match="no filter columns"):
            call(db, "bm25", "red", filter={"colour": 1})
        eventually(lambda: not links(remote))
    assert found(db, "red") == [1, 2, 3]


def test_a_search_reads_one_snapshot_of_each_shard(sharded, db):
    before = call(db, "bm25", "red")
    with sharded.remote(0) as first, sharded.remote(1) as second:
        # The first shard has given its statistics, and the second keeps the search waiting.
        second.execute("begin; lock table rows_of_odd")
        results = []
        searching = threading.Thread(target=lambda: results.append(call(db, "bm25", "red")))
        searching.start()
        eventually(lambda: [state for _, state, _ in links(first)] == ["idle in transaction"])
        first.execute("update rows_of_even set body = 'green' where id = 2")
        second.execute("commit")
        searching.join()
    assert results == [before]
    assert found(db, "red") == [1, 3]


def test_a_search_after_a_write_of_its_transaction_is_refused(sharded, db):
    with pytest.raises(psycopg.Error, match=r"has written to the shard public\.odd"), db.transaction():
        assert found(db, "red") == [1, 2, 3]
        db.execute("delete from docs where id = 3")
        found(db, "red")
    assert found(db, "red") == [1, 2, 3]


def waiting(remote):
    return remote.execute("select from pg_locks where not granted").rowcount


# Only the second round reads keys.
@pytest.mark.parametrize("locked", ["rows_of_odd", "sqlir_store_{}.keys"], ids=["first round", "second round"])
def test_a_slow_shard_is_named_and_its_work_is_cancelled(sharded, db, locked):
    with sharded.remote(1) as locker, sharded.remote(1) as watcher:
        found(db, "red")
        locker.execute(f"begin; lock table {locked.format(*shard_indexes(locker))}")
        db.execute("set sqlir.shard_timeout = '2 s'")
        with pytest.raises(
            psycopg.errors.QueryCanceled, match=r"public\.odd .* sqlir.shard_timeout, which is 00:00:02"
        ):
            found(db, "red")
        eventually(lambda: not links(watcher))

        db.execute("reset sqlir.shard_timeout")
        rounds = []

        def cancel():
            eventually(lambda: waiting(watcher))
            [(_, _, statement)] = links(watcher)
            rounds.append(statement.endswith("; commit"))
            db.cancel_safe()

        canceller = threading.Thread(target=cancel)
        canceller.start()
        with pytest.raises(psycopg.errors.QueryCanceled, match=r"public\.odd .* user request"):
            found(db, "red")
        canceller.join()
        assert rounds == ["keys" in locked]
        eventually(lambda: not links(watcher))
    assert found(db, "red") == [1, 2, 3]


def test_a_local_partition_that_waits_is_named(table, db, url, cli):
    db.execute("drop foreign table odd")
    table.add_partition("here", None, 2, 1)
    assert cli(*CREATE).exit_code == 0
    with db.transaction():
        assert found(db, "red") == [1, 2]
        assert db.execute("show lock_timeout").fetchone() == ("0",)
    db.execute("set sqlir.shard_timeout = '1 s'")
    with psycopg.connect(url) as locker:
        locker.execute(f"lock table sqlir_store_{shard_indexes(db)[0]}.segments")
        with pytest.raises(psycopg.errors.QueryCanceled, match=r"public\.here .* sqlir.shard_timeout"):
            found(db, "red")


def test_a_server_that_hangs_is_named(sharded, db):
    found(db, "red")
    with sharded.remote(1) as remote:
        [(pid, _, _)] = links(remote)
    db.execute("set sqlir.shard_timeout = '2 s'")
    os.kill(pid, signal.SIGSTOP)
    try:
        with pytest.raises(psycopg.errors.QueryCanceled, match=r"public\.odd .* sqlir.shard_timeout"):
            found(db, "red")
    finally:
        os.kill(pid, signal.SIGCONT)
    db.execute("set sqlir.shard_timeout = 0")
    assert found(db, "red") == [1, 2, 3]


def test_a_shard_that_is_down_is_named_and_used_again_when_it_is_back(sharded, db, cli):
    server = sharded.servers[1].server
    assert found(db, "red") == [1, 2, 3]
    server.stop()
    try:
        with pytest.raises(psycopg.OperationalError, match=r'shard public\.odd on the server "s1"') as raised:
            found(db, "red")
        assert PASSWORD not in f"{raised.value} {raised.value.diag.context}"
        assert "public.odd" in listed(cli)["health"]
        assert "public.odd" in cli("drop", "ix").stderr
    finally:
        server.start()
    assert found(db, "red") == [1, 2, 3]
    server.stop()
    server.start()
    assert found(db, "red") == [1, 2, 3]


def test_maintain_mends_only_the_shards_that_need_it(sharded, db, cli):
    with sharded.remote(0) as sound, sharded.remote(1, "keeper") as stale:
        [index] = shard_indexes(sound)
        segments = sound.execute(f"select * from {index}._segments").fetchall()
        stale.execute("alter table rows_of_odd disable trigger user; update rows_of_odd set body = 'green'")
        with pytest.raises(psycopg.Error, match=r'shard public\.odd .* index "ix" cannot be searched'):
            found(db, "red")
        assert listed(cli)["health"].startswith("the shard public.odd: ")
        assert "in the shard public.odd" in cli("check", "ix").stdout
        assert cli("maintain", "ix").exit_code == 0
        assert found(db, "red") == [1, 2]

        # A shard moves to the other server.
        db.execute("drop foreign table odd")
        assert found(db, "*") == [1, 2]
        sharded.add_partition("moved", 0, 2, 1)
        sharded.insert(ROWS[2:])
        with pytest.raises(psycopg.Error, match=r"shard public\.moved .* run `sqlir maintain ix`"):
            found(db, "red")
        assert cli("maintain").exit_code == 0
        assert found(db, "red") == [1, 2, 3]
        assert sound.execute(f"select * from {index}._segments").fetchall() == segments


def test_a_new_shard_gets_its_index_after_columns_were_renamed(sharded, db, cli):
    renaming = "alter table {0} rename id to number; alter table {0} rename body to text"
    db.execute("alter table docs detach partition odd; " + renaming.format("docs"))
    with sharded.remote(0, "keeper") as remote:
        remote.execute(renaming.format("rows_of_even") + "; create table fresh (like rows_of_even including all)")
    db.execute("create foreign table fresh partition of docs for values with (modulus 2, remainder 1) server s0")
    sharded.insert(ROWS[2:])
    assert cli("maintain", "ix").exit_code == 0
    assert db.execute("select id from ix.bm25('body:red') order by id").fetchall() == [(1,), (2,), (3,)]


def test_each_role_searches_as_its_own_remote_user(sharded, db, cli, make_role, admin_url):
    role, role_url = make_role()
    assert cli("grant", "ix", role).exit_code == 0
    with psycopg.connect(role_url, autocommit=True) as reader, psycopg.connect(admin_url, autocommit=True) as admin:

        def refuses(message, function="bm25", **arguments):
            with pytest.raises(psycopg.Error, match=message):
                call(reader, function, "red", **arguments)

        refuses("permission denied for table docs")
        db.execute(f"grant select (id, body) on docs to {role}")
        refuses("grant usage on foreign server s0")
        db.execute(f"grant usage on foreign server s0, s1 to {role}")
        refuses('no user mapping for the server "s0"')
        for server in ("s0", "s1"):
            db.execute(
                f"create user mapping for {role} server {server} options (user 'visitor', password '{PASSWORD}')"
            )
        refuses(r"shard public\.even .* permission denied for table rows_of_even")
        for number, name in enumerate(["rows_of_even", "rows_of_odd"]):
            with sharded.remote(number) as remote:
                remote.execute(f"grant select on {name} to visitor; alter table {name} enable row level security")
                remote.execute(f"create policy few on {name} using (id <> 2)")
        assert found(reader, "red") == [1, 3]
        refuses("permission denied for table docs", "facets", by="kind")

        # One session, two roles.
        for name, keys in ((db.info.user, [1, 2, 3]), (role, [1, 3])):
            admin.execute(f"set role {name}")
            assert found(admin, "red") == keys

        # The owner's link must not outlive the owner's function.
        db.execute("create function reds() returns bigint language sql security definer return ix.count('red')")
        held = reader.execute("select links.dblink_get_connections()").fetchone()
        assert reader.execute("select reds()").fetchone() == (3,)
        assert reader.execute("select links.dblink_get_connections()").fetchone() == held

        db.execute("alter table docs enable row level security")
        refuses("its shards do not know the policies")


def test_shards_are_built_at_the_same_time(sharded, url, cli):
    with sharded.remote(0) as first, sharded.remote(1) as second:
        [index] = shard_indexes(second)
        # The first shard cannot begin to rebuild, and yet the second must get to where it waits too.
        first.execute(f"begin; lock table {shard_indexes(first)[0]}.synonyms in share update exclusive mode")
        second.execute(f"begin; lock table {index}.synonyms in share update exclusive mode")
        rebuilding = threading.Thread(target=shards.rebuild, args=(connect(url), "ix"))
        rebuilding.start()
        for remote in (first, second):
            eventually(lambda remote=remote: waiting(remote))
        first.execute("commit")
        second.execute("commit")
        rebuilding.join()


def test_a_ranking_takes_two_round_trips_whose_replies_do_not_grow_with_the_shard(sharded, db, cli):
    def reply_sizes():
        [rounds] = rounds_of(db, "select * from ix.bm25(%(q)s, top => 2)", ["red"]).values()
        with sharded.remote(0) as remote:
            return [len(reply_to(remote, statements[0])) for statements in rounds]

    small = reply_sizes()
    sharded.insert((id, None, "red " * (id % 3 + 1), 1, "a") for id in range(10, 3000))
    assert cli("optimize", "ix").exit_code == 0
    unchanged = reply_sizes()
    db.execute("delete from docs where id % 10 = 0")
    assert cli("maintain", "ix").exit_code == 0
    for sizes in (unchanged, reply_sizes()):
        assert len(sizes) == 2
        assert sum(sizes) < sum(small) + 50
