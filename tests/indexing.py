"""Small tables and indexes for tests."""

from psycopg import sql
from psycopg.types.json import Jsonb

from sqlir import lifecycle
from sqlir.cli.indexes import parse_field
from sqlir.database import connect
from sqlir.database.catalog import Request

TABLE_D = """
    create table d (id int primary key, body text, note text);
    insert into d (id, body) values (1, 'red fox'), (2, 'red red hen'), (3, 'blue owl sings loudly');
"""
R = [(2, 0.6463), (1, 0.5442)]
"""What `red` gives on table D."""


def create_index(url, name="ix", table="d", fields=("body",), **options):
    return lifecycle.create(connect(url), Request(name, table, [parse_field(field) for field in fields], **options))


def problems(url, name="ix"):
    return lifecycle.check(connect(url), name)


def call(db, function, query, index="ix", **arguments):
    """The rows of `index.function(query, name => value, ...)`. Dictionaries go as jsonb."""
    named = [sql.SQL(", {} => {}").format(sql.Identifier(name), sql.Placeholder(name)) for name in arguments]
    statement = sql.SQL("select * from {}(%(query)s{})").format(sql.Identifier(index, function), sql.Composed(named))
    values = {name: Jsonb(value) if isinstance(value, dict) else value for name, value in arguments.items()}
    return db.execute(statement, {"query": query, **values}).fetchall()


def search(db, query, model="bm25", index="ix", **arguments):
    """A ranking, with scores to four places."""
    return [(*key, round(score, 4)) for *key, score in call(db, model, query, index, **arguments)]


def found(db, query, index="ix", **arguments):
    """The first key column of each row that bm25 finds, in the order of the keys."""
    return sorted(hit[0] for hit in call(db, "bm25", query, index, **arguments))


def zipf_words(rng, count, vocabulary=300):
    """Words of which a few are in most rows and most are rare. Only the analyzer `whitespace` leaves them whole."""
    return " ".join(f"w{int(vocabulary ** rng.random())}" for _ in range(count))


def zipf_row(rng):
    """A title and a body, either of which may be empty."""
    return zipf_words(rng, rng.choice([0, 1, 2, 3])), zipf_words(rng, rng.choice([0, 2, 4, 6, 6, 9, 14, 40]))
