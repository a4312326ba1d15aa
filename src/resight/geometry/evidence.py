"""From the inliers of a homography to the odds that the object is really there.

    amount   = Σ weight * (weight / crowd) * sqrt(sigma / 0.02) * (the part of the feature inside the region)
    log odds = 4.8 ln(amount - 1.3 * the amount by chance) + 0.75 ln(min(coverage, 1/3)) + 3.3 - the price of the pose

`crowd` is the weight of all inliers that share an inlier's pixels, so a letter that matches through twenty features
counts once. A large feature has few rivals for its place, so it counts for more than a fine one. One that reaches
over the outline shows little more than a silhouette, which many things share.

Some matches are real and still not the object: a station's logo, a ticker, a corner, a shared line of text, the same
wallpaper. However many inliers they have, three limits keep their odds below even.
"""

from typing import NamedTuple

import numpy as np

from resight.arrays import Doubles, Floats
from resight.geometry.layout import Layout
from resight.kernels import kernel, leaf

VERIFIED = float(np.log(9))  # the log odds of a confidence of 0.9

_USUAL_SIGMA = 0.02
_CROWD_RADIUS = 10.0  # in sigmas: about as far as two descriptors overlap
_RIM_SHARE, _RIM_WIDTH = 0.1, 7.0  # what a feature on the outline counts for, and the sigmas that it sees
_AMOUNT_GAIN, _COVERAGE_GAIN, _OFFSET = 4.8, 0.75, 3.3
_CHANCE_FACTOR = 1.3  # above 1, since the homography was picked for its inliers and the control's was not
_TURNED_PRICE, _INVERTED_PRICE, _MIRRORED_PRICE = 1.4, 2.2, 0.5
_ENOUGH_WEIGHT = 0.4  # over a site, to cover it

# The limits. The stronger a match, the more surely the rest of the object would have matched as well.
_MIN_COVERAGE, _COVERAGE_PER_AMOUNT, _AMPLE_COVERAGE = 0.09, 0.0055, 0.22
# Where the inliers are repeats, a pattern explains the homography, and what is unique must cover much more.
_REPEATED, _PATTERN_COVERAGE = 0.15, 0.42
_MIN_THICKNESS = 0.15
_MAX_CHANCE_SHARE = 0.48
_LIMIT_GAIN = 10.0


class Inliers(NamedTuple):
    pairs: Floats  # rows as in `fitting`
    weights: Floats
    uniqueness: Floats  # of each one's feature in the view


def confidence_of(log_odds: float) -> float:
    return float(0.5 + 0.5 * np.tanh(log_odds / 2))


def amount_of(layout: Layout, inliers: Inliers) -> float:
    return float(_independent_shares(inliers.pairs, inliers.weights, layout.outline).sum())


def log_odds(layout: Layout, homography: Doubles, inverted: bool, inliers: Inliers, by_chance: float = 0) -> float:
    """`by_chance` is the amount that the same pictures give under a homography that is known to be wrong."""
    shares = _independent_shares(inliers.pairs, inliers.weights, layout.outline)
    amount, coverage = float(shares.sum()), _coverage(inliers.pairs, inliers.weights, layout.sites)
    odds = _AMOUNT_GAIN * np.log(max(amount - _CHANCE_FACTOR * by_chance, 0.1 * amount) + 1e-6) + _OFFSET
    odds += _COVERAGE_GAIN * np.log(min(coverage + 0.01, 1 / 3)) - _pose_price(homography) - _INVERTED_PRICE * inverted
    needed = min(_MIN_COVERAGE + _COVERAGE_PER_AMOUNT * amount, _AMPLE_COVERAGE)
    repeated = np.count_nonzero(inliers.uniqueness < _REPEATED) / len(shares)
    headroom = min(
        coverage / max(needed, _PATTERN_COVERAGE * repeated),
        _thickness(inliers.pairs, shares, layout.sites) / _MIN_THICKNESS,
        _MAX_CHANCE_SHARE * amount / (by_chance + 1e-3),
    )
    return float(odds if headroom >= 1 else min(odds, _LIMIT_GAIN * (headroom - 1)))


def _pose_price(homography: Doubles) -> float:
    """Chance agreements have any rotation and handedness, and most true ones are upright."""
    (a, b), (c, d) = (homography[:2, :2] - homography[:2, 2:] * homography[2, :2]).tolist()
    mirrored = a * d < b * c
    turn = abs(np.arctan2(c + b, d - a) if mirrored else np.arctan2(c - b, a + d))
    return float(_TURNED_PRICE * min(max(2 * turn - 0.7, 0), 1) + _MIRRORED_PRICE * mirrored)


@kernel
def _independent_shares(pairs: Floats, weights: Floats, outline: Doubles) -> Floats:
    x, y, inverse_reach = np.empty((3, len(pairs)), np.float32)
    for i in range(len(pairs)):
        x[i], y[i], inverse_reach[i] = pairs[i, 0], pairs[i, 1], 1 / (_CROWD_RADIUS * pairs[i, 8])
    shares = np.empty(len(pairs), np.float32)
    for i in range(len(pairs)):
        shares[i] = weights[i] ** 2 / _crowd(x, y, inverse_reach, weights, i) * np.sqrt(pairs[i, 8] / _USUAL_SIGMA)
        shares[i] *= min(_RIM_SHARE + _depth(outline, x[i], y[i]) / (_RIM_WIDTH * pairs[i, 8]), 1)
    return shares


@leaf
def _depth(outline: Doubles, x: float, y: float) -> float:
    """How far inside the clockwise outline a point lies."""
    depth = 1e9
    for start in range(4):
        along_x, along_y = (
            outline[(start + 1) & 3, 0] - outline[start, 0],
            outline[(start + 1) & 3, 1] - outline[start, 1],
        )
        inwards = along_x * (y - outline[start, 1]) - along_y * (x - outline[start, 0])
        depth = min(depth, inwards / np.sqrt(along_x**2 + along_y**2 + 1e-12))
    return max(depth, 0.0)


@leaf
def _crowd(x: Floats, y: Floats, inverse_reach: Floats, weights: Floats, i: int) -> float:
    crowd = np.float32(0)
    for j in range(len(weights)):
        apart = ((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2) * inverse_reach[i] * inverse_reach[j]
        crowd += max(np.float32(0), np.float32(1) - apart) * weights[j]
    return float(crowd)


@kernel
def _coverage(pairs: Floats, weights: Floats, sites: Floats) -> float:
    """The share of the sites that lie under inliers, those in the middle counting most."""
    covered = total = 0.0
    for site in range(len(sites)):
        under = np.float32(0)
        for i in range(len(pairs)):
            reach = np.float32(3) * pairs[i, 8] + np.float32(0.04)
            distance = (pairs[i, 0] - sites[site, 0]) ** 2 + (pairs[i, 1] - sites[site, 1]) ** 2
            under += weights[i] * max(np.float32(0), np.float32(1) - distance / (reach * reach))
        covered += sites[site, 2] * min(under / _ENOUGH_WEIGHT, 1)
        total += sites[site, 2]
    return covered / total


@kernel
def _thickness(pairs: Floats, shares: Floats, sites: Floats) -> float:
    """The inliers' extent over that of the sites, in the direction where that is least."""
    all_xx, all_xy, all_yy = _covariance(sites, np.ones(len(sites), np.float32))
    xx, xy, yy = _covariance(pairs, shares)
    # The smaller eigenvalue of the one covariance relative to the other, from the product and the mean of both.
    all_area = all_xx * all_yy - all_xy**2
    product, mean = (xx * yy - xy**2) / all_area, (all_yy * xx - 2 * all_xy * xy + all_xx * yy) / all_area / 2
    return float(np.sqrt(product / (mean + np.sqrt(max(mean * mean - product, 0)))))


@leaf
def _covariance(points: Floats, weights: Floats) -> tuple[float, float, float]:
    """Of the first two columns."""
    total = x = y = xx = xy = yy = 0.0
    for i in range(len(weights)):
        weight, at_x, at_y = np.float64(weights[i]), points[i, 0], points[i, 1]
        total, x, y = total + weight, x + weight * at_x, y + weight * at_y
        xx, xy, yy = xx + weight * at_x * at_x, xy + weight * at_x * at_y, yy + weight * at_y * at_y
    x, y = x / total, y / total
    return xx / total - x * x + 1e-5, xy / total - x * y, yy / total - y * y + 1e-5
