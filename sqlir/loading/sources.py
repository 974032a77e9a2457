"""From the paths that a user names to their records, by each file's format."""

import mimetypes
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlir.callbacks import Note, ignore
from sqlir.errors import SqlirError
from sqlir.loading.delimited import read_delimited
from sqlir.loading.files import MAX_RECORD_CHARACTERS, UNSTORABLE, Place, Record, TextFile
from sqlir.loading.json_records import read_json
from sqlir.loading.layout import Layout, find_layout

FORMATS = ("csv", "tsv", "json", "jsonl", "text")
PATH_COLUMN = "path"

_FORMAT_OF_SUFFIX = {f".{name}": name for name in FORMATS} | {".tab": "tsv", ".ndjson": "jsonl"}
_OFFICE_AND_ARCHIVES = {
    ".7z",
    ".bz2",
    ".docx",
    ".epub",
    ".gpg",
    ".ods",
    ".odt",
    ".parquet",
    ".pptx",
    ".webp",
    ".xlsm",
    ".xlsx",
    ".xz",
    ".zst",
}
_TEXT_TYPE = re.compile(
    r"(text|message)/.*|application/(.*[-+])?(json|xml|javascript|(la)?tex|troff.*|c?sh|yaml|toml|sql)"
)
# Python's own table, without the machine's, so that every machine loads the same files.
_MIME_TYPES = mimetypes.MimeTypes().types_map[True]


@dataclass(frozen=True)
class FileOptions:
    """What cannot always be told from a file itself."""

    format: str | None = None
    encoding: str = "utf-8"
    delimiter: str | None = None
    header_line: int | None = None
    columns: Sequence[str] = ()
    """The names for a file without a header."""

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise SqlirError(f"the format is {self.format}: it must be one of {', '.join(FORMATS)}")
        if self.header_line is not None and self.header_line < 1:
            raise SqlirError(f"the header line is {self.header_line}: it must be 1 or more")


class Source:
    """Files and folders that can be read more than once. `expected` holds columns that the user has named."""

    def __init__(self, paths: Sequence[Path], options: FileOptions, expected: Collection[str] = ()) -> None:
        self._paths, self._options, self._expected = paths, options, expected
        self._layouts: dict[Path, Layout] = {}
        self.has_documents = False
        seen = set()
        for path in paths:
            if path.resolve() in seen:
                raise SqlirError(f"{path} is given twice: name it once")
            seen.add(path.resolve())

    def records(self, note: Note = ignore) -> Iterator[Record]:
        for path in self._paths:
            is_empty = True
            for record in self._folder(path, note) if path.is_dir() else self._file(path, note):
                is_empty = False
                yield record
            if is_empty and len(self._paths) > 1:
                note(f"{path} holds no rows")

    def _file(self, path: Path, note: Note) -> Iterator[Record]:
        options = self._options
        file = TextFile(path, options.encoding)
        is_table = options.delimiter or options.header_line or options.columns
        format = options.format or _FORMAT_OF_SUFFIX.get(file.suffix, "csv" if is_table else "text")
        if not options.format and _is_binary(file):
            raise SqlirError(f"{path} is not text: save it as CSV, JSON or plain text")
        if format == "text":
            yield self._document(file, path.as_posix())
        elif format in ("json", "jsonl"):
            yield from read_json(file, note)
        else:
            if path not in self._layouts:
                delimiter = options.delimiter or ("\t" if options.format == "tsv" else None)
                first_line = options.header_line or (1 if options.columns else None)
                self._layouts[path] = find_layout(file, delimiter, first_line, self._expected)
            yield from read_delimited(file, self._layouts[path], options.columns, note)

    def _folder(self, folder: Path, note: Note) -> Iterator[Record]:
        skipped, example, has_text, has_tables = 0, None, self._options.format == "text", False
        for path in _walk(folder):
            file = TextFile(path, self._options.encoding)
            # A link could bring in a file from outside the folder.
            if path.is_symlink() or not path.is_file() or _is_binary(file):
                skipped, example = skipped + 1, example or path
            elif self._options.format not in (None, "text"):
                yield from self._file(path, note)
            else:
                is_table = _FORMAT_OF_SUFFIX.get(file.suffix, "text") != "text"
                has_text, has_tables = has_text or not is_table, has_tables or is_table
                yield self._document(file, path.relative_to(folder).as_posix())
        if has_tables and not has_text:
            raise SqlirError(
                f"{folder} holds only CSV, TSV or JSON files: name those to load, or give --format text for a row each"
            )
        if skipped:
            note(f"{folder}: skipped links and files that are not text ({skipped:,}, such as {example})")

    def _document(self, file: TextFile, name: str) -> Record:
        self.has_documents = True
        place, blocks, size = Place(file.path, 1), [], 0
        if UNSTORABLE.search(name):
            raise SqlirError(f"the file name {name!a} is not UTF-8: rename the file")
        for block in file.blocks():
            blocks.append(block)
            size += len(block)
            if size > MAX_RECORD_CHARACTERS:
                raise place.too_long()
        return Record(place, {PATH_COLUMN: name, "text": "".join(blocks)}, True)


def _walk(folder: Path) -> Iterator[Path]:
    """All but hidden entries, in the order of their names."""
    for name in sorted(os.listdir(folder)):
        path = folder / name
        if not name.startswith(".") and name.lower() not in ("thumbs.db", "desktop.ini", "__macosx"):
            yield from _walk(path) if path.is_dir() and not path.is_symlink() else [path]


def _is_binary(file: TextFile) -> bool:
    return file.suffix in _OFFICE_AND_ARCHIVES or not _TEXT_TYPE.fullmatch(_MIME_TYPES.get(file.suffix, "text/"))
