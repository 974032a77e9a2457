"""`where` must keep exactly the rows that SQL keeps, whether it travels as `filter` or as `among`."""

import datetime as dt
import enum
import random
import uuid
from decimal import Decimal

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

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
    "tags": (ARRAY(sa.String), [[], ["a"], ["a", "b"], ["c"], ["a", None], [None]]),
    "attrs": (JSONB(), [{"arch": "all", "size": 9}, {"arch": "arm", "size": 10}, {}, [{"arch": "all"}]]),
}
table = sa.Table(
    "t",
    sa.MetaData(),
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("body", sa.Text),
    *(sa.Column(name, sql_type) for name, (sql_type, _) in SAMPLES.items()),
)
c = table.c
arch = c.attrs["arch"].astext.label("arch")
index = sqlir.Index(
    "ix", c.body, filters=[*SAMPLES, (c.id > 30).label("late"), arch, c.attrs["size"].as_integer().label("size")]
)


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
    c.small.is_(None),
    c.tags.is_(None),
    c.ratio.is_not(None),
    (c.small > -5) & (c.small > 0) & (c.small <= 7),
    (c.small == 0) | c.flag,
    ~c.small.between(0, 5),
    c.flag.is_not(True),
    c.tags.contains(["a", "b"]),
    c.tags.contains([]),
    sa.any_(c.tags) == "a",
    arch == "all",
    c.id > 30,
    ~c.tags.overlap(["a"]),
    c.attrs["arch"].astext.in_(["arm", "x86"]),
    c.attrs["size"].as_integer() > 9,
]
ON_JSON = [c.attrs.contains({"arch": "all"}), c.attrs.contains([{"arch": "all"}])]
AS_AMONG = [
    *comparisons("ratio"),
    *comparisons("upper"),
    c.small > 0.5,
    c.small.in_([]),
    c.small.not_in([]),
    c.small.in_([0, None]),
    c.small.not_in([0, None]),
    c.small.between(7, 0, symmetric=True),
    c.small > c.id - 20,
    (c.small == 0) | (c.id < 5),
    c.attrs["size"].astext > "9",
    c.attrs["other"].astext == "all",
    c.attrs.is_(None),
    ~c.attrs.contains({"arch": "all"}),
    sa.or_(*(c.small == n for n in range(200))),
    c.day >= NOON,
    c.instant >= NOON,
    c.word.like("a%"),
    c.tags == ["a"],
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


@pytest.mark.parametrize("where", AS_FILTER + ON_JSON + AS_AMONG, ids=lambda where: str(where)[:80])
def test_where_gives_the_best_rows_of_those_that_sql_keeps(connection, where):
    model = sqlir.BM25()  # Under `search`, a filter may change scores.
    kept = connection.execute(index.search("x", model=model).where(where)).all()
    assert connection.execute(index.search("x", model=model, where=where)).all() == kept
    assert connection.execute(index.search("x", model=model, where=where, top=3)).all() == kept[:3]
    assert ("among" not in str(index.count("x", where=where))) == any(where is each for each in AS_FILTER + ON_JSON)


def test_and_or_and_not_treat_null_as_sql_does(connection):
    rng = random.Random(5)

    def condition(depth):
        if not depth or rng.random() < 0.2:
            return rng.choice(rng.choice([AS_FILTER, AS_FILTER[-22:]]))
        joined = rng.choice([sa.and_, sa.or_])(condition(depth - 1), condition(depth - 1))
        return rng.choice([joined, ~joined])

    # SQLAlchemy itself turns the NOT of a single comparison into its opposite.
    negated = [~(each | (c.small == 99) & (c.small == 98) & c.small.is_not(None)) for each in AS_FILTER]
    for where in [*negated, *(condition(3) for _ in range(60))]:
        assert "among" not in str(index.count("x", where=where))
        kept = connection.scalars(sa.select(c.id).where(where).order_by(c.id)).all()
        assert connection.scalars(sa.select(c.id).where(index.match("x", where=where)).order_by(c.id)).all() == kept


def test_filter_and_where_may_name_one_column_and_an_alias(connection):
    other = table.alias()
    where = (other.c.colour != Colour.RED) & (other.c.attrs["arch"].astext == "all")
    filter = {"$or": [{"colour": Colour.RED}, {"$not": {"colour": [Colour.GREEN, None]}}]}
    counted = index.count("x", where=where, filter=filter, entity=other)
    expected = connection.scalar(sa.select(sa.func.count()).where(c.colour == Colour.BLUE, arch == "all"))
    assert "among" not in str(counted) and connection.scalar(counted) == expected > 0


@pytest.mark.parametrize(
    "order",
    [[c.day.desc()], [arch.desc(), c.colour], [c.price.asc().nulls_last()]],
)
def test_match_keeps_the_first_rows_in_an_order(connection, order):
    is_nulls_last = "NULLS LAST" in str(order[0])
    rows = sa.select(c.id).order_by(*(each if is_nulls_last else each.nulls_last() for each in order), c.id)
    first = rows.where(index.match("x", order_by=order, top=7, where=c.flag))
    assert connection.scalars(first).all() == connection.scalars(rows.where(c.flag).limit(7)).all()


def test_facets_take_an_expression_and_ranges(connection):
    grouped = sa.select(arch, sa.func.count()).group_by("arch").order_by(sa.func.count().desc(), "arch")
    for by in (arch, "arch", c.attrs["arch"].astext):
        assert connection.execute(index.facets("x", by)).all() == connection.execute(grouped).all()
    ranges = index.facets("x", c.colour, ranges=[Colour.GREEN], where=c.colour == Colour.RED)
    red = connection.scalar(sa.select(sa.func.count()).where(c.colour == Colour.RED))
    assert connection.execute(ranges).all() == [("(,GREEN)", red), ("[GREEN,)", 0)]
