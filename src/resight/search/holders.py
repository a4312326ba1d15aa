"""For each file of an index, the others that hold a copy of it: sketches propose a few, and geometry decides."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import islice

import numpy as np

from resight.arrays import Array
from resight.cores import shared_pool
from resight.scoring.sketches import PHRASE_BITS, sketch
from resight.search.default_matcher import DefaultMatcher
from resight.search.overlap import share_within

MIN_SHARE = 0.55
# These bound the work for one passage, however many others are like it.
_NEIGHBOURS, _CANDIDATES = 4, 10
_MIN_TRACKS, _PLAIN_WEIGHT = 30, 0.15
_PASSAGE_BITS = 63 - PHRASE_BITS
_BATCH = 256
# By a file's content and another's, the share of the first that lies in the second.
Shares = dict[tuple[int, int], float]


def find_holders(matcher: DefaultMatcher, contents: list[int], progress: Callable[[float], None]) -> Shares:
    """Only the shares from MIN_SHARE up."""
    sketches = _Sketches(matcher, lambda done: progress(done / 2))
    shares: Shares = {}
    for start in range(0, len(contents), _BATCH):
        for done, found in enumerate(shared_pool().map(sketches.holders, contents[start : start + _BATCH]), start + 1):
            shares |= found
            progress(0.5 + done / len(contents) / 2)
    return shares


class _Sketches:
    """One sorted array of each phrase joined to its passage's number. A file's passages have numbers in a row."""

    def __init__(self, matcher: DefaultMatcher, progress: Callable[[float], None]) -> None:
        self._snapshot = snapshot = matcher.snapshot
        self._stored = matcher.stored
        live = np.flatnonzero(snapshot.live)
        self._passages = live[np.argsort(snapshot.content[live], kind="stable")]
        self._contents, self._is_video = snapshot.content[self._passages], snapshot.is_video[self._passages]
        parts = [np.empty(0, np.int64)]
        for start in range(0, len(live), _BATCH):
            parts.append(np.concatenate(list(shared_pool().map(self._entries, range(len(live))[start:][:_BATCH]))))
            progress(start / len(live))
        self._table = np.concatenate(parts)
        self._table.sort()

    def holders(self, content: int) -> Shares:
        """The files that enough of this one lies in. Each passage of a video counts by its time on screen."""
        first, end = np.searchsorted(self._contents, [content, content + 1]).tolist()
        weights = self._weights(content, self._passages[first:end])
        stored = lru_cache(1)(self._stored)
        candidates = self._candidates({passage: sketch(stored(passage)) for passage in weights}, first, end)
        worthwhile = (
            other for other, partners in candidates.items() if sum(weights[own] for own in partners) >= MIN_SHARE
        )
        shares = dict.fromkeys(islice(worthwhile, _CANDIDATES), 0.0)
        unseen = 1.0
        for passage, weight in weights.items():
            for other, share in shares.items():
                if passage in candidates[other] and share + unseen >= MIN_SHARE:
                    shares[other] += weight * share_within(stored(passage), self._stored(candidates[other][passage]))
            unseen -= weight
        return {(content, other): float(share) for other, share in shares.items() if share >= MIN_SHARE}

    def _candidates(self, sketches: dict[int, Array], first: int, end: int) -> dict[int, dict[int, int]]:
        """Other files, by falling count of shared phrases: for each passage here, the one there that shares most."""
        collisions: Counter[int] = Counter()
        partners: dict[int, dict[int, int]] = defaultdict(dict)
        for passage, phrases in sketches.items():
            numbers = self._sharing(phrases, first, end)
            # A photo can be part of a video, but not the reverse.
            numbers = numbers[self._is_video[numbers] >= self._is_video[first]]
            for number, count in Counter(numbers.tolist()).most_common():
                other = self._contents.item(number)
                collisions[other] += count
                partners[other].setdefault(passage, self._passages.item(number))
        return {other: partners[other] for other, _ in collisions.most_common()}

    def _weights(self, content: int, passages: Array) -> dict[int, float]:
        """Each passage's share of the file, where it has any."""
        seconds = self._seconds(content, passages) if len(passages) > 1 else np.ones(1)
        shares = seconds / (seconds.sum() or 1)
        return {passage: share for passage, share in zip(passages.tolist(), shares.tolist(), strict=True) if share}

    def _seconds(self, content: int, passages: Array) -> Array:
        """For how long each is on screen. One that has nothing to match, such as colour bars, counts for little."""
        snapshot, seconds = self._snapshot, np.zeros(len(passages))
        starts, shots = np.array([snapshot.times(own)[0] for own in passages.tolist()]), snapshot.shot[passages]
        spans = snapshot.shot_spans([(content, shot) for shot in set(shots.tolist())])
        order = np.lexsort((starts, shots))
        for own in np.split(order, np.flatnonzero(np.diff(shots[order])) + 1):
            span = spans[content, shots.item(own[0])]
            seconds[own] = np.diff([span.start, *starts[own[1:]], span.end]).clip(min=0)
        located = map(snapshot.locate, passages.tolist())
        is_plain = [len(segment.rows("geometry", number)) < _MIN_TRACKS for segment, number in located]
        return np.asarray(seconds * np.where(is_plain, _PLAIN_WEIGHT, 1))

    def _entries(self, number: int) -> Array:
        return np.asarray(sketch(self._stored(self._passages[number])) << _PASSAGE_BITS | number)

    def _sharing(self, phrases: Array, first: int, end: int) -> Array:
        """For each phrase, the few passages that have it just before `first` and from `end` on."""
        before, after = (np.searchsorted(self._table, (phrases << _PASSAGE_BITS) + edge) for edge in (first, end))
        rows = np.hstack([before[:, None] - 1 - np.arange(_NEIGHBOURS), after[:, None] + np.arange(_NEIGHBOURS)])
        entries = self._table.take(rows, mode="clip")
        is_shared = (entries >> _PASSAGE_BITS == phrases[:, None]) & (rows >= 0) & (rows < len(self._table))
        return np.asarray(entries[is_shared] & (2**_PASSAGE_BITS - 1))
