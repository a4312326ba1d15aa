"""The scan of the inverted file: a first score for every passage.

    closeness = exp(-(h / WIDTH)²)                for a Hamming distance h of at most MAX_DISTANCE
    weight    = idf(word) * closeness * (damping of bursts)

A match is damped by the square root of its share among the matches of its query feature in the collection, among
that feature's matches in the passage, and among the matches of its posting. The matches then vote on the variant,
rotation and change of scale, and the best cell counts.

Idf comes from the live postings that the scan reads anyway, and the norm is free of it. So a commit has no
statistics to renew, and scores do not depend on how passages are spread over segments.
"""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from resight.arrays import Array, Bools, Bytes, Doubles, Floats, Ints
from resight.intrinsics import prefetch, signature_distance
from resight.kernels import kernel, leaf
from resight.scoring.query import Probes
from resight.store.segment import Segment

MAX_DISTANCE = 44
WIDTH = 25.0
# What a vote is worth for [variant, rotation]. Most pictures are upright, and few are mirrored or inverted.
POSE_PRIOR = np.outer([1, 0.6, 0.7, 0.4], [1, 0.8, 0.6, 0.6, 0.6, 0.6, 0.6, 0.8]).astype(np.float32)

_UNIT = 2**20  # sums across segments are kept as integers, so that their order cannot matter
# A match is one int64: passage (16 bits), probe (20), a hash of the posting (12), distance (7), tag (8).
_POSTING_SLOTS = 4096


def scan(segments: Sequence[Segment], live: Bools, probes: Probes) -> Floats:
    """A score for each passage of the segments in turn; 0 where nothing matches."""
    words, variants, signatures, _, poses = probes
    closeness = np.exp(-((np.arange(MAX_DISTANCE + 1) / WIDTH) ** 2))
    units = np.rint(_UNIT * closeness).astype(np.int64)
    frequencies, masses = np.zeros(words.size, np.int64), np.zeros(len(words), np.int64)
    lookup = (words, variants, signatures, units, frequencies, masses)
    ends = accumulate(map(len, segments))
    matches = [
        _match_postings(own.list_starts, own.passages, own.signatures, live[end - len(own) : end].copy(), *lookup)
        for own, end in zip(segments, ends, strict=True)
    ]
    probe_weights = weigh_probes(probes, frequencies.reshape(words.shape), masses / _UNIT, int(live.sum()))
    # Half a power more is the match's part in its share of the collection's matches.
    scores = [
        _vote(own, len(segment), probe_weights, closeness**1.5, poses, POSE_PRIOR)
        / norms(np.diff(segment.track_starts))
        for segment, own in zip(segments, matches, strict=True)
    ]
    return np.concatenate([np.empty(0, np.float32), *scores])


def weigh_probes(probes: Probes, frequencies: Array, masses: Doubles, passage_count: int) -> Floats:
    """`frequencies` counts the passages that have each probe's word, and `masses` sums each feature's closeness."""
    idf = np.log(1 + passage_count / (1 + frequencies))
    return np.asarray(probes.weights * idf / np.sqrt(masses + 0.05)[:, None], np.float32)


def norms(track_counts: Array) -> Floats:
    """Far gentler than a cosine's, since the object may be a small part of a rich picture."""
    return np.asarray((track_counts + 200.0) ** 0.2, np.float32)


@kernel
def _match_postings(
    list_starts: Array,
    passages: Array,
    stored: Array,
    live: Bools,
    words: Ints,
    variants: Bytes,
    signatures: Array,
    units: Array,
    frequencies: Array,
    masses: Array,
) -> Array:
    """Also adds to each probe's count of passages, and to each feature's sum of closeness."""
    features, ranks = words.shape
    bounds = np.empty((features * ranks, 2), np.int64)
    for probe, word in enumerate(words.ravel()):
        bounds[probe, 0], bounds[probe, 1] = list_starts[word], list_starts[word + 1]
    matches, count = np.empty(2**16, np.int64), 0
    for probe in range(features * ranks):
        feature, rank, start, end = probe // ranks, probe % ranks, bounds[probe, 0], bounds[probe, 1]
        # Lists are short and scattered, so waiting for memory would take most of the time.
        coming = min(probe + 4, len(bounds) - 1)
        prefetch(passages, bounds[coming, 0])
        for posting in range(bounds[coming, 0], min(bounds[coming, 1], bounds[coming, 0] + 48), 4):
            prefetch(stored, 2 * posting)
        while count + end - start > len(matches):
            matches = np.concatenate((matches, matches))
        frequencies[probe] += _live_passages(passages, live, start, end)
        low, high = signatures[feature, rank, 0], signatures[feature, rank, 1]
        for posting in range(np.uint64(start), np.uint64(end)):
            distance = signature_distance(stored[posting, 0], stored[posting, 1], low, high)
            if distance < len(units) and live[passages[posting]]:
                tag = np.int64(stored[posting, 1] >> np.uint64(56)) ^ variants[feature, rank]
                # Its signature tells a posting from the passage's others, and is the same in any segment.
                slot = np.int64(stored[posting, 0] % np.uint64(_POSTING_SLOTS - 3))
                matches[count] = np.int64(passages[posting]) << 47 | probe << 27 | slot << 15 | distance << 8 | tag
                masses[feature] += units[distance]
                count += 1
    return matches[:count]


@leaf
def _live_passages(passages: Array, live: Bools, start: int, end: int) -> int:
    count, previous = 0, -1
    for posting in range(np.uint64(start), np.uint64(end)):
        count += live[passages[posting]] & (passages[posting] != previous)
        previous = passages[posting]
    return count


@kernel
def _vote(
    matches: Array, passage_count: int, probe_weights: Floats, closeness: Doubles, poses: Floats, prior: Floats
) -> Floats:
    starts = np.zeros(passage_count + 2, np.int64)
    for match in matches:
        starts[(match >> 47) + 2] += 1
    for passage in range(2, passage_count + 2):
        starts[passage] += starts[passage - 1]
    grouped = np.empty(len(matches), np.int64)
    for match in matches:
        grouped[starts[(match >> 47) + 1]] = match
        starts[(match >> 47) + 1] += 1

    scores, cells = np.zeros(passage_count, np.float32), np.empty((4, 8, 8), np.float32)
    by_feature, by_posting = np.zeros(len(poses), np.float32), np.zeros(_POSTING_SLOTS, np.float32)
    for passage in range(passage_count):
        own = grouped[starts[passage] : starts[passage + 1]]
        if len(own):
            cells[:] = 0
            _cast_votes(own, probe_weights, closeness, poses, by_feature, by_posting, cells)
            scores[passage] = _best_cell(cells, prior)
    return scores


@leaf
def _cast_votes(
    matches: Array,
    probe_weights: Floats,
    closeness: Doubles,
    poses: Floats,
    by_feature: Floats,
    by_posting: Floats,
    cells: Floats,
) -> None:
    """`by_feature` and `by_posting` are zero before and after."""
    ranks = np.uint32(probe_weights.shape[1])
    for match in matches:
        by_feature[np.uint32(match >> 27 & 0xFFFFF) // ranks] += closeness[match >> 8 & 127]
        by_posting[match >> 15 & 4095] += closeness[match >> 8 & 127]
    for match in matches:
        probe, variant, near = np.uint32(match >> 27 & 0xFFFFF), match & 3, closeness[match >> 8 & 127]
        feature = probe // ranks
        damping = near / np.sqrt(by_feature[feature] * by_posting[match >> 15 & 4095])
        # A mirror takes an angle a to half a turn less a, and inverted contrast adds half a turn.
        angle = (match >> 2 & 7) - (4 - poses[feature, 0] if variant & 1 else poses[feature, 0]) + 2 * (variant & 2)
        scale = (match >> 5 & 7) - poses[feature, 1]
        cells[variant, int(angle + 8) & 7, int(scale + 8) & 7] += probe_weights[feature, probe % ranks] * near * damping
    for match in matches:
        by_feature[np.uint32(match >> 27 & 0xFFFFF) // ranks] = by_posting[match >> 15 & 4095] = 0


@leaf
def _best_cell(cells: Floats, prior: Floats) -> float:
    """A pose on the border between cells is served by summing two by two."""
    best = np.float32(0)
    for variant in range(4):
        for angle in range(8):
            before = (angle - 1) & 7
            for scale in range(8):
                lower = (scale - 1) & 7
                block = cells[variant, angle, scale] + cells[variant, angle, lower]
                block += cells[variant, before, scale] + cells[variant, before, lower]
                best = max(best, block * prior[variant, angle])
    return float(best)
