"""From views to a score for every passage: scan, verify, expand from what was verified, and verify again.

Marks and learned vectors then reorder what is not verified, and what they bring to the top is checked as well.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from resight.arrays import Array, Bools, Doubles
from resight.options import Fusion
from resight.scoring.order import best_first, best_of
from resight.search.fusion import fuse_views
from resight.search.marks import Marks
from resight.search.matcher import Finding, Matcher

if TYPE_CHECKING:
    from resight.deep.resemblance import Resemblance

# Failed shots in a row. The first round has half as many more for each power of ten above 1,000 passages.
_PATIENCE = 20
_SUCCESSES_PER_SHOT, _FAILURES_PER_SHOT = 3, 8
_MIN_VIEW_SHARE = 0.3  # a view is not tried where another has over three times its votes
_EXPANSION_ROUNDS, _EXPANSIONS = 2, 6
_EXPANSION_WEIGHT = 2.0
_COLOUR_WEIGHT = 4.0
_NEAR_MISS, _ODDS_WEIGHT = -4.0, 0.1  # log odds above the first count with the second
_VERIFIED_BONUS = 30.0  # verified hits come first, then those marked right
_LEAD_BONUS = 3.0
_STRAY_VOTES = 0.01  # fewer than chance gives most pictures, so that learned vectors can lift one that has none


@dataclass(frozen=True)
class Question:
    """What a search asks. Views are numbered, and one without features has only its weight and its look."""

    views: dict[int, Any]
    weights: Sequence[float]
    fusion: Fusion
    allowed: Bools
    marks: Marks | None
    resemblance: Resemblance | None


class Ranking:
    """Each verdict comes from the user's own examples. All else only reorders candidates, so errors cannot drift."""

    def __init__(self, matcher: Matcher[Any], question: Question) -> None:
        self._matcher, self._views, self._question = matcher, question.views, question
        self._snapshot = snapshot = matcher.snapshot
        self.shots = snapshot.shot_keys
        self._checked: set[int] = set()
        self._tries: Counter[tuple[int, bool]] = Counter()  # by shot and outcome
        self._expanded: set[int] = set()
        self.findings: dict[int, Finding] = {}
        self.verified = np.zeros(len(self.shots), bool)
        # Marked passages teach wherever they are, and wrong ones are never listed.
        self._scanned = self._listed = question.allowed
        if marks := question.marks:
            self._scanned, self._listed = self._scanned | marks.is_marked, self._listed & ~marks.is_wrong

        self._direct = {number: matcher.scan([view], self._scanned) for number, view in self._views.items()}
        votes = fuse_views(matcher, self._views, self._direct, question.weights, question.fusion, self._scanned)
        self._verify_down(votes, votes > 0, _PATIENCE * max(1, (np.log10(len(votes) + 1) - 1) / 2))
        for _ in range(_EXPANSION_ROUNDS):
            for passage in self._next_sources():
                if (more := matcher.expand(passage, self.findings[passage].best, self._scanned)) is not None:
                    votes += _EXPANSION_WEIGHT * more
            self._verify_down(votes, votes > 0)
        evidence, is_candidate = np.log(votes + 1e-9), votes > 0
        right: Array = np.empty(0, np.int64)
        if marks or question.resemblance:
            evidence, is_candidate, right = self._reconsider(votes)
            self._verify_down(evidence, is_candidate)
        self.scores = self._fuse(evidence, right)
        self._candidates = np.flatnonzero(is_candidate & self._listed)

    def order(self) -> Iterator[int]:
        """The passages that matched at all, the best first."""
        return best_first(self._candidates, self.scores, self._snapshot.tiebreak)

    def time(self, passage: int) -> float:
        """Of the frame that matched best, else of the middle one."""
        if passage in self.findings:
            return self.findings[passage].time
        times = self._snapshot.times(passage)
        return float(times[len(times) // 2])

    def example(self, passage: int) -> int:
        """The view that matched best."""
        if passage in self.findings:
            return self.findings[passage].example
        if self._question.resemblance and not any(votes[passage] for votes in self._direct.values()):
            return self._question.resemblance.nearest_example(passage)
        return max(self._direct, key=lambda number: self._direct[number][passage])

    def _sorted(self, passages: Array, scores: Doubles) -> Array:
        return best_of(passages, scores, self._snapshot.tiebreak, len(passages))

    def _verify_down(self, scores: Doubles, is_candidate: Bools, patience: float = _PATIENCE) -> None:
        """Until so many shots in a row have failed. A long shot neither uses up the patience nor takes all the time."""
        failed: set[int] = set()
        for passage in best_first(np.flatnonzero(is_candidate & self._listed), scores, self._snapshot.tiebreak):
            shot = int(self.shots[passage])
            if self._tries[shot, True] < _SUCCESSES_PER_SHOT and self._tries[shot, False] < _FAILURES_PER_SHOT:
                self._check(passage)
            if self.verified[passage]:
                failed.clear()
            elif not self._tries[shot, True]:
                failed.add(shot)
                if len(failed) >= patience:
                    return

    def _check(self, passage: int) -> None:
        if passage in self._checked:
            return
        self._checked.add(passage)
        floor = _MIN_VIEW_SHARE * max((votes[passage] for votes in self._direct.values()), default=0)
        views = {number: view for number, view in self._views.items() if self._direct[number][passage] >= floor}
        if finding := self._matcher.verify(views, passage):
            self.findings[passage], self.verified[passage] = finding, finding.best.verified
        self._tries[int(self.shots[passage]), bool(self.verified[passage])] += 1

    def _best_verified(self) -> list[int]:
        verified = [passage for passage in self.findings if self.verified[passage]]
        return sorted(verified, key=lambda passage: -self.findings[passage].best.log_odds)

    def _next_sources(self) -> list[int]:
        leads = [
            passage for passage, own in self.findings.items() if own.best.is_lead and passage not in self._expanded
        ]
        sources = sorted(leads, key=lambda passage: -self.findings[passage].best.log_odds)[:_EXPANSIONS]
        self._expanded.update(sources)
        return sources

    def _reconsider(self, votes: Doubles) -> tuple[Doubles, Bools, Array]:
        """The evidence with marks and learned vectors, the candidates, and the passages of the right marks."""
        evidence, is_candidate = np.log(votes + _STRAY_VOTES), votes > 0
        marks, resemblance = self._question.marks, self._question.resemblance
        right = wrong = np.empty(0, np.int64)
        if marks:
            from resight.search.feedback import marked_evidence

            # Most is learned where the examples did worst: from right hits that ranked low, and wrong ones high.
            right, wrong = (self._stand_ins(own, self._fuse(evidence, right)) for own in (marks.right, marks.wrong))
            right = right[::-1]
            for passage in right.tolist():
                self._check(passage)
            examples = [(self._direct[number], self._question.weights[number]) for number in self._views]
            findings = {passage: self.findings.get(passage) for passage in [*right.tolist(), *self._best_verified()]}
            evidence, is_voted = marked_evidence(self._matcher, examples, findings, wrong.tolist(), self._scanned)
            is_candidate |= is_voted
            is_candidate[right] = True
        if resemblance:
            verified = np.array(self._best_verified(), np.int64)
            more, likeliest = resemblance.scores(evidence, self._listed, verified, right, wrong)
            evidence += more
            is_candidate[likeliest] = True
        return evidence, is_candidate, right

    def _stand_ins(self, marks: Sequence[Array], scores: Doubles) -> Array:
        """The best passage of each mark, which is what its hit showed. The best come first."""
        best = {self._sorted(passages, scores)[0] for passages in marks}
        return self._sorted(np.array(list(best), np.int64), scores)

    def _fuse(self, evidence: Doubles, right: Array) -> Doubles:
        scores = evidence.copy()
        # Colours describe whole pictures, and matter only where geometry has little to say.
        weight = _COLOUR_WEIGHT / (1 + self.verified.sum() / 2)
        if alike := [own for view in self._views.values() if (own := self._matcher.likeness(view)) is not None]:
            scores += weight * np.max(alike, axis=0)
        for passage, finding in self.findings.items():
            best = finding.best
            scores[passage] += (
                _ODDS_WEIGHT * max(best.log_odds + best.price - _NEAR_MISS, 0) + _LEAD_BONUS * best.is_lead
            )
        scores = np.minimum(scores, _VERIFIED_BONUS - 1)
        scores[right] = _VERIFIED_BONUS
        for passage in self._best_verified():
            scores[passage] = _VERIFIED_BONUS + self.findings[passage].best.log_odds
        return scores
