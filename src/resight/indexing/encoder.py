"""From pictures to the passages that the store keeps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resight.arrays import Array, Floats
from resight.features.colour import histogram, pack_colours
from resight.features.packing import PASSAGE_FRAMES, pack_places, pack_tracks
from resight.features.resolution import RESOLUTIONS
from resight.features.tracks import follow
from resight.media.picture import Picture
from resight.options import Detail, Kind
from resight.scoring.tags import add_tags
from resight.store.segment import Passage
from resight.vocabulary.tree import Vocabulary

__all__ = ["FEATURES_VERSION", "PASSAGE_FRAMES", "Encoder", "FrameFeatures"]

# Raise it, and add a migration, with any change that makes new features fail to match stored ones.
FEATURES_VERSION = 1


@dataclass(frozen=True)
class FrameFeatures:
    regions: Floats
    vectors: Array
    colours: Floats


class Encoder:
    """Both methods may run on many threads at once."""

    def __init__(self, vocabulary: Vocabulary, detail: Detail) -> None:
        self._vocabulary = vocabulary
        self._detail = detail
        # A decoder need not deliver more than this.
        self.photo_pixels = RESOLUTIONS[Kind.PHOTO, detail].max_pixels
        self.video_pixels = RESOLUTIONS[Kind.VIDEO, detail].max_pixels

    def describe(self, picture: Picture, kind: Kind) -> FrameFeatures:
        features = RESOLUTIONS[kind, self._detail].features(picture.grey, picture.width * picture.height)
        vectors = self._vocabulary.projection.apply(features.descriptors)
        return FrameFeatures(features.regions, vectors, histogram(picture.thumbnail))

    def encode(self, frames: Sequence[FrameFeatures], times: Sequence[float]) -> Passage:
        """Join up to PASSAGE_FRAMES consecutive samples of one shot."""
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
