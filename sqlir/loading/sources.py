"""From the files, folders and archives that a user names to their records."""

import re
import stat
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from sqlir.errors import SqlirError
from sqlir.files.file import AnyPath, File, locate
from sqlir.files.formats import READERS, format_of
from sqlir.files.names import column_name
from sqlir.files.records import MAX_RECORD_CHARACTERS, UNSTORABLE, Place, Reading, Record
from sqlir.files.values import Kind, kind_of

# With what Windows, Office, macOS and Spark leave beside the data.
_HIDDEN = re.compile(r"(?i)(^|/)((\.|~\$)[^/]+|thumbs\.db|desktop\.ini|__macosx|_success|(_common)?_metadata)(/|$)")
# Spark, DuckDB and pandas keep a partitioning column only in the names of folders, such as year=2020.
_PARTITION = re.compile(r"([^/=]+)=([^/]*)/")
_ABOUT_THE_DATA = re.compile(r"(^|/)(read.?me|licen[cs]e|copying)(\.txt|\.md)?$", re.IGNORECASE)


def read_paths(paths: Sequence[Path], reading: Reading) -> Iterator[Record]:
    if repeated := [path for path, times in Counter(map(Path.resolve, paths)).items() if times > 1]:
        raise SqlirError(f"{repeated[0]} is given twice: name it once")
    for given, path in [(given, locate(given)) for given in paths]:
        record, size = None, given.is_file() and given.stat().st_size
        for record in _folder(path, reading) if path.is_dir() else _file(File(path, reading.options.encoding), reading):
            yield record
        if size != (given.is_file() and given.stat().st_size):
            raise SqlirError(f"{given} changed while it was being loaded: load it again when it is complete")
        if not record and len(paths) > 1:
            reading.note(f"{given} holds no rows")


def _file(file: File, reading: Reading) -> Iterable[Record]:
    options = reading.options
    if not (format := options.format or format_of(file)):
        raise SqlirError(f"{file.name} is not text: save it as CSV, JSON or plain text")
    if format == "text" and (options.format or not (options.delimiter or options.header_line or options.columns)):
        return [_document(file, file.name)]
    return READERS.get(format, READERS["csv"])(file, reading)


def _folder(folder: AnyPath, reading: Reading) -> Iterator[Record]:
    """Either notes, with a row for each file, or a data set, whose files hold rows."""
    paths = {name: path for name, path in _walk(folder) if not _HIDDEN.search(name)}
    files = {name: File(path, reading.options.encoding) for name, path in paths.items() if path}
    formats = {name: format for name, file in files.items() if (format := format_of(file))}
    data = {name: format for name, format in formats.items() if not _ABOUT_THE_DATA.search(name)}
    present, is_archive = set(data.values()) or {"text"}, isinstance(folder, zipfile.Path)
    if reading.options.format or (len(present) == 1 and (is_archive or present <= {"trec", "smart", "parquet"})):
        chosen = reading.options.format or min(present)
    elif "text" in present and not is_archive:
        chosen = "text"
    else:
        raise SqlirError(
            f"{folder} holds {' and '.join(sorted(present))} files: name those to load, such as "
            f"{files[min(data)].name}, or give --format to load all of one format"
        )
    names = [name for name, format in formats.items() if format not in ("xlsx", "parquet")]
    if reader := READERS.get(chosen):
        names = [name for name, format in data.items() if READERS.get(format) is reader] or list(data)
    for name in names:
        partition = {column_name(key): _partition_value(value) for key, value in _PARTITION.findall(name) if reader}
        for record in reader(files[name], reading) if reader else [_document(files[name], name)]:
            yield record._replace(values=partition | record.values) if partition else record
    if skipped := paths.keys() - names:
        reading.note(f"{folder}: skipped links and non-{chosen} files ({len(skipped):,}, such as {min(skipped)})")


def _partition_value(written: str) -> int | str | None:
    if written in ("__HIVE_DEFAULT_PARTITION__", "NULL"):
        return None
    return int(written) if kind_of(written, False) is Kind.INTEGER else unquote(written)


def _walk(folder: AnyPath, prefix: str = "") -> Iterator[tuple[str, AnyPath | None]]:
    """None for what is no ordinary file. A link could bring in one from outside the folder."""
    if isinstance(folder, zipfile.Path):  # Its iterdir would go through the whole archive for each folder.
        names = (name.removeprefix(folder.at) for name in folder.root.namelist() if name.startswith(folder.at))
        yield from ((name, folder / name) for name in sorted(names) if name and not name.endswith("/"))
        return
    for path in sorted(folder.iterdir()):
        name, mode = prefix + path.name, path.lstat().st_mode
        is_folder = stat.S_ISDIR(mode) and not _HIDDEN.search(path.name)
        yield from _walk(path, f"{name}/") if is_folder else [(name, path if stat.S_ISREG(mode) else None)]


def _document(file: File, name: str) -> Record:
    if UNSTORABLE.search(name):
        raise SqlirError(f"the file name {name!a} is not UTF-8: rename the file")
    return Record(Place(file.name, 1), {"path": name, "text": next(file.text(MAX_RECORD_CHARACTERS + 1), "")}, True)
