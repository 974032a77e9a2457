"""Records what a release leaves with its users, for tests/upgrading to upgrade: a database, and Alembic revisions.

Run it once for each release, on that release's code: PYTHONPATH=CHECKOUT python tools/upgrade_dump.py
So it uses only what every release has. Use the oldest supported PostgreSQL (SQLIR_PG_BIN), so that every newer one can
restore the dump.
"""

import gzip
import re
import subprocess
import tempfile
from pathlib import Path

import psycopg
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

import sqlir
from sqlir.cli import run
from sqlir.embedded import Server
from sqlir.version import VERSION

ROOT = Path(__file__).resolve().parents[1]
DUMPS = ROOT / "tests" / "dumps"

ROLES = "create role app login; create role other login; create role reader login"

_TABLES = """
    create table d (id int primary key, body text);
    insert into d values (1, 'red fox'), (3, 'blue owl sings loudly'), (4, 'gone');

    create table notes (tenant text, id int, year int, title text, tags text[], primary key (tenant, id));
    insert into notes select 'a', n, 2000 + n % 20, 'note ' || n % 9, '{plain}' from generate_series(1, 2500) n;
    insert into notes values ('b', 1, 2020, 'we added this', '{red,fox}');
    alter table notes enable row level security;
    create policy own on notes using (tenant = current_setting('app.tenant', true));

    create schema helpers;
    create function helpers.twice(text) returns text immutable return $1 || ' ' || $1;
    create table events (id int primary key, what text, place text) partition by range (id);
    create table early partition of events for values from (0) to (10);
    create table late partition of events default;
    insert into events values (1, 'storm', 'coast'), (11, 'calm', 'harbour');

    create schema elsewhere;
    grant usage, create on schema elsewhere to other;
    grant select on d, notes to reader, other;
"""
# Those that are searched before their upgrade have no stemmer, which a newer PostgreSQL may have changed.
_INDEXES = [
    "create ix --table d --field body --analyzer simple",
    "create scoped --table notes --field title:2 --field tags --filter year --scope tenant --stop-word plain",
    "create parted --table events --field what --field doubled=twice(place) --analyzer simple",
    "grant ix reader",
    "grant ix other",
    "grant scoped reader",
    f"model add ix {ROOT}/examples/models/bm25_plus.py",
]
# These leave a second segment, deleted documents and pending entries.
_WRITES = """
    insert into d values (2, 'red red hen');
    delete from d where id = 4;
    update notes set title = 'changed' where tenant = 'a' and id <= 200;
    delete from notes where tenant = 'a' and id > 2490;
    insert into events values (12, 'storm', 'hills');
    alter table events rename what to happening;
    alter table events rename place to "Where";

    insert into ix.synonyms values ('chicken', 'hen');
    grant select, insert on ix.synonyms to reader;
    create table ix.mine as select 1 as n;
    create view reds with (security_invoker) as select id, score from ix.bm25('red', 5, k1 => 1.2);
    create view plus as select id from ix.bm25_plus('red');
    create view sizes as select s.documents, ix.count('red') as reds from ix.stats s;
    create function best(query text) returns int return (select id from ix.okapi(query, 1));
    create view healths as select index, health from sqlir.status;
    create view parsed as select kind, terms from unnest(sqlir.parse('red foxes', 'web', 'or', 'english', null, null));
    grant select on reds to reader;
"""
_THEIR_TABLE = """
    create table elsewhere.t (id int primary key, body text);
    insert into elsewhere.t values (1, 'red ant');
"""
# An upgrade cannot point these to a function's new signature.
_FIXED = {
    "app": "create materialized view kept as select id from ix.bm25('red')",
    "other": "create view elsewhere.theirs as select id from ix.pivoted('red')",
}

ENV = """
import sqlalchemy as sa
import sqlir.alembic
from alembic import context

options = dict(context.config.attributes)
url = options.pop("url")
if context.is_offline_mode():
    context.configure(url=url, literal_binds=True, dialect_opts={"paramstyle": "named"}, **options)
    with context.begin_transaction():
        context.run_migrations()
else:
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        context.configure(connection=connection, **options)
        with context.begin_transaction():
            context.run_migrations()
"""
_REVISION = """# ruff: noqa
# fmt: off
from alembic import op
import sqlalchemy as sa
${imports}
revision, down_revision = ${repr(up_revision)}, ${repr(down_revision)}


def upgrade():
    ${upgrades or "pass"}


def downgrade():
    ${downgrades or "pass"}
"""


class Occurrences(sqlir.Model):
    """How often the words occur."""

    name = "occurrences"

    def term_score(self, s):  # type: ignore[no-untyped-def]
        return s.tf


def declared(revision: int) -> sa.MetaData:
    """An application's models, as they are at each of three revisions."""
    articles = sa.Table(
        "articles",
        sa.MetaData(),
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("title", sa.Text if revision < 3 else sa.String(80)),
        sa.Column("lang", sa.String(2)),
    )
    more = {"filters": ["lang"], "models": [Occurrences], "readers": ["reader"]} if revision > 1 else {}
    sqlir.Index("news", articles.c.title, **more)
    return articles.metadata


def url_of(server: Server, database: str, role: str) -> str:
    return psycopg.conninfo.make_conninfo(server.url(database), user=role)


def alembic_config(directory: Path, versions: Path, url: str) -> Config:
    """For an application that has no table but `articles`."""
    (directory / "env.py").write_text(ENV)
    (directory / "script.py.mako").write_text(_REVISION)
    config = Config()
    config.set_main_option("script_location", str(directory))
    config.set_main_option("path_separator", "os")
    config.set_main_option("version_locations", str(versions))
    config.attributes.update(
        url=sa.URL.create("postgresql+psycopg", query=psycopg.conninfo.conninfo_to_dict(url)),  # type: ignore[arg-type]
        include_name=lambda name, kind, _: kind != "table" or name == "articles",
    )
    return config


def fill(server: Server, database: str, revisions: Path) -> None:
    """Makes the database, on a server that has the ROLES. It writes the revisions if they are not there yet."""
    with psycopg.connect(server.url(), autocommit=True) as admin:
        admin.execute(f"create database {database} owner app template template0")
        admin.execute(f"grant create on database {database} to other")
    urls = {role: url_of(server, database, role) for role in ("app", "other")}

    def as_role(role: str, script: str) -> None:
        with psycopg.connect(urls[role]) as db:
            db.execute(script)

    def cli(role: str, line: str) -> None:
        with_helpers = psycopg.conninfo.make_conninfo(urls[role], options="-c search_path=public,helpers")
        assert run([*line.split(), "--url", with_helpers]) == 0

    as_role("app", _TABLES)
    for line in _INDEXES:
        cli("app", line)
    as_role("app", _WRITES)
    as_role("other", _THEIR_TABLE)
    cli("other", "create theirs --table elsewhere.t --field body --analyzer simple")
    for role, script in _FIXED.items():
        as_role(role, script)

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "topics.tsv").write_text("1\tred\n")
        (directory / "qrels.txt").write_text("1 0 2 1\n")
        cli("app", f"load-topics trial --queries {directory}/topics.tsv --qrels {directory}/qrels.txt")
        config = alembic_config(directory, revisions, urls["app"])
        if not revisions.exists():
            revisions.mkdir(parents=True)
            for number, message in enumerate(["index", "filter and model", "retype"], 1):
                config.attributes["target_metadata"] = declared(number)
                command.revision(config, message, autogenerate=True, rev_id=f"{number:04}")
                command.upgrade(config, "head")
        command.upgrade(config, "head")
    as_role("app", "insert into articles values (1, 'solar storm', 'en'), (2, 'storm storm', 'de')")


def dump(server: Server, database: str, *options: str) -> bytes:
    written = subprocess.run(
        [server.bin_dir / "pg_dump", *options, server.url(database)], check=True, capture_output=True
    )
    # A psql from before August 2025 does not know these commands.
    return re.sub(rb"(?m)^\\(un)?restrict \w+\n", b"", written.stdout)


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Server(Path(home), {"fsync": "off"}) as server:
        with psycopg.connect(server.url(), autocommit=True) as admin:
            admin.execute(ROLES)
        fill(server, "released", DUMPS / VERSION)
        written = dump(server, "released")
    path = DUMPS / f"{VERSION}.sql.gz"
    path.write_bytes(gzip.compress(written, mtime=0))
    print(f"Wrote {path}.")


if __name__ == "__main__":
    main()
