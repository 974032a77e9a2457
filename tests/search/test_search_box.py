"""Snippets, suggestions, typos and synonyms under privileges and scopes, and on the command line."""

import json

import psycopg
import pytest
from indexing import TABLE_D, call, create_index, found

CALLS = [
    "select ix.snippet(1, 'fox')",
    "select * from ix.highlights(1, 'fox')",
    "select * from ix.suggest('r')",
    "select ix.did_you_mean('fux')",
    "select * from ix._synonyms",
]


def test_a_searcher_learns_only_what_it_may_read(db, url, make_role):
    name, role_url = make_role()
    db.execute(TABLE_D)
    db.execute(f"alter default privileges grant all on tables to {name}")
    create_index(url)
    db.execute("insert into d values (4, 'reindeer'); insert into ix.synonyms values ('vixen', 'fox')")
    db.execute(f"grant usage on schema ix to {name}")
    with psycopg.connect(role_url, autocommit=True) as searcher:
        for statement in CALLS:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                searcher.execute(statement)

        db.execute(f"grant select on d to {name}")
        assert call(searcher, "suggest", "r") == [("red", 3), ("reindeer", 1)]
        for statement in ["select * from ix.synonyms", "delete from ix.synonyms"]:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                searcher.execute(statement)

        db.execute("alter table d enable row level security; create policy first on d using (id = 1)")
        assert call(searcher, "suggest", "r") == [("red", 1)]
        assert call(searcher, "did_you_mean", "fux han reindeers") == [("fox han reindeers",)]
        assert found(searcher, "rad~1") == found(searcher, "vixen") == [1]
        assert searcher.execute("select ix.snippet(2, 'red'), ix.snippet(1, 'vixen')").fetchone() == (
            None,
            "red <mark>fox</mark>",
        )

        db.execute(f"grant insert on ix.synonyms to {name}")
        searcher.execute("insert into ix.synonyms values ('crimson', 'red')")
        assert found(searcher, "crimson") == [1]


def test_scopes_composite_keys_and_odd_names(db, url, cli):
    db.execute(
        """create table "My %s" (key int, length text, query text, field text, primary key (key, length));
           insert into "My %s" values (1, 'a b', 'north', 'red fox'), (2, 'c', 'south', 'rod reel')"""
    )
    create_index(url, "Odd %s", '"My %s"', ["field"], scope="query")
    snippet = ["snippet", "Odd %s", "(1,a b)", "rad~1"]
    assert cli(*snippet, "--scope", "north").stdout == "<mark>red</mark> fox\n"
    assert "no row with the key" in cli(*snippet, "--scope", "south").stderr
    assert cli("did-you-mean", "Odd %s", "rad", "--scope", "south").stdout == "rod\n"
    assert cli("suggest", "Odd %s", "r", "--scope", "south", "--csv").stdout == "suggestion,count\nreel,1\nrod,1\n"
    for command in [["snippet", "Odd %s", "(1,a b)", "red"], ["suggest", "Odd %s", "r"]]:
        assert "has a scope" in cli(*command).stderr


def test_commands(db, url, cli):
    db.execute(TABLE_D)
    create_index(url)
    assert cli("snippet", "ix", 3, "sing", "--length", 10, "--markers", "<", ">").stdout == "…<sings>…\n"
    assert cli("highlights", "ix", 3, "sing", "--csv").stdout == "field,start,length\nbody,10,5\n"
    assert cli("did-you-mean", "ix", "red fox").stdout == "red fox\n"
    assert json.loads(cli("suggest", "ix", "blue o", "--json").stdout) == [{"suggestion": "blue owl", "count": 1}]

    cli("synonyms", "ix", "--add", "o'vixen", "fox")
    cli("synonyms", "ix", "--add", "bird", "hen")
    cli("synonyms", "ix", "--add", "bird", "hen", "--one-way")
    assert found(db, "o'vixen bird") == [1, 2]
    cli("synonyms", "ix", "--remove", "fox", "o'vixen")
    assert json.loads(cli("synonyms", "ix", "--json").stdout) == [
        {"word": "bird", "synonym": "hen", "both_ways": False}
    ]

    for arguments, message in [
        (["synonyms", "ix", "--remove", "hen", "bird"], "is no synonym"),
        (["synonyms", "ix", "--add", "the", "fox"], "cannot be a synonym"),
        (["synonyms", "ix", "--one-way"], "--add"),
        (["suggest", "ix", "r", "--scope", "x"], "has no scope"),
        (["suggest", "nowhere", "r"], "nowhere"),
        (["snippet", "ix", "one", "red"], '"one"'),
    ]:
        outcome = cli(*arguments)
        assert outcome.exit_code != 0
        assert message in outcome.stderr
        assert outcome.stderr.count("\n") == 1
