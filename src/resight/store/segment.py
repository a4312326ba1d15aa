"""Passages, and the immutable segment that holds many of them as an inverted file.

A passage is the unit of retrieval: a photo, or a few consecutive sampled frames of one shot. A feature that
persists through those frames is one track, with one word and one signature.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from resight.arrays import Array, Bytes, Doubles
from resight.store.columns import ColumnFile
from resight.store.layout import damaged
from resight.store.sorted_ids import decode, encode

MAX_PASSAGES = 2**16
OUT_OF_BOUNDS = "its offsets or ids are out of bounds"
# The column that each column of offsets divides.
DIVIDED = {
    "list_starts": "signatures",
    "track_starts": "geometry",
    "sighting_starts": "sightings",
    "frame_starts": "times",
    "embedding_starts": "embeddings",
}
_STARTS = {column: starts for starts, column in DIVIDED.items()}


@dataclass(frozen=True)
class Passage:
    """The store only moves these arrays about; `features.packing` and `features.colour` give them meaning."""

    words: Array  # (tracks,) unsigned, ascending
    signatures: Array  # (tracks, width) unsigned
    geometry: Bytes  # (tracks, width): each track's first sighting, and the frames that show it
    sightings: Bytes  # (later sightings, width)
    times: Doubles  # (frames,) seconds; one 0 for a photo
    colours: Bytes  # (width,)
    # The learned vectors, flat. Empty if it has none.
    embedding: Bytes = field(default_factory=lambda: np.empty(0, np.uint8))


class Segment:
    """Typed columns, of which docs/format.md has a table. Those of a file are verified as they are used.

    Entry i of a `*_starts` column is the first row of item i, and its last entry is the number of rows.
    """

    def __init__(self, raw: Mapping[str, Array], file: ColumnFile | None = None) -> None:
        # For kernels that verify what they read by `list_sums` or `passage_sums`.
        self.raw = raw
        self._file = file
        self._columns: dict[str, Array] = {}
        # Also in memory, since Numba would compile each kernel again for writable arrays.
        for column in raw.values():
            column.flags.writeable = False

    def __len__(self) -> int:
        return len(self.raw["colours"])

    def __getitem__(self, name: str) -> Array:
        """A whole column. Kernels can trust its offsets."""
        if name not in self._columns:
            column = self._read(name, slice(None))
            if name in DIVIDED and not _divides(column, len(self.raw[DIVIDED[name]]), name == "frame_starts"):
                raise self.damage(OUT_OF_BOUNDS)
            self._columns[name] = column
        return self._columns[name]

    def rows(self, name: str, passage: int) -> Array:
        """One passage's part of the geometry, the sightings, the times or the embeddings."""
        starts = self[_STARTS[name]]
        return self._read(name, slice(starts[passage], starts[passage + 1]))

    @property
    def word_count(self) -> int:
        return len(self.raw["list_starts"]) - 1

    def damage(self, cause: str) -> Exception:
        return damaged(self._file.path, cause) if self._file else ValueError(cause)

    @classmethod
    def build(cls, passages: Sequence[Passage], word_count: int) -> Segment:
        """Invert between 1 and MAX_PASSAGES passages."""
        if not 0 < len(passages) <= MAX_PASSAGES:
            raise ValueError(f"a segment holds 1 to {MAX_PASSAGES} passages, not {len(passages)}")
        words = np.concatenate([passage.words for passage in passages])
        track_counts = [len(passage.words) for passage in passages]
        by_word = np.argsort(words, kind="stable")
        columns = {
            "list_starts": _starts(np.bincount(words, minlength=word_count)),
            "signatures": np.concatenate([passage.signatures for passage in passages]).take(by_word, axis=0),
            "track_starts": _starts(track_counts),
            "geometry": np.concatenate([passage.geometry for passage in passages]),
            "sighting_starts": _starts([len(passage.sightings) for passage in passages]),
            "sightings": np.concatenate([passage.sightings for passage in passages]),
            "frame_starts": _starts([len(passage.times) for passage in passages]),
            "times": np.concatenate([passage.times for passage in passages]),
            "colours": np.stack([passage.colours for passage in passages]),
            "embedding_starts": _starts([len(passage.embedding) for passage in passages]),
            "embeddings": np.concatenate([passage.embedding for passage in passages]),
        }
        owners = np.repeat(np.arange(len(passages), dtype=np.uint16), track_counts)[by_word]
        del by_word
        return cls(columns | coded_columns(columns, owners, words))

    def posting_passages(self) -> Array:
        """The passage of each posting."""
        return self._decode("passage", "list_starts", len(self))

    def track_words(self) -> Array:
        """The word of each track."""
        return self._decode("word", "track_starts", self.word_count)

    def track_signatures(self) -> Array:
        """The signature of each track."""
        return self["signatures"].take(np.argsort(self.posting_passages(), kind="stable"), axis=0)

    def unpack(self) -> list[Passage]:
        """The passages that the segment was built from."""
        words, signatures = (
            np.split(own, self["track_starts"][1:-1]) for own in (self.track_words(), self.track_signatures())
        )
        return [
            Passage(
                words=words[number],
                signatures=signatures[number],
                geometry=self.rows("geometry", number),
                sightings=self.rows("sightings", number),
                times=self.rows("times", number),
                colours=self["colours"][number],
                embedding=self.rows("embeddings", number),
            )
            for number in range(len(self))
        ]

    def _read(self, name: str, rows: slice) -> Array:
        return self._file.column(name, rows) if self._file and name in self._file.raw else self.raw[name][rows]

    def _decode(self, ids: str, starts: str, limit: int) -> Array:
        try:
            return decode(self[f"{ids}_lows"], self[f"{ids}_highs"], self[starts], limit)
        except ValueError:
            raise self.damage(OUT_OF_BOUNDS) from None


def coded_columns(columns: Mapping[str, Array], posting_passages: Array, track_words: Array) -> dict[str, Array]:
    """The compressed ids, and what a scan needs to know of lists that it does not read whole."""
    list_starts, passage_count = columns["list_starts"], len(columns["colours"])
    is_first = np.ones(len(posting_passages) + 1, bool)
    is_first[1:-1] = posting_passages[1:] != posting_passages[:-1]
    is_first[list_starts] = True
    coded = {"frequencies": _sums(is_first[:-1], list_starts).astype(np.min_scalar_type(passage_count))}
    coded["passage_lows"], coded["passage_highs"] = encode(posting_passages, list_starts, passage_count)
    coded["word_lows"], coded["word_highs"] = encode(track_words, columns["track_starts"], len(list_starts) - 1)
    # Only the default method's signatures are read in place.
    if columns["signatures"].dtype == np.uint64:
        checks = signature_checks(columns["signatures"])
        coded["list_sums"], coded["passage_sums"] = _sums(checks, list_starts), np.zeros(passage_count, np.uint32)
        np.add.at(coded["passage_sums"], posting_passages, checks)
    return coded


def signature_checks(signatures: Array) -> Array:
    """The sum of each signature's four uint32. A list or a passage stores the sum of these, modulo 2³²."""
    halves = signatures.view(np.uint32)
    return np.asarray(halves[:, 0] + halves[:, 1] + halves[:, 2] + halves[:, 3])


def _sums(values: Array, starts: Array) -> Array:
    running = np.zeros(len(values) + 1, np.uint32)
    np.cumsum(values, dtype=np.uint32, out=running[1:])
    return np.diff(running[starts])


def _starts(counts: Sequence[int] | Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.uint32)


def _divides(starts: Array, rows: int, none_empty: bool) -> bool:
    in_order = starts[:-1] < starts[1:] if none_empty else starts[:-1] <= starts[1:]
    return bool(starts[0] == 0 and starts[-1] == rows and in_order.all())
