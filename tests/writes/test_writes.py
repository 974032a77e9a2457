"""The index equals its table after every kind of write, inside the writing transaction."""

import random

import psycopg
import pytest
from indexing import TABLE_D, R, call, create_index, found, problems, search, zipf_words
from oracle import Oracle, assert_ranking

from sqlir import lifecycle
from sqlir.compiler.layout import TUNING
from sqlir.database import connect
from sqlir.errors import SqlirError


@pytest.fixture
def d(db, url):
    db.execute(TABLE_D)
    create_index(url, analyzer="whitespace")
    return db


def assert_exact(db, query="red fox hen owl new"):
    oracle = Oracle({key: [body or ""] for key, body in db.execute("select id, body from d")})
    assert_ranking(call(db, "bm25", query), oracle.scores("bm25", query))
    stats = db.execute("select documents, tokens, terms from ix.stats").fetchone()
    assert stats == (oracle.N, oracle.dl.sum(), len(oracle.terms))


def count(db, table):
    return db.execute(f"select count(*) from ix.{table}").fetchone()[0]


def test_a_term_of_most_rows_scores_above_zero_and_nothing_pads_the_result(d):
    assert search(d, "red") == R
    assert search(d, "red", top=10) == R


def test_an_inserted_row_counts_like_one_that_was_built(db, url):
    db.execute(f"{TABLE_D} delete from d where id = 2")
    create_index(url)
    db.execute("insert into d values (2, 'red red hen')")
    assert search(db, "red") == R


def test_a_delete_moves_the_statistics_at_once(d):
    d.execute("delete from d where id = 3")
    assert search(d, "red") == [(2, 0.2373), (1, 0.1986)]


def test_updates_of_the_text_and_of_the_key(d):
    d.execute("update d set body = 'green frog' where id = 3")
    assert (found(d, "owl"), found(d, "frog")) == ([], [3])
    d.execute("update d set id = 30 where id = 3")
    assert found(d, "frog") == [30]


def test_an_update_that_changes_nothing_indexed_leaves_no_work(d):
    d.execute("update d set note = 'other'; update d set body = body, id = id")
    assert count(d, "_pending") == 0


def test_a_reused_key_has_no_ghost(d):
    d.execute("delete from d where id = 1; insert into d values (1, 'grey wolf')")
    assert (found(d, "fox"), found(d, "wolf")) == ([], [1])


WRITES = {
    "upsert": "insert into d values (1, 'new fox'), (7, 'new owl') on conflict (id) do update set body = excluded.body",
    "merge": """
        merge into d using (values (1, 'new'), (2, null), (8, 'red new')) v (id, body) on d.id = v.id
        when matched and v.body is null then delete
        when matched then update set body = v.body
        when not matched then insert values (v.id, v.body)""",
    "cascade": """
        create table parent (id int primary key); insert into parent values (1), (2), (3);
        alter table d add foreign key (id) references parent on delete cascade on update cascade;
        delete from parent where id = 1; update parent set id = 20 where id = 2""",
    "truncate": "truncate d",
    "truncate and insert": "truncate d; insert into d values (1, 'new hen')",
    "savepoint": """
        savepoint s; delete from d; insert into d select g, 'new' from generate_series(1, 500) g; rollback to s;
        insert into d values (4, 'new')""",
    "writable CTE": "with old as (delete from d where id < 3 returning *) insert into d select id + 10, body from old",
    "null and empty": "insert into d values (4, null), (5, ''), (6, ' '); update d set body = null where id = 1",
    "there and back": "update d set body = 'new' where id = 1; update d set body = 'red fox' where id = 1",
    "swapped texts": "update d set body = (select body from d o where o.id = 3 - d.id) where id < 3",
    "swapped deferred keys": """
        alter table d drop constraint d_pkey, add primary key (id) deferrable initially deferred;
        update d set id = 2 where body = 'red fox'; update d set id = 1 where body = 'red red hen'""",
    "deferred twins": """
        alter table d drop constraint d_pkey, add primary key (id) deferrable initially deferred;
        insert into d values (1, 'red fox', 'twin'); delete from d where id = 1 and note is null""",
    "rewriting trigger": """
        create function rewrite() returns trigger language plpgsql as
          $$ begin update d set body = body || ' new' where id = new.id; return null; end $$;
        create trigger a_rewrite after insert on d for each row execute function rewrite();
        insert into d select g, 'owl ' || g from generate_series(10, 400) g""",
    "added and dropped columns": """
        insert into d values (4, 'new'); alter table d drop note; insert into d values (5, 'new hen');
        alter table d add other int default 1; update d set body = 'owl' where id = 4""",
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_the_index_equals_the_table_after(d, url, write):
    with d.transaction():
        d.execute(write)
        assert_exact(d)
    assert problems(url) == []
    lifecycle.optimize(connect(url), "ix")
    assert_exact(d)
    assert (count(d, "_pending"), problems(url)) == (0, [])


def test_copy_of_more_rows_than_one_batch(d, url):
    with d.cursor().copy("copy d (id, body) from stdin") as copy:
        for key in range(10, 9000):
            copy.write_row((key, f"new w{key % 50}" + " red" * (key % 3)))
    assert_exact(d)
    assert (count(d, "_pending"), problems(url)) == (0, [])


def test_others_see_a_write_only_once_it_is_committed(d, url):
    with psycopg.connect(url, autocommit=True) as other:
        with d.transaction():
            d.execute("insert into d select g, 'red' from generate_series(10, 500) g")
            assert search(other, "red") == R
        assert len(search(other, "red")) == 493


def test_two_indexed_tables_in_one_transaction(d, url):
    d.execute("create table e (like d including all)")
    create_index(url, "other", "e")
    with d.transaction():
        d.execute("insert into e select * from d; delete from d where id = 3")
    assert (search(d, "red"), search(d, "red", index="other")) == ([(2, 0.2373), (1, 0.1986)], R)


def test_single_writes_merge_by_themselves(d, url):
    rng = random.Random(1)
    for key in range(10, 2000):
        d.execute("insert into d values (%s, %s)", [key, zipf_words(rng, 12)])
        if key % 3 == 0:
            d.execute("update d set body = %s where id = %s", [zipf_words(rng, 5), rng.randrange(key)])
        if key % 7 == 0:
            d.execute("delete from d where id = %s", [rng.randrange(key)])
    assert count(d, "_pending") < 350
    assert count(d, "_segments") <= 10
    assert_exact(d, "w1 w2 w30 w200")
    assert problems(url) == []


def test_lists_are_in_order_when_memory_is_short(db, url):
    db.execute("""
        create table d (id int primary key, body text);
        insert into d select n, repeat('w' || n % 700 || ' ', 1 + n % 3) || repeat('x ', n % 11) || 'y' || n % 900
        from generate_series(1, 5000) n""")
    create_index(url, analyzer="whitespace")
    db.execute("""
        set work_mem = 64; set enable_hashagg = off;
        delete from sqlir_store_ix.postings;
        insert into sqlir_store_ix.postings
        select l.* from sqlir_store_ix.segments s, sqlir_store_ix.invert_part(s, 0, 1) l
    """)
    lists = db.execute(
        "select l.once, l.repeated from sqlir_store_ix.segments s, sqlir_store_ix.lists_of(s.id) l"
        " where l.counted_df > 0"
    ).fetchall()
    assert len(lists) == 1601
    assert all(docs == sorted(docs) for pair in lists for docs in pair if docs)


@pytest.mark.parametrize("words", [1, 5000], ids=["short", "long"])
def test_one_row_is_indexed_alike_alone_and_among_others(db, url, words):
    db.execute("create table d (id int primary key, body text, tags text[])")
    create_index(url, fields=["body", "tags"], analyzer="german", stop_words=["rot"])
    row = ["Die roten Füchse, rot " * words, ["Eulen", None, "rot und grün"]]
    db.execute("insert into d values (1, %s, %s)", row)
    db.execute("insert into d select n, %s, %s from generate_series(2, 3) n", row)
    db.execute("insert into d values (4, null, null)")
    assert db.execute("select length from ix.documents order by id").fetchall() == [(2 * words + 2,)] * 3 + [(0,)]
    assert problems(url) == []


def test_large_rows_and_words_have_exact_counts(d, url):
    long_word = "x" * 10_000
    rows = [(4, "lorem ipsum dolor sit amet, " * 190_000), (5, "echo " * 70_000), (6, f"red {long_word}")]
    d.cursor().executemany("insert into d values (%s, %s)", rows)
    assert d.execute("select length from ix.documents where id > 3 order by id").fetchall() == [
        (950_000,),
        (70_000,),
        (2,),
    ]
    assert d.execute(
        "select id, tf from ix.postings where id in (4, 5) and term in ('echo', 'sit') order by id"
    ).fetchall() == [
        (4, 190_000),
        (5, 70_000),
    ]
    assert (found(d, long_word), found(d, long_word[1:])) == ([6], [])
    assert_exact(d, "echo sit red")


def test_stored_generated_columns_are_fields_and_filters(db, url):
    db.execute(f"""
        {TABLE_D}
        alter table d add twice text generated always as (body || ' ' || body) stored,
          add odd boolean generated always as (id % 2 = 1) stored""")
    create_index(url, fields=["twice"], filters=["odd"])
    db.execute("insert into d (id, body) values (5, 'red kite'); delete from d where id = 1")
    db.execute("update d set body = 'red owl' where id = 3")
    assert found(db, "red", filter={"odd": True}) == [3, 5]
    assert problems(url) == []


def test_a_virtual_column_is_refused_and_no_obstacle_beside_the_fields(db, url):
    if db.info.server_version < 180000:
        pytest.skip("virtual columns need PostgreSQL 18")
    db.execute(f"{TABLE_D} alter table d add twice text generated always as (body || ' ' || body)")
    for options in ({"fields": ["twice"]}, {"fields": ["head=left(twice, 9)"]}, {"filters": ["twice"]}):
        with pytest.raises(SqlirError, match='"twice" is virtual'):
            create_index(url, **options)
    create_index(url)
    db.execute("insert into d (id, body) values (5, 'red kite'); delete from d where id = 1")
    db.execute("update d set body = 'red owl' where id = 3")
    assert (found(db, "red"), problems(url)) == ([2, 3, 5], [])


def test_a_build_in_parts_stores_the_same_as_one_without(db, url):
    db.execute("""
        create table d (id int primary key, body text);
        insert into d select n, (select string_agg('w' || n * k % (k + 50), ' ') from generate_series(1, n % 500) k)
        from generate_series(1, 4500) n""")
    create_index(url, analyzer="whitespace")
    assert db.execute("select merge_cost from sqlir_store_ix.segments").fetchone()[0] > TUNING["parallel_cost"]
    stored = """
        select (select array_agg((term, df, cf) order by term)::text from ix._segments s, ix._lists_of(s.id)),
          (select array_agg((folded, words, terms, counts) order by last)::text from sqlir_store_ix.words),
          array(
            select (get_byte(n.max_tf, doc), get_byte(n.tf, doc), get_byte(n.tfidf, doc))::text
            from sqlir_store_ix.documents d, sqlir_store_ix.norms n, cast(d.id & 16777215 as int) doc
            order by d.key_1)"""
    in_parts = db.execute(stored).fetchone()
    assert problems(url) == []
    db.execute("set max_parallel_maintenance_workers = 0; select sqlir_store_ix.build()")
    assert db.execute(stored).fetchone() == in_parts
