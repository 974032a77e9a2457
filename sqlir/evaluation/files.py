"""Reads topics and judgments in BEIR's, TREC's and SMART's forms, and from tables."""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from sqlir.errors import SqlirError
from sqlir.evaluation.topics import Judgments, Topics
from sqlir.files.delimited import QUOTED_CELL
from sqlir.files.file import File, locate
from sqlir.files.formats import READERS, format_of
from sqlir.files.records import FileOptions, Place, Reading, Record, excerpt
from sqlir.files.values import as_text

# The names that each column goes by, best first. Letter case and punctuation do not count.
_TOPIC_ID = "query-id", "qid", "_id", "topic-id", "num", "number", "topic", "docno"
_TOPIC_COLUMNS = {"id": _TOPIC_ID, "text": ("text", "query", "question", "title")}
_TREC_PARTS = {"title": ("title", "query", "text"), "desc": ("desc", "description"), "narr": ("narr", "narrative")}
_JUDGMENT_COLUMNS = {
    "topic": ("query-id", "qid", "topic", "topic-id", "query"),
    "document": ("corpus-id", "doc-id", "docno", "document-id", "document", "doc", "pid"),
    "grade": ("score", "relevance", "grade", "rel", "label"),
}
_HEAD_LINES = 30
_GRADE = re.compile(r"([-+]?[0-9]{1,9})(?:[.,]0*)?(?:[eE][-+]?0+)?")
_TOPIC_LINE = re.compile(r'([^\t]+)\t(.*)|("?(?=[\w.-]*\d)[\w.-]+"?)[:;,](.*)|(\d+) (.*)')
_TREC_LABEL = re.compile(r"^(number|topic|description|narrative):\s*", re.IGNORECASE)
_SMART_JUDGMENT = re.compile(r"\d+\s+0*[1-9]\d*\s+0\s+0(\.0*)?")

_Rows = Iterator[tuple[Place, list[str]]]


def read_topics(path: str | Path, part: str = "title", encoding: str = "utf-8") -> Topics:
    """`part` is the element of a TREC topic that serves as its query."""
    if part not in _TREC_PARTS:
        raise SqlirError(f"the topic part is {part}: it must be one of {', '.join(_TREC_PARTS)}")
    file = File(locate(Path(path)), encoding)
    topics: Topics = {}
    for place, (topic, query) in _named_rows(file, _TOPIC_COLUMNS, part) or _topic_lines(file):
        if topics.setdefault(topic, query) != query:
            raise place.error(f"the topic {excerpt(topic)} is given twice, with different text: keep one")
    if not topics:
        raise SqlirError(f"{path} holds no topics: check the file")
    return topics


def read_judgments(path: str | Path, encoding: str = "utf-8") -> Judgments:
    file = File(locate(Path(path)), encoding)
    judgments: Judgments = {}
    for place, (topic, document, written) in _named_rows(file, _JUDGMENT_COLUMNS) or _judgment_lines(file):
        if not (grade := _GRADE.fullmatch(written)):
            raise place.error(f"the grade is {excerpt(written)}: it must be a whole number, with 0 for not relevant")
        if judgments.setdefault(topic, {}).setdefault(document, int(grade[1])) != int(grade[1]):
            raise place.error(f"the document {excerpt(document)} has two grades for topic {excerpt(topic)}: keep one")
    if not judgments:
        raise SqlirError(f"{path} holds no judgments: check the file")
    return judgments


def _lines(file: File) -> Iterator[tuple[Place, str]]:
    """Without empty rows and comments."""
    for number, line in enumerate(map(str.strip, file.text()), 1):
        if line.strip(",;") and not line.startswith("# "):
            yield Place(file.name, number), line


def _named_rows(file: File, columns: Mapping[str, tuple[str, ...]], part: str | None = None) -> _Rows | None:
    """The rows of a file that names its columns. None for any other file."""
    format, header_line = format_of(file), None
    if format in (None, "text", "csv", "tsv"):
        format = None
        for position, (place, line) in enumerate(itertools.islice(_lines(file), _HEAD_LINES)):
            names = {_bare(name) for name in re.split(r"[\t,;|]", line)}
            if re.match(r"<(top|topics?|doc)[ >]", line, re.IGNORECASE):
                format = "trec"
            elif not position and line[0] in "{[":
                format = "jsonl"
            elif all(names.intersection(map(_bare, spellings)) for spellings in columns.values()):
                format, header_line = "csv", place.line
            if format:
                break
    if not format:
        return None
    columns = {"id": _TOPIC_ID, part: _TREC_PARTS[part]} if format == "trec" and part else columns
    records = READERS[format](file, Reading(FileOptions(header_line=header_line)))
    return (_pick(record, columns, format in ("trec", "smart")) for record in records)


@functools.lru_cache(maxsize=256)
def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _pick(record: Record, columns: Mapping[str, tuple[str, ...]], is_tagged: bool) -> tuple[Place, list[str]]:
    values = {_bare(name): value for name, value in record.values.items()}
    cells = []
    for role, spellings in columns.items():
        value = next((values[name] for name in map(_bare, spellings) if name in values), None)
        if value is None or isinstance(value, list | dict) or not (cell := as_text(value).strip()):
            if role in _TREC_PARTS:
                raise record.place.error(f"this topic has no <{role}>: add one, or choose another with --topic-part")
            raise record.place.error(f"the {role} is missing: give it in a column named {' or '.join(spellings[:3])}")
        cells.append(_TREC_LABEL.sub("", " ".join(cell.split())) if is_tagged else cell)
    return record.place, cells


def _topic_lines(file: File) -> _Rows:
    for place, line in _lines(file):
        if not (parts := _TOPIC_LINE.fullmatch(line)):
            raise place.error(
                f"{excerpt(line)} is no topic: write an id, a tab and the query, or use BEIR's, TREC's or SMART's form"
            )
        yield place, [_unquoted(part.strip()) for part in parts.groups() if part is not None]


def _unquoted(cell: str) -> str:
    """A spreadsheet's quotes. A query that is just one phrase loses them too, which a plain query does not notice."""
    return cell[1:-1].replace('""', '"') if QUOTED_CELL.fullmatch(cell) else cell


def _judgment_lines(file: File) -> _Rows:
    """TREC's four columns, or three without the iteration. SMART lists relevant documents as `TOPIC DOCUMENT 0 0`."""
    is_smart, width = all(_SMART_JUDGMENT.fullmatch(line) for _, line in _lines(file)), None
    for place, line in _lines(file):
        cells = [_unquoted(cell) for cell in line.split()]
        if len(cells) not in (3, 4) or cells[0].endswith((",", ";")):
            cells = [_unquoted(cell.strip()) for cell in re.split("\t" if "\t" in line else "[,;]", line.rstrip(",;"))]
        if width is None and len(cells) > 2 and _bare(cells[-1]) in _JUDGMENT_COLUMNS["grade"]:
            continue
        if len(cells) not in ((width,) if width else (3, 4)):
            raise place.error(f"{excerpt(line)} is no judgment: write `TOPIC 0 DOCUMENT GRADE` on every line")
        width = len(cells)
        yield place, [cells[0], str(int(cells[1])), "1"] if is_smart else [cells[0], *cells[-2:]]
