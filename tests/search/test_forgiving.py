"""The syntaxes for a search box, a share of the words, and suggestions that find rows."""

import itertools
import random

import psycopg
import pytest
from indexing import call, create_index, found

ROWS = {
    1: "thunderbird mail client",
    2: "PostgreSQL database server",
    3: "nginx web server",
    4: "libreoffice writer",
    5: "Gone with the Wind",
    6: "libssl-dev headers",
    7: "network-manager applet",
    8: "a manager for each network",
    9: "compile with -Wall",
    10: "json.loads and json.load",
    11: "os.path.join joins a path",
    12: "os.path.jail",
    13: "json jumps in logs, logs, logs",
    14: "math sort",
    15: "storm warning 2024",
    16: "strum a guitar, strum, strum",
    17: "postgresql-common",
    18: "To Be or Not to Be",
}


@pytest.fixture(scope="module", params=["buffered", "stored"])
def ix(request, module_db, module_url):
    """Calls a function of the index."""
    name = request.param
    module_db.execute(f"create table {name}_rows (id int primary key, body text, odd boolean)")
    if name == "buffered":
        create_index(module_url, name, f"{name}_rows", filters=["odd"])
    rows = [(key, text, key % 2 == 1) for key, text in ROWS.items()]
    module_db.cursor().executemany(f"insert into {name}_rows values (%s, %s, %s)", rows)
    if name == "stored":
        create_index(module_url, name, f"{name}_rows", filters=["odd"])

    def ix(function, query, **options):
        return call(module_db, function, query, name, **options)

    ix.name = name
    return ix


def keys(ix, query, **options):
    """Rankings, matches and counts agree."""
    ranked = sorted(key for key, _ in ix("bm25", query, **options))
    assert sorted(key for (key,) in ix("match", query, **options)) == ranked
    assert ix("count", query, **options) == [(len(ranked),)]
    return ranked


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("thunderbrid", [1]),
        ("postgress", [2, 17]),
        ("ngin", [3]),
        ("thunder", [1]),
        ("webserver", [3]),
        ("libre office", [4]),
        ("libre office wirter", [4]),
        ("-Wall", [9]),
        ("server -ngin", [2, 3]),
        ('"web servr"', []),
        ("storm", [15]),
        ("strom", [15, 16]),
        ("stormm", [15]),
        ("2025", []),
        ("network-manager", [7]),
        ("manager-network", [7, 8]),
        ("server-wbe", [3]),
        ("netwrk-manager", [7, 8]),
        ("body:(mial OR guitra)", [1, 16]),
        ("", []),
    ],
)
def test_forgiving(ix, module_db, query, expected):
    assert keys(ix, query, syntax="forgiving", operator="and") == expected
    for key in expected:
        snippet = f"select {ix.name}.snippet(%s, %s, syntax => 'forgiving')"
        assert "<mark>" in module_db.execute(snippet, [key, query]).fetchone()[0]


@pytest.mark.parametrize("query", ["server mail", '+server -web "json load"', "network-manager thunderb*"])
def test_words_that_rows_hold_are_read_as_under_web(ix, query):
    assert ix("bm25", query, syntax="forgiving") == ix("bm25", query) != []


@pytest.mark.parametrize("operator", ["or", "and", "75%"])
@pytest.mark.parametrize("key", [2, 5, 6, 7, 11, 18])
def test_a_row_stays_listed_while_it_is_typed(ix, key, operator):
    for letters in range(3, len(ROWS[key]) + 1):
        assert key in keys(ix, ROWS[key][:letters], syntax="typing", operator=operator), ROWS[key][:letters]


def test_only_the_last_word_is_unfinished(ix):
    expected = {"t": [1], "log": [13], "web s": [3], "json lo": [10, 13], "json load ": [10], "json -lo": [10, 13]}
    assert {query: keys(ix, query, syntax="typing", operator="and") for query in expected} == expected
    assert keys(ix, "join", syntax="typing") == keys(ix, "joi", syntax="typing") == [11]


def test_feedback_adds_no_rows_to_a_forgiving_query(ix):
    assert [key for key, _ in ix("bm25_rm3", "-Wall", syntax="forgiving")] == [9]


def test_corrections(ix):
    assert ix("corrections", "Thunderbrid mail ngin webserver manager-network -wbe 2025") == [
        ("Thunderbrid", "typo", "thunderbird"),
        ("ngin", "typo", "nginx"),
        ("ngin", "completion", "nginx"),
        ("webserver", "split", "web server"),
        ("manager-network", "split", "manager network"),
        ("manager-network", "parts", "manager network"),
    ]
    assert ix("corrections", "thunderbrid", syntax="web") == ix("corrections", None) == []


def test_too_many_unknown_words_are_refused(ix):
    words = map("".join, itertools.islice(itertools.product("qxz", repeat=6), 201))
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="typos than the limit of 200"):
        ix("count", " ".join(words), syntax="forgiving")


def test_suggestions_after_other_words_count_rows(ix):
    assert ix("suggest", "json lo") == [("json load", 1), ("json loads", 1), ("json logs", 1)]
    assert ix("suggest", "os.path.j") == [("os.path.jail", 1), ("os.path.join", 1), ("os.path.joins", 1)]
    assert ix("suggest", "server w") == [("server web", 1)]
    assert ix("suggest", "the serv") == [("the server", 2)]
    assert ix("suggest", "body:serv") == [("body:server", 2)]
    assert ix("suggest", "guitar lo") == []


def test_suggestions_keep_to_a_filter(ix):
    assert ix("suggest", "st") == [("strum", 3), ("storm", 1)]
    assert ix("suggest", "st", filter={"odd": True}) == ix("suggest", "st", among=[15]) == [("storm", 1)]
    assert ix("suggest", "json lo", filter={"odd": True}, top=1) == [("json logs", 1)]


def test_a_correction_finds_rows(ix):
    def corrected(query, **options):
        return ix("did_you_mean", query, **options)[0][0]

    assert corrected("strom") == "strum"
    assert corrected("strom warning") == "storm warning"
    assert corrected("strom", filter={"odd": True}) == "storm"
    assert corrected("json.sqrt") is None
    assert corrected("mial guitar") == "mail guitar"
    assert corrected("mial guitar", operator="and") is None


@pytest.fixture(scope="module")
def letters(module_db, module_url):
    """More rows than suggest would read, of which the last are buffered."""
    rng = random.Random(4)
    words = ["ba", "bb", "bc", "bd", "ca", "cb", "cc"]
    rows = {key: {word for n, word in enumerate(words) if rng.random() < 0.9 / (n + 1) ** 0.5} for key in range(4000)}
    insert = "insert into d select * from unnest(%s::int[], %s::text[])"
    module_db.execute("create table d (id int primary key, body text)")
    module_db.execute(insert, [list(rows)[:-20], [" ".join(each) for each in rows.values()][:-20]])
    create_index(module_url)
    module_db.execute(insert, [list(rows)[-20:], [" ".join(each) for each in rows.values()][-20:]])
    return rows


@pytest.mark.parametrize("syntax", ["web", "plain"])
@pytest.mark.parametrize(("share", "needed"), [("0%", 1), ("34%", 2), ("50%", 3), ("75%", 4), ("99%", 5), ("100%", 6)])
def test_a_share_of_the_words(module_db, letters, syntax, share, needed):
    words = {"bb", "bc", "bd", "ca", "cb", "cc"}
    expected = [key for key, held in letters.items() if len(held & words) >= needed]
    assert found(module_db, "the " + " ".join(words), syntax=syntax, operator=share) == expected
    best = call(module_db, "bm25", " ".join(words), operator=share, top=5)
    assert best == [hit for hit in call(module_db, "bm25", " ".join(words), top=4000) if hit[0] in set(expected)][:5]


def test_a_share_leaves_signs_in_force(module_db, letters):
    expected = [
        k for k, held in letters.items() if "cc" in held and "ba" not in held and len(held & {"bb", "bc", "ca"}) >= 2
    ]
    assert found(module_db, "+cc -ba bb bc ca", operator="75%") == expected != []


@pytest.mark.parametrize("head", ["ba", "cc cb"])
def test_suggestions_are_those_with_the_most_rows(module_db, letters, head):
    counts = {
        last: sum(held >= {*head.split(), last} for held in letters.values()) for last in ("ba", "bb", "bc", "bd")
    }
    expected = sorted(((f"{head} {last}", count) for last, count in counts.items()), key=lambda each: -each[1])
    assert call(module_db, "suggest", f"{head} b", top=None) == expected
    assert call(module_db, "suggest", f"{head} b", top=2) == expected[:2]


@pytest.mark.parametrize("syntax", ["forgiving", "typing"])
def test_any_text_finds_at_least_what_it_does_under_web(ix, syntax):
    rng = random.Random(syntax)
    pieces = [
        *' ()"+*~:/.<東\u0301',
        " ",
        " OR ",
        " AND ",
        "body:",
        "the",
        "web",
        "Serv",
        "mial",
        "json",
        "9",
        "x" * 120,
    ]
    for _ in range(40):
        query, operator = "".join(rng.choices(pieces, k=rng.randint(1, 8))), rng.choice(["or", "and"])
        exact = set(ix("match", query, operator=operator))
        # A stop word that is still being typed is not dropped.
        if syntax == "forgiving" or "the" not in query:
            assert set(ix("match", query, syntax=syntax, operator=operator)) >= exact, query
