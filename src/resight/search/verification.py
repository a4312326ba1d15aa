"""Checking one view against one passage.

Matches that share a word propose a homography. It then guides a second matching, which pairs any features that it
brings together, whatever their words. A true appearance gains many inliers that way, and a chance agreement few.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from resight.arrays import Bools, Doubles, Floats, Ints
from resight.features.symmetry import INVERTED, MIRRORED
from resight.geometry.evidence import VERIFIED, Inliers, amount_of, confidence_of, log_odds
from resight.geometry.fitting import agreements, best_seed, make_pairs, refine
from resight.geometry.layout import area, project, shared_area, within
from resight.scoring.matching import Stored, match_weights, word_matches
from resight.search.views import View

MAX_INSTANCES = 100
_VARIANT_PRIORS, _PLAIN_ONLY = np.array([[1, 0.7, 0.8, 0.6], [1, 0, 0, 0]], np.float32)
_NEARLY_AS_GOOD = 5.0  # in log odds
# Where geometry has already singled a pair out, its descriptors need to be less alike.
_SEED_FLOOR, _GUIDED_FLOOR = -0.1, -0.25
_MIN_SUPPORT = 0.8
# Tolerances, as shares of the region's size: while a seed grows, for guided matching, and for the fits after it.
_COARSE, _REACH, _FINE = np.array([0.12, 0.07, 0.05]), 0.05, np.array([0.05, 0.04])
# Log odds outside this range are not worth another round of guided matching, nor a look at further frames.
_HOPELESS, _CERTAIN = -6.0, 11.0
_ROUNDS, _FRAMES = 2, 4
# The control: text, brickwork and other texture match nearly as well when the view is moved aside, or down.
_SHIFTS = [np.array([[1, 0, across], [0, 1, down], [0, 0, 1]]) for across, down in ((0.17, 0), (0, 0.17))]
_WORTH_A_CONTROL = -1.0
# Two pages of text give so many inliers under this weight that they would seem certain.
_FAINT = 0.2
# So many inliers that are not verified are something else that both pictures have, such as a backdrop or a station's
# logo. The object may be behind it.
_DECOY_INLIERS = 30


@dataclass(frozen=True)
class Placement:
    """Where a view may show in a frame. Frame coordinates are shares of the longer side."""

    frame: int
    variant: int
    homography: Doubles
    quad: Doubles
    inliers: Inliers
    by_chance: float
    log_odds: float
    # What has been taken from those because the view is a word.
    price: float = 0.0

    @property
    def verified(self) -> bool:
        return self.log_odds >= VERIFIED

    @property
    def is_lead(self) -> bool:
        """Verified, or a part of a word that would be. That is no proof, but helps the ranking."""
        return self.log_odds + self.price >= VERIFIED

    @property
    def confidence(self) -> float:
        return confidence_of(self.log_odds)

    @property
    def mirrored(self) -> bool:
        return bool(self.variant & MIRRORED)

    def covers(self, places: Floats) -> Bools:
        return within(self.quad, places)

    def overlaps(self, other: Placement) -> bool:
        """Whether a third of the smaller outline lies in the other: then both are the same thing."""
        return shared_area(self.quad, other.quad) > min(area(self.quad), area(other.quad)) / 3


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
        # Without those of a decoy, once the object has been found behind it.
        self._places = stored.places
        matches = word_matches(view.query, stored)
        weights = match_weights(view.query, stored, matches, _SEED_FLOOR)
        self.matches, self.weights = matches[weights > 0], weights[weights > 0]

    def best(self) -> Placement | None:
        """The best supported placement in any frame, verified or not."""
        best = self._best_in(self._places)
        if best and not best.verified and len(best.inliers.weights) >= _DECOY_INLIERS:
            second = self._best_in(places := self._unexplained_by(best))
            if second and second.log_odds > best.log_odds:
                best, self._places = second, places
        return best and self._plain_if_possible(best)

    def others(self, first: Placement) -> Iterator[Placement]:
        """The further verified placements in the same frame."""
        places, found = self._places[first.frame].copy(), [first]
        while len(found) < MAX_INSTANCES:
            places[found[-1].covers(places)] = -1
            seed = self._seed(first.frame, places)
            placement = seed and self._grow(seed, places)
            if not placement or not placement.verified or any(map(placement.overlaps, found)):
                return
            found.append(placement)
            yield placement

    def _best_in(self, places: Floats) -> Placement | None:
        seeds = [seed for frame, own in enumerate(places) if (seed := self._seed(frame, own))]
        grown: list[Placement] = []
        for seed in sorted(seeds, key=lambda seed: -seed.support)[:_FRAMES]:
            if placement := self._grow(seed, places[seed.frame]):
                grown.append(placement)
                if not _HOPELESS < max(earlier.log_odds for earlier in grown) < _CERTAIN:
                    break
        return self._corroborated(grown) if grown else None

    def _unexplained_by(self, placement: Placement) -> Floats:
        """The tracks' places, without those that have a match which fits the placement."""
        places = self._places.copy()
        pairs = make_pairs(self._view.layout.regions, self._stored.shapes, places[placement.frame], self.matches)
        places[:, self.matches[agreements(placement.homography, pairs, _REACH) > 0, 1]] = -1
        return places

    def _seed(self, frame: int, places: Floats, priors: Floats = _VARIANT_PRIORS) -> _Seed | None:
        shown = places[self.matches[:, 1], 0] >= 0
        matches, weights = self.matches[shown], self.weights[shown]
        pairs = make_pairs(self._view.layout.regions, self._stored.shapes, places, matches)
        seed, support, agreeing = best_seed(pairs, matches, weights, priors)
        if support < _MIN_SUPPORT:
            return None
        variant = int(matches[seed, 2])
        return _Seed(support, frame, variant, matches, pairs, weights * (matches[:, 2] == variant), agreeing)

    def _grow(self, seed: _Seed, places: Floats) -> Placement | None:
        layout, inverted = self._view.layout, bool(seed.variant & INVERTED)
        homography, weights = refine(seed.pairs, seed.matches, seed.weights, seed.agreeing, layout.extent, _COARSE)
        if not weights.any():
            return None
        for _ in range(_ROUNDS):
            homography, inliers = self._follow(homography, seed.variant, places)
            if len(inliers.weights) == 0:
                return None
            odds = log_odds(layout, homography, inverted, inliers)
            if not _HOPELESS < odds < _CERTAIN:
                break
        if (layout.outline @ homography[2, :2]).min() < -0.8:  # a corner near or past the horizon
            return None
        by_chance = 0.0
        if odds > _WORTH_A_CONTROL and (odds < _CERTAIN or inliers.weights.mean() < _FAINT):
            by_chance = max(
                amount_of(layout, self._follow(homography @ shift, seed.variant, places)[1]) for shift in _SHIFTS
            )
            odds = log_odds(layout, homography, inverted, inliers, by_chance)
        quad, price = project(homography, layout.outline), self._view.lettering.price(inliers)
        return Placement(seed.frame, seed.variant, homography, quad, inliers, by_chance, odds - price, price)

    def _follow(self, homography: Doubles, variant: int, places: Floats) -> tuple[Doubles, Inliers]:
        """One round of guided matching."""
        layout, shapes = self._view.layout, self._stored.shapes
        matches = layout.neighbours(homography, variant, shapes, places, _REACH)
        weights = match_weights(self._view.query, self._stored, matches, _GUIDED_FLOOR)
        matches, weights = matches[weights > 0], weights[weights > 0]
        pairs = make_pairs(layout.regions, shapes, places, matches)
        start = weights * agreements(homography, pairs, _REACH)
        homography, weights = refine(pairs, matches, weights, start, layout.extent, _FINE)
        kept = weights > 0
        return homography, Inliers(pairs[kept], weights[kept], self._view.query.uniqueness[matches[kept, 0]])

    def _plain_if_possible(self, placement: Placement) -> Placement:
        """A symmetric thing also matches its mirror image, and sometimes a little better, without being mirrored."""
        if not (placement.verified and placement.mirrored):
            return placement
        places = self._places[placement.frame]
        seed = self._seed(placement.frame, places, _PLAIN_ONLY)
        plain = seed and self._grow(seed, places)
        if plain and plain.overlaps(placement) and plain.log_odds > max(placement.log_odds - _NEARLY_AS_GOOD, 0):
            return replace(plain, log_odds=max(plain.log_odds, placement.log_odds))
        return placement

    def _corroborated(self, placements: list[Placement]) -> Placement:
        """The best one, with the odds of all frames that agree with it. What they only repeat adds nothing."""
        best = max(placements, key=lambda placement: placement.log_odds)
        agreeing = [other for other in placements if other.variant == best.variant and _same_pose(other, best)]
        if len(agreeing) == 1 or best.log_odds <= _WORTH_A_CONTROL:
            return best
        inliers = Inliers(*map(np.concatenate, zip(*(own.inliers for own in agreeing), strict=True)))
        by_chance = best.by_chance * amount_of(self._view.layout, inliers) / amount_of(self._view.layout, best.inliers)
        pooled = log_odds(self._view.layout, best.homography, bool(best.variant & INVERTED), inliers, by_chance)
        price = self._view.lettering.price(inliers)
        return replace(best, log_odds=pooled - price, price=price) if pooled - price > best.log_odds else best


def _same_pose(first: Placement, second: Placement) -> bool:
    """In size and rotation; the object may have moved."""
    own, other = (placement.quad - placement.quad.mean(axis=0) for placement in (first, second))
    return bool(np.linalg.norm(own - other) <= 0.35 * np.linalg.norm(other))
