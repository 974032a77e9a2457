"""Reads topics and judgments in BEIR's and TREC's forms."""

import functools
import html
import itertools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from sqlir.errors import SqlirError
from sqlir.loading.delimited import read_delimited
from sqlir.loading.files import Place, Record, TextFile, excerpt
from sqlir.loading.json_records import read_json
from sqlir.loading.layout import QUOTED_CELL, find_layout
from sqlir.loading.values import as_text

Topics = dict[str, str]
"""Each topic's query, by its id."""
Judgments = dict[str, dict[str, int]]
"""Each topic's grades, by document id."""

TOPIC_PARTS = ("title", "desc", "narr")

# The names that each column goes by, best first. Letter case and punctuation do not count.
_TOPIC_COLUMNS = {
    "id": ("query-id", "qid", "_id", "topic-id", "num", "number", "topic"),
    "text": ("text", "query", "question", "title"),
}
_JUDGMENT_COLUMNS = {
    "topic": ("query-id", "qid", "topic", "topic-id", "query"),
    "document": ("corpus-id", "doc-id", "docno", "document-id", "document", "doc", "pid"),
    "grade": ("score", "relevance", "grade", "rel", "label"),
}
_HEAD_LINES = 30
_GRADE = re.compile(r"([-+]?[0-9]{1,9})(?:[.,]0*)?(?:[eE][-+]?0+)?")
_TOPIC_LINE = re.compile(r'([^\t]+)\t(.*)|("?(?=[\w.-]*\d)[\w.-]+"?)[:;,](.*)|(\d+) (.*)')
_TREC_TAG = re.compile(r"<(/?\w++)([^<>]*+)>")
_TREC_LABEL = re.compile(r"^(number|topic|description|narrative):\s*", re.IGNORECASE)
_TREC_SYNONYMS = {"topic": "top", "query": "title", "description": "desc", "narrative": "narr"}


def read_topics(path: str | Path, part: str = "title", encoding: str = "utf-8") -> Topics:
    """`part` is the element of a TREC topic that serves as its query."""
    if part not in TOPIC_PARTS:
        raise SqlirError(f"the topic part is {part}: it must be one of {', '.join(TOPIC_PARTS)}")
    file = TextFile(Path(path), encoding)
    if any(re.match(r"\s*<top(ics?)?[ >]", line, re.IGNORECASE) for _, line in _head(file)):
        rows = _trec_topics(file, part)
    else:
        rows = _named_rows(file, _TOPIC_COLUMNS) or _topic_lines(file)
    topics: Topics = {}
    for place, (topic, query) in rows:
        if topics.setdefault(topic, query) != query:
            raise place.error(f"the topic {excerpt(topic)} is given twice, with different text: keep one")
    if not topics:
        raise SqlirError(f"{path} holds no topics: check the file")
    return topics


def read_judgments(path: str | Path, encoding: str = "utf-8") -> Judgments:
    file = TextFile(Path(path), encoding)
    judgments: Judgments = {}
    for place, (topic, document, written) in _named_rows(file, _JUDGMENT_COLUMNS) or _judgment_lines(file):
        if not (grade := _GRADE.fullmatch(written)):
            raise place.error(f"the grade is {excerpt(written)}: it must be a whole number, with 0 for not relevant")
        if judgments.setdefault(topic, {}).setdefault(document, int(grade[1])) != int(grade[1]):
            raise place.error(f"the document {excerpt(document)} has two grades for topic {excerpt(topic)}: keep one")
    if not judgments:
        raise SqlirError(f"{path} holds no judgments: check the file")
    return judgments


def with_judged_ids(topics: Topics, judgments: Judgments) -> Topics:
    """The topics, numbered as the judgments write them: TREC's topic 051 is 51 in its qrels."""
    unmatched = {topic.lstrip("0"): topic for topic in judgments if topic.isdigit() and topic not in topics}
    return {
        topic if topic in judgments else unmatched.pop(topic.lstrip("0"), topic): query
        for topic, query in topics.items()
    }


_Rows = Iterator[tuple[Place, list[str]]]


def _head(file: TextFile) -> list[tuple[Place, str]]:
    return list(itertools.islice(_lines(file), _HEAD_LINES))


def _lines(file: TextFile) -> Iterator[tuple[Place, str]]:
    """Without empty rows and comments."""
    stripped = ((place, line.strip()) for place, line in file.lines())
    return ((place, line) for place, line in stripped if line.strip(",;") and not line.startswith("# "))


def _named_rows(file: TextFile, columns: Mapping[str, tuple[str, ...]]) -> _Rows | None:
    """The rows of JSON, or of a table whose header names the columns. None for any other file."""
    head = _head(file)
    if file.suffix in (".json", ".jsonl") or (head and head[0][1][0] in "{["):
        return (_pick(record, columns) for record in read_json(file))
    for place, line in head:
        names = {_bare(name) for name in re.split(r"[\t,;|]", line)}
        if all(names.intersection(map(_bare, spellings)) for spellings in columns.values()):
            return (_pick(record, columns) for record in read_delimited(file, find_layout(file, None, place.line)))
    return None


@functools.lru_cache(maxsize=256)
def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _pick(record: Record, columns: Mapping[str, tuple[str, ...]]) -> tuple[Place, list[str]]:
    values = {_bare(name): value for name, value in record.values.items()}
    cells = []
    for role, spellings in columns.items():
        value = next((values[name] for name in map(_bare, spellings) if name in values), None)
        if value is None or isinstance(value, list | dict) or not (cell := as_text(value).strip()):
            raise record.place.error(f"the {role} is missing: give it in a column named {' or '.join(spellings[:3])}")
        cells.append(cell)
    return record.place, cells


def _topic_lines(file: TextFile) -> _Rows:
    for place, line in _lines(file):
        if not (parts := _TOPIC_LINE.fullmatch(line)):
            raise place.error(
                f"{excerpt(line)} is no topic: write an id, a tab and the query, or use BEIR's or TREC's form"
            )
        yield place, [_unquoted(part.strip()) for part in parts.groups() if part is not None]


def _unquoted(cell: str) -> str:
    """A spreadsheet's quotes. A query that is just one phrase loses them too, which a plain query does not notice."""
    return cell[1:-1].replace('""', '"') if QUOTED_CELL.fullmatch(cell) else cell


def _judgment_lines(file: TextFile) -> _Rows:
    """TREC's four columns, or three without the iteration."""
    width = None
    for place, line in _lines(file):
        cells = [_unquoted(cell) for cell in line.split()]
        if len(cells) not in (3, 4) or cells[0].endswith((",", ";")):
            cells = [_unquoted(cell.strip()) for cell in re.split("\t" if "\t" in line else "[,;]", line.rstrip(",;"))]
        if width is None and len(cells) > 2 and _bare(cells[-1]) in _JUDGMENT_COLUMNS["grade"]:
            continue
        if len(cells) not in ((width,) if width else (3, 4)):
            raise place.error(f"{excerpt(line)} is no judgment: write `TOPIC 0 DOCUMENT GRADE` on every line")
        width = len(cells)
        yield place, [cells[0], *cells[-2:]]


def _trec_topics(file: TextFile, part: str) -> _Rows:
    """The classic form leaves most tags unclosed, so it is no XML. The later one is, and reads the same way."""
    start, element = None, ""
    elements: dict[str, list[str]] = {}
    for place, line in file.lines():
        pieces = _TREC_TAG.split(line)
        elements.setdefault(element, []).append(pieces[0])
        for tag, attributes, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            name = tag.lower().removeprefix("/")
            element = ("/" if tag[0] == "/" else "") + _TREC_SYNONYMS.get(name, name)
            if element == "top":
                if start:
                    raise start.error("this topic is not closed: end it with </top>")
                start, elements = place, {"num": re.findall(r"""\bnumber=["']([^"']*)""", attributes)}
            elif element == "/top" and start:
                yield start, [_trec_text(start, elements, name) for name in ("num", part)]
                start = None
            elements.setdefault(element, []).append(text)
    if start:
        raise start.error("this topic is not closed: end it with </top>")


def _trec_text(start: Place, elements: dict[str, list[str]], name: str) -> str:
    text = _TREC_LABEL.sub("", " ".join(html.unescape("".join(elements.get(name, []))).split()))
    if not text:
        raise start.error(f"this topic has no <{name}>: add one, or choose another element with --topic-part")
    return text
