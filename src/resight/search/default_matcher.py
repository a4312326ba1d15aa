"""The default method's steps of a search."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from resight.arrays import Bools, Floats
from resight.errors import UsageError
from resight.features.colour import likeness
from resight.scoring.matching import Stored
from resight.scoring.query import Probes
from resight.scoring.scan import Scanner
from resight.scoring.shard import LocalShard, Shard
from resight.search.matcher import Finding, Matcher, Matches
from resight.search.regions import Region
from resight.search.verification import Placement, Verification
from resight.search.views import View, region_view
from resight.store.snapshot import Snapshot
from resight.vocabulary.tree import Vocabulary


class DefaultMatcher(Matcher[View]):
    def __init__(self, snapshot: Snapshot, shard: Shard | None = None) -> None:
        """A `shard` may stand for the snapshot's segments on other machines."""
        super().__init__(snapshot)
        self._shard = shard or LocalShard(snapshot.segments, snapshot.live, snapshot.settings.word_count)
        self._scanner = Scanner(self._shard, int(snapshot.live.sum()), snapshot.tiebreak)
        self.vocabulary = Vocabulary.from_bytes(snapshot.vocabulary_bytes)

    def view(self, region: Region) -> View:
        return region_view(self.vocabulary, region)

    def stored(self, passage: int) -> Stored:
        return self._shard.stored(passage)

    def probe(self, probes: Probes, allowed: Bools) -> Floats:
        """The scores of all passages for any features."""
        return self._scanner.scan(probes, allowed)

    def verify(self, views: Mapping[int, View], passage: int) -> Finding | None:
        if self.method.verification != "guided":
            return super().verify(views, passage)
        stored = self.stored(passage)
        verifications = {example: Verification(view, stored) for example, view in views.items()}
        attempts = [(example, best) for example, own in verifications.items() if (best := own.best())]
        if not attempts:
            return None
        example, best = max(attempts, key=lambda attempt: attempt[1].log_odds)
        others = verifications[example].others(best) if best.verified else ()
        return Finding(example, float(stored.times[best.frame]), [best, *others])

    def expand(self, passage: int, placement: Placement, allowed: Bools) -> Floats:
        stored = self.stored(passage)
        votes = self.probe(stored.probes(np.flatnonzero(placement.covers(stored.places[placement.frame]))), allowed)
        votes[passage] = 0
        return votes

    def likeness(self, view: View) -> Floats:
        """Colours describe whole pictures, so they say little of a small region."""
        alike = [likeness(segment["colours"], view.colours) for segment in self.snapshot.segments]
        return np.asarray(np.concatenate([[], *alike]) * view.share**2, np.float32)

    def _scores(self, views: Sequence[View], allowed: Bools) -> Floats:
        columns = [np.concatenate(column) for column in zip(*(view.query.probes for view in views), strict=True)]
        # A feature that another view has too may have been given no weight.
        counts = Probes(*columns).weights[:, 0] > 0
        return self.probe(Probes(*(column[counts] for column in columns)), allowed)

    def _matches(self, view: View, passage: int) -> Matches:
        stored = self.stored(passage)
        verification = Verification(view, stored)
        is_plain = verification.matches[:, 2] == 0
        return Matches(verification.matches[is_plain], verification.weights[is_plain], stored.shapes, stored.places)


def require_default(matcher: Matcher[Any], task: str) -> DefaultMatcher:
    """For what builds on the default method's signatures."""
    if not isinstance(matcher, DefaultMatcher):
        raise UsageError(
            f"{task} needs an index of the default method, and {matcher.snapshot.folder} is of {matcher.method.name}: "
            "index the files into another folder, without --method"
        )
    return matcher
