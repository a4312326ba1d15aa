"""Changing an index. A segment is written and synced, then its folder, and only then does the catalog name it."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from resight.arrays import Array
from resight.store.catalog import Catalog, reading
from resight.store.creation import write_vocabulary
from resight.store.layout import INCOMING, SEGMENT_NAME, segment_path, sync_folder, writing
from resight.store.lock import write_lock
from resight.store.merging import MAX_SEGMENT_BYTES, Usage, automatic_limit, next_merge
from resight.store.rows import Commit, ContentRow, SegmentRow, Settings
from resight.store.segment import Passage
from resight.store.segment_file import (
    Buffer,
    Entry,
    Place,
    entries_of,
    is_uncompressed,
    read_contents,
    read_segment,
    write_segment,
)


@contextmanager
def open_writer(folder: Path) -> Iterator[Writer]:
    """Hold the index for writing. What is not committed at the end is undone."""
    with reading(folder):
        pass  # A folder that is not an index, or a newer format, is refused before even the lock is made.
    with write_lock(folder), closing(Catalog.open(folder, writable=True)) as catalog:
        yield Writer(folder, catalog)


class Writer:
    """Passages become visible with the commit in which a file refers to their content. For one thread only."""

    def __init__(self, folder: Path, catalog: Catalog) -> None:
        self.folder = folder
        self.catalog = catalog
        catalog.verify_tables()
        catalog.upgrade()
        self.settings = catalog.one(Settings)
        commit = catalog.one(Commit)
        self._next_content, self._next_segment = commit.next_content, commit.next_segment
        self._first_own = commit.next_segment
        self._unfinished: set[int] = set()
        self._buffer = Buffer()
        self._contents: dict[SegmentRow, Array] = {}
        self._committed_changes = self._changes()
        self._sweep()
        shutil.rmtree(folder / INCOMING, ignore_errors=True)

    @property
    def is_full(self) -> bool:
        """Whether it must commit before it takes another passage."""
        return self._buffer.is_full

    def adopt_vocabulary(self, vocabulary: bytes, word_count: int) -> None:
        """For an index that has none yet."""
        checksum = write_vocabulary(self.folder, vocabulary)
        self.settings = self.settings._replace(word_count=word_count, vocabulary_checksum=checksum)
        self.catalog.execute("DELETE FROM settings")
        self.catalog.put(self.settings)
        self.commit()

    def begin_content(self) -> int:
        content, self._next_content = self._next_content, self._next_content + 1
        self._unfinished.add(content)
        return content

    def append(self, place: Place, passage: Passage) -> None:
        self._buffer.append((place, passage))

    def adopt(self, path: Path, row: SegmentRow) -> None:
        """Take in a segment that another process wrote, and synced, in a folder beneath INCOMING."""
        with writing(path):
            path.replace(segment_path(self.folder, self._next_segment))
        self._list(row)

    def finish_content(self, row: ContentRow) -> None:
        self._unfinished.remove(row.id)
        self.catalog.put(row)

    def abandon_content(self, content: int) -> None:
        self._unfinished.remove(content)
        self._buffer.entries = [entry for entry in self._buffer.entries if entry[0].content != content]

    def abandon_unfinished(self) -> None:
        for content in list(self._unfinished):
            self.abandon_content(content)

    def forget_unused_contents(self) -> None:
        """Until this is called, a content whose file was overwritten can still turn up under another name."""
        self.catalog.execute("DELETE FROM contents WHERE NOT EXISTS (SELECT 1 FROM files WHERE content = contents.id)")

    def commit(self) -> None:
        if entries := self._buffer.take():
            self._write(entries)
        if self._changes() == self._committed_changes:
            return
        self.catalog.stamp(self._next_content, self._next_segment)
        self.catalog.execute("COMMIT")
        self.catalog.execute("BEGIN")
        self._committed_changes = self._changes()
        self._sweep()

    def merge(self, *, last: bool = False) -> None:
        """Commit, then merge what is due. The last merge of a run also joins the segments that it wrote."""
        self.commit()
        limit = automatic_limit(sum(row.size for row in self.catalog.rows(SegmentRow)))
        if last:
            self._merge(self._first_own, limit, thorough=True)
        self._merge(0, limit, thorough=False)

    def compact(self) -> None:
        self.commit()
        self._merge(0, MAX_SEGMENT_BYTES, thorough=True)
        for row in self.catalog.rows(SegmentRow):
            if is_uncompressed(self.folder, row):
                self.rewrite(row, entries_of(read_segment(self.folder, row, self.settings.word_count)))
        self.shrink_catalog()

    def rewrite(self, row: SegmentRow, entries: list[Entry]) -> SegmentRow:
        """Commit a segment of these passages in place of another."""
        written = self._write(entries)
        self.catalog.delete(row)
        self.commit()
        return written

    def shrink_catalog(self) -> None:
        # Stamped even if nothing else has changed, since an upgrade of the format may be pending.
        self.catalog.stamp(self._next_content, self._next_segment)
        self.commit()
        for statement in ("COMMIT", "VACUUM", "BEGIN"):
            self.catalog.execute(statement)

    def _merge(self, first: int, limit: int, *, thorough: bool) -> None:
        """Merge among the segments from number `first` on. Each merge is a commit of its own."""
        wanted = np.zeros(self._next_content, bool)
        wanted[self.catalog.numbers("SELECT id AS number FROM contents")] = wanted[list(self._unfinished)] = True
        while group := next_merge(self._usages(wanted, first), limit, thorough=thorough):
            if entries := [entry for row in group for entry in self._wanted_entries(row, wanted)]:
                self._write(entries)
            del entries  # Windows cannot delete a file that is mapped.
            for row in group:
                self.catalog.delete(row)
            self.commit()

    def _usages(self, wanted: Array, first: int) -> list[Usage]:
        rows = self.catalog.rows(SegmentRow, "number >= ?", first)
        self._contents = {row: self._contents[row] for row in rows if row in self._contents}
        self._contents |= {row: read_contents(self.folder, row) for row in rows if row not in self._contents}
        return [Usage(row, int(wanted[self._contents[row]].sum())) for row in rows]

    def _wanted_entries(self, row: SegmentRow, wanted: Array) -> list[Entry]:
        entries = entries_of(read_segment(self.folder, row, self.settings.word_count))
        return [entry for entry in entries if wanted[entry[0].content]]

    def _write(self, entries: list[Entry]) -> SegmentRow:
        row = write_segment(segment_path(self.folder, self._next_segment), entries, self.settings.word_count)
        return self._list(row)

    def _list(self, row: SegmentRow) -> SegmentRow:
        """The segment that now has the next number."""
        sync_folder(self.folder)
        row, self._next_segment = row._replace(number=self._next_segment), self._next_segment + 1
        self.catalog.put(row)
        return row

    def _changes(self) -> int:
        return int(self.catalog.value("SELECT total_changes()"))

    def _sweep(self) -> None:
        """Delete the segments that the catalog does not name: merged ones, and those of an interrupted run."""
        named = {segment_path(self.folder, row.number) for row in self.catalog.rows(SegmentRow)}
        for path in self.folder.iterdir():
            if SEGMENT_NAME.fullmatch(path.name) and path not in named:
                with suppress(OSError):  # On Windows a reader may still map it; a later writer tries again.
                    path.unlink()
