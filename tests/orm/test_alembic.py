"""Autogenerate and migrations, through Alembic's own commands."""

import enum
import io
import re
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from indexing import TABLE_D, R, create_index, found, problems, search
from sqlalchemy.dialects import postgresql
from test_orm_ddl import Frequency

import sqlir
from sqlir import lifecycle
from sqlir.alembic.types import typed
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import catalog
from sqlir.orm.index import declared_in
from tools.upgrade_dump import ENV

ROWS = "insert into d (id, body) values (1, 'red fox'), (2, 'red red hen'), (3, 'blue owl sings loudly')"


class Project:
    def __init__(self, directory, url):
        self.config = Config(directory / "alembic.ini", stdout=io.StringIO())
        command.init(self.config, str(directory / "migrations"))
        (directory / "migrations/env.py").write_text(ENV)
        self.config = Config(stdout=io.StringIO())
        self.config.set_main_option("script_location", str(directory / "migrations"))
        self.options = self.config.attributes
        self.options.update(url=url.replace("postgresql:", "postgresql+psycopg:"), include_schemas=True)

    def revise(self, metadata):
        """The names of the operations that autogenerate writes: up, and down."""
        self.options["target_metadata"] = metadata
        self.path = Path(command.revision(self.config, autogenerate=True).path)
        return [re.findall(r"op\.(?!f\()(\w+)\(", half) for half in self.path.read_text().split("def downgrade")]

    def migrate(self, metadata):
        operations = self.revise(metadata)
        command.upgrade(self.config, "head")
        self.assert_matches(metadata)
        return operations

    def undo(self, metadata):
        command.downgrade(self.config, "-1")
        self.path.unlink()
        self.assert_matches(metadata)

    def assert_matches(self, metadata):
        self.options["target_metadata"] = metadata
        command.check(self.config)

    def sql(self, direction, revisions):
        self.config.output_buffer = io.StringIO()
        direction(self.config, revisions, sql=True)
        return self.config.output_buffer.getvalue()


@pytest.fixture
def project(tmp_path, url):
    return Project(tmp_path, url)


def model(fields=("body",), table="d", key="id", columns=None, **options):
    """Table D, with further or other columns, and an index unless there are no fields."""
    columns = {key: sa.Integer, "body": sa.Text} | (columns or {})
    parts = [sa.Column(name, kind, primary_key=name == key) for name, kind in columns.items() if kind]
    d = sa.Table(table, sa.MetaData(), *parts)
    if fields:
        sqlir.Index("ix", *(field(d.c) if callable(field) else d.c[field] for field in fields), **options)
    return d.metadata


def test_a_new_index_is_readable_and_a_second_revision_is_empty(tmp_path, empty_url):
    project = Project(tmp_path, empty_url)
    metadata = model(columns={"lang": sa.String(2)}, filters=["lang"], weights={"body": 1})
    assert project.migrate(metadata) == [["create_table", "create_search_index"], ["drop_search_index", "drop_table"]]
    written = """
    op.create_search_index(
        'ix', 'd',
        key=[Column('id', 'integer')],
        fields=[Field('body')],
        filters=[Column('lang', 'character varying(2)')],
        analyzer='english',
    )
"""
    assert written in project.path.read_text()
    with psycopg.connect(empty_url) as db:
        db.execute(ROWS)
        assert search(db, "red") == R
    for project.options["include_schemas"] in (True, False):
        assert project.migrate(metadata) == [[], []]
    command.downgrade(project.config, "base")
    with psycopg.connect(empty_url) as db:
        assert db.execute("select to_regnamespace('ix'), to_regclass('d')").fetchone() == (None, None)


class Kind(enum.Enum):
    news = 1
    blog = 2


@pytest.mark.filterwarnings("ignore:autoincrement")  # Alembic warns about its own alter_column.
def test_a_database_built_from_sql_scripts_alone(tmp_path, url, empty_url):
    project = Project(tmp_path, url)
    columns = {"kind": sa.Enum(Kind), "tags": postgresql.ARRAY(sa.String(9)), "a:b%": sa.Text}
    project.migrate(model(columns=columns, filters=["kind", "tags"]))
    odd = [lambda c: sa.func.replace(c["a:b%"], "\t:x %s $$\\", " yak ").label("odd"), "body", "tags"]
    metadata = model(odd, columns=columns | {"id": sa.BigInteger}, filters=["kind"], models=[Frequency])
    project.revise(metadata)

    with psycopg.connect(empty_url, autocommit=True) as db:
        db.execute(project.sql(command.upgrade, "head"))
        db.execute(ROWS)
        assert search(db, "red") == R
        db.execute("""update d set kind = 'blog', "a:b%" = E'a\\t:x %s $$\\\\b' where id = 1""")
        assert search(db, "yak red", "frequency", filter={"kind": "blog"}) == [(1, 2)]
        assert problems(empty_url) == []
        project.options["url"] = empty_url.replace("postgresql:", "postgresql+psycopg:")
        project.assert_matches(metadata)
        db.execute(project.sql(command.downgrade, "head:base"))
        assert db.execute("select to_regnamespace('ix'), to_regclass('d')").fetchone() == (None, None)


def test_a_script_whose_types_are_not_the_tables_is_refused(project, db):
    project.revise(model())
    project.path.write_text(project.path.read_text().replace("sa.Integer()", "sa.BigInteger()"))
    db.execute("drop table alembic_version")
    with pytest.raises(psycopg.errors.DatatypeMismatch, match="has the type bigint, not integer"):
        db.execute(project.sql(command.upgrade, "head"))


def test_changes_are_ordered_around_the_tables_own_and_keep_users_views(project, db):
    first = model()
    project.migrate(first)
    db.execute(f"{ROWS}; create view reds as select id from ix.bm25('red')")

    wider = model(["body", "note"], columns={"note": sa.Text})
    assert project.migrate(wider) == [["add_column", "alter_search_index"], ["alter_search_index", "drop_column"]]
    db.execute("update d set note = 'red' where id = 3")
    assert db.execute("select count(*) from reds").fetchone() == (3,)

    retyped = model(["body", "note"], columns={"note": sa.String(9)})
    assert project.migrate(retyped) == [["suspend_search_index", "alter_column", "alter_search_index"]] * 2
    project.undo(wider)
    assert db.execute("select count(*) from reds").fetchone() == (3,)

    assert project.migrate(first)[0] == ["suspend_search_index", "drop_column", "alter_search_index"]
    assert db.execute("select id from reds").fetchall() == [(2,), (1,)]
    with pytest.raises(CommandError, match=r"would drop view public\.reds too"):
        project.migrate(model(None))


def test_a_removed_index_comes_back_in_a_downgrade(project, db, make_role):
    metadata = model(readers=[make_role().name], stop_words=["fox"], models=[Frequency])
    project.migrate(metadata)
    assert project.revise(sa.MetaData()) == [
        ["drop_search_index", "drop_table"],
        ["create_table", "create_search_index"],
    ]
    project.path.unlink()
    assert project.migrate(model(None)) == [["drop_search_index"], ["create_search_index"]]
    db.execute(ROWS)
    project.undo(metadata)
    assert search(db, "red fox", "frequency") == [(2, 2), (1, 1)]


def test_a_model_added_by_hand_outlives_a_retyped_key(project, db, engine):
    project.migrate(model())
    db.execute(ROWS)
    with engine.begin() as connection:
        lifecycle.add_model(connection, "ix", Frequency)
    project.migrate(model(columns={"id": sa.BigInteger}))
    assert search(db, "red", "frequency") == [(2, 2), (1, 1)]


def test_each_part_of_a_declaration_is_compared(project, db):
    columns = {"n": sa.Integer}
    base = {"columns": columns, "models": [Frequency]}
    project.migrate(model(**base))
    changes = [
        {"weights": {"body": 2}},
        {"analyzer": "simple"},
        {"stop_words": ["fox"]},
        {"filters": ["n"]},
        {"scope": "n"},
        {"models": []},
        {"fields": [lambda c: sa.func.lower(c.body).label("body")]},
    ]
    for change in changes:
        assert project.revise(model(**base | change)) == [["alter_search_index"]] * 2, change
        project.path.unlink()

    class Squared(Frequency):
        def term_score(self, s):
            return s.tf * s.tf

    db.execute(ROWS)
    project.migrate(model(columns=columns, models=[Squared]))
    assert search(db, "red", "frequency") == [(2, 4), (1, 1)]
    project.undo(model(**base))
    assert search(db, "red", "frequency") == [(2, 2), (1, 1)]
    project.migrate(model(columns=columns))
    assert db.execute("select to_regproc('ix.frequency')").fetchone() == (None,)


def test_readers_are_granted_and_revoked_and_writers_need_nothing(project, db, make_role):
    first, second, by_hand, writer = (make_role() for _ in range(4))

    def may_search():
        query = "select has_schema_privilege(%s, 'ix', 'usage')"
        return [role for role in (first, second, by_hand) if db.execute(query, [role.name]).fetchone()[0]]

    metadata = model(readers=[first.name])
    project.migrate(metadata)
    db.execute(f"grant usage on schema ix to {by_hand.name}; grant insert on d to {writer.name}")
    db.execute(f"grant select on d to {second.name}")
    assert project.migrate(model(readers=[second.name])) == [["revoke_search_index", "grant_search_index"]] * 2
    assert may_search() == [second, by_hand]
    with psycopg.connect(writer.url) as theirs:
        theirs.execute(ROWS)
    with psycopg.connect(second.url) as theirs:
        assert search(theirs, "red") == R
    project.undo(metadata)
    assert may_search() == [first, by_hand]


def test_renames_cause_no_difference_and_later_downgrades_use_the_new_names(project, db):
    def fields(body, note):
        return [body, lambda c: (c[note] + " note").label("extra")]

    project.migrate(model(fields("body", "note"), columns={"note": sa.Text}))
    db.execute(f"""
        {ROWS}; update d set note = 'yak' where id = 3;
        alter table d rename body to "Text"; alter table d rename note to "order"; alter table d rename id to key;
        alter table d rename to e
    """)
    shape = {"table": "e", "key": "key", "columns": {"body": None, "Text": sa.Text, "order": sa.Text}}
    renamed = model(fields("Text", "order"), **shape)
    project.assert_matches(renamed)
    with sa.create_engine(project.options["url"], poolclass=sa.NullPool).connect() as connection:
        assert [row.key for row in connection.execute(declared_in(renamed)[0].search("yak"))] == [3]
    project.migrate(model(["Text"], **shape))
    assert found(db, "yak") == []
    project.undo(renamed)
    assert found(db, "yak") == [3]


def test_a_suspended_index_refuses_searches_until_it_is_altered(project, db):
    metadata = model()
    project.migrate(metadata)
    db.execute(f"select {RUNTIME}.suspend_index('ix'); {ROWS}")
    for query in ("select * from ix.bm25('red')", "select ix.count('red')", "select * from ix.stats"):
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="is suspended"):
            db.execute(query)
    assert project.migrate(metadata)[0] == ["alter_search_index"]
    assert search(db, "red") == R


def test_an_index_made_by_hand_stays_with_its_table(project, db, url):
    db.execute(f"{TABLE_D} create index on d (note); create table unused ()")
    create_index(url)
    assert project.migrate(sa.MetaData()) == [["drop_table"], ["create_table"]]
    db.execute("drop index d_note_idx")
    project.assert_matches(model(None, columns={"note": sa.Text}))
    project.assert_matches(model(columns={"note": sa.Text}))
    assert search(db, "red") == R


def test_an_index_is_left_out_where_its_table_is(project):
    project.migrate(model())
    project.options["include_object"] = lambda _, name, *__: name != "d"
    for metadata in (sa.MetaData(), model(None), model(analyzer="simple")):
        project.assert_matches(metadata)


def test_planned_types_are_spelt_as_the_catalog_will_have_them(db, engine):
    db.execute("create extension citext; create schema app")
    types = [
        *(sa.SmallInteger, sa.BigInteger, sa.Boolean, sa.Date, sa.Time, sa.Interval, sa.Uuid, sa.LargeBinary),
        *(sa.String, sa.String(5, collation="POSIX"), sa.CHAR, sa.CHAR(3), sa.DateTime, sa.DateTime(timezone=True)),
        *(sa.Float, sa.Float(10), sa.Float(53), sa.Double, sa.Numeric(5), sa.DECIMAL(5, 2)),
        *(postgresql.TIMESTAMP(precision=3), postgresql.JSONB, postgresql.INET, postgresql.CITEXT),
        *(
            sa.ARRAY(sa.Integer, dimensions=2),
            sa.ARRAY(sa.Enum("a", name="Mood")),
            sa.Enum("a", name="e", schema="app"),
        ),
        *(sa.Enum("abc", native_enum=False), sa.Integer().with_variant(sa.BigInteger, "postgresql")),
    ]
    columns = {f"c{n}": kind for n, kind in enumerate(types)}
    metadata = model(columns=columns, filters=list(columns))
    (index,) = declared_in(metadata)
    with engine.begin() as connection:
        planned = typed(connection, index.declaration.definition, index.table, {}, ())
        metadata.create_all(connection)
        assert planned.filters == catalog.read_definition(connection, "ix").filters


def test_a_revision_takes_over_an_index_that_was_built_beforehand(project, db, engine):
    db.execute(f"create table d (id int primary key, body text); {ROWS}")
    metadata = model()
    project.revise(metadata)
    project.path.write_text(project.path.read_text().replace("analyzer=", "if_not_exists=True, analyzer="))
    declared_in(metadata)[0].create(engine)
    storage = db.execute("select 'sqlir_store_ix.postings'::regclass::oid").fetchone()
    command.upgrade(project.config, "head")
    assert (search(db, "red"), db.execute("select 'sqlir_store_ix.postings'::regclass::oid").fetchone()) == (R, storage)


def test_a_filter_over_an_expression_is_created_changed_and_undone(project, db):
    def with_filter(expression):
        metadata = model(fields=(), columns={"attrs": postgresql.JSONB})
        c = metadata.tables["d"].c
        sqlir.Index("ix", c.body, filters=[expression(c).label("size")])
        return metadata

    as_text = with_filter(lambda c: c.attrs["size"].astext)
    assert project.migrate(as_text)[0] == ["create_table", "create_search_index"]
    written = """ComputedColumn('size', 'text', expression="attrs ->> 'size'", columns=('attrs',))"""
    assert written in project.path.read_text()
    db.execute("""insert into d values (1, 'red', '{"size": 9}'), (2, 'red', '{"size": 10}')""")

    assert project.migrate(with_filter(lambda c: c.attrs["size"].as_integer()))[0] == ["alter_search_index"]
    assert found(db, "red", filter={"size": {"gt": 5}}) == [1, 2]
    project.undo(as_text)
    assert found(db, "red", filter={"size": {"gt": 5}}) == [1]

    command.downgrade(project.config, "base")
    db.execute("drop table alembic_version")
    db.execute(project.sql(command.upgrade, "head"))
    project.assert_matches(as_text)
