"""Compiles a definition and retrieval models to SQL. It needs no connection, and its output is deterministic."""

from sqlir.compiler.scripts import (
    as_one_statement,
    create_script,
    drop_model_script,
    drop_script,
    functions_checksum,
    functions_script,
    grant_script,
    model_script,
    schema_script,
)

__all__ = [
    "as_one_statement",
    "create_script",
    "drop_model_script",
    "drop_script",
    "functions_checksum",
    "functions_script",
    "grant_script",
    "model_script",
    "schema_script",
]
