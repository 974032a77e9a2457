"""Importing this in env.py teaches Alembic about search indexes."""

from sqlir.alembic import compare, groups, operations, render

__all__ = ["compare", "groups", "operations", "render"]
