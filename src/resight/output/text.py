"""Users' text, counts and tables, as people read them."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence

# Controls, lone surrogates (the bytes of a name that is not UTF-8), and line and paragraph separators.
_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
# Embeddings, overrides and isolates, which reorder the rest of a line.
_DIRECTION_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(value: object) -> str:
    """The value as one line of valid Unicode, with whatever could steer a terminal written as an escape."""
    text = str(value)
    return text if text.isprintable() else "".join(map(_escaped, text))


def _escaped(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    if unicodedata.category(character) in _UNSAFE_CATEGORIES or character in _DIRECTION_CONTROLS:
        return character.encode("unicode_escape").decode()
    return character


def counted(count: int, noun: str) -> str:
    """For example "1 photo" or "1,200 photos"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def file_size(count: int) -> str:
    """For example "4.3 MB"."""
    from rich.filesize import decimal

    return decimal(count)


def aligned(columns: Mapping[str, Sequence[str]], pad: Callable[[str, int], str] = str.ljust) -> str:
    """A table of these cells under their heads, without the columns that are empty.

    Users' text belongs in the last column, where it is never cut, wrapped or able to shift another.
    """
    *figures, texts = ([head, *cells] for head, cells in columns.items())
    padded = [[pad(cell, width) for cell in own] for own in figures if any(own[1:]) for width in [max(map(len, own))]]
    return "\n".join(map("  ".join, zip(*padded, map(printable, texts), strict=True)))
