"""Under row-level security every answer is that of an index of just the visible rows, and comes from the segments."""

import pytest
from indexing import R, found, search
from operating import prepared, session, value
from uses import answers, every_use

TABLE = """
    create table d (id int primary key, body text, tenant text, kind text, is_good boolean default true);
    insert into d values (1, 'red fox', 'a', 'x'), (2, 'red red hen', 'a', 'y'), (3, 'blue owl sings loudly', 'a', 'x'),
      (7, 'red secret', 'b', 'secret'), (8, 'secret redwood', 'b', 'x');
    alter table d enable row level security;
"""
IS_ADMIN = "current_setting('app.admin') = 'yes'"

_clone_options = prepared(TABLE, filters=["kind"])


@pytest.fixture
def reader(db, make_role):
    role = make_role()
    db.execute(f"grant usage on schema ix to {role.name}; grant select on d to {role.name}")
    return role


def sees_all(db):
    return value(db, "select count(*) > 0 from ix._segments")


@pytest.mark.parametrize(
    "policies",
    [
        ["using (true)"],
        ["using (current_user <> 'nobody')", "as restrictive using (now() > '2000-01-01')"],
        ["for select to {role} using (true)", "using (tenant = 'a')", "for update using (is_good)"],
    ],
    ids=["true", "no column", "true beside others"],
)
def test_policies_that_show_every_row_open_the_index(db, url, reader, policies):
    for number, policy in enumerate(policies):
        db.execute(f"create policy p{number} on d {policy.format(role=reader.name)}")
    uses = [use for use, function in every_use(db, "ix").items() if function not in (None, "ix.optimize")]
    uses += [f"select * from ix.{view}" for view in ("documents", "postings", "vocabulary", "stats")]
    assert answers(reader.url, uses) == answers(url, uses)
    with session(reader.url) as theirs:
        assert sees_all(theirs)


@pytest.mark.parametrize(
    "policies",
    [
        ["using (false)"],
        ["for insert with check (true)"],
        ["using (random() < 2)"],
        ["using (true)", "as restrictive using (tenant = 'a')"],
        ["to {owner} using (true)", "using (tenant = 'a')"],
    ],
    ids=["false", "none for reading", "volatile", "restrictive", "true for another role"],
)
def test_other_policies_keep_it_closed(db, reader, owner, policies):
    for number, policy in enumerate(policies):
        db.execute(f"create policy p{number} on d {policy.format(owner=owner)}")
    with session(reader.url) as theirs:
        assert not sees_all(theirs)
        assert found(theirs, "red") == [id for (id,) in theirs.execute("select id from d where id in (1, 2, 7)")]


def test_cached_plans_follow_settings_roles_and_policies(db, admin_url, reader, make_role):
    other = make_role()
    db.execute(f"grant usage on schema ix to {other.name}; grant select on d to {other.name}")
    db.execute(f"create view admins as select where {IS_ADMIN}; grant select on admins to public")
    db.execute("create policy p on d using (exists (select from admins))")
    with session(admin_url, prepare_threshold=0) as theirs:
        theirs.execute(f"set role {reader.name}")
        for is_admin in ["yes", "no"] * 4 + ["yes"]:
            theirs.execute("select set_config('app.admin', %s, false)", [is_admin])
            assert (found(theirs, "red"), sees_all(theirs)) == (([1, 2, 7], True) if is_admin == "yes" else ([], False))

        db.execute("create or replace view admins as select where random() < 2")
        assert (found(theirs, "red"), sees_all(theirs)) == ([1, 2, 7], False)

        db.execute(f"alter policy p on d to {reader.name} using (true); create policy q on d using (tenant = 'a')")
        assert (found(theirs, "red"), sees_all(theirs)) == ([1, 2, 7], True)
        theirs.execute(f"set role {other.name}")
        assert (search(theirs, "red"), sees_all(theirs)) == (R, False)


def test_plans_made_at_one_isolation_level_are_right_at_another(db, reader):
    db.execute("create policy p on d using (true)")
    with session(reader.url, prepare_threshold=0) as theirs:
        theirs.execute("begin isolation level repeatable read")
        assert found(theirs, "red") == [1, 2, 7]
        theirs.execute("commit")
        assert (found(theirs, "red"), found(theirs, "redw*"), sees_all(theirs)) == ([1, 2, 7], [8], True)

        theirs.execute("begin isolation level repeatable read")
        theirs.execute("select")
        db.execute("create policy q on d as restrictive using (tenant = 'a')")
        assert (search(theirs, "red"), sees_all(theirs)) == (R, False)
