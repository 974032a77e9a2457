"""Benchmarks: sqlir beside its peers, on one server, in one run. docs/benchmarks.md has the method."""
