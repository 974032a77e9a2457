"""The catalogue: Debian's package index, as a table with several fields, filters, and rows that have names."""

import re
import subprocess
from collections import Counter
from functools import cache
from typing import Any, NamedTuple

import psycopg

from sqlir import lifecycle
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field

FIELDS = [Field("name", 5), Field("summary", 2), Field("description"), Field("tags")]
FILTERS = ["section", "priority", "size", "tags", "dependents"]


class Package(NamedTuple):
    id: int
    name: str
    summary: str
    description: str  # empty for most packages that are not installed
    tags: list[str]
    section: str
    priority: str
    size: int
    dependents: int


@cache
def packages() -> list[Package]:
    """What apt on this machine knows of, by name."""
    dump = subprocess.run(["apt-cache", "dumpavail"], capture_output=True, encoding="utf8", check=True).stdout
    stanzas = (dict(re.findall(r"^(\S+): ?(.*(?:\n .*)*)", text, re.MULTILINE)) for text in dump.strip().split("\n\n"))
    by_name = {stanza["Package"]: stanza for stanza in stanzas}
    dependents = Counter(
        name
        for stanza in by_name.values()
        for name in set(re.findall(r"(?:^|[,|] )([^ ,:]+)", stanza.get("Depends", "")))
    )

    def package(key: int, name: str) -> Package:
        stanza = by_name[name]
        summary, _, description = stanza["Description"].partition("\n")
        tags = re.findall(r"[^\s,]+", stanza.get("Tag", ""))
        section, priority, size = stanza.get("Section", ""), stanza.get("Priority", ""), int(stanza.get("Size", 0))
        return Package(key, name, summary, description, tags, section, priority, size, dependents[name])

    return [package(key, name) for key, name in enumerate(sorted(by_name), 1)]


def load(db: psycopg.Connection[Any], rows: int | None = None) -> list[Package]:
    """Makes the table `packages`, of all or of about `rows` that are evenly spread."""
    loaded = packages()[:: max(len(packages()) // rows, 1) if rows else 1]
    db.execute("""
        create table packages (
          id int primary key, name text, summary text, description text, tags text[],
          section text, priority text, size bigint, dependents int)""")
    with db.cursor().copy("copy packages from stdin") as copy:
        for package in loaded:
            copy.write_row(package)
    db.execute("vacuum analyze packages")
    return loaded


def index(url: str, name: str = "catalogue") -> None:
    lifecycle.create(connect(url), Request(name, "packages", FIELDS, filters=FILTERS))
