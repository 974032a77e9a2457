"""The only place where names and values become SQL text."""

from sqlir.errors import SqlirError

MAX_NAME_BYTES = 63


def ident(name: str) -> str:
    """Quote a name. PostgreSQL would cut an overlong one silently, so refuse it."""
    if not name or "\0" in name:
        raise SqlirError(f"{name!r} is not a valid name: use 1 to {MAX_NAME_BYTES} bytes without NUL")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise SqlirError(f"the name {name!r} is longer than PostgreSQL's {MAX_NAME_BYTES} bytes: choose a shorter one")
    return '"' + name.replace('"', '""') + '"'


def literal(value: str) -> str:
    """Quote a string so that it reads the same whatever standard_conforming_strings says."""
    quoted = "'" + value.replace("'", "''") + "'"
    return "E" + quoted.replace("\\", "\\\\") if "\\" in value else quoted


def dollar_quoted(body: str) -> str:
    """Quote a function body with a tag that no name inside it can close."""
    tag = "$$"
    while tag in body + tag[:-1]:
        tag = tag[:-1] + "_$"
    return f"{tag}{body}{tag}"
