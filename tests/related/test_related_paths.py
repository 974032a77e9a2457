"""Naming related fields, and the life of an index that has them."""

import pytest
from blog import index_posts, prepared_blog
from indexing import found, problems
from operating import health, make_outdated, upgrade, value

from sqlir.errors import SqlirError
from sqlir.paths import Path

_clone_options = prepared_blog()


@pytest.mark.parametrize(
    "text", ["a.b", "app.a.b", "l/app.a.b", "a(x).b", "a(x=y,z=w)/c(d).e", '"My ""A"".s"("x y"=id)."b/c"']
)
def test_a_path_is_written_as_it_was_read(text):
    assert str(Path.parse(text)) == text


@pytest.mark.parametrize("text", ["authors", "a/b", "a.", "a.b.c.d", "a(x=y,z).b", "a().b", "a.b; drop"])
def test_what_is_no_path(text):
    with pytest.raises(SqlirError, match="is no path"):
        Path.parse(text)


@pytest.mark.parametrize(
    ("setup", "related", "message"),
    [
        ("", "x=tags.label", "needs a foreign key between posts and tags, and there is none"),
        ("", "x=nobody.name", "there is no table nobody"),
        ("", "x=authors.nom", "the table authors has no column nom"),
        ("", "x=authors.visits", "is integer, which holds no text"),
        ("", "title=authors.name", "the field title is given twice"),
        ("", "x=authors(year).name", "needs a foreign key over year"),
        (
            "alter table posts add editor_id int references authors",
            "x=authors.name",
            "is ambiguous, as foreign keys join posts and authors in several ways: "
            "write authors(author_id=id) or authors(editor_id=id)",
        ),
        ("create view v as table comments", "x=v(id=post_id).body", "v is not a table"),
        (
            "create table notes (post_id int references posts, body text) partition by hash (post_id)",
            "x=notes.body",
            "notes takes part in partitioning",
        ),
        (
            "create table notes as select 1 as post_id, repeat('x', 1000) as body from generate_series(1, 5000)",
            "x=notes(id=post_id).body",
            "create index on public.notes (post_id)",
        ),
    ],
)
def test_what_cannot_be_indexed_is_named(db, cli, setup, related, message):
    db.execute(setup)
    outcome = cli("create", "other", "--table", "posts", "--field", "title", "--related", related)
    assert outcome.exit_code == 1
    assert message in outcome.stderr


def test_a_table_of_another_owner_is_refused(db, url, admin_url, make_role):
    db.execute("create table notes (post_id int references posts, body text)")
    with pytest.raises(SqlirError, match="different owners"):
        with type(db).connect(admin_url, autocommit=True) as admin:
            admin.execute(f"alter table notes owner to {make_role().name}")
        index_posts(admin_url, ["x=notes.body"], name="other")


def test_odd_names_composite_keys_a_scope_and_a_table_that_refers_to_itself(db, url):
    db.execute("""
        create schema "A b";
        create table "A b"."Node %s" (
          tenant text, "The Id" bigint, "parent's" int, name text, extra jsonb, primary key (tenant, "The Id"),
          foreign key (tenant, "parent's") references "A b"."Node %s");
        insert into "A b"."Node %s" values
          ('a', 1, null, 'root', null), ('a', 2, 1, 'branch', '{"k": "<i>green</i>"}'), ('a', 3, 2, 'leaf', '["dry"]'),
          ('b', 1, null, 'other', null), ('b', 2, 1, 'twig', null);
    """)
    table = '"A b"."Node %s"'
    up, down = f"""{table}(tenant=tenant,"parent's"="The Id")""", f"""{table}(tenant=tenant,"The Id"="parent's")"""
    with pytest.raises(SqlirError, match="is ambiguous") as error:
        index_posts(url, [f"x={table}.name"], table, ["name"], "tree")
    assert up in str(error.value)
    index_posts(
        url, [f"up={up}.name", f"top={up}/{up}.name", f"down={down}.extra"], table, ["name"], "tree", scope="tenant"
    )

    def nodes(query):
        return [row[1] for row in db.execute("select * from tree.match(%s, scope => 'a') order by 2", [query])]

    assert (nodes("root"), nodes("top:root"), nodes("green"), nodes("other")) == ([1, 2, 3], [3], [1], [])
    db.execute(f"""update {table} set name = 'stem' where name = 'root'""")
    db.execute(f"""update {table} set "parent's" = 1 where name = 'leaf'""")
    assert (nodes("up:stem"), nodes("top:stem"), nodes("dry"), problems(url, "tree")) == ([2, 3], [], [1], [])


def test_alter_adds_changes_and_drops_related_fields(db, url, cli):
    def triggers():
        return value(db, "select array_agg(distinct tgrelid::regclass::text) from pg_trigger where tgname ^@ 'sqlir'")

    def store():
        return value(db, "select 'sqlir_store_ix'::regnamespace::oid")

    before = store()
    assert cli("alter", "ix", "--related", "author:5=authors.name").exit_code == 0
    assert store() == before, "a new weight builds nothing"
    db.execute("alter table posts add editor_id int references authors; update posts set editor_id = 2 where id = 4")
    db.execute("update comments set body = '<p class=lazy>busy</p>' where id = 2")
    arguments = "--related", "editor=authors(editor_id).name", "--drop-field", "tags", "--html", "comments"
    assert cli("alter", "ix", *arguments).exit_code == 0
    db.execute("update authors set name = 'zed' where id = 2")
    assert (found(db, "zed"), found(db, "editor:zed"), found(db, "farm lazy"), found(db, "busy")) == (
        [2, 4],
        [4],
        [],
        [1],
    )
    assert (triggers(), problems(url)) == (["authors", "comments", "posts"], [])
    assert cli("drop", "ix").exit_code == 0
    assert triggers() is None


def test_an_index_of_related_fields_alone(db, url, cli):
    assert cli("create", "other", "--table", "posts", "--related", "author=authors.name").exit_code == 0
    db.execute("update posts set author_id = 2 where id = 4")
    assert (found(db, "turing", "other"), found(db, "fox", "other"), problems(url, "other")) == ([2, 4], [], [])


@pytest.mark.parametrize("remedy", ["rebuild ix", "alter ix --drop-field"])
def test_the_remedies_for_a_dropped_related_table_keep_synonyms(db, url, cli, remedy):
    db.execute("insert into ix.synonyms values ('lady', 'ada'); create table kept as table comments")
    db.execute("drop table comments cascade")
    assert f"sqlir {remedy}" in health(db)
    assert health(db) in cli("rebuild", "ix").stderr
    db.execute("alter table kept rename to comments")
    assert cli(*remedy.replace("field", "field comments").split()).exit_code == 0
    assert (found(db, "lady"), found(db, "lazy"), health(db)) == ([1, 3], [1] * ("rebuild" in remedy), "ok")


def test_the_printed_script_makes_the_index(db, cli):
    db.execute(
        cli(
            "create", "other", "--table", "posts", "--field", "title", "--related", "t=post_tags/tags.label", "--sql"
        ).stdout
    )
    db.execute("update tags set label = 'zed' where id = 1")
    assert found(db, "zed", "other") == found(db, "zed") == [1, 3]


def test_renamed_tables_and_columns_are_followed(db, url, cli):
    db.execute("alter table posts rename author_id to writer_id")
    make_outdated(db)
    assert upgrade(url) == []
    db.execute("alter table tags rename label to word; alter table tags rename to topics")
    db.execute("alter table post_tags rename tag_id to topic_id")
    db.execute("update topics set word = 'zed' where id = 2; update posts set writer_id = 2 where id = 4")
    assert (found(db, "zed"), found(db, "turing"), health(db)) == ([2, 3], [2, 4], "ok")
    assert cli("rebuild", "ix").exit_code == 0
    make_outdated(db)
    assert upgrade(url) == []
    assert cli("alter", "ix", "--field", "title:3").exit_code == 0
    db.execute("insert into post_tags values (4, 2)")
    assert (found(db, "tags:zed"), problems(url)) == ([2, 3, 4], [])
