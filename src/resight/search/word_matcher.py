"""The steps of a search with one of the papers' methods."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from resight.arrays import Array, Bools, Bytes, Doubles, Floats
from resight.features.packing import unpack_tracks
from resight.features.remembering import FeatureCache, describer_for
from resight.geometry.layout import Layout
from resight.method import HAMMING_SCORES
from resight.options import Kind
from resight.scoring.hamming import hamming_scores
from resight.scoring.histograms import Histograms
from resight.scoring.neighbours import RawDescriptors
from resight.scoring.postings import Postings, raw_vectors, unpack_payload
from resight.search.matcher import Matcher, Matches
from resight.search.regions import Region
from resight.search.views import Window, region_colours
from resight.store.snapshot import Snapshot
from resight.vocabulary.codebook import Codebook, Words
from resight.vocabulary.product_codes import ProductCodes

# A word that makes more matches than this between two pictures is a pattern, and tells geometry nothing.
_MOST_MATCHES_OF_A_WORD = 64


@dataclass(frozen=True)
class WordView:
    layout: Layout
    side: int
    words: Words
    # For each row of `words`, its place among the layout's regions.
    slots: Array
    region_colours: Bytes


class WordMatcher(Matcher[WordView]):
    def __init__(self, snapshot: Snapshot, cache: FeatureCache | None = None) -> None:
        super().__init__(snapshot)
        self._codebook = Codebook.from_bytes(snapshot.vocabulary_bytes)
        self._describer = describer_for(self.method, snapshot.detail, cache)
        self._shots = np.full(len(snapshot.live), -1)
        live_shots = snapshot.shot_keys[snapshot.live]
        self._shots[snapshot.live] = np.unique(live_shots, return_inverse=True)[1]
        self._postings = Postings.pool(self.method, snapshot.segments, self._shots, self._codebook.word_count)
        # The first word of each view's tree, and then the number of words.
        self._tree_starts = self._codebook.tree.branch_starts if self.method.tilt else [0, self._codebook.word_count]
        self._trees = range(self.method.views)
        self._made: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    @property
    def needs_colour(self) -> bool:
        return self._describer.needs_colour

    def view(self, region: Region) -> WordView:
        picture, window = region.picture, Window.around(region)
        pixels = window.cut(picture.grey if picture.rgb is None else picture.rgb)
        mask, motion = window.cut(region.mask), None if picture.motion is None else window.cut(picture.motion)
        features = self._describer.features(pixels, mask.size * window.to_full.prod(), Kind.PHOTO, mask, motion)
        method = self.method
        words = self._codebook.quantise([features] * method.views, method, method.assignment, method.nearest)
        layout, order = Layout.arrange(window.restore(words.regions, mask.shape), region.outline)
        return WordView(layout, max(picture.width, picture.height), words, np.argsort(order), region_colours(region))

    def _scores(self, views: Sequence[WordView], allowed: Bools) -> Floats:
        query = Words.join(view.words for view in views)
        if self.method.matching == "words":
            scores: Array = np.max([self._word_scores(query, tree) for tree in self._trees], axis=0)
        else:
            scores = self._raw_scores(query.vectors)
        # Passages that are not live have the shot -1.
        return np.asarray(np.append(scores, 0)[self._shots] * allowed, np.float32)

    def _word_scores(self, query: Words, tree: int) -> Doubles:
        """For each shot, in the tree of one view."""
        own = Words._make(column[self._rows_in(query, tree)] for column in query)
        histograms = self._histograms(tree)
        if self.method.score not in HAMMING_SCORES:
            return histograms.score(self.method.score, own.words, own.weights)
        given = own.words, own.weights, own.signatures, histograms.word_idf(own.words), histograms.l1_norms
        if isinstance(codes := self._codebook.embedding, ProductCodes):
            directions = codes.directions(self._codebook.residuals(own.vectors, own.words))
            return hamming_scores(self._postings, self.method, *given, (directions, codes.centroids))
        return hamming_scores(self._postings, self.method, *given)

    def _raw_scores(self, vectors: Array) -> Doubles:
        method, postings = self.method, self._postings
        stored = self._once(
            method.matching,
            lambda: RawDescriptors(
                raw_vectors(method, postings.raw), postings.shots, postings.shot_count, method.matching == "exact"
            ),
        )
        is_flipped = method.name == "pairs" and method.flip
        return stored.score([vectors, np.roll(vectors, vectors.shape[1] // 2, axis=1)] if is_flipped else [vectors])

    def _matches(self, view: WordView, passage: int) -> Matches:
        """Features of the same word, and with signatures those under the threshold. A word's matches share its idf."""
        segment, number = self.snapshot.locate(passage)
        all_words, all_payloads = self._once(id(segment), lambda: (segment.track_words(), segment.track_signatures()))
        own_tracks = slice(*segment["track_starts"][number : number + 2])
        stored_words, own = all_words[own_tracks], view.words
        firsts, ends = (np.searchsorted(stored_words, own.words, side) for side in ("left", "right"))
        rivals = np.searchsorted(own.words, own.words, "right") - np.searchsorted(own.words, own.words)
        counts = (ends - firsts) * ((ends - firsts) * rivals <= _MOST_MATCHES_OF_A_WORD)
        features = np.repeat(np.arange(len(counts)), counts)
        tracks = np.arange(counts.sum()) + (firsts + counts - np.cumsum(counts))[features]
        idf = sum(self._histograms(tree).word_idf(own.words) * self._rows_in(own, tree) for tree in self._trees)
        weights = (idf * own.weights / rivals)[features] / counts[features]
        if self.method.signatures:
            signatures = unpack_payload(self.method, all_payloads[own_tracks][tracks]).signatures
            distances = self._codebook.distances(own, features, signatures)
            is_near = distances < self.method.threshold
            features, tracks, weights = features[is_near], tracks[is_near], (weights * 0.9**distances)[is_near]
        geometry, sightings, times = (segment.rows(name, number) for name in ("geometry", "sightings", "times"))
        shapes, places = unpack_tracks(geometry, sightings, len(times))
        found = np.column_stack([view.slots[features], tracks, np.zeros_like(tracks)]).astype(np.int32)
        return Matches(found, weights.astype(np.float32), shapes, places)

    def _rows_in(self, own: Words, tree: int) -> Bools:
        return np.asarray((self._tree_starts[tree] <= own.words) & (own.words < self._tree_starts[tree + 1]))

    def _histograms(self, tree: int) -> Histograms:
        method, codebook, (first, end) = self.method, self._codebook, self._tree_starts[tree : tree + 2]
        return self._once(
            (tree, method.levels, method.pooling, method.idf),
            lambda: Histograms(self._postings.of_words(first, end), method, codebook.tree.parents, codebook.pictures),
        )

    def _once[Made](self, key: Hashable, make: Callable[[], Made]) -> Made:
        with self._lock:
            if key not in self._made:
                self._made[key] = make()
            return cast(Made, self._made[key])
