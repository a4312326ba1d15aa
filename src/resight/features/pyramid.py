"""The Gaussian scale space of a picture."""

import threading
from dataclasses import dataclass

import cv2
import numpy as np

from resight.arrays import Array, Bytes, Floats

STEPS = 3  # levels for each doubling of the blur
LEVELS = STEPS + 2  # detection needs a level below and one above
FIRST_BLUR = 1.2
_SOURCE_BLUR = 0.5
_SMALLEST_SIDE = 12

_buffers = threading.local()


@dataclass(frozen=True)
class Pyramid:
    """Level k of octave o has the blur FIRST_BLUR * 2^(o + k/STEPS), and holds every 2^o-th pixel."""

    pixels: Floats  # all levels, one after the other
    octaves: Array  # (octaves, 3) int64: start in `pixels`, rows, columns

    def octave(self, number: int) -> Floats:
        """(LEVELS, rows, columns)"""
        start, rows, columns = self.octaves[number]
        return self.pixels[start : start + LEVELS * rows * columns].reshape(LEVELS, rows, columns)


def build_pyramid(grey: Bytes) -> Pyramid:
    """The result is valid until this thread's next call: fresh memory would double the time in page faults."""
    layout, size = [], 0
    rows, columns = grey.shape
    while min(rows, columns) >= _SMALLEST_SIDE:
        layout.append((size, rows, columns))
        size += LEVELS * rows * columns
        rows, columns = (rows + 1) // 2, (columns + 1) // 2
    if not hasattr(_buffers, "pixels") or len(_buffers.pixels) < size:
        _buffers.pixels = np.empty(size, np.float32)
    pyramid = Pyramid(_buffers.pixels, np.array(layout, np.int64).reshape(-1, 3))

    blurs = FIRST_BLUR * 2 ** (np.arange(LEVELS) / STEPS)
    for number in range(len(layout)):
        levels = pyramid.octave(number)
        if number == 0:
            levels[1] = grey
            _blur(levels[1], levels[0], _SOURCE_BLUR, blurs[0])
        else:
            levels[: LEVELS - STEPS] = pyramid.octave(number - 1)[STEPS:, ::2, ::2]
        for level in range(LEVELS - STEPS if number else 1, LEVELS):
            _blur(levels[level - 1], levels[level], blurs[level - 1], blurs[level])
    return pyramid


def _blur(source: Floats, target: Floats, present: float, wanted: float) -> None:
    sigma = float(np.sqrt(wanted**2 - present**2))
    taps = 2 * round(2.8 * sigma) + 1
    cv2.GaussianBlur(source, (taps, taps), sigma, dst=target, borderType=cv2.BORDER_REPLICATE)
