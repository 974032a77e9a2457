"""Column names that are the same however a file spells them, and that PostgreSQL accepts."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Container

from sqlir.quoting import MAX_NAME_BYTES

_SYSTEM_COLUMNS = {"cmax", "cmin", "ctid", "tableoid", "xmax", "xmin"}


def column_name(written: str) -> str:
    """Lower case, with single spaces, cut to PostgreSQL's length."""
    name = " ".join(unicodedata.normalize("NFC", written.lower()).split())
    return name + "_" if name in _SYSTEM_COLUMNS else _cut(name, "")


@functools.lru_cache(maxsize=256)
def column_names(written: tuple[str, ...]) -> tuple[str, ...]:
    """A distinct name for each column of a header."""
    wanted = [column_name(name) or f"column_{position}" for position, name in enumerate(written, 1)]
    taken, used, names = set(wanted), set(), []
    for name in wanted:
        names.append(free_name(name, taken) if name in used else name)
        used.add(name)
        taken.add(names[-1])
    return tuple(names)


def free_name(stem: str, taken: Container[str], ending: str = "") -> str:
    """The stem and ending, with _2, _3 and so on added if that name is taken."""
    names = (_cut(stem, ending + f"_{number}" * (number > 1)) for number in itertools.count(1))
    return next(name for name in names if name not in taken)


def is_id_name(name: str) -> bool:
    return bool(re.fullmatch(r"(.*[-_ ])?(id|uuid|url|docno|docid)|path", name))


def _cut(stem: str, ending: str) -> str:
    return stem.encode(errors="replace")[: MAX_NAME_BYTES - len(ending)].decode(errors="ignore") + ending
