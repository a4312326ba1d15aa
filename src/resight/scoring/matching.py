"""Matching a query with the tracks of one passage.

A track's vector is rebuilt as its word's centre plus a fixed step along each signature bit. The query's own vector
is exact, so their cosine says more than a Hamming distance, and can be had for two features of different words.
"""

from dataclasses import dataclass

import numpy as np

from resight.arrays import Array, Bytes, Floats, Ints, unit
from resight.features.packing import unpack_tracks
from resight.intrinsics import dot_rows, signature_distance
from resight.kernels import kernel, leaf
from resight.scoring.lists import Lists
from resight.scoring.query import Probes, Query
from resight.scoring.tags import tag_pose, tag_variants
from resight.vocabulary.projection import DIMENSIONS, LENGTH, SIGNS
from resight.vocabulary.tree import Vocabulary

MAX_DISTANCE = 46
_VERY_GOOD = 0.1
STEP = 19  # the mean size of an entry of a residual
# For each byte of a signature, its eight steps as int8.
_BYTE_STEPS = np.where(np.arange(256)[:, None] >> np.arange(8) & 1, 1, -1).astype(np.int8).view(np.uint64).ravel()


@dataclass(frozen=True)
class Stored:
    """The tracks of one passage, read back from the index."""

    words: Ints
    signatures: Array  # (tracks, 2) uint64, tagged
    shapes: Floats  # (tracks, 4)
    places: Floats  # (frames, tracks, 2); negative where a frame does not show a track
    times: Array

    @classmethod
    def read(cls, lists: Lists, passage: int) -> Stored:
        segment, (words, signatures) = lists.segment, lists.tracks(passage)
        geometry, sightings, times = (segment.rows(name, passage) for name in ("geometry", "sightings", "times"))
        return cls(words, signatures, *unpack_tracks(geometry, sightings, len(times)), times)

    def probes(self, tracks: Array) -> Probes:
        """To search with some of the tracks, just as they are stored."""
        signatures, weights = self.signatures[tracks], np.ones((len(tracks), 1), np.float32)
        return Probes(
            self.words[tracks, None],
            tag_variants(signatures)[:, None],
            signatures[:, None],
            weights,
            tag_pose(self.shapes[tracks]),
        )


def signature_bits(signatures: Array) -> Bytes:
    """(n, DIMENSIONS) zeros and ones."""
    return np.unpackbits(signatures.view(np.uint8), axis=1, count=DIMENSIONS, bitorder="little")


def rebuilt_vectors(vocabulary: Vocabulary, words: Array, bits: Bytes, variants: Array) -> Array:
    """(n, WIDTH) int8. They are near enough to the true ones to find a feature's next words too."""
    vectors = vocabulary.word_centres[words].astype(np.float32)
    vectors[:, :DIMENSIONS] += np.where(bits, STEP, -STEP)
    return np.clip(np.rint(LENGTH * SIGNS[variants] * unit(vectors)), -127, 127).astype(np.int8)


def word_matches(query: Query, stored: Stored) -> Ints:
    """(matches, 3): feature, track and variant of those that share a word and have near signatures, by track."""
    _, variants, signatures, _, _ = query.probes
    chains = (query.first_probe, query.next_probe)
    return _word_matches(*chains, variants, signatures, stored.words, stored.signatures, MAX_DISTANCE)


def cosines(query: Query, stored: Stored, matches: Ints) -> Floats:
    tracks = (stored.words, stored.signatures)
    return _cosines(query.forms, query.word_centres, *tracks, matches, _BYTE_STEPS, DIMENSIONS, LENGTH)


def match_weights(query: Query, stored: Stored, matches: Ints, floor: float) -> Floats:
    """0 where a match's cosine, less what its feature gets by chance, is at the floor, and 1 for a very good match."""
    return _weights(cosines(query, stored, matches), matches, query.chance, query.uniqueness, floor)


@kernel
def _weights(cosines: Floats, matches: Ints, chance: Floats, uniqueness: Floats, floor: float) -> Floats:
    weights = np.empty(len(matches), np.float32)
    for number in range(len(matches)):
        excess = max(cosines[number] - chance[matches[number, 0]] - floor, 0) / (_VERY_GOOD - floor)
        weights[number] = excess * np.sqrt(excess) * uniqueness[matches[number, 0]]
    return weights


@kernel
def _word_matches(
    first_probe: Ints,
    next_probe: Ints,
    variants: Bytes,
    signatures: Array,
    words: Ints,
    stored: Array,
    max_distance: int,
) -> Ints:
    """A track keeps its first few matches, which bounds the work for repeated texture."""
    per_track = 8
    probe_variants, probe_signatures = variants.reshape(-1), signatures.reshape(-1, 2)
    matches, count = np.empty((per_track * len(words), 3), np.int32), 0
    for track in range(len(words)):
        probe, limit = first_probe[words[track]], count + per_track
        while probe >= 0 and count < limit:
            low, high = probe_signatures[probe, 0], probe_signatures[probe, 1]
            if signature_distance(stored[track, 0], stored[track, 1], low, high) <= max_distance:
                matches[count, 0], matches[count, 1] = probe // variants.shape[1], track
                matches[count, 2] = _stored_variant(stored, track) ^ probe_variants[probe]
                count += 1
            probe = next_probe[probe]
    return matches[:count]


@leaf
def _stored_variant(stored: Array, track: int) -> int:
    return int(np.int64(stored[track, 1] >> np.uint64(56)) & 3)


@kernel
def _cosines(
    forms: Array,
    centres: Array,
    words: Ints,
    stored: Array,
    matches: Ints,
    byte_steps: Array,
    dimensions: int,
    query_length: float,
) -> Floats:
    cosines = np.empty(len(matches), np.float32)
    step_groups = np.zeros((1, forms.shape[1] // 8), np.uint64)
    steps, signature_bytes = step_groups.view(np.int8), stored.view(np.uint8)
    previous, length = -1, 1.0
    for number in range(len(matches)):
        track = matches[number, 1]
        word, form = words[track], 4 * matches[number, 0] + (matches[number, 2] ^ _stored_variant(stored, track))
        if track != previous:
            for group in range(dimensions // 8):
                step_groups[0, group] = byte_steps[signature_bytes[track, group]]
            squared = dot_rows(centres, word, centres, word) + 2 * STEP * dot_rows(centres, word, steps, 0)
            previous, length = track, query_length * np.sqrt(squared + dimensions * STEP**2 + 1.0)
        cosines[number] = (dot_rows(forms, form, centres, word) + STEP * dot_rows(forms, form, steps, 0)) / length
    return cosines
