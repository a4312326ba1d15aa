"""Looking up searchable files, a few at a time, so that an index of any size answers without being read whole."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from resight.errors import InputError
from resight.options import Kind
from resight.store.catalog import Catalog, reading
from resight.store.rows import Commit, ContentRow, FileRow

_BATCH = 500  # SQLite limits the parameters of a statement


@dataclass(frozen=True)
class IndexedFile:
    path: Path
    name: str
    id: str
    kind: Kind
    # As a viewer shows it.
    width: int
    height: int
    # Seconds; None for a photo.
    duration: float | None
    # Of capture, else of the last change.
    day: date
    # Of its bytes when they were indexed.
    size: int
    digest: str
    # The number that its passages have in the segments.
    content: int


def list_files(folder: Path, limit: int, after: str | None, kind: Kind | None, name: str) -> list[IndexedFile]:
    """In the order of their paths, from the one after this path or id, those whose name holds the text `name`."""
    if after and not Path(after).is_absolute():
        after = str(file_by_id(folder, after).path)
    where, parameters = "path > ?", [after or ""]
    if kind:
        where += " AND EXISTS (SELECT 1 FROM contents WHERE contents.id = files.content AND kind = ?)"
        parameters.append(kind)
    if name:
        spellings = _spellings(name)
        holds = ["instr(lower(CAST(name AS TEXT)), lower(CAST(? AS TEXT)))"] * len(spellings)
        where += f" AND ({' OR '.join(holds)})"
        parameters += spellings
    with reading(folder) as catalog:
        return _files(catalog, f"{where} ORDER BY path LIMIT ?", *parameters, limit)


def file_by_id(folder: Path, id_: str) -> IndexedFile:
    with reading(folder) as catalog:
        for file in _files(catalog, "id = ?", id_):
            return file
    raise UnknownFileError(f"the index has no file with the id '{id_}'; it may have been removed, or be a shot's")


def files_at(folder: Path, paths: Iterable[Path]) -> list[IndexedFile]:
    """Those of the paths, spelt as hits spell them, that are in the index."""
    wanted = sorted(set(map(str, paths)))
    batches = [wanted[start : start + _BATCH] for start in range(0, len(wanted), _BATCH)]
    with reading(folder) as catalog:
        return [file for batch in batches for file in _files(catalog, f"path IN ({_marks(batch)})", *batch)]


def commit_token(folder: Path) -> str:
    """It changes with every commit."""
    with reading(folder) as catalog:
        return catalog.one(Commit).token


class UnknownFileError(InputError):
    """No searchable file has this id."""


def _files(catalog: Catalog, where: str, *parameters: object) -> list[IndexedFile]:
    # The "+" keeps SQLite from going by content, which would sort the whole table for each page.
    rows = catalog.rows(FileRow, f"+content IS NOT NULL AND {where}", *parameters)
    numbers = list({row.content for row in rows})
    contents = {content.id: content for content in catalog.rows(ContentRow, f"id IN ({_marks(numbers)})", *numbers)}
    return [_described(row, contents[row.content]) for row in rows if row.content in contents]


def _described(row: FileRow, content: ContentRow) -> IndexedFile:
    kind = Kind(content.kind)
    return IndexedFile(
        path=Path(row.path),
        name=row.name,
        id=row.id,
        kind=kind,
        width=content.width,
        height=content.height,
        duration=content.duration if kind is Kind.VIDEO else None,
        day=date.fromordinal(row.day),
        size=row.size,
        digest=content.digest,
        content=content.id,
    )


def _spellings(text: str) -> list[str]:
    """SQLite knows the case of ASCII letters only, and macOS stores accents apart from their letters."""
    cases = {text} if text.isascii() else {text, text.lower(), text.upper(), text.title()}
    return sorted({unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")})


def _marks(values: list[str] | list[int | None]) -> str:
    return ", ".join("?" * len(values))
