"""Compiles a definition and retrieval models to SQL. It needs no connection, and its output is deterministic."""

from sqlir.compiler.scripts import (
    as_one_statement,
    call,
    create_script,
    drop_model_script,
    drop_script,
    grant_script,
    model_script,
    schema_script,
    version,
)

__all__ = [
    "as_one_statement",
    "call",
    "create_script",
    "drop_model_script",
    "drop_script",
    "grant_script",
    "model_script",
    "schema_script",
    "version",
]
