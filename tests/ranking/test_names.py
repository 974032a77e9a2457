"""What people type into a search box, and the row that they mean."""

import pytest
from indexing import call, create_index

from sqlir.stdlib import docstrings

NAMES = [
    *["git", "vim", "nginx", "python3", "network-manager", "thunderbird", "libreoffice", "libssl-dev"],
    *["postgresql", "vera", "vera++"],
]
TITLES = ["Gone with the Wind", "Here We Are", "The Who", "university", "universe"]
PROSE = "It comes with a manual, several examples and the tools that its users most often ask for. "


@pytest.fixture(scope="module")
def packages(module_db, module_url):
    """Each name has a long description that never repeats it, and 40 short add-ons that do, and that come before it."""
    rows = [("cl-postgres", "A client for Postgres")]
    for name in NAMES + TITLES:
        rows += [(f"{name} addon{n}", f"{name} for {name} users: {name} plugin") for n in range(40)]
        rows.append((name, PROSE * 30))
    module_db.execute("create table packages (id int generated always as identity primary key, name text, body text)")
    module_db.cursor().executemany("insert into packages (name, body) values (%s, %s)", rows)
    create_index(module_url, "catalogue", "packages", ["name:2", "body"])
    return finder(module_db, "catalogue", "packages")


@pytest.fixture(scope="module")
def stdlib(module_db, module_url):
    module_db.execute("create table entries (id int generated always as identity primary key, name text, body text)")
    with module_db.cursor().copy("copy entries (name, body) from stdin") as copy:
        for entry in docstrings():
            copy.write_row((entry.name, entry.body))
    create_index(module_url, "manual", "entries", ["name:3", "body"])
    return finder(module_db, "manual", "entries")


def finder(db, index, table):
    names = dict(db.execute(f"select id, name from {table}"))
    return lambda query, model="search", **more: [names[key] for key, _ in call(db, model, query, index, top=5, **more)]


@pytest.mark.parametrize("name", NAMES + TITLES)
def test_a_name_comes_first_though_bm25_buries_it(packages, name):
    assert packages(name)[0] == packages(name, syntax="plain", operator="and")[0] == name
    assert name not in packages(name, "bm25")


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("network manager", "network-manager"),
        ("NetworkManager", "network-manager"),
        ("GIT", "git"),
        ("name:git", "git"),
        ("+git -vim", "git"),
        ("git^2", "git"),
        ('"gone with the wind"', "Gone with the Wind"),
        ('name:"network manager"', "network-manager"),
        ("ngin*", "nginx"),
        ("libssl-d*", "libssl-dev"),
        ('"gone with the w"*', "Gone with the Wind"),
        ("thunderbrid~1", "thunderbird"),
    ],
)
def test_a_name_may_be_written_in_other_ways(packages, query, name):
    assert packages(query)[0] == name


def test_a_value_adds_no_match(packages):
    assert packages("libre office") == []
    assert "git" not in packages("body:git")


@pytest.mark.parametrize("title", ["git", "git tools"])
def test_a_title_is_judged_by_its_own_length(db, url, title):
    db.execute("create table d (id int primary key, title text, body text)")
    rows = [(1, "git plugin for some editor", "short"), (2, title, PROSE * 50), (3, "other things", PROSE)]
    db.cursor().executemany("insert into d values (%s, %s, %s)", rows)
    create_index(url, fields=["title", "body"])
    assert [key for key, _ in call(db, "search", "title:git")] == [2, 1]


def test_each_value_of_an_array_is_a_name_and_is_near_no_other(db, url):
    db.execute("""
        create table d (id int primary key, tags text[]);
        insert into d values (1, '{red,fox,hen}'), (2, '{red fox hen}'), (3, '{hen,red fox}')""")
    create_index(url, fields=["tags"])
    assert [key for key, _ in call(db, "search", "red fox")] == [3, 2, 1]
    assert db.execute("select from ix.explain(1, 'red fox', 'search') where term = '(proximity)'").rowcount == 0


def test_values_are_no_words(packages, module_db):
    assert call(module_db, "suggest", "gonewi", "catalogue") == []
    assert call(module_db, "did_you_mean", "gonewiththewind", "catalogue") == [(None,)]
    assert packages("*withthe*") == packages("gonewiththewind~1") == []


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("argparse", "argparse"),
        ("datetime", "datetime"),
        ("pathlib.Path", "pathlib.Path"),
        ("json.loads", "json.loads"),
        ("ordered dict", "collections.OrderedDict"),
        ("is", "operator.is_"),
    ],
)
def test_an_entry_of_the_standard_library_comes_first(stdlib, query, name):
    assert stdlib(query)[0] == name


def test_a_word_past_the_part_that_is_read_still_matches_and_scores(db, url):
    db.execute("""
        create table d (id int primary key, body text);
        insert into d values
          (1, repeat('calm ', 3000) || 'solar storm'), (2, repeat('calm ', 1000) || 'solar storm')""")
    create_index(url)
    assert [key for key, _ in call(db, "search", "solar storm")] == [2, 1]
    parts = "select array_agg(term) from ix.explain(%s::int, 'solar storm', 'search') where share > 0"
    near, far = (db.execute(parts, [key]).fetchone()[0] for key in (2, 1))
    assert "(proximity)" in near
    assert far == ["solar", "storm", "(feedback)"]


@pytest.mark.parametrize("syntax", ["forgiving", "typing"])
@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("git", "git"),
        ("thunderbrid", "thunderbird"),
        ("postgress", "postgresql"),
        ("ngin", "nginx"),
        ("libre office", "libreoffice"),
        ("pyhton3", "python3"),
        ("netwrok manager", "network-manager"),
        ("gone with the wnid", "Gone with the Wind"),
    ],
)
def test_a_name_may_be_mistyped(packages, query, name, syntax):
    assert packages(query, syntax=syntax)[0] == name


@pytest.mark.parametrize("name", ["Gone with the Wind", "libssl-dev", "network-manager"])
@pytest.mark.parametrize("operator", ["or", "and"])
def test_a_name_stays_in_the_top_five_while_it_is_typed(packages, name, operator):
    typed = [name[:letters] for letters in range(8, len(name) + 1)]
    assert [query for query in typed if name not in packages(query, syntax="typing", operator=operator)] == []


def test_a_name_that_is_merely_like_known_words_does_not_come_first(db, url):
    db.execute("""
        create table d (id int primary key, title text, body text);
        insert into d values (1, 'red cat', 'purrs'), (2, 'red carpet', 'wool'), (3, 'my old red car', 'for sale');
        insert into d select n, 'lot ' || n, 'a red thing' from generate_series(4, 40) n""")
    create_index(url, fields=["title:2", "body"])
    assert call(db, "search", "red car", syntax="forgiving")[0][0] == 3
    assert call(db, "search", "red carp", syntax="typing")[0][0] == 2
    assert call(db, "search", "red car ", syntax="typing")[0][0] == 3


def test_a_completion_too_rare_to_score_still_lifts_its_row(db, url):
    db.execute("""
        create table d (id int primary key, body text);
        insert into d values (1, 'cheap solar cells'), (2, 'cheap solar panels');
        insert into d select n, 'page pack paint pair palm pan paper park part' from generate_series(3, 9) n""")
    create_index(url)
    (_, first), (_, second) = call(db, "bm25", "solar pa", syntax="typing", among=[1, 2])
    assert first == second
    assert call(db, "search", "solar pa", syntax="typing", among=[1, 2])[0][0] == 2
