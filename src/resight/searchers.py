"""Keeping an index's searcher up to date with its commits. What computes is imported only when it is needed."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from resight.errors import StoreError, UsageError
from resight.indexing.settings import require_same_features
from resight.store.snapshot import Snapshot

if TYPE_CHECKING:
    from resight.cluster.shards import Holders
    from resight.features.remembering import FeatureCache
    from resight.scoring.shard import Shard
    from resight.search.matcher import Matcher
    from resight.search.searcher import Searcher


class Searchers:
    def __init__(self, folder: Path, is_clustered: bool) -> None:
        self._folder, self._is_clustered = folder, is_clustered
        self._lock = threading.Lock()
        self._searcher: Searcher | None = None
        self._holders: Holders | None = None

    def latest(self, pinned: bool, cache: FeatureCache | None) -> Searcher:
        from resight.search.searcher import Searcher

        with self._lock:
            earlier = self._searcher.snapshot if self._searcher else None
            snapshot = Snapshot.latest(self._folder, earlier, pinned=pinned)
            if self._searcher is None or snapshot is not earlier:
                require_same_features(self._folder, snapshot.settings)
                self._searcher = Searcher(self._matcher(snapshot, cache))
            return self._searcher

    def close(self) -> None:
        with self._lock:
            if self._holders:
                self._holders.close()
            self._searcher = self._holders = None

    def _matcher(self, snapshot: Snapshot, cache: FeatureCache | None) -> Matcher[Any]:
        if snapshot.method.is_default:
            from resight.search.default_matcher import DefaultMatcher

            return DefaultMatcher(snapshot, self._spread(snapshot) if self._is_clustered else None)
        from resight.search.word_matcher import WordMatcher

        if self._is_clustered:
            raise UsageError(f"a cluster searches only with the default method, not {snapshot.method}: leave it out")
        if not snapshot.vocabulary_bytes:
            raise StoreError(f"{self._folder} holds no files yet, and so no vocabulary; add some with `resight index`")
        return WordMatcher(snapshot, cache)

    def _spread(self, snapshot: Snapshot) -> Shard:
        from resight.cluster.shards import Holders, SpreadShard

        self._holders = self._holders or Holders(self._folder)
        return SpreadShard(snapshot, self._holders.actors)
