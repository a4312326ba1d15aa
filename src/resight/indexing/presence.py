"""Telling a file that is gone from one whose drive is unplugged."""

import os
from functools import cache
from pathlib import Path

from resight.indexing.walking import Found, Stamp
from resight.store.catalog import Catalog, decode
from resight.store.rows import FileRow

Trail = tuple[object, ...]


class Presence:
    """Answers from folder listings, each read once. Unlike `stat`, they show a name whose letter case has changed."""

    def __init__(self, index: Path, catalog: Catalog) -> None:
        self._index = Path(os.path.realpath(index))
        self._catalog = catalog
        self._online: dict[tuple[str, int], bool] = {}
        # Whether each entry may be a file; None for a folder that cannot be listed.
        self._listings: dict[Path, dict[str, bool] | None] = {}
        self._resolve = cache(lambda folder: Path(os.path.realpath(folder)))

    def is_gone(self, row: FileRow) -> bool:
        """The file's drive is there, and the file is not."""
        return self.is_absent(row) and self._is_online(row)

    def trails(self, row: FileRow) -> list[Trail]:
        """What a file with the same bytes must show to be the row's file, moved, rather than a copy of it."""
        if not self.is_absent(row):
            return [("path", path)] if (path := self._forwarded(row)) else []
        if self._is_online(row):
            return [("inode", row.inode), ("name", row.name), ("bytes",)]
        renamed_folder = ("untouched", row.inode, row.modified, row.changed)
        last_to_leave = ("device", row.inode, row.modified, row.device)
        return [renamed_folder, last_to_leave] if _device(Path(row.volume)) == row.device else [renamed_folder]

    def is_absent(self, row: FileRow) -> bool:
        folder = Path(row.volume)
        *subfolders, name = Path(row.path).relative_to(folder).parts or ("",)
        for subfolder in subfolders:
            listing = self._listing(folder)
            if listing is None or subfolder not in listing:
                return listing is not None
            folder /= subfolder
        listing = self._listing(folder)
        return listing is not None and not listing.get(name, False)

    def _forwarded(self, row: FileRow) -> Path | None:
        """The file's real path, where a folder above it has moved and left a link behind."""
        path = Path(row.path)
        folder = self._resolve(path.parent)
        was_linked = row.volume != row.root and Path(row.volume).is_relative_to(row.root)
        return None if folder == path.parent or was_linked else folder / path.name

    def _is_online(self, row: FileRow) -> bool:
        key = (row.volume, row.device)
        if key not in self._online:
            self._online[key] = self._looks_mounted(Path(row.volume), row.device)
        return self._online[key]

    def _looks_mounted(self, volume: Path, device: int) -> bool:
        """Without its drive a mount point is empty, or lies on another device and holds none of the indexed files."""
        if all(name.startswith(".") or volume / name == self._index for name in self._listing(volume) or {}):
            return False
        if _device(volume) == device:
            return True
        # A drive may get another number each time that it is plugged in.
        paths = self._catalog.execute("SELECT path FROM files WHERE volume = ? AND content IS NOT NULL", str(volume))
        return any(os.path.lexists(decode(path)) for (path,) in paths)

    def _listing(self, folder: Path) -> dict[str, bool] | None:
        if folder not in self._listings:
            try:
                with os.scandir(folder) as entries:
                    self._listings[folder] = {entry.name: entry.is_symlink() or entry.is_file() for entry in entries}
            except FileNotFoundError, NotADirectoryError:
                self._listings[folder] = {}
            except OSError:
                self._listings[folder] = None
        return self._listings[folder]


def trails_to(found: Found, name: str) -> list[Trail]:
    """Those of `Presence.trails` that lead to this file, the surest first."""
    stamp = found.stamp
    return [
        ("path", Path(found.path)),
        ("untouched", stamp.inode, stamp.modified, stamp.changed),
        ("device", stamp.inode, stamp.modified, stamp.device),
        ("inode", stamp.inode),
        ("name", name),
        ("bytes",),
    ]


def _device(folder: Path) -> int | None:
    try:
        return Stamp.of(folder.stat()).device
    except OSError:
        return None
