"""Reading the files that people write or name: topics, qrels, runs, tables, options and vocabularies."""

import json
from collections.abc import Iterator
from math import isfinite
from pathlib import Path
from unicodedata import normalize
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from resight.errors import InputError

# Spaces, byte-order marks and the zeros of UTF-16.
_BEFORE_FIRST_SIGN = b" \t\r\n\xef\xbb\xbf\xfe\xff\0"


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error


def read_text(path: Path) -> str:
    return as_text(read_bytes(path), path)


def as_text(data: bytes, path: Path) -> str:
    try:
        # Honours the byte-order marks that Notepad and PowerShell write.
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8") from error


def is_xml(data: bytes) -> bool:
    return data.lstrip(_BEFORE_FIRST_SIGN).startswith(b"<")


def as_xml(data: bytes, path: Path) -> Element:
    """Expat opens nothing by itself, so a DTD that is only named is never read. One in the file is refused."""

    def refuse_declarations(_name: str, _system: str | None, _public: str | None, has_declarations: bool) -> None:
        if has_declarations:
            raise InputError(
                f"{path}, line {parser.CurrentLineNumber}: the DOCTYPE declares entities or other things of its own, "
                "which are never expanded; take out its [...] and write their values in place"
            )

    parser, tree = expat.ParserCreate(), TreeBuilder()
    parser.StartDoctypeDeclHandler = refuse_declarations
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = tree.start, tree.end, tree.data
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise InputError(
            f"{path}, line {error.lineno}, column {error.offset + 1}: {expat.ErrorString(error.code)}; "
            "correct the XML, write & as &amp;, and save the file as UTF-8"
        ) from error
    except (LookupError, ValueError) as error:
        raise InputError(f"{path}: {error}; save the file as UTF-8, and say so in its first line") from error
    return tree.close()


def lines_of(text: str, path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is neither empty nor a comment, with its number."""
    for number, raw in enumerate(normalize("NFC", text).splitlines(), 1):
        # Files that were joined end to end have a byte-order mark at each seam.
        line = raw.lstrip("\ufeff").strip()
        if not line or line.startswith("#"):
            continue
        if not "".join(line.split()).isprintable():
            raise InputError(f"{path}, line {number}: there is an invisible character in {raw!r}; take it out")
        yield number, line


def number_in(text: str, meaning: str, path: Path, line: int) -> float:
    try:
        if isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{path}, line {line}: the {meaning} is {text!r}; write a plain number, or # before a heading")
