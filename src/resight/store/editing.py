"""Removing files from the catalog, and telling it that a folder has moved. No media file is touched."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from resight.errors import InputError
from resight.example import StrPath
from resight.store.catalog import Catalog
from resight.store.ids import file_id, is_id_taken
from resight.store.layout import expanded
from resight.store.rows import FileRow, Status
from resight.store.scope import spellings


def remove_files(catalog: Catalog, paths: Iterable[StrPath]) -> int:
    """Returns the number of media files that were at or beneath the paths."""
    rows = {row for path in paths for row in _locate(catalog, path)[1]}
    for row in rows:
        catalog.delete(row)
    return _count_media(rows)


def repoint_files(catalog: Catalog, old: StrPath, new: StrPath) -> int:
    """Returns the number of media files that have a new path."""
    source, rows = _locate(catalog, old)
    target = Path(os.path.realpath(expanded(new)))
    media = (row for row in rows if row.status != Status.OTHER)
    if not any(_is_at(target / Path(row.path).relative_to(source), row) for row in media):
        raise InputError(f"none of the files of {old} is in {new}; name the folder that they were moved to")
    move_rows(catalog, rows, source, target)
    return _count_media(rows)


def move_rows(catalog: Catalog, rows: list[FileRow], source: Path, target: Path) -> None:
    moved = [(row, _moved(row, source, target)) for row in rows]
    for row in rows:
        catalog.delete(row)
    # Those that keep their ids go first, so that no other takes one.
    for before, row in sorted(moved, key=lambda pair: pair[0].name != pair[1].name):
        if fresher := catalog.get(FileRow, row.path):
            catalog.delete(fresher)
            row = fresher._replace(name=row.name, id=row.id)
        if row.status == Status.OTHER:
            row = row._replace(id="")
        elif row.name != before.name or not row.id:
            row = row._replace(id=file_id(row.path, row.name, partial(is_id_taken, catalog)))
        catalog.put(row)


def _is_at(path: Path, row: FileRow) -> bool:
    """A name is not enough: the folders of two cameras hold the same ones."""
    try:
        return path.stat().st_size == row.size
    except OSError:
        return False


def _moved(row: FileRow, source: Path, target: Path) -> FileRow:
    path = target / Path(row.path).relative_to(source)
    root, volume = (_follow(Path(folder), source, target, path) for folder in (row.root, row.volume))
    return row._replace(path=str(path), name=path.relative_to(root).as_posix(), volume=str(volume))


def _follow(folder: Path, source: Path, target: Path, path: Path) -> Path:
    """What stands for a folder above the file, once the file is at `path`."""
    if folder.is_relative_to(source):
        return target / folder.relative_to(source)
    if folder in path.parents:
        return folder
    return target if target != path else path.parent


def _locate(catalog: Catalog, path: StrPath) -> tuple[Path, list[FileRow]]:
    # An empty path is an unset variable of a script, not the current folder.
    for spelling in spellings(expanded(path)) if os.fspath(path) else []:
        if rows := catalog.files_under(spelling, os.sep):
            return Path(spelling), rows
    raise InputError(f"the index has no file at or beneath '{path}'; give a path on disk, as `resight info` lists them")


def _count_media(rows: Iterable[FileRow]) -> int:
    return sum(row.status != Status.OTHER for row in rows)
