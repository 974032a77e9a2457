import asyncio
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import alembic.command
import alembic.config
import psycopg
import pytest
import sqlalchemy as sa
from alembic.script import ScriptDirectory
from checkout import ROOT
from sqlalchemy.ext.asyncio import create_async_engine

import sqlir.install
from sqlir.compiler.runtime import RUNTIME
from sqlir.compiler.templates import render_shared
from sqlir.database import connect, sqlstate
from sqlir.embedded.programs import find_psql
from sqlir.errors import SqlirError
from sqlir.install import MIGRATIONS, install, install_script

HEAD = ScriptDirectory(str(MIGRATIONS)).get_current_head()
SETTINGS = "select current_setting('search_path'), current_setting('check_function_bodies'), current_user"


def install_at(url):
    with connect(url).begin() as connection:
        install(connection)


def value(url, query):
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchone()[0]


def revision_at(url):
    return value(url, "select version_num from sqlir.alembic_version")


def run_psql(url, script):
    command = [find_psql(), "-X", "-q", "-v", "ON_ERROR_STOP=1", url]
    return subprocess.run(command, input=script, capture_output=True, text=True)


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """The code of a later sqlir, which has one more revision and one more function."""
    migrations = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    (migrations / "versions" / "9000_more.py").write_text(
        f"import sqlalchemy as sa\nrevision, down_revision = '9000', '{HEAD}'\ndef upgrade(op):\n"
        "    op.create_table('more', sa.Column('share', sa.Text, server_default='5%'), schema='sqlir')\n"
    )
    more = "create or replace function sqlir.more() returns int language sql as $$ select 1 $$;"
    monkeypatch.setattr(sqlir.install, "MIGRATIONS", migrations)
    monkeypatch.setattr(sqlir.install, "render_shared", lambda name, **tuning: render_shared(name, **tuning) + more)


def test_revisions_form_one_line_and_are_named_after_their_ids():
    scripts = list(ScriptDirectory(str(MIGRATIONS)).walk_revisions())
    assert [script.down_revision for script in scripts] == [script.revision for script in scripts[1:]] + [None]
    assert [Path(script.path).name[:4] for script in scripts] == sorted((s.revision for s in scripts), reverse=True)


def test_installs_as_an_ordinary_owner_and_only_in_its_own_schema(empty_url):
    install_at(empty_url)
    assert not value(empty_url, "select rolsuper from pg_roles where rolname = current_user")
    assert revision_at(empty_url) == HEAD
    assert value(empty_url, "select count(*) from pg_class where relnamespace = 'public'::regnamespace") == 0
    assert value(empty_url, "select count(*) from pg_proc where pronamespace = 'public'::regnamespace") == 0


def test_belongs_to_the_callers_transaction_and_leaves_its_settings(empty_url):
    with connect(empty_url).connect() as connection:
        connection.exec_driver_sql("set local search_path = elsewhere, public")
        before = connection.exec_driver_sql(SETTINGS).one()
        install(connection)
        assert connection.exec_driver_sql(SETTINGS).one() == before
        connection.rollback()
    assert value(empty_url, "select to_regnamespace('sqlir')") is None


def test_up_to_date_install_only_reads_and_suits_any_role(make_role):
    with connect(make_role().url).begin() as connection:
        connection.exec_driver_sql("set transaction read only")
        install(connection)
        assert (
            connection.exec_driver_sql(
                "select count(*) from pg_locks where pid = pg_backend_pid() and locktype = 'advisory'"
            ).scalar()
            == 0
        )


def race(url, isolation_level):
    """A second installer begins while the first is uncommitted."""

    def second():
        with connect(url).execution_options(isolation_level=isolation_level).begin() as connection:
            install(connection)

    waiting = "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'advisory'"
    with ThreadPoolExecutor() as pool:
        with connect(url).begin() as first:
            install(first)
            outcome = pool.submit(second)
            while not outcome.done() and not value(url, waiting):
                time.sleep(0.01)
        return outcome.exception()


def test_two_installers_at_once_both_succeed(empty_url):
    assert race(empty_url, "READ COMMITTED") is None
    assert revision_at(empty_url) == HEAD


def test_two_upgraders_at_once_both_succeed(url, next_release):
    assert race(url, "READ COMMITTED") is None
    assert revision_at(url) == "9000"


def test_installer_with_an_older_snapshot_is_told_to_retry(empty_url):
    assert sqlstate(race(empty_url, "REPEATABLE READ")) == "40001"
    assert revision_at(empty_url) == HEAD


def test_upgrade_runs_the_missing_revisions(url, db, next_release):
    install_at(url)
    assert db.execute("insert into sqlir.more default values returning share, sqlir.more()").fetchone() == ("5%", 1)


def test_administrators_upgrade_belongs_to_the_owner(admin_url, db, owner, next_release):
    with connect(admin_url).begin() as connection:
        before = connection.exec_driver_sql(SETTINGS).one()
        install(connection)
        assert connection.exec_driver_sql(SETTINGS).one() == before
    owners = db.execute(
        "select distinct proowner::regrole::text from pg_proc where pronamespace = 'sqlir'::regnamespace"
    )
    assert owners.fetchall() == [(owner,)]


def test_upgrade_by_another_role_names_the_owner(make_role, owner, next_release):
    with pytest.raises(SqlirError, match=f'as its owner "{owner}"'):
        install_at(make_role().url)


def test_everyone_may_execute_despite_default_privileges(db, url, make_role, next_release):
    db.execute("alter default privileges revoke execute on functions from public")
    install_at(url)
    assert value(make_role().url, "select sqlir.more()") == 1


def test_default_privileges_let_nobody_add_to_the_runtime(empty_url):
    with psycopg.connect(empty_url) as connection:
        connection.execute("alter default privileges grant all on schemas to public")
    install_at(empty_url)
    assert not value(empty_url, f"select has_schema_privilege('public', '{RUNTIME}', 'create')")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("update sqlir.alembic_version set version_num = '9999'", "revision 9999"),
        ("update sqlir.installation set sqlir_version = '0.1000.0', checksum = 'other'", "sqlir 0.1000.0"),
    ],
)
def test_refuses_a_newer_schema(db, url, change, named):
    db.execute(change)
    with pytest.raises(SqlirError, match=f"{named}.* is newer than this sqlir"):
        install_at(url)


@pytest.mark.parametrize("contents", ["", "create table installation (checksum text)"])
def test_refuses_a_schema_that_it_did_not_make(empty_url, contents):
    with psycopg.connect(empty_url) as connection:
        connection.execute(f"create schema sqlir {contents}")
    with pytest.raises(SqlirError, match="not made by sqlir"):
        install_at(empty_url)


def test_refuses_another_encoding(cluster, owner):
    options = "template template0 encoding 'LATIN1' locale 'C' locale_provider libc"
    with cluster.database(owner, options) as name, pytest.raises(SqlirError, match="is LATIN1, and sqlir needs UTF8"):
        install_at(cluster.url(name, owner))


def test_names_the_missing_privilege(db, make_role):
    db.execute(f"drop schema sqlir, {RUNTIME} cascade")
    role = make_role()
    with pytest.raises(SqlirError, match=f"grant create on database .* to {role.name}"):
        install_at(role.url)


def test_script_suits_an_absent_and_a_present_schema(empty_url):
    written = "select xmin::text from sqlir.installation"
    assert run_psql(empty_url, install_script()).stderr == ""
    first = value(empty_url, written)
    assert run_psql(empty_url, install_script()).stderr == ""
    install_at(empty_url)
    assert value(empty_url, written) == first


def test_script_refuses_to_be_read_in_another_encoding(empty_url):
    assert (
        "set client_encoding to UTF8" in run_psql(empty_url, "set client_encoding = latin1;" + install_script()).stderr
    )
    assert value(empty_url, "select to_regnamespace('sqlir')") is None


def test_script_upgrades_an_older_schema(url, next_release):
    assert run_psql(url, install_script()).returncode == 0
    assert revision_at(url) == "9000"


def test_installs_on_psycopg2(empty_url):
    engine = sa.create_engine(empty_url.replace("postgresql:", "postgresql+psycopg2:"), poolclass=sa.NullPool)
    for _ in range(2):
        with engine.begin() as connection:
            install(connection)
    assert revision_at(empty_url) == HEAD


def test_installs_and_refuses_on_asyncpg(empty_url):
    async def scenario():
        engine = create_async_engine(empty_url.replace("postgresql:", "postgresql+asyncpg:"), poolclass=sa.NullPool)
        async with engine.begin() as connection:
            await connection.run_sync(install)
            await connection.exec_driver_sql("update sqlir.alembic_version set version_num = '9999'")
            await connection.run_sync(install)

    with pytest.raises(SqlirError, match=r'^the schema "sqlir" \(revision 9999.*package$'):
        asyncio.run(scenario())


def test_installs_inside_a_users_migration(empty_url, tmp_path):
    (tmp_path / "versions").mkdir()
    (tmp_path / "env.py").write_text(
        "from alembic import context\n"
        "context.configure(connection=context.config.attributes['connection'])\n"
        "context.run_migrations()\n"
    )
    (tmp_path / "versions" / "mine.py").write_text(
        "from alembic import context, op\nfrom sqlir.install import install\n"
        "revision, down_revision = 'mine', None\n"
        "def upgrade():\n"
        "    install(op.get_bind())\n"
        "    op.execute(f'create table afterwards as select {context.get_head_revision()!r} as head')\n"
    )
    with connect(empty_url).begin() as connection:
        config = alembic.config.Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(tmp_path))
        alembic.command.upgrade(config, "head")
    assert value(empty_url, "select head || version_num from public.afterwards, public.alembic_version") == "minemine"
    assert revision_at(empty_url) == HEAD


def test_alembics_own_command_upgrades_and_reads_the_version_table(empty_url):
    def run_alembic(*arguments):
        command, environment = [sys.executable, "-m", "alembic", *arguments], os.environ | {"SQLIR_URL": empty_url}
        return subprocess.check_output(command, cwd=ROOT, env=environment, text=True)

    run_alembic("upgrade", "head")
    assert run_alembic("current").strip() == f"{HEAD} (head)"


def test_a_role_named_sqlir_keeps_its_tables_out_of_the_schema(cluster):
    with cluster.role("sqlir") as role, cluster.database(role, "template template0 encoding 'UTF8'") as database:
        url = cluster.url(database, role)
        with connect(url).connect() as connection:
            install(connection)
            assert connection.exec_driver_sql("select current_schema").scalar() == "public"
            connection.commit()
            assert connection.exec_driver_sql("select current_schema").scalar() == "public"
        assert value(url, "select current_schema") == "public"
