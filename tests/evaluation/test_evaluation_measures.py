"""The SQL measures and tests against ir-measures and SciPy."""

import random

import ir_measures
import psycopg
import pytest
from samples import as_places
from scipy import stats

ORACLES = {
    "MAP": "AP",
    "MAP@7": "AP@7",
    "nDCG": "nDCG",
    "nDCG@1": "nDCG@1",
    "nDCG@10": "nDCG@10",
    "P@5": "P@5",
    "P@100": "P@100",
    "R@10": "R@10",
    "recall@1000": "R@1000",
    "MRR": "RR",
    "Rprec": "Rprec",
    "Success@3": "Success@3",
    "IPrec@0.0": "IPrec@0.0",
    "IPrec@1.0": "IPrec@1.0",
}
DOCUMENTS = [*map(str, range(1, 40)), "a", "B", "a1", "A-2", "é", "z", "東"]


def fill(db, run, judgments):
    db.execute("create table run (topic int, document text, score float8)")
    db.execute("create table judgments (topic text, document text, grade smallint)")
    for table, rows in (("run", run), ("judgments", judgments)):
        with db.cursor().copy(f"copy {table} from stdin") as copy:
            for topic, values in rows.items():
                for document, value in values.items():
                    copy.write_row((topic, document, value))


def test_measures_equal_ir_measures_with_ties_and_gaps(db):
    dice = random.Random(5)
    scorers = [
        dice.random,
        lambda: float(dice.randrange(-2, 2)),
        lambda: 1 + dice.randrange(200) * 1e-9,  # ties in single precision only
        lambda: dice.choice([1e-60, -1e-60, 0.0, 1e-44, 1e60, 2e60, -1e300]),
    ]
    run = {
        str(topic): {document: scorers[topic % 4]() for document in dice.sample(DOCUMENTS, dice.randrange(1, 46))}
        for topic in range(10, 200)
    }
    judgments = {
        str(topic): {
            document: dice.choice([0, 0, 1, 1, 2, 4]) for document in dice.sample(DOCUMENTS, dice.randrange(1, 30))
        }
        for topic in range(190)
    }
    judgments["20"] = {"a": 0}
    judgments["21"] = {document: -1 if position % 2 else 1 for position, document in enumerate(DOCUMENTS)}
    fill(db, run, judgments)

    rows = db.execute("select * from sqlir.evaluate('run', 'judgments', %s)", [list(ORACLES)]).fetchall()
    measures = [ir_measures.parse_measure(name) for name in ORACLES.values()]
    oracle = ir_measures.iter_calc(measures, judgments, as_places(run))
    expected = {(each.query_id, str(each.measure)): each.value for each in oracle}
    assert {(topic, ORACLES[name]): value for topic, name, value in rows} == pytest.approx(expected, abs=1e-12)


def test_interpolated_precision_rounds_recall_as_trec_eval_10_does(module_db):
    """Five relevant documents, of which the first four are at ranks 1, 3, 6 and 8."""
    query = "select sqlir.measure_topic('{a,b,c,d,e,f,g,h}', '{8,7,6,5,4,3,2,1}', '{a,c,f,h,z}', '{1,1,1,1,1}', %s)"
    expected = {0.1: 1, 0.25: 1, 0.3: 2 / 3, 0.45: 2 / 3, 0.5: 1 / 2, 0.85: 1 / 2, 0.9: 0}
    found = module_db.execute(query, [[f"IPrec@{recall}" for recall in expected]]).fetchone()[0]
    assert found == list(expected.values())


def test_a_cutoff_ends_the_reciprocal_rank(module_db):
    query = "select sqlir.measure_topic('{a,b,c}', '{3,2,1}', '{c}', '{1}', '{MRR@2,mrr@3}')"
    assert module_db.execute(query).fetchone()[0] == [0, 1 / 3]


@pytest.mark.parametrize("name", ["P", "P@0", "nDCG@x", "MAP@", "IPrec@2", "F1", "", None])
def test_an_unknown_measure_is_refused(module_db, name):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="there is no measure"):
        module_db.execute("select sqlir.measure_topic(null, null, null, null, %s::text[])", [[name]])


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("'{a,a}', '{2,1}', '{a}', '{1}'", "document a is ranked or judged twice"),
        ("'{a}', '{1}', '{b,b}', '{1,1}'", "document b is ranked or judged twice"),
        ("'{a}', '{nan}', '{a}', '{1}'", "NULL or NaN"),
        ("'{null}', '{1}', '{a}', '{1}'", "NULL or NaN"),
    ],
)
def test_rows_that_would_skew_a_measure_are_refused(module_db, arguments, problem):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=problem):
        module_db.execute(f"select sqlir.measure_topic({arguments}, '{{MAP}}')")


def test_evaluate_reads_with_the_callers_privileges(db, make_role):
    fill(db, {"1": {"a": 1.0}}, {"1": {"a": 1}})
    with psycopg.connect(make_role().url) as other, pytest.raises(psycopg.errors.InsufficientPrivilege):
        other.execute("select * from sqlir.evaluate('run', 'judgments')")


@pytest.mark.parametrize("topics", [2, 3, 4, 25, 52, 4442])
@pytest.mark.parametrize("shift", [0, 0.01, -0.1, 0.4])
def test_paired_t_test_equals_scipy(module_db, topics, shift):
    dice = random.Random(topics)
    baseline = [dice.random() for _ in range(topics)]
    candidate = [value + dice.gauss(shift, 0.2) for value in baseline]
    _, t, p = module_db.execute("select * from sqlir.paired_t_test(%s, %s)", [baseline, candidate]).fetchone()
    expected = stats.ttest_rel(candidate, baseline)
    assert (t, p) == pytest.approx((expected.statistic, expected.pvalue), rel=1e-8, abs=1e-240)


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        ("'{0.5,1}', '{0.5,1}'", (0, 0, 1)),
        ("'{0.5,1}', '{0,0.5}'", (-0.5, float("-inf"), 0)),
        ("'{0.5}', '{1}'", (0.5, None, None)),
    ],
)
def test_paired_t_test_without_variance(module_db, lists, expected):
    assert module_db.execute(f"select * from sqlir.paired_t_test({lists})").fetchone() == expected


def test_paired_t_test_refuses_unequal_lists(module_db):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="do not pair up"):
        module_db.execute("select sqlir.paired_t_test('{1,2}', '{1}')")


def test_holm(module_db):
    corrected = module_db.execute("select sqlir.holm('{0.01,null,0.04,0.03,0.9,0.01}')").fetchone()[0]
    assert corrected == pytest.approx([0.05, None, 0.09, 0.09, 0.9, 0.05])
