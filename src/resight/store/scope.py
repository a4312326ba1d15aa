"""Which files a search's scope takes in."""

import os
import re
import unicodedata
from collections.abc import Iterator
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple

from resight.errors import InputError
from resight.options import Scope
from resight.store.catalog import Catalog, decode


class Member(NamedTuple):
    id: str
    # Both with "/", and with accents composed as people type them.
    path: str
    name: str


def files_in_scope(catalog: Catalog, scope: Scope) -> dict[str, int]:
    """The content of each file with the scope's place and days, by the file's id. The segments know the kind."""
    rows = catalog.execute(
        """SELECT id, content FROM files NOT INDEXED
        WHERE content IS NOT NULL AND (?1 IS NULL OR day >= ?1) AND (?2 IS NULL OR day <= ?2)""",
        scope.since and scope.since.toordinal(),
        scope.until and scope.until.toordinal(),
    )
    files = {decode(id_): content for id_, content in rows}
    if not scope.within:
        return files
    members = [
        Member(decode(id_), _plain(decode(path)), _plain(decode(name)))
        for id_, path, name in catalog.execute("SELECT id, path, name FROM files")
    ]
    within = {member.id for pattern in scope.within for member in _matching(pattern, members)}
    return {id_: content for id_, content in files.items() if id_ in within}


def spellings(path: str | os.PathLike[str]) -> list[str]:
    """How the catalog may spell a path: links up to the indexed folder are resolved there, and those beneath it not."""
    absolute = Path(os.path.abspath(path))  # noqa: PTH100, since `resolve` would follow every link
    return [
        str(absolute),
        *(
            str(Path(os.path.realpath(folder), absolute.relative_to(folder)))
            for folder in (*reversed(absolute.parents), absolute)
        ),
    ]


def _matching(pattern: str, members: list[Member]) -> list[Member]:
    # A path may have been copied from Windows.
    for spelling in dict.fromkeys([pattern, pattern.replace("\\", "/")] if pattern else []):
        for reading in filter(None, _readings(os.path.expanduser(spelling), members)):  # noqa: PTH111
            return reading
    raise InputError(f"no indexed file is in or matches '{pattern}'; `resight info` lists the indexed folders")


def _readings(pattern: str, members: list[Member]) -> Iterator[list[Member]]:
    """What the pattern takes in as a folder, then as a folder beneath the indexed one, then as a glob."""
    absolute = list(dict.fromkeys(_plain(path).rstrip("/") for path in spellings(pattern)))
    relative = _plain(os.path.normpath(pattern))
    folders = tuple(f"{path}/" for path in absolute)
    yield [member for member in members if f"{member.path}/".startswith(folders)]
    yield [member for member in members if f"{member.name}/".startswith(f"{relative}/")]
    # A bracket is more often part of a name than a set of letters.
    for bracket in ("[[]", "["):
        globs = [relative, f"*/{relative}"] if "/" not in relative else [relative]
        by_name, by_path = _compile(globs, bracket), _compile(absolute, bracket)
        yield [member for member in members if by_name.match(member.name)]
        yield [member for member in members if by_path.match(member.path)]


def _compile(globs: list[str], bracket: str) -> re.Pattern[str]:
    """Match a file, or a folder above it. Cameras write .JPG, so letter case does not count."""
    patterns = (translate(glob.replace("[", bracket) + tail) for glob in globs for tail in ("", "/*"))
    return re.compile("|".join(patterns), re.IGNORECASE)


def _plain(path: str) -> str:
    return unicodedata.normalize("NFC", path).replace(os.sep, "/")
