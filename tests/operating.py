"""What the tests of running an index share."""

import contextlib
import json
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import pytest
from indexing import TABLE_D, create_index, problems, search
from psycopg import sql

from sqlir import lifecycle
from sqlir.database import connect
from sqlir.embedded import Server


def prepared(*scripts, **options):
    """`_clone_options = prepared(...)` starts each test of a module with these tables and the index `ix`, made once."""

    @pytest.fixture(scope="module")
    def _clone_options(cluster, owner, _clone_options):
        with cluster.database(owner, _clone_options) as template:
            with session(url := cluster.url(template, owner)) as db:
                for script in scripts or [TABLE_D]:
                    db.execute(script)
            create_index(url, **options)
            yield f"template {template} strategy file_copy"

    return _clone_options


@contextlib.contextmanager
def own_server(bin_dir=None, start=True, **settings):
    """For what a shared server must not undergo. With fsync off it still survives the death of its processes."""
    with tempfile.TemporaryDirectory(prefix="sqlir-test-") as home:
        server = Server(Path(home), {"fsync": "off", **settings}, bin_dir)
        try:
            if start:
                server.start()
            yield server
        finally:
            server.stop()


def run_program(server, name, *arguments, stdin=None):
    """One of PostgreSQL's client programs, in the version of `server`."""
    if not (program := server.bin_dir / name).exists():
        pytest.skip(f"needs {program}")
    done = subprocess.run([program, *map(str, arguments)], input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def session(url, **options):
    return contextlib.closing(psycopg.connect(url, autocommit=True, **options))


def value(db, query, parameters=None):
    return db.execute(query, parameters).fetchone()[0]


def health(db, name="ix"):
    return value(db, "select health from sqlir.status where index = %s", [name])


def is_sound(db, name="ix"):
    """Whether a search can tell from the catalog alone that all is well."""
    return value(db, f"select sqlir_store_{name}.is_settled()")


def rebuild(url, name="ix"):
    lifecycle.rebuild(connect(url), name)


def optimize(url, name="ix"):
    lifecycle.optimize(connect(url), name)


def upgrade(url):
    """The names of the indexes that it leaves as they are."""
    return list(lifecycle.upgrade(connect(url)))


def make_outdated(db, name="ix", **recorded):
    """As if another release had compiled the index."""
    version = json.loads(value(db, "select obj_description(%s::regclass)", [f"{name}._version"]))
    db.execute(f"comment on view {name}._version is {sql.quote(json.dumps(version | {'checksum': 'old'} | recorded))}")


def assert_refused(db, url, cause):
    """Searches, reports, the status and `check` all say so."""
    for ask in (lambda: search(db, "red"), lambda: db.execute("select * from ix.stats")):
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match=f"{cause}.*sqlir rebuild ix"):
            ask()
    assert cause in health(db)
    assert cause in problems(url)[0]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def stored_text(db, tables=None):
    """All that the role can read of the tables of the index `ix`."""
    tables = tables or value(db, "select array_agg(tablename) from pg_tables where schemaname = 'sqlir_store_ix'")
    return str([db.execute(f"select t::text from sqlir_store_ix.{table} t").fetchall() for table in tables])
