"""`where` must keep exactly the rows that SQL keeps, whether it travels as `filter` or as `among`."""

import datetime as dt
import enum
import random
import uuid
from decimal import Decimal

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

import sqlir


class Colour(enum.Enum):
    RED = "r"
    GREEN = "g"
    BLUE = "b"


class Upper(sa.TypeDecorator):
    impl = sa.String
    cache_ok = True

    def process_bind_param(self, value, dialect):
        return value and value.upper()


NOON = dt.datetime(2020, 1, 2, 12)
SAMPLES = {
    "small": (sa.SmallInteger(), [-1, 0, 7]),
    "word": (sa.String(2), ["", "ab", "B"]),
    "flag": (sa.Boolean(), [True, False]),
    "price": (sa.Numeric(5, 2), [Decimal("1.00"), Decimal("1.01"), 3]),
    "day": (sa.Date(), [dt.date(2020, 1, n) for n in (1, 2, 3)]),
    "local": (sa.DateTime(), [NOON, NOON + dt.timedelta(microseconds=1)]),
    "instant": (sa.DateTime(timezone=True), [NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=n))) for n in (0, 9)]),
    "colour": (sa.Enum(Colour), list(Colour)),
    "token": (sa.Uuid(), [uuid.UUID(int=n) for n in (1, 2)]),
    "ratio": (sa.REAL(), [0.1, 0.5]),
    "upper": (Upper(), ["a", "b"]),
    "tags": (ARRAY(sa.String), [[], ["a"], ["a", "b"], ["c"]]),
}
table = sa.Table(
    "t",
    sa.MetaData(),
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("body", sa.Text),
    *(sa.Column(name, sql_type) for name, (sql_type, _) in SAMPLES.items()),
)
index = sqlir.Index("ix", table.c.body, filters=list(SAMPLES))
c = table.c


def comparisons(name):
    column, (first, *_, last) = c[name], SAMPLES[name][1]
    yield from (column == first, column != first, column.in_([first, last]), column.not_in([first]))
    if name != "flag":
        yield from (column > first, column <= last, column.between(first, last))


AS_FILTER = [
    *(each for name in list(SAMPLES)[:9] for each in comparisons(name)),
    c.flag,
    ~c.flag,
    c.flag.is_(False),
    c.word == "abc",
    c.price == Decimal("1.005"),
    c.colour == "GREEN",
    c.tags.overlap(["b", "c"]),
    c.tags.contains(["a"]),
    (c.small > -1) & (c.small < 7) & (c.word != "B"),
]
AS_AMONG = [
    *comparisons("ratio"),
    *comparisons("upper"),
    c.small > 0.5,
    c.small.in_([]),
    c.small.not_in([]),
    c.small.in_([0, None]),
    c.small.not_in([0, None]),
    c.small.is_(None),
    c.small.between(7, 0, symmetric=True),
    c.small > c.id - 20,
    (c.small > -5) & (c.small > 0),
    (c.small == 0) | c.flag,
    c.flag.is_not(True),
    c.day >= NOON,
    c.instant >= NOON,
    c.word.like("a%"),
    c.tags == ["a"],
    c.tags.contains(["a", "b"]),
    c.id < 5,
    sa.text("small = 7"),
]


@pytest.fixture(scope="module")
def connection(module_url):
    engine = sa.create_engine(module_url.replace("postgresql://", "postgresql+psycopg://", 1), poolclass=sa.NullPool)
    rng = random.Random(4)
    rows = [
        {"id": n, "body": "x " * (1 + n % 5)}
        | {name: rng.choice([None, *values]) for name, (_, values) in SAMPLES.items()}
        for n in range(60)
    ]
    with engine.connect() as connection:
        table.metadata.create_all(connection)
        connection.execute(table.insert(), rows[:40])
        connection.execute(sa.text("select ix.optimize()"))
        connection.execute(table.insert(), rows[40:])
        yield connection


@pytest.mark.parametrize("where", AS_FILTER + AS_AMONG, ids=str)
def test_where_gives_the_best_rows_of_those_that_sql_keeps(connection, where):
    kept = connection.execute(index.search("x").where(where)).all()
    assert connection.execute(index.search("x", where=where)).all() == kept
    assert connection.execute(index.search("x", where=where, top=3)).all() == kept[:3]
    assert ("among" not in str(index.count("x", where=where))) == any(where is each for each in AS_FILTER)
