"""A user's model, from a file outside the package to a function that outlives the file."""

import json
import math
import random
from dataclasses import replace

import numpy as np
import psycopg
import pytest
from checkout import ROOT
from indexing import TABLE_D, call, create_index, search, zipf_words
from operating import make_outdated
from oracle import Oracle, assert_ranking
from test_explain import explain

from sqlir import BM25RM3, TFIDF, LMDirichlet, SqlirError, compiler, lifecycle
from sqlir.cli.models import load_models
from sqlir.compiler import declared
from sqlir.database import connect
from sqlir.definition import Column, Definition, Field
from sqlir.models import Choice, Flag, Model, Number, SmoothedModel, choose, ln, stored

EXAMPLES = ROOT / "examples" / "models"
DEFINITION = Definition("ix", "d", (Column("id", "integer"),), (Field("body"),))


class Counting(Model):
    name = "mine"
    step = Number(1)

    def term_score(self, s):
        return self.step * s.tf


class Branching(SmoothedModel):
    """Every kind of parameter, and a condition on the row."""

    name = "branching"
    lambda_ = Number(0.5, 0.01, 1)
    shape = Choice("log", "it's flat")
    doubled = Flag()

    def term_score(self, s):
        mixed = choose(s.dl > 2, s.tf / s.dl, 0) + self.lambda_ * s.cf / s.T
        return choose(self.doubled, 2, 1) * choose(self.shape == "log", ln(mixed), mixed)


class WithExamples(Oracle):
    def bm25_plus(self, q, qtf, k1=1.2, b=0.75, delta=1):
        tf = self.tf[:, q]
        in_row = tf * (k1 + 1) / (tf + k1 * (1 - b + b * self.dl / self.dl.mean())) + delta
        return np.where(tf > 0, qtf * np.log((self.N + 1) / self.df[q]) * in_row, 0)

    def pl2(self, q, qtf, c=1):
        tfn, mean = self.tf[:, q] * np.log2(1 + c * self.dl.mean() / self.dl), self.cf[q] / self.N
        bits = tfn * np.log2(tfn / mean) + (mean - tfn) * np.log2(np.e) + np.log2(2 * np.pi * tfn) / 2
        return np.where(tfn > 0, qtf * bits / (tfn + 1), 0)


def add(url, model):
    with connect(url).begin() as connection:
        lifecycle.add_model(connection, "ix", model)


@pytest.fixture
def d(db, url):
    db.execute(TABLE_D)
    create_index(url)


def test_the_examples_equal_their_formulas_pruned_or_not(db, url, cli):
    rng = random.Random(1)
    rows = {key: (zipf_words(rng, rng.choice([0, 3, 6, 20])),) for key in range(2200)}
    db.execute("create table d (id int primary key, body text)")
    db.execute("insert into d select * from unnest(%s::int[], %s::text[])", [list(rows), [b for (b,) in rows.values()]])
    create_index(url, analyzer="whitespace")
    oracle = WithExamples(rows)
    for model, setting in (("bm25_plus", {"delta": 0.5, "b": 1}), ("pl2", {"c": 7})):
        assert cli("model", "add", "ix", EXAMPLES / f"{model}.py") == (0, f"Added the model {model} to ix.\n", "")
        for query, parameters in (("w1 w2 w2 w90", {}), (zipf_words(rng, 8), setting)):
            ranking = call(db, model, query, **parameters)
            assert_ranking(ranking, oracle.scores(model, query, **parameters))
            assert call(db, model, query, top=10, **parameters) == ranking[:10]
            shares = explain(db, ranking[0][0], query, model=model, parameters=parameters)
            assert sum(row.share for row in shares) == ranking[0][1]
    listed = json.loads(cli("model", "list", "ix", "--json").stdout)
    assert {row["model"]: row["parameters"] for row in listed if row["own"]} == {
        "bm25_plus": {"k1": 1.2, "b": 0.75, "delta": 1},
        "pl2": {"c": 1},
    }


def test_only_a_monotone_model_is_pruned():
    scripts = [
        compiler.model_script(DEFINITION, *load_models(str(EXAMPLES / name))) for name in ("bm25_plus.py", "pl2.py")
    ]
    assert ["_own_bound_" in script for script in scripts] == [True, False]


@pytest.mark.parametrize("base", [Counting, Branching, BM25RM3, LMDirichlet])
def test_a_stored_formula_compiles_as_its_class_does(base):
    model = type("Mine", (base,), {"name": "mine"})
    restored = stored.from_json(stored.to_json(model))
    assert compiler.model_script(DEFINITION, restored) == compiler.model_script(DEFINITION, model)


@pytest.mark.usefixtures("d")
def test_a_model_is_replaced_and_dropped(db, url, cli, make_role):
    add(url, Counting)
    db.execute("create view report as select * from ix.mine('red')")
    add(url, type("Mine", (Counting,), {"step": Number(3)}))
    assert db.execute("table report").fetchall() == [(2, 6), (1, 3)]

    other = type("Mine", (Branching,), {"name": "mine"})
    with pytest.raises(SqlirError, match=r"because view public\.report uses it"):
        add(url, other)
    db.execute("drop view report")
    add(url, other)
    role, role_url = make_role()
    db.execute(f"grant select on d to {role}; grant usage on schema ix to {role}")
    with psycopg.connect(role_url) as reader:
        assert search(reader, "red", "mine", doubled=True) == [
            (2, round(2 * math.log(2 / 3 + 1 / 6), 4)),
            (1, round(2 * math.log(1 / 6), 4)),
        ]

    assert cli("model", "drop", "ix", "mine")[0] == 0
    assert db.execute("select from pg_proc where proname ~ '(^|_)mine$'").fetchall() == []
    assert "has no model bm25 of your own" in cli("model", "drop", "ix", "bm25").stderr
    assert cli("drop", "ix")[0] == 0


@pytest.mark.usefixtures("d")
def test_install_compiles_a_model_again_without_its_file(db, url, cli, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text((EXAMPLES / "bm25_plus.py").read_text())
    db.execute(cli("model", "add", "ix", f"{file}:BM25Plus", "--sql").stdout)
    file.unlink()
    before = search(db, "red", "bm25_plus")

    make_outdated(db)
    assert cli("install")[0] == 0
    assert search(db, "red", "bm25_plus") == before

    with pytest.raises(psycopg.errors.DependentObjectsStillExist, match="bm25_plus must be compiled"):
        db.execute(declared.alter_script(replace(DEFINITION, analyzer="simple"), []))
    assert search(db, "red", "bm25_plus") == before


@pytest.mark.usefixtures("d")
def test_a_function_of_the_user_is_not_replaced(db, url):
    db.execute("create function ix.mine() returns int return 1")
    with pytest.raises(SqlirError, match=r"ix.mine\(\) is not sqlir's"):
        add(url, Counting)


@pytest.mark.parametrize(
    ("base", "members", "message"),
    [
        (Counting, {"name": "My model"}, "needs a `name`"),
        (Counting, {"name": "explain"}, "is a function of every index"),
        (Counting, {"top": Number(1)}, "top cannot be a parameter"),
        (Counting, {"monotone": True, "term_score": lambda _, s: s.dl}, "is not monotone"),
        (Counting, {"term_score": lambda _, s: s.idf}, "no attribute 'idf'"),
        (Counting, {"term_score": lambda _, s: math.log(s.tf)}, "use ln, exp and sqrt"),
        (Counting, {"term_score": lambda _, s: max(s.tf, 1)}, "use choose, least and greatest"),
        (TFIDF, {"name": "mine"}, "subclass Model"),
    ],
)
def test_a_faulty_model_is_refused(base, members, message):
    with pytest.raises(SqlirError, match=message):
        compiler.model_script(DEFINITION, type("Mine", (base,), members))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("missing.py", "FileNotFoundError"),
        ("no.such.module", "ModuleNotFound"),
        ("json", "json has no model"),
        ("sqlir:X", "no model X"),
    ],
)
def test_a_source_without_a_model_is_refused(source, message):
    with pytest.raises(SqlirError, match=message):
        load_models(source)
