"""One committed state of an index, for searching."""

import json
import threading
import zlib
from base64 import b64decode
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from resight.arrays import Array, Bools, Doubles
from resight.errors import StoreError
from resight.options import Detail, Kind, Scope
from resight.store import ids
from resight.store.catalog import Catalog, reading
from resight.store.creation import read_vocabulary
from resight.store.layout import CATALOG, damaged, segment_path
from resight.store.rows import Commit, ContentRow, FileRow, SegmentRow, Settings
from resight.store.scope import files_in_scope
from resight.store.segment import Segment
from resight.store.segment_file import Place, read_segment

_PROPERTIES = ("model",)
_LISTINGS_KEPT = 50_000


@dataclass(frozen=True)
class FileRecord:
    path: Path
    name: str
    id: str
    frame_rate: float | None
    first_timecode: str | None


class Shot(NamedTuple):
    start: float
    end: float
    # From a shot table.
    given_id: str | None = None


@dataclass(frozen=True)
class _Listing:
    """What the catalog says of one content."""

    records: list[FileRecord]
    shots: list[Shot]


def shot_id(record: FileRecord, number: int, shot: Shot) -> str:
    return shot.given_id or ids.shot_id(record.id, number)


class SupersededError(StoreError):
    """A snapshot was asked for something that a later commit has done away with."""


class Snapshot:
    """Later commits do not change it, and several threads may use it. Making one reads only the segments' heads.

    Passages are numbered through the segments in order, and the arrays are indexed by that number.

    A pinned snapshot has a copy of the catalog, which takes time and memory for each file. Any other looks files up in
    the catalog itself, and raises SupersededError if that has changed.
    """

    def __init__(self, folder: Path, catalog: Catalog, earlier: Snapshot | None = None) -> None:
        self.folder = folder
        self._pinned: Catalog | None = None
        self._lock = threading.RLock()
        self.commit = catalog.one(Commit)
        self.settings = catalog.one(Settings)
        self.detail = Detail(self.settings.detail)
        self.method = catalog.method()
        self._properties = {key: catalog.recall(key) for key in _PROPERTIES}
        self._live_contents: str = catalog.recall("live") or catalog.live_contents()
        self.vocabulary_bytes = read_vocabulary(folder, self.settings)

        # What was verified of a file holds for as long as it stays as it is.
        opened = earlier._opened if earlier else {}
        self.rows = catalog.rows(SegmentRow, "1 ORDER BY number")
        self._opened: dict[tuple[SegmentRow, object], Segment] = {
            key: opened.get(key) or read_segment(folder, row, self.settings.word_count, lazily=True)
            for row in self.rows
            for key in [(row, self._stamp(row))]
        }
        self.segments = list(self._opened.values())
        self.segment_starts = [0, *accumulate(map(len, self.segments))]
        self._listings: dict[int, _Listing] = {}
        self._last_scope: tuple[Scope, dict[str, int], Bools] | None = None

    @classmethod
    def latest(cls, folder: Path, earlier: Snapshot | None = None, *, pinned: bool = True) -> Snapshot:
        """The latest commit: `earlier` itself where nothing has changed."""
        # While this transaction lasts nothing is committed, and so no segment is deleted.
        with reading(folder) as catalog:
            is_current = earlier and earlier.commit == catalog.one(Commit) and earlier._is_untouched()
            snapshot = earlier if earlier and is_current else cls(folder, catalog, earlier)
            if pinned and not snapshot._pinned:
                snapshot._pinned = catalog.copy()
        return snapshot

    @cached_property
    def _places(self) -> Array:
        no_places = np.empty((len(Place._fields), 0), np.int64)
        return np.concatenate([no_places, *(segment["places"].T for segment in self.segments)], axis=1).copy()

    @cached_property
    def content(self) -> Array:
        return np.asarray(self._places[Place._fields.index("content")])

    @cached_property
    def shot(self) -> Array:
        return np.asarray(self._places[Place._fields.index("shot")])

    @cached_property
    def shot_keys(self) -> Array:
        """One number for each shot of the index."""
        return np.asarray(self.content << 32 | self.shot)

    @cached_property
    def tiebreak(self) -> Array:
        return np.asarray(self._places[Place._fields.index("tiebreak")])

    @cached_property
    def sizes(self) -> Array:
        """(passages, 2): full width and height."""
        return self._places[2:4].T

    @cached_property
    def is_video(self) -> Bools:
        return np.asarray(self._places[Place._fields.index("is_video")], bool)

    @cached_property
    def live(self) -> Bools:
        bits = np.unpackbits(np.frombuffer(zlib.decompress(b64decode(self._live_contents)), np.uint8))
        live: Bools = np.append(bits, 0).astype(bool).take(self.content, mode="clip")
        if live.sum() != self.commit.live_passages:
            raise damaged(self.folder / CATALOG, "its files do not match the segments")
        live.flags.writeable = False
        return live

    def recall(self, key: str) -> Any:
        """The value of one of the properties that a search needs, or None."""
        return self._properties[key]

    def locate(self, passage: int) -> tuple[Segment, int]:
        """A passage's segment, and its number there."""
        number = bisect_right(self.segment_starts, passage) - 1
        return self.segments[number], passage - self.segment_starts[number]

    def times(self, passage: int) -> Doubles:
        """Of a passage's frames."""
        segment, number = self.locate(passage)
        return segment.rows("times", number)

    def allowed(self, scope: Scope) -> Bools:
        """The live passages of the files in the scope."""
        allowed = self._resolve(scope)[1] if _selects_files(scope) else self.live
        if scope.kind:
            allowed = allowed & (self.is_video == (scope.kind == Kind.VIDEO))
            allowed.flags.writeable = False
        return allowed

    def files(self, contents: Sequence[int], scope: Scope) -> dict[int, list[FileRecord]]:
        """The files in the scope that have each allowed content, ordered by path."""
        listings = self._listings_of(contents)
        if not _selects_files(scope):
            return {content: listing.records for content, listing in listings.items()}
        in_scope = self._resolve(scope)[0]
        return {
            content: [record for record in listing.records if record.id in in_scope]
            for content, listing in listings.items()
        }

    def shot_spans(self, pairs: Sequence[tuple[int, int]]) -> dict[tuple[int, int], Shot]:
        """The start and end of each (content, shot). A photo has none, and is left out."""
        listings = self._listings_of([content for content, _ in pairs])
        return {(content, shot): shots[shot] for content, shot in pairs if (shots := listings[content].shots)}

    def _listings_of(self, contents: Sequence[int]) -> dict[int, _Listing]:
        wanted = set(map(int, contents))
        with self._lock:
            if len(self._listings) > _LISTINGS_KEPT:
                self._listings = {}
            if unknown := [content for content in wanted if content not in self._listings]:
                with self.catalog() as catalog:
                    self._listings |= _read_listings(catalog, unknown)
            return {content: self._listings[content] for content in wanted}

    def _resolve(self, scope: Scope) -> tuple[dict[str, int], Bools]:
        with self._lock:
            if not self._pinned:
                # Going through all files in the catalog itself would hold up commits.
                with self.catalog() as catalog:
                    self._pinned = catalog.copy()
            if not self._last_scope:
                self._pinned.verify_files()
            if not self._last_scope or self._last_scope[0] != scope:
                files = files_in_scope(self._pinned, scope)
                allowed = np.isin(self.content, list(files.values()))
                allowed.flags.writeable = False
                self._last_scope = (scope, files, allowed)
            return self._last_scope[1:]

    @contextmanager
    def catalog(self) -> Iterator[Catalog]:
        """The catalog as of this commit, for one thread at a time."""
        with self._lock, nullcontext(self._pinned) if self._pinned else reading(self.folder) as catalog:
            if catalog.one(Commit) != self.commit:
                raise SupersededError(f"{self.folder} changed during the search; try again")
            yield catalog

    def _stamp(self, row: SegmentRow) -> object:
        try:
            status = segment_path(self.folder, row.number).stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns

    def _is_untouched(self) -> bool:
        # Reading the map of a file that has been cut would end the process.
        return all(self._stamp(row) == stamp for row, stamp in self._opened)

    def __del__(self) -> None:
        if self._pinned:
            self._pinned.close()


def _selects_files(scope: Scope) -> bool:
    return replace(scope, kind=None) != Scope()


def _read_listings(catalog: Catalog, contents: list[int]) -> dict[int, _Listing]:
    numbers = ",".join(map(str, contents))
    by_id = {row.id: row for row in catalog.rows(ContentRow, f"id IN ({numbers})")}
    files = catalog.rows(FileRow, f"content IN ({numbers}) ORDER BY path")
    if not set(contents) == set(by_id) == {file.content for file in files}:
        raise damaged(catalog.path, "its files do not match the segments")
    listings = {row.id: _Listing([], [Shot(*shot) for shot in json.loads(row.shots)]) for row in by_id.values()}
    for file in files:
        row = by_id[cast(int, file.content)]
        listings[row.id].records.append(
            FileRecord(Path(file.path), file.name, file.id, row.frame_rate, row.first_timecode)
        )
    return listings
