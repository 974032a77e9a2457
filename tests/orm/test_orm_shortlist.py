"""A ranking under a condition that many rows pass lists only the good ones, and gives what listing all would."""

import random

import pytest
import sqlalchemy as sa

import sqlir
from sqlir.database import shortlist

ROWS = 3000
metadata = sa.MetaData()
rows = sa.Table(
    "shortlisted",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("part", sa.String(5), primary_key=True),
    sa.Column("body", sa.Text),
    sa.Column("likes", sa.Integer),
    sa.Column("n", sa.Integer),
    sa.UniqueConstraint("id"),
)
plain = sa.Table("plain", metadata, *(sa.Column(c.name, c.type, primary_key=c.name == "id") for c in rows.c))
INDEXES = {table: sqlir.Index(f"{table.name}_ix", table.c.body, filters=[table.c.likes]) for table in (rows, plain)}
PLAIN = INDEXES[plain]


@pytest.fixture(scope="module")
def engine(module_url):
    engine = sa.create_engine(module_url.replace("postgresql://", "postgresql+psycopg://", 1))
    metadata.create_all(engine)
    rng = random.Random(1)
    words = ["ant"] * 8 + ["bee"] * 4 + ["cat", "dog", "elk"] + [f"w{n}" for n in range(30)]
    bodies = [" ".join(rng.choices(words, k=rng.randint(1, 12))) for _ in range(ROWS - 9)] + ["yak"] * 9
    values = [
        {"id": key, "part": "p", "body": body, "likes": rng.randrange(50), "n": rng.randrange(100)}
        for key, body in enumerate(bodies)
    ]
    with engine.begin() as connection, pytest.MonkeyPatch.context() as patch:
        for table in INDEXES:
            connection.execute(table.insert(), values)
            connection.execute(sa.text(f"analyze {table.name}"))
        connection.commit()
        patch.setattr(shortlist, "_FEW_KEYS", 50)
        yield engine
    engine.dispose()


@pytest.mark.parametrize("table", INDEXES, ids=["composite key", "plain key"])
@pytest.mark.parametrize("model", [sqlir.Search(), sqlir.BM25()], ids=lambda model: model.name)
@pytest.mark.parametrize(
    "options", [{}, {"boost": {"likes": {"weight": 1, "pivot": 10}}}, {"collapse": "likes"}], ids=str
)
def test_the_same_as_with_all_keys(engine, table, model, options):
    index = INDEXES[table]
    with engine.connect() as connection:
        for query in ("ant bee", "cat dog elk", "yak", "emu"):
            # From a condition that the start of the table answers, through one that the deeper ranking does not.
            for below in (1, 4, 9, 11, 50):
                for top in (1, 10, 30):
                    found, listed = (
                        connection.execute(
                            sa.select(index.hits(query, model=model, top=each, where=table.c.n < below, **options))
                        ).all()
                        for each in (top, sa.literal(top, sa.BigInteger))
                    )
                    assert found == listed and bool(found or query != "ant bee")


@pytest.mark.parametrize("table", INDEXES, ids=["composite key", "plain key"])
@pytest.mark.parametrize(("query", "found"), [("ant bee", 3), ("yak", 3), ("emu", 0)])
def test_the_table_is_not_read_through(engine, table, query, found):
    read = sa.text("select seq_tup_read + idx_tup_fetch from pg_stat_xact_user_tables where relname = :name")
    with engine.connect() as connection:
        connection.execute(sa.text("set local enable_hashjoin = off; set local enable_mergejoin = off"))
        before = connection.scalar(read, {"name": table.name})
        hits = INDEXES[table].hits(query, model=sqlir.BM25(), top=3, where=table.c.n < 90)
        assert len(connection.execute(sa.select(hits)).all()) == found
        assert connection.scalar(read, {"name": table.name}) - before < ROWS / 10


def test_both_rankings_follow_the_variables_of_a_lambda(engine):
    def best(likes, below):
        return sa.select(PLAIN.hits("ant bee", top=5, where=plain.c.likes.in_(likes) & (plain.c.n < below)))

    def cached(likes, below):
        return sa.lambda_stmt(
            lambda: sa.select(PLAIN.hits("ant bee", top=5, where=plain.c.likes.in_(likes) & (plain.c.n < below)))
        )

    with engine.connect() as connection:
        for values in [(list(range(25)), 60), (list(range(25, 50)), 80)]:
            assert "sqlir_best" in str(cached(*values))
            assert connection.execute(cached(*values)).all() == connection.execute(best(*values)).all() != []
