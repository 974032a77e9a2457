"""Loads CSV, TSV, JSON, JSON Lines and folders of text files into a new table, and indexes it."""

from sqlir.loading.loader import load
from sqlir.loading.sources import FileOptions

__all__ = ["FileOptions", "load"]
