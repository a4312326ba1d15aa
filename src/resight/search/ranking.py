"""From views to a score for every passage: scan, verify, expand from what was verified, and verify again."""

from bisect import bisect_right
from itertools import accumulate
from resight.store.segment import Segment, rows
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resight.arrays import Array, Bools, Doubles, Floats
from resight.scoring.matching import Stored
from resight.scoring.scan import scan
from resight.search.verification import Appearance, Verification
from resight.search.views import View, expansion_view
from resight.store.snapshot import Snapshot
from resight.vocabulary.tree import Vocabulary

PATIENCE = 20
MIN_VIEW_SHARE = 0.3
EXPANSIONS = 4
EXPANSION_WEIGHT = 0.5


@dataclass(frozen=True)
class Finding:
    """The best that any example made of a passage."""

    example: int
    time: float
    # The best one, and if that is verified, the others in its frame.
    appearances: list[Appearance]

    @property
    def best(self) -> Appearance:
        return self.appearances[0]


class Ranking:
    """`scores` is -inf for passages that are not allowed or have no match at all."""

    def __init__(self, snapshot: Snapshot, vocabulary: Vocabulary, views: dict[int, View], allowed: Bools) -> None:
        self._snapshot, self._vocabulary, self._views, self._allowed = snapshot, vocabulary, views, allowed
        self._segment_starts = [0, *accumulate(map(len, snapshot.segments))]
        self._checked = np.zeros(len(allowed), bool)
        self.verified = np.zeros(len(allowed), bool)
        self.findings: dict[int, Finding] = {}

        self._direct = {example: self._scan(view) for example, view in views.items()}
        votes = np.sum(list(self._direct.values()), axis=0, dtype=np.float64)
        self._verify_down(votes)
        if self.verified.any():
            votes = votes + EXPANSION_WEIGHT * self._expand()
            self._verify_down(votes)
        self.scores = self._fuse(votes)

    def order(self) -> Array:
        """The passages that have a score, the best first."""
        return self._order(np.exp(self.scores))

    def time(self, passage: int) -> float:
        """Of the frame that matched best, else of the middle one."""
        if passage in self.findings:
            return self.findings[passage].time
        segment, number = self._locate(passage)
        times = rows(segment.times, segment.frame_starts, number)
        return float(times[len(times) // 2])

    def likeliest_example(self, passage: int) -> int:
        return max(self._direct, key=lambda example: self._direct[example][passage])

    def _scan(self, view: View) -> Floats:
        return scan(self._snapshot.segments, self._snapshot.live, view.query) * self._allowed

    def _read(self, passage: int) -> Stored:
        return Stored.read(*self._locate(passage))

    def _locate(self, passage: int) -> tuple[Segment, int]:
        number = bisect_right(self._segment_starts, passage) - 1
        return self._snapshot.segments[number], passage - self._segment_starts[number]

    def _order(self, votes: Doubles) -> Array:
        candidates = np.flatnonzero(votes > 0)
        return candidates[np.lexsort((self._snapshot.tiebreak[candidates], -votes[candidates]))]

    def _verify_down(self, votes: Doubles) -> None:
        failures = 0
        for passage in map(int, self._order(votes)):
            if not self._checked[passage]:
                self._check(passage)
            failures = 0 if self.verified[passage] else failures + 1
            if failures == PATIENCE:
                return

    def _check(self, passage: int) -> None:
        self._checked[passage] = True
        stored = self._read(passage)
        floor = MIN_VIEW_SHARE * max(scores[passage] for scores in self._direct.values())
        attempts = []
        for example, view in self._views.items():
            if self._direct[example][passage] >= floor:
                verification = Verification(view, stored)
                if appearance := verification.best():
                    attempts.append((example, verification, appearance))
        if attempts:
            example, verification, best = max(attempts, key=lambda attempt: attempt[2].evidence.log_odds)
            others = verification.others(best) if best.verified else ()
            self.findings[passage] = Finding(example, float(stored.times[best.frame]), [best, *others])
            self.verified[passage] = best.verified

    def _expand(self) -> Doubles:
        votes = np.zeros(len(self._allowed))
        sources: Sequence[int] = sorted(
            (passage for passage, finding in self.findings.items() if finding.best.verified),
            key=lambda passage: -self.findings[passage].best.evidence.log_odds,
        )
        for passage in sources[:EXPANSIONS]:
            stored, best = self._read(passage), self.findings[passage].best
            places = stored.places[best.frame]
            tracks = np.flatnonzero((places[:, 0] >= 0) & best.covers(places))
            if len(tracks):
                votes += self._scan(expansion_view(self._vocabulary, stored, best.frame, tracks, best.quad))
        return votes

    def _fuse(self, votes: Doubles) -> Doubles:
        with np.errstate(divide="ignore"):
            scores = np.log(votes)
        for passage, finding in self.findings.items():
            if finding.best.verified:
                scores[passage] = 20 + np.log(finding.best.evidence.amount)
        return scores
