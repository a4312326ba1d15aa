"""What a match of a word must show beyond other matches.

Letters are made of a few kinds of stroke, and stand in a row. So among the many ways to lay one word over other
lettering, some bring several letters to agree. The word itself agrees all along its length.

    price    = likeness to a word * (12 * (1 - evenness) - 1), and at least 0, in log odds
    evenness = exp(the entropy of the inliers' weights over eight slices of the word) / 8
"""

from typing import NamedTuple

import numpy as np

from resight.arrays import Doubles, Floats
from resight.geometry.evidence import Inliers
from resight.geometry.layout import Layout

# Between these a view turns into a word: how alike its features get by chance, and its length over its height.
_PLAIN, _LONG = (0.73, 0.75), (1.4, 1.8)
_SLICES = 8
_GAIN, _ALLOWANCE = 12.0, 1.0


class Lettering(NamedTuple):
    # From 0 to 1.
    likeness: float
    # The direction of its length, and the places along that which part its sites evenly.
    along: Doubles
    cuts: Doubles

    @classmethod
    def of(cls, layout: Layout, chance: Floats) -> Lettering:
        """`chance` is that of each feature, as in a Query."""
        sites = layout.sites[:, :2]
        (across, length), axes = np.linalg.eigh(np.cov(sites.T, bias=True) + 1e-4 * np.eye(2))
        likeness = np.interp(chance.mean(), _PLAIN, (0, 1)) * np.interp((length / across) ** 0.5, _LONG, (0, 1))
        places = np.sort(sites @ axes[:, 1])
        return cls(float(likeness), axes[:, 1], places[len(places) * np.arange(1, _SLICES) // _SLICES])

    def price(self, inliers: Inliers) -> float:
        if not self.likeness:
            return 0.0
        weights = np.bincount(np.searchsorted(self.cuts, inliers.pairs[:, :2] @ self.along), inliers.weights)
        shares = weights[weights > 0] / weights.sum()
        evenness = float(np.exp(-shares @ np.log(shares))) / _SLICES
        return self.likeness * max(_GAIN * (1 - evenness) - _ALLOWANCE, 0)
