"""Topics and judgments in the database: ordinary tables of the caller's, which no other role reads unless granted."""

import sqlalchemy as sa

from sqlir.callbacks import Note, ignore
from sqlir.compiler.templates import render
from sqlir.database.catalog import has_table
from sqlir.database.driver import raw_cursor
from sqlir.errors import SqlirError
from sqlir.evaluation.topics import Judgments, Topics, with_judged_ids
from sqlir.quoting import ident


def table_names(name: str) -> tuple[str, str]:
    return f"{name}_topics", f"{name}_judgments"


def save_topics(
    connection: sa.Connection, name: str, topics: Topics, judgments: Judgments, note: Note = ignore
) -> None:
    """Create the tables NAME_topics and NAME_judgments, in the caller's transaction."""
    topics_table, judgments_table = tables = table_names(name)
    for table in tables:
        if has_table(connection, table):
            raise SqlirError(f"the table {table} exists, and is never overwritten: drop it, or choose another name")
    topics = with_judged_ids(topics, judgments, note)
    with raw_cursor(connection) as cursor:
        cursor.execute(render("client/evaluation/tables.sql", topics=topics_table, judgments=judgments_table))
        with cursor.copy(f"copy {ident(topics_table)} from stdin") as copy:
            for row in topics.items():
                copy.write_row(row)
        with cursor.copy(f"copy {ident(judgments_table)} from stdin") as copy:
            for topic, grades in judgments.items():
                for document, grade in grades.items():
                    copy.write_row((topic, document, grade))


def fetch_topics(connection: sa.Connection, name: str) -> tuple[Topics, Judgments]:
    topics_table, judgments_table = tables = table_names(name)
    for table in tables:
        if not has_table(connection, table):
            raise SqlirError(f"there is no table {table}: make it with `sqlir load-topics {name}`")
    judgments: Judgments = {}
    with raw_cursor(connection) as cursor:
        topics = dict(cursor.execute(f"select topic::text, query::text from {ident(topics_table)} order by 1"))
        rows = cursor.execute(f"select topic::text, document::text, grade::int from {ident(judgments_table)}")
        for topic, document, grade in rows:
            judgments.setdefault(topic, {})[document] = grade
    return topics, judgments
