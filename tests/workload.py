"""Writers, readers and maintenance at once, on the table `w` and its index `ix`."""

import contextlib
import os
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from indexing import zipf_row, zipf_words
from operating import session
from oracle import Oracle, assert_ranking

FIELDS = ["title", "body"]
TABLE = "create table w (id int primary key, title text, body text)"
PARTITIONED_TABLE = f"{TABLE} partition by hash (id);" + "".join(
    f"create table w_{n} partition of w for values with (modulus 3, remainder {n});" for n in range(3)
)

_UPSERT = """
    insert into w select * from unnest(%s::int[], %s::text[], %s::text[])
    on conflict (id) do update set title = excluded.title, body = excluded.body
    returning id, tableoid::regclass::text, ctid::text
"""
_ROWS_AND_RANKING = """
    select (select json_agg(json_build_array(id, title, body)) from w),
      (select json_agg(json_build_array(id, score)) from ix.{model}(%(query)s)),
      (select json_agg(json_build_array(id, score)) from ix.{model}(%(query)s, top => 10))
"""
_LONGEST_WAIT = """
    select coalesce(extract(epoch from max(clock_timestamp() - l.waitstart))::float8, 0)
    from pg_locks l join pg_stat_activity a using (pid)
    where not l.granted and a.datname = current_database() and a.query ~ '^\\s*(insert into|delete from) w'
"""


def setting(name, default):
    """A stress test's size, from SQLIR_STRESS_<NAME>."""
    return int(os.environ.get(f"SQLIR_STRESS_{name}", default))


def fill(db, rows, table=TABLE):
    rng = random.Random(0)
    db.execute(table)
    with db.cursor().copy("copy w from stdin") as copy:
        for id in range(rows):
            copy.write_row((id, *zipf_row(rng)))


def assert_snapshot(db, rng):
    """One statement has one snapshot, at every isolation level."""
    model, query = rng.choice(["bm25", "bm25", "lm_dirichlet"]), zipf_words(rng, 3)
    rows, ranking, best = db.execute(_ROWS_AND_RANKING.format(model=model), {"query": query}).fetchone()
    ranking, best = ([tuple(hit) for hit in hits or []] for hits in (ranking, best))
    assert_ranking(ranking, Oracle({id: texts for id, *texts in rows}).scores(model, query))
    assert [score for _, score in best] == pytest.approx([score for _, score in ranking[:10]])


class Workload:
    """Runs steps in loops, each on a thread and a connection of its own. Any error ends all, and fails the test."""

    def __init__(self, url, level="read committed", seed=0):
        self.url, self.level, self.seed = url, level, seed
        self.counts = Counter()
        self.slowest_write = self.longest_wait = 0
        self.committed = {}  # What the server has acknowledged for each key: its texts, or None once it is deleted.
        self.tolerated = ()  # Errors that only end their loop.
        self._steps = []
        self._stop = threading.Event()

    def add(self, kind, step):
        self._steps.append((kind, step))

    def add_writers(self, count, keys, reads=False):
        """No two writers share a row."""
        for n in range(count):
            self.add("transactions", lambda db, rng, own=range(n, keys, count): self._write(db, rng, own, reads))

    def add_readers(self, count):
        for _ in range(count):
            self.add("snapshots", self._read)

    def add_lock_watcher(self):
        def look(db, _):
            self.longest_wait = max(self.longest_wait, db.execute(_LONGEST_WAIT).fetchone()[0])
            time.sleep(0.01)

        self.add("looks at the locks", look)

    def wait(self, seconds, **at_least):
        """Until the time is up, and so many steps of each kind are done."""
        self._stop.wait(seconds)
        while any(self.counts[kind] < count for kind, count in at_least.items()) and not self._stop.wait(0.02):
            pass

    @contextlib.contextmanager
    def running(self):
        # A thread that computes the oracle would hold up each round trip of the others for 5 ms.
        interval = sys.getswitchinterval()
        sys.setswitchinterval(0.0002)
        with ThreadPoolExecutor(len(self._steps)) as pool:
            loops = [pool.submit(self._loop, n, *step) for n, step in enumerate(self._steps)]
            try:
                yield self
            finally:
                self._stop.set()
                sys.setswitchinterval(interval)
        for loop in loops:
            loop.result()

    def _loop(self, number, kind, step):
        rng = random.Random(f"{self.seed} {number}")
        try:
            with contextlib.suppress(*self.tolerated), session(self.url) as db:
                db.execute(f"set default_transaction_isolation = '{self.level}'")
                # A fault in a writer's upkeep is only a warning.
                notices = []
                db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
                while not self._stop.is_set():
                    step(db, rng)
                    assert not [notice for notice in notices if "put off its upkeep" in notice]
                    self.counts[kind] += 1
        except BaseException:
            self._stop.set()
            raise

    def _read(self, db, rng):
        with db.transaction():
            db.execute("set transaction read only")
            assert_snapshot(db, rng)
            assert_snapshot(db, rng)

    def _write(self, db, rng, own, reads):
        """It finds rows only by conflict and by address, so the table itself causes no serialization failure."""
        start, changes, is_undone = time.monotonic(), {}, rng.random() < 0.1
        with db.transaction(force_rollback=is_undone):
            db.execute("set local enable_seqscan = off")
            for _ in range(rng.randint(1, 3)):
                rows = {id: zipf_row(rng) for id in rng.sample(own, rng.choice([1, 1, 1, 2, 20]))}
                columns = [list(rows), *map(list, zip(*rows.values(), strict=True))]
                id, table, address = db.execute(_UPSERT, columns).fetchone()
                if rng.random() < 0.3:
                    db.execute(f"delete from {table} where ctid = %s::tid", [address])
                    rows[id] = None
                changes |= rows
            if reads and rng.random() < 0.01:
                assert_snapshot(db, rng)
            if not is_undone:
                for id in changes:  # In doubt, until the server answers.
                    self.committed.pop(id, None)
        if not is_undone:
            self.committed |= changes
        self.slowest_write = max(self.slowest_write, time.monotonic() - start)

    def assert_nothing_is_lost(self, db):
        stored = {id: tuple(texts) for id, *texts in db.execute("select id, title, body from w")}
        assert {id: stored.get(id) for id in self.committed} == self.committed
