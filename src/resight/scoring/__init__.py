"""Postings to scores and matches."""
