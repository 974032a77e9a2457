"""Reads files into records, for loading and for evaluation."""
