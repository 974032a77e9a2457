"""Reads the documents and topics of test collections, in TREC's and SMART's forms."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator

from sqlir.files.file import File
from sqlir.files.names import column_name
from sqlir.files.records import Place, Reading, Record

_TAG = re.compile(r"<(/?[a-zA-Z][\w-]*+)[^<>]*+>|<!--[^<>]*+>")
_ATTRIBUTE = re.compile(r"""\s(\w+)=(["'])(.*?)\2""")
_ENTITY = re.compile(r"&#?\w+;")
_TREC_RECORD = re.compile(r"<(doc|top|topic)[\s>]", re.IGNORECASE)
_SMART_MARK = re.compile(r"^\.([A-Z])(?:\s*$|(?<=I)\s)", re.MULTILINE)
_SMART_NAMES = dict(I="id", T="title", W="text", A="authors", B="source", K="keywords", C="categories", X="citations")


def read_trec(file: File, reading: Reading) -> Iterator[Record]:
    """This is no XML: a bare & is text, and in classic topics an element ends where the next one begins."""
    # The first such tag is that of the records. Any other is an element, like a document's <TOPIC>.
    kind = next((found[1].lower() for line in file.text() if (found := _TREC_RECORD.search(line))), "doc")
    for place, text in _split(file, rf"(?i)(?=<{kind}[\s>])"):
        first, _, text = text.partition(">")
        pieces = _TAG.split(text)
        tags = [(tag or "").lower() for tag in pieces[1::2]]
        if tags.count(f"/{kind}") != 1:
            noun = "document" if kind == "doc" else "topic"
            raise place.error(f"this {noun} is not closed once: end it with one </{kind}>")
        elements = defaultdict(list, {name: [value] for name, _, value in _ATTRIBUTE.findall(first)})
        closed, element = set(tags), ""
        for tag, piece in zip(["", *tags[: tags.index(f"/{kind}")]], pieces[::2], strict=False):
            # Tags inside a closed element, such as <P>, are only markup.
            if tag == f"/{element}" or (tag and f"/{element}" not in closed):
                element = "" if tag[0] == "/" else tag
            if piece.strip():
                elements[element or "text"].append(_ENTITY.sub(lambda entity: html.unescape(entity[0]), piece.strip()))
        yield Record(place, {column_name(name): "\n".join(texts) for name, texts in elements.items()}, False)


def read_smart(file: File, reading: Reading) -> Iterator[Record]:
    for place, text in _split(file, r"(?=^\.I\s)"):
        values: dict[str, str] = {}
        _, *pieces = _SMART_MARK.split(text)
        for mark, piece in zip(pieces[::2], pieces[1::2], strict=True):
            name = _SMART_NAMES.get(mark, mark.lower())
            values[name] = f"{values.get(name, '')}\n{piece.strip()}".strip()
        yield Record(place, values, False)


def _split(file: File, start: str) -> Iterator[tuple[Place, str]]:
    """The text from each start of a record to the next."""
    place, parts, size = None, [], 0
    for number, line in enumerate(file.text(), 1):
        rest, *begun = re.split(start, line)
        parts.append(rest)
        for part in begun:
            if place:
                yield place, "".join(parts)
            place, parts, size = Place(file.name, number), [part], 0
        (place or Place(file.name, 1)).check_length(size := size + len(line))
    if place:
        yield place, "".join(parts)
