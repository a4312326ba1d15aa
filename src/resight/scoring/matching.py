"""Matching a query with the tracks of one passage.

A track's vector is rebuilt as its word's centre plus a fixed step along each signature bit. The query's own vector
is exact, so their cosine says more than a Hamming distance, and can be had for two features of different words.
"""

from dataclasses import dataclass

import numpy as np

from resight.arrays import Array, Bytes, Floats, Ints
from resight.features.packing import unpack_tracks
from resight.kernels import dot_rows, kernel, leaf, popcount
from resight.scoring.query import Query
from resight.store.segment import Segment, rows
from resight.vocabulary.projection import DIMENSIONS, LENGTH, SIGNS, to_vectors
from resight.vocabulary.tree import Vocabulary

MAX_DISTANCE = 46
POWER = 1.5
_STEP = 19  # the mean size of an entry of a residual
_SIGNATURE_HIGH = 2**56 - 1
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
    def read(cls, segment: Segment, passage: int) -> "Stored":
        words = rows(segment.words, segment.track_starts, passage).astype(np.int32)
        times = rows(segment.times, segment.frame_starts, passage)
        geometry = rows(segment.geometry, segment.track_starts, passage)
        signatures = _gather(segment.list_starts, segment.passages, segment.signatures, words, passage)
        sightings = rows(segment.sightings, segment.sighting_starts, passage)
        return cls(words, signatures, *unpack_tracks(geometry, sightings, len(times)), times)

    def vectors(self, vocabulary: Vocabulary, tracks: Array) -> Array:
        """The rebuilt vectors of some tracks, in the variant that the picture shows."""
        signature_bytes = self.signatures[tracks].view(np.uint8)
        steps = _BYTE_STEPS[signature_bytes].view(np.int8)
        rebuilt = vocabulary.word_centres[self.words[tracks]] + np.float32(_STEP) * steps
        return to_vectors(rebuilt * SIGNS[signature_bytes[:, -1] & 3])


def word_matches(query: Query, stored: Stored) -> Ints:
    """(matches, 3): feature, track and variant of those that share a word and have near signatures, by track."""
    _, variants, signatures, _ = query.probes
    chains = (query.first_probe, query.next_probe)
    return _word_matches(*chains, variants, signatures, stored.words, stored.signatures, MAX_DISTANCE)


def match_weights(query: Query, stored: Stored, matches: Ints, floor: float) -> Floats:
    """A match counts as far as its cosine, less what its feature gets by chance, exceeds the floor."""
    cosines = _cosines(query.forms, query.word_centres, stored.words, stored.signatures, matches, _BYTE_STEPS, DIMENSIONS)
    features = matches[:, 0]
    margins = np.maximum(cosines / np.float32(LENGTH) - query.chance[features] - np.float32(floor), 0)
    return (margins / np.float32(0.1 - floor)) ** POWER * query.uniqueness[features]


@kernel
def _gather(list_starts: Array, passages: Array, stored: Array, words: Ints, passage: int) -> Array:
    """A passage's signatures lie in the lists of its words. Two passes let the reads from memory overlap."""
    postings = np.empty(len(words), np.uint32)
    for track in range(len(words)):
        if track and words[track] == words[track - 1]:
            postings[track] = min(postings[track - 1] + 1, len(passages) - 1)
        else:
            found = _first_at_least(passages, list_starts[words[track]], list_starts[words[track] + 1], passage)
            postings[track] = min(found, len(passages) - 1)
    signatures = np.empty((len(words), 2), np.uint64)
    for track in range(len(words)):
        signatures[track, 0], signatures[track, 1] = stored[postings[track], 0], stored[postings[track], 1]
    return signatures


@leaf
def _first_at_least(values: Array, start: int, end: int, wanted: int) -> int:
    low, high = np.int64(start), np.int64(end)
    while high - low > 64:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < wanted else (low, middle)
    smaller, limit = np.uint16(0), np.uint16(wanted)
    for position in range(np.uint64(low), np.uint64(high)):
        smaller = np.uint16(smaller + np.uint16(values[position] < limit))
    return low + int(smaller)


@kernel
def _word_matches(
    first_probe: Ints, next_probe: Ints, variants: Bytes, signatures: Array, words: Ints, stored: Array, max_distance: int
) -> Ints:
    """A track keeps its first few matches, which bounds the work for repeated texture."""
    per_track = 8
    probe_variants, probe_signatures = variants.reshape(-1), signatures.reshape(-1, 2)
    matches, count = np.empty((per_track * len(words), 3), np.int32), 0
    for track in range(len(words)):
        probe, limit = first_probe[words[track]], count + per_track
        while probe >= 0 and count < limit:
            distance = popcount(stored[track, 0] ^ probe_signatures[probe, 0])
            distance += popcount((stored[track, 1] ^ probe_signatures[probe, 1]) & np.uint64(_SIGNATURE_HIGH))
            if distance <= max_distance:
                matches[count, 0], matches[count, 1] = probe // variants.shape[1], track
                matches[count, 2] = _stored_variant(stored, track) ^ probe_variants[probe]
                count += 1
            probe = next_probe[probe]
    return matches[:count]


@leaf
def _stored_variant(stored: Array, track: int) -> int:
    return int(np.int64(stored[track, 1] >> np.uint64(56)) & 3)


@kernel
def _cosines(forms: Array, centres: Array, words: Ints, stored: Array, matches: Ints, byte_steps: Array, dimensions: int) -> Floats:
    """Times the length of a query's vector."""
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
            squared = dot_rows(centres, word, centres, word) + 2 * _STEP * dot_rows(centres, word, steps, 0)
            previous, length = track, np.sqrt(squared + dimensions * _STEP**2 + 1.0)
        cosines[number] = (dot_rows(forms, form, centres, word) + _STEP * dot_rows(forms, form, steps, 0)) / length
    return cosines
