"""From views to a score for every passage: scan, verify, expand from what was verified, and verify again."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from resight.arrays import Array, Bools, Doubles, Floats
from resight.features.colour import likeness
from resight.scoring.matching import Stored
from resight.scoring.query import Probes
from resight.scoring.scan import scan
from resight.search.verification import Appearance, Verification
from resight.search.views import View
from resight.store.segment import Segment, rows
from resight.store.snapshot import Snapshot

_PATIENCE = 20  # failed shots in a row, up to 1,000 passages; as many more for each power of ten
_SUCCESSES_PER_SHOT, _FAILURES_PER_SHOT = 3, 8
_MIN_VIEW_SHARE = 0.3  # a view is not tried where another has over three times its votes
_EXPANSION_ROUNDS, _EXPANSIONS = 2, 6
_EXPANSION_WEIGHT = 2.0
_COLOUR_WEIGHT = 4.0
_NEAR_MISS, _ODDS_WEIGHT = -4.0, 0.1  # log odds above the first count with the second
_VERIFIED_BONUS = 30.0  # more than votes and colours can make up for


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
    """Expansion only reorders candidates. Each verdict comes from the user's own examples, so errors cannot drift."""

    def __init__(self, snapshot: Snapshot, views: dict[int, View], allowed: Bools) -> None:
        self._snapshot, self._views, self._allowed = snapshot, views, allowed
        self._segment_starts = [0, *accumulate(map(len, snapshot.segments))]
        # One number for each shot of the index.
        self.shots = snapshot.content << 32 | snapshot.shot
        self._checked: set[int] = set()
        self._tries: Counter[tuple[int, bool]] = Counter()  # by shot and outcome
        self._expanded: set[int] = set()
        self.findings: dict[int, Finding] = {}
        self.verified = np.zeros(len(allowed), bool)

        self._direct = {example: self._scan(view.query.probes) for example, view in views.items()}
        each = np.array(list(self._direct.values()), np.float64)
        votes, self._most_voted = each.sum(axis=0), np.array(list(views))[each.argmax(axis=0)]
        self._verify_down(votes)
        for _ in range(_EXPANSION_ROUNDS):
            for passage in self._next_sources():
                votes += _EXPANSION_WEIGHT * self._expand(passage)
            self._verify_down(votes)
        self.scores = self._fuse(votes)
        # The passages that matched at all, the best first.
        self.order = self._sorted(np.flatnonzero(votes), self.scores)

    def time(self, passage: int) -> float:
        """Of the frame that matched best, else of the middle one."""
        if passage in self.findings:
            return self.findings[passage].time
        segment, number = self._locate(passage)
        times = rows(segment.times, segment.frame_starts, number)
        return float(times[len(times) // 2])

    def example(self, passage: int) -> int:
        """The one that matched best."""
        if passage in self.findings:
            return self.findings[passage].example
        return int(self._most_voted[passage])

    def _scan(self, probes: Probes) -> Floats:
        return scan(self._snapshot.segments, self._snapshot.live, probes) * self._allowed

    def _locate(self, passage: int) -> tuple[Segment, int]:
        number = bisect_right(self._segment_starts, passage) - 1
        return self._snapshot.segments[number], passage - self._segment_starts[number]

    def _sorted(self, passages: Array, scores: Doubles) -> Array:
        return passages[np.lexsort((self._snapshot.tiebreak[passages], -scores[passages]))]

    def _verify_down(self, votes: Doubles) -> None:
        """Until so many shots in a row have failed. A long shot neither uses up the patience nor takes all the time."""
        patience = _PATIENCE * max(1, np.log10(len(votes) + 1) - 2)
        failed: set[int] = set()
        for passage in map(int, self._sorted(np.flatnonzero(votes), votes)):
            shot = int(self.shots[passage])
            is_settled = (
                self._tries[shot, True] >= _SUCCESSES_PER_SHOT or self._tries[shot, False] >= _FAILURES_PER_SHOT
            )
            if passage not in self._checked and not is_settled:
                self._check(passage)
                self._tries[shot, bool(self.verified[passage])] += 1
            if self.verified[passage]:
                failed.clear()
            elif not self._tries[shot, True]:
                failed.add(shot)
                if len(failed) >= patience:
                    return

    def _check(self, passage: int) -> None:
        self._checked.add(passage)
        stored = Stored.read(*self._locate(passage))
        floor = _MIN_VIEW_SHARE * max(votes[passage] for votes in self._direct.values())
        attempts = []
        for example, view in self._views.items():
            if self._direct[example][passage] >= floor:
                verification = Verification(view, stored)
                if appearance := verification.best():
                    attempts.append((example, verification, appearance))
        if attempts:
            example, verification, best = max(attempts, key=lambda attempt: attempt[2].log_odds)
            others = verification.others(best) if best.verified else ()
            self.findings[passage] = Finding(example, float(stored.times[best.frame]), [best, *others])
            self.verified[passage] = best.verified

    def _next_sources(self) -> list[int]:
        fresh = [passage for passage in self.findings if self.verified[passage] and passage not in self._expanded]
        sources = sorted(fresh, key=lambda passage: -self.findings[passage].best.log_odds)[:_EXPANSIONS]
        self._expanded.update(sources)
        return sources

    def _expand(self, passage: int) -> Floats:
        """The votes of the stored features inside a verified outline."""
        stored, best = Stored.read(*self._locate(passage)), self.findings[passage].best
        votes = self._scan(stored.probes(np.flatnonzero(best.covers(stored.places[best.frame]))))
        votes[passage] = 0
        return votes

    def _fuse(self, votes: Doubles) -> Doubles:
        scores = np.log(votes + 1e-9)
        # Colours describe whole pictures, and matter only where geometry has little to say.
        weight = _COLOUR_WEIGHT / (1 + self.verified.sum() / 2)
        for segment, start in zip(self._snapshot.segments, self._segment_starts, strict=False):
            alike = [view.share**2 * likeness(segment.colours, view.colours) for view in self._views.values()]
            scores[start : start + len(segment)] += weight * np.max(alike, axis=0)
        for passage, finding in self.findings.items():
            if finding.best.verified:
                scores[passage] = _VERIFIED_BONUS + finding.best.log_odds
            else:
                scores[passage] += _ODDS_WEIGHT * max(finding.best.log_odds - _NEAR_MISS, 0)
        return scores
