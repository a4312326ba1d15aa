"""What a scan asks of segments, be they all of an index or one machine's part."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Protocol

import numpy as np

from resight.arrays import Array, Bools, Floats
from resight.cores import core_count, shared_pool
from resight.scoring.lists import Lists, Lookup
from resight.scoring.matching import Stored
from resight.scoring.voting import Ballot, norms
from resight.store.segment import Segment

_NONE = np.empty(0, np.int64)
# Each thread gets so many pieces of a scan, so that they all end at about the same time.
_PIECES = 4


class Shard(Protocol):
    """Passages are numbered through its segments. Masses are sums of whole numbers, so they add up exactly."""

    def frequencies(self) -> Array:
        """For each word, how many live passages have it."""

    def survey(self, lookup: Lookup, gains: Array) -> tuple[Floats, Array]:
        """A rough score for each passage, and the mass of each feature. No match is kept."""

    def vote(self, lookup: Lookup, ballot: Ballot, passages: Array) -> Floats:
        """The exact scores of some surveyed passages, which are given in rising order."""

    def vote_all(self, lookup: Lookup, ballot_for: Callable[[Array], Ballot]) -> Floats:
        """The exact score of each passage. `ballot_for` takes the masses."""

    def stored(self, passage: int) -> Stored: ...


class LocalShard:
    def __init__(self, segments: Sequence[Segment], live: Bools, word_count: int) -> None:
        self._segments, self._word_count = segments, word_count
        self._starts = [0, *accumulate(map(len, segments))]
        self._live = [live[start:end].copy() for start, end in pairwise(self._starts)]
        self._lists = list(shared_pool().map(Lists, segments))
        self._track_counts = [np.diff(segment["track_starts"]) for segment in segments]
        self._norms = norms(np.concatenate([_NONE, *self._track_counts]))

    def frequencies(self) -> Array:
        counts = np.zeros(self._word_count, np.int64)
        for segment, lists, live in zip(self._segments, self._lists, self._live, strict=True):
            counts += segment["frequencies"]
            if not live.all():
                lists.discount(np.flatnonzero(~live), counts)
        return counts

    def survey(self, lookup: Lookup, gains: Array) -> tuple[Floats, Array]:
        def scan(number: int, first: int, end: int) -> tuple[Array, Array]:
            totals, masses = np.zeros(len(self._live[number]), np.int64), _no_masses(lookup)
            part = Lookup._make([*(column[first:end] for column in lookup[:-1]), lookup.closeness])
            self._lists[number].scan(part, self._live[number], masses, gains[first:end], totals)
            return totals, masses

        parts = -(-_PIECES * core_count() // max(len(self._segments), 1))
        edges = list(pairwise(np.linspace(0, len(gains), parts + 1).astype(int).tolist()))
        pieces = [(number, *edge) for number in range(len(self._segments)) for edge in edges]
        totals, masses = np.zeros(self._starts[-1], np.int64), _no_masses(lookup)
        for (number, _, _), found in zip(pieces, shared_pool().map(lambda piece: scan(*piece), pieces), strict=True):
            totals[self._starts[number] : self._starts[number + 1]] += found[0]
            masses += found[1]
        return totals.astype(np.float32) / self._norms, masses

    def vote(self, lookup: Lookup, ballot: Ballot, passages: Array) -> Floats:
        first_probes = np.zeros(self._word_count + 1, np.int32)
        np.cumsum(np.bincount(lookup.words, minlength=self._word_count), out=first_probes[1:])

        def score(own: Array) -> Floats:
            number = bisect_right(self._starts, own[0]) - 1
            own = own - self._starts[number]
            return ballot.scores(
                self._lists[number].matches(lookup, first_probes, own), self._track_counts[number][own]
            )

        evenly = np.linspace(0, len(passages), _PIECES * core_count(), endpoint=False).astype(int)
        pieces = np.split(passages, np.union1d(np.searchsorted(passages, self._starts), evenly))
        return np.concatenate([np.empty(0, np.float32), *shared_pool().map(score, filter(len, pieces))])

    def vote_all(self, lookup: Lookup, ballot_for: Callable[[Array], Ballot]) -> Floats:
        masses = _no_masses(lookup)
        matches = [
            lists.scan(lookup, live, masses, _NONE, _NONE) for lists, live in zip(self._lists, self._live, strict=True)
        ]
        return np.concatenate(
            [np.empty(0, np.float32), *map(ballot_for(masses).scores, matches, self._track_counts, strict=True)]
        )

    def stored(self, passage: int) -> Stored:
        number = bisect_right(self._starts, passage) - 1
        return Stored.read(self._lists[number], passage - self._starts[number])


def _no_masses(lookup: Lookup) -> Array:
    return np.zeros(lookup.features.max(initial=-1) + 1, np.int64)
