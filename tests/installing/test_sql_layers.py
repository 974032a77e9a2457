"""Dependencies between the SQL templates run one way, as imports do in Python."""

import re

import pytest
from checkout import ROOT

from sqlir.compiler.runtime import SETTINGS

SQL = ROOT / "sql"

# A line may use itself and the lines above it.
LAYERS = """
    runtime/macros.sql runtime/bitmaps
    runtime/analysis
    runtime/spelling
    runtime/query
    runtime/snippets
    runtime/suggestions
    runtime/admin runtime/lifecycle
    runtime/filters
    runtime/ranking
    runtime/maxscore
    runtime/search runtime/reports
    runtime/scatter runtime/groups runtime/shards runtime/citus
    index/macros.sql index/format
    index/write index/related
    index/access
    index/match
    index/rank
    index/features
    index/check
    index/lifecycle
    group
""".strip().splitlines()

# The only uses of a later line: by a template, of a folder.
EXCEPTIONS = {
    ("index/access/tokens.sql", "index/match"),  # The owner repeats a caller's search.
    ("index/format/source.sql", "index/related"),  # Related tables add a view and tables.
    ("index/format/tables.sql", "index/related"),
    ("index/write/agreement.sql", "index/check"),  # A restored store is checked.
    ("runtime/lifecycle/dropping.sql", "runtime/groups"),  # `drop` takes a group's name too.
    ("runtime/scatter/answer.sql", "index/access"),  # Fragments of an index's searches.
    ("runtime/shards/searching.sql", "index"),
}

_NAME = r"((?:sqlir|\{\{ ix \}\}|\{\{ store \}\})\.\w+)"
_DEFINITION = re.compile(rf"create (?:or replace |unlogged )?(?:function|procedure|aggregate|table|view|type) {_NAME}")
_TEMPLATE = re.compile(r'\{%[-+]? (?:import|from|include) "([^"]+)"')
_COMMENT = re.compile(r"--[^\n]*|\{#.*?#\}", re.DOTALL)


def layer_of(template):
    return next(n for n, line in enumerate(LAYERS) for part in line.split() if f"{template}/".startswith(f"{part}/"))


@pytest.fixture(scope="module")
def templates():
    paths = [path for folder in ("runtime", "index", "group") for path in (SQL / folder).rglob("*.sql")]
    return {path.relative_to(SQL).as_posix(): _COMMENT.sub("", path.read_text("utf-8")) for path in paths}


def test_templates_use_only_earlier_layers(templates):
    # A group defines some of an index's names again, and the earliest definition counts.
    latest_first = sorted(templates, key=layer_of, reverse=True)
    homes = {defined: name for name in latest_first for defined in _DEFINITION.findall(templates[name])}
    uses = {(name, used) for name, text in templates.items() for used in _TEMPLATE.findall(text)}
    uses |= {
        (name, homes[used]) for name, text in templates.items() for used in re.findall(_NAME, text) if used in homes
    }
    backwards = {(name, used.rpartition("/")[0]) for name, used in uses if layer_of(used) > layer_of(name)}
    assert backwards == EXCEPTIONS


def test_the_compiler_knows_every_setting(templates):
    """It would take any other for a function, and give it the runtime's name."""
    assert set(re.findall(r"(?:current_setting|set_config)\('sqlir\.(\w+)", "".join(templates.values()))) == SETTINGS
