"""Views: what is searched with. One comes from each example, and more from verified hits."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from resight.arrays import Array, Bytes, Doubles, Floats
from resight.errors import ExampleError
from resight.example import Example
from resight.features.extraction import extract, resize
from resight.geometry.layout import Layout
from resight.scoring.matching import Stored
from resight.scoring.query import Query
from resight.search.regions import Region, read_region
from resight.vocabulary.tree import Vocabulary

# The region is described at this many pixels, and then again smaller, so that its coarse features all get a place:
# an example's fine detail cannot match a small or distant object. Squeezed copies stand in for views from aside.
# (pixels, squeeze across, squeeze down, keypoints)
COPIES = [(400_000, 1, 1, 1000), (60_000, 1, 1, 400), (60_000, 0.6, 1, 250), (60_000, 1, 0.6, 250)]
MAX_ENLARGEMENT = 4.0
RIVAL_SHARE = 0.8
WORDS, BEAM = 12, 8
_MIN_FEATURES = 5
MARGIN = 0.12  # context around the region, as a share of its size


@dataclass(frozen=True)
class View:
    layout: Layout
    query: Query

    @classmethod
    def of(cls, vocabulary: Vocabulary, regions: Floats, vectors: Array, outline: Doubles, words: int, beam: int) -> "View":
        layout, order = Layout.arrange(regions, outline)
        return cls(layout, Query.prepare(vocabulary, layout.regions, vectors[order], words, beam))


def example_views(vocabulary: Vocabulary, examples: Sequence[Example]) -> dict[int, View]:
    """By each example's position. One without features is left out, as long as another has some."""
    views = {number: example_view(vocabulary, read_region(example)) for number, example in enumerate(examples)}
    usable = {number: view for number, view in views.items() if len(view.layout.regions) >= _MIN_FEATURES}
    if not usable:
        names = ", ".join(str(example.image) for example in examples)
        raise ExampleError(f"There are no features to search for in {names}: choose a larger or sharper part with some pattern.")
    return usable


def expansion_view(vocabulary: Vocabulary, stored: Stored, frame: int, tracks: Array, outline: Doubles) -> View:
    regions = np.column_stack([stored.places[frame, tracks], stored.shapes[tracks]])
    return View.of(vocabulary, regions, stored.vectors(vocabulary, tracks), outline, 3, 2)


def example_view(vocabulary: Vocabulary, region: Region) -> View:
    regions, descriptors = describe_region(region)
    return View.of(vocabulary, regions, vocabulary.projection.apply(descriptors), region.outline, WORDS, BEAM)


def describe_region(region: Region) -> tuple[Floats, Floats]:
    """Regions in full-size pixels of the example, and their descriptors."""
    grey, mask = region.picture.grey, region.mask
    left, top, width, height = cv2.boundingRect(mask)
    margin = round(MARGIN * np.sqrt(width * height))
    window = np.s_[max(0, top - margin) : top + height + margin, max(0, left - margin) : left + width + margin]
    to_full = np.array([region.picture.width, region.picture.height]) / grey.shape[::-1]
    area, grey, mask = cv2.countNonZero(mask), grey[window], mask[window]

    all_regions, all_descriptors = [], []
    for pixels, across, down, budget in COPIES:
        copy = _squeeze(resize(grey, min(MAX_ENLARGEMENT, np.sqrt(pixels / max(area, grey.size / 4)))), across, down)
        copy_mask = cv2.resize(mask, copy.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        features = extract(copy, budget, np.asarray(copy_mask, np.uint8), RIVAL_SHARE)
        x_scale, y_scale = max(copy.shape) * to_full * grey.shape[::-1] / copy.shape[::-1]
        regions = features.regions * [x_scale, y_scale, x_scale, x_scale, y_scale, y_scale]
        regions[:, :2] += to_full * (window[1].start, window[0].start)
        all_regions.append(regions)
        all_descriptors.append(features.descriptors)
    return np.concatenate(all_regions).astype(np.float32), np.concatenate(all_descriptors)


def _squeeze(grey: Bytes, across: float, down: float) -> Bytes:
    size = (max(1, round(grey.shape[1] * across)), max(1, round(grey.shape[0] * down)))
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8)
