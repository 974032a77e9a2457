"""What a suite gets: a server, the corpus loaded and indexed by each system, and the query sets."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import psycopg

from bench import inputs
from bench.systems import GIN, PG_SEARCH, PG_SEARCH_SESSION, SQLIR, SYSTEMS
from bench.timing import Action, seconds, statement
from sqlir.embedded.server import Server

PASSAGES_PER_LONG_DOCUMENT = 50


@dataclass
class Database:
    name: str
    url: str
    db: psycopg.Connection[Any]  # in autocommit
    build_seconds: float = 0
    index_bytes: int = 0  # what indexing added to the database

    def size(self) -> int:
        return int(self.db.execute("select pg_database_size(current_database())").fetchall()[0][0])


class Bench:
    def __init__(
        self, server: Server, stack: ExitStack, rows: int | None, queries: int, seed: int, peers: bool
    ) -> None:
        self.server = server
        self.rows = rows  # None: the whole corpus
        self.systems = list(SYSTEMS) if peers else [SQLIR, GIN]
        self._stack, self.query_count, self.seed = stack, queries, seed
        self._admin = stack.enter_context(psycopg.connect(server.url(), autocommit=True))
        self._names = (f"bench_{n}" for n in itertools.count())
        self._indexed: dict[str, Database] = {}

    @cached_property
    def queries(self) -> dict[str, list[str]]:
        """The sets web, short and long."""
        return inputs.ranked_queries(self.query_count, self.seed)

    def fewer_queries(self, divisor: int) -> dict[str, list[str]]:
        """The start of each set, for comparisons that are slow or many."""
        return {label: queries[: max(len(queries) // divisor, 1)] for label, queries in self.queries.items()}

    def lines(self, count: int | None = None) -> Iterator[bytes]:
        """The corpus as COPY reads it, or its start."""
        with inputs.corpus().open("rb") as corpus:
            yield from itertools.islice(corpus, count or self.rows)

    def long_documents(self) -> Iterator[bytes]:
        """The same text in fewer lines."""
        bodies = (line.rstrip(b"\n").split(b"\t")[2] for line in self.lines())
        for key in itertools.count(1):
            if not (passages := list(itertools.islice(bodies, PASSAGES_PER_LONG_DOCUMENT))):
                return
            yield b"%d\tlong\t%s\n" % (key, b" ".join(passages))

    def connect(self, url: str, *, seasoned: bool = True) -> psycopg.Connection[Any]:
        """A session in autocommit.

        Until a process has freed one large block, glibc gives the memory of each search back to the kernel. That
        slows some systems by half, and would make their figures depend on which suites ran before.
        """
        db = self._stack.enter_context(psycopg.connect(url, autocommit=True))
        if seasoned:
            db.execute("select length(repeat('x', 16000000))")
        return db

    def database(self, template: str = "template1") -> Database:
        name = next(self._names)
        self._admin.execute(f"create database {name} template {template} strategy file_copy")
        url = self.server.url(name)
        return Database(name, url, self.connect(url))

    def drop(self, *databases: Database) -> None:
        for database in databases:
            database.db.close()
            self._admin.execute(f"drop database {database.name} with (force)")

    def load(self, lines: Iterable[bytes] | None = None) -> Database:
        """A new database with the table `docs (id, source, body)` and no search index."""
        database = self.database()
        database.db.execute("create table docs (id int primary key, source text, body text)")
        with database.db.cursor().copy("copy docs from stdin") as copy:
            for line in self.lines() if lines is None else lines:
                copy.write(line)
        database.db.execute("vacuum analyze docs")
        return database

    def build(self, system: str, lines: Iterable[bytes] | None = None) -> Database:
        """A new database in which `system` has indexed `docs`. sqlir's index is `ix`."""
        database = self.load(lines)
        before = database.size()
        database.db.execute("checkpoint")
        database.build_seconds = seconds(SYSTEMS[system].build, database.url)
        database.db.execute("vacuum analyze")
        database.db.execute("checkpoint")
        database.index_bytes = database.size() - before
        if system == PG_SEARCH:
            database.db.execute(PG_SEARCH_SESSION)
        return database

    def indexed(self, system: str) -> Database:
        """Like `build`, but shared by all suites, which must leave it as it is."""
        if system not in self._indexed:
            self._indexed[system] = self.build(system)
        return self._indexed[system]

    def copy(self, system: str) -> Database:
        """A copy of `indexed(system)` to write to."""
        return self.copy_of(self.indexed(system))

    def copy_of(self, original: Database) -> Database:
        """It ends the sessions that suites opened on the original."""
        original.db.close()
        sessions = "select pg_terminate_backend(pid, 10000) from pg_stat_activity where datname = %s"
        self._admin.execute(sessions, [original.name])
        copied = self.database(template=original.name)
        original.db = self.connect(original.url)
        return copied

    def ranking(self, system: str, top: int | None = 10, database: Database | None = None) -> list[Action]:
        sql = SYSTEMS[system].ranking.format(top="null" if top is None else top)
        database = database or self.indexed(system)
        with_workers = statement(self.connect(database.url), sql) if system == PG_SEARCH else []
        return statement(database.db, sql) + with_workers
