"""How each system indexes the table `docs (id, source, body)` and asks it for a ranking."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import psycopg

from sqlir import lifecycle
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field

SQLIR, GIN, PG_SEARCH, PG_TEXTSEARCH = "sqlir", "GIN + ts_rank", "pg_search", "pg_textsearch"

ANY_WORD = "replace(plainto_tsquery('english', %(q)s)::text, '&', '|')::tsquery"

# Starting parallel workers takes several times as long as most of its searches do.
PG_SEARCH_SESSION = "set max_parallel_workers_per_gather = 0"


@dataclass(frozen=True)
class System:
    build: Callable[[str], object]  # takes the database's URL
    ranking: str  # of the rows with any word of %(q)s; {top} is a number, or null for all


def _script(sql: str) -> Callable[[str], object]:
    def run(url: str) -> None:
        db: psycopg.Connection[Any]
        with psycopg.connect(url, autocommit=True) as db:
            db.execute(sql)

    return run


SYSTEMS = {
    SQLIR: System(
        lambda url: lifecycle.create(connect(url), Request("ix", "docs", [Field("body")])),
        "select id, score from ix.bm25(%(q)s, top => {top})",
    ),
    GIN: System(
        _script("""
            alter table docs add v tsvector generated always as (to_tsvector('english', body)) stored;
            create index docs_gin on docs using gin (v)"""),
        f"select id, ts_rank(v, {ANY_WORD}) from docs where v @@ {ANY_WORD} order by 2 desc limit {{top}}",
    ),
    PG_SEARCH: System(
        _script("""
            create extension pg_search;
            create index docs_bm25 on docs
              using bm25 (id, (body::pdb.simple('stemmer=english', 'stopwords_language=english')))
              with (key_field = 'id')"""),
        "select id, pdb.score(id) from docs where body ||| %(q)s order by pdb.score(id) desc limit {top}",
    ),
    PG_TEXTSEARCH: System(
        _script("""
            create extension pg_textsearch;
            create index docs_bm25 on docs using bm25 (body) with (text_config = 'english')"""),
        "select id from docs order by body <@> to_bm25query(%(q)s, 'docs_bm25') limit {top}",
    ),
}
