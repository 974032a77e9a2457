"""Random queries as trees, their text, and what they mean by set algebra. Shares no code with the parser.

    rng = random.Random(1)
    oracle = Oracle(random_documents(rng, 40))
    tree = random_query(rng)
    render(tree), oracle.matches(tree, "or"), oracle.scoring_terms(tree)

A document is a mapping from a field's name to its words. The default vocabulary suits the `english` analyzer with
`Oracle(..., term=english_term)`, the default, and `simple` with `term=str`.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

FIELDS = ("title", "body")
WORDS = ("red", "reed", "fox", "foxes", "fog", "hen", "owl", "running", "run", "the", "of")


def english_term(word):
    """The term of one of WORDS, or of a prefix of one; a stop word's is in capitals."""
    return word.upper() if word in ("the", "of", "t", "he") else {"foxes": "fox", "running": "run"}.get(word, word)


@dataclass(frozen=True, kw_only=True)
class Operand:
    field: str | None = None
    boost: float = 1


@dataclass(frozen=True)
class Word(Operand):
    word: str


@dataclass(frozen=True)
class Prefix(Operand):
    start: str


@dataclass(frozen=True)
class Phrase(Operand):
    words: tuple
    slop: int = 0


@dataclass(frozen=True)
class Group(Operand):
    """Clauses side by side: the whole query, or what stands in parentheses."""

    clauses: tuple


@dataclass(frozen=True)
class Signed:
    sign: str  # "+", "-" or "NOT "
    operand: object


@dataclass(frozen=True)
class Joined:
    operator: str  # "AND" or "OR"
    operands: tuple


class ScoringTerm(NamedTuple):
    """One occurrence of a term in a query, or of a prefix, which scores as one term."""

    text: str
    is_prefix: bool
    field: str | None
    boost: float


def random_documents(rng, count, words=WORDS, fields=FIELDS):
    """Keys count from 1. Some fields and rows are empty."""
    return {key: {field: rng.choices(words, k=rng.randint(0, 5)) for field in fields} for key in range(1, count + 1)}


def random_query(rng, words=WORDS, fields=FIELDS, depth=2):
    def operand(depth):
        around = {
            "field": rng.choice(fields) if rng.random() < 0.2 else None,
            "boost": rng.choice([0.5, 2, 3]) if rng.random() < 0.2 else 1,
        }
        roll = rng.random()
        if roll < 0.25 and depth > 0:
            return Group(clauses(depth - 1), **around)
        if roll < 0.7:
            return Word(rng.choice(words), **around)
        if roll < 0.8:
            word = rng.choice(words)
            return Prefix(word[: rng.randint(1, len(word))], **around)
        return Phrase(tuple(rng.choices(words, k=rng.randint(1, 3))), rng.choice([0, 0, 1, 3]), **around)

    def signed(depth):
        roll = rng.random()
        if roll < 0.05:
            return Signed("NOT ", signed(depth))
        return Signed(rng.choice(["+", "+", "-", "NOT "]), operand(depth)) if roll < 0.35 else operand(depth)

    def joined(operator, make):
        return make() if rng.random() < 0.8 else Joined(operator, tuple(make() for _ in range(rng.randint(2, 3))))

    def clauses(depth):
        return tuple(joined("OR", lambda: joined("AND", lambda: signed(depth))) for _ in range(rng.randint(1, 3)))

    return Group(clauses(depth))


def render(query):
    return " ".join(map(_render, query.clauses))


def _render(node):
    match node:
        case Signed(sign, operand):
            return sign + _render(operand)
        case Joined(operator, operands):
            return f" {operator} ".join(map(_render, operands))
        case Word(word):
            text = word
        case Prefix(start):
            text = f"{start}*"
        case Phrase(words, slop):
            text = f'"{" ".join(words)}"' + (f"~{slop}" if slop else "")
        case Group():
            text = f"({render(node)})"
    return (f"{node.field}:" if node.field else "") + text + (f"^{node.boost}" if node.boost != 1 else "")


class Oracle:
    def __init__(self, documents, term=english_term):
        self.documents = documents
        self.term = term

    def matches(self, query, operator="or"):
        """The keys of the matching rows."""
        return self._rows(self._without_stop_words(query, is_bare=False), None, operator)

    def included_terms(self, query):
        """Every term that is neither dropped nor excluded, as often as the query has it."""
        return list(self._scoring_terms(self._without_stop_words(query, is_bare=False), None, 1, excluded=False))

    def scoring_terms(self, query):
        """Stop words score only where nothing else does."""
        terms = self.included_terms(query)
        others = [each for each in terms if (self.expand(each.text) if each.is_prefix else not each.text.isupper())]
        return others or terms

    def tf(self, key, scoring_term):
        """A prefix counts the terms of all words, anywhere in the documents, that begin so."""
        terms = self.expand(scoring_term.text) if scoring_term.is_prefix else {scoring_term.text}
        return sum(term in terms for field in self._fields(key, scoring_term.field) for term in field)

    def expand(self, prefix):
        words = {word for document in self.documents.values() for words in document.values() for word in words}
        return {self.term(word) for word in words if word.startswith(prefix) and not self.term(word).isupper()}

    def rows_with_any(self, terms, field):
        return {key for key in self.documents if any(terms.intersection(text) for text in self._fields(key, field))}

    def rows_with_phrase(self, terms, slop, field):
        """Up to `slop` more words, in all, may stand between."""
        wanted = list(enumerate(terms))

        def continues(text, wanted, least_shift, greatest_shift):
            if not wanted:
                return True
            (place, term), *rest = wanted
            return any(
                found == term
                and least_shift <= at - place <= greatest_shift
                and continues(text, rest, at - place, greatest_shift)
                for at, found in enumerate(text)
            )

        def holds(text):
            place, term = wanted[0]
            return any(
                found == term and continues(text, wanted[1:], at - place, at - place + slop)
                for at, found in enumerate(text)
            )

        return {key for key in self.documents if any(map(holds, self._fields(key, field)))}

    def _fields(self, key, field):
        return [list(map(self.term, words)) for name, words in self.documents[key].items() if field in (None, name)]

    def _stop_terms(self, word):
        return {self.term(word)} if self.term(word).isupper() else set()

    def _without_stop_words(self, node, is_bare):
        """A bare stop word goes, unless it is in a group that is not bare and has nothing else."""
        is_bare = is_bare and getattr(node, "field", None) is None
        match node:
            case Word(word):
                return None if is_bare and self._stop_terms(word) else node
            case Signed(sign, operand):
                return Signed(sign, self._without_stop_words(operand, is_bare=False))
            case Joined(operator, operands):
                return Joined(operator, tuple(self._without_stop_words(each, is_bare=False) for each in operands))
            case Group(clauses):
                following = [*map(_render, clauses[1:]), ""]
                kept = (
                    self._without_stop_words(clause, is_bare=not after.startswith("NOT "))
                    for clause, after in zip(clauses, following, strict=True)
                )
                clauses = tuple(filter(None, kept))
                return replace(node, clauses=clauses) if clauses else None if is_bare else node
        return node

    def _rows(self, node, field, operator):
        everything = set(self.documents)
        if isinstance(node, Operand):
            field = node.field or field
        match node:
            case Word(word):
                return self.rows_with_any({self.term(word)}, field)
            case Prefix(start):
                return self.rows_with_any(self.expand(start) | self._stop_terms(start), field)
            case Phrase(words, slop):
                return self.rows_with_phrase(list(map(self.term, words)), slop, field)
            case Signed(sign, operand):
                rows = self._rows(operand, field, operator)
                return rows if sign == "+" else everything - rows
            case Joined(joiner, operands):
                combine = set.intersection if joiner == "AND" else set.union
                return combine(*(self._rows(operand, field, operator) for operand in operands))
            case Group(clauses):
                signed = [clause for clause in clauses if isinstance(clause, Signed)]
                others = [self._rows(clause, field, operator) for clause in clauses if not isinstance(clause, Signed)]
                rows = everything.intersection(*(self._rows(clause, field, operator) for clause in signed))
                if operator == "and":
                    return rows.intersection(*others)
                if others and not any(clause.sign == "+" for clause in signed):
                    return rows & set.union(*others)
                return rows

    def _scoring_terms(self, node, field, boost, excluded):
        if isinstance(node, Operand):
            field, boost = node.field or field, boost * node.boost
        match node:
            case Signed(sign, operand):
                yield from self._scoring_terms(operand, field, boost, excluded != (sign != "+"))
            case Joined(operands=children) | Group(clauses=children):
                for child in children:
                    yield from self._scoring_terms(child, field, boost, excluded)
            case Prefix(start) if not excluded:
                yield ScoringTerm(start, True, field, boost)
                yield from (ScoringTerm(term, False, field, boost) for term in self._stop_terms(start))
            case Word() | Phrase() if not excluded:
                words = node.words if isinstance(node, Phrase) else [node.word]
                yield from (ScoringTerm(term, False, field, boost) for term in map(self.term, words))
