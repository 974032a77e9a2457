"""Filters and facets over expressions."""

import pytest
from indexing import call, create_index, found, problems

from sqlir import lifecycle
from sqlir.errors import SqlirError

TABLE = """
    create table d (id int primary key, body text, attrs jsonb, at timestamptz, "a=b" int);
    insert into d values
      (1, 'red', '{"arch": "all", "size": 5}'), (2, 'red', '{"arch": "arm", "size": 40}'), (3, 'red', '{}');
"""


def test_an_expression_follows_writes_renames_and_rebuilds(db, url, engine, cli):
    db.execute(TABLE)
    filters = ["arch=attrs->>'arch'", "size=(attrs->>'size')::int -- in kB", "id=array[id, -id]", "a=b"]
    cli("create", "ix", "--table", "d", "--field", "body", *(f"--filter={each}" for each in filters))
    db.execute("""
        alter table d rename attrs to extras;
        update d set extras = '{"arch": "all", "size": 100}', "a=b" = 1 where id = 3;
    """)
    for _ in ("as written", "rebuilt"):
        assert found(db, "red", filter={"arch": "all"}) == [1, 3]
        assert found(db, "red", filter={"size": {"gt": 6}}) == [2, 3]
        assert found(db, "red", filter={"id": -2}) == [2]
        assert found(db, "red", filter={"a=b": 1}) == [3]
        assert call(db, "facets", "red", by="arch") == [("all", 2), ("arm", 1)]
        assert problems(url) == []
        lifecycle.rebuild(engine, "ix")


@pytest.mark.parametrize(
    ("filter", "message"),
    [
        ("x=atrs->>'arch'", 'the expression of the filter x is wrong: column "atrs" does not exist'),
        ("x=at::date", "the expression of the filter x is wrong: .* must be marked IMMUTABLE"),
        ("$or=id", "the filter .or has the name of an operator"),
        ("x=at > now()", "must be marked IMMUTABLE"),
        ("x=jsonb_object_keys(attrs)", "set-returning functions are not allowed"),
        ("x=attrs::json", 'the filter column "x" is json, which has no order'),
    ],
)
def test_a_wrong_expression_is_refused(db, url, filter, message):
    db.execute(TABLE)
    with pytest.raises(SqlirError, match=message):
        create_index(url, filters=[filter])


def test_a_comment_in_an_expression_leaves_its_strings_as_they_are(db, url):
    db.execute("create table d (id int primary key, body text); insert into d values (1, 'sun')")
    create_index(url, filters=["lines=/* it's */ body || 'a\nb'"])
    assert db.execute("select value from ix.facets('sun', 'lines')").fetchall() == [("suna\nb",)]
