"""Word segmenters for languages whose spaces do not mark words. Their output suits the `whitespace` analyzer."""

import functools
import importlib
import re
import threading
import unicodedata
from collections.abc import Collection, Iterator
from typing import Any, ClassVar, NamedTuple

from sqlir.definition import Definition
from sqlir.errors import SqlirError

# C++ and C#, or letters and digits. Nothing in a word can be read as an operator.
_SIGNED_LETTER = r"(?<![a-zA-Z0-9])[a-zA-Z](?:\+\+|#(?![a-zA-Z]))"
_WORD = re.compile(rf"{_SIGNED_LETTER}|[^\W_]+(?:(?<=\d)[.,]\d+)*")

# Sudachi refuses long input, and underthesea's time grows with its square, so both get a sentence at a time.
_SENTENCE = re.compile(r".{1,1000}?(?:[。!?]|\.(?=\s)|$)|.{1,1000}[\s、,]|.{1,1000}", re.MULTILINE)


class Word(NamedTuple):
    form: str
    """The base form, in lower case, without spaces."""
    is_noun: bool


class Segmenter:
    name: ClassVar[str]
    joins_across_spaces: ClassVar[bool]

    def words(self, text: str) -> list[str]:
        return [form for sentence in _sentences(text) for form in self._words(sentence)]

    def tagged_words(self, text: str) -> list[Word]:
        """The same words, with the nouns marked."""
        return [word for sentence in _sentences(text) for word in self._tagged_words(sentence)]

    def _words(self, sentence: str) -> Iterator[str]:
        return (word.form for word in self._tagged_words(sentence))

    def _tagged_words(self, sentence: str) -> Iterator[Word]:
        raise NotImplementedError

    def _import(self, module: str) -> Any:
        try:
            return importlib.import_module(module)
        except ImportError:
            raise SqlirError(
                f"the {self.name} segmenter needs {module}: run pip install 'sqlir-pg[{self.name}]'"
            ) from None


class Japanese(Segmenter):
    """SudachiPy's dictionary forms, in its middle unit: 国家公務員 is 国家 and 公務員."""

    name = "japanese"
    joins_across_spaces = False

    def __init__(self) -> None:
        sudachi = self._import("sudachipy")
        self._import("sudachidict_core")
        self._tokenizer = sudachi.Dictionary(dict="core").tokenizer(mode="B")
        self._lock = threading.Lock()  # A tokenizer raises when two threads use it.

    def _tagged_words(self, sentence: str) -> Iterator[Word]:
        for position, piece in enumerate(re.split(f"({_SIGNED_LETTER})", sentence)):
            if position % 2:
                yield Word(piece.lower(), True)
                continue
            with self._lock:
                morphemes = [
                    (m.surface(), m.dictionary_form(), m.part_of_speech()) for m in self._tokenizer.tokenize(piece)
                ]
            for surface, base, (category, subcategory, *_) in morphemes:
                is_noun = category == "名詞" and subcategory != "数詞"
                # The dictionary would spell some signs and Latin words in kana.
                written = surface if surface.isascii() or not _WORD.search(surface) else base
                yield from (Word(form, is_noun) for form in _WORD.findall(written.lower()))


class Vietnamese(Segmenter):
    """underthesea's words, with _ between their syllables: sinh viên is sinh_viên."""

    name = "vietnamese"
    joins_across_spaces = True

    def __init__(self) -> None:
        self._library = self._import("underthesea")

    def _words(self, sentence: str) -> Iterator[str]:
        for word in self._library.word_tokenize(self._prepared(sentence)):
            yield from self._forms(word)

    def _tagged_words(self, sentence: str) -> Iterator[Word]:
        for word, tag in self._library.pos_tag(self._prepared(sentence)):
            yield from (Word(form, tag in ("N", "Np", "Ny")) for form in self._forms(word))

    @staticmethod
    def _prepared(sentence: str) -> str:
        """In lower case, so that a query gives the same words however it is typed.

        The signs of C++ and C# travel as full-width letters, which no normalised text holds.
        """
        return re.sub(_SIGNED_LETTER, lambda name: name[0].replace("++", "ｐ").replace("#", "ｓ"), sentence.lower())

    @staticmethod
    def _forms(word: str) -> list[str]:
        syllables = [part.replace("ｐ", "++").replace("ｓ", "#") for part in _WORD.findall(word)]
        return ["_".join(syllables)] if syllables and word.replace(" ", "").isalpha() else syllables


SEGMENTERS: dict[str, type[Segmenter]] = {kind.name: kind for kind in (Japanese, Vietnamese)}


@functools.cache
def get_segmenter(name: str) -> Segmenter:
    if name not in SEGMENTERS:
        raise SqlirError(f"there is no segmenter {name}: use {' or '.join(SEGMENTERS)}")
    return SEGMENTERS[name]()


def segment(name: str, text: str, *, nouns: bool = False) -> str:
    """The text's words, or only its nouns, with spaces between them: what a loaded table holds beside the text."""
    segmenter = get_segmenter(name)
    if nouns:
        return " ".join(word.form for word in segmenter.tagged_words(text) if word.is_noun)
    return " ".join(segmenter.words(text))


def _sentences(text: str) -> Iterator[str]:
    return (sentence[0] for sentence in _SENTENCE.finditer(unicodedata.normalize("NFKC", text)))


_QUOTES = str.maketrans(dict.fromkeys("“”„‟«»＂", '"'))
_PHRASE = re.compile(r'"([^"]*)"')
_WILDCARD = re.compile(r"(\*|~\d?)[,.;!?。]*$")
_MAX_QUERY_CHARACTERS = 100_000

# What is no text in a query. The database parses it; here it is only copied.
_SYNTAX = r"""
    (?<![^ "()]) (?:AND|OR|NOT) (?![^ "()])
  | (?<![^ (:]) [-+] (?=[\w"(*])
  | (?<![^ (+-]) (?:{fields}) : (?=[-+*]?[\w"(])
  | "[^"]*" | ["()]
  | (?<=[")]) [*~]\d*
  | (?<=\S) \^[\d.]+
"""
_ANY_FIELD = r'[^\W\d]\w{0,62} | "[^"]{1,63}"'
_MISTAKES = r"| (?<![^ ]) [*^]+ (?![^ ]) | [-+:]$"  # They are kept for the strict syntax to report.


def segment_query(name: str | None, query: str, syntax: str = "web", fields: Collection[str] | None = None) -> str:
    """The query with its text segmented and its operators kept. With no segmenter it stays as it is.

    Given the index's `fields`, any other name before a colon is text, unless the syntax is strict.
    """
    # The database refuses an overlong query, and names the limit.
    if name is None or not query or len(query) > _MAX_QUERY_CHARACTERS or query.strip() == "*":
        return query
    if syntax == "plain":
        return segment(name, query)
    segmenter = get_segmenter(name)
    pattern = _syntax_pattern(fields, syntax == "strict", segmenter.joins_across_spaces)
    pieces = ["", *pattern.split(" ".join(query.translate(_QUOTES).split())), ""]
    return "".join(
        _segment_text(segmenter, piece, pieces[n - 1], pieces[n + 1])
        if n % 2
        else _PHRASE.sub(lambda phrase: f'"{" ".join(_typed_words(segmenter, phrase[1]))}"', piece)
        for n, piece in enumerate(pieces)
    )


def query_for(index: Definition, query: str, syntax: str = "web") -> str:
    """The query as this index must get it: segmented as its text was, if it was."""
    return segment_query(index.segmenter, query, syntax, [field.name for field in index.fields])


def _syntax_pattern(fields: Collection[str] | None, is_strict: bool, spaces_are_text: bool) -> re.Pattern[str]:
    """Captures each run of syntax, with the spaces around it."""
    if is_strict or fields is None:
        names = _ANY_FIELD
    else:
        spellings = "|".join("[ _]".join(map(re.escape, re.split("[ _]", field))) for field in fields)
        names = f'(?i: {spellings} | "(?:{spellings})" )'
    syntax = _SYNTAX.format(fields=names) + (_MISTAKES if is_strict else "")
    return re.compile(f"((?: [ ]? (?:{syntax}) [ ]? {'' if spaces_are_text else '| [ ]'} )+)", re.VERBOSE)


def _typed_words(segmenter: Segmenter, text: str) -> list[str]:
    """The text's words. A * or ~ at either end of it stays there."""
    words = segmenter.words(text if (ending := _WILDCARD.search(text)) is None else text[: ending.start()])
    if words:
        words[0] = "*" * text.startswith("*") + words[0]
        words[-1] += ending[1] if ending else ""
    return words


def _segment_text(segmenter: Segmenter, text: str, before: str, after: str) -> str:
    """What was typed as one operand stays one. `before` and `after` are the syntax beside the text."""
    if segmenter.joins_across_spaces:
        runs = re.split(r"(?<=[*~]) |(?<=~\d) | (?=\*)", text)
        return " ".join(word for run in runs for word in _typed_words(segmenter, run))
    words = _typed_words(segmenter, text)
    joined = " ".join(words)
    if len(words) < 2:
        return joined
    if "*" in joined or "~" in joined:
        return f"({' AND '.join(words)})"
    # As with character pairs, text without spaces is a phrase where an operator takes it, and otherwise its words.
    if re.search(r"(AND |OR |NOT |[-+](\w+:|\"[^\"]+\":)?)$", before[-100:]) or re.match(
        r"(\^[\d.]+)? (AND|OR)", after
    ):
        return f'"{joined}"'
    return f"({joined})" if before.endswith(":") or after.startswith("^") else joined
