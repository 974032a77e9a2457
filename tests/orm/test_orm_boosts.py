"""`boost` and `collapse` take columns, and Python's dates and durations."""

import datetime as dt

import pytest
import sqlalchemy as sa

import sqlir

table = sa.Table(
    "t",
    sa.MetaData(),
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("body", sa.Text),
    sa.Column("brand", sa.Text),
    sa.Column("stars", sa.Integer),
    sa.Column("day", sa.Date),
)
index = sqlir.Index("ix", table.c.body, filters=["brand", "stars", "day"])
TODAY = dt.date(2027, 1, 31)


@pytest.fixture
def connection(engine):
    with engine.begin() as connection:
        table.metadata.create_all(connection)
        rows = [(1, "lamp", "a", 0, TODAY), (2, "lamp", "a", 30, dt.date(2027, 1, 1)), (3, "lamp", "b", 10, None)]
        connection.execute(table.insert().values(rows))
        yield connection


def test_boost_and_collapse(connection):
    def added(**options):
        plain = connection.execute(index.search("lamp", model=sqlir.BM25())).first().score
        hits = connection.execute(index.search("lamp", model=sqlir.BM25(), top=3, **options))
        return [(hit.id, round(hit.score - plain, 9)) for hit in hits]

    popular = {table.c.stars: {"weight": 2, "pivot": 10}}
    recent = {"day": {"weight": 4, "pivot": dt.timedelta(days=30), "origin": TODAY}}
    assert added(boost=popular) == [(2, 1.5), (3, 1), (1, 0)]
    assert added(boost=recent) == [(1, 4), (2, 2), (3, 0)]
    assert added(collapse=table.c.brand) == [(1, 0), (3, 0)]
    assert added(boost=popular, collapse="brand") == [(2, 1.5), (3, 1)]
    assert [share.field for share in connection.execute(index.explain(2, "lamp", boost=recent))] == [None, "day"]


def test_a_column_stands_for_its_name_everywhere(connection):
    popular, stars, brand = {table.c.stars: {"weight": 2, "pivot": 10}}, table.c.stars, table.c.brand
    assert connection.execute(index.explain(2, "lamp", boost=popular)).all()[-1].share == 1.5
    assert connection.scalars(index.similar_to(3, boost=popular, collapse=brand)).all() == [2]
    assert connection.scalar(index.count("*", filter={brand: "a", "$or": [{"$not": {stars: 0}}]})) == 1
    for order_by, first in (([brand.desc(), table.c.id], [1, 3]), ([], [1, 2])):
        matches = sa.select(table.c.id).where(index.match("*", order_by=order_by, top=2))
        assert sorted(connection.scalars(matches)) == first


def test_only_rankings_take_them():
    with pytest.raises(TypeError, match="collapse"):
        index.count("lamp", collapse="brand")
