"""Snippets against ts_headline, suggestions against a search, prefixes against GIN, typos against pg_trgm, synonyms."""

import itertools
import random
import re
import string
from typing import Any

import psycopg

from bench.harness import Bench
from bench.systems import GIN, SQLIR
from bench.timing import Action, compare, statement
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field
from sqlir.lifecycle import create

Connection = psycopg.Connection[Any]


def run(bench: Bench) -> None:
    database = bench.copy(SQLIR)
    db = database.db
    rng = random.Random(1)
    words = [word for query in bench.queries["short"] for word in re.findall("[a-z]{4,}", query)]
    words = rng.sample(words, len(bench.queries["short"]))
    snippets(db, database.url, bench.queries["web"])
    suggestions(db, words)
    prefixes(bench, words)
    typos(db, words, rng)
    synonyms(bench, db, words)
    bench.drop(database)


def snippets(db: Connection, url: str, queries: list[str]) -> None:
    """Both systems get the ten best rows of each query: passages, and pages of 30 passages."""
    db.execute("create table pages (id int primary key, body text)")
    db.execute("insert into pages select id / 30, string_agg(body, ' ') from docs where id < 60000 group by 1")
    create(connect(url), Request("pages_ix", "pages", [Field("body")]))
    queries = [" ".join(re.findall("[a-z0-9]+", query)) for query in queries]

    def on_hits(index: str, sql: str, forms: dict[str, str]) -> Action:
        best = f"select array(select id from {index}.bm25(%s, top => 10))"
        hits = {query: db.execute(best, [query]).fetchall()[0][0] for query in queries}
        return lambda query: db.execute(sql, {"q": forms[query], "ids": hits[query]}, prepare=True).fetchall()

    for title, index, table in [("passages", "ix", "docs"), ("pages", "pages_ix", "pages")]:
        ours = f"select {index}.snippet(id, %(q)s) from unnest(%(ids)s::int[]) id"
        theirs = (
            f"select ts_headline('english', body, q) from {table}, websearch_to_tsquery('english', %(q)s) q"
            " where id = any (%(ids)s::int[])"
        )
        systems = {
            "sqlir": on_hits(index, ours, {query: query for query in queries}),
            "ts_headline": on_hits(index, theirs, {query: query.replace(" ", " or ") for query in queries}),
        }
        compare(f"Ten snippets of {title}", systems, {"web": queries})


def suggestions(db: Connection, words: list[str]) -> None:
    def complete(letters: int) -> Action:
        return lambda word: db.execute("select * from ix.suggest(%s)", [word[:letters]], prepare=True).fetchall()

    systems: dict[str, Action | list[Action]] = {"search": statement(db, "select * from ix.bm25(%(q)s, top => 10)")}
    systems |= {f"suggest, {letters} typed": complete(letters) for letters in (1, 2, 4)}
    compare("Suggestions beside a one-word search", systems, {"words": words})


def prefixes(bench: Bench, words: list[str]) -> None:
    """GIN matches the start of a stem, and sqlir that of a word as written, so they find nearly the same rows."""
    tsquery = "to_tsquery('simple', %(q)s || ':*')"
    rankings = {
        SQLIR: "select * from ix.bm25(%(q)s || '*', top => 10)",
        GIN: f"select id, ts_rank(v, {tsquery}) from docs where v @@ {tsquery} order by 2 desc limit 10",
    }
    systems = {system: statement(bench.indexed(system).db, sql) for system, sql in rankings.items()}
    compare("Top 10 of a prefix", systems, {"4 letters": [word[:4] for word in words]})


def typos(db: Connection, words: list[str], rng: random.Random) -> None:
    systems = {
        "did_you_mean": statement(db, "select ix.did_you_mean(%(q)s)"),
        "within 1 edit": statement(db, "select * from ix._near_words(true, %(q)s, 1)"),
        "within 2 edits": statement(db, "select * from ix._near_words(true, %(q)s, 2)"),
        "top 10 of word~1": statement(db, "select * from ix.bm25(%(q)s || '~1', top => 10)"),
        "top 10 of word~2": statement(db, "select * from ix.bm25(%(q)s || '~2', top => 10)"),
    }
    if db.execute("select from pg_available_extensions where name = 'pg_trgm'").rowcount:
        db.execute("create extension pg_trgm")
        db.execute(f"create table words as select distinct word from ix._words_between(true, '!', {RUNTIME}.past(''))")
        db.execute("create index on words using gin (word gin_trgm_ops); analyze words")
        similar = "select word from words where word %% %(q)s order by word <-> %(q)s limit 10"
        systems = {"pg_trgm": statement(db, similar)} | systems
    else:
        print("\nThis server lacks pg_trgm: run `--only searchbox --stock` on one that has it.")

    def mistyped(word: str) -> str:
        place = rng.randrange(len(word))
        return word[:place] + rng.choice(string.ascii_lowercase) + word[place + 1 :]

    short, long = ([mistyped(word) for word in words if (len(word) > 5) == is_long] for is_long in (False, True))
    compare("Typos", systems, {"4 or 5 letters": short, "longer": long})


def synonyms(bench: Bench, db: Connection, words: list[str]) -> None:
    """The pairs begin with the queries' words but never apply, so that both searches do the same work besides."""
    pairs = [(f"{word} zq{n}", f"qz{n}") for n, word in zip(range(10_000), itertools.cycle(words))]
    db.cursor().executemany("insert into ix.synonyms values (%s, %s)", pairs)
    search = "select * from ix.bm25(%(q)s, top => 10)"
    systems = {"none": statement(bench.indexed(SQLIR).db, search), "10,000": statement(db, search)}
    compare("Top 10 with synonyms", systems, {"web": bench.queries["web"]})
