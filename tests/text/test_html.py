"""Fields of HTML: only what a browser shows is indexed and quoted."""

import random

import pytest
from indexing import found, problems

from sqlir import lifecycle
from sqlir.database import connect
from sqlir.database.catalog import Request
from sqlir.definition import Field

PAGE = """<style>p { color: teal }</style><p class="intro">fresh <b>green</b> tea&nbsp;leaves</p><p>caf&eacute;</p>
<script>if (a < b) alert("<p>")</script><!-- hidden note -->"""


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (PAGE, "fresh green tea\u00a0leaves café"),
        ("<B>W</B>ord<BR/>next<td>cell</td>", "Word next cell"),
        ("<a title=\"a>b\" x='>' y=z>link</a>", "link"),
        ("<!DOCTYPE html><?xml x?><!-- <script> -->a<script>'<!--'</SCRIPT >b", "ab"),
        ("a < b && c --> d", "a < b && c --> d"),
        ("&#233;&#xE9; &#150; &amp;lt; &copy AT&T &bogus; &lt;b&gt;", "éé – &lt; © AT&T &bogus; <b>"),
        ("&#0; &#xD800; &#99999999999;&#31;x", "\ufffd \ufffd \ufffd x"),
        ('shown<a href="never closed', "shown"),
        ("shown<!-- never closed", "shown"),
        ("shown<script>never closed", "shown"),
        ("", ""),
        (None, None),
    ],
)
def test_visible_text(module_db, html, text):
    assert module_db.execute("select sqlir.visible_text(%s)", [html]).fetchone() == (text,)


def index_pages(db, url):
    db.execute("create table d (id int primary key, title text, body text, notes text[])")
    db.execute("insert into d values (1, '<em>', %s, null)", [PAGE])
    fields = [Field("title"), Field("body", html=True), Field("notes", html=True)]
    lifecycle.create(connect(url), Request("ix", "d", fields))


def test_only_visible_text_is_found_and_quoted(db, url):
    index_pages(db, url)
    db.execute("insert into d values (2, null, %s, '{<i>one<!--, <i>two}')", [PAGE])
    assert found(db, '"fresh green tea"') == found(db, "cafe") == [1, 2]
    assert found(db, "class intro nbsp eacute teal alert hidden note p b") == []
    assert (found(db, "em"), found(db, "+one +two"), found(db, '"one two"')) == ([1], [2], [])
    assert db.execute("select ix.snippet(1, 'green')").fetchone() == ("fresh <mark>green</mark> tea\u00a0leaves café",)
    db.execute("update d set body = '<p>black&#32;tea' where id = 1")
    assert (found(db, "green"), found(db, '"black tea"')) == ([2], [1])
    assert problems(url) == []


def test_broken_markup_never_fails_a_write(db, url):
    index_pages(db, url)
    rng = random.Random(1)
    pieces = [*"<>&;#=\"' /!-x0\x01\x1f\n", "<!--", "-->", "<script", "</script", "<p", "&#", "&#x", "D800", "9" * 12]
    pages = ["".join(rng.choices(pieces, k=rng.randint(1, 20))) for _ in range(500)]
    pages += [piece * 100_000 for piece in ("<a ", '<a b="', "<!--", "<script>", "<a =")]
    db.execute("insert into d (id, body) select 1 + n, p from unnest(%s::text[]) with ordinality t (p, n)", [pages])
    assert db.execute("select documents from ix.stats").fetchone() == (1 + len(pages),)
    assert problems(url) == []


def test_load(cli, db, tmp_path):
    (tmp_path / "pages.csv").write_text("id,page\n1,<p class=intro>green tea</p>\n")
    assert cli("load", "ix", tmp_path / "pages.csv", "--id=id", "--field=page", "--html=page").exit_code == 0
    assert (found(db, "tea"), found(db, "intro")) == ([1], [])
    refused = cli("load", "other", tmp_path / "pages.csv", "--field=page", "--html=id")
    assert "html names id, which is no field: use page" in refused.stderr
