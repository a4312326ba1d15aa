"""From pictures to the passages that the store keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from resight.arrays import Array, Floats
from resight.features.colour import histogram, pack_colours
from resight.features.packing import pack_places, pack_tracks
from resight.features.resolution import RESOLUTIONS
from resight.features.tracks import follow
from resight.media.picture import Picture
from resight.media.sampling import Plan
from resight.method import Keyframes
from resight.options import Detail, Kind
from resight.scoring.tags import add_tags
from resight.store.segment import Passage
from resight.vocabulary.tree import Vocabulary


@dataclass(frozen=True)
class FrameFeatures:
    regions: Floats
    vectors: Array
    colours: Floats


class Encodes[Described, Encoded](Protocol):
    """What the pipeline runs. Both methods may run on many threads at once."""

    plan: Plan

    def describe(self, picture: Picture, kind: Kind) -> Described: ...

    def encode(self, frames: Sequence[Described], times: Sequence[float]) -> Encoded:
        """Join up to PASSAGE_FRAMES consecutive samples of one shot."""


def reading_plan(detail: Detail, keyframes: Keyframes, colour: bool = False, motion: bool = False) -> Plan:
    photos, videos = RESOLUTIONS[Kind.PHOTO, detail], RESOLUTIONS[Kind.VIDEO, detail]
    return Plan(photos.max_pixels, videos.max_pixels, colour, keyframes, motion)


class Encoder:
    """The default method's."""

    def __init__(self, vocabulary: Vocabulary, detail: Detail, keyframes: Keyframes = "changes") -> None:
        self._vocabulary = vocabulary
        self._detail = detail
        self.plan = reading_plan(detail, keyframes)

    def describe(self, picture: Picture, kind: Kind) -> FrameFeatures:
        features = RESOLUTIONS[kind, self._detail].features(picture.grey, picture.width * picture.height)
        vectors = self._vocabulary.projection.apply(features.descriptors)
        return FrameFeatures(features.regions, vectors, histogram(picture.thumbnail))

    def encode(self, frames: Sequence[FrameFeatures], times: Sequence[float]) -> Passage:
        tracks = follow([frame.regions for frame in frames], [frame.vectors for frame in frames])
        nearest = self._vocabulary.assign(tracks.vectors)
        words = nearest.words[:, 0].astype(np.uint16)
        order = np.argsort(words, kind="stable")
        shown = tracks.shown[order]
        seen_before = shown & (shown.cumsum(axis=1) > 1)
        return Passage(
            words=words[order],
            signatures=add_tags(nearest.signatures[:, 0], nearest.variants[:, 0], tracks.regions)[order],
            geometry=pack_tracks(tracks.regions[order], np.packbits(shown, axis=1, bitorder="little")),
            sightings=pack_places(tracks.places[order][seen_before]),
            times=np.array(times, np.float64),
            colours=pack_colours([frame.colours for frame in frames]),
        )
