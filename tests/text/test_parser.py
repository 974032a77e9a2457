"""The query parser: examples, errors and limits, a fuzz, and random queries against set algebra."""

import functools
import json
import random
import re
from collections import Counter
from typing import NamedTuple

import psycopg
import pytest
from query_trees import FIELDS, Oracle, ScoringTerm, english_term, random_documents, random_query, render

from sqlir.compiler.runtime import RUNTIME

NAMES = [*FIELDS, "Short Note", "Größe"]

LEAVES = {
    "term": "{}",
    "phrase": '"{}"',
    "phrase_prefix": '"{}"*',
    "prefix": "{}*",
    "suffix": "*{}",
    "infix": "*{}*",
    "fuzzy": "[{}]",
    "character": "<{}>",
    "all": "*",
}


class Step(NamedTuple):
    kind: str
    arity: int
    terms: list | None
    field: int
    distance: int
    boost: float
    scores: bool
    matches: bool


@pytest.fixture
def parse(module_db):
    """Stop words come back in capitals."""

    @functools.cache
    def shown(term):
        is_stop_word = "A" <= term[:1] <= "Z"
        return module_db.execute(f"select upper({RUNTIME}.shown(%s))", [term]).fetchone()[0] if is_stop_word else term

    def parse(query, syntax="web", operator="or", analyzer="english", stop_words=None):
        arguments = [query, syntax, operator, analyzer, stop_words, NAMES]
        (program,) = module_db.execute("select to_json(sqlir.parse(%s, %s, %s, %s, %s, %s))", arguments).fetchone()
        return [Step(**step | {"terms": step["terms"] and [shown(term) for term in step["terms"]]}) for step in program]

    return parse


def evaluate(program, leaf, operator):
    """Runs a program, and checks what its evaluator may rely on. None for an empty program."""
    stack = []
    for step in program:
        assert None not in step._replace(terms=())
        if step.kind == "all":
            stack.append((step.kind, leaf(step)))
        elif step.arity == 0:
            assert step.terms[0]
            assert step.kind == "fuzzy" or step.terms[-1]
            assert (len(step.terms) > 1) == (step.kind in ("phrase", "phrase_prefix", "fuzzy"))
            assert step.scores or step.matches
            if step.matches:
                stack.append((step.kind, leaf(step)))
        else:
            assert (step.arity == 1) == (step.kind == "not")
            assert step.arity <= len(stack)
            kinds, operands = zip(*stack[-step.arity :], strict=True)
            assert step.kind == "not" or step.kind not in kinds
            stack[-step.arity :] = [(step.kind, operator(step.kind, operands))]
    assert len(stack) == (1 if program else 0)
    return stack[0][1] if stack else None


def describe(program):
    """A program in short: `and(a not(b)) | c` has c only score."""

    def leaf(step):
        text = LEAVES[step.kind].format(" ".join(term or "_" for term in step.terms or ()))
        field = f"{step.field}:" if step.field else ""
        return (
            field
            + text
            + (f"~{step.distance}" if step.distance else "")
            + (f"^{step.boost:g}" if step.boost != 1 else "")
        )

    matching = evaluate(program, leaf, lambda kind, operands: f"{kind}({' '.join(operands)})") or ""
    return " | ".join([matching, *(leaf(step) for step in program if not step.matches)])


WELL_FORMED = {
    "red": "red",
    "Red foxes": "or(red fox)",
    "red red": "or(red red)",
    "+red +fox": "and(red fox)",
    "+red fox": "red | fox",
    "red -fox hen": "and(or(red hen) not(fox))",
    "red NOT fox": "and(red not(fox))",
    "NOT fox": "not(fox)",
    "-red -fox": "and(not(red) not(fox))",
    "red OR fox AND NOT hen": "or(red and(fox not(hen)))",
    "red AND fox hen": "or(and(red fox) hen)",
    "red AND (fox AND hen)": "and(red fox hen)",
    "red AND(fox OR hen)": "and(red or(fox hen))",
    "red AND -fox": "and(red not(fox))",
    "red OR NOT fox": "or(red not(fox))",
    "red NOT NOT fox": "and(red fox)",
    "red (NOT fox)": "or(red not(fox))",
    "+red (fox AND NOT hen)": "red | fox",
    "-(+red fox)": "not(red)",
    "red and fox or hen": "or(red fox hen)",
    "red\tAND\nfox\u00a0AND\u3000hen": "and(red fox hen)",
    # Stop words
    "": "",
    " \n": "",
    "the": "THE",
    "Here We Are": "or(HERE WE ARE)",
    "the fox of the": "fox",
    "the -fox": "not(fox)",
    "the NOT fox": "and(THE not(fox))",
    "NOT the": "not(THE)",
    '"the who"': '"THE WHO"',
    '"the" fox': "or(THE fox)",
    "-(the fox)": "not(fox)",
    "title:(the who) of fox": "or(1:THE 1:WHO fox)",
    "(the of) fox": "fox",
    '""': "",
    "+the fox": "THE | fox",
    "red AND the": "and(red THE)",
    "red OR (the of) AND fox": "or(red and(or(THE OF) fox))",
    '"the fox"~2': '"THE fox"~2',
    '"the bank of the river of"': '"THE bank OF THE river OF"',
    # Phrases
    '"red foxes"~3': '"red fox"~3',
    '"red fox"~99999999999999': '"red fox"~1000000000',
    "“red fox” «blue owl» „old hen“": 'or("red fox" "blue owl" "old hen")',
    '"red AND (fox*) -hen"': '"red AND fox hen"',
    '+"red fox"+"old hen"': 'and("red fox" "old hen")',
    '"red fox"-like': 'or("red fox" like)',
    '"route 66" hen': 'or("rout 66" hen)',
    # Compounds
    "XR-9": 'or("xr 9" xr9^0.25)',
    "XR9": 'or(xr9 "xr 9"^0.25)',
    "-XR-9": 'not(or("xr 9" xr9^0.25))',
    "AT&T": 'or("AT T" att)',
    "util.ArrayList": 'or("util arraylist" "util array list"^0.125 utilarraylist^0.125)',
    '"Wi-Fi router"~1': 'or("wi fi router"~1 "wifi router"~1^0.25)',
    "1,500 1.5": 'or(1500 "1 500"^0.25 "1 5")',
    "fox's": "fox",
    "Model-S": '"model S"',
    # Punctuation
    "C++ C#": "or(c++ c#)",
    "java -C++": "and(java not(c++))",
    "red - fox": "or(red fox)",
    "--force": "forc",
    "12:30": '"12 30"',
    "fox?": "fox",
    "std::sort": 'or("std sort" stdsort^0.25)',
    "http://localhost/~fox?x=1": '"http localhost fox x 1"',
    "10~20": '"10 20"',
    # Prefixes and typos
    "Runni*": "runni*",
    "the*": "or(the* THE)",
    "CAFÉ**": "cafe*",
    "XR-9*": "or(and(xr 9*) xr9*^0.25)",
    "getUs*": "getus*",
    "state-of-the-mod*": 'or(and("state OF THE" mod*) stateofthemod*^0.25)',
    '"red foxe"* "red Foxé*"~2': 'or("red foxe"* "red foxe"*~2)',
    '"fox"*': "fox*",
    '"red *"': "red",
    "*ssl* title:*SSL^2": "or(*ssl* 1:*ssl^2)",
    "-*2.4*": "not(and(*2 4*))",
    "*": "*",
    " * ": "*",
    "fox*, hen*?": "or(fox* hen*)",
    "Foxes~1": "[foxes fox]~1",
    "foxes~2^3": "[foxes fox]~2^3",
    "foxes^3~2": "[foxes fox]~2^3",
    "foxes~0": "fox",
    "foxes~ observatory~": "or([foxes fox]~1 [observatory observatori]~2)",
    "the~1": "or([the _]~1 THE)",
    "jack-in-box~1": "or(and([jack jack]~1 IN [box box]~1) [jackinbox jackinbox]~1^0.25)",
    # Fields and boosts
    "title:red fox": "or(1:red fox)",
    'title:(red body:fox "old hen")': 'or(1:red 2:fox 1:"old hen")',
    '-title:"red fox"~1^2': 'not(1:"red fox"~1^2)',
    "title:-red": "not(1:red)",
    "title:12:30": '1:"12 30"',
    "title:AND": "1:AND",
    "TITLE:red GRÖßE:fox": "or(1:red 4:fox)",
    'short_note:red "Short Note":fox +"short note":(hen)': "3:hen | 3:red | 3:fox",
    "(red^2 fox)^1.5 hen^.5": "or(red^3 fox^1.5 hen^0.5)",
    "red^0": "red^0",
    f"(red^{'9' * 400})^{'9' * 400}": "red^1e+09",
    "((red^0.000001)^0.000001)^0.000001": "red^1e-09",
    # Chinese, Japanese and Korean
    "東京都": "or(東京 京都)",
    "title:東京都": "or(1:東京 1:京都)",
    '"東京都"': '"東京 京都"',
    "+東京都 -大阪府": 'and("東京 京都" not("大阪 阪府"))',
    "東京都 AND 大学": 'and("東京 京都" 大学)',
    "東京都*": '"東京 京都"',
    "Nokia手机": "or(nokia 手机)",
    "*東京都*": '"東京 京都"',
    "กาแฟ": '"กา าแ แฟ"',
    '猫 "犬" 鳥*': "or(<猫> <犬> <鳥>)",
}

# What `web` makes of each, and the position that `strict` names.
MALFORMED = {
    "red or": ("red", 5),
    '"red': ("red", 1),
    "(red": ("red", 1),
    "red AND": ("red", 5),
    "-": ("", 1),
    "***": ("", 1),
    ":": ("", 1),
    "OR red": ("red", 1),
    "red AND OR fox": ("or(red fox)", 9),
    "(red NOT) fox": ("or(red fox)", 6),
    "red) fox": ("or(red fox)", 4),
    "red () fox": ("or(red fox)", 5),
    "red -(fox hen": ("and(red not(or(fox hen)))", 6),
    '"red fox" "old hen': ('or("red fox" old hen)', 11),
    '12" pizza "new york"': ('or(12 pizza "new york")', 3),
    "café  +colour:red": ('"colour red" | cafe', 8),
    "title: red": ("or(titl red)", 6),
    '"short note":red fox^': ("or(3:red fox)", 21),
    "red^-1": ('"red 1"', 4),
    "red ^2": ("or(red 2)", 5),
    "**fox": ("fox", 1),
    "red * fox": ("or(red fox)", 5),
    "fox~9": ("[fox fox]~2", 4),
    "fox*~1": ("fox*", 4),
    "(red fox)*": ("or(red fox)", 10),
    '"red fox"~': ('"red fox"', 10),
    "(red fox)~2": ("or(red fox)", 10),
}


@pytest.mark.parametrize("query", WELL_FORMED, ids=lambda query: query[:40])
def test_well_formed_query(parse, query):
    assert describe(parse(query)) == WELL_FORMED[query]
    assert parse(query, "strict") == parse(query)


@pytest.mark.parametrize("query", MALFORMED)
def test_web_recovers_where_strict_names_the_position(parse, query):
    recovered, position = MALFORMED[query]
    assert describe(parse(query)) == recovered
    with pytest.raises(psycopg.errors.SyntaxError, match=f"at position {position}: "):
        parse(query, "strict")


@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        ("red fox -hen", {"operator": "and"}, "and(red fox not(hen))"),
        ("+red fox OR hen", {"operator": "and"}, "and(red or(fox hen))"),
        ("東京都 fox", {"operator": "and"}, "and(東京 京都 fox)"),
        ('-red AND "XR-9" fox* 猫', {"syntax": "plain"}, "or(red xr 9 xr9^0.25 fox <猫>)"),
        ("*", {"syntax": "plain"}, ""),
        ("t-shirt", {"syntax": "plain"}, "or(shirt tshirt^0.25)"),
        ("t-shirt", {"syntax": "plain", "operator": "and"}, "or(and(T shirt) tshirt^0.25)"),
        ("economía física", {"analyzer": "spanish"}, "or(econom economi^0.25 fisic)"),
        ("l'élève thé", {"analyzer": "french"}, "or(elev the)"),
        ("red the fox", {"syntax": "plain", "operator": "and"}, "and(red fox)"),
        ("the of", {"syntax": "plain"}, "or(THE OF)"),
        ('"The Who" +má', {"analyzer": "simple"}, 'má | "the who"'),
        ("XR-9 東京都 猫", {"analyzer": "whitespace"}, "or(xr-9 東京都 猫)"),
        ("+Irmak", {"analyzer": "turkish"}, "irmak"),
        ('"red fox hen"', {"stop_words": ["Fox"]}, '"red FOX hen"'),
        ("+fox hen", {"stop_words": ["Fox"]}, "FOX | hen"),
        ("fox hen", {"stop_words": ["Fox"]}, "hen"),
    ],
)
def test_options(parse, query, options, expected):
    assert describe(parse(query, **options)) == expected


@pytest.mark.parametrize("syntax", ["web", "strict", "plain"])
def test_null_is_an_empty_program(parse, syntax):
    assert parse(None, syntax) == []


@pytest.mark.parametrize("query", ["red", None])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"syntax": "lucene"}, "syntax is 'lucene': use 'web', 'strict', 'plain', 'forgiving' or 'typing'"),
        ({"syntax": None}, "syntax is NULL"),
        ({"operator": "AND"}, "operator is 'AND': use 'or', 'and', or a share"),
        ({"operator": "101%"}, "operator is '101%'"),
        ({"operator": None}, "operator is NULL"),
    ],
)
def test_bad_option(parse, query, options, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        parse(query, **options)


def test_strict_lists_the_fields(parse):
    with pytest.raises(psycopg.errors.SyntaxError, match='unknown field "titel": use one of title, body'):
        parse("titel:red", "strict")


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda size: "x" * size, 100_000),
        (lambda size: "x " * size, 10_000),
        (lambda size: "猫," * size, 10_000),
        (lambda size: "-(x " * size + ")" * size, 200),
    ],
    ids=["characters", "words", "CJK", "depth"],
)
def test_limit(parse, module_db, make, limit):
    assert describe(parse(make(limit)))
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=f"limit (is|of) {limit}:"):
        parse(make(limit + 1))
    assert module_db.execute(f"select {RUNTIME}.is_bare(%s, 'web', 'english')", [make(limit + 1)]).fetchone() == (
        False,
    )


@pytest.mark.parametrize("pattern", ["({}", "{})", "((({},", "({})", '"{}', "title:({}", "{}:", "+({}", "{}^9 OR"])
def test_pasted_page_keeps_every_word(parse, pattern):
    words = [str(number) for number in range(2000)]
    program = parse(" ".join(map(pattern.format, words)))
    assert describe(program)
    assert Counter(term for step in program for term in step.terms or []) == Counter(words)


FRAGMENTS = [
    *'()""+-*~^:  ,.?!\\\'\n\x01“\u00a0',
    *["red", "Fox", "the", "or", "C++", "é", "\u0301", "東", "京都", "ﷺ", "😀", "0", "2", "9" * 40, ".5"],
    *[" AND ", " OR ", " NOT ", "NOT", "title:", '"Short Note":', "~1", "^2", " +", " -", " "],
]


@pytest.mark.parametrize("analyzer", ["english", "whitespace"])
def test_web_takes_anything_and_strict_agrees_or_names_a_position(parse, analyzer):
    rng = random.Random(analyzer)
    refused = 0
    for _ in range(1500):
        query = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 14)))
        options = {"operator": rng.choice(["or", "and"]), "analyzer": analyzer}
        program = parse(query, **options)
        describe(program)
        try:
            assert parse(query, "strict", **options) == program, query
        except psycopg.errors.SyntaxError as error:
            refused += 1
            position = int(re.search(r"at position (\d+)", str(error))[1])
            assert 1 <= position <= len(query) and not query[position - 1].isspace(), query
    assert 100 < refused < 1400


@pytest.mark.parametrize(("analyzer", "term"), [("english", english_term), ("simple", str)])
@pytest.mark.parametrize("operator", ["or", "and"])
def test_random_queries_equal_set_algebra(parse, analyzer, term, operator):
    rng = random.Random(analyzer + operator)
    oracle = Oracle(random_documents(rng, 30), term)
    fields = [None, *FIELDS]

    def rows(leaf):
        if leaf.kind == "prefix":
            return oracle.rows_with_any(oracle.expand(leaf.terms[0]), fields[leaf.field])
        return oracle.rows_with_phrase(leaf.terms, leaf.distance, fields[leaf.field])

    def combine(kind, sets):
        return {"and": set.intersection, "or": set.union, "not": set(oracle.documents).difference}[kind](*sets)

    for _ in range(250):
        tree = random_query(rng)
        query = render(tree)
        program = parse(query, "web", operator, analyzer)
        assert (evaluate(program, rows, combine) or set()) == oracle.matches(tree, operator), query
        scoring = [
            ScoringTerm(term, leaf.kind == "prefix", fields[leaf.field], leaf.boost)
            for leaf in program
            if leaf.scores
            for term in leaf.terms
        ]
        assert Counter(scoring) == Counter(oracle.included_terms(tree)), query


@pytest.mark.parametrize("analyzer", ["english", "simple", "whitespace", "turkish", "german"])
def test_shortcuts_equal_the_grammar(parse, analyzer):
    """Only `web` takes them."""
    rng = random.Random(analyzer)
    words = ["red", "Foxes", "the", "Irmak", "und", "42", "hen", "x" * 150]
    for _ in range(100):
        chosen = rng.choices(words, k=rng.randint(1, 5))
        options = {"operator": rng.choice(["or", "and"]), "analyzer": analyzer, "stop_words": ["hen"]}
        for query in (" ".join(rng.choice(["", "+", "-"]) + word for word in chosen), f'"{" ".join(chosen)}"'):
            assert parse(query, "web", **options) == parse(query, "strict", **options), query


@pytest.mark.parametrize("analyzer", ["english", "simple", "whitespace", "german"])
def test_a_simple_query_resolves_as_it_would_in_full(module_db, analyzer):
    rng = random.Random(analyzer)
    words = ["red", "Foxes", "fox", "the", "or", "und", "42", "hen", "x" * 101, "mp3", "end.", "what?", "C++"]
    arguments = "%(query)s, %(syntax)s, %(operator)s, %(analyzer)s, '{hen}'"
    both = f"""
        select {RUNTIME}.resolve_simple({arguments})::text,
          {RUNTIME}.resolve({RUNTIME}.parse({arguments}, '{{body}}'), null, false)::text"""
    shapes = Counter()
    for _ in range(600):
        chosen = rng.choices(words, k=rng.randint(1, 4))
        shape = rng.choice(["{}", "+{}", '"{}"'])
        query = shape.format((" +" if shape == "+{}" else " ").join(chosen))
        options = {"syntax": rng.choice(["web", "web", "plain"]), "operator": rng.choice(["or", "and", "50%"])}
        simple, full = module_db.execute(both, options | {"query": query, "analyzer": analyzer}).fetchone()
        if simple is not None:
            shapes[shape, options["operator"]] += 1
            assert simple == full, (query, options)
    assert len(shapes) == 6
    for operator in ("or", "and"):
        everything = {"query": "*", "syntax": "web", "operator": operator, "analyzer": analyzer}
        simple, full = module_db.execute(both, everything).fetchone()
        assert simple == full


@pytest.mark.parametrize("analyzer", ["english", "whitespace"])
@pytest.mark.parametrize("syntax", ["web", "strict", "plain"])
def test_bare_query_is_its_terms_side_by_side(parse, module_db, syntax, analyzer):
    rng = random.Random(syntax + analyzer)
    bare = 0
    for _ in range(500):
        query = "".join(rng.choices([*FRAGMENTS, *["red", " Foxes", " ", " or", ", "] * 30], k=rng.randint(0, 6)))
        is_bare, terms = module_db.execute(
            f"select {RUNTIME}.is_bare(%(q)s, %(s)s, %(a)s), sqlir.query_terms(%(q)s, %(a)s, null)",
            {"q": query, "s": syntax, "a": analyzer},
        ).fetchone()
        if is_bare and terms:
            bare += 1
            expected = f"or({' '.join(terms)})" if len(terms) > 1 else "".join(terms)
            assert describe(parse(query, syntax, analyzer=analyzer)) == expected, query
    assert bare > 100


@pytest.mark.parametrize(
    ("query", "syntax", "expected"),
    [
        ("Where is Paris, Texas?", "web", True),
        ('+"any" (thing) fox*', "plain", True),
        ("Wi-Fi", "plain", False),
        ("getUser", "web", False),
        ("mp3", "web", False),
        ("red,fox", "web", False),
        ("red OR fox", "web", False),
        ("猫", "plain", False),
        (None, "web", False),
        ("red", None, False),
        ("red", "lucene", False),
    ],
)
def test_is_bare(module_db, query, syntax, expected):
    assert module_db.execute(f"select {RUNTIME}.is_bare(%s, %s, 'english')", [query, syntax]).fetchone() == (expected,)


def test_collation_of_the_arguments_changes_nothing(db):
    if not db.execute("select from pg_collation where collname = 'und-x-icu'").rowcount:
        pytest.skip("needs a server built with ICU")
    db.execute("create collation loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
    call = (
        "sqlir.parse(%(query)s::text {0}, %(syntax)s::text {0}, 'or' {0}, 'english' {0}, null, %(fields)s::text[] {0})"
    )
    both = f"select {call.format('')}::text, {call.format('collate loose')}::text"
    for query in [*WELL_FORMED, *MALFORMED]:
        for syntax in ("web", "plain"):
            default, loose = db.execute(both, {"query": query, "syntax": syntax, "fields": NAMES}).fetchone()
            assert default == loose, query


def test_benchmark_queries_are_well_formed(parse, shared):
    for line in (shared / "queries" / "sbg-queries.jsonl").read_text().splitlines():
        query = json.loads(line)["query"]
        assert parse(query, "strict") == parse(query), query
