"""Telling a file that is gone from one whose drive is unplugged."""

import os
from functools import cache
from pathlib import Path

from resight.indexing.walking import Found, Stamp
from resight.store.rows import FileRow


class Presence:
    """Answers from folder listings, each read once. Unlike `stat`, they show a name whose letter case has changed."""

    def __init__(self, index: Path) -> None:
        self._index = Path(os.path.realpath(index))
        # Whether each entry may be a file; None for a folder that cannot be listed.
        self._listings: dict[Path, dict[str, bool] | None] = {}
        self._resolve = cache(lambda folder: Path(os.path.realpath(folder)))

    def is_gone(self, row: FileRow) -> bool:
        """The file's drive is there, and the file is not."""
        return self.is_absent(row) and self._is_online(Path(row.volume))

    def has_left(self, row: FileRow) -> bool:
        return self.is_absent(row) or self._forwarded(row) is not None

    def has_moved(self, row: FileRow, found: Found) -> bool:
        """Whether the row's file, which has left, is the one that was found, rather than a copy of it."""
        if not self.is_absent(row):
            return self._forwarded(row) == Path(found.path)
        to = found.stamp
        if self._is_online(Path(row.volume)):
            return True
        if (row.inode, row.modified) != (to.inode, to.modified):
            return False
        # The whole folder was renamed, or this was the last file to leave it.
        return row.changed == to.changed or _device(Path(row.volume)) == row.device == to.device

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

    def _is_online(self, volume: Path) -> bool:
        """An empty folder is what a mount point looks like without its drive."""
        names = self._listing(volume) or {}
        return any(not name.startswith(".") and volume / name != self._index for name in names)

    def _listing(self, folder: Path) -> dict[str, bool] | None:
        if folder not in self._listings:
            try:
                with os.scandir(folder) as entries:
                    self._listings[folder] = {entry.name: entry.is_symlink() or entry.is_file() for entry in entries}
            except (FileNotFoundError, NotADirectoryError):
                self._listings[folder] = {}
            except OSError:
                self._listings[folder] = None
        return self._listings[folder]


def _device(folder: Path) -> int | None:
    try:
        return Stamp.of(folder.stat()).device
    except OSError:
        return None
