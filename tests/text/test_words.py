"""Words are found however people type them, in stored and in buffered rows, by every function alike."""

import itertools
import random
import re

import psycopg
import pytest
from indexing import call, create_index, found, problems, search
from work import meter

from sqlir import lifecycle
from sqlir.compiler.runtime import RUNTIME
from sqlir.database import connect
from sqlir.models import MODELS

# For each query under operator => 'and': the rows that it must find, and those that it must not.
CASES = {
    "english": {
        "AT&T": (["AT&T raises prices"], ["at home"]),
        "att": (["AT&T raises prices"], []),
        "IT-204": (["ticket IT-204"], ["ticket HR-204"]),
        "is_valid": (["call is_valid()", "call isValid()"], ["a valid ticket"]),
        "me@example.org": (["write to me@example.org"], ["write to bob@example.org"]),
        "t-shirt": (["t-shirt", "tshirt"], ["dress shirt"]),
        "opt -opt-out": (["opt-in form"], ["opt-out form"]),
        '"vitamin A"': (["vitamin A"], ["vitamin D"]),
        "vitamin-E": (["vitamin E"], ["vitamin D"]),
        '"size S"': (["size S"], ["size M"]),
        '"bank of england"': (["Bank of England"], ["bank in England"]),
        "Here We Are": (["Here We Are"], ["we won the cup"]),
        "IT": (["IT"], ["Don Quixote"]),
        "Don": (["Don Quixote"], ["IT"]),
        "Don*": (["Don Quixote", "donuts"], []),
        "+the cup": (["we won the cup"], ["a cup"]),
        "the cup": (["we won the cup", "a cup"], []),
        "dont": (["Don't Look Back", "I don’t mind"], ["Don Quixote"]),
        "don't": (["Don't Look Back", "dont stop"], ["Don Quixote"]),
        "obrien": (["O'Brien bakery", "O'Brien-Smith"], []),
        "O'Brien's": (["O'Brien bakery"], []),
        "won't": (["it won't start"], ["we won the cup"]),
        "nodejs": (["node.js", "node.js/express"], []),
        "node.js": (["nodejs", "NodeJS", "node js"], ["js node"]),
        "wifi": (["Wi-Fi", "Wi‑Fi router"], []),
        "Wi-Fi": (["wifi", "WiFi"], []),
        '"wifi router"': (["Wi‑Fi router", "wifi router"], ["router with Wi-Fi"]),
        '"Wi-Fi router"': (["Wi‑Fi router", "wifi router"], ["router with Wi-Fi"]),
        "spiderman": (["Spider-Man"], []),
        "Spider-Man": (["spiderman"], []),
        "spiderm*": (["Spider-Man", "spiderman"], []),
        "spidreman~1": (["Spider-Man", "spiderman"], []),
        "XR9": (["XR-9", "XR 9"], ["XR-8"]),
        "XR-9": (["XR9"], ["XR-8"]),
        "gateway": (["class PaymentGateway"], []),
        "user name": (["getUserName()"], []),
        "get_user_name": (["getUserName()"], []),
        "getusername": (["getUserName()", "self.get_user_name()"], []),
        '"new arraylist"~2': (["new java.util.ArrayList"], ["new old java.util.ArrayList"]),
        '"javascript engine"': (["a JavaScript engine"], ["JavaScript, an engine"]),
        "2.4.1": (["v2.4.1"], ["v2.4.7"]),
        "1500": (["1,500", "1\u202f500"], ["1.500"]),
        "1,500": (["1500"], []),
        "15": ([], ["1.5", "1,5", "1-5"]),
        "results": (["results¹"], []),
        '"connection refu"*': (["connection refused by host"], ["refused connection", "connection lost, refused"]),
        '"connection refu*"': (["connection refused by host"], ["refused connection"]),
        '"connection refu"*~1': (["connection lost, refused"], ["refused connection"]),
        '"here we a"*': (["Here We Are"], []),
        '"with wif"*': (["router with Wi-Fi"], []),
        "*ssl*": (["libssl3", "openssl", "sslmode"], ["a lasso"]),
        "*ssl": (["libssl3", "openssl"], ["sslmode"]),
        "🍕": (["lunch 🍕 today", "pizza🍕🍕"], ["ship it 🚀"]),
        "👍": (["fine 👍🏽"], []),
        "שלום": (["שָׁלוֹם לכולם"], []),
        "елка": (["ёлка"], []),
        "กาแฟ": (["ฉันชอบดื่มกาแฟทุกเช้า"], ["วันนี้ฝนตกหนักมาก"]),
        "ฝน": (["วันนี้ฝนตกหนักมาก"], ["ฉันชอบดื่มกาแฟทุกเช้า"]),
        "ກາເຟ": (["ຂ້ອຍມັກກາເຟຫຼາຍ"], []),
        "កាហ្វេ": (["ខ្ញុំចូលចិត្តកាហ្វេណាស់"], []),
        "ကော်ဖီ": (["ကျွန်တော်ကော်ဖီကြိုက်တယ်"], []),
    },
    "simple": {"שלום": (["שָׁלוֹם לכולם"], []), "كتاب": (["كِتَاب"], []), "má": (["má"], ["ma"]), "wifi": (["Wi-Fi"], [])},
    "whitespace": {"wi-fi": (["Wi-Fi"], ["wifi", "wi fi"]), "xr": ([], ["XR9"]), "*i-f*": (["Wi-Fi"], ["wifi"])},
    "spanish": {
        "educacion": (["educación física", "educar"], []),
        "informacion": (["informaciones"], []),
        "educación": (["educación física", "educacion superior"], []),
        "economia": (["economía"], []),
        '"educacion fisica"': (["educación física"], ["educacion superior"]),
        "información": (["informaciones"], []),
        "educacio*": (["educación física"], []),
        "econoima~1": (["economía"], []),
        "1500": (["1.500"], []),
    },
    "catalan": {"informacio": (["informació", "informacions"], [])},
    "french": {
        "premiere": (["première", "premier"], []),
        "creee": (["créé"], []),
        "securite": (["sécurité"], []),
        "l'élève": (["un élève", "l’élève"], []),
        "thé": (["thé"], ["te"]),
    },
    "portuguese": {
        "informacao": (["informação", "informações"], []),
        "informacoes": (["informação"], []),
        "responsavel": (["responsáveis"], []),
        '"sao paulo"': (["São Paulo"], ["Paulo"]),
    },
    "italian": {"qualita": (["qualità"], [])},
    "german": {
        "cafe": (["Café"], []),
        "reise fur kinder": (["Reise für Kinder"], []),
        "Krueger": (["Krüger"], []),
        "Krüger": (["Krueger", "Kruger"], []),
        "Muenchen": (["München"], []),
        "Muench*": (["München"], []),
        "Feuer": (["Feuer"], ["für"]),
    },
    "turkish": {"kitaplarimiz": (["kitaplarımız"], []), "kitap": (["kitaplarımız"], [])},
    "swedish": {"mojligheter": (["möjligheter"], [])},
    "russian": {"елк*": (["ёлка"], []), "елка": (["ёлка"], [])},
    "arabic": {"احم*": (["أحمد"], []), "كتا*": (["كِتَابٌ"], []), "مدرسه": (["مدرسة"], [])},
}


def fill(db, url, texts, is_built, name="ix", **options):
    """An index over the texts, with keys from 1."""
    db.execute(f"create table {name}_rows (id int generated always as identity primary key, body text)")
    if not is_built:
        create_index(url, name, f"{name}_rows", **options)
    db.execute(f"insert into {name}_rows (body) select unnest(%s::text[])", [texts])
    if is_built:
        create_index(url, name, f"{name}_rows", **options)


@pytest.mark.parametrize("analyzer", CASES)
def test_cases(db, url, analyzer):
    texts = sorted({text for rows in CASES[analyzer].values() for text in itertools.chain(*rows)})
    fill(db, url, texts, is_built=False, analyzer=analyzer)
    for state in ("buffered", "stored"):
        for query, (wanted, unwanted) in CASES[analyzer].items():
            keys = found(db, query, operator="and")
            rows = {texts[key - 1] for key in keys}
            assert rows >= set(wanted) and not rows & set(unwanted), (state, query)
            assert call(db, "count", query, operator="and") == [(len(keys),)], (state, query)
            for key in keys:
                assert "<mark>" in db.execute("select ix.snippet(%s, %s)", [key, query]).fetchone()[0], (query, key)
        lifecycle.rebuild(connect(url), "ix")
    assert problems(url) == []


@pytest.mark.parametrize("is_built", [False, True])
@pytest.mark.parametrize(
    ("analyzer", "text", "completions"),
    [
        ("russian", "ёлка", {"елк": ["ёлка"]}),
        ("arabic", "أحمد كِتَابٌ", {"احم": ["أحمد"], "كتا": ["كِتَابٌ"]}),
        ("english", "The Wi-Fi of JavaScript", {"th": [], "wi": ["wi"], "wif": ["wi-fi"], "a JavaS": ["a javascript"]}),
    ],
)
def test_suggestions(db, url, is_built, analyzer, text, completions):
    fill(db, url, [text], is_built, analyzer=analyzer)
    assert {prefix: [word for word, _ in call(db, "suggest", prefix)] for prefix in completions} == completions


def test_corrections_take_words_as_typed(db, url):
    fill(db, url, ["the postgresql JavaScript abd"], is_built=True)
    expected = {"PostgreSQL": None, "abc123": None, "teh": None, "were": None, "JavaScirpt": "javascript"}
    assert {query: call(db, "did_you_mean", query)[0][0] for query in expected} == expected


@pytest.mark.parametrize("is_built", [False, True])
def test_hidden_terms_count_nowhere(db, url, is_built):
    """An index over the words alone shows the same and scores them the same."""
    fill(db, url, ["The Wi-Fi of the getUser", "wifi is it", "of the", "AT&T user"], is_built)
    fill(db, url, ["wi fi get user", "wifi", "", "user"], is_built, "bare")
    for view in ("documents", "postings", "vocabulary", "stats"):
        shown, expected = (
            db.execute(f"select * from {name}.{view} order by 1, 2").fetchall() for name in ("ix", "bare")
        )
        assert shown == expected, view
    # `search` also reads where words stand, and whole values.
    for model in MODELS.keys() - {"bm25_rm3", "search"}:
        assert search(db, "the user fi", model) == search(db, "user fi", model, "bare"), model


@pytest.mark.parametrize("is_built", [False, True])
def test_stop_words_score_only_where_nothing_else_does(db, url, is_built):
    fill(db, url, ["the who", "the the fox", "fox", "hen"], is_built)
    # Its df is 2 of 4, and the mean length is 3/4.
    assert search(db, "the") == [(2, 0.8714), (1, 0.61)]
    assert search(db, "the OR fox") == [*search(db, "fox"), (1, 0)]
    assert search(db, '"the fox"') == search(db, "fox")[:1]
    assert [term for (term,) in db.execute("select term from ix.explain(1, 'The Who')")] == ["the", "who"]


@pytest.mark.parametrize("is_built", [False, True])
def test_rows_of_no_length_are_ranked_by_every_model(db, url, is_built):
    fill(db, url, ["AT&T", "to be or not to be", "IT"], is_built)
    for model, (query, key) in itertools.product(MODELS, {"att": 1, '"to be"': 2, "it": 3}.items()):
        for top in (None, 1):
            assert [hit for hit, _ in call(db, model, query, top=top)] == [key], (model, query)


def test_a_star_alone_is_every_row(db, url):
    fill(db, url, ["red fox", "", "the"], is_built=True)
    db.execute("insert into ix_rows (body) values (null)")
    for model in MODELS:
        assert search(db, "*", model) == [(1, 0), (2, 0), (3, 0), (4, 0)], model
    assert call(db, "count", "*") == [(4,)]
    assert found(db, "*", syntax="plain") == []


def test_a_repeated_clause_is_expanded_and_matched_once(db, url):
    fill(db, url, ["sun star", "sea", "hen"], is_built=True)
    read = """
        select cardinality(terms), qtf, coalesce(cardinality(program), 0)
        from ix._read_query(ix._start(true), %s, 'web', 'or')
    """
    assert db.execute(read, ["su* " * 2000]).fetchone() == (1, [2000], 0)
    assert db.execute(read, ["+(su* OR se*) -hen* " * 300]).fetchone() == (2, [300, 300], 6)
    assert found(db, "+(su* OR se*) -he* " * 300) == [1, 2]
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=r"begin with \* than the limit of 20"):
        found(db, " ".join(f"*{number}*" for number in range(21)))


def test_phrases_equal_a_search_of_every_way_to_read_a_row(module_db):
    rng = random.Random(5)

    def readings(compounds):
        """Each is a list of terms, with the number of words that each covers."""
        choices = [{tuple((part, 1) for part in each), (("".join(each), len(each)),)} for each in compounds]
        return (list(itertools.chain(*chosen)) for chosen in itertools.product(*choices))

    def holds(reading, phrase, slop):
        for places in itertools.combinations(range(len(reading)), len(phrase)):
            passed = sum(reading[at][1] for at in range(places[0], places[-1]) if at not in places)
            if passed <= slop and all(reading[at][0] in terms for at, terms in zip(places, phrase, strict=True)):
                return True
        return False

    terms, outcomes = ["x", "y", "xy", "yx", "xx"], set()
    for _ in range(400):
        compounds = [rng.choice([*rng.choices(terms, k=2), "x-y", "y-x", "x-x"]).split("-") for _ in range(5)]
        fixed, slop = rng.choices(terms, k=rng.randint(2, 3)), rng.choice([0, 0, 1, 2])
        endings = rng.sample(terms, 2) if rng.random() < 0.3 else []
        (has_phrase,) = module_db.execute(
            f"select {RUNTIME}.has_phrase(' ' || terms || ' ', {RUNTIME}.prepare_phrase(%s, %s))"
            f" from {RUNTIME}.encode(%s, 'simple', null)",
            [fixed + ["", *endings] * bool(endings), slop, [" ".join(map("-".join, compounds))]],
        ).fetchone()
        phrase = [[term] for term in fixed] + [endings] * bool(endings)
        assert has_phrase == any(holds(each, phrase, slop) for each in readings(compounds)), (compounds, phrase, slop)
        outcomes.add(has_phrase)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("analyzer", "text", "words", "least_slop"),
    [
        ("simple", "c++ or c# and f#", "c++ f#", 3),
        ("whitespace", r"a( [b \d* x ^$ .|?", r"a( \d* .|?", 3),
        ("simple", "get-User-Id " + "x " * 12 + "name", "get name", 14),
        ("simple", "a b-c d e f g-h x i j", "a bc d e f gh i j", 1),
        ("simple", "a x b-c-d y e-f-g-h-i j", "a bcd efghi j", 2),
        ("simple", "東京 x 大阪", "京 大", 1),
    ],
)
def test_a_phrase_of_any_terms_needs_just_its_slop(module_db, analyzer, text, words, least_slop):
    has_phrase = f"""
        select {RUNTIME}.has_phrase(' ' || terms || ' ', {RUNTIME}.prepare_phrase(%s, slop))
        from {RUNTIME}.encode(%s, %s, null), generate_series(0, 20) slop order by slop"""
    outcomes = [found for (found,) in module_db.execute(has_phrase, [words.split(), [text], analyzer])]
    assert outcomes == [slop >= least_slop for slop in range(21)]


def test_a_phrase_never_ends_in_half_of_a_pair(module_db):
    has_phrase = f"select {RUNTIME}.has_phrase(' 東京 東京 ', {RUNTIME}.prepare_phrase(array['京', '', %s], 0))"
    assert [module_db.execute(has_phrase, [ending]).fetchone() for ending in ("東", "東京")] == [(False,), (True,)]


def test_a_sloppy_phrase_walks_only_the_rows_that_nearly_have_it(cluster, db, url):
    fill(db, url, ["red " + "x " * 9 + "fox Wi-Fi"] * 50 + ["red x fox"], is_built=True)
    assert found(db, '"red fox"~3') == [51]
    with meter(cluster, db) as work:
        assert work("count", '"red fox"~3').calls["walk_for_phrase"] == 1


def test_an_endless_compound_has_only_its_words(module_db):
    (terms,) = module_db.execute(
        f"select terms from {RUNTIME}.encode(%s, 'simple', null)", [["x1-" * 50_000]]
    ).fetchone()
    assert terms.split() == re.findall("x|1", "x1" * 50_000)
