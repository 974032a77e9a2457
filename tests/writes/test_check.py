"""`sqlir check` finds damage to any part of an index, and `sqlir rebuild` mends it."""

import psycopg
import pytest
from indexing import problems, search
from operating import prepared, rebuild, session

_clone_options = prepared(
    "create table d (id int primary key, body text, year int)",
    # Enough rows for bitmaps and bounds.
    "insert into d select n, repeat('red ', n % 3) || 'w' || n % 40, 2000 + n % 5 from generate_series(1, 2100) n",
    filters=["year"],
    analyzer="whitespace",
)

DAMAGE = {
    "delete from sqlir_store_ix.forward where key_1 = 5": "missing from the index",
    "update sqlir_store_ix.forward set filter_1 = 1999 where key_1 = 5": "differ from those of the table",
    "update sqlir_store_ix.max_tfs set max_tfs[5] = 9 where block = 1": "segments disagree",
    "update sqlir_store_ix.segments set tokens_1 = tokens_1 + 1": "segments disagree",
    "update sqlir_store_ix.surveys set terms = 7": "number of distinct terms",
    "update sqlir_store_ix.postings set once = once[2:] where term = 'w1'": "postings disagree",
    "update sqlir_store_ix.postings set once = once[2:] || once[1] where term = 'w2'": "out of order",
    "update sqlir_store_ix.postings set df = df + 1 where term = 'w1'": "wrong df or cf",
    "update sqlir_store_ix.postings set shallow_impacts = 99 where term = 'red'": "wrong bitmap or bound",
    "update sqlir_store_ix.postings set pack = replace(pack, ' (', ' (1')": "wrong df or cf",
    "update sqlir_store_ix.postings set term = '!' || term where pack is not null": "would not look",
    "update sqlir_store_ix.norms set tf = set_byte(tf, 0, 200)": "bound on their norm",
    "update sqlir_store_ix.norms set max_tf = set_byte(max_tf, 2099, 0)": "bound on their norm",
    "update sqlir_store_ix.norms set tfidf = substring(tfidf from 2)": "bound on their norm",
    "update sqlir_store_ix.surveys set ratio = 1.5": "bound on their norm",
    "update sqlir_store_ix.words set counts[1] = 1": "written words",
    "delete from d where id = 5; delete from sqlir_store_ix.pending": "rows that the table does not",
    "delete from d where id = 5; update sqlir_store_ix.pending set key_1 = 0": "deletions name no row",
    """delete from d where id = 5; select sqlir_store_ix.raise_low_water(true);
       update sqlir_store_ix.low_water set writers = '{99999999}'""": "skip pending entries",
    "update sqlir_store_ix.state set analyzer_fingerprint = 'other'": "stems words differently",
}


def test_each_kind_of_damage_is_found(db, url):
    assert problems(url) == []
    for damage, problem in DAMAGE.items():
        with db.transaction(force_rollback=True):
            db.execute(damage)
            assert problem in str(db.execute("select problem from sqlir_store_ix.check()").fetchall()), damage


def test_no_table_of_the_index_can_be_emptied_unnoticed(db):
    db.execute("delete from d where id = 5")
    tables = "select 'sqlir_store_ix.' || tablename from pg_tables where schemaname = 'sqlir_store_ix'"
    unnoticed, best = [], search(db, "red w1", "tfidf", top=5)
    for (table,) in db.execute(tables).fetchall():
        with db.transaction(force_rollback=True):
            if (
                db.execute(f"delete from {table}").rowcount
                and not db.execute("select from sqlir_store_ix.check()").rowcount
            ):
                unnoticed.append(table)
                assert search(db, "red w1", "tfidf", top=5) == best
    # Without the lower bounds of its norms, a segment is scored in full. The other three only describe the index, and
    # are empty after a restore of the schema alone too.
    assert {name.partition(".")[2] for name in unnoticed} == {"norms", "surveys", "state", "guard", "access_token"}


def test_the_command_exits_with_1_until_a_rebuild(db, cli):
    db.execute(";".join(DAMAGE))
    exit_code, report, _ = cli("check", "ix")
    assert (exit_code, "sqlir rebuild ix" in report) == (1, True)
    assert cli("rebuild", "ix").exit_code == cli("check", "ix").exit_code == 0


def test_a_server_with_other_stems_is_refused(db, url):
    db.execute("update sqlir_store_ix.guard set server_version = 14")  # A new version of the row, as after a restore.
    before = search(db, "w1")
    db.execute("update sqlir_store_ix.state set analyzer_fingerprint = 'other'")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match=r"stems words.*sqlir rebuild ix"):
        search(db, "w1")
    rebuild(url)
    with session(url) as other:
        assert search(other, "w1") == before
