"""A frame of a video, and the objects that are known to be in it."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from resight.arrays import Bytes, Doubles
from resight.geometry.evidence import VERIFIED
from resight.geometry.layout import area, shared_area
from resight.hit import Quad
from resight.media.frames import Converter, Frame
from resight.media.picture import Picture
from resight.search.hits import as_quad
from resight.search.verification import Placement

TRACKED_PIXELS = 921_600
# Areas are counted on a grid of this many cells along the longer side.
_GRID, _FRACTION_BITS = 640, 4


@dataclass(frozen=True)
class Outline:
    label: str
    # (4, 2), in shares of the frame's longer side.
    quad: Doubles
    # Of the verification from which it was tracked.
    log_odds: float

    def overlaps(self, other: Outline) -> bool:
        """Whether the two are in the same place. A small thing in front of a large one is not."""
        return shared_area(self.quad, other.quad) > max(area(self.quad), area(other.quad)) / 3


@dataclass(frozen=True)
class Sighting(Outline):
    """An outline that geometry has just given."""

    # (n, 3): x, y and sigma of the features that matched. The rest of the outline may be background, or hidden.
    anchors: Doubles

    @property
    def verified(self) -> bool:
        return self.log_odds >= VERIFIED

    @classmethod
    def of(cls, label: str, placement: Placement) -> Sighting:
        _, _, x, y, a, b, c, d, sigma = placement.inliers.pairs.T.astype(np.float64)
        anchors = np.column_stack([x, y, sigma * np.sqrt(np.abs(a * d - b * c))])
        return cls(label, placement.quad, placement.log_odds, anchors)


@dataclass
class Moment:
    time: float
    until: float
    picture: Picture
    outlines: list[Outline] = field(default_factory=list)
    was_asked: bool = False

    @classmethod
    def of(cls, frame: Frame, converter: Converter, colour: bool = False) -> Moment:
        return cls(frame.time, frame.until, converter.picture(frame, TRACKED_PIXELS, colour))

    def shows(self, outline: Outline) -> bool:
        """Whether this or another object is already known in that place."""
        return any(map(outline.overlaps, self.outlines))

    def put(self, outline: Outline) -> None:
        """In place of whatever was known there."""
        self.outlines = [*(own for own in self.outlines if not own.overlaps(outline)), outline]


def painted(quads: list[Doubles], rows: int, columns: int) -> Bytes:
    """A mask of the frame's shape that is 1 inside the outlines."""
    mask = np.zeros((rows, columns), np.uint8)
    for quad in quads:
        corners = (np.clip(quad, -20, 20) * max(rows, columns) - 0.5) * 2**_FRACTION_BITS
        cv2.fillConvexPoly(mask, corners.round().astype(np.int32), 1, shift=_FRACTION_BITS)
    return mask


def screen_share(quads: list[Doubles], width: int, height: int) -> float:
    """The part of the frame that lies inside any of the outlines."""
    extent = np.array([width, height]) / max(width, height)
    frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * extent
    if len(quads) == 1:
        return shared_area(quads[0], frame) / float(extent.prod())
    columns, rows = np.ceil(_GRID * extent).astype(int)
    return float(painted(quads, rows, columns).mean())


def in_pixels(quad: Doubles, width: int, height: int) -> Quad:
    return as_quad(quad * max(width, height))
