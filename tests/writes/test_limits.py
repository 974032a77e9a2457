"""Input past a limit is refused at once, and size stays bounded under endless updates."""

import random
import statistics
import time

import psycopg
import pytest
from indexing import R, call, create_index, problems, search, zipf_words
from operating import optimize, own_server, prepared, session, value
from workload import FIELDS, fill, setting

from sqlir.compiler.runtime import RUNTIME
from sqlir.errors import SqlirError

_clone_options = prepared()

TOO_LONG = "insert into d values (4, repeat('a ', 1 << 24) || 'b')"


def test_a_row_past_the_limit_is_refused_by_its_key(db, url):
    refusal = r"the row \(4\) has 33554433 bytes of text, and the index \"\w+\" takes up to 33554432"
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=refusal):
        db.execute(TOO_LONG)
    assert search(db, "red") == R
    db.execute(f"select {RUNTIME}.drop_index('ix'); {TOO_LONG}")
    with pytest.raises(SqlirError, match=refusal):
        create_index(url)
    create_index(url, fields=["start=left(body, 1000)"])
    assert problems(url) == []


def test_too_many_fields_are_refused(url):
    with pytest.raises(SqlirError, match="33 fields: the limit is 32"):
        create_index(url, "wide", fields=[f"f{n}=body" for n in range(33)])


def test_a_value_too_large_for_a_btree_fails_its_own_write_and_no_later_merge(db, url):
    create_index(url, "scoped", scope="note")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded):
        db.execute("insert into d values (4, 'red', %s)", [random.Random(0).randbytes(1400).hex()])
    scope = random.Random(0).randbytes(1340).hex()
    db.execute("insert into d select n, 'red', %s from generate_series(10, 309) n", [scope])
    optimize(url, "scoped")
    assert len(search(db, "red", index="scoped", scope=scope)) == 300


def update_often(db, rows, updates, batch):
    """Yields after each round, which rewrites as many rows as there are."""
    rng = random.Random(0)
    for _ in range(updates // rows):
        for _ in range(rows // batch):
            db.execute(
                "update w set body = new.body from unnest(%s::int[], %s::text[]) new (id, body) where w.id = new.id",
                [rng.sample(range(rows), batch), [zipf_words(rng, 12, vocabulary=20_000) for _ in range(batch)]],
            )
        yield


def test_updates_leave_no_growing_trail(db, url):
    fill(db, 200)
    create_index(url, "busy", "w", FIELDS, analyzer="whitespace")
    sizes = """
        select sum(size), sum(merge_cost), count(*), (select count(*) from sqlir_store_busy.pending)
        from sqlir_store_busy.segments
    """
    rounds = [db.execute(sizes).fetchone() for _ in update_often(db, 200, 5000, batch=50)]
    documents, cost, segments, pending = map(max, *rounds)
    # Up to a level of flushes waits to be merged. Without merges there would be 5,000 documents, at a cost of 300,000.
    assert documents < 2000 and cost < 130_000 and segments < 20 and pending < 400


@pytest.mark.stress
def test_a_million_updates_of_the_same_rows():
    rows, updates, rng = 10_000, setting("UPDATES", 1_000_000), random.Random(1)
    queries = [zipf_words(rng, 3, vocabulary=20_000) for _ in range(50)]
    with own_server() as server, session(server.url()) as db:
        fill(db, rows)
        create_index(server.url(), table="w", fields=FIELDS, analyzer="whitespace")
        start, samples = time.monotonic(), []
        for _ in update_often(db, rows, updates, batch=5):
            began = time.perf_counter()
            for query in queries:
                call(db, "bm25", query, top=10)
            milliseconds = (time.perf_counter() - began) * 1000 / len(queries)
            samples.append((value(db, "select bytes from sqlir.status") / 1e6, milliseconds))
        seconds = time.monotonic() - start
        assert problems(server.url()) == []
    print(f"{updates:,} updates of {rows:,} rows in {seconds:.0f} s, under default autovacuum")
    step = max(len(samples) // 5, 1)
    for end in range(step, len(samples) + 1, step):
        sizes, times = zip(*samples[end - step : end], strict=True)
        print(f"up to {end * rows:,}: {max(sizes):.0f} MB at most, top 10 in {statistics.median(times):.2f} ms")
    # Autovacuum comes once a minute, and the size levels off after its first few visits.
    if seconds > 300:
        assert samples[-1][0] < 1.5 * samples[len(samples) // 2][0]
