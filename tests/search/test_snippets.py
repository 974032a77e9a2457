"""Excerpts and offsets of what a query matched."""

import html
import random
import re

import psycopg
import pytest
from indexing import create_index

from sqlir.compiler.runtime import RUNTIME


@pytest.fixture(scope="module")
def notes(module_url):
    """Sets the one row of an index with a title, a body and tags, and gives a function to call on it."""
    with psycopg.connect(module_url, autocommit=True) as db:
        db.execute("create table notes (id int primary key, title text, body text, tags text[])")
        create_index(module_url, table="notes", fields=["title", "body", "tags"])

        def write(body, title=None, tags=None):
            db.execute("truncate notes")
            db.execute("insert into notes values (1, %s, %s, %s)", [title, body, tags])
            return db

        yield write


def snippet(db, query, key=1, **options):
    named = "".join(f", {name} => %({name})s" for name in options)
    return db.execute(
        f"select ix.snippet(%(key)s, %(query)s{named})", {"key": key, "query": query, **options}
    ).fetchone()[0]


def marked(db, query, **options):
    return snippet(db, query, start_mark="[", end_mark="]", escape=False, **options)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("storms", "A [Storm], (two [storms]) and a stormy story."),
        ("the fox", "The [fox]"),
        ("die sky", "[Dying] [skies]"),
        ("cafe", "“[CAFÉ]”, [café], [cafe\u0301] — cafeteria"),
        ("office", "½ ﬁne [oﬃce] and [of\u00adfice] ❤\ufe0f [office]"),
        ("c++", "[C++], C#, C and [c++]11"),
        ("tag b", "#[tag] a+[b]"),
        ("the", "[The] fox and [the] hen"),
        ("wifi", "[Wi-Fi], [WiFi], [wifi], wi fi"),
        ("Wi-Fi", "[Wi-Fi], [WiFi], [wifi], [wi fi], fi"),
        ("gateway", "class Payment[Gateway]([gateways])"),
        ('"javascript engine"', "A [JavaScript engine], no JavaScript"),
        ('"new arraylist"~2', "[new] java.util.[ArrayList]()"),
        ("1500 dont", "[Don’t] pay [1,500] or 1.500"),
        ("spid*", "[Spider]-Man"),
        ("spiderm*", "[Spider-Man] and a spider"),
        ("*ssl*", "[libssl3], [OpenSSL] and a lasso"),
        ('"connection refu"*', "refused: [connection refused]"),
        ("🍕", "lunch[🍕] 🚀"),
        ("שלום", "[שָׁלוֹם] לכולם"),
        ("กาแฟ", "ฉันชอบดื่ม[กาแฟ]ทุกเช้า"),
        ("XR-9", "[XR-9] is no XR or 9"),
        ('"solar storm"', "A storm, solar wind, [solar storms]."),
        ('"bank of england"', "The [Bank of England], a bank in England"),
        ('"red fox"~1', "[red] old [fox], red very old fox"),
        ('+hen "red fox"', "[hen], red, [red fox]"),
        ("runni*", "[running] [runs] runner"),
        ("fox -hen", "[fox] hen"),
        ("fox NOT (hen OR owl)", "[fox] hen owl"),
        ("title:fox body:hen", "fox [hen]"),
        ("東京都", "私は[東京都]に、[京都]にも"),
        ('"東京都"', "私は[東京都]に、京都にも"),
        ("京", "東[京]都と[京]、北[京]"),
        ("iphone 手机", "买[iPhone]和[手机]壳"),
        ('"B型"', "是[B型]血"),
        ("ガイド", "旅の[ｶﾞｲﾄﾞ]です"),
        ("привет", "«[Привет]», мир"),
        ("owl", "nothing to mark"),
        ("", "nothing to mark"),
        (None, "nothing to mark"),
    ],
)
def test_marks_what_the_query_matched(notes, query, expected):
    text = re.sub(r"[][]", "", expected)
    db = notes(text)
    assert marked(db, query) == expected
    spans = db.execute("select start, length from ix.highlights(1, %s)", [query]).fetchall()
    assert [text[start - 1 :][:length] for start, length in spans] == re.findall(r"\[(.*?)\]", expected)


def test_is_escaped_html(notes):
    db = notes("""<b x="1">fox</b> & 'amp'""")
    assert snippet(db, "fox amp") == (
        "&lt;b x=&quot;1&quot;&gt;<mark>fox</mark>&lt;/b&gt; &amp; &#39;<mark>amp</mark>&#39;"
    )


def test_picks_the_passage_with_most_of_the_query(notes):
    filler = "Nothing much happens here. " * 20
    db = notes(f"Storm, storm, storm. {filler}Then a solar storm came over the hills. {filler}")
    assert marked(db, "solar storm", length=45) == "…Then a [solar] [storm] came over the hills.…"
    assert marked(db, "owl", length=16, ellipsis=" ...") == "Storm, storm, ..."


def test_picks_the_field(notes):
    db = notes("a fox in the yard", title="Red fox", tags=["old red", "hen", "owl"])
    assert marked(db, "fox") == "a [fox] in the yard"
    assert marked(db, "red fox") == "[Red] [fox]"
    assert marked(db, "fox", field="title") == "Red [fox]"
    assert marked(db, '"red hen" owl') == "old red · hen · [owl]"
    assert db.execute("select * from ix.highlights(1, 'fox')").fetchall() == [("title", 5, 3), ("body", 3, 3)]


def test_unknown_key_and_empty_row(notes):
    db = notes(None)
    assert snippet(db, "fox") == ""
    assert snippet(db, "fox", key=2) is None
    assert snippet(db, "fox", key=None) is None
    assert db.execute("select * from ix.highlights(2, 'fox')").fetchall() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"length": 0}, "length is 0: it must be from 1 to 10000"),
        ({"field": "colour"}, "field is colour: it must be one of title, body, tags"),
        ({"syntax": "sql"}, "syntax is 'sql'"),
        ({"operator": "xor"}, "operator is 'xor'"),
        ({"end_mark": None}, "is null"),
    ],
)
def test_refuses_bad_options(notes, options, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        snippet(notes("fox"), "fox", **options)


def test_any_excerpt_is_a_short_piece_of_the_text_with_a_match(notes):
    rng = random.Random(7)
    for _ in range(40):
        words = rng.choices(["fox", "hen", "a", "<i>", "long" * 6, "end.", "é", "東京", "\n"], k=rng.randint(1, 40))
        text = rng.choice([" ", ","]).join(words)
        db, length = notes(text), rng.randint(3, 60)
        excerpt = snippet(db, "fox", length=length, ellipsis="")
        plain = html.unescape(re.sub("</?mark>", "", excerpt))
        assert plain in text
        assert 0 < len(plain) <= length
        assert excerpt.count("<mark>fox</mark>") == plain.count("fox") >= ("fox" in words)


PIECES = [
    *["fox", "Running", "I", "c", "C", "9", "İ", "ΟΔΟΣ", "é", "e\u0301", "\u0301", "ﬁ", "½", "㍿", "Привет", "हिन्दी"],
    *["東", "京都", "한국", "\u1112\u1161\u11ab", "ｶﾞ", "Ａ", "＋＋", "\u00ad", "\u200d", "\ufe0f"],
    *["+", "++", "#", " ", " ", " ", "-", "'", "_", "\n", "\x1f", "\u00a0", "’", "。", "、", "，", "😀"],
]


@pytest.mark.parametrize("analyzer", ["english", "simple", "whitespace", "turkish", "german"])
def test_found_words_are_the_analyzers_and_lie_at_their_offsets(notes, analyzer):
    db, rng = notes(None), random.Random(analyzer)
    for _ in range(80):
        text = "".join(rng.choices(PIECES, k=rng.randint(1, 12)))
        starts, ends, terms, firsts, lasts, stored = db.execute(
            "select f.*, a.terms"
            f" from {RUNTIME}.find_any_terms(%(t)s, null, %(a)s, null, true) f,"
            f" {RUNTIME}.encode_words(%(t)s, %(a)s, {RUNTIME}.stemmer(%(a)s), null) a",
            {"t": text, "a": analyzer},
        ).fetchone()
        place, analysed = 0, []
        for token in stored.split():
            place += not token.startswith("J")
            analysed.append((place - max(token.count("J") - 1, 0), place, token.lstrip("J")))
        assert sorted(zip(firsts or [], lasts or [], terms or [], strict=True)) == sorted(analysed), ascii(text)
        for start, end, term in zip(starts or [], ends or [], terms or [], strict=True):
            there = f"select {RUNTIME}.indexed_terms(terms) from {RUNTIME}.encode(array[%s], %s, null)"
            assert term in db.execute(there, [text[start - 1 : end - 1], analyzer]).fetchone()[0], ascii(text)


@pytest.mark.parametrize("analyzer", ["english", "simple"])
def test_the_quick_way_finds_what_the_general_one_does(notes, analyzer):
    db, rng = notes(None), random.Random(analyzer)
    words = [
        "Fox",
        "foxes",
        "dying",
        "skies",
        "sensibility",
        "happy",
        "hoping",
        "99",
        "c",
        "C++",
        "c#",
        "cafe",
        "café",
        "ｆox",
        *["wifi", "Wi-Fi", "fox's", "getFox", "1,500", "1500", "the", "(fox)", "x" * 120],
    ]
    for _ in range(300):
        text = "".join(rng.choices(words + rng.sample(PIECES, 4) + [" ", " ", " ", ", ", "_"], k=rng.randint(1, 14)))
        quick, general = db.execute(
            f"select {RUNTIME}.find_terms(%(t)s, q, %(a)s, null, true),"
            f" {RUNTIME}.find_any_terms(%(t)s, q, %(a)s, null, true)"
            " from sqlir.query_terms(%(q)s, %(a)s) q",
            {"t": text, "a": analyzer, "q": " ".join(rng.sample(words, 3))},
        ).fetchone()
        assert quick == general, ascii(text)


def test_a_word_begins_as_its_term_says(notes):
    roots = [
        "d",
        "t",
        "sk",
        "hop",
        "sens",
        "poss",
        "radi",
        "geol",
        "gener",
        "cond",
        "agre",
        "happ",
        "ug",
        "ear",
        "sing",
    ]
    endings = "e y ie ies ied ying ing ed eed ly ily edly ibility ably ibly ability ational izer ivity ency ogist iness"
    strays = notes(None).execute(
        f"select w from unnest(%s::text[]) w, {RUNTIME}.query_terms(w, 'english') q"
        f" where not starts_with(w, {RUNTIME}.term_beginning(q[1]))",
        [[root + first + last for root in roots for first in ["", *endings.split()] for last in endings.split()]],
    )
    assert strays.fetchall() == []


def test_a_chunk_without_words_holds_no_place(notes):
    assert marked(notes("café → fox"), '"café fox"') == "[café → fox]"
    places = f"select firsts from {RUNTIME}.find_any_terms('red \ufe0f fox', null, 'simple', null, true)"
    assert notes(None).execute(places).fetchone() == ([1, 2],)


def test_a_stray_accent_is_no_part_of_a_match(notes):
    assert marked(notes("in \u0301Ｃ++ too"), "c++") == "in \u0301[Ｃ++] too"


def test_a_huge_row(notes):
    db = notes("word " * 200_000 + "red fox")
    assert marked(db, '"red fox"', length=12) == "…word [red fox]"


def test_an_excerpt_that_begins_inside_a_phrase_marks_only_the_matches(notes):
    db = notes("alpha beta gamma delta epsilon zeta and red or hen or owl " + "pad " * 20)
    query = '"alpha beta gamma delta epsilon zeta" beta red hen owl'
    assert marked(db, query, length=36) == "…[zeta] and [red] or [hen] or [owl] pad pad…"


def test_a_page_expands_its_query_once_and_never_marks_by_an_old_expansion(cluster, db, url):
    db.execute("create table d (id int primary key, body text)")
    db.execute("insert into d select n, 'they run' from generate_series(1, 10) n")
    create_index(url)
    page = "select array_agg(distinct ix.snippet(id, 'runn*')) from d where id <= 10"
    expansions = "select calls from pg_stat_xact_user_functions where funcname = '_expand'"
    with psycopg.connect(cluster.url(db.info.dbname)) as reader:
        reader.execute("set track_functions = 'pl'")
        assert reader.execute(page).fetchone() == (["they run"],)
        assert reader.execute(expansions).fetchone() == (1,)
        db.execute("insert into d values (11, 'running')")
        assert reader.execute(page).fetchone() == (["they <mark>run</mark>"],)
        reader.execute("delete from d where id = 11")
        assert reader.execute(page).fetchone() == (["they run"],)


def test_the_caller_of_a_security_definer_function_learns_no_expansion(cluster, db, url):
    db.execute("create table d (id int primary key, body text); insert into d values (1, 'sea'), (2, 'secret')")
    create_index(url)
    db.execute(
        "create function shown() returns text language sql security definer as $$ select ix.snippet(1, 'se*') $$"
    )
    with psycopg.connect(cluster.url(db.info.dbname)) as other:
        assert other.execute("select shown()").fetchone() == ("<mark>sea</mark>",)
        assert other.execute("select current_setting('sqlir.marked', true)").fetchone() == (None,)
