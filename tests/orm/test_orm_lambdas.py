"""SQLAlchemy runs a cached lambda once. Each later run must still search with its own values."""

import datetime as dt

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, with_loader_criteria

import sqlir


class Base(DeclarativeBase):
    pass


class Note(Base):
    __tablename__ = "notes"
    id: Mapped[int] = mapped_column(primary_key=True)
    body: Mapped[str]
    org: Mapped[int | None]
    team: Mapped[str]
    day: Mapped[dt.date]
    tags: Mapped[list[str]] = mapped_column(ARRAY(sa.Text))


index = sqlir.Index("ix", Note.body, filters=[Note.org, Note.team, Note.day, Note.tags, (Note.id % 3).label("third")])
scoped = sqlir.Index("scoped", Note.body, scope=Note.team)


def day(n):
    return dt.date(2020, 1, 1 + n)


@pytest.fixture(scope="module", params=["psycopg", "psycopg2"])
def session(module_url, request):
    url = module_url.replace("postgresql://", f"postgresql+{request.param}://", 1)
    with Session(sa.create_engine(url, poolclass=sa.NullPool)) as session:
        Base.metadata.create_all(session.connection())
        session.add_all(
            Note(id=n, body="x", org=n % 4 or None, team="ab"[n % 2], day=day(n), tags=["pqr"[n % 3]])
            for n in range(12)
        )
        yield session


LAST = day(9)

# Each makes a condition inside the lambda that it is given to, so that its variable is the lambda's own.
CONDITIONS = {
    "equal": (lambda v: lambda: index.match("x", where=Note.org == v), lambda v: Note.org.in_([v]), [1, 2, None]),
    "other": (lambda v: lambda: index.match("x", where=Note.org != v), lambda v: Note.org.not_in([v]), [1, 2, None]),
    "text": (lambda v: lambda: index.match("x", where=Note.team == v), Note.team.__eq__, ["a", "b"]),
    "in": (lambda v: lambda: index.match("x", where=Note.org.in_(v)), Note.org.in_, [[1], [2, 3], [], [1, None]]),
    "not in": (
        lambda v: lambda: index.match("x", where=Note.org.not_in(v)),
        Note.org.not_in,
        [[1], [2, 3], [], [None]],
    ),
    "range": (
        lambda v: lambda: index.match("x", where=Note.day.between(v, LAST)),
        lambda v: Note.day.between(v, LAST),
        [day(2), day(7), None],
    ),
    "range and equal": (
        lambda v: lambda: index.match("x", where=(Note.org > v) & (Note.org == 2)),
        lambda v: Note.org.between(v, 2) & Note.org.not_in([v, 1]),
        [1, 2, None],
    ),
    "overlap": (lambda v: lambda: index.match("x", where=Note.tags.overlap(v)), Note.tags.overlap, [["p"], ["q", "r"]]),
    "contains": (lambda v: lambda: index.match("x", where=Note.tags.contains(v)), Note.tags.contains, [["p"], ["q"]]),
    "or": (
        lambda v: lambda: index.match("x", where=~((Note.org > v) | (Note.team == "a"))),
        lambda v: Note.org.between(0, v) & (Note.team != "a"),
        [1, 3, None],
    ),
    "no overlap": (
        lambda v: lambda: index.match("x", where=~Note.tags.overlap(v)),
        lambda v: ~Note.tags.overlap(sa.literal(v, Note.tags.type)),
        [["p"], ["q", None], [], None],
    ),
    "does not contain": (
        lambda v: lambda: index.match("x", where=~Note.tags.contains(v)),
        lambda v: ~Note.tags.contains(sa.literal(v, Note.tags.type)),
        [["p"], ["q", None], ["p", "q"], [], None],
    ),
    "expression": (lambda v: lambda: index.match("x", where=Note.id % 3 == v), (Note.id % 3).__eq__, [1, 2]),
    "scope": (lambda v: lambda: scoped.match("x", scope=v), Note.team.__eq__, ["a", "b"]),
}


def ids(session, statement):
    return sorted(note.id for note in session.scalars(statement))


@pytest.mark.parametrize("name", CONDITIONS)
def test_each_run_of_a_lambda_has_its_own_values(session, name):
    cached, plain, values = CONDITIONS[name]
    for value in values:
        statement = sa.select(Note).where(cached(value))
        assert ids(session, statement) == ids(session, sa.select(Note).where(plain(value)))
        assert "among" not in str(statement)


def test_lambda_stmt_and_loader_criteria_give_each_organisation_its_own_rows(session):
    def by_statement(org, top):
        return sa.lambda_stmt(lambda: index.search("x", where=Note.org == org, top=top))

    def by_condition(condition):
        return sa.lambda_stmt(lambda: index.search("x", where=condition))

    def by_criteria(org):
        return sa.select(Note).options(with_loader_criteria(Note, lambda _: index.match("x", where=Note.org == org)))

    for org in (1, 2, 3):
        own = [org, org + 4, org + 8]
        assert ids(session, by_statement(org, top=org)) == own[:org]
        assert ids(session, by_condition(Note.org == org)) == own
        assert ids(session, by_criteria(org)) == own


def test_a_variable_cannot_turn_a_filters_expression_into_another(session):
    def divisible(by):
        return sa.select(Note).where(lambda: index.match("x", where=Note.id % by == 0))

    assert ids(session, divisible(3)) == [0, 3, 6, 9]
    with pytest.raises(sa.exc.StatementError, match="a part of the filter third, and has changed"):
        ids(session, divisible(4))


def test_a_variable_that_would_be_copied_is_refused():
    org, keys, condition = 1, [1, 2], {"org": 1}
    for build in (
        lambda: index.search("x", filter={"org": {"ne": org}}).where(Note.id > org),
        lambda: index.search("x", filter=condition),
        lambda: index.search("x", among=keys).where(Note.id.in_(keys)),
        lambda: index.search("x", among=[org]).where(Note.id > org),
    ):
        with pytest.raises(sqlir.SqlirError, match="variables of a lambda: use where"):
            sa.lambda_stmt(build)
