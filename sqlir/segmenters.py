"""Word segmenters for languages whose spaces do not mark words. Their output suits the `whitespace` analyzer."""

import functools
import importlib
import re
import threading
import unicodedata
from collections.abc import Collection, Iterator, Sequence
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
_TOKEN = re.compile(
    r"""(?P<operator> (?:AND|OR|NOT) (?![^\s"()]) )
      | (?P<lead> [-+]? (?: (?P<field> [^\W\d]\w{0,62} | "[^"]{1,63}" ) : (?![/:\s]) [-+]? )? )
        (?: (?P<group> \( ) | "(?P<phrase> [^"]* )" (?P<phrase_suffix> [~^*][^\s"()]* )? | (?P<text> [^\s"()]+ ) )
      | \) (?: [~^*][^\s"()]* )? | " """,
    re.VERBOSE,
)
_SUFFIX = re.compile(r"([^*~^]+)(\*+|~[0-2]?)?(\^(?:\d+(?:\.\d+)?|\.\d+))?[,.;!?。]*")
_MAX_QUERY_CHARACTERS = 100_000


class _Text(NamedTuple):
    """Typed words, and the operators that touch them."""

    lead: str  # a sign, a field or both
    text: str
    expansion: str  # * or ~
    boost: str


def segment_query(name: str | None, query: str, syntax: str = "web", fields: Collection[str] | None = None) -> str:
    """The query with its text segmented and its operators kept. With no segmenter it stays as it is.

    Given the index's `fields`, any other name before a colon is text under the web syntax.
    """
    # The database refuses an overlong query, and names the limit.
    if name is None or not query or len(query) > _MAX_QUERY_CHARACTERS:
        return query
    if syntax == "plain":
        return segment(name, query)
    segmenter = get_segmenter(name)
    pieces = _query_pieces(segmenter, query, syntax == "strict", fields)
    rewritten = []
    for before, piece, after in zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False):
        is_operand = before in ("AND", "OR", "NOT") or after in ("AND", "OR")
        rewritten.append(piece if isinstance(piece, str) else _rewrite(segmenter, piece, is_operand))
    return " ".join(filter(None, rewritten))


def query_for(index: Definition, query: str, syntax: str = "web") -> str:
    """The query as this index must get it: segmented as its text was, if it was."""
    return segment_query(index.segmenter, query, syntax, [field.name for field in index.fields])


def _query_pieces(
    segmenter: Segmenter, query: str, is_strict: bool, fields: Collection[str] | None
) -> Sequence[str | _Text]:
    known = None if is_strict or fields is None else {field.casefold().replace(" ", "_") for field in fields}
    pieces: list[str | _Text] = []
    for token in _TOKEN.finditer(query.translate(_QUOTES)):
        lead, field = token["lead"], token["field"]
        if field and known is not None and field.strip('"').casefold().replace(" ", "_") not in known:
            pieces.append(_Text("", field, "", ""))
            lead = lead[0] if lead[0] in "+-" else ""
        if token["group"]:
            pieces.append(lead + "(")
        elif token["phrase"] is not None:
            pieces.append(f'{lead}"{segment(segmenter.name, token["phrase"])}"{token["phrase_suffix"] or ""}')
        elif token["text"] is None:
            pieces.append(token[0])
        elif not _WORD.search(token["text"]):
            # The analyzer would take punctuation for a term. What is a syntax error stays, to be reported.
            if is_strict and (re.search("[*^]", token[0]) or (token[0] in "+-:" and not query[token.end() :].strip())):
                pieces.append(token[0])
        else:
            parts = _SUFFIX.fullmatch(token["text"])
            text, expansion, boost = parts.groups("") if parts else (token["text"], "", "")
            piece = _Text("" if text[0] in "+-" else lead, text, expansion, boost)
            previous = pieces[-1] if pieces and segmenter.joins_across_spaces and not piece.lead else None
            if isinstance(previous, _Text) and not (previous.expansion or previous.boost):
                piece = piece._replace(lead=previous.lead, text=f"{previous.text} {text}")
                pieces.pop()
            pieces.append(piece)
    return pieces


def _rewrite(segmenter: Segmenter, piece: _Text, is_operand: bool) -> str:
    lead, text, expansion, boost = piece
    words = segmenter.words(text)
    if not words:
        return ""
    if len(words) == 1 or segmenter.joins_across_spaces:
        return lead + " ".join(words) + expansion + boost
    # As with character pairs, text without spaces is a phrase where an operator takes it, and otherwise its words.
    if expansion:
        return f"{lead}({' AND '.join(words)}{expansion}){boost}"
    if is_operand or "+" in lead or "-" in lead:
        return f'{lead}"{" ".join(words)}"{boost}'
    return f"{lead}({' '.join(words)}){boost}" if lead or boost else " ".join(words)
