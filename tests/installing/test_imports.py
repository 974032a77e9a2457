"""Imports run one way, and those that released programs use keep working."""

import ast
import pkgutil
import subprocess
import sys

import pytest
from checkout import ROOT

# A part of the package may import only those before it.
LAYERS = """
    errors version callbacks quoting paths definition segmenters stdlib
    models
    compiler
    embedded database
    install lifecycle
    files
    loading evaluation reports orm alembic django
    cli __main__
""".split()  # noqa: SIM905

# From the docs and examples of 0.1.0.
RELEASED = {
    "sqlir": "Index SqlirError Model BM25 BM25RM3 TFIDF Okapi Pivoted LMAdditive LMDirichlet LMJelinekMercer",
    "sqlir.alembic": "__name__",
    "sqlir.database": "connect connection_parameters error_message sqlstate",
    "sqlir.definition": "Column Field",
    "sqlir.errors": "SqlirError",
    "sqlir.evaluation": "evaluate read_judgments read_topics",
    "sqlir.install": "install",
    "sqlir.loading": "FileOptions load",
    "sqlir.models": "Formula Model Number Statistics ln",
    "sqlir.reports": "keywords passages bands sentences create_sentence_table",
    "sqlir.segmenters": "segment segment_query",
    "sqlir.stdlib": "docstrings",
}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name.split(".")[1] for name in names if name.startswith("sqlir."))


def test_imports_run_one_way():
    package = ROOT / "sqlir"
    backwards = []
    for part in pkgutil.iter_modules([package]):
        assert part.name in LAYERS, f"give sqlir.{part.name} a place in LAYERS"
        allowed = LAYERS[: LAYERS.index(part.name) + 1]
        for path in (package / part.name).rglob("*.py") if part.ispkg else [package / f"{part.name}.py"]:
            backwards += [(str(path.relative_to(ROOT)), name) for name in imported_parts(path) if name not in allowed]
    assert backwards == []


@pytest.mark.parametrize("module", RELEASED)
def test_a_released_import_works_as_a_programs_first(module):
    """Each in a process of its own, since a cycle shows only for some first imports."""
    statement = f"from {module} import {', '.join(RELEASED[module].split())}"
    done = subprocess.run([sys.executable, "-c", statement], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
