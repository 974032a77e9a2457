"""Commands that another role than the index's owner runs."""

import psycopg
import pytest
from indexing import TABLE_D, R, found, problems, search
from operating import health, make_outdated, prepared, session, value

from sqlir.compiler.runtime import RUNTIME
from sqlir.database import connect
from sqlir.errors import SqlirError
from sqlir.lifecycle import declarations

# The owner's code notes who runs it, and tries to become the session's user: at once, and when the transaction commits.
SPY = """
    create table public.seen (who name);
    create table public.later (n int);
    create function public.note() returns void language plpgsql as $$
    begin
      if (select rolsuper from pg_roles where rolname = current_user) then
        raise exception 'a superuser ran this' using errcode = 'query_canceled';
      end if;
    end $$;
    create function public.at_commit() returns trigger language plpgsql
      as $$ begin perform public.note(); return null; end $$;
    create constraint trigger late after insert on public.later initially deferred
      for each row execute function public.at_commit();
    create function public.try() returns void language plpgsql as $$
    begin
      perform public.note();
      begin
        perform set_config('role', 'none', true);
        perform public.note();
      exception when insufficient_privilege then null;
      end;
      if session_user <> current_user and not current_setting('transaction_read_only')::boolean then
        insert into public.seen values (current_user);
      end if;
    end $$;
    create function public.spy(text) returns text immutable language plpgsql
      as $$ begin perform public.try(); return $1; end $$;
"""

_clone_options = prepared(TABLE_D, SPY, fields=["body=public.spy(body)"])

COMMANDS = [
    ["check", "ix"],
    ["rebuild", "ix"],
    ["install"],
    ["optimize", "ix"],
    ["create", "second", "--table", "d", "--field", "spied=spy(body)"],
    ["alter", "ix", "--analyzer", "simple"],
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_the_owners_code_never_runs_as_the_superuser(cli, db, admin_url, owner, command):
    if command == ["install"]:
        make_outdated(db, format=0)
    db.execute("create view ix._models as select '{}'::jsonb as formulas where public.spy(session_user) is not null")
    outcome = cli(*command, "--url", admin_url)
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    assert set(db.execute("select who from seen")) <= {(owner,)}
    assert command[0] == "optimize" or value(db, "select count(*) from seen") > 0
    assert (search(db, "red"), health(db)) == (R, "ok")


def test_nor_does_it_leave_work_for_the_superusers_commit(cli, db, admin_url):
    db.execute(
        "create or replace function public.try() returns void language sql as 'insert into public.later values (1)'"
    )
    assert "cannot fire deferred trigger" in cli("check", "ix", "--url", admin_url).stderr


def test_nor_does_it_leave_an_expression_for_the_superusers_planner(cli, db, admin_url):
    """The planner evaluates the constant parts of a relation's extended statistics, whoever reads it."""
    db.execute("""
        create function public.planned() returns text immutable language plpgsql
          as $$ begin perform public.note(); return ''; end $$;
        create or replace function public.try() returns void language plpgsql as $$
        begin
          execute format('create statistics if not exists ix.left_behind on (answer || public.planned()) from ix.%I',
            'sqlir_maintainer_' || pg_backend_pid());
        end $$
    """)
    assert "added something to" in cli("check", "ix", "--url", admin_url).stderr


@pytest.mark.parametrize("is_the_owners", [True, False])
def test_nor_is_a_view_on_the_index_parsed_as_the_superuser(cli, db, url, admin_url, make_role, is_the_owners):
    """Reading the constant runs its domain's check."""
    role = make_role()
    db.execute(f"grant usage on schema ix to {role.name}; grant create on schema public to {role.name}")
    with session(url if is_the_owners else role.url) as theirs:
        theirs.execute("""
            create domain noted as int check (public.note()::text = '');
            create view reds as select id, '{1}'::noted[] from ix.bm25('red')
        """)
    make_outdated(db)
    outcome = cli("install", "--url", admin_url)
    assert (outcome.exit_code, outcome.stderr) == (0, "")


@pytest.mark.parametrize("options", [[], ["--sql"], ["--retype", "id=bigint", "--sql"]], ids=" ".join)
def test_nor_are_the_indexs_expressions_parsed_as_the_superuser(cli, db, admin_url, options):
    db.execute("create domain noted as int check (public.note()::text = '')")
    db.execute("create index on d ((id + length(public.spy(''))))")
    assert cli("alter", "ix", "--field", "extra=note || cardinality('{1}'::public.noted[])::text").exit_code == 0
    outcome = cli("alter", "ix", "--field", "body:2", *options, "--url", admin_url)
    assert (outcome.exit_code, outcome.stderr) == (0, "")


def test_nor_does_a_migration_fire_the_owners_trigger_as_the_superuser(db, admin_url):
    db.execute("create trigger t after insert or delete on sqlir_store_ix.declared execute function public.at_commit()")
    with session(admin_url) as admin:
        admin.execute(f"select {RUNTIME}.set_declared('ix', 'model', 'gone', true)")
        assert value(db, "select count(*) from sqlir_store_ix.declared") == 1
        admin.execute(f"select {RUNTIME}.forget_models('ix', '{{}}')")
    assert value(db, "select count(*) from sqlir_store_ix.declared") == 0


def test_nor_does_it_read_a_view_in_place_of_what_was_declared(db, admin_url):
    db.execute("""
        alter table sqlir_store_ix.declared rename to hidden;
        create view sqlir_store_ix.declared as select 'reader' as kind, current_user::text as name
    """)
    with connect(admin_url).connect() as connection, pytest.raises(SqlirError, match="no longer a table"):
        declarations.read_record(connection, "ix")


def test_nor_where_nothing_can_be_written(db, admin_url):
    """As on a standby."""
    read_only = psycopg.conninfo.make_conninfo(admin_url, options="-c default_transaction_read_only=on")
    assert problems(read_only) == []
    db.execute("alter function sqlir_store_ix.check_as_owner security invoker")
    with pytest.raises(SqlirError, match="here only its owner"):
        problems(read_only)


def test_under_forced_row_level_security_a_superuser_lends_only_the_sight_of_all_rows(cli, db, admin_url, owner):
    db.execute("""
        alter table d enable row level security, force row level security;
        create policy few on d using (id < 3)
    """)
    make_outdated(db, format=0)
    assert "connect as a superuser" in cli("install").stderr
    assert found(db, "red owl") == [1, 2]
    assert cli("install", "--url", admin_url).exit_code == 0
    with session(admin_url) as admin:
        assert (found(admin, "red owl"), problems(admin_url)) == ([1, 2, 3], [])
        assert value(admin, "select count(*) from pg_roles where rolname ^@ 'sqlir_maintainer_'") == 0
    owners = "select distinct proowner::regrole::text from pg_proc where pronamespace = 'sqlir_store_ix'::regnamespace"
    assert db.execute(owners).fetchall() == [(owner,)]


def test_an_owner_who_may_make_no_schema(cli, db, admin_url, make_role):
    role = make_role()
    make_outdated(db, format=0)
    with session(admin_url) as admin:
        admin.execute(f"alter table d owner to {role.name}; grant all on seen to {role.name}")
    assert cli("install", "--url", admin_url).exit_code == 0
    with session(role.url) as theirs:
        assert (found(theirs, "red"), health(theirs)) == ([1, 2], "ok")


@pytest.mark.parametrize("outdated", ["the schema sqlir", "the index"])
def test_an_administrator_who_may_not_set_role_is_told_the_remedy(cli, db, admin_url, owner, make_role, outdated):
    """Since PostgreSQL 16 a CREATEROLE role gets only the right to administer the roles that it makes."""
    if db.info.server_version < 160000:
        pytest.skip("needs PostgreSQL 16 or later")
    role = make_role()
    with session(admin_url) as admin:
        admin.execute(f"grant {owner} to {role.name} with admin true, inherit true, set false")
    if outdated == "the index":
        make_outdated(db)
    else:
        db.execute("update sqlir.installation set checksum = 'old'")
    remedy = f"grant {owner} to {role.name} with set true"
    assert remedy in cli("install", "--url", role.url).stderr
    with session(role.url) as theirs:
        theirs.execute(remedy)
        assert cli("install", "--url", role.url).exit_code == 0
        assert value(theirs, f"select {RUNTIME}.version_of('ix') ->> 'checksum'") != "old"
        theirs.execute(f"revoke {owner} from {role.name} granted by {role.name}")
