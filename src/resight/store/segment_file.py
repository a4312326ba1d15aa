"""A segment on disk: its columns, and the place in the collection of each of its passages."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

import numpy as np

from resight.arrays import Array
from resight.store.columns import ColumnFile, write_columns
from resight.store.layout import damaged, segment_path
from resight.store.rows import SegmentRow
from resight.store.segment import DIVIDED, MAX_PASSAGES, OUT_OF_BOUNDS, Passage, Segment, coded_columns
from resight.store.sorted_ids import high_words


class Place(NamedTuple):
    """Where a passage comes from: one row of the column `places`."""

    content: int
    shot: int
    width: int
    height: int
    is_video: int
    tiebreak: int


MAX_BUFFER_BYTES = 100 * 10**6
Entry = tuple[Place, Passage]


def entries_of(segment: Segment) -> list[Entry]:
    return list(zip(map(Place._make, segment["places"].tolist()), segment.unpack(), strict=True))


def size_of(passage: Passage) -> int:
    """About the bytes that it takes in a segment, where a track's coded word and passage take two and a third."""
    arrays: list[Array] = [getattr(passage, field.name) for field in fields(Passage)[1:]]
    return sum(array.nbytes for array in arrays) + 7 * len(passage.words) // 3 + 8 * len(Place._fields)


class Buffer:
    """The passages of a segment that is still to be written."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        return self._bytes >= MAX_BUFFER_BYTES or len(self.entries) >= MAX_PASSAGES

    def append(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._bytes += size_of(entry[1])

    def take(self) -> list[Entry]:
        entries, self.entries, self._bytes = self.entries, [], 0
        return entries


def write_segment(path: Path, entries: Sequence[Entry], word_count: int) -> SegmentRow:
    """Its row, which has no number yet."""
    places, passages = zip(*sorted(entries, key=lambda entry: entry[0].content), strict=True)
    columns = {**Segment.build(passages, word_count).raw, "places": np.array(places, np.int64)}
    return SegmentRow(-1, write_columns(path, columns), len(entries), path.stat().st_size)


def read_contents(folder: Path, row: SegmentRow) -> Array:
    """The content of each passage, without reading the rest."""
    return ColumnFile(segment_path(folder, row.number), row.checksum).column("places")[:, 0].copy()


def is_uncompressed(folder: Path, row: SegmentRow) -> bool:
    """Whether it has format 1, and so must be converted each time that it is opened."""
    return "passages" in ColumnFile(segment_path(folder, row.number), row.checksum).raw


def read_segment(folder: Path, row: SegmentRow, word_count: int, *, lazily: bool = False) -> Segment:
    """Map a segment, and verify it now or as it is used."""
    file = ColumnFile(segment_path(folder, row.number), row.checksum)
    if not lazily:
        file.verify_all()
    try:
        columns = _converted(file, row.passages) if "passages" in file.raw else file.raw
        if _has_its_shapes(columns, row.passages, word_count):
            return Segment(columns, file)
    except KeyError:
        raise damaged(file.path, "it has other columns than a segment") from None
    except IndexError, ValueError:
        pass
    raise damaged(file.path, OUT_OF_BOUNDS)


def _converted(file: ColumnFile, passages: int) -> dict[str, Array]:
    """Format 1 has plain ids and no embeddings."""
    columns = {name: file.column(name) for name in file.raw}
    plain_ids = columns.pop("passages"), columns.pop("words")
    empty: dict[str, Array] = {
        "embedding_starts": np.zeros(passages + 1, np.uint32),
        "embeddings": np.empty(0, np.uint8),
    }
    return empty | columns | coded_columns(columns, *plain_ids)


def _has_its_shapes(columns: dict[str, Array], passages: int, word_count: int) -> bool:
    tracks = len(columns["geometry"])
    lengths = dict.fromkeys(DIVIDED, passages + 1) | {"list_starts": word_count + 1, "frequencies": word_count}
    lengths |= dict.fromkeys(["signatures", "passage_lows", "word_lows"], tracks) | {"colours": passages}
    lengths["passage_highs"] = high_words(tracks, word_count, passages)
    lengths["word_highs"] = high_words(tracks, passages, word_count)
    if columns["signatures"].dtype == np.uint64:
        lengths |= {"list_sums": word_count, "passage_sums": passages}
    has_places = columns["places"].shape == (passages, len(Place._fields))
    return has_places and all(len(columns[name]) == length for name, length in lengths.items())
