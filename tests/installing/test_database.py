import asyncio

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import create_async_engine

from sqlir.database import connect, connection_parameters, error_message, run_script, sqlstate
from sqlir.errors import SqlirError

AWKWARD = r"100% %s %(name)s :name \:name $1 $$ $_$ ? é"


@pytest.fixture(params=["psycopg", "psycopg2", "asyncpg"])
def in_transaction(request, url):
    """Calls a function with a connection of each driver."""
    driver_url = url.replace("postgresql:", f"postgresql+{request.param}:")

    def synchronously(function):
        with sa.create_engine(driver_url, poolclass=sa.NullPool).begin() as connection:
            function(connection)

    async def asynchronously(function):
        async with create_async_engine(driver_url, poolclass=sa.NullPool).begin() as connection:
            await connection.run_sync(function)

    return (lambda function: asyncio.run(asynchronously(function))) if request.param == "asyncpg" else synchronously


def test_script_reaches_the_server_as_written(in_transaction, db):
    script = f"""
        create table notes (body text);
        create function note() returns text begin atomic select '{AWKWARD}'; end;
        insert into notes select note(); -- the last line is a comment"""
    in_transaction(lambda connection: run_script(connection, script))
    assert db.execute("select body from notes").fetchall() == [(AWKWARD,)]


def test_failure_rolls_scripts_back_and_reads_the_same_on_every_driver(in_transaction, db):
    def work(connection):
        run_script(connection, "create table notes ()")
        run_script(connection, "do $$ begin raise 'no room' using hint = 'make some', errcode = '54000'; end $$")

    with pytest.raises(sa.exc.DBAPIError) as failure:
        in_transaction(work)
    assert (sqlstate(failure.value), error_message(failure.value)) == ("54000", "no room: make some")
    assert db.execute("select to_regclass('notes')").fetchone() == (None,)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:p%40ss%2F@db.invalid:6000/shop?sslmode=require",
        "postgres://ann:p%40ss%2F@db.invalid:6000/shop?sslmode=require",
        "postgresql+psycopg2://ann:p%40ss%2F@db.invalid:6000/shop?sslmode=require",
        "postgresql+psycopg://ann:p%40ss%2F@/shop?host=db.invalid:6000&sslmode=require",
        "postgresql+asyncpg://ann:p%40ss%2F@db.invalid:6000/shop?ssl=require&prepared_statement_cache_size=0",
        "postgresql+pg8000://ann:p%40ss/@db.invalid:6000/shop?sslmode=require",
        "host=db.invalid port=6000 user=ann password=p@ss/ dbname=shop sslmode=require",
    ],
)
def test_every_spelling_gives_the_same_parameters(url):
    expected = {"host": "db.invalid", "port": "6000", "user": "ann", "password": "p@ss/", "dbname": "shop"}
    assert connection_parameters(url) == expected | {"sslmode": "require"}


@pytest.mark.parametrize(
    "url",
    [
        "mysql://ann:secret@db.invalid/shop",
        "postgresql://ann:secret%zz@db.invalid/shop",
        "postgresql://ann:my@secret@db.invalid/shop",
        "postgresql://ann:secret/x@db.invalid/shop",
        "postgresql+asyncpg://ann:secret@db.invalid:port/shop",
        "postgresql://ann:secret@db.invalid/shop?colour=red",
        "postgresql+psycopg://ann:my@secret/x@db.invalid/shop",
        "password=my secret",
        "",
    ],
)
def test_bad_url_is_refused_without_its_password(url):
    with pytest.raises(SqlirError, match="the database URL is") as failure:
        connection_parameters(url)
    assert "secret" not in str(failure.value)
    assert failure.value.__context__ is None


def test_argument_wins_over_the_environment(monkeypatch):
    monkeypatch.setenv("SQLIR_URL", "dbname=environment")
    assert connection_parameters() == {"dbname": "environment"}
    assert connection_parameters("dbname=argument") == {"dbname": "argument"}


def test_engine_speaks_utf8_whatever_the_environment_says(url, monkeypatch):
    monkeypatch.setenv("PGCLIENTENCODING", "LATIN1")
    with connect(url).connect() as connection:
        assert connection.scalar(sa.select(sa.literal("検索"))) == "検索"
