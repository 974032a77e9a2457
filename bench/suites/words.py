"""What stop words, compounds, infixes and a search box cost, each beside the plainest search that is like it."""

import itertools
import random
import re
from typing import Any

import psycopg

from bench.harness import Bench
from bench.systems import SQLIR
from bench.timing import Action, compare, statement

Connection = psycopg.Connection[Any]

TOP_10 = "select * from ix.bm25(%(q)s, top => 10)"
INFIXES = ["ssl", "xml", "lock", "graph", "thread"]


def run(bench: Bench) -> None:
    db = bench.indexed(SQLIR).db
    phrases(db, bench.queries["long"])
    infixes(db, bench.queries["long"])
    keystrokes(db, "ix", "web", [" ".join(re.findall("[a-z0-9]+", query)) for query in bench.queries["web"]])


def phrases(db: Connection, passages: list[str]) -> None:
    """Each passage gives a run of three words with a stop word in it, and one without."""
    pairs = []
    for passage in passages:
        words = passage.split()
        runs = [" ".join(words[start : start + 3]) for start in range(len(words) - 2)]
        lengths = db.execute("select length from sqlir.analyze(%s, 'english')", [runs]).fetchall()
        by_length = {length: run for run, (length,) in zip(runs, lengths, strict=True)}
        if by_length.keys() >= {2, 3}:
            pairs.append((f'"{by_length[3]}"', f'"{by_length[2]}"'))
    for title, sql in {"Top 10": TOP_10, "Count": "select ix.count(%(q)s)"}.items():
        _compare_pairs(db, f"{title} of a phrase of three words", sql, ["no stop word", "one stop word"], pairs)


def infixes(db: Connection, passages: list[str]) -> None:
    """Each infix is paired with the prefix that has most nearly as many matches."""

    def matches(query: str) -> int:
        return int(db.execute("select ix.count(%s)", [query]).fetchall()[0][0])

    starts = sorted({word[:3] for passage in passages for word in passage.split() if len(word) > 3})
    counts = {f"{start}*": matches(f"{start}*") for start in random.Random(1).sample(starts, min(len(starts), 150))}
    pairs = []
    for letters in INFIXES:
        wanted = matches(f"*{letters}*")
        pairs.append((min((abs(count - wanted), prefix) for prefix, count in counts.items())[1], f"*{letters}*"))
    _compare_pairs(db, "Top 10 of a wildcard", TOP_10, ["prefix", "infix"], pairs)


def keystrokes(db: Connection, index: str, label: str, queries: list[str]) -> None:
    """A plain top 10 of each whole query, beside every step of typing it."""
    pairs = [(query, typed) for query in queries[:30] for typed in itertools.accumulate(query)]
    plain = _prepared(db, f"select * from {index}.bm25(%(q)s, top => 10)")
    typing = _prepared(db, f"select * from {index}.search(%(q)s, top => 10, syntax => 'typing', operator => 'and')")
    systems = {"plain top 10": lambda pair: plain(pair[0]), "typing": lambda pair: typing(pair[1])}
    compare("Each keystroke", systems, {label: pairs})


def _compare_pairs(db: Connection, title: str, sql: str, names: list[str], pairs: list[tuple[str, str]]) -> None:
    search = _prepared(db, sql)
    systems = {names[0]: lambda pair: search(pair[0]), names[1]: lambda pair: search(pair[1])}
    compare(title, systems, {"pairs": pairs})


def _prepared(db: Connection, sql: str) -> Action:
    return statement(db, sql)[0]
