"""Further servers on loopback, and a coordinator whose table has a partition on each."""

import contextlib
import functools
import json
import secrets
import socket
import tempfile
import time
from pathlib import Path

import psycopg
import pytest
from conftest import PASSWORD

from sqlir.embedded import Server
from sqlir.install import install_script

COLUMNS = "id int not null, title text, body text, year int, kind text"


class ShardServer:
    """It asks for a password over TCP, without which only a superuser may use postgres_fdw and dblink."""

    def __init__(self, home):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.server = Server(
            home,
            {
                "fsync": "off",
                "listen_addresses": "127.0.0.1",
                "port": str(self.port),
                "track_activity_query_size": "8192",
            },
        )
        self.server.start()
        rules = self.server.data / "pg_hba.conf"
        rules.write_text("local all all trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
        with self.connect("postgres") as admin:
            admin.execute("select pg_reload_conf()")
            for role in ("keeper", "visitor"):
                admin.execute(f"create role {role} login password '{PASSWORD}'")

    def connect(self, database, user="postgres"):
        return psycopg.connect(
            host=str(self.server.socket_dir), port=self.port, dbname=database, user=user, autocommit=True
        )

    def new_database(self, template):
        name = f"shard_{secrets.token_hex(4)}"
        with self.connect("postgres") as admin:
            admin.execute(f"create database {name} owner keeper template {template} strategy file_copy")
        return name

    @functools.cached_property
    def installed(self):
        """A template that has sqlir, which saves most tests the time to install it."""
        name = self.new_database("template0")
        with self.connect(name, "keeper") as connection:
            connection.execute(install_script())
        return name


@pytest.fixture(scope="module", name="servers")
def two_servers(server_url):
    if "host=/" not in server_url:
        pytest.skip("the coordinator must be on this machine, to reach shards on loopback")
    with tempfile.TemporaryDirectory() as home, contextlib.ExitStack() as stack:
        Path(home).chmod(0o755)
        servers = []
        for number in range(2):
            servers.append(ShardServer(Path(home) / str(number)))
            stack.callback(servers[-1].server.stop)
        yield servers


class Sharded:
    """The table `docs`, partitioned by the hash of `id`. Its servers are s0, s1 and so on."""

    def __init__(self, admin_url, db, servers, is_blank=False):
        self.db, self.servers = db, servers
        self.databases = [server.new_database("template0" if is_blank else server.installed) for server in servers]
        with psycopg.connect(admin_url, autocommit=True) as admin:
            admin.execute("create extension postgres_fdw; create schema links; create extension dblink schema links")
            admin.execute("grant usage on schema links to public")
            admin.execute(f"grant usage on foreign data wrapper postgres_fdw to {db.info.user}")
        for number, (server, database) in enumerate(zip(servers, self.databases, strict=True)):
            address = f"host '127.0.0.1', port '{server.port}', dbname '{database}', batch_size '500'"
            db.execute(f"create server s{number} foreign data wrapper postgres_fdw options ({address})")
            db.execute(
                f"create user mapping for current_user server s{number} options (user 'keeper', password '{PASSWORD}')"
            )
        db.execute(f"create table docs ({COLUMNS}) partition by hash (id)")

    def add_partition(self, name, server, modulus, remainder):
        """On the server with this number, or a local one."""
        bound = f"partition of docs for values with (modulus {modulus}, remainder {remainder})"
        if server is None:
            self.db.execute(f"create table {name} {bound}; alter table {name} add primary key (id)")
            return
        with self.remote(server, "keeper") as remote:
            remote.execute(f"create table rows_of_{name} ({COLUMNS}, primary key (id))")
        self.db.execute(f"create foreign table {name} {bound} server s{server} options (table_name 'rows_of_{name}')")

    def remote(self, server, user="postgres"):
        return self.servers[server].connect(self.databases[server], user)

    def insert(self, rows):
        insert(self.db, rows)


def insert(db, rows):
    columns = list(map(list, zip(*rows, strict=True)))
    db.execute(
        "insert into docs select * from unnest(%s::int[], %s::text[], %s::text[], %s::int[], %s::text[])", columns
    )


def shard_indexes(remote):
    query = "select nspname from pg_namespace where nspname ^@ 'sqlir_shard_' order by 1"
    return [name for (name,) in remote.execute(query)]


def listed(cli):
    return next(row for row in json.loads(cli("list", "--json").stdout) if row["index"] == "ix")


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
