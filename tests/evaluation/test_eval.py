"""`sqlir eval` and `sqlir load-topics`."""

import csv
import io
import json
import random
import sys

import ir_measures
import psycopg
import pytest
from indexing import create_index, zipf_words
from samples import as_places
from scipy import stats

from sqlir import lifecycle
from sqlir.errors import SqlirError
from sqlir.evaluation import evaluate
from sqlir.models import Model, Number

ORACLES = {"MAP": "AP", "nDCG@10": "nDCG@10", "P@10": "P@10", "R@100": "R@100", "MRR": "RR"}

_dice = random.Random(4)
TEXTS = {f"d{number}": zipf_words(_dice, _dice.choice([2, 2, 5, 9]), 30) for number in range(80)}
TOPICS = {str(number): zipf_words(_dice, 3, 30).replace(" ", " -") for number in range(12)} | {"12": "nowhere"}
JUDGMENTS = {topic: {name: _dice.randrange(3) for name in _dice.sample(list(TEXTS), 25)} for topic in TOPICS}


@pytest.fixture
def files(tmp_path):
    (tmp_path / "queries").write_text("".join(f"{topic}\t{query}\n" for topic, query in TOPICS.items()))
    lines = (f"{topic} 0 {name} {grade}\n" for topic, grades in JUDGMENTS.items() for name, grade in grades.items())
    (tmp_path / "qrels").write_text("".join(lines))
    return "--queries", tmp_path / "queries", "--qrels", tmp_path / "qrels"


@pytest.fixture
def run(cli, db, url, files):
    db.execute("create table d (id text primary key, body text)")
    db.cursor().executemany("insert into d values (%s, %s)", TEXTS.items())
    create_index(url)
    return lambda *options: cli("eval", "ix", *files, *options)


def ranked(db, call="bm25(%s, syntax => 'plain')"):
    return as_places({topic: dict(db.execute(f"select * from ix.{call}", [query])) for topic, query in TOPICS.items()})


def means(run):
    results = ir_measures.calc_aggregate(map(ir_measures.parse_measure, ORACLES.values()), JUDGMENTS, run)
    return pytest.approx({name: results[ir_measures.parse_measure(ORACLES[name])] for name in ORACLES}, abs=1e-12)


def average_precisions(run):
    values = {each.query_id: each.value for each in ir_measures.iter_calc([ir_measures.AP], JUDGMENTS, run)}
    return [values[topic] for topic in TOPICS]


def test_figures_equal_those_of_ir_measures_and_scipy(run, db):
    outcome = run("--model", "bm25:k1=0.9,b=0", "--model", "tfidf:similarity=dot", "--json")
    first = ranked(db, "bm25(%s, k1 => 0.9, b => 0, syntax => 'plain')")
    second = ranked(db, "tfidf(%s, similarity => 'dot', syntax => 'plain')")
    figures = json.loads(outcome.stdout)
    assert figures["bm25:k1=0.9,b=0"] == means(first)
    assert {name: figures["tfidf:similarity=dot"][name] for name in ORACLES} == means(second)
    p = stats.ttest_rel(average_precisions(first), average_precisions(second)).pvalue
    assert figures["tfidf:similarity=dot"]["p(MAP)"] == pytest.approx(p, abs=1e-12)


def test_run_files_give_the_same_figures(run, tmp_path):
    figures = json.loads(run("--model", "bm25:b=0", "--depth", 20, "--runs", tmp_path / "runs", "--json").stdout)
    [path] = (tmp_path / "runs").iterdir()
    assert path.name == "bm25_b=0.run"
    assert figures["bm25:b=0"] == means(list(ir_measures.read_trec_run(str(path))))
    rows = [line.split() for line in path.read_text().splitlines() if line.startswith("0 ")]
    assert [int(row[3]) for row in rows] == list(range(1, 21))
    assert rows == sorted(rows, key=lambda row: (float(row[4]), row[2]), reverse=True)


def test_per_query_csv(run, db):
    rows = list(csv.DictReader(io.StringIO(run("--per-query", "--measure", "MAP", "--csv").stdout)))
    assert [row["topic"] for row in rows] == list(TOPICS)
    assert [float(row["MAP"]) for row in rows] == pytest.approx(average_precisions(ranked(db)))


def test_a_sweep_covers_the_models_that_have_the_parameter(run):
    models = "--model", 'bm25:weights={"body": 1}', "--model", "pivoted"
    figures = json.loads(run(*models, "--sweep", "k1=0.5,2", "--sweep", "b=0:1:0.5", "--json").stdout)
    swept = [f'bm25:weights={{"body": 1}},k1={k1},b={b}' for k1 in ("0.5", "2") for b in ("0", "0.5", "1")]
    assert list(figures) == [*swept, "pivoted"]
    assert figures[swept[-1]]["MAP"] == json.loads(run("--model", "bm25:k1=2,b=1", "--json").stdout).popitem()[1]["MAP"]


def test_the_table_says_what_is_significant(run):
    outcome = run("--model", "bm25", "--model", "bm25:k1=1.2", "--model", "bm25:among={d1}", "--measure", "MAP")
    means, tests, _ = outcome.stdout.split("\n\n")
    assert means.startswith("Mean of 13 queries")
    assert [line.split()[-1] for line in tests.splitlines()[-2:]] == ["1.0000", "worse"]


def test_plot(run, tmp_path):
    outcome = run("--model", "bm25", "--model", "okapi", "--plot", tmp_path / "curve.svg", "--json")
    assert list(json.loads(outcome.stdout)["bm25"]) == list(ORACLES)
    assert "okapi" in (tmp_path / "curve.svg").read_text()


def test_a_plot_without_matplotlib_names_the_extra(cli, files, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "sqlir-pg[plot]" in cli("eval", "ix", *files, "--plot", tmp_path / "curve.png").stderr


def test_a_role_that_may_only_search(run, cli, db, make_role):
    name, role_url = make_role()
    assert "sqlir grant" in run("--url", role_url).stderr
    db.execute(f"grant select on d to {name}; revoke temporary on database {db.info.dbname} from public")
    cli("grant", "ix", name)
    assert json.loads(run("--url", role_url, "--json").stdout)["bm25"] == means(ranked(db))


def test_a_users_own_models(run, db, engine):
    class Overlap(Model):
        name = "overlap"
        cap = Number(1)

        def term_score(self, s):
            return s.tf / (s.tf + self.cap)

    with engine.begin() as connection:
        lifecycle.add_model(connection, "ix", Overlap)
    db.execute("""
        create function ix.by_hand(query text, top int) returns table (id text, score numeric)
        language sql as 'select id, length(body) from d limit top'
    """)
    figures = json.loads(run("--model", "overlap:cap=2", "--model", "by_hand", "--json").stdout)
    assert figures["overlap:cap=2"] == means(ranked(db, "overlap(%s, cap => 2, syntax => 'plain')"))
    by_length = {topic: {name: float(len(text)) for name, text in TEXTS.items()} for topic in TOPICS}
    assert {name: figures["by_hand"][name] for name in ORACLES} == means(by_length)


def test_topics_in_tables_serve_sql_and_stay_private(run, cli, db, files, make_role):
    assert cli("load-topics", "mine", *files).exit_code == 0
    assert "never overwritten" in cli("load-topics", "mine", *files).stderr
    expected = means(ranked(db))
    assert json.loads(cli("eval", "ix", "--topics", "mine", "--json").stdout)["bm25"] == expected
    db.execute("""
        create view run as
        select topic, hit.id as document, hit.score from mine_topics, ix.bm25(query, top => 1000, syntax => 'plain') hit
    """)
    assert (
        dict(db.execute("select measure, avg(value) from sqlir.evaluate('run', 'mine_judgments') group by 1"))
        == expected
    )
    with psycopg.connect(make_role().url) as other, pytest.raises(psycopg.errors.InsufficientPrivilege):
        other.execute("select from mine_topics")


def test_default_privileges_do_not_open_the_judgments(cli, db, files, make_role):
    role = make_role()
    db.execute("alter default privileges grant select on tables to public")
    db.execute(f"alter default privileges in schema public grant all on tables to {role.name} with grant option")
    assert cli("load-topics", "a$$'b", *files).exit_code == 0
    for table in ("topics", "judgments"):
        assert db.execute(f"""select count(*) > 0 from "a$$'b_{table}" """).fetchone() == (True,)
        privileges = "select has_table_privilege(%s, quote_ident(%s), 'select, insert, update, delete, truncate')"
        assert db.execute(privileges, [role.name, f"a$$'b_{table}"]).fetchone() == (False,)


def test_load_topics_pairs_the_ids_or_refuses(cli, db, tmp_path):
    (tmp_path / "topics").write_text("<top><num> Number: MB001 </num><title> owl </title></top>")
    (tmp_path / "other").write_text("7 0 d 1\n")
    (tmp_path / "qrels").write_text("1 0 d 1\n7 0 d 1\n")
    refused = cli("load-topics", "mb", "--queries", tmp_path / "topics", "--qrels", tmp_path / "other")
    assert "no judged topic (such as '7') has a query (such as 'MB001')" in refused.stderr
    outcome = cli("load-topics", "mb", "--queries", tmp_path / "topics", "--qrels", tmp_path / "qrels")
    assert "1 judged topics (such as '7') have no query" in outcome.stderr
    assert db.execute("select query, document from mb_topics join mb_judgments using (topic)").fetchall() == [
        ("owl", "d")
    ]


def test_row_numbers_are_not_taken_for_the_files_ids(cli, engine, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"_id": "2", "text": "fox"}\n{"_id": "1", "text": "hen"}')
    (tmp_path / "b.csv").write_text("docno,text\n2,fox\n1,hen")
    cli("load", "a", tmp_path / "a.jsonl")
    cli("load", "b", tmp_path / "b.csv")
    task = {"q": "fox"}, {"q": {"2": 1}}
    assert evaluate(engine, "a", *task)["bm25"]["MAP"].mean == 1
    with pytest.raises(SqlirError, match="both id and docno"):
        evaluate(engine, "b", *task)
    assert evaluate(engine, "b", *task, id_column="docno")["bm25"]["MAP"].mean == 1


def test_a_scoped_index_with_a_key_of_two_columns_on_a_renamed_table(db, url, engine):
    db.execute("""
        create table d (shop text, score int, body text, primary key (shop, score));
        insert into d values ('a', 1, 'fox'), ('a', 2, 'fox hen'), ('b', 1, 'fox')
    """)
    create_index(url, scope="shop")
    db.execute("alter table d rename to e")
    notes = []
    judgments = {"q": {"(a,2)": 1, "(c,1)": 0}, "lost": {"(a,1)": 1}}
    results = evaluate(engine, "ix", {"q": "fox", "new": "hen"}, judgments, scope="a", note=notes.append)
    assert results["bm25"]["MRR"].by_topic == {"q": 0.5, "lost": 0}
    assert [note.split(" (")[0] for note in notes] == [
        "1 judged topics",
        "1 of the 2 queries have no judgments, and are left out",
        "1 of the 3 judged documents are not in shop, score of e",
    ]


def test_mistakes_get_one_line(run, cli, files, tmp_path):
    (tmp_path / "other").write_text("0 0 elsewhere 1\n")
    (tmp_path / "unrelated").write_text("x 0 d1 1\n")
    for options, message in [
        (["--model", "bm26"], "has no model bm26: use search, bm25, "),
        (["--model", "match"], "has no model match"),
        (["--model", "bm25:k=1"], "bm25 has no parameter k: use "),
        (["--model", "bm25:k1"], "sets nothing"),
        (["--model", "bm25:b=1,b=0"], "b is set twice"),
        (["--model", "bm25:b=2"], "bm25:b=2: b is 2"),
        (["--model", "bm25:b=1'); drop table d; --"], "invalid input syntax"),
        (["--sweep", "mu=1,2"], "no model given has a parameter mu"),
        (["--sweep", "b=1:0:0.1"], "does not count up"),
        (["--sweep", "b=0:1:0.000000001"], "the limit is 1,000"),
        (["--measure", "F1"], 'there is no measure "F1"'),
        (["--depth", "0"], "the depth is 0"),
        (["--id", "name"], "has no column name"),
        (["--scope", "a"], "has no scope"),
        (["--plot", "curve.doc"], "is no picture"),
        (["--qrels", tmp_path / "other"], "no judged document (such as 'elsewhere') is in id of d"),
        (["--qrels", tmp_path / "unrelated"], "no judged topic (such as 'x') has a query"),
        (["--topics", "mine"], "or else --topics"),
    ]:
        outcome = run(*options)
        assert (outcome.exit_code, outcome.stdout, outcome.stderr.count("\n")) == (1, "", 1), options
        assert message in outcome.stderr
    assert "there is no index nowhere" in cli("eval", "nowhere", *files).stderr
