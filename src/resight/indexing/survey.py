"""Comparing the files on disk with the catalog. It reads both, and changes neither."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from resight.indexing.given_shots import GivenShots, Shots, ShotTable
from resight.indexing.presence import Presence, trails_to
from resight.indexing.walking import Found, look_at
from resight.media.sniffing import is_media
from resight.store.catalog import Catalog
from resight.store.ids import file_id, is_id_taken
from resight.store.rows import LOST, FileRow, Status


@dataclass(frozen=True, slots=True, eq=False)
class Job:
    """A file to read, with the name and id that it will have."""

    found: Found
    name: str
    id: str
    # From the shot table.
    shots: Shots = ()

    @property
    def work(self) -> int:
        """It grows with the file's bytes, and even the smallest file costs as much as a million."""
        return self.found.stamp.size + 10**6


@dataclass
class Survey:
    jobs: list[Job] = field(default_factory=list)
    # Files that are newly known not to be media.
    others: list[Found] = field(default_factory=list)
    # Rows beneath the roots that the walk did not come to.
    unseen: list[FileRow] = field(default_factory=list)
    # Rows that a repair has dropped, whose files have since moved to those of some jobs.
    superseded: list[FileRow] = field(default_factory=list)
    # The inode and date of each file whose path another has taken, as when two swap names.
    displaced: set[tuple[int, int]] = field(default_factory=set)
    unchanged: int = 0
    audio_only: int = 0
    earlier_problems: int = 0
    unlisted: list[Path] = field(default_factory=list)


def survey(
    catalog: Catalog,
    roots: list[Path],
    files: Iterable[Found],
    presence: Presence,
    *,
    retry: bool,
    shots: ShotTable | None = None,
) -> Survey:
    """Ids are given out here, in the order of the walk, so that they do not depend on which file is read first."""
    result = Survey()
    rows = {row.path: row for root in roots for row in catalog.files_under(str(root), os.sep)}
    promised: set[str] = set()
    table = GivenShots(catalog)
    dropped = catalog.rows(FileRow, "content IS NULL AND problem = ?", LOST)
    lost = {(row.name, row.size, row.modified): row for row in dropped}
    for found in chain(files, _bypassed(rows, presence)):
        row = rows.pop(found.path, None)
        if row and _is_settled(row, found, retry) and row.path not in table.outdated:
            result.unchanged += row.status == Status.INDEXED
            result.audio_only += row.status == Status.AUDIO
            result.earlier_problems += row.problem is not None
        elif not (found.is_folder or (row and row.content is not None) or is_media(found.path)):
            result.others.append(found)
        elif row and row.id:
            result.jobs.append(Job(found, row.name, row.id, table.claim(found.path)))
            if row.inode != found.stamp.inode:
                result.displaced.add((row.inode, row.modified))
        elif before := _take_lost(lost, found, presence):
            result.superseded.append(before)
            result.jobs.append(Job(found, found.name, before.id, table.claim(found.path)))
        else:
            id_ = file_id(found.path, found.name, lambda id_: id_ in promised or is_id_taken(catalog, id_))
            promised.add(id_)
            result.jobs.append(Job(found, found.name, id_, table.claim(found.path)))
    table.require_use_of(shots or {})
    result.unseen, result.unlisted = list(rows.values()), table.unlisted
    return result


def _take_lost(lost: dict[tuple[str, int, int], FileRow], found: Found, presence: Presence) -> FileRow | None:
    """The dropped file that has moved here. A copy of one whose drive is unplugged is another file."""
    key = found.name, found.stamp.size, found.stamp.modified
    has_moved = key in lost and not set(presence.trails(lost[key])).isdisjoint(trails_to(found, found.name))
    return lost.pop(key) if has_moved else None


def _bypassed(rows: dict[str, FileRow], presence: Presence) -> Iterator[Found]:
    """Files that have changed where the walk did not come, such as behind a second link to a folder."""
    for row in list(rows.values()):
        if row.content is not None and not presence.is_absent(row):
            for found in look_at(row.path, row.name, row.volume):
                if not found.error and (found.stamp.size, found.stamp.modified) != (row.size, row.modified):
                    yield found


def _is_settled(row: FileRow, found: Found, retry: bool) -> bool:
    if row.status == Status.UNAVAILABLE or (retry and (row.problem or row.content is None)):
        return False
    # The device and the inode may differ each time that a drive is plugged in.
    return (row.size, row.modified, row.changed) == (found.stamp.size, found.stamp.modified, found.stamp.changed)
