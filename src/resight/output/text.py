"""Users' text and counts, as people read them."""

import unicodedata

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
