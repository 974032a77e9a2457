import itertools
import random
import unicodedata

import psycopg
import pytest

from sqlir.compiler.runtime import RUNTIME

# Enough text beside the one under test to make sqlir.analyze take its plan for batches.
PADDING = "padding " * 1000

# fmt: off
PIECES = [
    *"  \t\n\x01\x7f\x85\xa0\u2028\u3000\u200b\u00ad\u0301\u0338\u3099\ufe0f", *".,'’-_+#\\{}\"@/½™´＋😀", "++",
    *"&:;,שָأَกั้", *"acIPS9İıßΣςÉйЁ猫東京ーｶﾞ한", "the", "Foxes", "für", "हिन्दी", "ﬁ", "\U00020bb7", "x" * 60,
]
# fmt: on


def analyze(db, texts, analyzer="english", stop_words=None):
    query = f"select * from {RUNTIME}.analyze(%s::text[], %s, %s::text[])"
    return db.execute(query, [texts, analyzer, stop_words]).fetchall()


def terms(db, text, analyzer="english", stop_words=None):
    return analyze(db, [text], analyzer, stop_words)[0][1]


def call(db, function, *arguments):
    return db.execute(f"select {RUNTIME}.{function}({', '.join(['%s'] * len(arguments))})", arguments).fetchone()[0]


def random_texts(count):
    generator = random.Random(7)
    return ["".join(generator.choices(PIECES, k=generator.randrange(12))) for _ in range(count)]


@pytest.fixture(scope="module")
def languages(module_db):
    return [
        name for (name,) in module_db.execute("select left(dictname, -5) from pg_ts_dict where dictname ~ '_stem$'")
    ]


@pytest.mark.parametrize("padding", [[], [PADDING]], ids=["short", "batch"])
def test_one_row_for_each_text(module_db, padding):
    rows = analyze(module_db, ["The red Foxes of Rome", None, "", " ?! ", "of the", "Cafés", *padding])
    assert rows[:6] == [
        (1, " red fox  rome", " red foxes  rome", 3),
        (2, "", "", 0),
        (3, "", "", 0),
        (4, "", "", 0),
        (5, " ", " ", 0),
        (6, "cafe", "cafés", 1),
    ]
    assert len(rows) == 6 + len(padding)


def test_no_texts(module_db):
    assert analyze(module_db, []) == analyze(module_db, None) == []
    assert call(module_db, "query_terms", None, "english") == call(module_db, "query_terms", "the", "english") == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("XR-9", "xr 9"),
        ("O'Neill O’Neill OʼNeill O´Neill", "o neill o neill o neill o neill"),
        ("C++ C# C, F#. (g++) C/C++11 Ｃ＋＋", "c++ c# c f# g++ c c++ 11 c++"),
        ("notepad++ x#y page#2 1++ a+b éc++", "notepad x y page 2 1 a b éc"),
        ("https://example.org/solar-storm?q=1 ann@example.org", "https example org solar storm q 1 ann example org"),
        ("getUserName HTMLParser URLs iOS naïveÉcole", "get user name html parser urls i os naïve école"),
        ("XR9 v2.4.1 1,500 x² 3d", "xr 9 v 2 4 1 1 500 x 2 3 d"),
        ("🍕👍🏽 🇩🇪🇫🇷 👩\u200d💻 © →", "🍕 👍 🇩🇪 🇫🇷 👩 💻"),
        ("น้ำ ກາ ကို", "น้ ้ํ ํา ກາ ကိ ို"),
        ("snake_case 3.14 <b x>", "snake case 3 14 b x"),
        ("má ma MÁ ma\u0301", "má ma má má"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("ЙОД и\u0306од", "йод йод"),
        ("İstanbul I\u0307stanbul i\u0307stanbul ISTANBUL", "istanbul istanbul istanbul istanbul"),
        ("ΟΔΟΣ οδος ΣΟΣ. Σ", "οδος οδος σος σ"),
        ("ＡＢＣ１ ﬁn 5㎏ Java™ 𝐁old", "abc 1 fin 5 kg java bold"),
        ("hy\u00adphen zero\u200bwidth join\u200der \ufeffbom", "hyphen zero width joiner bom"),
        ("a😀b ❤\ufe0f c \u0301d -\u0301", "a 😀 b ❤ c d"),
        ("J\u030c ǰ", "ǰ ǰ"),
        ("東京都", "東京 京都"),
        ("猫、犬。", "猫 犬"),
        ("新しいiPhone15を", "新し しい i phone 15 を"),
        ("コーヒー ｺｰﾋｰ", "コー ーヒ ヒー コー ーヒ ヒー"),
        ("ｶﾞス・人々", "ガス 人々"),
        ("한국어 " + unicodedata.normalize("NFD", "한국"), "한국 국어 한국"),
        ("葛\U000e0100飾 \U00020bb7野", "葛飾 \U00020bb7野"),
        # Assigned in Unicode 15 and 16, with normal forms that PostgreSQL 15 does not know.
        ("a\U0001e030b\U0001ccd6c", "a b c"),
    ],
)
def test_word_rules(module_db, text, expected):
    assert analyze(module_db, [text], "simple") == [(1, expected, expected, len(expected.split()))]


@pytest.mark.parametrize(
    ("analyzer", "text", "expected"),
    [
        ("english", "café cafe\u0301 CAFÉ cafe", "cafe cafe cafe cafe"),
        ("english", "résumés resumes", "resum resum"),
        ("english", "the fox's den", " fox  den"),
        ("english", "Straße STRASSE Łódź Søren Æsop Đà", "strass strass lodz soren aesop da"),
        ("english", "йод иод Άλφα हिन्दी がか", "йод иод αλφα हिन्दी がか"),
        ("english", "C++ C# C", "c++ c# c"),
        ("german", "für FÜR Häuser Haus", "  haus haus"),
        ("spanish", "informaciones información", "inform inform"),
        ("french", "l'été étés", "  "),
        ("french", "l’élève élèves", " elev elev"),
        ("russian", "И КНИГАМИ книга", " книг книг"),
        ("turkish", "KIZLAR kızlar İÇİN", "kiz kiz "),
        ("whitespace", "The XR-9,\tC++\u3000東京都\x01É\u0085e\u0301\n", "the xr-9, c++ 東京都 é é"),
    ],
)
def test_terms(module_db, analyzer, text, expected):
    assert terms(module_db, text, analyzer) == expected


def test_own_stop_words(module_db):
    assert terms(module_db, "cafe Café running runs", "english", ["CAFÉ", None, "Running"]) == "   run"
    assert terms(module_db, "má ma", "simple", ["MÁ"]) == " ma"
    assert terms(module_db, "schön schone", "german", ["Schön"]) == " schon"
    assert call(module_db, "query_terms", "a-b a", "whitespace", ["A-B"]) == ["a"]


@pytest.mark.parametrize("analyzer", ["english", "german", "turkish", "simple", "whitespace"])
def test_every_path_gives_the_same_well_formed_tokens(module_db, analyzer):
    texts = random_texts(600)
    batch = analyze(module_db, texts, analyzer, ["9"])
    singly = module_db.execute(
        f"""
        select position, terms, words, length, sqlir.query_terms(content, %(analyzer)s, array['9'])
        from unnest(%(texts)s::text[]) with ordinality source (content, position),
             {RUNTIME}.analyze(array[content], %(analyzer)s, array['9'])
        order by position
        """,
        {"texts": texts, "analyzer": analyzer},
    ).fetchall()
    assert batch == [row[:4] for row in singly]
    for _, joined_terms, joined_words, length, query_terms in singly:
        assert query_terms == joined_terms.split()
        assert length == len(query_terms)
        assert [bool(term) for term in joined_terms.split(" ")] == [bool(word) for word in joined_words.split(" ")]
        tokens = (joined_terms + joined_words).replace(" ", "")
        assert not [char for char in tokens if char.isspace() or unicodedata.category(char) == "Cc"]


@pytest.mark.parametrize("analyzer", ["english", "turkish", "whitespace"])
def test_composed_and_decomposed_text_are_alike(module_db, analyzer):
    composed, decomposed = (
        [unicodedata.normalize(form, text) for text in random_texts(600)] for form in ("NFC", "NFD")
    )
    assert analyze(module_db, composed, analyzer) == analyze(module_db, decomposed, analyzer)


def test_every_capital_is_lowered(module_db):
    capitals = [char for char in map(chr, range(0x20000)) if char.lower() != char and char != "İ"]
    known = [char for char in capitals if unicodedata.ucd_3_2_0.category(char) != "Cn"]
    expected = [unicodedata.normalize("NFC", char.lower()) for char in known]
    assert terms(module_db, " ".join(known), "whitespace").split() == expected


def test_a_batch_keeps_its_order_under_any_planner_settings(db):
    generator = random.Random(3)
    texts = [" ".join(str(generator.randrange(5000)) for _ in range(30)) for _ in range(1000)]
    expected = [(n, text, text, 30) for n, text in enumerate(texts, 1)]
    assert analyze(db, texts) == expected
    db.execute("set work_mem = 64; set enable_nestloop = off; set enable_memoize = off; set jit = off; discard plans")
    assert analyze(db, texts) == expected


def test_session_settings_change_nothing(db, module_db):
    db.execute("set standard_conforming_strings = off; set search_path = ''")
    texts = random_texts(200)
    assert analyze(db, texts, "turkish") == analyze(module_db, texts, "turkish")


def test_collation_of_the_arguments_changes_nothing(db):
    if not db.execute("select from pg_collation where collname = 'und-x-icu'").rowcount:
        pytest.skip("needs a server built with ICU")
    db.execute("create collation loose (provider = icu, locale = 'tr-u-ks-level1', deterministic = false)")
    query = f"""
        select {RUNTIME}.analyze(array[content], %(analyzer)s, array['má' collate {{0}}])::text,
               (select terms from {RUNTIME}.analyze(array[content, %(padding)s], %(analyzer)s) where n = 1),
               sqlir.query_terms(content, %(analyzer)s),
               {RUNTIME}.fold(content, %(analyzer)s), {RUNTIME}.is_cjk(content)
        from unnest(%(texts)s::text[]) source, lateral (select source collate {{0}} as content) collated
    """
    for analyzer in ("english", "german", "simple", "whitespace"):
        parameters = {"analyzer": analyzer, "texts": ["TITLE I", "má ma", *random_texts(40)], "padding": PADDING}
        loose, plain = (db.execute(query.format(name), parameters).fetchall() for name in ("loose", '"C"'))
        assert loose == plain


def test_long_words_are_hashed(module_db):
    long_word = "x" * 10_000
    texts = [long_word, long_word.upper(), long_word + "y", "é" * 10_000, "e" * 10_000, "x" * 100]
    lower, upper, other, accented, plain, longest_kept = (row[1:] for row in analyze(module_db, texts))
    assert lower == upper != other
    assert accented[0] == plain[0]
    assert all(len(term) == len(word) == 33 and length == 1 for term, word, length in (lower, other, accented))
    assert longest_kept == ("x" * 100, "x" * 100, 1)
    assert call(module_db, "query_terms", long_word, "english") == [lower[0]]
    assert terms(module_db, "x" * 101, "whitespace") == terms(module_db, "x" * 101)


def test_large_texts_are_exact(module_db):
    run = "".join(map(chr, random.Random(1).choices(range(0x4E00, 0x5000), k=350_000)))
    filler = "z" * 68
    repeated, pairs, marks = analyze(module_db, [f"Foxes, {filler} " * 70_000, run, "x" + "\u0301\u0316" * 200_000])
    assert repeated[1:] == (" ".join(["fox", filler] * 70_000), " ".join(["foxes", filler] * 70_000), 140_000)
    assert pairs[1].split(" ") == [first + second for first, second in itertools.pairwise(run)]
    assert (marks[1], marks[3]) == ("x", 1)


@pytest.mark.parametrize(
    ("analyzer", "word", "expected"),
    [
        ("english", "Running", "running"),
        ("english", "CAFE\u0301S", "cafes"),
        ("english", "Йод", "йод"),
        ("german", "Größe", "grosse"),
        ("turkish", "Iğdır", "igdir"),
        ("simple", "MÁ", "má"),
        ("simple", "ΚΟΣ", "κοσ"),
        ("whitespace", "É-1", "é-1"),
    ],
)
def test_fold(module_db, analyzer, word, expected):
    assert call(module_db, "fold", word, analyzer) == expected


def test_is_cjk(module_db):
    assert all(call(module_db, "is_cjk", term) for term in ("猫", "東京", "ヒー", "한국"))
    assert not any(call(module_db, "is_cjk", term) for term in ("", "ab", "é", "हि"))


def test_each_language_has_probes_of_its_own(module_db, languages):
    analyzers = ["simple", "whitespace", *languages]
    assert len({call(module_db, "analyzer_fingerprint", analyzer) for analyzer in analyzers}) == len(analyzers)


@pytest.mark.parametrize(
    ("analyzer", "before_18", "since_18"),
    [
        ("english", "5a91cd795893e55a", "b5813e3430808e79"),
        ("german", "4791c9a2330b5437", "4cd2282f4f4146c1"),
        ("greek", "cc3774ff3bfb9931", "f3198bfd36c643f1"),
        ("italian", "02c943a9f362795f", "6d54a884487b60d7"),
        ("romanian", "6e5306bb045a02e5", "b687e17579e205bc"),
        ("swedish", "0e20f4e0f940098b", "8a42b104a43ee965"),
        ("french", "2de6fe64187148e7", "2de6fe64187148e7"),
        ("simple", "4068873a1c28340a", "4068873a1c28340a"),
    ],
)
def test_fingerprint_moves_with_the_stemmer_alone(module_db, analyzer, before_18, since_18):
    major_version = module_db.info.server_version // 10_000
    if major_version > 18:
        pytest.skip("has the fingerprints of PostgreSQL 15 to 18 only")
    assert call(module_db, "analyzer_fingerprint", analyzer) == (since_18 if major_version == 18 else before_18)


def test_fingerprint_notices_another_stop_list(admin_url):
    with psycopg.connect(admin_url, autocommit=True) as admin:
        before = call(admin, "analyzer_fingerprint", "english")
        admin.execute("alter text search dictionary english_stem (stopwords = 'german')")
        assert call(admin, "analyzer_fingerprint", "english") != before


@pytest.mark.parametrize("analyzer", ["klingon", "English", "", None])
@pytest.mark.parametrize("use", ["analyze('{}', %s)", "query_terms('a', %s)", "analyzer_fingerprint(%s)"])
def test_unknown_analyzer(module_db, use, analyzer):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=r"unknown analyzer .*simple, whitespace, .*english"):
        module_db.execute(f"select {RUNTIME}.{use}", [analyzer])
