"""Upgrading the database that each release left: see tools/upgrade_dump.py."""

import difflib
import gzip
import io
import itertools
import os
import re
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from alembic import command
from indexing import R, create_index, found, problems, search
from operating import health, make_outdated, own_server, run_program, session, upgrade, value

from sqlir import lifecycle
from sqlir.cli import run
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import connect
from sqlir.embedded.account import Account
from sqlir.errors import SqlirError
from sqlir.install import install
from sqlir.lifecycle import installed, upgrading
from tools.upgrade_dump import DUMPS, ROLES, alembic_config, declared, dump, fill, url_of

RELEASES = sorted(path.name.removesuffix(".sql.gz") for path in DUMPS.glob("*.sql.gz"))
APPS_INDEXES = ["ix", "news", "parted", "scoped"]
FIXED_DEPENDENTS = "drop materialized view kept; drop view elsewhere.theirs"

_numbers = itertools.count()


class Database:
    def __init__(self, server, template):
        self.server, self.name = server, f"copy_{next(_numbers)}"
        with session(server.url()) as db:
            db.execute(f"create database {self.name} owner app template {template} strategy file_copy")
            db.execute(f"grant create on database {self.name} to other")
        self.admin = server.url(self.name)
        self.app, self.other, self.reader = (url_of(server, self.name, role) for role in ("app", "other", "reader"))

    def psql(self, script, url=None):
        run_program(self.server, "psql", "-Xq", "--set=ON_ERROR_STOP=1", url or self.admin, stdin=script)

    def schema(self):
        return dump(self.server, self.name, "--schema-only").decode().splitlines()


@pytest.fixture(scope="module")
def server():
    with own_server() as server, session(server.url()) as db:
        db.execute(ROLES)
        yield server


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def _restored(server, release):
    database = Database(server, "template0")
    script = gzip.decompress((DUMPS / f"{release}.sql.gz").read_bytes())
    with session(database.admin) as db:
        if not value(db, "select 'lz4' = any (enumvals) from pg_settings where name = 'default_toast_compression'"):
            # As the release would have left it on this server.
            script = re.sub(rb"(?m)^ALTER TABLE .* SET COMPRESSION lz4;$", b"", script)
    database.psql(script)
    return database.name


@pytest.fixture
def old(server, _restored):
    return Database(server, _restored)


@pytest.fixture(scope="module")
def fresh_schema(server, release):
    """What today's code makes of the same commands, and of the revisions that the release wrote."""
    name = f"fresh_{next(_numbers)}"
    fill(server, name, DUMPS / release)
    with session(server.url(name)) as db:
        db.execute(FIXED_DEPENDENTS)
        # Its columns were renamed, which leaves their old names as aliases in one function until that is made again.
        make_outdated(db, "parted")
        upgrade(server.url(name))
    return dump(server, name, "--schema-only").decode().splitlines()


def assert_is_fresh(database, fresh_schema):
    """Once the dependents that keep old signatures are gone."""
    database.psql(FIXED_DEPENDENTS.encode())
    assert upgrade(database.admin) == []
    # PostgreSQL 18 names the NOT NULL of a user's partition otherwise when it restores an older server's dump.
    fresh, upgraded = (
        [line.replace(" CONSTRAINT events_id_not_null", "") for line in schema]
        for schema in (fresh_schema, database.schema())
    )
    differences = list(difflib.unified_diff(fresh, upgraded, n=2, lineterm=""))
    assert not differences, "\n".join(line[:200] for line in differences[:60])


def assert_all_survived(database):
    with session(database.app) as db, session(database.reader) as reader, session(database.other) as other:
        assert search(db, "red") == search(reader, "red") == R
        assert found(db, "chicken") == [2]
        assert [row[0] for row in search(db, "red", "bm25_plus")] == [2, 1]
        assert search(db, "storm", "occurrences", "news", filter={"lang": "de"}) == [(2, 2)]
        assert found(db, "what:storm doubled:hills", "parted", operator="and") == [12]
        assert value(db, "select ix.count('red') + scoped.count('note', scope => 'a')") == 2 + 2290
        reader.execute("set app.tenant = 'b'; insert into ix.synonyms values ('vixen', 'fox')")
        assert found(reader, "red note", "scoped", scope="b") == ["b"]
        assert found(reader, "red note", "scoped", scope="a") == []

        db.execute("insert into d values (5, 'red red red'); refresh materialized view kept")
        for connection, view in ((reader, "reds"), (db, "plus"), (db, "kept"), (other, "elsewhere.theirs")):
            assert connection.execute(f"select id from {view}").fetchall() == [(5,), (2,), (1,)], view
        assert db.execute("select *, best('owl'), (select n from ix.mine) from sizes").fetchall() == [(4, 3, 3, 1)]
        assert ("term", ["fox"]) in db.execute("select * from parsed").fetchall()
        assert db.execute("select topic, document, grade from trial_judgments").fetchall() == [("1", "2", 1)]
        healths = dict(db.execute("select * from healths").fetchall())
        assert [healths[name] for name in APPS_INDEXES] == ["ok"] * 4
    assert [problems(database.app, name) for name in APPS_INDEXES] == [[]] * 4


def test_indexes_that_lost_their_comments_keep_their_functions(old):
    with session(old.admin) as db:
        db.execute("delete from pg_description where objoid >= 16384")
        assert set(APPS_INDEXES) <= set(upgrade(old.admin))
        db.execute("insert into d values (5, 'red red red')")
        assert found(db, "red") == [1, 2, 5]


def test_an_administrator_upgrades_everything(old, fresh_schema):
    assert upgrade(old.admin) == []
    assert_all_survived(old)
    assert_is_fresh(old, fresh_schema)


def test_each_owner_upgrades_its_own_and_the_old_functions_go_with_the_last(old, fresh_schema):
    with pytest.raises(SqlirError, match='as its owner "app"'):
        upgrade(old.other)
    assert upgrade(old.app) == ["theirs"]
    assert_all_survived(old)
    with session(old.other) as other:
        other.execute("insert into elsewhere.t select n, 'red bee' from generate_series(2, 400) n")
        assert len(found(other, "red", "theirs")) == 400
        assert "an older sqlir made it" in health(other, "theirs")
        assert problems(old.other, "theirs") == []
        assert run(["search", "theirs", "ant", "--model", "bm25", "--url", old.other]) == 0
        assert upgrade(old.other) == APPS_INDEXES
        assert (len(found(other, "red", "theirs")), health(other, "theirs")) == (400, "ok")
    assert_is_fresh(old, fresh_schema)


@pytest.mark.parametrize("wrapping", ["{}", "begin; {} commit;"])
def test_the_printed_script_does_the_same(old, fresh_schema, capsys, wrapping):
    before = old.schema()
    capsys.readouterr()
    assert run(["install", "--sql", "--indexes", "--url", old.admin]) == 0
    script = capsys.readouterr().out
    assert old.schema() == before
    old.psql(wrapping.replace("{}", script).encode())
    assert_all_survived(old)
    old.psql(script.encode())
    assert_is_fresh(old, fresh_schema)


@pytest.mark.parametrize("command", [["search", "ix", "red"], ["maintain", "ix"]], ids=lambda command: command[0])
def test_a_command_that_needs_the_upgrade_says_so(old, capsys, command):
    assert run([*command, "--url", old.app]) == 1
    assert "run `sqlir install`" in capsys.readouterr().err


def test_a_new_index_leaves_the_old_ones_on_their_own_functions(old):
    used = "select array_agg(oid) from pg_proc where obj_description(oid) ~ 'format 1' or oid = 'sqlir.parse'::regproc"
    with session(old.app) as db:
        before = db.execute("select oid, prosrc from pg_proc").fetchall()
        create_index(old.app, "second", analyzer="simple")
        ids = value(db, used)
        assert len(ids) > 100
        assert set(db.execute("select oid, prosrc from pg_proc where oid = any (%s)", [ids])) <= set(before)
        db.execute("insert into d select n, 'ant' from generate_series(10, 400) n")
        assert search(db, "red ant") == search(db, "red ant", index="second")


def test_the_old_functions_go_when_the_last_old_index_is_dropped(old):
    assert upgrade(old.app) == ["theirs"]
    with connect(old.other).begin() as connection:
        lifecycle.drop(connection, "theirs")
    with session(old.app) as db:
        assert value(db, "select to_regproc('sqlir.wreckage')") is None
        assert RUNTIME in value(db, "select pg_get_functiondef('sqlir.query_terms'::regproc)")


@pytest.mark.parametrize("steps_done", [1, 2, 3])
def test_an_interrupted_upgrade_keeps_working_and_can_be_run_again(old, fresh_schema, steps_done):
    with connect(old.admin).begin() as connection:
        index = installed.read(connection, "ix")
        install(connection)
    with session(old.app) as db:
        for step in upgrading.steps_for(index)[:steps_done]:
            db.execute(step)
        db.execute("insert into d select n, 'ant' from generate_series(10, 400) n; delete from d where id > 10")
        assert found(db, "ant") == [10]
        db.execute("delete from d where id = 10")
    assert upgrade(old.admin) == []
    assert_all_survived(old)
    assert_is_fresh(old, fresh_schema)


def test_no_write_or_search_fails_meanwhile(old):
    is_done = threading.Event()

    def write(table, first):
        with session(old.app) as db:
            for number in itertools.count(first):
                db.execute(f"insert into {table} values (%s, 'ant')", [number])
                if is_done.wait(0.01):
                    return number - first + 1

    def ask(query):
        """Each query compares the index with its table, in one snapshot."""
        with session(old.app) as db:
            for times in itertools.count(1):
                assert value(db, query) is True, query
                if is_done.wait(0.005):
                    return times

    ants = "(select count(*) from d where body = 'ant')"
    queries = [
        "select count(*) = 2 from ix.bm25('red')",
        f"select count(*) = {ants} from ix.bm25('ant') join d using (id)",
        f"select ix.count('ant') = {ants}",
        "select count(*) = 2 from reds",
        "select documents = (select count(*) from d) from ix.stats",
        "select count(*) = 2 from parted.match('storm')",
    ]
    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, "d", 100), pool.submit(write, "events", 100)]
        searchers = [pool.submit(ask, query) for query in queries]
        try:
            assert upgrade(old.app) == ["theirs"]
        finally:
            is_done.set()
    assert all(searcher.result() > 1 for searcher in searchers)
    with session(old.app) as db:
        assert [len(found(db, "ant", name)) for name in ("ix", "parted")] == [each.result() for each in writers]
    assert problems(old.app) == problems(old.app, "parted") == []


def test_a_transaction_that_is_older_than_the_new_index_is_told_to_retry(old):
    with psycopg.connect(old.other) as earlier:
        earlier.execute("set transaction isolation level repeatable read; select 1")
        upgrade(old.app)
        with pytest.raises(psycopg.errors.SerializationFailure):
            search(earlier, "red")


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [("bm25_plus", "rebuild", "rebuild is a function of every index"), ("delta", "among", "among cannot be a param")],
)
def test_an_own_model_that_clashes_stops_it_before_any_change(old, old_text, new_text, message):
    with session(old.app) as db:
        view = value(db, "select pg_get_viewdef('ix._models')")
        db.execute(f"create or replace view ix._models as {view.replace(old_text, new_text)}")
    before = old.schema()
    with pytest.raises(SqlirError, match=f"own model of the index ix clashes.*{message}"):
        upgrade(old.admin)
    assert old.schema() == before


def test_a_function_of_the_user_is_not_overwritten_and_the_other_indexes_go_ahead(old):
    with session(old.app) as db:
        db.execute("create function ix.rebuild() returns int return 7")
        with pytest.raises(SqlirError, match=r"index ix stays as it was.*ix\.rebuild\(\) has a name that sqlir needs"):
            upgrade(old.app)
        assert (value(db, "select ix.rebuild()"), search(db, "red"), health(db, "scoped")) == (7, R, "ok")


def test_autogenerate_writes_the_upgrade(old, release, tmp_path):
    config = alembic_config(tmp_path, shutil.copytree(DUMPS / release, tmp_path / "versions"), old.app)
    config.attributes["target_metadata"] = declared(3)
    upgrade_half, downgrade_half = Path(command.revision(config, autogenerate=True).path).read_text().split("def down")
    assert (re.findall(r"op\.(\w+)\(", upgrade_half), "op." in downgrade_half) == (["upgrade_search_index"], False)
    config.output_buffer = io.StringIO()
    command.upgrade(config, "0003:head", sql=True)
    by_script = Database(old.server, old.name)
    by_script.psql(config.output_buffer.getvalue().encode(), by_script.app)
    command.upgrade(config, "head")

    for database in (old, by_script):
        config = alembic_config(tmp_path, tmp_path / "versions", database.app)
        config.attributes["target_metadata"] = declared(3)
        command.check(config)
        with session(database.app) as db:
            assert (search(db, "storm", "occurrences", "news"), health(db, "news")) == ([(2, 2), (1, 1)], "ok")
            assert search(db, "red") == R


@pytest.mark.parametrize("is_offline", [False, True])
def test_the_revisions_of_a_release_run_both_ways_on_its_own_index(old, release, tmp_path, is_offline):
    config = alembic_config(tmp_path, DUMPS / release, old.app)
    for direction, revisions in ((command.downgrade, "0003:base"), (command.upgrade, "base:0003")):
        config.output_buffer = io.StringIO()
        direction(config, revisions if is_offline else revisions.partition(":")[2], sql=is_offline)
        old.psql(config.output_buffer.getvalue().encode(), old.app)
        if direction is command.downgrade:
            old.psql(b"drop table alembic_version")
    with session(old.app) as db:
        db.execute("insert into articles values (1, 'storm', 'en')")
        assert search(db, "storm", "occurrences", "news", filter={"lang": "en"}) == [(1, 1)]


def test_the_demo_runs_on_an_upgraded_database(old, capsys):
    assert run(["install", "--url", old.admin]) == run(["demo", "--url", old.app]) == 0
    assert "The best rows first" in capsys.readouterr().out


@pytest.fixture(scope="module")
def older_server():
    if not (programs := os.environ.get("SQLIR_TEST_OLDER_PG_BIN")):
        pytest.skip("needs an older PostgreSQL's programs in SQLIR_TEST_OLDER_PG_BIN")
    with own_server(Path(programs)) as server:
        with session(server.url()) as db:
            db.execute(ROLES)
        fill(server, "moved", DUMPS / RELEASES[-1])
        yield server


def test_a_dump_from_an_older_postgresql(server, older_server):
    older_server.start()
    database = Database(server, "template0")
    database.psql(dump(older_server, "moved"))
    assert_has_moved(database.admin, database.app)


def test_pg_upgrade(older_server):
    older_server.stop()
    account = Account.for_data(older_server.data)
    with own_server() as newer, tempfile.TemporaryDirectory(dir="/tmp") as home:
        newer.stop()
        # Under root, a server's own folder is closed to the account that runs its programs.
        shutil.copytree(older_server.data, old := Path(home, "old"))
        shutil.move(newer.data, new := Path(home, "new"))
        for path in (home, *Path(home).rglob("*")):
            os.chown(path, account.uid, account.gid)
        account.run([newer.bin_dir / "pg_checksums", "--disable", "--no-sync", new])
        options = ["-b", older_server.bin_dir, "-d", old, "-D", new, "--username=postgres", "--no-sync"]
        done = account.run(["env", "--chdir", home, newer.bin_dir / "pg_upgrade", *options])
        assert done.returncode == 0, done.stdout
        shutil.move(new, newer.data)
        newer.start()
        assert_has_moved(newer.url("moved"), url_of(newer, "moved", "app"))


def assert_has_moved(admin_url, app_url):
    assert upgrade(admin_url) == []
    with session(app_url) as db:
        # PostgreSQL 18 stems this word differently from its elders.
        try:
            assert found(db, "added", "scoped", scope="b") == ["b"]
        except psycopg.errors.ObjectNotInPrerequisiteState as error:
            assert "sqlir rebuild scoped" in str(error)
            db.execute("select scoped.rebuild()")
            assert found(db, "added", "scoped", scope="b") == ["b"]
        assert search(db, "red") == R
