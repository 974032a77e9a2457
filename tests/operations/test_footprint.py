"""What each further index costs a database and a connection. A pool over many tenants' schemas pays it for each."""

import random

import psycopg
from indexing import call, create_index, zipf_words

MOST_FUNCTION_BYTES = 270_000
MOST_CONNECTION_BYTES = 2_600_000


def test_the_functions_of_an_index_stay_small(db, url):
    db.execute("create table d (id int primary key, body text)")
    create_index(url)
    (size,) = db.execute("""
        select sum(octet_length(prosrc)) from pg_proc
        where pronamespace in ('ix'::regnamespace, 'sqlir_store_ix'::regnamespace)""").fetchone()
    assert size < MOST_FUNCTION_BYTES


def test_searching_a_further_index_adds_little_to_a_connection(db, url, admin_url):
    rng = random.Random(1)
    db.execute("create table d (id int primary key, body text)")
    bodies = [zipf_words(rng, 8, 300) for _ in range(3000)]
    db.execute("insert into d select n, body from unnest(%s::text[]) with ordinality t (body, n)", [bodies])
    queries = [zipf_words(rng, words, 300) for words in (1, 2, 3, 5, 9, 14) * 3]
    for index in ("first", "second"):
        create_index(url, index, analyzer="whitespace")
    used = []
    with psycopg.connect(admin_url, autocommit=True, prepare_threshold=None) as searcher:
        for index in ("first", "second"):
            for query in queries:
                assert call(searcher, "bm25", query, index, top=10)
            used += searcher.execute("select sum(total_bytes) from pg_backend_memory_contexts").fetchone()
    assert used[1] - used[0] < MOST_CONNECTION_BYTES
