"""`sqlir load` against the least that does its job: COPY of a file whose columns are known, then `create`."""

import csv
import json
import tempfile
from pathlib import Path

import psycopg

from bench.harness import Bench
from bench.systems import SQLIR, SYSTEMS
from bench.timing import seconds, table
from sqlir.database import connect
from sqlir.loading import load

_MOST_TIMES_COPY = 1.3


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        as_csv, as_jsonl = Path(folder, "docs.csv"), Path(folder, "docs.jsonl")
        with as_csv.open("w", encoding="utf8", newline="") as cells, as_jsonl.open("w", encoding="utf8") as objects:
            writer = csv.writer(cells)
            writer.writerow(["id", "source", "body"])
            for line in bench.lines():
                key, source, body = line.decode().rstrip("\n").split("\t")
                writer.writerow([key, source, body])
                print(json.dumps({"id": int(key), "source": source, "body": body}), file=objects)

        times = {}
        for name, action, path in [
            ("COPY and create, CSV", _copy_and_create, as_csv),
            ("sqlir load, CSV", _load, as_csv),
            ("sqlir load, JSON Lines", _load, as_jsonl),
        ]:
            database = bench.database()
            database.db.execute("checkpoint")
            times[name] = seconds(action, database.url, path)
            bench.drop(database)
    least = next(iter(times.values()))
    rows = [[name, time, time / least] for name, time in times.items()]
    table("Loading the corpus", ["", "seconds", f"over COPY and create (goal: at most {_MOST_TIMES_COPY})"], rows)


def _copy_and_create(url: str, path: Path) -> None:
    with psycopg.connect(url) as db, path.open("rb") as file:
        db.execute("create table docs (id bigint, source text, body text)")
        with db.cursor().copy("copy docs from stdin with (format csv, header, freeze)") as copy:
            while block := file.read(1 << 20):
                copy.write(block)
        db.execute("alter table docs add primary key (id); analyze docs")
    SYSTEMS[SQLIR].build(url)


def _load(url: str, path: Path) -> None:
    load(connect(url), "ix", [path], table="docs", id_column="id", fields=["body"])
