"""Checking one view against one passage.

Matches that share a word propose a homography. It then guides a second matching, which pairs any features that it
brings together, whatever their words. A true appearance gains many inliers that way, and a chance agreement few.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from resight.arrays import Bools, Doubles, Floats, Ints
from resight.features.symmetry import MIRRORED
from resight.geometry.evidence import Evidence, weigh
from resight.geometry.fitting import agreements, best_seed, make_pairs, refine
from resight.geometry.layout import project
from resight.scoring.matching import Stored, match_weights, word_matches
from resight.search.views import View

VARIANT_PRIORS = np.array([1, 0.7, 0.8, 0.6], np.float32)
SEED_FLOOR, GUIDED_FLOOR = -0.1, -0.25
MIN_SUPPORT = 0.8
# Tolerances, as shares of the region's size, while a seed grows and after guided matching.
COARSE = np.array([0.12, 0.07, 0.05])
FINE = np.array([0.05, 0.04])
REACH = 0.05
ROUNDS = 2
FRAMES = 2
MAX_INSTANCES = 100


@dataclass(frozen=True)
class Appearance:
    """Where a view may show in a frame. Frame coordinates are shares of the longer side."""

    frame: int
    variant: int
    homography: Doubles
    quad: Doubles
    # The inliers: rows as in `geometry.fitting`, and their weights.
    pairs: Floats
    weights: Floats
    evidence: Evidence
    debug: object = None

    @property
    def verified(self) -> bool:
        return self.evidence.log_odds > 0

    @property
    def confidence(self) -> float:
        return float(0.5 + 0.5 * np.tanh(self.evidence.log_odds / 2))

    @property
    def mirrored(self) -> bool:
        return bool(self.variant & MIRRORED)

    def covers(self, places: Floats) -> Bools:
        edges, offsets = np.roll(self.quad, -1, axis=0) - self.quad, places[:, None] - self.quad
        sides = edges[:, 0] * offsets[..., 1] - edges[:, 1] * offsets[..., 0]
        return np.asarray((sides <= 0 if self.mirrored else sides >= 0).all(axis=1))


class _Seed(NamedTuple):
    support: float
    frame: int
    variant: int
    matches: Ints
    pairs: Floats
    weights: Floats
    agreeing: Floats


class Verification:
    def __init__(self, view: View, stored: Stored) -> None:
        self._view, self._stored = view, stored
        matches = word_matches(view.query, stored)
        weights = match_weights(view.query, stored, matches, SEED_FLOOR)
        self._matches, self._weights = matches[weights > 0], weights[weights > 0]

    def best(self) -> Appearance | None:
        """The best supported appearance in any frame, verified or not."""
        seeds = [seed for frame, places in enumerate(self._stored.places) if (seed := self._seed(frame, places))]
        seeds.sort(key=lambda seed: -seed.support)
        grown = [appearance for seed in seeds[:FRAMES] if (appearance := self._grow(seed, self._stored.places[seed.frame]))]
        return max(grown, key=lambda appearance: appearance.evidence.log_odds, default=None)

    def others(self, first: Appearance) -> Iterator[Appearance]:
        """The further verified appearances in the same frame."""
        places, found = self._stored.places[first.frame].copy(), [first]
        while len(found) < MAX_INSTANCES:
            places[found[-1].covers(places)] = -1
            seed = self._seed(first.frame, places)
            appearance = seed and self._grow(seed, places)
            if not appearance or not appearance.verified or any(_overlap(appearance, earlier) for earlier in found):
                return
            found.append(appearance)
            yield appearance

    def _seed(self, frame: int, places: Floats) -> _Seed | None:
        shown = places[self._matches[:, 1], 0] >= 0
        matches, weights = self._matches[shown], self._weights[shown]
        pairs = make_pairs(self._view.layout.regions, self._stored.shapes, places, matches)
        seed, support, agreeing = best_seed(pairs, matches, weights, (-weights).argsort(kind="stable"), VARIANT_PRIORS)
        if support < MIN_SUPPORT:
            return None
        variant = int(matches[seed, 2])
        return _Seed(support, frame, variant, matches, pairs, weights * (matches[:, 2] == variant), agreeing)

    def _grow(self, seed: _Seed, places: Floats) -> Appearance | None:
        layout, shapes = self._view.layout, self._stored.shapes
        homography, inliers = refine(seed.pairs, seed.matches, seed.weights, seed.agreeing, COARSE)
        for _ in range(ROUNDS):
            if not inliers.any():
                return None
            matches, inside = layout.neighbours(homography, seed.variant, shapes, places, REACH)
            weights = match_weights(self._view.query, self._stored, matches, GUIDED_FLOOR)
            pairs = make_pairs(layout.regions, shapes, places, matches)
            homography, inliers = refine(pairs, matches, weights, weights * agreements(homography, pairs, REACH), FINE)
        kept = inliers > 0
        if not kept.any() or (layout.outline @ homography[2, :2]).min() < -0.8:  # a corner near or past the horizon
            return None
        evidence = weigh(layout, homography, pairs[kept], inliers[kept])
        quad = project(homography, layout.outline)
        return Appearance(seed.frame, seed.variant, homography, quad, pairs[kept], inliers[kept], evidence, (inside, seed.support, matches[kept], len(matches), weights.sum()))


def _overlap(first: Appearance, second: Appearance) -> bool:
    """Whether a third of the smaller outline lies in the other: then both are the same thing."""
    quads = [(1000 * appearance.quad).astype(np.float32) for appearance in (first, second)]
    shared, _ = cv2.intersectConvexConvex(quads[0], quads[1])
    return shared > min(map(cv2.contourArea, quads)) / 3
