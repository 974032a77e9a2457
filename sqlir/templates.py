"""Renders the Jinja templates under sql/."""

import re
from pathlib import Path

import jinja2

from sqlir.quoting import dollar_quoted, ident, literal

SQL_ROOT = Path(__file__).parent / "sql"

_environment = jinja2.Environment(
    loader=jinja2.FileSystemLoader(SQL_ROOT),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)

# A comment, a quoted name, a string of any kind, or a line break outside all of those.
_QUOTED_OR_BREAK = re.compile(
    r"""--[^\n]*|"[^"]*"|\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|(\$\w*\$).*?\1|\n(?=[^\n])""", re.DOTALL
)


def _indent(sql: str, width: int = 4) -> str:
    """Jinja's own filter would also indent the lines inside a user's name or string, and so change it."""
    return _QUOTED_OR_BREAK.sub(lambda found: found[0] + " " * width * (found[0] == "\n"), sql)


_environment.filters.update(ident=ident, literal=literal, indent=_indent, body=lambda text: dollar_quoted(f"\n{text}"))


def render(template: str, /, **context: object) -> str:
    return _environment.get_template(template).render(context)
