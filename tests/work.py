"""Counts what a call does inside the server. Unlike its time, that is the same on every machine."""

import contextlib
import json
from collections import Counter
from typing import NamedTuple

import psycopg
from indexing import call


class Work(NamedTuple):
    rows: int  # that passed through any node of any statement
    calls: Counter  # of each function that is not inlined


@contextlib.contextmanager
def meter(cluster, db):
    """Gives a function that takes the arguments of `call`, and returns its `Work` in the database of `db`."""
    with psycopg.connect(cluster.url(db.info.dbname), autocommit=True) as admin:
        plans = []
        admin.add_notice_handler(lambda notice: plans.append(notice.message_primary.partition("plan:")[2]))
        admin.execute("load 'auto_explain'")
        settings = {"min_duration": 0, "level": "notice", "format": "json", "analyze": "on", "timing": "off"}
        for name, value in (settings | {"nested_statements": "on"}).items():
            admin.execute(f"set auto_explain.log_{name} = {value}")
        admin.execute("set track_functions = 'all'")

        def calls():
            by_name = "select funcname, sum(calls)::int from pg_stat_xact_user_functions group by funcname"
            return Counter(dict(admin.execute(by_name).fetchall()))

        def work(function, query, **arguments):
            with admin.transaction():
                before = calls()
                plans.clear()
                call(admin, function, query, **arguments)
                rows = sum(_rows(json.loads(plan)["Plan"]) for plan in plans)
                return Work(rows, calls() - before)

        yield work


def _rows(node):
    own = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
    return round(own) + sum(map(_rows, node.get("Plans", ())))
