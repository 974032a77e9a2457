"""A cosine top-k trusts floors of the norms. They must hold through whatever moves the idfs."""

import random

import numpy as np
import pytest
from indexing import call, create_index, zipf_words
from oracle import Oracle
from work import meter

from sqlir import lifecycle
from sqlir.compiler.layout import CONSTANTS
from sqlir.database import connect

LEVELS = CONSTANTS["norm_levels"]


def insert(db, bodies):
    db.execute("insert into d (body) select unnest(%s::text[])", [bodies])


def tightness(db):
    """Checks every stored row's floors and some rankings. Gives the median share of its norm that a floor is."""
    oracle = Oracle({key: (body,) for key, body in db.execute("table d")})
    stored = db.execute("""
        select d.key_1, get_byte(n.max_tf, doc), get_byte(n.tf, doc), get_byte(n.tfidf, doc)
        from sqlir_store_ix.documents d join sqlir_store_ix.norms n on n.segment = d.id >> 24,
          cast(d.id & 16777215 as int) doc
        where d.key_1 in (select id from d)
    """).fetchall()
    (ratio,) = db.execute("select coalesce(ix._norm_ratio(true, count(*), 'infinity'), 0) from d").fetchone()
    keys, max_tf, tf_level, tfidf_level = np.array(stored, dtype=int).T
    tf = oracle.tf[np.searchsorted(oracle.keys, keys)]
    assert (tf.max(1) <= 2 ** (max_tf / LEVELS) + 1e-9)[tf_level + tfidf_level > 0].all()
    for level, scale, vectors in ((tf_level, 1, tf), (tfidf_level, ratio, tf * np.log(oracle.N / oracle.df))):
        shares = scale * (level > 0) * 2 ** ((level + max_tf) / LEVELS - 2) / np.linalg.norm(vectors, axis=1)
        assert shares.max() <= 1
    for query in ("w50 w90 w7", "w3 w1 w400 w12*", "w700"):
        assert call(db, "tfidf", query, top=5) == call(db, "tfidf", query)[:5]
    return np.median(shares)


def test_floors_hold_through_writes_and_optimize_tightens_them(db, url):
    rng = random.Random(1)

    def rows(count, start=""):
        return [start + zipf_words(rng, rng.choice([6, 12]), 800) for _ in range(count)]

    db.execute("create table d (id serial primary key, body text)")
    insert(db, [*rows(1400), *["w700"] * 3, "w50 " * 2000, "w90 w7 " * 300])
    create_index(url, analyzer="whitespace")
    assert tightness(db) > 0.95

    insert(db, rows(100, "w700 "))  # A rare term becomes common: pending, then in a segment.
    tightness(db)
    insert(db, rows(200, "w700 w90 "))
    assert tightness(db) < 0.5
    db.execute("delete from d where id between 1 and 100")  # N falls.
    tightness(db)
    db.execute("delete from d where id between 101 and 300")
    tightness(db)
    insert(db, rows(3500, "w3 "))  # Far more rows, which lack that term, and which no survey has seen.
    tightness(db)
    lifecycle.optimize(connect(url), "ix")
    assert tightness(db) > 0.8
    insert(db, rows(300, "w700 w600 "))
    tightness(db)
    db.execute("delete from sqlir_store_ix.surveys")  # As when a writer has merged it.
    assert tightness(db) == 0
    lifecycle.optimize(connect(url), "ix")
    assert tightness(db) > 0.95


@pytest.fixture
def grown(db, url):
    """Large and small segments, deletions and entries, as writers leave them, with no survey."""
    rng = random.Random(2)
    db.execute("create table d (id serial primary key, body text)")

    def add(count):
        insert(db, [zipf_words(rng, rng.choice([3, 8, 20]), 3000) for _ in range(count)])

    add(2500)
    create_index(url, analyzer="whitespace")
    db.execute("delete from d where id % 9 = 0")
    for count in (300, 300, 300, 20):
        add(count)
    db.execute("delete from d where id % 200 = 1")
    db.execute("delete from sqlir_store_ix.surveys; delete from sqlir_store_ix.norms")
    return Oracle({key: (body,) for key, body in db.execute("table d")})


@pytest.mark.parametrize("weighting", ["tf", "tfidf"])
def test_cosines_without_a_survey_are_exact(db, grown, weighting):
    for query in ("w1", "w2 w40", "w5 w9 w700", "w2999 w3"):
        ranking = call(db, "tfidf", query, weighting=weighting)
        assert dict(ranking) == pytest.approx(grown.scores("tfidf", query, weighting=weighting))
        for top in (1, 10, 100):
            assert call(db, "tfidf", query, weighting=weighting, top=top) == ranking[:top]


def test_most_matches_are_ruled_out_without_their_norms(cluster, db, grown):
    with meter(cluster, db) as work:
        best, everything = work("tfidf", "w2 w40", top=3), work("tfidf", "w2 w40")
        assert best.calls["least_weight"] == 1 and best.rows < 0.7 * everything.rows
        assert work("tfidf", "w2 w40", top=3, weighting="tf").calls["_counted_dfs"] == 0


def test_dfs_are_the_same_from_look_ups_and_from_whole_segments(db, grown):
    dfs = """
        select c.dfs from ix._buffered_dfs(true) b,
          ix._dfs_of(array(select id from sqlir_store_ix.segments), b.dfs, %s) c
    """
    for terms in (["w1", "w40", "w700"], list(grown.terms)):
        assert db.execute(dfs, [terms]).fetchone() == ({term: grown.df[grown.terms[term]] for term in terms},)
    assert db.execute("select terms from ix.stats").fetchone() == (len(grown.terms),)
    (most,) = db.execute("select df from ix._most_df(array(select id from sqlir_store_ix.segments))").fetchone()
    assert grown.df.max() <= most < 1.5 * grown.df.max()

    def probes(terms):
        scans = "select pg_stat_get_xact_numscans('sqlir_store_ix.buckets_pkey'::regclass)"
        with db.transaction():
            (before,) = db.execute(scans).fetchone()
            db.execute(dfs, [terms])
            return db.execute(scans).fetchone()[0] - before

    assert probes(list(grown.terms)) < probes(["w1", "w40", "w700"])


def test_floors_hold_if_more_terms_are_new_than_are_looked_up(db, url):
    rng = random.Random(3)
    db.execute("create table d (id serial primary key, body text)")
    insert(db, [f"{zipf_words(rng, 6, 800)} r{n}" for n in range(2500)])
    create_index(url, analyzer="whitespace")
    insert(db, [" ".join(f"r{(n * 50 + i) % 2500}" for i in range(50)) for n in range(300)])
    assert tightness(db) > 0.6


@pytest.mark.parametrize("query", ["wifi", "Wi-Fi", "the", "sol*"])
@pytest.mark.parametrize("weighting", ["tf", "tfidf"])
def test_a_cosine_is_at_most_1_and_its_shares_add_up(db, url, query, weighting):
    db.execute("create table d (id serial primary key, body text)")
    bodies = ["Wi-Fi", "wi fi", "wi fi router", "the the the fi", "solar solid", "wi fi cable"]
    db.execute("insert into d (body) select unnest(%s::text[])", [bodies])
    create_index(url)
    hits = call(db, "tfidf", query, weighting=weighting)
    assert 0 < hits[0][1] <= 1
    for key, score in hits:
        shares = "select sum(share) from ix.explain(%s::int, %s, 'tfidf', weighting => %s)"
        assert db.execute(shares, [key, query, weighting]).fetchone() == (pytest.approx(score),)
