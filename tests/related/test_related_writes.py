"""Writes to any table keep an index with related fields exact, and no writer waits or fails on its account."""

import contextlib
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from blog import assert_as_flat, index_flat_copy, marks, prepared_blog
from indexing import call, found, problems
from operating import health, optimize, session, value
from uses import answers, searches

from sqlir import lifecycle
from sqlir.database import connect

_clone_options = prepared_blog()

LEVELS = ["read committed", "repeatable read", "serializable"]
WORDS = ["red", "fox", "Owls", "running", "the", "Wi-Fi", "farm", "eggs", "ada", "storm"]
QUERIES = ["red fox", "owl", '"farm eggs"', "author:ada -storm", "ru*", "wifi tags:red"]


def random_write(rng):
    text = rng.choice(["null", *[f"'{' '.join(rng.choices(WORDS, k=rng.randint(0, 4)))}'"] * 8])
    a, b = rng.randint(1, 6), rng.randint(1, 6)
    post, other = rng.randint(1, 25), rng.randint(1, 25)
    author = f"(select id from authors where id = {a})"
    return rng.choice(
        [
            f"insert into authors values ({a}, {text}) on conflict (id) do update set name = excluded.name",
            f"insert into tags values ({a}, {text}) on conflict (id) do update set label = excluded.label",
            f"insert into posts select g, {text}, 2020, {author} from generate_series({post}, {post} + 2) g on conflict do nothing",  # noqa: E501
            f"insert into post_tags select id, {a} from posts where id % 4 = {b} % 4 on conflict do nothing",
            f"insert into comments values ({rng.randint(1, 60)}, {post}, {text})",
            f"insert into comments select {rng.randint(1, 60)}, id, {text} from posts where id >= {post} limit 1",
            f"update posts set author_id = {author} where id = {post}",
            f"update posts set title = {text}, year = 2019 + {a} % 2 where id = {post}",
            f"update posts set id = {other} where id = {post}",
            f"update {rng.choice(['authors', 'tags'])} set id = {b} where id = {a}",
            f"update comments set post_id = {other} where id % 5 = {a}",
            f"update comments set body = {text} where post_id = {post}",
            f"update post_tags set tag_id = {b} where post_id = {post} and tag_id = {a}",
            f"delete from post_tags where post_id = {post}",
            f"delete from {rng.choice(['authors', 'tags', 'comments', 'posts'])} where id = {a}",
        ]
    )


def test_a_row_is_found_by_the_words_of_all_its_tables(db):
    assert found(db, "fox lovelace wild lazy", operator="and") == [1]
    assert found(db, "tags:farm author:ada", operator="and") == [3]
    assert found(db, '"lazy dogs"') == [1]
    assert found(db, '"dogs quick"') == [], "each comment is a value of its own"
    assert "<mark>eggs</mark>" in value(db, "select ix.snippet(2, 'eggs')")


@pytest.mark.parametrize("level", LEVELS)
def test_random_writes_give_the_answers_of_a_flat_table(db, url, level):
    rng = random.Random(LEVELS.index(level))
    index_flat_copy(db, url)
    for round in range(6):
        for _ in range(12):
            with db.transaction():
                db.execute(f"set transaction isolation level {level}")
                for _ in range(rng.randint(1, 4)):
                    with contextlib.suppress(psycopg.IntegrityError), db.transaction():
                        db.execute(random_write(rng))
        assert (marks(db) == 0) == (level == "read committed")
        with db.transaction(force_rollback=round % 2 == 0):
            db.execute("update authors set name = name || ' storm'; delete from comments where id % 3 = 0")
            assert_as_flat(db, rng.sample(QUERIES, 2))
        assert problems(url) == []
        if round % 3 == 1:
            optimize(url)
            assert marks(db) == 0


def test_every_function_reads_marked_rows_as_a_flat_table_s(db, url):
    db.execute("alter table posts add kind text default 'a'")
    db.execute("begin isolation level serializable; update comments set body = 'red secret' where id > 1; commit")
    index_flat_copy(db, url)
    db.execute("alter table copies add kind text default 'a'")
    uses = [use for use in searches(db, "ix") if "is_good" not in use]
    ours, flat = answers(url, uses), answers(url, [use.replace("ix.", "flat.") for use in uses])
    assert marks(db) > 0
    assert sum(isinstance(rows, list) and rows != [] for rows in ours.values()) > len(uses) / 2
    for use, rows, flat_rows in zip(uses, ours.values(), flat.values(), strict=True):
        assert rows == flat_rows or rows[:5] == flat_rows[:5] == "22023", use


@pytest.mark.parametrize("tables", ["comments", "post_tags", "tags cascade", "authors cascade", "posts cascade"])
def test_truncate(db, url, tables):
    query = "lazy farm ada cat"
    left = {"comments": [1, 2, 3, 4], "post_tags": [1, 3, 4], "tags cascade": [1, 3, 4]}.get(tables, [])
    with db.transaction():
        db.execute(f"truncate {tables}")
        assert found(db, query) == left
        assert found(db, "lazy") == ([1] if "tags" in tables else [])
    assert found(db, query) == left
    assert marks(db) == 0
    assert problems(url) == []


RACES = {
    "a new post": (
        "update authors set name = 'zed' where id = 2",
        "insert into posts values (9, 'new', 2020, 2)",
        [2, 9],
    ),
    "a new link": ("update tags set label = 'zed' where id = 2", "insert into post_tags values (4, 2)", [2, 3, 4]),
    "a lost link": ("update tags set label = 'zed' where id = 2", "delete from post_tags where post_id = 3", [2]),
    "two comments": ("insert into comments values (8, 4, 'zed')", "insert into comments values (9, 4, 'zed')", [4]),
    "post and comment": (
        "update posts set title = 'zed' where id = 1",
        "update comments set post_id = 4 where id = 1",
        [1],
    ),
}


@pytest.mark.parametrize("race", RACES)
def test_overlapping_writers_neither_wait_nor_lose_anything(db, url, race):
    *writes, expected = RACES[race]
    db.execute("create schema kept")
    tables = ["authors", "posts", "tags", "post_tags", "comments"]
    for table in tables:
        db.execute(f"create table kept.{table} as table {table}")
    with session(url) as one, session(url) as two:
        # SET CONSTRAINTS has a writer index its rows early, and keep the turn while the other commits.
        for level, order, is_early in itertools.product(LEVELS, [(one, two), (two, one)], [False, True]):
            for writer, write in zip((one, two), writes, strict=True):
                writer.execute(f"begin isolation level {level}; set local lock_timeout = '1s'; {write}")
            if is_early:
                order[1].execute("set constraints all immediate")
            for writer in order:
                writer.execute("commit")
            assert found(db, "zed") == expected
            db.execute("call ix.maintain()")
            assert (found(db, "zed"), marks(db), value(db, "select count(*) from sqlir_store_ix.check()")) == (
                expected,
                0,
                0,
            )
            db.execute(";".join(f"delete from {table}" for table in tables))
            db.execute(";".join(f"insert into {table} table kept.{table}" for table in tables))


def test_many_writers_beside_upkeep_and_a_rebuild(db, url):
    def write(seed):
        rng = random.Random(seed)
        with session(url) as writer:
            writer.add_notice_handler(lambda notice: notices.append(notice.message_primary))
            for _ in range(80):
                # These come from the tables' own rows and keys.
                own = psycopg.IntegrityError, psycopg.errors.SerializationFailure, psycopg.errors.DeadlockDetected
                try:
                    with writer.transaction():
                        writer.execute(f"set transaction isolation level {rng.choice(LEVELS[:1] * 3 + LEVELS)}")
                        writer.execute(random_write(rng))
                except own as error:
                    assert "sqlir" not in f"{error} {error.diag.context}"

    notices = []
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, seed) for seed in range(3)]
        lifecycle.rebuild(connect(url), "ix")
        while not all(writer.done() for writer in writers):
            assert db.execute("select * from sqlir_store_ix.check()").fetchall() == []
            db.execute("call ix.maintain()")
        for writer in writers:
            writer.result()
    assert notices == []
    index_flat_copy(db, url)
    assert_as_flat(db, QUERIES)
    assert problems(url) == []


def test_a_write_touches_only_the_rows_whose_text_it_changes(db, url):
    db.execute("insert into authors values (3, 'Grace Hopper')")
    db.execute("insert into posts select g, 'post', 2020, 3 from generate_series(10, 3009) g")
    assert marks(db) == 0, "a writer indexes all that it has marked"
    db.execute("analyze")

    def entries_and_reads(write):
        read = "select seq_tup_read + idx_tup_fetch from pg_stat_xact_user_tables where relname = 'posts'"
        added = "select n_tup_ins from pg_stat_xact_user_tables where relid = 'sqlir_store_ix.pending'::regclass"
        with db.transaction():
            before = value(db, added), value(db, read)
            db.execute(f"{write}; set constraints all immediate")
            return value(db, added) - before[0], value(db, read) - before[1]

    assert entries_and_reads("update authors set visits = visits + 1, name = name") == (0, 0)
    entries, reads = entries_and_reads("update authors set name = 'Ada King' where id = 1")
    assert entries == 4
    assert reads < 20
    assert entries_and_reads("update authors set name = 'Admiral' where id = 3")[0] == 6000
    assert (call(db, "count", "admiral"), marks(db), problems(url)) == ([(3000,)], 0, [])


def test_the_status_tells_of_marks_that_wait_for_maintain(db):
    db.execute("insert into posts select g, 'post', 2020, 1 from generate_series(10, 400) g")
    db.execute("begin isolation level serializable; update authors set name = 'zed'; commit")
    assert "sqlir maintain" in health(db)
    db.execute("call ix.maintain()")
    assert health(db) == "ok"


def test_a_replica_s_writes_count(db, admin_url):
    with session(admin_url) as replica:
        replica.execute("set session_replication_role = replica")
        replica.execute("update tags set label = 'zed' where id = 1; insert into post_tags values (4, 1)")
        replica.execute("delete from post_tags where post_id = 1; update posts set title = 'zed' where id = 2")
    assert found(db, "zed") == [2, 3, 4]
