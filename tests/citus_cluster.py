"""A Citus coordinator and two workers: of the installation in SQLIR_TEST_CITUS_BIN, or else of the official image."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path

import psycopg
import pytest
from conftest import PASSWORD, docker_answers
from sharding import COLUMNS, eventually, insert

from sqlir.embedded import Server

IMAGE = "citusdata/citus:13.0"

_SETTINGS = {
    "fsync": "off",
    "shared_preload_libraries": "citus",
    "wal_level": "logical",  # to move shards beside writers
    "citus.enable_statistics_collection": "off",
    "citus.node_conninfo": "sslmode=prefer",
}


class LocalNode:
    """Other nodes reach it through its private socket."""

    def __init__(self, home, bin_dir):
        self.server = Server(home, _SETTINGS, bin_dir)
        self.host = self.server.settings["citus.local_hostname"] = str(self.server.socket_dir)
        self.start, self.stop, self.url = self.server.start, self.server.stop, self.server.url


class ContainerNode:
    def __init__(self, stack, network, host):
        from testcontainers.core.container import DockerContainer

        self.host = host
        container = DockerContainer(IMAGE).with_network(network).with_network_aliases(host)
        container.with_env("POSTGRES_HOST_AUTH_METHOD", "trust")
        container.ports["5432/tcp"] = ("127.0.0.1", None)  # Its own methods would publish that on every address.
        container.with_command(["postgres", *(f"--{name}={value}" for name, value in _SETTINGS.items())])
        self.container = stack.enter_context(container).get_wrapped_container()
        self.stop = self.container.stop

    def start(self):
        self.container.start()
        eventually(self._answers)

    def url(self, database="postgres", user="postgres"):
        self.container.reload()  # Each start publishes another port.
        return f"postgresql://{user}@127.0.0.1:{self.container.ports['5432/tcp'][0]['HostPort']}/{database}"

    def _answers(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True


@pytest.fixture(scope="module", name="nodes")
def citus_nodes():
    """The coordinator comes first. All have the roles `keeper` and `visitor`, which are no superusers."""
    hosts = ["coordinator", "worker-1", "worker-2"]
    with contextlib.ExitStack() as stack:
        if bin_dir := os.environ.get("SQLIR_TEST_CITUS_BIN"):
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            nodes = [LocalNode(home / host, Path(bin_dir)) for host in hosts]
        elif docker_answers():
            from testcontainers.core.network import Network

            network = stack.enter_context(Network())
            nodes = [ContainerNode(stack, network, host) for host in hosts]
        else:
            pytest.skip("needs Citus: name its PostgreSQL's programs in SQLIR_TEST_CITUS_BIN, or start Docker")
        for node in nodes:
            stack.callback(node.stop)
            node.start()
            with psycopg.connect(node.url(), autocommit=True) as admin:
                for role in ("keeper", "visitor"):
                    admin.execute(f"create role {role} login password '{PASSWORD}'")
        yield nodes


class Distributed(contextlib.ExitStack):
    """A new database on all nodes, which `keeper` owns. Its table `docs` is distributed by `id`."""

    def __init__(self, nodes, shard_count, workers=(1, 2)):
        super().__init__()
        self.nodes, self.database = nodes, f"citus_{secrets.token_hex(4)}"
        for node in nodes:
            with psycopg.connect(node.url(), autocommit=True) as admin:
                admin.execute(f"create database {self.database} owner keeper template template0 strategy file_copy")
            self.callback(self._drop_database, node)
            with psycopg.connect(node.url(self.database), autocommit=True) as admin:
                admin.execute("create extension citus")
        self.url = nodes[0].url(self.database, "keeper")
        self.admin, self.db = self.connect(0), self.connect(0, "keeper")
        self.admin.execute("select citus_set_coordinator_host(%s, 5432)", [nodes[0].host])
        for worker in workers:
            self.add_worker(worker)
        self.db.execute(f"create table docs ({COLUMNS}, primary key (id))")
        self.db.execute(f"select create_distributed_table('docs', 'id', shard_count => {shard_count})")

    def add_worker(self, node):
        self.admin.execute("select citus_add_node(%s, 5432)", [self.nodes[node].host])

    def connect(self, node, user="postgres"):
        """On a worker, it sees the shards and may change them."""
        connection = self.enter_context(contextlib.closing(psycopg.connect(self.nodes[node].url(self.database, user))))
        connection.autocommit = True
        if node:
            connection.execute("""
                set citus.override_table_visibility = off; set citus.enable_manual_changes_to_shards = on;
                set citus.enable_ddl_propagation = off
            """)
        return connection

    def insert(self, rows):
        insert(self.db, rows)

    def shard_of(self, value, table="docs"):
        """Its id, and the number of its node."""
        query = """
            select shardid, nodename from pg_dist_shard_placement
            where shardid = get_shard_id_for_distribution_column(%s, %s::text)
        """
        shard, host = self.admin.execute(query, [table, str(value)]).fetchone()
        return shard, [node.host for node in self.nodes].index(host)

    def move(self, value, target):
        shard, source = self.shard_of(value)
        hosts = [self.nodes[node].host for node in (source, target)]
        self.admin.execute("select citus_move_shard_placement(%s, %s, 5432, %s, 5432)", [shard, *hosts])

    def _drop_database(self, node):
        with psycopg.connect(node.url(), autocommit=True) as admin:
            admin.execute(f"drop database {self.database} with (force)")
