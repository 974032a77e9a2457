"""An index on Citus: its commands, transactions and privileges, and shards that move, split, stall or are down."""

import threading

import psycopg
import pytest
from citus_cluster import Distributed, citus_nodes  # noqa: F401
from indexing import call, create_index, found
from releases import Release
from shard_commands import CREATE, ROWS, use_every_command
from sharding import eventually, listed, shard_indexes

from sqlir.compiler.runtime import RUNTIME
from sqlir.database import connect
from sqlir.errors import SqlirError
from sqlir.lifecycle import shards


@pytest.fixture
def table(nodes):
    with Distributed(nodes, shard_count=2) as table:
        table.insert(ROWS)
        yield table


@pytest.fixture
def url(table):
    return table.url


@pytest.fixture
def indexed(table, cli):
    # The key is the primary key.
    assert cli("create", "ix", "--table", "docs", "--field", "body") == (0, "Created the index ix on docs.\n", "")
    return table


def refuses(db, message, function="bm25", **arguments):
    with pytest.raises(psycopg.Error, match=message):
        call(db, function, "red", **arguments)


def segments(worker):
    """They change when an index is built again."""
    return {
        index: worker.execute(f"select xmin, * from sqlir_store_{index}.segments").fetchall()
        for index in shard_indexes(worker)
    }


def waiting(worker):
    return worker.execute("select count(*) from pg_locks where not granted").fetchone()[0]


def slow_down(node, index, seconds):
    node.execute(f"""
        set citus.enable_ddl_propagation = off;
        create or replace function {index}._verify() returns boolean language plpgsql stable
        as 'begin perform pg_sleep({seconds}); return true; end'
    """)


def leftovers(table):
    query = "select nspname from pg_namespace where nspname ~ '^sqlir_(shard|store|anchor)_|^ix$'"
    return [name for node in range(3) for (name,) in table.connect(node).execute(query)]


def test_the_commands_work_from_the_coordinator(indexed, db, cli):
    use_every_command(db, cli)
    assert leftovers(indexed) == []


def test_tables_that_cannot_be_indexed_are_refused(table, db, url, cli):
    assert "distributed by id, which the key (year) lacks" in cli(*CREATE[:4], "--key", "year", *CREATE[6:]).stderr
    with pytest.raises(SqlirError, match="is a table of Citus: index it with the command"):
        create_index(url, table="docs")
    db.execute("create table copied (id int primary key, body text); select create_reference_table('copied')")
    assert "has no distribution column" in cli("create", "ix", "--table", "copied", "--field", "body").stderr
    db.execute("create table hosts (ip inet primary key, body text); select create_distributed_table('hosts', 'ip')")
    assert "of the type inet" in cli("create", "ix", "--table", "hosts", "--field", "body").stderr
    db.execute("create table notes (id int primary key, body text, copied int)")
    db.execute("set citus.enable_ddl_propagation = off")
    db.execute("alter table notes add foreign key (copied) references copied")
    assert "copied is a table of Citus" in cli("create", "ix", "--table", "notes", "--related", "c=copied.body").stderr
    assert leftovers(table) == []


def test_indexes_of_local_tables_and_new_workers_get_along_with_it(nodes, cli):
    with Distributed(nodes, shard_count=2, workers=[1]) as table:
        db, at = table.db, ("--url", table.url)
        table.insert(ROWS)
        db.execute("create table notes (id int primary key, body text); insert into notes values (7, 'red')")
        assert cli("create", "local", "--table", "notes", "--field", "body", *at).exit_code == 0
        db.execute("create view found as select *, sqlir.query_terms('red', 'english') from local.bm25('red')")
        assert cli(*CREATE, *at).exit_code == 0
        table.add_worker(2)
        table.move(1, 2)
        assert cli("maintain", *at).exit_code == 0
        assert found(db, "red") == [1, 2, 3]
        assert cli("alter", "local", "--filter", "id", *at).exit_code == 0
        assert db.execute("select id from found").fetchall() == [(7,)]
        db.execute("drop view found")
        assert cli("drop", "local", *at).exit_code == 0
        assert found(db, "red") == [1, 2, 3]


@pytest.mark.parametrize(
    "change", ["enable row level security, force row level security", "owner to absent"], ids=["forced", "no login"]
)
def test_an_administrator_changes_a_local_index_as_a_role_that_reaches_no_worker(table, cli, change):
    admin, at = table.admin, ("--url", table.nodes[0].url(table.database))
    if "absent" in change:
        admin.execute("create role absent nologin")
    table.db.execute("create table notes (id int primary key, code text not null unique, body text)")
    admin.execute(f"insert into notes values (7, 'a', 'red'); alter table notes {change}")
    assert cli("create", "local", "--table", "notes", "--field", "body", *at).stderr == ""
    assert cli("alter", "local", "--filter", "share=1 / (id - 7)", *at).stderr == "sqlir: division by zero\n"
    assert cli("alter", "local", "--key", "code", *at).stderr == ""
    admin.execute("create view found as select code from local.bm25('red')")
    assert admin.execute("select * from found").fetchall() == [("a",)]
    for node in range(3):
        assert table.connect(node).execute("select rolname from pg_roles where rolname ^@ 'sqlir_'").fetchall() == []


def test_install_follows_renamed_columns_and_retires_the_workers_runtime(indexed, db, url, tmp_path):
    db.execute("alter table docs rename id to number")
    db.execute('alter table docs rename body to "The text"')
    later = Release(tmp_path)
    later.edit("sql/runtime/citus/finding.sql", "-- The shards", "-- All shards")
    later.run(url, "install")
    assert found(db, "red") == [1, 2, 3]
    for node in range(3):
        runtimes = indexed.connect(node).execute(
            "select nspname from pg_namespace where nspname ~ '^sqlir_[0-9a-f]{8}$'"
        )
        assert [name == RUNTIME for (name,) in runtimes] == [False]


def test_a_create_that_failed_half_way_is_finished_by_running_it_again(table, db, cli):
    shard, node = table.shard_of(2)
    worker = table.connect(node)
    worker.execute(f"alter table docs_{shard} drop constraint docs_pkey_{shard}")
    assert f"(id) is no key of public.docs_{shard}" in cli(*CREATE).stderr
    # One shard has no index, and the other an empty one. Either may answer first.
    refuses(db, r"the shard public\.docs_\d+ on the server .* (has no index|build has not finished)")
    worker.execute(f"alter table docs_{shard} add primary key (id)")
    assert cli(*CREATE).exit_code == 0
    assert found(db, "red") == [1, 2, 3]


def test_searches_follow_their_transaction(indexed, db):
    settings = "select name, setting from pg_settings where name ^@ 'citus.'"
    own_settings, before = db.execute(settings).fetchall(), call(db, "bm25", "red")
    with db.transaction(force_rollback=True):
        assert found(db, "red") == [1, 2, 3]
        db.execute("delete from docs where id = 3; insert into docs values (4, null, 'red'), (6, null, 'red')")
        assert found(db, "red") == [1, 2, 4, 6]
        assert db.execute(settings).fetchall() == own_settings
    with db.transaction():
        db.execute("set transaction isolation level repeatable read")
        assert call(db, "bm25", "red") == before
        indexed.connect(0).execute("update docs set body = 'green' where id < 3")
        assert call(db, "bm25", "red") == before
    assert found(db, "red") == [3]

    # A worker writes to its own shard in the client's session, which Citus hides shards from.
    with psycopg.connect(indexed.nodes[1].url(indexed.database, "keeper"), autocommit=True) as worker:
        for id in range(10, 700):
            worker.execute("insert into docs values (%s, null, 'red')", [id])
    assert call(db, "count", "red") == [(691,)]
    db.execute("truncate docs")
    assert found(db, "red") == []


def test_hits_join_their_rows(indexed, db):
    statement = """
        with hits as materialized (select id, score, ix.snippet(id, 'owl') as excerpt from ix.bm25('owl', top => 10))
        select d.year, h.excerpt from hits h join docs d using (id)
    """
    assert db.execute(statement).fetchall() == [(1, "blue <mark>owl</mark> sings red")]
    assert db.execute("select d.body from ix.bm25('fox') h join docs d using (id)").fetchall() == [("red fox",)]


def test_maintain_mends_a_shard_that_has_moved_and_no_other(indexed, db, cli):
    (moved, source), (_, target) = indexed.shard_of(1), indexed.shard_of(2)
    left, reached = indexed.connect(source), indexed.connect(target)
    sound = segments(reached)
    indexed.move(1, target)
    db.execute("update docs set body = 'green' where id = 1")
    refuses(db, rf"shard public\.docs_{moved} .* run `sqlir maintain ix`")
    assert f"docs_{moved} has no index" in listed(cli)["health"]
    assert f"docs_{moved} has no index" in cli("optimize", "ix").stderr
    assert cli("maintain").exit_code == 0
    assert found(db, "red") == [2, 3]
    assert sound.items() < segments(reached).items()
    assert shard_indexes(left) == []

    # There and back again, where its old index is still lying.
    indexed.move(1, source)
    db.execute("update docs set body = 'red' where id = 1")
    indexed.move(1, target)
    refuses(db, rf"shard public\.docs_{moved} .* run `sqlir maintain ix`")
    assert cli("maintain", "ix").exit_code == 0
    assert found(db, "red") == [1, 2, 3]


def test_maintain_mends_a_shard_that_was_split_and_no_other(indexed, db, cli):
    before = call(db, "bm25", "red")
    other = indexed.connect(indexed.shard_of(2)[1])
    sound = segments(other)
    indexed.admin.execute("select isolate_tenant_to_new_shard('docs', 1, 'CASCADE', 'block_writes')")
    refuses(db, r"shard public\.docs_\d+ .* run `sqlir maintain ix`")
    assert cli("maintain", "ix").exit_code == 0
    assert call(db, "bm25", "red") == before
    assert segments(other) == sound

    # No row of the anchor hashes to this tenant's shard, and it has no row of its own yet.
    indexed.admin.execute("select isolate_tenant_to_new_shard('docs', 2000000000, 'CASCADE', 'block_writes')")
    assert cli("maintain", "ix").exit_code == 0
    db.execute("insert into docs values (2000000000, null, 'red')")
    assert found(db, "red") == [1, 2, 3, 2000000000]
    assert cli("check", "ix").exit_code == 0


def test_a_table_that_is_distributed_anew_or_dropped(indexed, db, cli):
    db.execute("select update_distributed_table_colocation('docs', colocate_with => 'none')")
    refuses(db, r"does not know the shards .* run `sqlir maintain ix`")
    assert cli("maintain", "ix").exit_code == 0
    assert found(db, "red") == [1, 2, 3]
    db.execute("select undistribute_table('docs')")
    refuses(db, "has no shards")
    assert "docs is no longer distributed" in cli("maintain", "ix").stderr
    db.execute("drop table docs cascade")
    assert cli("drop", "ix").exit_code == 0
    assert leftovers(indexed) == []


def test_shards_on_the_coordinator(table, db, url, cli, tmp_path):
    """It writes to those in the client's session. Its own commands see their indexes as ordinary ones too."""
    table.admin.execute("select citus_set_node_property(%s, 5432, 'shouldhaveshards', true)", [table.nodes[0].host])
    moved, home = table.shard_of(1)
    table.move(1, 0)
    assert cli(*CREATE).exit_code == 0
    later = Release(tmp_path)
    later.edit("sql/index/format/source.sql", "_source with (security_invoker)", "_source with (security_invoker = on)")
    later.run(url, "install")
    [index] = shard_indexes(db)
    [(settings,)] = db.execute(f"select proconfig from pg_proc where oid = 'sqlir_store_{index}.on_write'::regproc")
    assert "citus.override_table_visibility=off" in settings
    table.insert((id, None, "red", 1, "a") for id in range(10, 800))
    with db.transaction():
        db.execute("set constraints all immediate")
        table.insert((id, None, "red", 1, "a") for id in range(800, 1000))
    assert call(db, "count", "red") == [(993,)]

    # The timer that stops a worker would end the client's session here.
    with db.transaction(force_rollback=True):
        slow_down(db, index, 1.1)
        db.execute("set local sqlir.shard_timeout = '1 s'")
        refuses(db, rf"shard public\.docs_{moved} .* no answer within sqlir.shard_timeout")

    table.move(1, home)
    table.admin.execute("call citus_cleanup_orphaned_resources()")
    later.run(url, "maintain")
    assert (shard_indexes(db), call(db, "count", "red")) == ([], [(993,)])


def test_a_scope_that_is_the_distribution_column_asks_one_shard(table, db, cli):
    db.execute("""
        create table "Posts" (tenant text, id int, body text, primary key (tenant, id));
        select create_distributed_table('"Posts"', 'tenant', shard_count => 2);
        insert into "Posts" values ('a', 1, 'red fox'), ('a', 2, 'hen'), ('o''b', 1, 'red'), ('c', 1, 'red owl')
    """)
    assert cli("create", "ix", "--table", "Posts", "--field", "body", "--scope", "tenant").exit_code == 0
    assert [hit[:2] for hit in call(db, "search", "red", scope="o'b")] == [("o'b", 1)]
    refuses(db, 'the index "ix" has a scope')
    joined = """
        with hits as materialized (select * from ix.search('red', scope => 'a'))
        select p.body from hits join "Posts" p using (tenant, id)
    """
    assert db.execute(joined).fetchall() == [("red fox",)]
    node_of = {tenant: table.shard_of(tenant, '"Posts"')[1] for tenant in "abcdefgh"}
    stranger, other = next((tenant, node) for tenant, node in node_of.items() if node != node_of["a"])
    table.nodes[other].stop()
    try:
        assert call(db, "bm25", "red", scope="a") == [("a", 1, pytest.approx(0.6099695))]
        refuses(db, r'shard public\."Posts_\d+"', scope=stranger)
    finally:
        table.nodes[other].start()


@pytest.mark.parametrize(("type", "limit"), [("smallint", 2**15), ("int", 2**31)])
def test_a_scope_outside_its_columns_range_finds_nothing(table, db, cli, type, limit):
    db.execute(f"""
        create table posts (tenant {type}, id int, body text, primary key (tenant, id));
        select create_distributed_table('posts', 'tenant', shard_count => 2);
        insert into posts values ({-limit}, 1, 'red'), ({limit - 1}, 1, 'red')
    """)
    assert cli("create", "ix", "--table", "posts", "--field", "body", "--scope", "tenant").exit_code == 0
    scopes = [-limit - 1, -limit, limit - 1, limit]
    assert [len(call(db, "bm25", "red", scope=scope)) for scope in scopes] == [0, 1, 1, 0]


def test_a_renamed_table_needs_nothing(indexed, db, cli):
    for statement in ("create schema moved", "alter table docs rename to notes", "alter table notes set schema moved"):
        db.execute(statement)
    db.execute("insert into moved.notes values (4, null, 'red')")
    assert (found(db, "red"), listed(cli)["health"]) == ([1, 2, 3, 4], "ok")
    for command in (["check"], ["optimize"], ["rebuild"], ["maintain"], ["alter", "--filter", "year"]):
        assert cli(*command, "ix").exit_code == 0, command
    assert found(db, "red", filter={"year": 1}) == [1, 2, 3]


def test_a_shard_that_is_down_or_stale_is_named(indexed, db, cli):
    shard, node = indexed.shard_of(2)
    assert found(db, "red") == [1, 2, 3]
    indexed.nodes[node].stop()
    try:
        for _ in ("through a connection that was open", "and through a new one"):
            refuses(db, rf"shard public\.docs_{shard} on the server")
        assert f"docs_{shard}" in listed(cli)["health"]
        assert indexed.nodes[node].host in cli("drop", "ix").stderr
    finally:
        indexed.nodes[node].start()
    assert found(db, "red") == [1, 2, 3]

    indexed.connect(node).execute(f"alter table docs_{shard} disable trigger user; delete from docs_{shard}")
    refuses(db, rf'shard public\.docs_{shard} .* index "ix" cannot be searched')
    assert f"in the shard public.docs_{shard}" in cli("check", "ix").stdout
    assert cli("maintain", "ix").exit_code == 0
    assert found(db, "red") == [1, 3]


def test_a_shard_that_waits_is_named_and_a_cancel_reaches_it(indexed, db):
    shard, node = indexed.shard_of(2)
    locker, watcher = indexed.connect(node), indexed.connect(node)
    locker.execute(f"begin; lock table docs_{shard}")
    db.execute("set sqlir.shard_timeout = '2 s'")
    refuses(db, rf"shard public\.docs_{shard} .* no answer within sqlir.shard_timeout")
    db.execute("reset sqlir.shard_timeout")

    def cancel():
        eventually(lambda: waiting(watcher))
        db.cancel_safe()

    canceller = threading.Thread(target=cancel)
    canceller.start()
    refuses(db, "canceling statement due to user request")
    canceller.join()
    eventually(lambda: not waiting(watcher))
    locker.execute("commit")
    assert found(db, "red") == [1, 2, 3]


def test_a_shard_that_works_too_long_is_named_and_stopped(nodes, cli):
    with Distributed(nodes, shard_count=4) as table:
        db, worker = table.db, table.connect(1)
        table.insert(ROWS)
        assert cli(*CREATE, "--url", table.url).exit_code == 0
        query = f"select partition, index from unnest({RUNTIME}.shards_of('ix')) where starts_with(server, %s)"
        (other, _), (partition, index) = db.execute(query, [nodes[1].host]).fetchall()
        found(db, "red")
        # Before PostgreSQL 17, the error comes when the shard is done.
        slow_down(worker, index, 600 if worker.info.server_version >= 170000 else 3)
        db.execute("set sqlir.shard_timeout = '2 s'")
        # Citus can lose the last message of a connection that was ended.
        refuses(db, f"shard ({other} or )?{partition} on .* no answer within sqlir.shard_timeout")
        eventually(lambda: not worker.execute("select from pg_stat_activity where wait_event = 'PgSleep'").rowcount)


def test_a_transaction_goes_on_after_a_search_that_failed_in_a_savepoint(indexed, db):
    """One shard fails while the other is still at work."""
    failing, slow = (indexed.connect(indexed.shard_of(id)[1]) for id in (1, 2))
    assert found(db, "red") == [1, 2, 3]
    slow_down(slow, *shard_indexes(slow), 0.3)
    failing.execute(f"drop function {shard_indexes(failing)[0]}._member")
    db.execute("set sqlir.shard_timeout = '2 s'")
    for has_written in (False, True):
        with db.transaction():
            if has_written:
                db.execute("update docs set year = 2")
            with pytest.raises(psycopg.Error, match="has no index"), db.transaction():
                found(db, "red")
            assert db.execute("select count(*) from docs").fetchone() == (3,)
            db.execute("select pg_sleep(2.1)" if has_written else "")  # No timer is left running on a worker.
            assert db.execute("select count(*) from docs").fetchone() == (3,)


def test_each_role_has_its_own_privileges_and_policies(indexed, db, cli):
    reader = indexed.connect(0, "visitor")
    refuses(reader, "permission denied for schema ix")
    assert cli("grant", "ix", "visitor").exit_code == 0
    refuses(reader, r"shard public\.docs_\d+ .* permission denied for table docs_\d+")
    db.execute("grant select on docs to visitor")
    assert found(reader, "red") == [1, 2, 3]

    db.execute("alter table docs enable row level security")
    db.execute("create policy few on docs using (id <> current_setting('app.hidden')::int)")
    reader.execute("set citus.propagate_set_commands = 'local'")
    with reader.transaction():
        reader.execute("set local app.hidden = 2")
        seen = call(reader, "bm25", "red")
    db.execute("delete from docs where id = 2")
    assert seen == call(db, "bm25", "red")


def test_workers_build_at_the_same_time(indexed, url):
    lockers = [indexed.connect(node) for node in (1, 2)]
    for locker in lockers:
        locker.execute(f"begin; lock table {shard_indexes(locker)[0]}.synonyms in share update exclusive mode")
    rebuilding = threading.Thread(target=shards.rebuild, args=(connect(url), "ix"))
    rebuilding.start()
    eventually(lambda: all(map(waiting, lockers)))
    for locker in lockers:
        locker.execute("commit")
    rebuilding.join()
