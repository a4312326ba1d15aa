"""All that a ranking needs from a method and from the segments. Re-rankers and verifiers serve any method."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from resight.arrays import Bools, Floats, Ints
from resight.geometry.consensus import VERIFIERS, agreeing, distinct_places
from resight.geometry.evidence import VERIFIED, Inliers
from resight.geometry.fitting import make_pairs
from resight.geometry.layout import project
from resight.geometry.rerankers import RERANKERS
from resight.method import Method
from resight.options import Scope
from resight.scoring.order import best_of
from resight.search.regions import Region
from resight.search.verification import Placement
from resight.search.views import AnyView
from resight.store.snapshot import Snapshot

# Of one frame. Comparing every two matches costs their square, and the lightest are mostly wrong.
_MOST_MATCHES = 400
# RANSAC and Hough call it found from so many inliers on. Their confidence only follows that count.
_MIN_INLIERS, _INLIER_GAIN = 12, 5.0


@dataclass(frozen=True)
class Finding:
    """The best that any example made of a passage."""

    example: int
    time: float
    # The best one, and if that is verified, the others in its frame.
    placements: list[Placement]

    @property
    def best(self) -> Placement:
        return self.placements[0]


class Matches(NamedTuple):
    """Between a view and the tracks of one passage."""

    rows: Ints  # (n, 3): feature, track, and a variant of 0
    weights: Floats
    shapes: Floats  # (tracks, 4)
    places: Floats  # (frames, tracks, 2); negative where a frame does not show a track


class Matcher[Viewed: AnyView](ABC):
    """For one snapshot. Several threads may use it at once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.method = snapshot.method

    def using(self, method: Method | None) -> Self:
        """The same with other options of search."""
        other = copy(self)
        other.method = method or self.method
        self.method.require_same_index(other.method)
        return other

    @abstractmethod
    def view(self, region: Region) -> Viewed: ...

    @property
    def needs_colour(self) -> bool:
        """Whether a region must be read in colour."""
        return False

    def scan(self, views: Sequence[Viewed], allowed: Bools) -> Floats:
        """A score for each passage from the pooled features of the views; 0 where none matches."""
        scores = self._scores(views, allowed)
        if self.method.rerank != "none":
            shortlist = best_of(np.flatnonzero(scores), scores, self.snapshot.tiebreak, self.method.shortlist)
            merit = self._region_merit if self.method.rerank == "regions" else self._merit
            merits = np.array([sum(merit(view, passage) for view in views) for passage in shortlist.tolist()])
            # What cannot be judged keeps its place.
            shortlist, merits = shortlist[~np.isnan(merits)], merits[~np.isnan(merits)]
            # The shortlist's scores change hands, so that they stay above the rest and on its scale.
            scores[shortlist[np.argsort(-merits, kind="stable")]] = scores[shortlist]
        return scores

    def verify(self, views: Mapping[int, Viewed], passage: int) -> Finding | None:
        """`views` are by their examples' positions."""
        if self.method.verification == "off":
            return None
        attempts = [(example, found) for example, view in views.items() for found in self._fit(view, passage)]
        if not attempts:
            return None
        example, best = max(attempts, key=lambda attempt: attempt[1].log_odds)
        return Finding(example, float(self.snapshot.times(passage)[best.frame]), [best])

    def expand(self, passage: int, placement: Placement, allowed: Bools) -> Floats | None:
        """The scores that the stored features inside an outline give. None if the method does not expand queries."""
        return None

    def likeness(self, view: Viewed) -> Floats | None:
        """From 0 to 1 for each passage, by colours. None if the method stores none."""
        return None

    @abstractmethod
    def _scores(self, views: Sequence[Viewed], allowed: Bools) -> Floats: ...

    @abstractmethod
    def _matches(self, view: Viewed, passage: int) -> Matches: ...

    def _frames(self, view: Viewed, passage: int) -> Iterator[tuple[Floats, Floats]]:
        """For each frame, its matches as pairs, and their weights."""
        rows, weights, shapes, places = self._matches(view, passage)
        order = np.argsort(-weights, kind="stable")
        for own_places in places:
            shown = order[own_places[rows[order, 1], 0] >= 0][:_MOST_MATCHES]
            yield make_pairs(view.layout.regions, shapes, own_places, rows[shown]), weights[shown]

    def _merit(self, view: Viewed, passage: int) -> float:
        rerank = RERANKERS[self.method.rerank]
        return max(
            rerank(np.hstack([view.layout.restore(pairs[:, :2]) / view.side, pairs[:, 2:4]], dtype=np.float32), weights)
            for pairs, weights in self._frames(view, passage)
        )

    def _region_merit(self, view: Viewed, passage: int) -> float:
        """In the frame with the most matches. NaN if no copy of the file can be read."""
        from resight.search.coarse_to_fine import region_merit, segmentation_of  # which needs scikit-learn

        rows, weights, _, places = self._matches(view, passage)
        # A track counts once, by its best match.
        heaviest = np.zeros(places.shape[1], np.float32)
        np.maximum.at(heaviest, rows[:, 1], weights)
        shown = places[:, :, 0] >= 0
        frame, content = int((shown @ heaviest).argmax()), int(self.snapshot.content[passage])
        time = float(self.snapshot.times(passage)[frame]) if self.snapshot.is_video[passage] else None
        for file in self.snapshot.files([content], Scope())[content]:
            if parts := segmentation_of(file.path, time):
                return region_merit(parts, places[frame, shown[frame]], heaviest[shown[frame]], view.region_colours)
        return np.nan

    def _fit(self, view: Viewed, passage: int) -> Iterator[Placement]:
        for frame, (pairs, weights) in enumerate(self._frames(view, passage)):
            matrix = VERIFIERS[self.method.verification](pairs)
            if matrix is not None and (kept := agreeing(matrix, pairs)).any():
                homography = np.vstack([matrix, [0, 0, 1]])
                odds = VERIFIED + _INLIER_GAIN * float(np.log(distinct_places(pairs[kept]) / _MIN_INLIERS))
                inliers = Inliers(pairs[kept], weights[kept], np.ones(kept.sum(), np.float32))
                yield Placement(frame, 0, homography, project(homography, view.layout.outline), inliers, 0.0, odds)
