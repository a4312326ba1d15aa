"""Resight's benchmark: `python -m benchmarks --help`."""
