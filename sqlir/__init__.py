"""Exact, ranked full-text search inside PostgreSQL, as ordinary tables and generated SQL."""
