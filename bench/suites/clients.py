"""Searches a second from eight clients, beside a steady writer."""

import itertools
import subprocess
import tempfile
from pathlib import Path

from bench.harness import Bench, Database
from bench.suites.writes import STEADY_WRITES_PER_SECOND, new_rows, steady_writer
from bench.systems import PG_SEARCH, PG_SEARCH_SESSION, SYSTEMS
from bench.timing import table

_CLIENTS = 8
_SECONDS = 10


def run(bench: Bench) -> None:
    rows = []
    for system in bench.systems:
        copy = bench.copy(system)
        copy.db.execute("create table queries (id serial primary key, query text)")
        copy.db.execute("insert into queries (query) select unnest(%s::text[])", [bench.queries["web"]])
        if system == PG_SEARCH:
            copy.db.execute(f"alter database {copy.name} {PG_SEARCH_SESSION}")
        with steady_writer(copy.url, list(itertools.islice(new_rows(bench), 2 * _SECONDS * STEADY_WRITES_PER_SECOND))):
            rows.append([system, _searches_a_second(bench, copy, SYSTEMS[system].ranking)])
        bench.drop(copy)
    title = f"Top 10 of web queries from {_CLIENTS} clients, during {STEADY_WRITES_PER_SECOND} writes a second"
    table(title, ["", "a second", "sqlir over it"], [[*row, rows[0][1] / row[1]] for row in rows])


def _searches_a_second(bench: Bench, database: Database, ranking: str) -> float:
    """By pgbench, since eight clients in Python would take much of the machine for themselves."""
    script = f"""
        \\set id random(1, {len(bench.queries["web"])})
        select query from queries where id = :id \\gset
        {ranking.format(top=10).replace("%(q)s", ":query")}"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "search.sql").write_text(script)
        options = [f"--client={_CLIENTS}", f"--time={_SECONDS}", f"--random-seed={bench.seed}", "--protocol=extended"]
        command = [bench.server.bin_dir / "pgbench", "--no-vacuum", *options, "--file=search.sql", database.url]
        report = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    return float(report.partition("tps = ")[2].split()[0])
