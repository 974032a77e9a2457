"""A later sqlir, made by editing a copy of this one, upgrades today's indexes."""

import pytest
from indexing import R, create_index, found, search
from operating import health, prepared, session, value
from releases import Release

from sqlir.compiler.runtime import RUNTIME
from sqlir.version import FORMAT

_clone_options = prepared()

STORE = "select 'sqlir_store_ix'::regnamespace::oid"


@pytest.fixture
def later(tmp_path):
    return Release(tmp_path)


def test_an_edited_view_reaches_the_index_without_a_build(later, db, url):
    later.edit(
        "sql/index/format/source.sql",
        "_source with (security_invoker)",
        "_source with (security_invoker, security_barrier)",
    )
    store = value(db, STORE)
    later.run(url, "install")
    assert "security_barrier=true" in value(db, "select reloptions from pg_class where oid = 'ix._source'::regclass")
    assert (search(db, "red"), value(db, STORE)) == (R, store)


def test_a_new_format_is_built_beside_the_old(later, db, url, cli):
    later.edit("version.py", f"FORMAT = {FORMAT}", f"FORMAT = {FORMAT + 1}")
    later.edit("sql/index/format/declared.sql", "  name text,", "  name text,\n  noted_at timestamptz,")
    later.run(url, "install")
    db.execute("select noted_at from sqlir_store_ix.declared; insert into d values (4, 'red')")
    assert (found(db, "red"), health(db)) == ([1, 2, 4], "ok")
    assert "upgrade the sqlir-pg package" in cli("rebuild", "ix").stderr


def test_functions_gain_parameters_while_another_index_keeps_its_runtime(later, db, url, make_role):
    other = make_role()
    db.execute(
        f"grant create on database {db.info.dbname} to {other.name}; grant create on schema public to {other.name}"
    )
    db.execute("create view reds as select id, sqlir.holm('{0.5}') from ix.bm25('red')")
    with session(other.url) as theirs:
        theirs.execute("create table t as select 1 as id, 'red' as body; alter table t add primary key (id)")
        create_index(other.url, "theirs", "t")

        later.edit("sql/runtime/lifecycle/versions.sql", "is_intact()", "is_intact(more int default 0)")
        later.edit(
            "sql/public/significance.sql", "holm(p_values float8[]", "holm(p_values float8[], more int default 0"
        )
        later.edit("sql/index/rank/model.sql", "  {{ declared }}\n", "  {{ declared }}, more int default 0\n")
        later.run(url, "install")
        assert search(db, "red") == search(db, "red", more=1) == R
        assert db.execute("select * from reds").fetchall() == [(2, [0.5]), (1, [0.5])]
        assert value(db, "select sqlir.holm('{0.5}')") == [0.5]
        assert value(db, "select count(*) from pg_proc where proname ^@ 'bm25_former'") == 0

        theirs.execute("insert into t values (2, 'red')")
        assert found(theirs, "red", "theirs") == [1, 2]
        assert "older sqlir" in health(theirs, "theirs")
        later.run(other.url, "install")
        assert (found(theirs, "red", "theirs"), health(theirs, "theirs")) == ([1, 2], "ok")
    assert value(db, "select to_regnamespace(%s)", [RUNTIME]) is None
