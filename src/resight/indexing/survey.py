"""Comparing the files on disk with the catalog. It reads both, and changes neither."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from resight.indexing.walking import Found, Stamp
from resight.media.recognise import is_media
from resight.store.catalog import Catalog
from resight.store.ids import file_id, is_id_taken
from resight.store.rows import FileRow, Status


@dataclass(frozen=True, slots=True, eq=False)
class Job:
    """A file to read, with the name and id that it will have."""

    found: Found
    name: str
    id: str


@dataclass
class Survey:
    jobs: list[Job] = field(default_factory=list)
    # Files that are newly known not to be media.
    others: list[Found] = field(default_factory=list)
    # Rows beneath the roots that the walk did not come to.
    unseen: list[FileRow] = field(default_factory=list)
    unchanged: int = 0
    audio_only: int = 0
    earlier_problems: int = 0


def stamp_of(row: FileRow) -> Stamp:
    return Stamp(row.size, row.modified, row.changed, row.device, row.inode)


def survey(catalog: Catalog, roots: list[Path], files: Iterable[Found], *, retry: bool = False) -> Survey:
    """Ids are given out here, in the order of the walk, so that they do not depend on which file is read first."""
    result = Survey()
    rows = {row.path: row for root in roots for row in catalog.files_under(str(root), os.sep)}
    promised: set[str] = set()
    for found in files:
        row = rows.pop(found.path, None)
        if row and _is_settled(row, found, retry):
            result.unchanged += row.status == Status.INDEXED
            result.audio_only += row.status == Status.AUDIO
            result.earlier_problems += row.problem is not None
        elif not (found.is_folder or (row and row.content is not None) or is_media(found.path)):
            result.others.append(found)
        elif row and row.id:
            result.jobs.append(Job(found, row.name, row.id))
        else:
            id_ = file_id(found.path, found.name, lambda id_: id_ in promised or is_id_taken(catalog, id_))
            promised.add(id_)
            result.jobs.append(Job(found, found.name, id_))
    result.unseen = list(rows.values())
    return result


def _is_settled(row: FileRow, found: Found, retry: bool) -> bool:
    if row.status == Status.UNAVAILABLE or (retry and row.status != Status.INDEXED) or (retry and row.problem):
        return False
    return stamp_of(row).version == found.stamp.version
