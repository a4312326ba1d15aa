"""Views: the features that an example is searched with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from resight.arrays import Bytes, Floats
from resight.errors import ExampleError
from resight.example import Example
from resight.features.colour import histogram, pack_colours
from resight.features.extraction import extract, resize
from resight.geometry.layout import Layout
from resight.scoring.query import Query
from resight.search.regions import Region, read_region
from resight.vocabulary.tree import Vocabulary


class Copy(NamedTuple):
    pixels: int
    points: int
    squeeze: tuple[float, float] = (1, 1)


# An example's fine detail cannot match a small or distant object, so a small copy gives its coarse features a budget
# of their own. Squeezed copies stand in for views from aside.
COPIES = [Copy(400_000, 1100), Copy(50_000, 300), Copy(50_000, 200, (0.6, 1)), Copy(50_000, 200, (1, 0.6))]
_MAX_ENLARGEMENT = 4.0
_CONTEXT = 0.12  # the margin that descriptors near the region's edge need, as a share of its size
_MIN_FEATURES = 5


@dataclass(frozen=True)
class View:
    layout: Layout
    query: Query
    colours: Bytes
    share: float  # of its picture that the region fills


def example_views(vocabulary: Vocabulary, examples: Sequence[Example]) -> dict[int, View]:
    """By each example's position. One without features is left out, as long as another has some."""
    views = {number: region_view(vocabulary, read_region(example)) for number, example in enumerate(examples)}
    usable = {number: view for number, view in views.items() if len(view.layout.regions) >= _MIN_FEATURES}
    if not usable:
        names = ", ".join(str(example.image) for example in examples)
        raise ExampleError(
            f"there are no features to search for in {names}: choose a larger or sharper part, with some pattern"
        )
    return usable


def region_view(vocabulary: Vocabulary, region: Region) -> View:
    regions, descriptors = _describe(region)
    layout, order = Layout.arrange(regions, region.outline)
    query = Query.prepare(vocabulary, layout.regions, vocabulary.projection.apply(descriptors)[order])
    return View(layout, query, pack_colours([histogram(region.picture.thumbnail)]), region.share)


def _describe(region: Region) -> tuple[Floats, Floats]:
    """Regions in full-size pixels of the example, and their descriptors."""
    left, top, width, height = cv2.boundingRect(region.mask)
    margin = round(_CONTEXT * np.sqrt(width * height))
    corner = max(0, left - margin), max(0, top - margin)
    window = np.s_[corner[1] : top + height + margin, corner[0] : left + width + margin]
    to_full = np.array([region.picture.width, region.picture.height]) / region.mask.shape[::-1]
    grey, mask = region.picture.grey[window], region.mask[window]
    # A thin or scattered mask must not blow its window up.
    area = max(cv2.countNonZero(mask), grey.size / 3)

    all_regions, all_descriptors = [], []
    sized = {
        size: resize(grey, min(_MAX_ENLARGEMENT, np.sqrt(size / area))) for size in {copy.pixels for copy in COPIES}
    }
    for copy in COPIES:
        pixels = resize(sized[copy.pixels], *copy.squeeze)
        own_mask = cv2.resize(mask, pixels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        features = extract(pixels, copy.points, np.asarray(own_mask, np.uint8))
        x_scale, y_scale = max(pixels.shape) * to_full * grey.shape[::-1] / pixels.shape[::-1]
        regions = features.regions * [x_scale, y_scale, x_scale, x_scale, y_scale, y_scale]
        regions[:, :2] += to_full * corner
        all_regions.append(regions)
        all_descriptors.append(features.descriptors)
    return np.concatenate(all_regions).astype(np.float32), np.concatenate(all_descriptors)
