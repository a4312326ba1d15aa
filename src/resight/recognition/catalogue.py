"""Which objects of a catalogue a frame shows.

Verification requires that much of a view is matched, and the object may be a small part of the frame. So the frame only
shortlists the catalogue, and each candidate's own picture is then the view that is verified against the frame.
"""

from collections import OrderedDict
from pathlib import Path
from typing import cast

import numpy as np

from resight.arrays import Bytes, Doubles
from resight.errors import MediaError, UsageError
from resight.example import Example, StrPath
from resight.features.extraction import extract, resize
from resight.features.resolution import Resolution
from resight.index import Index
from resight.media.files import naming
from resight.media.picture import Picture
from resight.options import Scope
from resight.recognition.labels import Labels, labelled_contents
from resight.recognition.moments import Sighting
from resight.recognition.originals import require_unchanged
from resight.scoring.matching import Stored
from resight.scoring.query import Query
from resight.scoring.tags import add_tags
from resight.search.default_matcher import require_default
from resight.search.regions import read_region
from resight.search.verification import Verification
from resight.search.views import View
from resight.store.browsing import files_at

# A frame gets fewer keypoints than in an index, and a window of so many pixels gets a budget of its own.
_WHOLE = Resolution((600_000, 921_600), (2000, 4000))
_WINDOW, _ENLARGEMENT, _CLOSE_POINTS = 192, 2.5, 1000
_SHORTLIST = 200
# A question ends after so many candidates have failed, of which so many may have had to be read first.
_FAILURES, _FAILED_READS = 10, 2
_NEAR_MISS = -1.5  # in log odds
_KEPT_VIEWS = 128  # about 2 MB each


class Catalogue:
    """The labelled files of one commit of an index."""

    def __init__(self, index: Index, labels: StrPath | None = None) -> None:
        self._matcher = require_default(index.searcher().matcher, "watching")
        snapshot = self._matcher.snapshot
        self._labels = Labels(snapshot, labels)
        # Without a table every file has a label, and only those that are shortlisted need to be looked up.
        self._allowed = snapshot.live.copy()
        if labels is not None:
            self._allowed &= np.isin(snapshot.content, list(labelled_contents(snapshot, self._labels)))
        if not self._allowed.any():
            raise UsageError(f"{index.path} is empty: index the pictures of the objects to watch for")
        self._views: OrderedDict[int, View] = OrderedDict()
        # Why files of the catalogue could not be read.
        self.problems: list[str] = []

    def find(self, picture: Picture, focus: Doubles) -> list[Sighting]:
        """Every instance of every object, the surest first, and then the near misses.

        Much smaller ones are found near `focus`, a point in shares of the longer side.
        """
        query, frame = self._describe(picture.grey, focus)
        votes = self._matcher.probe(query.probes, self._allowed)
        found: list[Sighting] = []
        failures = failed_reads = 0
        for passage in np.argsort(-votes, kind="stable")[: min(_SHORTLIST, np.count_nonzero(votes))].tolist():
            label, path = self._labelled(passage)
            is_new = passage not in self._views
            if any(own.label == label and own.verified for own in found) or (is_new and failed_reads >= _FAILED_READS):
                continue
            view = self._view(passage, path)
            own = sightings(label, Verification(view, frame)) if view else []
            found += own
            if not any(sighting.verified for sighting in own):
                failures, failed_reads = failures + 1, failed_reads + is_new
            if failures >= _FAILURES:
                break
        return sorted(found, key=lambda sighting: -sighting.log_odds)

    def _labelled(self, passage: int) -> tuple[str, Path]:
        snapshot = self._matcher.snapshot
        (copies,) = snapshot.files([snapshot.content[passage]], Scope()).values()
        return cast(tuple[str, Path], self._labels.of_copies(copies))

    def _describe(self, grey: Bytes, focus: Doubles) -> tuple[Query, Stored]:
        """The frame as the one side of a search, and as the other."""
        far_corner = np.minimum(focus * max(grey.shape) + _WINDOW / 2, grey.shape[::-1])
        left, top = np.maximum(far_corner - _WINDOW, 0).astype(int)
        window = grey[top : top + _WINDOW, left : left + _WINDOW]
        whole, close = _WHOLE.features(grey, grey.size), extract(resize(window, _ENLARGEMENT), _CLOSE_POINTS)
        placed = (close.regions * max(window.shape) + (left, top, 0, 0, 0, 0)) / max(grey.shape)
        regions = np.concatenate([whole.regions, placed], dtype=np.float32)
        vocabulary = self._matcher.vocabulary
        vectors = vocabulary.projection.apply(np.concatenate([whole.descriptors, close.descriptors]))
        query = Query.prepare(vocabulary, regions, vectors)
        probes = query.probes
        signatures = add_tags(probes.signatures[:, 0], probes.variants[:, 0], regions)
        shapes, places = regions[:, 2:].copy(), regions[None, :, :2].copy()
        return query, Stored(probes.words[:, 0].copy(), signatures, shapes, places, np.zeros(1))

    def _view(self, passage: int, path: Path) -> View | None:
        snapshot = self._matcher.snapshot
        if passage not in self._views:
            times = snapshot.times(passage)
            example = Example(path, time=float(times[len(times) // 2]) if snapshot.is_video[passage] else None)
            try:
                with naming(path):
                    for file in files_at(snapshot.folder, [path]):
                        require_unchanged(file)
                self._views[passage] = self._matcher.view(read_region(example))
            except MediaError as error:
                if self._allowed[passage]:
                    self.problems.append(str(error))
                self._allowed[snapshot.content == snapshot.content[passage]] = False
                return None
            if len(self._views) > _KEPT_VIEWS:
                self._views.popitem(last=False)
        self._views.move_to_end(passage)
        return self._views[passage]


def sightings(label: str, verification: Verification) -> list[Sighting]:
    """The verified instances in one frame, or else a near miss."""
    best = verification.best()
    if best is None or best.log_odds < _NEAR_MISS:
        return []
    return [Sighting.of(label, own) for own in (best, *(verification.others(best) if best.verified else ()))]
