"""Homographies from matched regions.

Kernels here take pairs as rows of (x, y, u, v, a, b, c, d, sigma): the view's point (x, y) lies at (u, v) in the frame,
and the two regions' shapes say that offsets there are mapped by [[a, b], [c, d]]. So one pair is a whole
hypothesis. A view's region has the area 1, and sigma is the size of its feature.
"""

import numpy as np

from resight.arrays import Doubles, Floats, Ints
from resight.kernels import kernel, leaf

_X, _Y, _U, _V, _A, _B, _C, _D, _SIGMA = range(9)
_SEEDS = 40
_AMPLE_SUPPORT = 8.0
_MAX_SHAPE_ERROR = 0.5  # relative, between a pair's matrix and the model's
# One pair's matrix is rough, so what it predicts may be off by this share of the distance.
_SEED_SLACK = 0.3
# A pair's matrix weighs as much as two more points at this distance.
_SHAPE_LEVER = 0.04
_FLATNESS = 0.004  # the prior against a change of depth across the region


@kernel
def make_pairs(regions: Floats, shapes: Floats, places: Floats, matches: Ints) -> Floats:
    """(matches, 9) for rows of feature, track and variant, given the tracks' places in one frame."""
    pairs = np.empty((len(matches), 9), np.float32)
    for number in range(len(matches)):
        feature, track, variant = matches[number, 0], matches[number, 1], matches[number, 2]
        a, b, c, d = regions[feature, 2], regions[feature, 3], regions[feature, 4], regions[feature, 5]
        area = a * d - b * c
        # Inverted contrast turns a patch round, and a mirror flips its second axis.
        first = (-1 if variant & 2 else 1) / area
        second = -first if variant & 1 else first
        pair = pairs[number]
        pair[_X], pair[_Y], pair[_U], pair[_V] = (
            regions[feature, 0],
            regions[feature, 1],
            places[track, 0],
            places[track, 1],
        )
        pair[_A] = shapes[track, 0] * first * d - shapes[track, 1] * second * c
        pair[_B] = shapes[track, 1] * second * a - shapes[track, 0] * first * b
        pair[_C] = shapes[track, 2] * first * d - shapes[track, 3] * second * c
        pair[_D] = shapes[track, 3] * second * a - shapes[track, 2] * first * b
        pair[_SIGMA] = np.sqrt(area)
    return pairs


@kernel
def best_seed(pairs: Floats, matches: Ints, weights: Floats, priors: Floats) -> tuple[int, float, Floats]:
    """The seed that most weight agrees with, that weight times its variant's prior, and the weights of those pairs."""
    best, best_support = -1, 0.0
    agreeing, best_agreeing = np.empty(len(pairs), np.float32), np.zeros(len(pairs), np.float32)
    untried = weights.copy()
    for _ in range(min(_SEEDS, len(pairs))):
        seed = _heaviest(untried)
        untried[seed] = 0
        # A good seed's supporters would mostly propose the same again.
        if best_agreeing[seed] > 0 and best_support > _AMPLE_SUPPORT:
            continue
        support = _support(pairs, matches, weights, seed, agreeing) * priors[matches[seed, 2]]
        if support > best_support:
            best, best_support, agreeing, best_agreeing = seed, support, best_agreeing, agreeing
    return best, best_support, best_agreeing


@leaf
def _heaviest(weights: Floats) -> int:
    heaviest, most = 0, weights[0]
    for number in range(len(weights)):
        if weights[number] > most:
            heaviest, most = number, weights[number]
    return heaviest


@leaf
def _support(pairs: Floats, matches: Ints, weights: Floats, seed: int, agreeing: Floats) -> float:
    """Matches come ordered by track, and a track counts once."""
    a, b, c, d = pairs[seed, _A], pairs[seed, _B], pairs[seed, _C], pairs[seed, _D]
    area, support, last_track = abs(a * d - b * c), 0.0, -1
    for other in range(len(pairs)):
        agreeing[other] = 0
        if matches[other, 2] != matches[seed, 2] or matches[other, 1] == last_track:
            continue
        dx, dy = pairs[other, _X] - pairs[seed, _X], pairs[other, _Y] - pairs[seed, _Y]
        miss_u = pairs[seed, _U] + a * dx + b * dy - pairs[other, _U]
        miss_v = pairs[seed, _V] + c * dx + d * dy - pairs[other, _V]
        allowed = area * (_SEED_SLACK**2 * (dx * dx + dy * dy) + pairs[other, _SIGMA] ** 2 + 0.02**2)
        if miss_u**2 + miss_v**2 < allowed and _shape_error(pairs, other, a, b, c, d) < (1.2 * _MAX_SHAPE_ERROR) ** 2:
            agreeing[other], last_track = weights[other], matches[other, 1]
            # Neighbours of the seed share its pixels, and so are no independent witnesses.
            apart = (dx * dx + dy * dy) / (4 * pairs[seed, _SIGMA]) ** 2
            support += weights[other] * (1 if other == seed else min(1, 0.2 + apart))
    return support


@leaf
def _shape_error(pairs: Floats, pair: int, a: float, b: float, c: float, d: float) -> float:
    """Squared, relative to the mean size of the two matrices."""
    own_a, own_b, own_c, own_d = pairs[pair, _A], pairs[pair, _B], pairs[pair, _C], pairs[pair, _D]
    difference = (own_a - a) ** 2 + (own_b - b) ** 2 + (own_c - c) ** 2 + (own_d - d) ** 2
    return float(4 * difference / ((own_a + a) ** 2 + (own_b + b) ** 2 + (own_c + c) ** 2 + (own_d + d) ** 2))


@kernel
def refine(
    pairs: Floats, matches: Ints, weights: Floats, start: Floats, extent: Doubles, tolerances: Doubles
) -> tuple[Doubles, Floats]:
    """Fit to the weights `start`, then to the inliers within each tolerance in turn.

    `extent` is the region's width and height.
    Returns the homography, and each pair's weight as a one-to-one inlier of it.
    """
    homography, system = np.zeros((3, 3)), np.empty((9, 9))
    inliers = start.copy()
    highest = 0
    for pair in range(len(matches)):
        highest = max(highest, matches[pair, 0], matches[pair, 1])
    holders = np.empty((2, highest + 1), np.int32)
    for tolerance in tolerances:
        if not _fit(pairs, inliers, extent, system, homography):
            return homography, np.zeros_like(start)
        for pair in range(len(pairs)):
            inliers[pair] = weights[pair] * _agreement(homography, pairs, pair, tolerance) if weights[pair] > 0 else 0
        _keep_one_to_one(matches, inliers, holders)
    return homography, inliers


@kernel
def agreements(homography: Doubles, pairs: Floats, tolerance: float) -> Floats:
    """From 1 for a pair that the homography predicts exactly to 0 for one outside the tolerance."""
    result = np.empty(len(pairs), np.float32)
    for pair in range(len(pairs)):
        result[pair] = _agreement(homography, pairs, pair, tolerance)
    return result


@leaf
def _agreement(h: Doubles, pairs: Floats, pair: int, tolerance: float) -> float:
    x, y = pairs[pair, _X], pairs[pair, _Y]
    depth = h[2, 0] * x + h[2, 1] * y + 1
    if depth < 0.1:
        return 0.0
    u, v = (h[0, 0] * x + h[0, 1] * y + h[0, 2]) / depth, (h[1, 0] * x + h[1, 1] * y + h[1, 2]) / depth
    a, b = (h[0, 0] - u * h[2, 0]) / depth, (h[0, 1] - u * h[2, 1]) / depth
    c, d = (h[1, 0] - v * h[2, 0]) / depth, (h[1, 1] - v * h[2, 1]) / depth
    allowed = abs(a * d - b * c) * (tolerance**2 + pairs[pair, _SIGMA] ** 2) + 1e-12
    miss = ((u - pairs[pair, _U]) ** 2 + (v - pairs[pair, _V]) ** 2) / allowed
    if miss >= 1:
        return 0.0
    return float((1 - miss) * max(0, 1 - (_shape_error(pairs, pair, a, b, c, d) / _MAX_SHAPE_ERROR**2) ** 2))


@leaf
def _keep_one_to_one(matches: Ints, inliers: Floats, holders: Ints) -> None:
    """Of the inliers that share a feature, and then of those that share a track, the heaviest stays."""
    for side in range(2):
        for pair in range(len(matches)):
            holders[side, matches[pair, side]] = -1
        for pair in range(len(matches)):
            holder = holders[side, matches[pair, side]]
            if holder >= 0 and inliers[holder] >= inliers[pair]:
                inliers[pair] = 0
            else:
                holders[side, matches[pair, side]] = pair
                if holder >= 0:
                    inliers[holder] = 0


@leaf
def _fit(pairs: Floats, weights: Floats, extent: Doubles, system: Doubles, homography: Doubles) -> bool:
    """Weighted least squares on  u (h6 x + h7 y + 1) = h0 x + h1 y + h2,  its twin for v, and their derivatives."""
    total = centre_u = centre_v = area = 0.0
    for pair in range(len(pairs)):
        total += weights[pair]
        if weights[pair] > 0:
            centre_u += weights[pair] * pairs[pair, _U]
            centre_v += weights[pair] * pairs[pair, _V]
            area += weights[pair] * abs(pairs[pair, _A] * pairs[pair, _D] - pairs[pair, _B] * pairs[pair, _C])
    if total <= 0:
        return False
    centre_u, centre_v, size = centre_u / total, centre_v / total, np.sqrt(area / total)
    for row in range(9):
        for column in range(9):
            system[row, column] = 0
    for axis in range(2):
        system[6 + axis, 6 + axis] = _FLATNESS * np.sqrt(total) * extent[axis] ** 2
    for pair in range(len(pairs)):
        if weights[pair] > 0:
            x, y, lever = (
                np.float64(pairs[pair, _X]),
                np.float64(pairs[pair, _Y]),
                weights[pair] * _SHAPE_LEVER**2 / total**0.5,
            )
            for axis in range(2):
                at = (pairs[pair, _U + axis] - (centre_v if axis else centre_u)) / size
                by_x, by_y = pairs[pair, _A + 2 * axis] / size, pairs[pair, _B + 2 * axis] / size
                _add_equation(system, axis, (x, y, 1.0, -at * x, -at * y, at), np.float64(weights[pair]))
                _add_equation(system, axis, (1.0, 0.0, 0.0, -at - by_x * x, -by_x * y, by_x), lever)
                _add_equation(system, axis, (0.0, 1.0, 0.0, -by_y * x, -at - by_y * y, by_y), lever)
    if not _solve(system):
        return False
    homography[2, 0], homography[2, 1], homography[2, 2] = system[6, 8], system[7, 8], 1
    for column in range(3):
        homography[0, column] = size * system[column, 8] + centre_u * homography[2, column]
        homography[1, column] = size * system[3 + column, 8] + centre_v * homography[2, column]
    return True


@leaf
def _add_equation(system: Doubles, axis: int, terms: tuple[float, ...], weight: float) -> None:
    """Terms: the factors of the axis' three entries, of h6 and h7, and the right side. Fills the upper triangle."""
    for i in range(5):
        row = 3 * axis + i if i < 3 else i + 3
        for j in range(i, 6):
            system[row, 3 * axis + j if j < 3 else j + 3] += weight * terms[i] * terms[j]


@leaf
def _solve(system: Doubles) -> bool:
    """Gaussian elimination on the upper triangle of the symmetric 8 x 8; the last column becomes the solution."""
    for pivot in range(8):
        if system[pivot, pivot] < 1e-12:
            return False
        for row in range(pivot + 1, 8):
            factor = system[pivot, row] / system[pivot, pivot]
            for column in range(row, 9):
                system[row, column] -= factor * system[pivot, column]
    for row in range(7, -1, -1):
        for column in range(row + 1, 8):
            system[row, 8] -= system[row, column] * system[column, 8]
        system[row, 8] /= system[row, row]
    return True
