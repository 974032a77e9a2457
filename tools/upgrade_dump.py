"""Dumps a database with indexes made by today's code, for tests/operations/test_backups.py to restore and upgrade.

Run it once for each release: python -m tools.upgrade_dump
Use the oldest supported PostgreSQL (SQLIR_PG_BIN), so that every newer one can restore the dump.
"""

import gzip
import re
import subprocess
import tempfile
from pathlib import Path

import psycopg

from sqlir import lifecycle
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field
from sqlir.embedded import Server
from sqlir.version import VERSION

DUMPS = Path(__file__).resolve().parents[1] / "tests" / "dumps"

_TABLES = """
    create table d (id int primary key, body text);
    insert into d values (1, 'red fox'), (3, 'blue owl sings loudly'), (4, 'gone');
    create table notes (tenant text, id int, year int, title text, tags text[], primary key (tenant, id));
    insert into notes select 'a', n, 2000 + n % 20, 'note ' || n % 9, '{plain}' from generate_series(1, 2500) n;
    insert into notes values ('b', 1, 2020, 'we added this', '{red,fox}');
"""
# These leave a second segment, deleted documents and pending entries.
_WRITES = """
    insert into d values (2, 'red red hen');
    delete from d where id = 4;
    update notes set title = 'changed' where tenant = 'a' and id <= 200;
"""


def make_dump(server: Server) -> bytes:
    """`server` is a new one, whose database this fills."""
    with psycopg.connect(server.url(), autocommit=True) as db:
        db.execute(_TABLES)
        engine = connect(server.url())
        lifecycle.create(engine, Request("ix", "d", [Field("body")], analyzer="simple"))
        fields = [Field("title", 2), Field("tags")]
        lifecycle.create(engine, Request("scoped", "notes", fields, filters=["year"], scope="tenant"))
        db.execute(_WRITES)
    dump = subprocess.run([server.bin_dir / "pg_dump", "--no-owner", server.url()], check=True, capture_output=True)
    # A psql from before August 2025 does not know these commands.
    return re.sub(rb"(?m)^\\(un)?restrict \w+\n", b"", dump.stdout)


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Server(Path(home), {"fsync": "off"}) as server:
        dump = make_dump(server)
    DUMPS.mkdir(exist_ok=True)
    path = DUMPS / f"{VERSION}.sql.gz"
    path.write_bytes(gzip.compress(dump, mtime=0))
    print(f"Wrote {path}.")


if __name__ == "__main__":
    main()
