"""plpgsql_check finds no error in any function, shared or generated."""

import re
from pathlib import Path

import pytest
from blog import index_posts
from checkout import ROOT
from indexing import create_index
from operating import own_server, session

from sqlir.compiler.runtime import RUNTIME

# A trigger function is checked once for each trigger that has transition tables, or else for any one.
_FINDINGS = """
    select p.oid::regproc::text, found.lineno, found.level, found.message
    from pg_proc p
    left join lateral (
      select t.* from pg_trigger t where t.tgfoid = p.oid order by t.tgoldtable is null, t.tgnewtable is null limit 1
    ) t on true,
    plpgsql_check_function_tb(
      p.oid, coalesce(t.tgrelid, 0), fatal_errors => false, security_warnings => true, extra_warnings => false,
      oldtable => t.tgoldtable, newtable => t.tgnewtable) found
    where p.pronamespace = %s::regnamespace and p.prolang = (select oid from pg_language where lanname = 'plpgsql')
      and (p.prorettype <> 'trigger'::regtype or t.oid is not null)
"""

# These build statements from their own words, and from names that PostgreSQL or format('%I') has quoted.
# run_script, run_propagated and redefine run what their caller gives them, with the caller's own rights.
_REVIEWED = {
    "add_turnstiles",
    "answer",
    "build_replacement",
    "check_index",
    "close_group",
    "compare_relations",
    "drop_former_signatures",
    "drop_index",
    "drop_private_parts",
    "drop_replacement",
    "find_model",
    "hand_over",
    "is_distributed",
    "make_turnstiles",
    "open_sharded",
    "redefine",
    "remove_turnstiles",
    "retire",
    "revoke_from_all",
    "run_propagated",
    "run_script",
    *(f"score_candidates_{fields}" for fields in range(1, 5)),
    "seize",
    "set_aside",
    "set_link_triggers",
    "set_own_model",
    "set_privileges",
    "set_triggers",
    "settle_signatures",
    "shield_store",
    "stub_public_parts",
    "swap",
}


def _needing_citus():
    """These read its catalog. tests/groups/test_citus.py runs them."""
    runtime = ROOT / "sql" / "runtime"
    files = [*runtime.glob("citus/*.sql"), runtime / "admin" / "citus.sql"]
    return {name for file in files for name in re.findall(r"function sqlir\.(\w+)", file.read_text())}


def test_every_function_passes_plpgsql_check():
    modules = sorted(Path("/usr/lib/postgresql").glob("*/lib/plpgsql_check.so"))
    if not modules:
        pytest.skip("needs Debian's package postgresql-VERSION-plpgsql-check")
    with own_server(modules[-1].parents[1] / "bin") as server, session(url := server.url()) as db:
        db.execute("""
            create extension plpgsql_check;
            -- Functions find dblink by changing their search_path as they run, which the checker cannot follow.
            set allow_system_table_mods = on;
            create extension dblink schema pg_catalog;
            reset allow_system_table_mods;
            create table d (id int primary key, body text);
            create table notes (d_id int references d, body text);
            create table "T's" ("a b" uuid, score text, tenant text, year int, tags text[], title text, data jsonb,
              primary key ("a b", score))
        """)
        create_index(url)
        create_index(url, "odd", "T's", ["title:2", "tags", "data"], filters=["year", "tags"], scope="tenant")
        index_posts(url, ["notes=notes.body"], "d", ["body"], "linked")
        indexes = "ix", "odd", "linked"
        schemas = "sqlir", RUNTIME, *indexes, *(f"sqlir_store_{name}" for name in indexes)
        findings = [row for schema in schemas for row in db.execute(_FINDINGS, [schema])]
    # The checker counts a VARIADIC array as one argument.
    findings = [f for f in findings if not (f[0].endswith(".keys_after") and f[3] == "too few arguments for format()")]
    errors = [finding for finding in findings if finding[2] == "error"]
    assert [error for error in errors if error[0].partition(".")[2] not in _needing_citus()] == []
    assert {name.partition(".")[2] for name, _, level, _ in findings if level == "security"} <= _REVIEWED
