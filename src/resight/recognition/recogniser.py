"""Naming the object in one or more views, by a vote among the labels of a catalogue.

A view's ballot gives each label a share of one vote, and keeps back what is left for "none of them":

    support(label) = Σ odds / k        over the label's top results, k = 1, 2, ... from the likeliest down
    share(label)   = support(label) / (1 + Σ support)

Pictures of one label resemble each other, so a further one says less: hence the k.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from resight.errors import ExampleError
from resight.example import Example, Given, StrPath, as_examples
from resight.geometry.evidence import VERIFIED
from resight.hit import Hit
from resight.index import Index
from resight.media.packets import is_packet
from resight.options import Classifier, Grouping, choice
from resight.recognition.labels import Labels
from resight.search.characteristic import with_views
from resight.search.default_matcher import require_default
from resight.search.explanation import verifying
from resight.search.regions import read_region

TOP = 100
# The odds of the first result where geometry has nothing to say. Those of later ones fall with their rank.
_RANK_ODDS = 0.05
_LEAST_DOUBT = 1e-15
_LEAD = 1.5  # of the winner's votes over the next label's

# A view's results that have a label, the best first.
Results = list[tuple[str, Hit]]


@dataclass(frozen=True)
class Recognition:
    # None for "unknown".
    label: str | None
    # From 0 to 1: that the label with most votes is right.
    confidence: float
    # Each label's share of the votes, the largest first. What is missing to 1 went to none.
    votes: dict[str, float]
    # The label's best result, with its outline if it is verified. None if unknown, and from the SVM.
    hit: Hit | None


class Recogniser:
    """Several threads may use it at once."""

    def __init__(
        self,
        index: Index,
        labels: StrPath | None = None,
        classifier: Classifier | str = Classifier.VOTES,
        *,
        deep: bool = True,
    ) -> None:
        """`labels` is a CSV file of files and their labels. Without it, folders are the labels.

        `deep` is as for a search.
        """
        self._index, self._method, self._deep = index, verifying(index.method), deep
        self._labels = Labels(index.searcher().snapshot, labels)
        self._svm = None
        if choice(Classifier, classifier) is Classifier.SVM:
            from resight.recognition.svm import Svm

            self._svm = Svm(require_default(index.searcher().matcher, "the SVM"), self._labels)

    def recognise(self, examples: Given | Iterable[Given]) -> Recognition:
        """Name the one object that all the examples show."""
        sources, views = zip(*with_views(as_examples(examples)), strict=True)
        # The views of a video share its vote.
        weights = [view.weight / sources.count(source) for source, view in zip(sources, views, strict=True)]
        if self._svm:
            votes = count_votes([self._svm.ballot(view) for view in views], weights)
            return Recognition(next(iter(votes), None), max(votes.values(), default=0.0), votes, None)
        results = zip(sources, map(self.results, views), strict=True)
        return elect(
            [[(label, replace(hit, example=source)) for label, hit in own] for source, own in results], weights
        )

    def results(self, view: Example) -> Results:
        try:
            hits = self._index.search(view, TOP, Grouping.FILE, method=self._method, deep=self._deep)
        except ExampleError:
            if is_packet(view):
                raise
            # A wrong box or mask fails again here. A picture of a blank wall is only unknown.
            read_region(view)
            return []
        return [(label, hit) for hit in hits if (label := self._labels.of(hit))]


def elect(views: Sequence[Results], weights: Sequence[float]) -> Recognition:
    """The winner is named if its results, over all views, are as sure as one verified hit, in a vote not split."""
    odds = [[(label, _odds(hit, rank)) for rank, (label, hit) in enumerate(view, 1)] for view in views]
    supports = [_support(own) for own in odds]
    votes = count_votes([_ballot(support) for support in supports], weights)
    if not votes:
        return Recognition(None, 0.0, votes, None)
    winner, *others = votes
    support = _support(pair for own in odds for pair in own)[winner]
    confidence = support / (1 + support) * votes[winner] / sum(votes.values())
    is_split = confidence < 0.5 and any(votes[winner] < _LEAD * votes[other] for other in others[:1])
    if math.log(support) < VERIFIED or is_split:
        return Recognition(None, min(confidence, votes[winner]), votes, None)
    hits = (hit for view in views for label, hit in view if label == winner)
    return Recognition(winner, confidence, votes, max(hits, key=lambda hit: (hit.confidence, hit.score)))


def count_votes(ballots: Sequence[dict[str, float]], weights: Sequence[float]) -> dict[str, float]:
    votes: dict[str, float] = defaultdict(float)
    for ballot, weight in zip(ballots, weights, strict=True):
        for label, share in ballot.items():
            votes[label] += share * weight / sum(weights)
    return dict(sorted(votes.items(), key=lambda vote: (-vote[1], vote[0])))


def _odds(hit: Hit, rank: int) -> float:
    return hit.confidence / max(1 - hit.confidence, _LEAST_DOUBT) + _RANK_ODDS / rank


def _support(odds: Iterable[tuple[str, float]]) -> dict[str, float]:
    by_label = defaultdict(list)
    for label, own in sorted(odds, key=lambda pair: -pair[1]):
        by_label[label].append(own)
    return {label: sum(one / place for place, one in enumerate(own, 1)) for label, own in by_label.items()}


def _ballot(support: dict[str, float]) -> dict[str, float]:
    total = 1 + sum(support.values())
    return {label: own / total for label, own in support.items()}
