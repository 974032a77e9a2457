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


def as_one_statement(script: str, handler: str = "") -> str:
    """So that it happens entirely or not at all, whether or not its runner opens a transaction or stops at errors.

    What it makes stays on this server: see sql/runtime/admin/citus.sql. `handler` is an EXCEPTION clause.
    """
    block = f"""
declare
  citus_propagates constant boolean := pg_catalog.current_setting('citus.enable_ddl_propagation', true) = 'on';
begin
  perform pg_catalog.set_config('citus.enable_ddl_propagation', 'off', true) where citus_propagates;
  execute {dollar_quoted(chr(10) + script)};
  perform pg_catalog.set_config('citus.enable_ddl_propagation', 'on', true) where citus_propagates;
{handler}end
"""
    return f"do {dollar_quoted(block)};\n"
