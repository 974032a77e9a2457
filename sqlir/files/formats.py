"""Which reader a file needs."""

import mimetypes
import re

from sqlir.files.delimited import read_delimited, sample
from sqlir.files.file import HEAD_CHARACTERS, File
from sqlir.files.json_records import read_json
from sqlir.files.parquet import read_parquet
from sqlir.files.sheets import read_sheet
from sqlir.files.tagged import read_smart, read_trec

READERS = dict(csv=read_delimited, tsv=read_delimited, json=read_json, jsonl=read_json, xlsx=read_sheet)
READERS |= dict(parquet=read_parquet, trec=read_trec, smart=read_smart)

_BY_SUFFIX = {f".{name}": name for name in READERS} | {".tab": "tsv", ".ndjson": "jsonl", ".pq": "parquet"}
_BY_SUFFIX |= dict.fromkeys([".xlsm", ".xlsb", ".xls", ".ods"], "xlsx")
_BY_CONTENT = {
    "trec": re.compile(r'(?i)(\s*<[^<>]*>){0,3}?\s*<doc(>\s*<doc(no|id)>| id=")'),
    "smart": re.compile(r"\s*\.I\s+\w+\s*\n\.[A-Z]\s"),
}
# Unlike a sentence, a header has no space after its commas.
_HEADER = re.compile(r'[\w" -]+([,;|])(?:(?! )[\w" -]++\1?)+\n')
# Python's own table, without the machine's, so that every machine loads the same files.
_MIME_TYPES = mimetypes.MimeTypes().types_map[True]
_TEXT_TYPE = re.compile(
    r"(text|message)/.*|application/(.*[-+])?(json|xml|javascript|(la)?tex|troff.*|c?sh|yaml|toml|sql)"
)
_OTHER_BINARIES = {".7z", ".docx", ".epub", ".gpg", ".odt", ".pptx", ".tgz", ".webp", ".zst"}


def format_of(file: File) -> str | None:
    """By its extension, else by how it begins. None if it holds no text."""
    if file.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[file.suffix]
    if file.suffix in _OTHER_BINARIES or not _TEXT_TYPE.fullmatch(_MIME_TYPES.get(file.suffix, "text/")):
        return None
    head = next(file.text(HEAD_CHARACTERS), "")
    if file.suffix in (".txt", ".dat", "") and _is_table(file, head):
        return "csv"
    return next((name for name, start in _BY_CONTENT.items() if start.match(head)), "text")


def _is_table(file: File, head: str) -> bool:
    """Spreadsheets give tables the extension .txt. Prose, and text indented with tabs, do not split evenly."""
    delimiter = header[1] if (header := _HEADER.match(head)) else "\t"
    rows = [cells for _, cells in sample(file, head, 1, delimiter) if any(cells)]
    widths = [len(cells) for cells in rows if sum(map(bool, cells)) > 1]
    return len(widths) > max(1, len(rows) / 2) and len(set(widths)) == 1
