"""Searching one snapshot of an index."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from PIL import Image

from resight.arrays import Bytes
from resight.deep.models import Model
from resight.deep.vectors import Look
from resight.errors import ExampleError, UsageError
from resight.example import Example
from resight.hit import Hit
from resight.media.packets import is_packet
from resight.media.sniffing import is_picture
from resight.method import Method
from resight.options import Feedback, Fusion, Grouping, Scope
from resight.search.characteristic import with_views
from resight.search.hits import collect_hits
from resight.search.marks import resolve_marks
from resight.search.matcher import Matcher
from resight.search.packet_views import packet_view
from resight.search.ranking import Question, Ranking
from resight.search.redundancy import without_repeats
from resight.search.regions import Region, read_region
from resight.search.views import Window, usable_views

if TYPE_CHECKING:
    from resight.deep.embeddings import Embeddings
    from resight.deep.resemblance import Resemblance


class Searcher:
    """Several threads may search at once."""

    def __init__(self, matcher: Matcher[Any]) -> None:
        self.matcher, self.snapshot = matcher, matcher.snapshot
        self._model = Model.recalled(self.snapshot)
        self._embeddings: Embeddings | None = None
        self._lock = threading.Lock()

    def search(
        self,
        examples: Sequence[Example],
        top: int | None,
        by: Grouping,
        scope: Scope,
        method: Method | None,
        fusion: Fusion,
        feedback: Feedback,
        deep: bool,
    ) -> list[Hit]:
        if fusion is Fusion.POOLED and len({example.weight for example in examples}) > 1:
            raise UsageError("pooled features have no views to weigh: leave the weights out, or choose another fusion")
        matcher, allowed = self.matcher.using(method), self.snapshot.allowed(scope)
        marks = resolve_marks(self.snapshot, feedback) if feedback else None
        sources, stills = zip(*with_views(examples), strict=True)
        # A packet has no picture to show the model.
        model = self._model if deep and not any(map(is_packet, stills)) else None
        regions = [_read(matcher, still, model is not None) for still in stills]
        seen = [
            matcher.view(own) if own else packet_view(matcher, still)
            for own, still in zip(regions, stills, strict=True)
        ]
        weights = [still.weight for still in stills]
        resemblance = self._resemblance(model, list(filter(None, regions)), weights) if model else None
        try:
            views = usable_views(stills, without_repeats(seen, sources))
        except ExampleError:
            if not resemblance:
                raise
            views = {}
        ranking = Ranking(matcher, Question(views, weights, fusion, allowed, marks, resemblance))
        return collect_hits(self.snapshot, ranking, sources, top, by, scope)

    def _resemblance(self, model: Model, regions: Sequence[Region], weights: Sequence[float]) -> Resemblance | None:
        """None as long as no file has vectors."""
        from resight.deep.embeddings import Embeddings
        from resight.deep.resemblance import Resemblance

        with self._lock:
            if self._embeddings is None and Embeddings.are_in(self.snapshot):
                self._embeddings = Embeddings(self.snapshot)
            if self._embeddings is None:
                return None
            network = model.load_quickly()
        cuts = [_cut_out(region) for region in regions]
        all_tokens = network.tokens([network.fit(picture) for picture, _ in cuts])
        looks = [Look.of(tokens, mask) for tokens, (_, mask) in zip(all_tokens, cuts, strict=True)]
        return Resemblance(self._embeddings, looks, weights)


def _read(matcher: Matcher[Any], still: Example, colour: bool) -> Region | None:
    """None for a packet."""
    if is_packet(still):
        return None
    region = read_region(still, colour or matcher.needs_colour)
    if matcher.method.motion and still.path and still.time is not None and not is_picture(still.path):
        from resight.media.motion import read_motion  # which needs PyAV

        return replace(region, picture=read_motion(region.picture, still.path, still.time))
    return region


def _cut_out(region: Region) -> tuple[Image.Image, Bytes]:
    """The object with a little of its surroundings, and its mask."""
    window = Window.around(region)
    return Image.fromarray(window.cut(cast(Bytes, region.picture.rgb))), window.cut(region.mask)
