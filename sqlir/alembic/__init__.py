"""Importing this in env.py teaches Alembic about search indexes."""

from sqlir.alembic import compare, operations, render

__all__ = ["compare", "operations", "render"]
