"""Text files, gzipped or not, and the records that readers find in them."""

import codecs
import contextlib
import gzip
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from sqlir.errors import SqlirError

MAX_RECORD_CHARACTERS = 64_000_000

# What PostgreSQL's text cannot hold. Bytes that did not decode arrive as lone surrogates.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Place(NamedTuple):
    path: Path
    line: int

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}"

    def error(self, problem: str) -> SqlirError:
        return SqlirError(f"{self}: {problem}")

    def too_long(self) -> SqlirError:
        return self.error(f"the record is longer than the limit of {MAX_RECORD_CHARACTERS:,} characters: split it")


class Record(NamedTuple):
    place: Place
    values: dict[str, Any]
    """By column name. A missing value is absent or None."""
    typed: bool
    """Whether the format tells numbers from text, so that "12" is text."""
    allows_decimal_comma: bool = False


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str = "utf-8"

    @property
    def is_gzipped(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @property
    def suffix(self) -> str:
        """In lower case, and without .gz."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def lines(self) -> Iterator[tuple[Place, str]]:
        with self._open() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_RECORD_CHARACTERS + 1), ""), 1):
                place = Place(self.path, number)
                self._check(line, place)
                if len(line) > MAX_RECORD_CHARACTERS:
                    raise place.too_long()
                yield place, line

    def blocks(self, size: int = 1 << 20) -> Iterator[str]:
        line = 1
        with self._open() as stream:
            while block := stream.read(size):
                self._check(block, Place(self.path, line))
                line += block.count("\n")
                yield block

    @contextlib.contextmanager
    def _open(self) -> Iterator[TextIO]:
        if not self.path.exists():
            raise SqlirError(f"{self.path} does not exist: check the path")
        if not self.path.is_file():
            raise SqlirError(f"{self.path} is no ordinary file, and must be read more than once: name a saved file")
        opener = gzip.open if self.is_gzipped else open
        try:
            encoding = "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
            stream = opener(self.path, "rt", encoding=encoding, errors="surrogateescape")
        except LookupError:
            raise SqlirError(f"there is no encoding {self.encoding}: use one like utf-8, utf-16 or cp1252") from None
        try:
            with stream:
                yield stream
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise SqlirError(f"{self.path} is not a whole gzip file ({error}): compress or fetch it again") from None
        except UnicodeError:
            raise SqlirError(f"{self.path}: {self._undecodable}") from None

    def _check(self, text: str, start: Place) -> None:
        if ("\0" in text or not text.isascii()) and (found := UNSTORABLE.search(text)):
            place = Place(self.path, start.line + text.count("\n", 0, found.start()))
            if found[0] == "\0":
                raise place.error("PostgreSQL cannot store a NUL character: remove it, or name the file's --encoding")
            raise place.error(self._undecodable)

    @property
    def _undecodable(self) -> str:
        return f"this is not {self.encoding} text: save it as UTF-8, or give --encoding (such as cp1252 or utf-16)"


def excerpt(value: object) -> str:
    """A value as a message shows it."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:39] + "…")
