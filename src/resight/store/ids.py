"""The ids of files and shots. Escaping leaves no ":" or "#" in a name, so the three forms cannot collide."""

import os
from collections.abc import Callable
from itertools import chain, count
from pathlib import Path
from urllib.parse import quote

from resight.store.catalog import Catalog


def file_id(path: str, name: str, is_taken: Callable[[str], bool]) -> str:
    """The escaped name; where another file has that, the name of the indexed folder comes before it."""
    plain = _escape(name)
    if not is_taken(plain):
        return plain
    folder = _escape(Path(path.removesuffix(name.replace("/", os.sep))).name)
    qualifiers = chain([folder], (f"{folder}-{number}" for number in count(2)))
    return next(id_ for qualifier in qualifiers if not is_taken(id_ := f"{qualifier}:{plain}"))


def is_id_taken(catalog: Catalog, id_: str) -> bool:
    return bool(catalog.execute("SELECT 1 FROM files WHERE id = ?", id_))


def shot_id(file: str, shot: int) -> str:
    return f"{file}#{shot}"


def _escape(name: str) -> str:
    return quote(os.fsencode(name))
