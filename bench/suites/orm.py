"""What the ORM adds to a search: building the statement, finding it in the cache, and making ten objects."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import orm

import sqlir
from bench.harness import Bench, Database
from bench.systems import SQLIR
from bench.timing import compare, statement, table

PLAIN = """
    select d.id, d.source, d.body, hit.score
    from ix.bm25(%(q)s, top => 10) hit join docs d using (id)
    order by hit.score desc, hit.id
"""


class Base(orm.DeclarativeBase):
    pass


class Doc(Base):
    __tablename__ = "docs"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    source: orm.Mapped[str]
    body: orm.Mapped[str]


def run(bench: Bench) -> None:
    small = bench.build(SQLIR, bench.lines(1000))
    _compare(bench, small, "1,000 rows")
    bench.drop(small)
    _compare(bench, bench.indexed(SQLIR), "the corpus")


def _compare(bench: Bench, database: Database, label: str) -> None:
    url = database.url.replace("postgresql://", "postgresql+psycopg://", 1)
    engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    index = sqlir.Index.reflect(engine, "ix", Doc)
    model = sqlir.BM25()
    built_once = index.search(sa.bindparam("q"), top=10, model=model)
    with orm.Session(engine) as session:

        def search(query: str) -> Any:
            return session.execute(index.search(query, top=10, model=model)).all()

        def reuse(query: str) -> Any:
            return session.execute(built_once, {"q": query}).all()

        systems = {"plain SQL": statement(database.db, PLAIN), "ORM": [search], "ORM, built once": [reuse]}
        results = compare(f"Top 10 with rows, through the ORM, in {label}", systems, bench.queries)
    rows = [[name, timings["ORM"].mean - timings["plain SQL"].mean] for name, timings in results.items()]
    table("What the ORM adds to the mean", ["", "ms"], rows)
