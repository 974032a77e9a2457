"""Segmented text and queries. The real segmenters are large, and their tests run where the extras are installed."""

import json
import random
import re
import sys

import psycopg
import pytest

from sqlir import segmenters
from sqlir.errors import SqlirError
from sqlir.evaluation import evaluate
from sqlir.segmenters import Segmenter, Word, get_segmenter, segment, segment_query


class Camel(Segmenter):
    """A language without spaces: RedFoxruns is red and foxruns. Words of three letters are nouns."""

    name = "camel"
    joins_across_spaces = False

    def _tagged_words(self, sentence):
        return (Word(word.lower(), len(word) == 3) for word in re.findall(r"[A-Z][a-z]*|[a-z]+|\d+", sentence))


@pytest.fixture(autouse=True)
def _camel(monkeypatch):
    monkeypatch.setitem(segmenters.SEGMENTERS, "camel", Camel)


@pytest.fixture
def japanese():
    pytest.importorskip("sudachidict_core", reason="needs the extra sqlir-pg[japanese]")


@pytest.fixture
def vietnamese():
    pytest.importorskip("underthesea", reason="needs the extra sqlir-pg[vietnamese]")


def parsed(db, query, syntax="web"):
    return db.execute("select sqlir.parse(%s, %s, 'or', 'whitespace', null, '{title}')", [query, syntax]).fetchone()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("RedFox, Hen?", "red fox hen"),
        ("+RedFox -OldHen", '+"red fox" -"old hen"'),
        ("RedFox AND (Hen OR NOT OldOwl)^2", '"red fox" AND (hen OR NOT "old owl")^2'),
        ("title:RedFox^1.5", "title:(red fox)^1.5"),
        ("-Title:(RedFox)", "-title:(red fox)"),
        ('title:“RedFox Den”~2 "Hen"', 'title:"red fox den"~2 hen'),
        ("RedFo* Hen~1", "(red AND fo*) hen~1"),
        ("Note:RedFox 12:30", "note red fox 12 30"),
        ('"RedFox', "red fox"),
        ("--Force - Fox", "force fox"),
        ("-Hen RedFox title:OldOwl", "-hen red fox title:(old owl)"),
        ('-"Title":RedFox', '-title:"red fox"'),
    ],
)
def test_operators_survive(module_db, typed, meant):
    assert parsed(module_db, segment_query("camel", typed, "web", ["title"])) == parsed(module_db, meant)


def test_a_query_of_segmented_words_keeps_its_meaning(module_db):
    dice = random.Random(6)
    operands = ["fox", "+hen", "-owl", "title:fox", '"red fox"~2', "re*", "fox~1", "hen^2", "NOT den", "-title:(a b)^3"]

    def query(depth):
        if not depth or dice.random() < 0.3:
            return dice.choice(operands)
        return dice.choice(["{} {}", "{} AND {}", "({} OR {})", "-({} {})"]).format(query(depth - 1), query(depth - 1))

    for typed in (query(3) for _ in range(200)):
        assert parsed(module_db, segment_query("camel", typed, "strict"), "strict") == parsed(
            module_db, typed, "strict"
        )


@pytest.mark.parametrize("typed", ['"RedFox', "(RedFox", "RedFox AND", "colour:RedFox", "***", "RedFox -"])
def test_strict_syntax_still_finds_mistakes(module_db, typed):
    with pytest.raises(psycopg.errors.SyntaxError):
        parsed(module_db, segment_query("camel", typed, "strict", ["title"]), "strict")


@pytest.mark.parametrize(
    ("typed", "sent"),
    [("*", "*"), ("*Fox*", "*fox*"), ("*RedFo*", "(*red AND fo*)"), ('"RedFo*" "OldHe"*', '"red fo*" "old he"*')],
)
def test_wildcards_stay_at_the_ends_of_their_text(typed, sent):
    assert segment_query("camel", typed, "web", ["title"]) == sent


def test_plain_syntax_and_no_segmenter():
    assert segment_query("camel", '-RedFox "Hen"', "plain") == "red fox hen"
    assert segment_query(None, "-RedFox") == "-RedFox"


def test_a_segmented_table(cli, db, engine, tmp_path):
    rows = [{"text": "RedFoxRuns", "tags": ["OldHen"]}, {"text": "BlueOwl"}]
    (tmp_path / "t.json").write_text(json.dumps(rows))
    assert cli("load", "ix", tmp_path / "t.json", "--segmenter", "camel", "--nouns").exit_code == 0
    assert db.execute("select text, text_words, text_nouns, tags_words from ix order by id").fetchall() == [
        ("RedFoxRuns", "red fox runs", "red fox", ["old hen"]),
        ("BlueOwl", "blue owl", "owl", None),
    ]
    assert db.execute("select id from ix.bm25('text:runs')").fetchall() == [(1,)]
    assert {term for (term,) in db.execute("select term from ix_nouns.vocabulary")} == {
        "red",
        "fox",
        "old",
        "hen",
        "owl",
    }
    assert evaluate(engine, "ix", {"q": "OwlSings"}, {"q": {"2": 1}})["bm25"]["MAP"].mean == 1

    for write in ("update ix set text = 'Kite' where id = 2", "insert into ix (text) values ('Kite')"):
        with pytest.raises(psycopg.errors.CheckViolation, match="text was written without text_"):
            db.execute(write)
    db.execute("update ix set text = 'Kite', text_words = 'kite', text_nouns = '' where id = 2")
    assert db.execute("select id from ix.bm25('kite')").fetchall() == [(2,)]


def test_a_segmented_load_installs_sqlir(cli, empty_url, tmp_path):
    (tmp_path / "t.txt").write_text("RedFox")
    assert cli("load", "ix", tmp_path / "t.txt", "--segmenter", "camel", "--url", empty_url).exit_code == 0
    assert [hit["id"] for hit in json.loads(cli("search", "ix", "OldFox", "--json", "--url", empty_url).stdout)] == [1]
    assert "<mark>" in cli("snippet", "ix", 1, "OldFox", "--url", empty_url).stdout


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sudachipy", None)
    with pytest.raises(SqlirError, match=r"sqlir-pg\[japanese\]"):
        segmenters.Japanese()
    with pytest.raises(SqlirError, match="there is no segmenter thai: use japanese or"):
        get_segmenter("thai")


def test_japanese(japanese):
    text = "国家公務員が３人、ｶﾒﾗとC++の本を持って砂丘を歩いた。"
    assert segment("japanese", text) == "国家 公務員 が 3 人 カメラ と c++ の 本 を 持つ て 砂丘 を 歩く た"
    assert segment("japanese", text, nouns=True) == "国家 公務員 カメラ c++ 本 砂丘"
    assert segment_query("japanese", "砂丘を歩いた -京都の寺") == '砂丘 を 歩く た -"京都 の 寺"'


def test_japanese_text_longer_than_sudachi_takes(japanese):
    assert segment("japanese", "砂丘の" * 20_000).count("砂丘") > 19_900
    assert segment("japanese", "砂丘の本、" * 20_000).count("砂丘") == 20_000


def test_vietnamese(vietnamese):
    text = "Sinh viên Hà Nội học C# và thích bánh mì."
    assert segment("vietnamese", text) == "sinh_viên hà_nội học c# và thích bánh_mì"
    assert segment("vietnamese", text.upper()) == segment("vietnamese", text)
    assert segment("vietnamese", text, nouns=True).split()[:2] == ["sinh_viên", "hà_nội"]
    assert "thích" not in segment("vietnamese", text, nouns=True)
    assert segment_query("vietnamese", "sinh viên AND đại học^2 -hà nội") == "sinh_viên AND đại_học^2 -hà_nội"
    assert segment_query("vietnamese", "đại họ* sinh viên") == "đại họ* sinh_viên"
