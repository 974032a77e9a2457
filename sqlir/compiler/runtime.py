"""The runtime: the functions and types in sql/runtime/, which all indexes share.

It is installed in a schema that is named after its checksum. An index therefore keeps the very functions that it was
built with, while other indexes in the database use those of another release. Templates write `sqlir.name`, and
`bind` points that to today's runtime when they are loaded.
"""

import hashlib
import re
from pathlib import Path

from sqlir.compiler.layout import CONSTANTS
from sqlir.version import FORMAT, VERSION

SQL_ROOT = Path(__file__).parent.parent / "sql"


def templates_in(folder: str) -> list[str]:
    return sorted(path.relative_to(SQL_ROOT).as_posix() for path in (SQL_ROOT / folder).rglob("*.sql"))


def _sources(folder: str) -> str:
    return "\0".join((SQL_ROOT / name).read_text(encoding="utf-8") for name in templates_in(folder))


def _defined_names(source: str) -> set[str]:
    return set(re.findall(r"(?:function|procedure|aggregate|type|view) sqlir\.(\w+)", source))


_SOURCE = _sources("runtime")

# The formulas of the built-in models and of keywords are compiled into it.
_FORMULA_FILES = [*sorted((SQL_ROOT.parent / "models").glob("*.py")), Path(__file__).with_name("scoring.py")]
_FORMULAS = "".join(path.read_text(encoding="utf-8") for path in _FORMULA_FILES)

RUNTIME = "sqlir_" + hashlib.sha256(f"{VERSION}{FORMAT}{CONSTANTS}{_FORMULAS}{_SOURCE}".encode()).hexdigest()[:8]
"""The schema of today's runtime. It needs no quotes."""

# What only the schema `sqlir` has.
PUBLIC_ONLY = _defined_names(_sources("public")) - _defined_names(_SOURCE)
# Settings look like objects of the schema, but keep their names from one release to the next.
SETTINGS = {"call", "marked", "marking", "publish_new_tables", "reading_shards", "shard_timeout", "visible"}
_UNBOUND = rf"(?:{'|'.join(PUBLIC_ONLY)})\b|(?:{'|'.join(SETTINGS)})\b(?!\()"
_REFERENCE = re.compile(rf"""(?<![\w`])sqlir(?=\.(?!{_UNBOUND})[a-z{{"'@%])|(?<=')sqlir(?='::regnamespace)""")


def bind(template: str, source: str) -> str:
    """Templates about the schema `sqlir` itself mean what they say, and name the runtime as `{{ runtime }}`."""
    return source if template.startswith(("install/", "public/")) else _REFERENCE.sub(RUNTIME, source)
