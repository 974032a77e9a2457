"""A file's bytes or text, whether it is plain, compressed or in a zip archive."""

import bz2
import codecs
import contextlib
import gzip
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from sqlir.errors import SqlirError
from sqlir.files.records import MAX_RECORD_CHARACTERS, UNSTORABLE, Place

AnyPath = Path | zipfile.Path
HEAD_CHARACTERS = 1_000_000

_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def locate(path: Path) -> AnyPath:
    """A zip archive counts as a folder, so data.zip/a.csv names a file."""
    found: AnyPath = path
    for archive in (path, *path.parents):
        if archive.suffix.lower() == ".zip" and archive.is_file():
            with _unpacking(str(archive)):
                found = zipfile.Path(archive).joinpath(*path.relative_to(archive).parts or [""])
    if not (found.is_dir() or found.exists()):
        raise SqlirError(f"{path} does not exist: check the path")
    return found


class File:
    def __init__(self, path: AnyPath, encoding: str = "utf-8") -> None:
        try:
            self._path, self._encoding, self.name = path, codecs.lookup(encoding).name, str(path)
            "a".encode(encoding)  # Some codecs, such as hex, are not for text.
        except LookupError:
            raise SqlirError(f"there is no encoding {encoding}: use one like utf-8 or cp1252") from None
        name = Path(path.name.lower())
        self._unpacker = _UNPACKERS.get(name.suffix)
        self.suffix = Path(name.stem).suffix if self._unpacker else name.suffix

    @contextlib.contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        if not self._path.is_file():
            raise SqlirError(f"{self.name} is no ordinary file, and must be read more than once: name a saved file")
        with _unpacking(self.name), self._path.open("rb") as stream:
            yield self._unpacker(stream) if self._unpacker else cast(io.BufferedReader, stream)

    def text(self, block: int | None = None) -> Iterator[str]:
        """Line by line, or in blocks of so many characters. Every line end becomes \\n."""
        with self.open() as binary:
            encoding = json.detect_encoding(binary.peek(4)) if self._encoding == "utf-8" else self._encoding
            stream, line = io.TextIOWrapper(binary, encoding, "surrogateescape"), 1
            while text := stream.read(block) if block else stream.readline(MAX_RECORD_CHARACTERS + 1):
                if ("\0" in text or not text.isascii()) and (found := UNSTORABLE.search(text)):
                    raise Place(self.name, line + text.count("\n", 0, found.start())).error(
                        f"this is not {self._encoding} text, or holds a NUL character: save it as UTF-8, "
                        "or give --encoding (such as cp1252)"
                    )
                if len(text) > MAX_RECORD_CHARACTERS:
                    Place(self.name, line).check_length(len(text))
                line += text.count("\n") if block else 1
                yield text


@contextlib.contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    # zipfile raises RuntimeError for a password or an unknown compression.
    except (OSError, EOFError, RuntimeError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise SqlirError(f"{name} cannot be read ({error}): check that it is whole, and what its name says") from None
