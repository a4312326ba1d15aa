"""Verifying every checksum and invariant of an index, and dropping what is lost."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from resight.errors import StoreError
from resight.store.catalog import Catalog, reading
from resight.store.creation import read_vocabulary
from resight.store.layout import DamageError, damaged, segment_path
from resight.store.rows import LOST, Commit, ContentRow, FileRow, Property, SegmentRow, Settings, Status
from resight.store.segment import Segment
from resight.store.segment_file import read_contents, read_segment
from resight.store.writer import Writer


def find_faults(folder: Path) -> list[str]:
    """One line for each damaged file. What an interrupted run left behind is no fault."""
    while True:
        with reading(folder) as current:
            copy = current.copy()
        with closing(copy) as catalog:
            commit = catalog.one(Commit)
            faults = [str(fault) for fault in _faults(folder, catalog)]
        # A merge may have deleted a segment meanwhile.
        with reading(folder) as current:
            if not faults or current.one(Commit) == commit:
                return faults


def drop_damaged_segments(writer: Writer) -> int:
    """The files that had a passage in one keep only their names and ids, until `add` reads them again.

    Returns their number.
    """
    catalog = writer.catalog
    _check_catalog(catalog)
    passages: Counter[int] = Counter()
    for row in catalog.rows(SegmentRow):
        try:
            _check_segment(writer.folder, row, writer.settings)
        except DamageError:  # Any other error, such as a lack of permission, may pass.
            catalog.delete(row)
        else:
            passages.update(read_contents(writer.folder, row).tolist())
    lost = [content for content in catalog.rows(ContentRow) if passages[content.id] != content.passages]
    files = [row for content in lost for row in catalog.rows(FileRow, "content = ?", content.id)]
    for file in files:
        catalog.put(file._replace(status=Status.UNAVAILABLE, content=None, problem=LOST))
    writer.forget_unused_contents()
    return len(files)


def _faults(folder: Path, catalog: Catalog) -> Iterator[StoreError]:
    try:
        _check_catalog(catalog)
    except StoreError as fault:
        yield fault
        return
    settings = catalog.one(Settings)
    try:
        read_vocabulary(folder, settings)
    except StoreError as fault:
        yield fault
    passages: Counter[int] = Counter()
    all_read = True
    for row in catalog.rows(SegmentRow):
        try:
            _check_segment(folder, row, settings)
            passages.update(read_contents(folder, row).tolist())
        except StoreError as fault:
            all_read = False
            yield fault
    if all_read and any(passages[content.id] != content.passages for content in catalog.rows(ContentRow)):
        yield damaged(catalog.path, "its files do not match the segments")


def _check_catalog(catalog: Catalog) -> None:
    catalog.verify_tables()
    commit, files = catalog.one(Commit), catalog.rows(FileRow)
    catalog.one(Settings)
    if catalog.version > 1:
        catalog.rows(Property)
    contents = {content.id for content in catalog.rows(ContentRow)}
    ids = [row.id for row in files if row.id]
    invariants = {
        "a file has an unknown content": all(row.content is None or row.content in contents for row in files),
        "its list of live contents is wrong": catalog.version == 1 or catalog.recall("live") == catalog.live_contents(),
        "two files have one id": len(ids) == len(set(ids)),
        "a content has a number that is still to be given": max(contents, default=-1) < commit.next_content,
        "a segment has a number that is still to be given": all(
            row.number < commit.next_segment for row in catalog.rows(SegmentRow)
        ),
    }
    for breach, holds in invariants.items():
        if not holds:
            raise damaged(catalog.path, breach)


def _check_segment(folder: Path, row: SegmentRow, settings: Settings) -> None:
    segment = read_segment(folder, row, settings.word_count)
    rebuilt = Segment.build(segment.unpack(), settings.word_count).raw
    if not all(np.array_equal(column, segment[name]) for name, column in rebuilt.items()):
        raise damaged(segment_path(folder, row.number), "its postings do not match its passages")
