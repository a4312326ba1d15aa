"""Min-hash sketches of visual phrases (the thesis' 5.6).

A phrase is a feature's word, a neighbour's word, and the quarter of the feature's own frame in which the neighbour
lies, so cropping, scaling, turning and mirroring leave it alone. All words have one random order. The features whose
words come first in it are a passage's centres, and in each quarter of a centre the first word completes a phrase. So
two copies pick many of the same few phrases, which unrelated pictures seldom share.
"""

import numpy as np

from resight.arrays import Array, Bytes, Floats, Ints
from resight.kernels import kernel, leaf
from resight.scoring.matching import Stored
from resight.scoring.tags import tag_variants

PHRASE_BITS = 34
_CENTRES = 128
_COARSEST = 1000  # features; a smaller copy lacks the finer ones
# A neighbour's distance, in the centre's sigmas, and the most that its area may differ by.
_NEAREST, _FARTHEST, _AREA_RATIO = 3.0, 14.0, 4.0
_RANKS = np.random.default_rng(0).permutation(2**16).astype(np.int32)


def sketch(stored: Stored) -> Array:
    """At most four phrases for each centre, as distinct numbers of PHRASE_BITS."""
    areas = areas_of(stored)
    tracks = np.argsort(-areas, kind="stable")[:_COARSEST]
    tracks = tracks[np.argsort(_RANKS[stored.words[tracks]].astype(np.uint16), kind="stable")]
    places = np.ascontiguousarray(stored.places.take(tracks, axis=1).swapaxes(1, 2))
    variants = tag_variants(stored.signatures[tracks])
    phrases = _phrases(_RANKS[stored.words[tracks]], variants, stored.shapes[tracks], areas[tracks], places)
    phrases = np.sort(phrases, axis=None)
    return np.asarray(phrases[np.diff(phrases, prepend=-1) > 0])


def areas_of(stored: Stored) -> Floats:
    """Each track's sigma squared."""
    a, b, c, d = stored.shapes.T
    return np.asarray(a * d - b * c, np.float32)


@kernel
def _phrases(ranks: Ints, variants: Bytes, shapes: Floats, areas: Floats, places: Floats) -> Array:
    """(centres, 4), and -1 for an empty quarter. The tracks are ordered by rank; `places` is (frames, 2, tracks)."""
    phrases, quarters = np.full((min(_CENTRES, len(ranks)), 4), -1, np.int64), np.empty(len(ranks), np.int32)
    for centre in range(len(phrases)):
        frame = 0
        while places[frame, 0, centre] < 0 and frame + 1 < len(places):
            frame += 1
        _place_around(centre, shapes[centre], areas, places[frame, 0], places[frame, 1], quarters)
        # In the frame of the variant that was quantised: inverting turns it round, and a mirror flips one axis.
        turn = (3 if variants[centre] & 2 else 0) ^ (variants[centre] & 1)
        for quarter in range(4):
            other = _first_in(quarters, np.int32(quarter ^ turn))
            if other < len(ranks):
                phrases[centre, quarter] = np.int64(ranks[centre]) << 18 | np.int64(ranks[other]) << 2 | quarter
    return phrases


@leaf
def _place_around(centre: int, shape: Floats, areas: Floats, xs: Floats, ys: Floats, quarters: Ints) -> None:
    """Each track's quarter of the centre's frame, or -1 if it is no neighbour. Without branches, LLVM vectorises it."""
    x, y, area = xs[centre], ys[centre], areas[centre]
    a, b, c, d = shape[0] / area, shape[1] / area, shape[2] / area, shape[3] / area
    least, most = area / np.float32(_AREA_RATIO), area * np.float32(_AREA_RATIO)
    for other in range(len(quarters)):
        along, across = d * (xs[other] - x) - b * (ys[other] - y), a * (ys[other] - y) - c * (xs[other] - x)
        squared = along * along + across * across
        is_near = (xs[other] >= 0) & (squared > np.float32(_NEAREST**2)) & (squared < np.float32(_FARTHEST**2))
        is_neighbour = is_near & (areas[other] > least) & (areas[other] < most)
        quarters[other] = 2 * (along > 0) + (across > 0) if is_neighbour else -1


@leaf
def _first_in(quarters: Ints, quarter: np.int32) -> int:
    first = none = np.int32(len(quarters))
    for other in range(len(quarters)):
        first = min(first, np.int32(other) if quarters[other] == quarter else none)
    return int(np.int64(first))
