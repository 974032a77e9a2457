"""Random writes to an index whose sizes are so small that every kind of step comes many times."""

import random
from unittest import mock

import pytest
from indexing import call, create_index, problems
from operating import value

from sqlir.compiler.layout import CONSTANTS

TINY = {
    "flush_entries": 6,
    "merge_fan_in": 3,
    "small_segment": 20,
    "prunable_segment": 24,
    "frequent_df": 4,
    "bucket_tokens": 8,
    "packed_df": 3,
    "pack_bytes": 150,
    "slice_postings": 10,
    "block_words": 3,
    "large_vocabulary": 20,
    "spelling_share": 12,
    "step_cost": 200,
    "statement_cost": 16,
    "request_cost": 64,
    "upkeep_share": 8,
    "most_marked": 7,
    "move_block": 8,
    "row_id_block": 5,
    "max_tf_block": 7,
}
WORDS = [
    "the",
    "of",
    "red",
    "fox",
    "foxes",
    "Wi-Fi",
    "wifi",
    "getUserName",
    "user",
    "name",
    "café",
    "x86",
    "owl",
    "hen",
    "ant",
    "bee",
]
TABLE = """
    create table d (id {key}, part int, team int, title text, body text, year int, primary key (id, part))
    {partitioning}
"""


def text(rng):
    return " ".join(rng.choice([*WORDS, f"q{rng.randrange(40)}"]) for _ in range(rng.choice([0, 1, 3, 8])))


def write(db, rng, partitioned):
    some = "id = any (array(select id from d order by md5(id || %s::text) limit %s))"
    chosen = [rng.random(), rng.choice([1, 2, 9])]
    match rng.choice(["insert"] * 12 + ["update", "filter", "move", "delete"] * 3 + ["partition"] * partitioned):
        case "insert":
            ids = rng.sample(range(10**6), rng.choice([1, 3, 12]))
            db.execute(
                """insert into d select id, %s, %s, title, body, id %% 5
                   from unnest(%s::int[], %s::text[], %s::text[]) t (id, title, body)""",
                [rng.randrange(2), rng.randrange(2), ids, [text(rng) for _ in ids], [text(rng) for _ in ids]],
            )
        case "update":
            db.execute(f"update d set body = %s where {some}", [text(rng), *chosen])
        case "filter":
            db.execute(f"update d set year = year + 1 where {some}", chosen)
        case "move":
            db.execute(f"update d set {rng.choice(['part = 1 - part', 'team = 1 - team'])} where {some}", chosen)
        case "delete":
            db.execute(f"delete from d where {some}", chosen)
        case "partition":
            db.execute("alter table d detach partition d_1; update d_1 set title = body where year = 1")
            db.execute("alter table d attach partition d_1 for values in (1)")


@pytest.mark.parametrize(("key", "partitioned", "seed"), [("int", False, 1), ("text", True, 2)])
def test_a_written_index_equals_a_built_one(db, url, key, partitioned, seed):
    rng, warnings = random.Random(seed), []
    db.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    db.execute(TABLE.format(key=key, partitioning="partition by list (part)" * partitioned))
    for part in range(2 * partitioned):
        db.execute(f"create table d_{part} partition of d for values in ({part})")
    options = {"fields": ["title:2", "body"], "filters": ["year"], "scope": "team"}
    if not partitioned:
        db.execute("alter table d drop constraint d_pkey, add primary key (id)")
    # Compiled functions are cached by definition, and no other index has this stop word.
    with mock.patch.dict(CONSTANTS, TINY):
        create_index(url, stop_words=["tiny"], **options)

    phases = set()
    for step in range(1, 241):
        with db.transaction(force_rollback=rng.random() < 0.05):
            write(db, rng, partitioned)
        phases |= {phase for (phase,) in db.execute("select phase from sqlir_store_ix.jobs")}
        if step % 40 == 0:
            assert db.execute("select * from sqlir_store_ix.check()").fetchall() == []
    assert warnings == [] and len(phases) > 5
    assert value(db, "select count(*) from sqlir_store_ix.segments where id % 2 = 0 and size > 24") > 0

    create_index(url, "built", **options)
    for _ in range(2):
        for query in ("wifi user", '"the fox" q1*', "title:red owl", "the"):
            for model in ("bm25", "tfidf", "lm_additive"):
                for arguments in ({"top": 4}, {"filter": {"year": {"gte": 3}}}):
                    ours, built = (call(db, model, query, name, scope=1, **arguments) for name in ("ix", "built"))
                    assert [hit[:-1] for hit in ours] == [hit[:-1] for hit in built]
                    assert [hit[-1] for hit in ours] == pytest.approx([hit[-1] for hit in built])
        db.execute("call ix.maintain()")
    assert problems(url) == []
