"""Creating, altering and dropping a declared index without Alembic."""

import asyncio
import enum
from decimal import Decimal

import psycopg
import pytest
import sqlalchemy as sa
from indexing import TABLE_D, R, create_index, found, problems, search
from operating import make_outdated
from sqlalchemy import orm
from sqlalchemy.ext.asyncio import create_async_engine

import sqlir
from sqlir import lifecycle
from sqlir.database import lookup
from sqlir.models import Number


class Frequency(sqlir.Model):
    name = "frequency"
    lambda_ = Number(1)

    def term_score(self, s):
        return self.lambda_ * s.tf


def table_d(metadata=None):
    columns = sa.Column("id", sa.Integer, primary_key=True), sa.Column("body", sa.Text), sa.Column("note", sa.Text)
    return sa.Table("d", metadata or sa.MetaData(), *columns)


def declare(*fields, **options):
    table = table_d()
    return sqlir.Index("ix", *(table.c[field] for field in fields or ["body"]), **options)


def test_create_all_and_drop_all_on_asyncpg_where_sqlir_is_not_installed(empty_url):
    index = declare()
    metadata = index.table.metadata

    async def run():
        engine = create_async_engine(empty_url.replace("postgresql:", "postgresql+asyncpg:"), poolclass=sa.NullPool)
        async with engine.begin() as connection:
            await connection.run_sync(metadata.drop_all)
            await connection.run_sync(metadata.create_all)
            await connection.run_sync(metadata.create_all)
            await connection.execute(index.table.insert().values(id=1, body="red"))
            assert await connection.scalar(index.count("red")) == 1
            await connection.run_sync(metadata.drop_all)
            assert await connection.run_sync(lookup.index_names) == []

    asyncio.run(run())


def test_create_all_indexes_a_table_that_exists_and_one_that_was_dropped_with_cascade(db, engine):
    db.execute(TABLE_D)
    metadata = declare().table.metadata
    metadata.create_all(engine)
    assert search(db, "red") == R
    db.execute("drop table d cascade")
    metadata.create_all(engine)
    db.execute("insert into d values (5, 'red')")
    assert found(db, "red") == [5]


def test_other_databases_get_their_tables_without_the_index():
    engine = sa.create_engine("sqlite://")
    declare().table.metadata.create_all(engine)
    assert sa.inspect(engine).get_table_names() == ["d"]


def test_create_on_a_reflected_table_with_readers_and_a_model(db, engine, make_role):
    reader = make_role()
    db.execute(f"{TABLE_D} grant select on d to {reader.name}")
    table = sa.Table("d", sa.MetaData(), autoload_with=engine)
    index = sqlir.Index("ix", table.c.body, readers=[reader.name], models=[Frequency])
    index.create(engine)
    with psycopg.connect(reader.url) as theirs:
        assert search(theirs, "red") == R
    with engine.connect() as connection:
        assert connection.execute(sa.select(index.hits("red", model=Frequency(lambda_=2)))).all() == [(2, 4), (1, 2)]
    index.create(engine, checkfirst=True)
    with pytest.raises((sqlir.SqlirError, sa.exc.DBAPIError), match='the index "ix" exists'):
        index.create(engine)
    index.drop(engine)
    assert db.execute("select to_regnamespace('ix')").fetchone() == (None,)


def test_schema_translate_map_gives_each_tenant_an_index(db, engine):
    db.execute("create schema a; create schema b")
    index = declare()
    tenants = [engine.execution_options(schema_translate_map={None: n, "ix": f"ix_{n}"}) for n in "ab"]
    for tenant, body in zip(tenants, ["red", "blue"], strict=True):
        index.table.metadata.create_all(tenant)
        with tenant.begin() as connection:
            connection.execute(index.table.insert().values(id=1, body=body))
    for tenant, expected in zip(tenants, [["red"], []], strict=True):
        with tenant.connect() as connection:
            assert [row.body for row in connection.execute(index.search("red"))] == expected
    with pytest.raises(sqlir.SqlirError, match=r"is on the table a\.d"):
        index.table.metadata.create_all(engine.execution_options(schema_translate_map={None: "b", "ix": "ix_a"}))


def test_grants_and_users_objects_survive_a_new_definition_a_rebuild_and_an_install(db, url, engine, make_role):
    reader = make_role()
    db.execute(f"{TABLE_D} update d set note = 'yak' where id = 3; grant select on d to {reader.name}")
    create_index(url)
    db.execute(f"""
        grant usage on schema ix to {reader.name};
        create view yaks as select id from ix.bm25('yak');
        create view words as select term from ix.vocabulary join ix.postings using (term), ix.stats;
        create table ix.mine as select 1 as n;
        insert into ix.synonyms values ('oxen', 'yak');
        grant select on ix.synonyms to {reader.name};
        grant select on yaks, words to {reader.name}
    """)
    declare("body", "note", filters=["note"], analyzer="simple").alter(engine)
    lifecycle.rebuild(engine, "ix")
    make_outdated(db)
    with engine.begin() as connection:
        lifecycle.upgrade(connection)
    db.execute("insert into d values (4, 'yak')")
    with psycopg.connect(reader.url) as theirs:
        assert theirs.execute("select id from yaks").fetchall() == [(4,), (3,)]
        assert ("loudly",) in theirs.execute("select term from words").fetchall()
        assert theirs.execute("select word from ix.synonyms").fetchall() == [("oxen",)]
        assert found(theirs, "oxen") == [3, 4]
    assert db.execute("select n from ix.mine").fetchall() == [(1,)]
    assert problems(url) == []


def test_new_weights_need_no_build(db, url, engine):
    db.execute(TABLE_D)
    create_index(url)
    expected = search(db, "red", weights={"body": 3})
    storage = db.execute("select 'sqlir_store_ix.postings'::regclass::oid").fetchone()
    declare(weights={"body": 3}).alter(engine)
    assert search(db, "red") == expected != R
    assert db.execute("select 'sqlir_store_ix.postings'::regclass::oid").fetchone() == storage


def test_the_same_names_for_other_columns_need_a_build(db, url, engine):
    db.execute(f"{TABLE_D} update d set note = 'yak' where id = 3")
    create_index(url)
    db.execute("alter table d rename body to x; alter table d rename note to body; alter table d rename x to note")
    declare().alter(engine)
    assert found(db, "yak red") == [3]


def test_a_new_key_is_refused_while_a_view_needs_the_old_one(db, url, engine):
    db.execute(f"{TABLE_D} update d set note = 'n' || id; alter table d alter note set not null, add unique (note)")
    create_index(url)
    db.execute("create view reds as select id from ix.bm25('red')")
    with pytest.raises(sqlir.SqlirError, match=r"another key or scope, because view public\.reds depends on"):
        declare(key="note").alter(engine)
    assert search(db, "red") == R
    db.execute("drop view reds")
    declare(key="note").alter(engine)
    assert found(db, "red") == ["n1", "n2"]


def test_a_model_added_by_hand_is_never_lost(db, url, engine):
    db.execute(TABLE_D)
    create_index(url)
    with engine.begin() as connection:
        lifecycle.add_model(connection, "ix", Frequency)
    db.execute("create view reds as select * from ix.frequency('red')")
    declare("body", "note").alter(engine)
    assert db.execute("select * from reds").fetchall() == [(2, 2), (1, 1)]


def test_a_reflected_index_follows_renames(db, url, engine):
    db.execute(f"{TABLE_D} update d set note = 'n' || id")
    create_index(url, filters=["note"])
    db.execute('alter table d rename id to "Key"; alter table d rename note to tag; alter table d rename to e')
    index = sqlir.Index.reflect(engine, "ix")
    with engine.connect() as connection:
        assert [row.Key for row in connection.execute(index.search("red", top=1, where=index.table.c.tag == "n1"))] == [
            1
        ]


def test_a_reflected_index_segments_queries_as_its_text_was(db, url, engine):
    pytest.importorskip("sudachipy")
    db.execute("create table d (id int primary key, body text); insert into d values (1, '寿司 を 食べる')")
    create_index(url, analyzer="whitespace", segmenter="japanese")
    with engine.connect() as connection:
        assert connection.scalar(sqlir.Index.reflect(connection, "ix").count("寿司を食べた")) == 1


def test_an_index_is_declared_before_the_models_that_its_class_refers_to():
    class Base(orm.DeclarativeBase):
        pass

    class Post(Base):
        __tablename__ = "posts"
        id = sa.Column(sa.Integer, primary_key=True)
        body = sa.Column(sa.Text)
        replies = orm.relationship("Reply")

    index = sqlir.Index("ix", Post.body, (Post.body + "!").label("loud"), filters=[Post.id])

    class Reply(Base):
        __tablename__ = "replies"
        id = sa.Column(sa.ForeignKey(Post.id), primary_key=True)

    assert index.search("red").column_descriptions[0]["entity"] is Post


@pytest.mark.parametrize("level", ["AUTOCOMMIT", "REPEATABLE READ"])
def test_create_all_at_other_isolation_levels(db, engine, level):
    table = table_d()
    sqlir.Index("ix", sa.func.lower(table.c.body).label("text"))
    table.metadata.create_all(engine.execution_options(isolation_level=level))
    db.execute("insert into d values (5, 'red')")
    assert found(db, "red") == [5]


def test_a_partitioned_table_is_indexed_written_and_altered_in_one_transaction(db, url, engine):
    db.execute("""
        create table d (id int primary key, body text, note text) partition by list (id);
        create table d1 partition of d for values in (1); create table d2 partition of d default
    """)
    index = declare("note")
    with engine.begin() as connection:
        declare().create(connection)
        # Some writes ask for upkeep, which waits for the commit.
        connection.execute(sa.text("insert into sqlir_store_ix.requests (id, cost, scopes) values (0, 1, '{t}')"))
        connection.execute(index.table.insert(), [{"id": 1, "note": "red"}, {"id": 2, "note": "blue"}])
        index.alter(connection)
    assert (found(db, "red"), problems(url)) == ([1], [])


def test_a_build_reads_a_key_a_filter_and_a_scope_whose_types_have_modifiers(db, engine):
    db.execute("create table t (id varchar(3) primary key, price numeric(5, 2), shop char(2), body text)")
    db.execute("insert into t values ('a', 1.5, 'x', 'red')")
    t = sa.Table("t", sa.MetaData(), autoload_with=engine)
    index = sqlir.Index("ix", t.c.body, filters=[t.c.price], scope=t.c.shop)
    with engine.begin() as connection:
        index.create(connection)
        assert connection.scalar(index.search("red", scope="x", where=t.c.price > 1)) == "a"


@pytest.mark.parametrize("key_type", ["varchar(3)", "char(3)"])
def test_listed_keys_are_never_cut_to_fit_their_column(db, engine, key_type):
    db.execute(f"create table t (id {key_type}, size numeric(2, 1), body text, primary key (id, size))")
    db.execute("insert into t values ('abc', 1.5, 'red')")
    t = sa.Table("t", sa.MetaData(), autoload_with=engine)
    index = sqlir.Index("ix", t.c.body)
    with engine.begin() as connection:
        index.create(connection)
        keys = [("abc", Decimal("1.5")), ("abcd", Decimal("1.5")), ("abc", Decimal("1.54"))]
        assert [connection.scalar(index.count("red", among=[key])) for key in keys] == [1, 0, 0]


def test_filter_takes_enums_among_a_subquery_and_where_text(engine):
    size = enum.Enum("Size", {"small": "s", "large": "l"})
    t = table_d()
    t.append_column(sa.Column("size", sa.Enum(size, native_enum=False)))
    index = sqlir.Index("ix", t.c.body, filters=[t.c.size])
    with engine.begin() as connection:
        t.metadata.create_all(connection)
        connection.execute(t.insert().values([(1, "red", None, size.small), (2, "red", None, size.large)]))

        def keys(**options):
            return connection.scalars(index.search("red", **options)).all()

        assert keys(filter={"size": size.large}) == keys(filter={"size": {"ne": [size.small]}}) == [2]
        assert keys(among=sa.select(sa.func.max(t.c.id)).scalar_subquery()) == [2]
        assert keys(where=sa.text("id = 1 or id = 2"), among=[2]) == [2]
