"""The word that is still being typed: it matches as a prefix does, though only its commonest completions score."""

import itertools
import random
import re

import pytest
from indexing import call, create_index
from work import meter

from sqlir.database import connect
from sqlir.lifecycle import groups

# No stemmer changes these. Many begin alike, and the first of each letter are by far the commonest.
WORDS = ["".join(letters) for letters in itertools.product("bdkm", "bdkm", "bdkm", "bkmx", "bkx")]
WORDS.sort(key=lambda word: word[::-1])
OTHERS = ["running", "runnel", "dying", "dyke", "with", "wi-fi", "rare"]
HEADS = ["", "bbbbb ", "mdkbb ", "rare ", "absent ", "title:", "kbbbb -dbbbb ", "(rare OR dbbbb) +"]
ENDS = ["b", "kd", "mdk", "mmmx", "dy", "runn", "q"]


def rows(ids):
    rng = random.Random(ids.start)

    def text(length):
        words = [WORDS[int(len(WORDS) ** rng.random()) - 1] for _ in range(length)]
        return " ".join(words + [word for word in OTHERS if rng.random() < 0.01])

    return [(key, text(rng.randint(0, 2)), text(rng.randint(1, 9)), key % 7) for key in ids]


@pytest.fixture(scope="module")
def db(module_db, module_url):
    """The same rows: in one segment; in a large and a small one, and entries; and in the two members of `site`."""
    db = module_db

    def insert(table, ids):
        with db.cursor().copy(f"copy {table} from stdin") as copy:
            for row in rows(ids):
                copy.write_row(row)

    def index(table):
        create_index(module_url, table, table, ["title:2", "body"], filters=["kind"])

    for table in ("grown", "whole", "a", "b"):
        db.execute(f"create table {table} (id int primary key, title text, body text, kind int)")
    insert("grown", range(6000))
    index("grown")
    insert("grown", range(6000, 6400))
    insert("grown", range(6400, 6420))
    db.execute("delete from grown where id % 300 = 0")
    for table, condition in {"whole": "true", "a": "id < 500", "b": "id >= 500"}.items():
        db.execute(f"insert into {table} select * from grown where {condition}")
        index(table)
    with connect(module_url).begin() as connection:
        groups.create(connection, "site", ["a", "b"])
    return db


def typing(db, function, query, index="grown", **options):
    return call(db, function, query, index, syntax="typing", **options)


@pytest.mark.parametrize("operator", ["and", "or"])
@pytest.mark.parametrize("head", HEADS)
def test_it_matches_as_a_prefix_does(db, head, operator):
    for end in ENDS:
        # One or two letters alone stand for less.
        if head not in ("", "title:") or len(end) > 2:
            wanted = call(db, "match", f"{head}{end}*", "whole", operator=operator)
            assert sorted(typing(db, "match", head + end, operator=operator)) == sorted(wanted), end


@pytest.mark.parametrize("operator", ["and", "or"])
@pytest.mark.parametrize("model", ["search", "bm25", "tfidf", "lm_dirichlet"])
def test_the_best_rows_begin_the_full_ranking_however_they_are_stored(db, model, operator):
    for query in ["k", "mdk", "bbbbb k", "rare kd", "mdkbb mmm", "title:mdk", "bbbbb-d", "kbbbb "]:
        full = typing(db, model, query, "whole", operator=operator)
        assert sorted(hit[:1] for hit in full) == sorted(typing(db, "match", query, operator=operator)) != []
        best = typing(db, model, query, operator=operator, top=10)
        assert [key for key, _ in best] == [key for key, _ in full[:10]], query
        assert [score for _, score in best] == pytest.approx([score for _, score in full[:10]])
        pooled = typing(db, model, query, "site", operator=operator, top=10)
        assert [(key["id"], pytest.approx(score)) for _, key, score in pooled] == best, query


@pytest.mark.parametrize("options", [{}, {"filter": {"kind": {"ne": 3}}, "among": list(range(5000))}])
def test_rows_with_only_a_rare_completion_come_last(db, options):
    full = typing(db, "bm25", "mdk", **options)
    assert full[0][1] > full[-2][1] == 0
    for top in (5, len(full) - 1):
        assert typing(db, "bm25", "mdk", top=top, **options) == full[:top]


def test_a_completion_may_have_a_term_that_begins_otherwise(db):
    dying = {key for (key,) in db.execute("select id from grown where title || body ~ 'dying'")}
    assert {key for (key,) in typing(db, "match", "rare OR dy")} > dying != set()


def test_every_completion_is_marked(db):
    for key, body in db.execute("select id, body from grown where body ~ 'dying' and body ~ '\\md[bdkm]' limit 5"):
        snippet = "select grown.snippet(%s, 'absent d', field => 'body', syntax => 'typing')"
        assert db.execute(snippet, [key]).fetchone() == (re.sub(r"\bd\w+", r"<mark>\g<0></mark>", body),)


def test_a_keystroke_does_less_than_half_the_work_of_a_prefix(cluster, db):
    with meter(cluster, db) as work:
        typed = work("bm25", "bbbbb k", index="whole", syntax="typing", top=10)
        assert 2 * typed.rows < work("bm25", "bbbbb k*", index="whole", top=10).rows
