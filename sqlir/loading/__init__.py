"""Loads tables, JSON, test collections and folders of text files into a new table, and indexes it."""

from sqlir.files.records import FileOptions
from sqlir.loading.loader import load

__all__ = ["FileOptions", "load"]
