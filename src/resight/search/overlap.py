"""How much of one stored picture another holds a copy of.

A copy is an affine image of its source, to within a pixel or two, which a photo from another standpoint is not. It
matches all over, which a shared logo or caption does not. And its coarse features match too, whereas those of two
pictures under one watermark see what lies between the letters. Last, its middle matches about as well as its best
parts, whereas two forms, screenshots or framed photos agree very well around what they hold, and not in it.
"""

from statistics import median

import cv2
import numpy as np

from resight.arrays import Array, Bools, Doubles, Floats, Ints
from resight.intrinsics import signature_distance
from resight.kernels import kernel
from resight.scoring.matching import Stored
from resight.scoring.sketches import areas_of

_MAX_DISTANCE = 36  # bits
_RIVALS = 4  # of the tracks that have one word, only so many are tried
_MIN_INLIERS = 15
_TOLERANCE = 0.004  # of the longer side of the picture that shows less
_MOVING_TOLERANCE = 0.02  # two copies of a video are sampled at other moments
_MAX_STRETCH = 2.0
_GRID = 5
_COARSE = 0.2  # the share of the features that count as coarse
_DENSITY = 0.12  # the share of a cell's features that must match for all of it to count
# For the middle: a finer grid, the share of the matched features' own density that a cell needs, and what must pass.
_FINE_GRID, _RELATIVE_DENSITY, _MIN_MIDDLE = 7, 0.3, 0.5
_MIDDLE = np.exp(-2 * np.add.outer(*[np.linspace(-1, 1, 2 * _FINE_GRID + 1)[1::2] ** 2] * 2)).ravel()


def share_within(part: Stored, whole: Stored) -> float:
    """From 0 to 1: the median of the first, middle and last frame, as the next piece of a take matches at one end."""
    own, other = _matches(part.words, part.signatures, whole.words, whole.signatures)
    if len(own) < _MIN_INLIERS:
        return 0.0
    last, is_there = len(part.places) - 1, whole.places[:, other, 0] >= 0
    areas, finest = areas_of(part), _area_quantile(areas_of(whole), 0.2)

    def share_of(here: Array) -> float:
        """In the frame that has most of its matches."""
        is_shared = is_there & (here[own, 0] >= 0)
        frame = is_shared.sum(axis=1).argmax()
        tracks, there = own[is_shared[frame]], whole.places[frame, other[is_shared[frame]]]
        if (fit := _fit(here[tracks], there, _MOVING_TOLERANCE if last else _TOLERANCE)) is None:
            return 0.0
        zoom, is_inlier = fit
        # Features that are finer than nearly all of the other picture's had no chance to match.
        had_a_chance, is_matched = (here[:, 0] >= 0) & (areas * zoom**2 >= finest), np.zeros(len(areas), bool)
        is_matched[tracks[is_inlier]] = True
        had_a_chance |= is_matched
        if _middle_covered(here, had_a_chance, is_matched) < _MIN_MIDDLE:
            return 0.0
        is_coarse = had_a_chance & (areas >= _area_quantile(areas[had_a_chance], 1 - _COARSE))
        return float(np.sqrt(_covered(here, had_a_chance, is_matched) * _covered(here, is_coarse, is_matched)))

    return median(share_of(part.places[frame]) for frame in {0, last // 2, last})


def _area_quantile(values: Floats, share: float) -> float:
    """A little less, since stored areas come in steps, and those of one step belong together."""
    rank = int(share * len(values))
    return 0.99 * float(np.partition(values, rank)[rank])


@kernel
def _matches(words: Ints, signatures: Array, other_words: Ints, others: Array) -> tuple[Ints, Ints]:
    """The pairs of tracks with one word and near signatures, in the variant that most of them have."""
    # For each variant.
    pairs, counts = np.empty((4, 2, _RIVALS * len(words)), np.int32), np.zeros(4, np.int64)
    first = best = 0
    for track in range(len(words)):
        while first < len(other_words) and other_words[first] < words[track]:
            first += 1
        for other in range(first, min(first + _RIVALS, len(other_words))):
            if other_words[other] != words[track]:
                break
            low, high = signatures[track, 0], signatures[track, 1]
            if signature_distance(low, high, others[other, 0], others[other, 1]) <= _MAX_DISTANCE:
                variant = int(np.int64((high ^ others[other, 1]) >> np.uint64(56)) & 3)
                pairs[variant, 0, counts[variant]], pairs[variant, 1, counts[variant]] = track, other
                counts[variant] += 1
                best = variant if counts[variant] > counts[best] else best
    return pairs[best, 0, : counts[best]], pairs[best, 1, : counts[best]]


def _fit(here: Array, there: Array, tolerance: float) -> tuple[float, Bools] | None:
    """How much larger things are there, and which matches one affine map explains."""
    if len(here) < _MIN_INLIERS:
        return None
    matrix, _ = cv2.estimateAffine2D(here, there, ransacReprojThreshold=1.25 * tolerance, maxIters=300)
    if matrix is None:
        return None
    (a, b, _), (c, d, _) = matrix.tolist()
    zoom = abs(a * d - b * c) ** 0.5
    # For singular values s and t, the squares add up to s² + t², and zoom² is s t.
    if not a * a + b * b + c * c + d * d < (_MAX_STRETCH + 1 / _MAX_STRETCH) * zoom**2:
        return None
    is_inlier = np.linalg.norm(here @ matrix[:, :2].T + matrix[:, 2] - there, axis=1) < tolerance * max(zoom, 1)
    return (zoom, is_inlier) if is_inlier.sum() >= _MIN_INLIERS else None


def _covered(places: Floats, counted: Bools, is_matched: Bools) -> float:
    features, matched = _cell_counts(places, counted, is_matched, _GRID)
    return _share_of_cells(features, matched, _DENSITY, 1.0)


def _middle_covered(places: Floats, counted: Bools, is_matched: Bools) -> float:
    features, matched = _cell_counts(places, counted, is_matched, _FINE_GRID)
    density = float(matched @ (matched / np.maximum(features, 1)) / matched.sum())
    return _share_of_cells(features, matched, _RELATIVE_DENSITY * density, _MIDDLE)


def _share_of_cells(features: Doubles, matched: Doubles, density: float, importance: Doubles | float) -> float:
    """A cell counts by the root of its features, so that a busy logo does not outweigh a calm picture."""
    weights = importance * np.sqrt(features)
    return float(weights @ np.minimum(matched / (density * features + 1e-6), 1) / weights.sum())


@kernel
def _cell_counts(places: Floats, counted: Bools, is_matched: Bools, side: int) -> tuple[Doubles, Doubles]:
    """The counted features, and the matched among them, in each cell of a square grid over them."""
    left = top = 1.0
    right = bottom = 0.0
    for track in range(len(places)):
        if counted[track]:
            left, right = min(left, places[track, 0]), max(right, places[track, 0] + 1e-6)
            top, bottom = min(top, places[track, 1]), max(bottom, places[track, 1] + 1e-6)
    features, matched = np.zeros(side * side), np.zeros(side * side)
    for track in range(len(places)):
        if counted[track]:
            column = int(side * (places[track, 0] - left) / (right - left))
            cell = column + side * int(side * (places[track, 1] - top) / (bottom - top))
            features[cell] += 1
            matched[cell] += is_matched[track]
    return features, matched
