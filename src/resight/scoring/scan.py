"""The scan of the inverted file: a first score for every passage.

    weight = idf(word) * exp(-(h / WIDTH)²)    for a Hamming distance h of at most MAX_DISTANCE

Bursts are damped three times by weight * sqrt(weight / total): among the matches of a query feature in the
collection, among its matches in the passage, and among the matches of a posting. The matches then vote on the
variant, rotation and change of scale, and the best cell counts.

Idf comes from the live postings that the scan reads anyway, and the norm is free of it. So a commit has no
statistics to renew, and scores do not depend on how passages are spread over segments.
"""

from collections.abc import Sequence

import numpy as np

from resight.arrays import Array, Bools, Bytes, Doubles, Floats, Ints
from resight.kernels import kernel, leaf, popcount
from resight.scoring.query import Query
from resight.store.segment import Segment

MAX_DISTANCE = 42
WIDTH = 22.0
IDF_POWER = 1.0
BURST_FLOOR = 0.05
BURST_POWER = 0.5
UNIQUE_POWER = 0.0
NORM_POWER = 0.35
# The share of a passage's score that comes from all matches of the variant, whatever their pose.
LOOSE_SHARE = 0.2
# What a vote is worth for [variant, rotation]. Most pictures are upright, and few are mirrored or inverted.
POSE_PRIOR = np.outer([1, 0.6, 0.7, 0.4], [1, 0.85, 0.7, 0.7, 0.7, 0.7, 0.7, 0.85]).astype(np.float32)

_UNIT = 2**20  # sums across segments are kept as integers, so that their order cannot matter
_SIGNATURE_HIGH = 2**56 - 1
# A match is one int64: passage (16 bits), probe (20), posting modulo 4096 (12), distance (7), tag (8).
MAX_PROBES = 2**20
_POSTING_SLOTS = 4096


def scan(segments: Sequence[Segment], live: Bools, query: Query) -> Floats:
    """A score for each passage of the segments in turn; 0 where nothing matches."""
    words, variants, signatures, _ = query.probes
    closeness = np.exp(-((np.arange(MAX_DISTANCE + 1) / WIDTH) ** 2))
    units = np.rint(_UNIT * closeness).astype(np.int64)
    frequencies, masses = np.zeros(words.size, np.int64), np.zeros(len(words), np.int64)
    starts = np.cumsum([0, *map(len, segments)])
    matches = [
        _match_postings(
            *(segment.list_starts, segment.passages, segment.signatures, live[start : start + len(segment)].copy()),
            *(words, variants, signatures, units, frequencies, masses),
        )
        for segment, start in zip(segments, starts, strict=False)
    ]
    idf = np.log(1 + live.sum() / (1 + frequencies.reshape(words.shape))) ** IDF_POWER
    rarity = (masses / _UNIT + BURST_FLOOR) ** -BURST_POWER * query.uniqueness**UNIQUE_POWER
    probe_weights = (idf * rarity[:, None]).astype(np.float32)
    scores = [np.empty(0, np.float32)]
    for segment, own in zip(segments, matches, strict=True):
        votes = _vote(own, len(segment), probe_weights, closeness ** (1 + BURST_POWER), query.poses, POSE_PRIOR, LOOSE_SHARE)
        scores.append(votes / (np.diff(segment.track_starts).astype(np.float32) + 200) ** NORM_POWER)
    return np.concatenate(scores)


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
        while count + end - start > len(matches):
            matches = np.concatenate((matches, matches))
        frequencies[probe] += _live_passages(passages, live, start, end)
        low, high = signatures[feature, rank, 0], signatures[feature, rank, 1]
        for posting in range(np.uint64(start), np.uint64(end)):
            distance = popcount(stored[posting, 0] ^ low) + popcount((stored[posting, 1] ^ high) & np.uint64(_SIGNATURE_HIGH))
            if distance < len(units) and live[passages[posting]]:
                tag = np.int64(stored[posting, 1] >> np.uint64(56)) ^ variants[feature, rank]
                slot = np.int64(posting) % _POSTING_SLOTS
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
    matches: Array, passage_count: int, probe_weights: Floats, closeness: Doubles, poses: Floats, prior: Floats, loose_share: float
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
            scores[passage] = _best_cell(cells, prior, loose_share)
    return scores


@leaf
def _cast_votes(
    matches: Array, probe_weights: Floats, closeness: Doubles, poses: Floats, by_feature: Floats, by_posting: Floats, cells: Floats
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
        # A mirror reverses angles, and inverted contrast adds half a turn.
        angle = (match >> 2 & 7) + (poses[feature, 0] if variant & 1 else -poses[feature, 0]) + (2 * (variant & 2))
        angle += 4 * (variant & 1)
        scale = (match >> 5 & 7) - poses[feature, 1]
        cells[variant, int(angle + 8) & 7, int(scale + 8) & 7] += probe_weights[feature, probe % ranks] * near * damping
    for match in matches:
        by_feature[np.uint32(match >> 27 & 0xFFFFF) // ranks] = by_posting[match >> 15 & 4095] = 0


@leaf
def _best_cell(cells: Floats, prior: Floats, loose_share: float) -> float:
    """A pose on the border between cells is served by summing two by two."""
    best = 0.0
    for variant in range(4):
        total = peak = np.float32(0)
        for angle in range(8):
            before = (angle - 1) & 7
            for scale in range(8):
                lower = (scale - 1) & 7
                total += cells[variant, angle, scale]
                block = cells[variant, angle, scale] + cells[variant, angle, lower]
                block += cells[variant, before, scale] + cells[variant, before, lower]
                peak = max(peak, block * prior[variant, angle])
        best = max(best, peak + loose_share * prior[variant, 0] * total)
    return best
