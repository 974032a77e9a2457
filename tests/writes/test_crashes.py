"""The server or the client dies amid writes, merges, builds and upgrades."""

import os
import random
import subprocess
import sys
import time
from collections import Counter

import psycopg
import pytest
from checkout import ROOT
from indexing import create_index, problems
from operating import health, make_outdated, own_server, session, value, wait_until
from workload import FIELDS, Workload, assert_snapshot, fill, setting

from sqlir import lifecycle
from sqlir.database import connect

COMMANDS = [
    ["create", "extra", "--table=w", "--field=body"],
    ["rebuild", "ix"],
    ["install"],
    ["optimize", "ix"],
]
ROWS = 3000


def start(url, command):
    """The command in a process of its own, once it has connected."""
    environment = os.environ | {"SQLIR_URL": url, "PGAPPNAME": "victim"}
    process = subprocess.Popen(
        [sys.executable, "-m", "sqlir", *command],
        cwd=ROOT,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    with session(url) as db:
        wait_until(lambda: is_connected(db) or process.poll() is not None)
    return process


def is_connected(db):
    return value(db, "select count(*) > 0 from pg_stat_activity where application_name = 'victim'")


def crash_often(kills):
    rng, struck = random.Random(6), Counter()
    # A kill comes at a random part of this time, which shrinks when the command ends first and grows when it does not.
    seconds = {command[0]: 1.0 for command in COMMANDS}
    with own_server() as server:
        with session(url := server.url()) as db:
            fill(db, ROWS)
        create_index(url, table="w", fields=FIELDS, analyzer="whitespace")
        for round in range(kills):
            command, victim = COMMANDS[round % 4], ["server", "client"][(round + round // 4) % 2]
            if command == ["install"]:
                with session(url) as db:
                    make_outdated(db)
                    db.execute("update sqlir.installation set checksum = 'old'")
            workload = Workload(url, seed=round)
            workload.add_writers(2, ROWS)
            workload.tolerated = (psycopg.OperationalError,) if victim == "server" else ()
            with start(url, command) as client, workload.running():
                time.sleep(rng.random() * seconds[command[0]])
                workload.wait(0, transactions=1)
                was_running = client.poll() is None
                assert was_running or client.returncode == 0, client.stderr.read()
                (server if victim == "server" else client).kill()
            seconds[command[0]] *= 1.15 if was_running else 0.6
            struck[f"{victim} {'amid' if was_running else 'after'} {command[0]}"] += 1
            server.start()
            assert_survived(url, workload, rng)
    print(f"{kills} kills, each amid writes: {dict(sorted(struck.items()))}")


def assert_survived(url, workload, rng):
    with session(url) as db:
        wait_until(lambda: not is_connected(db))
        workload.assert_nothing_is_lost(db)
        assert problems(url) == []
        assert_snapshot(db, rng)
        if value(db, "select to_regnamespace('extra')"):
            if "its build has not finished" in health(db, "extra"):
                create_index(url, "extra", "w")
            assert problems(url, "extra") == []
            with connect(url).begin() as connection:
                lifecycle.drop(connection, "extra")
        assert value(db, "select count(*) from pg_trigger where tgname like 'sqlir_extra%'") == 0


def test_a_few_crashes():
    crash_often(3)


@pytest.mark.stress
def test_many_crashes():
    crash_often(setting("KILLS", 100))
