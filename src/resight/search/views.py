"""Views: the features that an example is searched with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from resight.arrays import Bytes, Doubles, Floats
from resight.errors import ExampleError
from resight.example import Example
from resight.features.colour import histogram, pack_colours
from resight.features.extraction import extract, resize
from resight.geometry.layout import Layout
from resight.geometry.lettering import Lettering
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


class AnyView(Protocol):
    """What the views of all methods have."""

    @property
    def layout(self) -> Layout: ...

    @property
    def side(self) -> int: ...

    @property
    def region_colours(self) -> Bytes | None: ...


@dataclass(frozen=True)
class View:
    layout: Layout
    side: int  # the longer one of its picture, in full-size pixels
    query: Query
    colours: Bytes
    share: float  # of its picture that the region fills
    region_colours: Bytes | None  # a packet has none

    @cached_property
    def lettering(self) -> Lettering:
        return Lettering.of(self.layout, self.query.chance)


@dataclass(frozen=True)
class Window:
    """The part of an example's picture that holds its region, and the margin that descriptors need."""

    corner: tuple[int, int]
    end: tuple[int, int]
    # How many full-size pixels one of the picture's is wide and high.
    to_full: Doubles

    @classmethod
    def around(cls, region: Region) -> Window:
        left, top, width, height = cv2.boundingRect(region.mask)
        margin = round(_CONTEXT * np.sqrt(width * height))
        to_full = np.array([region.picture.width, region.picture.height]) / region.mask.shape[::-1]
        return cls(
            (max(0, left - margin), max(0, top - margin)), (left + width + margin, top + height + margin), to_full
        )

    def cut(self, pixels: Bytes) -> Bytes:
        return pixels[self.corner[1] : self.end[1], self.corner[0] : self.end[0]]

    def restore(self, regions: Floats, cut_shape: tuple[int, ...], shape: tuple[int, ...] | None = None) -> Floats:
        """In full-size pixels, for the features of the cut picture, which may have been resized to `shape`."""
        shape = shape or cut_shape
        x_scale, y_scale = max(shape) * self.to_full * cut_shape[::-1] / shape[::-1]
        restored = regions * [x_scale, y_scale, x_scale, x_scale, y_scale, y_scale]
        restored[:, :2] += self.to_full * self.corner
        return np.asarray(restored, np.float32)


def example_views(vocabulary: Vocabulary, examples: Sequence[Example]) -> dict[int, View]:
    return usable_views(examples, [region_view(vocabulary, read_region(example)) for example in examples])


def usable_views[Viewed: AnyView](examples: Sequence[Example], views: Sequence[Viewed]) -> dict[int, Viewed]:
    """By each example's position. One without features is left out, as long as another has some."""
    usable = {number: view for number, view in enumerate(views) if len(view.layout.regions) >= _MIN_FEATURES}
    if not usable:
        names = ", ".join(example.name for example in examples)
        raise ExampleError(
            f"there are no features to search for in {names}: choose a larger or sharper part, with some pattern"
        )
    return usable


def region_view(vocabulary: Vocabulary, region: Region) -> View:
    regions, descriptors = _describe(region)
    layout, order = Layout.arrange(regions, region.outline)
    query = Query.prepare(vocabulary, layout.regions, vocabulary.projection.apply(descriptors)[order])
    side = max(region.picture.width, region.picture.height)
    colours = pack_colours([histogram(region.picture.thumbnail)])
    return View(layout, side, query, colours, region.share, region_colours(region))


def region_colours(region: Region) -> Bytes:
    """From the thumbnail, at a grid of points in the region."""
    thumbnail = region.picture.thumbnail
    left, top, _, _ = cv2.boundingRect(region.mask)
    step = max(round(np.sqrt(cv2.countNonZero(region.mask)) / 32), 1)
    rows, columns = np.nonzero(region.mask[top::step, left::step])
    rows, columns = np.append(top + step * rows, top), np.append(left + step * columns, left)
    touched = thumbnail[rows * len(thumbnail) // len(region.mask), columns * thumbnail.shape[1] // region.mask.shape[1]]
    return pack_colours([histogram(touched[None], np.ones(len(touched)))])


def _describe(region: Region) -> tuple[Floats, Floats]:
    """Regions in full-size pixels of the example, and their descriptors."""
    window = Window.around(region)
    grey, mask = window.cut(region.picture.grey), window.cut(region.mask)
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
        all_regions.append(window.restore(features.regions, grey.shape, pixels.shape))
        all_descriptors.append(features.descriptors)
    return np.concatenate(all_regions), np.concatenate(all_descriptors)
