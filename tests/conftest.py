"""Fixtures that give each test its own database on a real PostgreSQL server.

The server is SQLIR_TEST_URL (a superuser's) if set, else a container where a Docker engine answers and SQLIR_PG_BIN
is unset, else a throw-away embedded one.
SQLIR_TEST_LOCALE picks the databases' collation: C (the default), a libc name, or icu:en-US.
"""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlencode

import psycopg
import pytest
import sqlalchemy
from checkout import ROOT
from psycopg import sql

from sqlir.database import connect, connection_parameters
from sqlir.install import install

PASSWORD = "test-password"


class Role(NamedTuple):
    name: str
    url: str


class Outcome(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


class Cluster:
    """Makes databases and roles on the server, under names that no other worker or run uses."""

    def __init__(self, admin_url):
        self._parameters = connection_parameters(admin_url)
        self.admin = psycopg.connect(admin_url, autocommit=True)

    def url(self, database, role=None):
        parameters = self._parameters | ({"user": role, "password": PASSWORD} if role else {})
        parameters.pop("dbname", None)
        user, password = (quote(parameters.pop(name, ""), safe="") for name in ("user", "password"))
        address = ""
        if parameters.get("host", "/")[0] != "/" and ":" not in parameters["host"]:
            address = f"{parameters.pop('host')}:{parameters.pop('port', 5432)}"
        login = f"{user}:{password}@" if password else f"{user}@" if user else ""
        options = "?" + urlencode(parameters, quote_via=quote, safe="/") if parameters else ""
        return f"postgresql://{login}{address}/{database}{options}"

    @contextlib.contextmanager
    def role(self, name=None):
        name = name or _unique_name()
        self.admin.execute(f"create role {name} login password '{PASSWORD}'")
        try:
            yield name
        finally:
            self.admin.execute(f"drop role {name}")

    @contextlib.contextmanager
    def database(self, owner, options):
        name = _unique_name()
        self.admin.execute(f"create database {name} owner {owner} {options}")
        try:
            yield name
        finally:
            self.admin.execute(f"drop database {name} with (force)")


def _unique_name():
    return f"sqlir_test_{secrets.token_hex(6)}"


def _blank_database_options():
    locale = os.environ.get("SQLIR_TEST_LOCALE", "C")
    if locale.startswith("icu:"):
        collation = f"locale 'C' locale_provider icu icu_locale {sql.quote(locale.removeprefix('icu:'))}"
    else:
        collation = f"locale {sql.quote(locale)} locale_provider libc"
    return f"template template0 encoding 'UTF8' {collation}"


def docker_answers():
    import docker

    try:
        with contextlib.closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


@pytest.fixture(scope="session")
def server_url():
    """A superuser's URL. Without SQLIR_TEST_URL, each xdist worker has a server of its own."""
    if url := os.environ.get("SQLIR_TEST_URL"):
        yield url
    elif "SQLIR_PG_BIN" not in os.environ and docker_answers():
        from testcontainers.community.postgres import PostgresContainer

        with PostgresContainer("postgres:17", driver=None).with_command("postgres -c fsync=off") as container:
            yield container.get_connection_url()
    else:
        from sqlir.embedded import Server

        with tempfile.TemporaryDirectory() as home, Server(Path(home), {"fsync": "off"}) as server:
            yield server.url()


@pytest.fixture(scope="session")
def cluster(server_url):
    cluster = Cluster(server_url)
    with cluster.admin:
        yield cluster


@pytest.fixture(scope="session")
def owner(cluster):
    """The name of the role that owns every test database. It is no superuser."""
    with cluster.role() as name:
        yield name


@pytest.fixture(scope="session")
def _clone_options(cluster, owner):
    with cluster.database(owner, _blank_database_options()) as template:
        with connect(cluster.url(template, owner)).begin() as connection:
            install(connection)
        # Copying files costs two checkpoints; with fsync off that is far less than logging every page.
        yield f"template {template} strategy file_copy"


@pytest.fixture
def _roles():
    """Set up before a test's databases, so that roles are dropped after all that they own."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def _database(cluster, owner, _clone_options, _roles):
    with cluster.database(owner, _clone_options) as name:
        yield name


@pytest.fixture
def url(cluster, owner, _database):
    """A fresh database with sqlir installed, as its owner."""
    return cluster.url(_database, owner)


@pytest.fixture
def admin_url(cluster, _database):
    """The database of `url`, as a superuser."""
    return cluster.url(_database)


@pytest.fixture
def empty_url(cluster, owner, _roles):
    """A fresh database without sqlir, as its owner."""
    with cluster.database(owner, _blank_database_options()) as name:
        yield cluster.url(name, owner)


@pytest.fixture
def engine(url):
    engine = sqlalchemy.create_engine(url.replace("postgresql://", "postgresql+psycopg://", 1))
    yield engine
    engine.dispose()


@pytest.fixture
def db(url):
    with contextlib.closing(psycopg.connect(url, autocommit=True)) as connection:
        yield connection


@pytest.fixture(scope="module")
def module_url(cluster, owner, _clone_options):
    """Like `url`, but shared by a module's tests, which should only read."""
    with cluster.database(owner, _clone_options) as name:
        yield cluster.url(name, owner)


@pytest.fixture(scope="module")
def module_db(module_url):
    with contextlib.closing(psycopg.connect(module_url, autocommit=True)) as connection:
        yield connection


@pytest.fixture
def make_role(cluster, _database, _roles):
    """`name, role_url = make_role()` makes a login role without privileges, for the database of `url`."""

    def make_role():
        name = _roles.enter_context(cluster.role())
        return Role(name, cluster.url(_database, name))

    return make_role


@pytest.fixture
def cli(url, monkeypatch, capsys):
    """`cli("list", "--json")` runs the command line in this process, against `url`."""
    from sqlir.cli import run

    monkeypatch.setenv("SQLIR_URL", url)

    def cli(*arguments):
        capsys.readouterr()
        exit_code = run([str(argument) for argument in arguments])
        return Outcome(exit_code, *capsys.readouterr())

    return cli


@pytest.fixture(scope="session")
def shared():
    """The collections and queries that may lie beside the checkout."""
    path = ROOT.parent / "shared"
    if not path.is_dir():
        pytest.skip("needs the test collections in ../shared, beside the checkout")
    return path
