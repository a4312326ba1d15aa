"""Matches to a verified outline."""
