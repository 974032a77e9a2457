"""No setting that an ordinary role can change alters what is indexed or found.

The settings come from the catalog. Each round changes all of them at once, each to another of its values.
"""

import itertools

import psycopg
import pytest
from indexing import create_index, problems
from operating import prepared, rebuild, session, upgrade
from psycopg import sql
from psycopg.types.json import Jsonb
from uses import searches

TABLE = r"""
    create table d (
      id int primary key, body text, tags text[], kind text, price real, at timestamptz, is_good boolean default true);
    insert into d values (1, 'red fox', '{"NULL",NULL}', 'x', 1000001, '2020-03-04Z'),
      (2, 'red red hen. A secret', '{"a\\b"}', 'y', 0.1, null), (3, 'blue owl''s C:\temp', null, 'x', null, null);
    insert into d select n, 'secret redwood ' || n % 7, '{z}', 'z', n from generate_series(8, 300) n
"""
WRITES = [
    r"""insert into d select n, E'red \\n café null ' || n % 11, array['NULL', null, E'\\'], 'k', n / 7::real,
          to_timestamp(n * 86400) from generate_series(1000, 1600) n""",
    "delete from d where id between 100 and 150",
    "update d set price = 1000002 where id = 1",
    "update d set body = 'green hen', at = '2021-02-03 04:05:06.789Z' where id = 9",
    "insert into d values (4, 'red null')",
]
QUERIES = ["red", "null", '"red fox" OR caf*', "redwod~1 -owl", "C:\\temp", "body:(+red +hen)"]
FILTERS = [
    {"price": 1000001},
    {"price": 1000002},
    {"price": {"gt": 150.5}},
    {"at": {"lt": "2020-04-03T00:00:00Z"}},
    {"kind": ["x", "NULL", None]},
    {"tags": ["NULL", "a\\b"]},
]
OPTIONS = {"fields": ["body", "tags"], "filters": ["kind", "price", "at", "tags"]}

_clone_options = prepared(TABLE, **OPTIONS)

# The catalog lists the values of switches and enums only.
OTHER_VALUES = {
    "DateStyle": ["SQL, DMY", "German", "Postgres, MDY"],
    "TimeZone": ["Asia/Kathmandu", "America/Sao_Paulo"],
    "extra_float_digits": ["0", "-15", "3"],
    "search_path": ["pg_temp, public", "public, pg_catalog"],
    "default_text_search_config": ["pg_catalog.french"],
    "work_mem": ["64kB"],
    "cursor_tuple_fraction": ["0", "1"],
    "from_collapse_limit": ["1", "8"],
    "join_collapse_limit": ["1", "8"],
    "geqo_threshold": ["2", "12"],
    "max_parallel_workers_per_gather": ["0", "2"],
    "parallel_setup_cost": ["0"],
    "parallel_tuple_cost": ["0"],
    "min_parallel_table_scan_size": ["0"],
}
# These are meant to make statements fail, only fill the log, or cannot be set for a whole session.
LEFT_ALONE = "read_only|^transaction_|^exit_on_error|^debug_p|^trace_|^jit_|^client_min|^log_|^default_with_oids"
ALTERNATIVES = """
    select name, array_remove(case vartype when 'bool' then '{on,off}' else enumvals end, setting)
    from pg_settings where context = 'user' and vartype in ('bool', 'enum') and name !~ %s
"""
ROUNDS = 4


def settings_of(db, round):
    values = dict(db.execute(ALTERNATIVES, [LEFT_ALONE]).fetchall()) | OTHER_VALUES
    chosen = {name: others[round % len(others)] for name, others in values.items() if others}
    # With every kind of plan switched off at once, the planner would choose as usual.
    plans = sorted(name for name in chosen if name.startswith("enable_"))
    return {name: value for name, value in chosen.items() if name not in plans or plans.index(name) % ROUNDS == round}


def outcomes(url, uses):
    """What the writes and then each search give. Binary results do not depend on how values are written."""
    with session(url) as db, db.transaction(force_rollback=True):
        for write in WRITES:
            db.execute(write)
        asked = [(use, None) for use in uses]
        asked += [("select * from ix.bm25(%s, 20)", [query]) for query in QUERIES]
        asked += [("select * from ix.match('red', filter => %s)", [Jsonb(each)]) for each in FILTERS]
        asked += [("select * from ix.facets('red', %s)", [by]) for by in ("price", "tags")]
        cursor = db.cursor(binary=True)
        return {f"{use} {given}": sorted(map(repr, cursor.execute(use, given))) for use, given in asked}


@pytest.mark.parametrize("round", range(ROUNDS))
def test_no_setting_changes_anything(db, url, round):
    public = searches(db, "ix")
    runs = (next(same) for _, same in itertools.groupby(public, lambda use: use.split("(")[0]))
    uses = [use.replace("select ", "select * from ", 1) for use in runs] + ["table ix.vocabulary", "table ix.stats"]
    expected = outcomes(url, uses)
    for name, value in settings_of(db, round).items():
        value = sql.SQL(value) if name == "search_path" else value
        db.execute(sql.SQL("alter database {} set {} = {}").format(*map(sql.Identifier, (db.info.dbname, name)), value))
    assert outcomes(url, uses) == expected

    # The commands work too, and what they store is right for a session with the default settings.
    if round == 0:
        upgrade(url)
        create_index(url, "late", **OPTIONS)
        rebuild(url)
    with session(url) as writer:
        for write in WRITES:
            writer.execute(write)
    assert problems(url) == []
    db.execute(sql.SQL("alter database {} reset all").format(sql.Identifier(db.info.dbname)))
    assert problems(url) == []


def test_scores_survive_being_written_with_fifteen_digits(db):
    """Else a page that starts after the last one's score repeats rows."""
    for model in ("bm25", "tfidf", "lm_dirichlet"):
        db.execute("set extra_float_digits = 0")
        short = db.execute(f"select * from ix.{model}('red secret hen 3')").fetchall()
        db.execute("reset extra_float_digits")
        assert short == db.execute(f"select * from ix.{model}('red secret hen 3')").fetchall()


def test_every_function_reads_the_same_without_standard_conforming_strings(db, url):
    create_index(url, "scoped", scope="kind", **OPTIONS)
    functions = """
        select p.oid, l.lanvalidator::regproc::text
        from pg_proc p join pg_language l on l.oid = p.prolang
        where p.pronamespace::regnamespace::text ~ '^(sqlir|ix$|scoped$)' and strpos(p.prosrc, chr(92)) > 0
    """
    warnings = []
    db.add_notice_handler(lambda notice: warnings.append(f"{notice.message_primary} in {notice.internal_query}"))
    db.execute("set standard_conforming_strings = off")
    checked = db.execute(functions).fetchall()
    for function, validator in checked:
        try:
            db.execute(f"select {validator}({function})")
        except psycopg.Error as error:
            warnings.append(str(error))
    assert checked
    assert warnings == []
