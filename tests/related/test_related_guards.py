"""Related rows that a searcher may not read stay unknown, and missed writes give no stale results."""

import contextlib

import psycopg
import pytest
from blog import marks, prepared_blog
from indexing import found, problems
from operating import assert_refused, health, is_sound, own_server, rebuild, run_program, session, stored_text, value

_clone_options = prepared_blog()


@pytest.fixture
def reader(db, make_role):
    role = make_role()
    db.execute(f"grant usage on schema ix to {role.name}; grant select on all tables in schema public to {role.name}")
    with session(role.url) as connection:
        assert found(connection, "lazy") == [1]
        yield connection


def assert_learns_nothing(db, reader, cause):
    """Not by a search, nor from any view of the index."""
    for call in ("bm25('lazy')", "count('lazy')", "suggest('la')", "facets('lazy', 'year')"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match=cause):
            reader.execute(f"select * from ix.{call}")
    with contextlib.suppress(psycopg.errors.InsufficientPrivilege):  # It reads the tables as its caller.
        assert "lazy" not in value(reader, "select ix.snippet(1, 'lazy')")
    reader.execute("""set sqlir.call = '{"function": "count", "scope": "true", "arguments": {"query": "lazy"}}'""")
    views = value(db, "select array_agg(viewname) from pg_views where schemaname = 'ix'")
    readable = set()
    for view in views:
        try:
            rows = reader.execute(f"select v::text from ix.{view} v").fetchall()
        except psycopg.errors.InsufficientPrivilege:
            continue
        assert "laz" not in str(rows), view
        readable.add(view)
    assert readable <= {
        "_source",
        "_related",
        "_guard",
        "_store",
        "_version",
        "_models",
        "_may_be_pending",  # It has no columns, and tells only what the sizes of files tell anyone.
        "_synonyms",
        "_visible_documents",
    }


@pytest.mark.parametrize("has_policy", [False, True])
@pytest.mark.parametrize(
    ("table", "columns"), [("comments", None), ("comments", "id, post_id"), ("post_tags", "post_id")]
)
def test_a_searcher_needs_privileges_on_related_columns(db, reader, table, columns, has_policy):
    role = value(reader, "select current_user")
    if has_policy:
        db.execute("alter table posts enable row level security; create policy few on posts using (id < 3)")
        assert found(reader, "ada") == [1]
    db.execute(f"revoke select on {table} from {role}")
    if columns:
        db.execute(f"grant select ({columns}) on {table} to {role}")
    assert_learns_nothing(db, reader, f"permission denied for table {table}")


@pytest.mark.parametrize("has_policy", [False, True])
def test_a_later_policy_on_a_related_table_is_refused_by_name(db, reader, has_policy):
    if has_policy:
        db.execute("alter table posts enable row level security; create policy few on posts using (id < 3)")
    db.execute("alter table comments enable row level security; create policy few on comments using (id <> 2)")
    assert_learns_nothing(db, reader, "holds words of (public.)?comments: row-level security")
    assert found(db, "lazy") == [1]
    db.execute("alter table comments disable row level security")
    assert found(reader, "lazy") == [1]


def test_policies_on_the_source_apply_to_marked_rows(db, reader):
    db.execute("alter table posts enable row level security; create policy few on posts using (id < 3)")
    db.execute("begin isolation level serializable; update authors set name = 'zed' where id = 1; commit")
    assert marks(db) > 0
    assert (found(reader, "zed"), found(reader, "ada"), found(db, "zed")) == ([1], [], [1, 3])


def test_a_policy_on_a_related_table_closes_the_store(db, admin_url, make_role):
    role = make_role()
    with session(admin_url) as admin:
        admin.execute(f"grant pg_read_all_data to {role.name}")
    db.execute("alter table comments enable row level security")
    db.execute("insert into comments values (9, 1, 'secret')")
    with session(role.url) as reader:
        assert "secret" not in stored_text(reader)
    assert found(db, "secret") == [1]


@pytest.mark.parametrize(
    ("change", "cause", "remedy"),
    [
        ("alter table tags disable trigger user", "its triggers on public.tags were disabled", ""),
        ("drop trigger sqlir1_ix_update on authors", "its triggers on public.authors were disabled or dropped", ""),
        ("create table old () inherits (comments)", "comments takes part in partitioning", "drop table old"),
        ("alter table comments set unlogged", "comments is temporary or unlogged", "alter table comments set logged"),
        (
            "alter table tags enable row level security, force row level security",
            "FORCE ROW LEVEL SECURITY hides rows of public.tags",
            "alter table tags no force row level security",
        ),
    ],
)
def test_a_related_table_that_cannot_be_followed_stops_searches(db, url, change, cause, remedy):
    db.execute(change)
    assert_refused(db, url, cause)
    db.execute("update authors set name = 'zed' where id = 2")
    db.execute(remedy)
    rebuild(url)
    assert (found(db, "zed"), health(db)) == ([2], "ok")


def test_an_open_transaction_notices_a_disabled_trigger(db, reader):
    with reader.transaction(force_rollback=True):
        assert found(reader, "lazy") == [1]
        db.execute("alter table comments disable trigger sqlir4_ix_update")
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match=r"its triggers on public\.comments"):
            found(reader, "lazy")


def test_related_triggers_are_still_watched_after_the_catalog_is_rewritten(db, url, admin_url):
    with session(admin_url) as admin:
        admin.execute("vacuum full pg_trigger")
    assert found(db, "lazy") == [1]
    db.execute("call ix.maintain()")
    assert is_sound(db)
    db.execute("alter table tags disable trigger user")
    assert_refused(db, url, "its triggers on public.tags were disabled")


@pytest.mark.parametrize(("remedy", "word"), [("rebuild", "zed"), ("alter", "ada")])
def test_a_related_table_that_is_swapped_for_a_copy_stops_searches(cli, db, url, remedy, word):
    expected = found(db, "ada")
    db.execute("insert into ix.synonyms values ('lady', 'ada'), ('lady', 'zed')")
    db.execute("alter table authors rename to former; update posts set title = title || ' again'")
    assert (found(db, "ada"), health(db)) == (expected, "ok")
    db.execute("create table authors (like former including all); insert into authors select * from former")
    db.execute("update authors set name = 'zed' where id = 1")
    assert cli("install").exit_code == 0
    assert_refused(db, url, "renamed to public.former, and another is now called public.authors")
    assert cli(remedy, "ix").exit_code == 0
    assert found(db, word) == found(db, "lady") == expected
    assert (problems(url), health(db), is_sound(db)) == ([], "ok", True)


def test_a_related_swap_that_no_write_follows_is_noticed(db, url):
    db.execute("create table copy (like tags); alter table tags rename to former; alter table copy rename to tags")
    assert_refused(db, url, "another is now called public.tags")


def test_a_write_that_was_missed_stops_searches(db, url):
    toggle = "alter table authors disable trigger user; {}; alter table authors enable trigger user;"
    modes = "".join(
        f"alter table authors enable {mode} trigger sqlir1_ix_{name};"
        for mode, names in [("always", "insert update delete truncate"), ("replica", "replica alone")]
        for name in names.split()
    )
    db.execute("begin isolation level serializable; update tags set label = 'zed' where id = 1; commit")
    db.execute(toggle.format("update authors set visits = 1") + modes)
    assert found(db, "zed") == [1, 3], "a marked row is no missed write"
    db.execute(toggle.format("update authors set name = 'other' where id = 2") + modes)
    assert_refused(db, url, "it has missed writes")


def test_dropping_a_related_column_never_stops_writes(db):
    with pytest.raises(psycopg.errors.DependentObjectsStillExist):
        db.execute("alter table tags drop label")
    db.execute("alter table tags drop label cascade")
    db.execute("update authors set name = 'zed'; insert into tags values (7); delete from posts")
    assert health(db) != "ok"


def test_a_dump_with_marks_is_restored(db, url):
    db.execute("begin isolation level serializable; update tags set label = 'zed' where id = 1; commit")
    with own_server() as server:
        dump = run_program(server, "pg_dump", "--no-owner", "--no-privileges", url)
        run_program(server, "psql", "--set=ON_ERROR_STOP=1", server.url(), stdin=dump)
        with session(server.url()) as restored:
            assert is_sound(restored)
            assert found(restored, "zed") == [1, 3]
            restored.execute("update authors set name = 'zed' where id = 2")
            assert (found(restored, "zed"), problems(server.url())) == ([1, 2, 3], [])
