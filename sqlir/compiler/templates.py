"""Renders the Jinja templates under sql/."""

import re
from collections.abc import Callable

import jinja2

from sqlir.compiler.reports import REPORTS
from sqlir.compiler.runtime import RUNTIME, SQL_ROOT, bind
from sqlir.definition import store_of
from sqlir.models import Search
from sqlir.quoting import dollar_quoted, ident, literal
from sqlir.version import FORMAT

# These blocks write SQL where they stand, so unlike `if` and `for` they keep their line's indentation.
_WRITING_BLOCK = re.compile(r"^( +)\{% (?=call|filter)", re.MULTILINE)


class _Loader(jinja2.FileSystemLoader):
    """Binds templates before they hold any text of a user's, which must stay as it is."""

    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        source, path, is_current = super().get_source(environment, template)
        return _WRITING_BLOCK.sub(r"\1{%+ ", bind(template, source)), path, is_current


_environment = jinja2.Environment(
    loader=_Loader(SQL_ROOT),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)

# A comment, a quoted name, or a string of any kind.
_QUOTED = r"""--[^\n]*|/\*.*?\*/|"[^"]*"|\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|(\$\w*\$).*?\1"""
_QUOTED_OR_BREAK = re.compile(rf"{_QUOTED}|\n(?=[^\n])", re.DOTALL)

# No schema can have a type of its own that one of these names.
_TYPE_KEYWORDS = "bigint|bit|boolean|character|double|int|integer|interval|numeric|real|smallint|time|timestamp|varchar"
_DECLARATION_PART = re.compile(
    rf"""{_QUOTED}|(?P<end>\bbegin\b)|(?P<collate>\bcollate\ (?="C"))
    |(?P<variable>(?:(?P<start>\bdeclare)|;)(?:\s|--[^\n]*\n)+(?!begin\b)
      (?:\w+|(?:"[^"]*")+)\ (?:constant\ |(?!constant\ )))
      (?P<is_open>(?!(?:{_TYPE_KEYWORDS})\b)(?=(?:\w+|"char")(?![\w.%])))?""",
    re.DOTALL | re.VERBOSE,
)


def _indent(sql: str, width: int = 4) -> str:
    """Jinja's own filter would also indent the lines inside a user's name or string, and so change it."""
    return _QUOTED_OR_BREAK.sub(lambda found: found[0] + " " * width * (found[0] == "\n"), sql)


def _qualify_variables(body: str) -> str:
    """Writes `pg_catalog.` before the types and collations of PL/pgSQL variables.

    Statements are resolved anew when the search_path changes, but variables only once in a session. A caller could
    otherwise give one a domain of their own, whose check would run as the owner inside a SECURITY DEFINER function.
    """
    is_declaring = False

    def qualify(found: re.Match[str]) -> str:
        nonlocal is_declaring
        is_declaring = bool(found["start"] or (is_declaring and not found["end"]))
        needs_schema = is_declaring and (found["collate"] or found["is_open"] is not None)
        return found[0] + "pg_catalog." if needs_schema else found[0]

    return _DECLARATION_PART.sub(qualify, body)


def _body(text: str) -> str:
    return dollar_quoted("\n" + _qualify_variables(text))


_environment.globals.update(store_of=store_of)
_environment.globals.update(runtime=RUNTIME, format=FORMAT, reports=REPORTS, search=Search)
_environment.filters.update(ident=ident, literal=literal, indent=_indent, body=_body)


def render(template: str, /, **context: object) -> str:
    return _environment.get_template(template).render(context)


def render_shared(template: str, /, **context: object) -> str:
    """These hold no text of a user's, so their function bodies stand between plain $$."""
    return "$$".join(map(_qualify_variables, render(template, **context).split("$$")))
