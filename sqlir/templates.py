"""Renders the Jinja templates under sql/."""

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
_environment.filters.update(ident=ident, literal=literal, body=lambda text: dollar_quoted(f"\n{text}"))


def render(template: str, /, **context: object) -> str:
    return _environment.get_template(template).render(context)
