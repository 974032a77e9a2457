"""The docstrings of Python's standard library: a collection that every user of sqlir already has."""

import ast
import os
import sysconfig
import warnings
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

_LEFT_OUT = {"site-packages", "dist-packages", "test", "tests", "idlelib", "lib2to3", "turtledemo", "encodings"}
# `os` picks this module while it runs, and people know it by that name alone.
_ALIASES = {os.path.__name__: "os.path"}

_Member = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


class Docstring(NamedTuple):
    name: str
    module: str
    kind: str
    body: str


class _Import(NamedTuple):
    source: str
    name: str  # or *


class _Module(NamedTuple):
    docstring: str | None
    members: dict[str, list[tuple[str, str, str]]]
    """For each class and function: the name, kind and docstring of itself and of what it holds."""
    imports: list[_Import]


def docstrings() -> Iterator[Docstring]:
    """Those of public modules, classes and functions, under the names that programs use: `asyncio.gather`, not
    `asyncio.tasks.gather`. Files are parsed and never imported.
    """
    modules = dict(_read_modules())
    # Innermost first, since a package may offer what its subpackage offers.
    for name in sorted(modules, key=lambda name: (_is_public(name), -name.count("."))):
        _adopt_offered_members(name, modules)
    for name, module in modules.items():
        if _is_public(name):
            name = _ALIASES.get(name, name)
            package = name.partition(".")[0]
            if module.docstring:
                yield Docstring(name, package, "module", module.docstring)
            for member in module.members.values():
                yield from (Docstring(f"{name}.{inner}", package, kind, body) for inner, kind, body in member)


def _read_modules() -> Iterator[tuple[str, _Module]]:
    root = Path(sysconfig.get_path("stdlib"))
    packages = (path for path in root.iterdir() if path.name not in _LEFT_OUT and (path / "__init__.py").exists())
    for path in sorted([*root.glob("*.py"), *(file for package in packages for file in package.rglob("*.py"))]):
        parts = path.relative_to(root).with_suffix("").parts
        if _LEFT_OUT.isdisjoint(parts):
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(path.read_bytes())
            members = {name: list(_described(member)) for name, member in _members(tree).items()}
            imports = list(_imports(tree, package=".".join(parts[:-1])))
            yield ".".join(parts).removesuffix(".__init__"), _Module(_docstring(tree), members, imports)


def _adopt_offered_members(name: str, modules: dict[str, _Module]) -> None:
    """What a module imports from its own submodules, or from a private module, it offers as its own."""
    for source, imported in modules[name].imports:
        is_implementation = source.startswith(f"{name}.") or not _is_public(source)
        if source in modules and (is_implementation or (name in _ALIASES and imported == "*")):
            members = modules[source].members
            for member in [each for each in members if imported in (each, "*")]:
                modules[name].members.setdefault(member, members.pop(member))


def _imports(node: ast.AST, package: str) -> Iterator[_Import]:
    """Also those under `if` and `try`."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ImportFrom):
            source = resolve_name("." * child.level + (child.module or ""), package)
            yield from (_Import(source, alias.name) for alias in child.names if alias.asname is None)
        elif isinstance(child, ast.If | ast.Try | ast.ExceptHandler):
            yield from _imports(child, package)


def _members(node: ast.Module | ast.ClassDef) -> dict[str, _Member]:
    """Of two with one name, such as a property's getter and setter, the last that has a docstring."""
    public = [child for child in node.body if isinstance(child, _Member) and _is_public(child.name)]
    return {child.name: child for child in sorted(public, key=lambda child: bool(ast.get_docstring(child)))}


def _described(member: _Member) -> Iterator[tuple[str, str, str]]:
    if body := _docstring(member):
        yield member.name, "class" if isinstance(member, ast.ClassDef) else "function", body
    if isinstance(member, ast.ClassDef):
        for child in _members(member).values():
            yield from ((f"{member.name}.{name}", kind, body) for name, kind, body in _described(child))


def _docstring(node: ast.Module | _Member) -> str | None:
    """As text that PostgreSQL can store."""
    body = ast.get_docstring(node)
    return body and body.replace("\0", "").encode(errors="replace").decode()


def _is_public(name: str) -> bool:
    return not any(part.startswith("_") for part in name.split("."))
