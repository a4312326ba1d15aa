"""A cheap look at a frame: enough to tell cuts, change and sharpness without converting it."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from resight.arrays import Bytes, Floats
from resight.media.frames import Converter, Frame

# A cell averages this many points each way, which divides grain by as much.
_CELL = 4
# Grey levels by which a cell must change: at least, and at most however grainy the picture is.
_LEAST_CHANGE, _SURE_CHANGE = 7, 24
_BLANK_RANGE = 6
# Video's black is usually stored as 16.
_BLACK = 24
# Cuts are judged on a sketch of this size, in square blocks that may each move a little.
_SKETCH = (48, 32)
_BLOCK, _REACH = 8, 4
# Added to a sketch's contrast, so that noise in a nearly even picture is not blown up.
_CONTRAST_FLOOR = 1


class Look:
    def __init__(self, frame: Frame, converter: Converter) -> None:
        self.frame = frame
        self.layout = frame.pixels.width, frame.pixels.height, frame.pixel_shape
        side = max(frame.pixels.width, frame.pixels.height)
        # Cells are 12 pixels wide in a small video, and 20 in 1080p.
        step = max(1, min(side // 200, 5), side // 384)
        self._points = converter.brightness(frame.pixels, step, step)
        self._cells = np.asarray(Image.fromarray(self._points).reduce(_CELL))
        self._mismatches: dict[float, float] = {}

    @cached_property
    def is_blank(self) -> bool:
        """Whether the whole picture is one even tone, as at the bottom of a fade."""
        return int(np.ptp(self._cells)) <= _BLANK_RANGE

    @cached_property
    def is_black(self) -> bool:
        return self.is_blank and int(np.max(self._cells)) <= _BLACK

    @cached_property
    def sharpness(self) -> float:
        points = self._points.astype(np.float32)
        return float(np.square(np.diff(points, axis=0)).sum() + np.square(np.diff(points, axis=1)).sum())

    @cached_property
    def _sketch(self) -> Floats:
        """Free of overall brightness and contrast, which fades and flicker change."""
        sketch = np.array(Image.fromarray(self._cells).resize(_SKETCH, Image.Resampling.BOX), np.float32)
        sketch -= sketch.mean()
        sketch /= np.abs(sketch).mean() + _CONTRAST_FLOOR
        return sketch

    def differs_from(self, earlier: Look) -> bool:
        """Whether any small part has changed by more than grain explains."""
        # Seven standard deviations of a cell, if the typical point's change is all grain.
        grain = 7 * 1.48 * np.median(_distance(self._points[::3, ::3], earlier._points[::3, ::3])) / _CELL
        change = _distance(self._cells, earlier._cells)
        # The last cells may hold only a point or two.
        return bool(change[:-1, :-1].max(initial=0) > np.clip(grain, _LEAST_CHANGE, _SURE_CHANGE))

    def difference(self, other: Look) -> float:
        """From 0 for the same picture to about 1 for an unrelated one. It is never less than the mismatch."""
        return float(np.abs(self._sketch - other._sketch).mean())

    def mismatch(self, other: Look) -> float:
        """The difference that is left when each block is moved to where it fits best."""
        if other.frame.time not in self._mismatches:
            rows, columns = self._sketch.shape
            moved = sliding_window_view(np.pad(other._sketch, _REACH, "edge"), (rows, columns))
            errors = np.abs(moved - self._sketch).reshape(-1, rows // _BLOCK, _BLOCK, columns).sum(axis=2)
            blocks = errors.reshape(len(errors), -1, _BLOCK) @ np.ones(_BLOCK, np.float32)
            self._mismatches[other.frame.time] = float(blocks.min(axis=0).mean()) / _BLOCK**2
        return self._mismatches[other.frame.time]


def _distance(first: Bytes, second: Bytes) -> Bytes:
    return np.maximum(first, second) - np.minimum(first, second)
