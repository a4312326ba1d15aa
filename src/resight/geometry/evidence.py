"""How much a set of inliers says."""

from typing import NamedTuple

import numpy as np

from resight.arrays import Doubles, Floats
from resight.geometry.layout import Layout
from resight.kernels import kernel


class Evidence(NamedTuple):
    amount: float
    spread: float
    log_odds: float


def weigh(layout: Layout, homography: Doubles, pairs: Floats, weights: Floats) -> Evidence:
    amount = float(_independent(pairs, weights).sum())
    spread = _spread(pairs, weights) / _spread(layout.regions, np.ones(len(layout.regions), np.float32))
    return Evidence(amount, spread, float(4 * np.log(amount / 4 + 1e-9) + 3 * np.log(min(spread, 1) / 0.5)))


@kernel
def _independent(pairs: Floats, weights: Floats) -> Floats:
    x, y, sigma = pairs[:, 0].copy(), pairs[:, 1].copy(), pairs[:, 8].copy()
    shares = np.empty(len(weights), np.float32)
    for i in range(len(weights)):
        crowd = np.float32(0)
        for j in range(len(weights)):
            reach = np.float32(25) * sigma[i] * sigma[j]
            crowd += max(np.float32(0), np.float32(1) - ((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2) / reach) * weights[j]
        shares[i] = weights[i] * np.sqrt(weights[i] / crowd)
    return shares


@kernel
def _spread(points: Floats, weights: Floats) -> float:
    total = x = y = xx = xy = yy = 0.0
    for i in range(len(weights)):
        total += weights[i]
        x += weights[i] * points[i, 0]
        y += weights[i] * points[i, 1]
        xx += weights[i] * points[i, 0] ** 2
        xy += weights[i] * points[i, 0] * points[i, 1]
        yy += weights[i] * points[i, 1] ** 2
    x, y = x / total, y / total
    return float(((xx / total - x * x + 1e-5) * (yy / total - y * y + 1e-5) - (xy / total - x * y) ** 2) ** 0.25)
