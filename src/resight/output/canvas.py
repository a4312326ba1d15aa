"""The few things that sheets and comparisons are drawn with."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from resight.arrays import Array, Bytes, Doubles
from resight.example import Example
from resight.hit import Point
from resight.media.examples import example_mask, example_rgb
from resight.output.text import printable

Colour = tuple[int, int, int]

BACKGROUND = (22, 24, 29)
PANEL = (34, 37, 44)
TEXT = (236, 238, 242)
FAINT = (150, 156, 168)
FOUND = (61, 220, 132)
EXAMPLE = (86, 180, 255)
MARGIN = 24
HEADING_HEIGHT = 72

_FRACTION_BITS = 4  # OpenCV takes coordinates in fixed point
_OUTSIDE_BRIGHTNESS = 0.45


@dataclass(frozen=True)
class Drawn:
    """A picture as it is drawn."""

    pixels: Bytes  # (rows, columns, 3) RGB
    # Drawn pixels for each pixel of the full size.
    scale: float

    @classmethod
    def read(cls, source: Example, width: int, height: int) -> Drawn:
        """The photo or frame, fitted into the size."""
        picture, (full_width, full_height) = example_rgb(source, 4 * width * height)
        scale = min(width / full_width, height / full_height)
        size = (max(round(full_width * scale), 1), max(round(full_height * scale), 1))
        return cls(np.array(picture.resize(size, Image.Resampling.LANCZOS)), scale)

    @classmethod
    def of_example(cls, example: Example, width: int, height: int) -> Drawn:
        """The example with its box or mask outlined, and the rest dimmed."""
        view = cls.read(example, width, height)
        rows, columns = view.pixels.shape[:2]
        inside = np.ones((rows, columns), np.uint8)
        if example.mask is not None:
            mask = Image.fromarray(example_mask(example.mask))
            inside &= np.asarray(mask.resize((columns, rows)))
        if example.box is not None:
            left, top, right, bottom = (max(round(side * view.scale), 0) for side in example.box)
            box = np.zeros_like(inside)
            box[top:bottom, left:right] = 1
            inside &= box
        view.pixels[inside == 0] = view.pixels[inside == 0] * _OUTSIDE_BRIGHTNESS
        for contour in cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            view.outline(contour[:, 0] / view.scale, EXAMPLE)
        return view

    def outline(self, corners: Sequence[Point] | Array, colour: Colour) -> None:
        """Draw a polygon, given in full-size pixels, with a dark edge so that it shows on any picture."""
        polygon = [_fixed_point(np.asarray(corners, np.float64) * self.scale)]
        cv2.polylines(self.pixels, polygon, True, BACKGROUND, 4, cv2.LINE_AA, _FRACTION_BITS)
        cv2.polylines(self.pixels, polygon, True, colour, 2, cv2.LINE_AA, _FRACTION_BITS)


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.pixels: Bytes = np.full((height, width, 3), BACKGROUND, np.uint8)
        self._font = cv2.FontFace("sans")

    def heading(self, title: str, subtitle: str, colour: Colour) -> None:
        width = self.pixels.shape[1] - 2 * MARGIN
        self.text(title, MARGIN, MARGIN + 22, width, colour, size=26, weight=600)
        self.text(subtitle, MARGIN, MARGIN + 50, width, FAINT)

    def text(self, text: str, x: int, y: int, width: int, colour: Colour, size: int = 15, weight: int = 400) -> None:
        """Write one line from (x, y) on its baseline. A line that is too wide loses its middle."""
        line = text = printable(text)
        kept = min(len(text), width // 3)
        while kept and cv2.getTextSize((0, 0), line, (0, 0), self._font, size, weight)[2] > width:
            kept -= 1
            line = f"{text[: kept // 3]}…{text[len(text) - kept + kept // 3 :]}"
        cv2.putText(self.pixels, line, (x, y), colour, self._font, size, weight)

    def panel(self, x: int, y: int, width: int, height: int) -> None:
        self.pixels[y : y + height, x : x + width] = PANEL

    def place(self, view: Drawn, x: int, y: int, width: int, height: int) -> Doubles:
        """Put the view in the middle of a rectangle. Returns the (x, y) of its top left corner."""
        rows, columns = view.pixels.shape[:2]
        left, top = x + (width - columns) // 2, y + (height - rows) // 2
        self.pixels[top : top + rows, left : left + columns] = view.pixels
        return np.array([left, top], np.float64)

    def link(self, start: Doubles, end: Doubles, colour: Colour) -> None:
        """A line with a dot at each end."""
        ends = _fixed_point(np.array([start, end])).tolist()
        cv2.line(self.pixels, ends[0], ends[1], colour, 1, cv2.LINE_AA, _FRACTION_BITS)
        for point in ends:
            cv2.circle(self.pixels, point, 3 << _FRACTION_BITS, colour, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)


def _fixed_point(points: Doubles) -> Array:
    return np.asarray(np.round(points * (1 << _FRACTION_BITS)), np.int32)
