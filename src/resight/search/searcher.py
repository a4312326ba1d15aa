"""Searching one snapshot of an index."""

from collections.abc import Sequence

from resight.example import Example
from resight.hit import Hit
from resight.options import Grouping, Scope
from resight.search.hits import collect_hits
from resight.search.ranking import Ranking
from resight.search.views import example_views
from resight.store.snapshot import Snapshot
from resight.vocabulary.tree import Vocabulary


class Searcher:
    """Several threads may search at once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._vocabulary = Vocabulary.from_bytes(snapshot.vocabulary_bytes)

    def search(self, examples: Sequence[Example], top: int | None, by: Grouping, scope: Scope) -> list[Hit]:
        allowed = self._snapshot.allowed(scope)
        ranking = Ranking(self._snapshot, example_views(self._vocabulary, examples), allowed)
        return collect_hits(self._snapshot, ranking, top, by, scope)
