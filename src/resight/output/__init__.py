"""Hits as tables, exports and pictures."""
