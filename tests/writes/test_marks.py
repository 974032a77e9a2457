"""Once a role that may not read the table could read the index, no further text is stored where it can."""

import contextlib
import re

import pytest
from indexing import found, problems
from operating import health, prepared, session, stored_text, upgrade, value

_clone_options = prepared(filters=["note"])

POLICY = "alter table d enable row level security; create policy odd on d using (id % 2 = 1)"
WRITES = """
    insert into d values (5, 'red zebra'), (6, 'red zebra');
    update d set body = 'tan zebu' where id = 1;
    update d set body = 'red zebu' where id = 1;
    update d set note = 'zero' where id = 3;
    delete from d where id = 2"""


@pytest.fixture
def backup(make_role, admin_url):
    name, role_url = make_role()
    with session(admin_url) as admin:
        admin.execute(f"grant pg_read_all_data to {name}")
    with session(role_url) as db:
        yield db


@pytest.fixture
def reader(db, make_role):
    name, role_url = make_role()
    db.execute(f"grant select on d to {name}; grant usage on schema ix to {name}")
    with session(role_url) as db:
        yield db


@contextlib.contextmanager
def store_in_use(url):
    with session(url) as other, other.transaction():
        other.execute("select from sqlir_store_ix.postings")
        yield


@pytest.mark.parametrize("level", ["read committed", "serializable"])
def test_the_first_write_after_a_policy_closes_the_store(db, url, backup, level):
    assert "fox" in stored_text(backup)
    db.execute(POLICY)
    db.execute(f"begin isolation level {level}; {WRITES}; commit")
    assert "red" not in stored_text(backup)
    assert (value(db, "select count(*) from sqlir_store_ix.marks"), found(db, "zebra"), problems(url)) == (
        0,
        [5, 6],
        [],
    )


@pytest.mark.parametrize("apart", [False, True], ids=["one transaction", "several"])
def test_writers_that_cannot_close_it_leave_marks(db, url, backup, reader, apart):
    db.execute(POLICY)
    with store_in_use(url):
        for statement in WRITES.split(";") if apart else [WRITES]:
            db.execute(statement)
        db.execute("insert into d select n, 'zebra' from generate_series(100, 399) n; delete from d where id > 100")
        assert "fox" in stored_text(backup) and not re.search("zeb|zero", stored_text(backup))

    for _ in range(2):
        assert (found(db, "red"), found(reader, "red")) == ([1, 5, 6], [1, 5])
        assert found(db, "owl", filter={"note": "zero"}) == [3]
        assert db.execute("select * from ix.suggest('ze')").fetchall() == [("zebra", 3), ("zebu", 1)]
        assert problems(url) == []
        db.execute("call ix.maintain()")
    assert value(db, "select count(*) from sqlir_store_ix.marks") == 0
    assert "red" not in stored_text(backup)


def test_the_token_of_an_open_store_opens_no_marked_row(db, url, backup):
    db.execute(POLICY)
    call = '{"function": "count", "scope": "true", "arguments": {"query": "red"}}'
    backup.execute("select set_config('sqlir.call', %s, false)", [call])
    token = value(backup, "select token from sqlir_store_ix.access_token")
    count = "select (ix._search_as_owner(%s, true, null, null)).counts"
    assert value(backup, count, [token]) == [2]
    with store_in_use(url):
        db.execute("insert into d values (6, 'red zebra')")
    assert value(backup, count, [token]) is None
    db.execute("call ix.maintain()")
    assert value(backup, count, [token]) is None


def test_marked_rows_are_found_where_the_owner_is_restricted_too(db, url, reader):
    db.execute(f"{POLICY}; alter table d force row level security")
    with store_in_use(url):
        db.execute("insert into d values (5, 'red zebra')")
    db.execute("call ix.maintain()")
    assert found(db, "red") == found(reader, "red") == [1, 5]


def test_a_former_owner_gets_no_further_text(db, admin_url, make_role):
    name, role_url = make_role()
    with session(admin_url) as admin, session(role_url) as heir:
        admin.execute(f"alter table d owner to {name}")
        heir.execute(WRITES)
        heir.execute("insert into d select n, 'zebra' from generate_series(100, 399) n")
        assert not re.search("zeb|zero", stored_text(db))
        assert "new owner" in health(admin)
        upgrade(admin_url)
        heir.execute("call ix.maintain()")
        assert (found(heir, "red"), len(found(heir, "zebra")), problems(admin_url)) == ([1, 5, 6], 302, [])
        assert value(heir, "select count(*) from sqlir_store_ix.marks") == 0
