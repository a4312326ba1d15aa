"""Descriptors to words and signatures."""
