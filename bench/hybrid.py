"""nDCG@10 on SciFact of BM25, of all-MiniLM-L6-v2 through pgvector, and of the two fused.

Run it as `python -m bench.hybrid`. It needs PostgreSQL programs with pgvector, and what bench/embeddings.py names.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import psycopg

from bench.embeddings import embed
from bench.inputs import SHARED
from bench.timing import table
from sqlir import lifecycle
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field
from sqlir.embedded import Server
from sqlir.evaluation import read_judgments, read_topics

_WORDS = "select id, score from ix.bm25(%(text)s, top => 100, syntax => 'plain')"
_MEANING = "select id, -(embedding <=> %(vector)s::vector) as score from docs order by score desc limit 100"
RANKINGS = {
    "bm25": _WORDS,
    "all-MiniLM-L6-v2": _MEANING,
    "fused": f"select * from ix.fuse(array(select id from ({_WORDS}) w), array(select id from ({_MEANING}) m))",
}


def main() -> None:
    folder = SHARED / "collections" / "scifact"
    if not folder.is_dir():
        sys.exit("this benchmark needs the test collections in ../shared, beside the checkout")
    documents = [json.loads(line) for line in (folder / "corpus.jsonl").read_text(encoding="utf8").splitlines()]
    topics, judgments = read_topics(folder / "queries.jsonl"), read_judgments(folder / "qrels.tsv")

    with (
        tempfile.TemporaryDirectory() as home,
        Server(Path(home)) as server,
        psycopg.connect(server.url(), autocommit=True) as db,
    ):
        if not db.execute("select from pg_available_extensions where name = 'vector'").fetchall():
            sys.exit("this benchmark needs pgvector: put the programs of a PostgreSQL that has it first on the PATH")
        db.execute("create extension vector")
        db.execute("create table docs (id text primary key, title text, body text, embedding vector)")
        db.execute("alter table docs alter embedding set storage plain")
        vectors = embed([f"{each['title']} {each['text']}" for each in documents])
        with db.cursor().copy("copy docs from stdin") as copy:
            for each, vector in zip(documents, vectors, strict=True):
                copy.write_row((each["_id"], each["title"], each["text"], str(vector.tolist())))
        lifecycle.create(connect(server.url()), Request("ix", "docs", [Field("title"), Field("body")]))

        inputs = [
            {"text": text, "vector": str(vector.tolist()), "judged": list(grades), "grades": list(grades.values())}
            for (topic, text), vector in zip(topics.items(), embed(list(topics.values())), strict=True)
            if (grades := judgments.get(topic))
        ]
        rows = []
        for name, ranking in RANKINGS.items():
            measured = f"""
                select (sqlir.measure_topic(
                  array_agg(id), array_agg(score), %(judged)s::text[], %(grades)s::int[], '{{nDCG@10}}'))[1]
                from ({ranking}) hit"""
            rows.append(
                [name, f"{statistics.fmean(db.execute(measured, each).fetchall()[0][0] for each in inputs):.4f}"]
            )
    table(f"SciFact, {len(inputs)} queries", ["", "nDCG@10"], rows)


if __name__ == "__main__":
    main()
