"""Catalog, segments, commit and merge: the only code that writes an index."""
