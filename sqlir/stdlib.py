"""The docstrings of Python's standard library: a collection that every user of sqlir already has."""

import ast
import sysconfig
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_LEFT_OUT = {"site-packages", "dist-packages", "test", "tests", "idlelib", "lib2to3", "turtledemo", "encodings"}


class Docstring(NamedTuple):
    name: str
    module: str
    kind: str
    body: str


def docstrings() -> Iterator[Docstring]:
    """Those of public modules, classes and functions. Files are parsed and never imported."""
    root = Path(sysconfig.get_path("stdlib"))
    packages = (path for path in root.iterdir() if path.name not in _LEFT_OUT and (path / "__init__.py").exists())
    for path in sorted([*root.glob("*.py"), *(file for package in packages for file in package.rglob("*.py"))]):
        parts = [part for part in path.relative_to(root).with_suffix("").parts if part != "__init__"]
        if _LEFT_OUT.isdisjoint(parts) and not any(part.startswith("_") for part in parts):
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(path.read_bytes())
            # A name can be defined twice, as a property's getter and setter are.
            yield from {each.name: each for each in _below(tree, ".".join(parts), parts[0])}.values()


def _below(node: ast.Module | ast.ClassDef | ast.FunctionDef, name: str, module: str) -> Iterator[Docstring]:
    if body := ast.get_docstring(node):
        kind = {ast.Module: "module", ast.ClassDef: "class"}.get(type(node), "function")
        yield Docstring(name, module, kind, body.replace("\0", "").encode(errors="replace").decode())
    for child in () if isinstance(node, ast.FunctionDef) else node.body:
        if isinstance(child, ast.ClassDef | ast.FunctionDef) and not child.name.startswith("_"):
            yield from _below(child, f"{name}.{child.name}", module)
