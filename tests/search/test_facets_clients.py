"""`facets` and `match` from Python and from the command line."""

import json
import math

import pytest
from indexing import call, create_index

import sqlir


@pytest.fixture
def _index(db, url):
    db.execute("""
        create table d (id int primary key, body text, lang text, year int);
        insert into d values (1, 'red fox', 'en', 2019), (2, 'red hen', 'en', 2020), (3, 'red owl', '=1+1', 2021),
          (4, 'red', null, 2021), (5, 'blue', 'de', 2021);
    """)
    create_index(url, filters=["lang", "decade=year / 10"])


def test_python(_index, engine):
    index = sqlir.Index.reflect(engine, "ix")
    with engine.connect() as connection:
        assert connection.execute(index.facets("red", "lang")).all() == [("en", 2), ("=1+1", 1), (None, 1)]
        assert connection.execute(index.facets("red", "decade")).all() == [("202", 3), ("201", 1)]
        recent = index.facets("red", index.table.c.year, top=1, where=index.table.c.year >= 2020)
        assert connection.execute(recent).mappings().all() == [{"value": "2021", "count": 2}]


def test_nan_and_nulls_in_a_filter(db, url, engine, cli):
    db.execute("""
        create table d (id int primary key, body text, x float8, tags text[]);
        insert into d values (1, 'red', 'NaN', '{a,null}'), (2, 'red', '-Infinity', '{a}'), (3, 'red', 0, null)
    """)
    create_index(url, filters=["x", "tags"])
    index = sqlir.Index.reflect(engine, "ix")
    with engine.connect() as connection:
        odd = index.facets("red", "x", filter={"x": [math.nan, -math.inf]})
        assert connection.execute(odd).all() == [("-Infinity", 1), ("NaN", 1)]
    assert 'write NaN as "NaN"' in cli("match", "ix", "red", "--filter", '{"x": NaN}').stderr
    assert call(db, "match", "red", filter={"tags": {"contains": ["a", None]}}) == []


def test_match_command(_index, cli):
    assert cli("match", "ix", "red", "--order-by", "lang desc", "--top", 3, "--csv").stdout == "id\n1\n2\n3\n"
    assert json.loads(cli("match", "ix", "*", "--filter", '{"lang": "de"}', "--json").stdout) == [{"id": 5}]
    assert "no filter column" in cli("match", "ix", "red", "--order-by", "year").stderr


def test_command(_index, cli):
    assert cli("facets", "ix", "red", "--by", "lang", "--csv").stdout == "value,count\nen,2\n'=1+1,1\n,1\n"
    printed = cli("facets", "ix", "-hen", "--by", "year", "--filter", '{"lang": ["en", "de"]}', "--json").stdout
    assert json.loads(printed) == [{"value": "2019", "count": 1}, {"value": "2021", "count": 1}]
    assert cli("facets", "ix", "red", "--by", "year", "--top", 1).stdout.split()[-2:] == ["2021", "2"]

    printed = cli("facets", "ix", "red", "--by", "year", "--ranges", "[2020]", "--json").stdout
    assert json.loads(printed) == [{"value": "(,2020)", "count": 1}, {"value": "[2020,)", "count": 3}]

    for mistake, remedy in (
        (["--by", "month"], "id, body, lang, year, or the filter decade"),
        (["--by", "lang", "--filter", '{"year": 1}'], "use lang"),
        (["--by", "lang", "--filter", "{"], "'--filter': it must be JSON"),
        (["--by", "year", "--ranges", "0,10"], "'--ranges': it must be JSON"),
        (["--by", "lang", "--scope", "1"], "scope"),
    ):
        outcome = cli("facets", "ix", "red", *mistake)
        assert outcome.exit_code != 0 and remedy in outcome.stderr and outcome.stderr.count("\n") == 1
