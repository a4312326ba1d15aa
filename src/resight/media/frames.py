"""A decoded video frame, and its conversion to what a viewer shows."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import ColorRange, ColorTrc, VideoReformatter
from PIL import Image

from resight.arrays import Array, Bytes
from resight.media.limits import reduced_size
from resight.media.picture import Picture
from resight.media.pictures import SIDEWAYS, Shown, Size, thumbnail_size
from resight.media.tones import flatten

Turn = Image.Transpose
# By the signs of a, b, c and d in the display matrix, which shows the pixel (x, y) at (ax + cy, bx + dy).
_TURNS = {
    (-1, 0, 0, 1): Turn.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Turn.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Turn.ROTATE_180,
    (0, -1, 1, 0): Turn.ROTATE_90,
    (0, 1, -1, 0): Turn.ROTATE_270,
    (0, 1, 1, 0): Turn.TRANSPOSE,
    (0, -1, -1, 0): Turn.TRANSVERSE,
}


@dataclass(frozen=True)
class Frame:
    """Pixels as the codec gave them, which a player shows from `time` to `until` seconds."""

    pixels: VideoFrame
    time: float
    until: float
    # A pixel's width over its height.
    pixel_shape: float = 1.0
    turn: Turn | None = None
    # Of an interlaced frame's two fields, the one that is shown first: 0 for the even rows, 1 for the odd.
    first_field: int = 0
    # The frames before and after it, where motion was asked for.
    neighbours: tuple[Frame, Frame] | None = None

    @property
    def unturned_size(self) -> Size:
        return max(1, round(self.pixels.width * self.pixel_shape)), self.pixels.height

    @property
    def size(self) -> Size:
        width, height = self.unturned_size
        return (height, width) if self.turn in SIDEWAYS else (width, height)


def stated_turn(pixels: VideoFrame) -> Turn | None:
    """The rotation and mirroring that the display matrix asks for, to the nearest right angle."""
    matrix = pixels.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    entries = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].astype(float)
    sideways = abs(entries[1]) > abs(entries[0])
    a, b, c, d = (int(sign) for sign in np.sign(entries))
    return _TURNS.get((0, b, c, 0) if sideways else (a, 0, 0, d))


class Converter:
    """Converts one video's frames. It keeps FFmpeg's scalers, which cost more to set up than to run."""

    def __init__(self) -> None:
        self._scalers: dict[tuple[str, str], VideoReformatter] = {}

    def picture(self, frame: Frame, max_pixels: int, colour: bool = False) -> Picture:
        if colour or _has_alpha(frame.pixels):
            return Shown(self.rgb(frame, max_pixels), frame.size).picture(colour)
        width, height = thumbnail_size(*frame.unturned_size)
        points = self._scaled(frame.pixels, "rgb24", (2 * width, 2 * height), "POINT")
        thumbnail = _finished(Image.fromarray(points).reduce(2), frame)
        return Picture(np.array(self._shown(frame, "gray", max_pixels)), np.array(thumbnail), *frame.size)

    def rgb(self, frame: Frame, max_pixels: int) -> Image.Image:
        return self._shown(frame, "rgba" if _has_alpha(frame.pixels) else "rgb24", max_pixels)

    def brightness(self, pixels: VideoFrame, row_step: int, column_step: int) -> Bytes:
        """A grid of the frame's pixels, as stored. Most formats need no conversion for this."""
        layout = pixels.format
        luma = layout.components[0]
        if layout.name.startswith(("yuv", "nv")) and not layout.is_big_endian and not _has_alpha(pixels):
            plane = pixels.planes[0]
            if plane.line_size > 0:
                rows = np.frombuffer(memoryview(plane), np.uint8 if luma.bits == 8 else "<u2")
                points = rows.reshape(pixels.height, -1)[::row_step, : pixels.width : column_step]
                return (points if luma.bits == 8 else points >> (luma.bits - 8)).astype(np.uint8)
        size = math.ceil(pixels.width / column_step), math.ceil(pixels.height / row_step)
        image = Image.fromarray(self._scaled(pixels, "rgba" if _has_alpha(pixels) else "gray", size, "POINT"))
        return np.asarray(flatten(image).convert("L"))

    def _is_combed(self, pixels: VideoFrame) -> bool:
        """Whether rows are more like the next but one than the next. Copies of tapes seldom keep the interlace flag."""
        rows = self.brightness(pixels, 1, 32).astype(np.int16)
        return bool(np.abs(rows[1:-1] - rows[:-2]).sum() > 1.1 * np.abs(rows[2:] - rows[:-2]).sum())

    def _shown(self, frame: Frame, layout: str, max_pixels: int) -> Image.Image:
        pixels = frame.pixels
        size = reduced_size(*frame.unturned_size, max_pixels)
        if pixels.interlaced_frame or self._is_combed(pixels):
            stored = self._scaled(pixels, layout, (pixels.width, pixels.height), "BILINEAR")
            image = Image.fromarray(_deinterlaced(stored, frame.first_field)).resize(size, Image.Resampling.BICUBIC)
        else:
            image = Image.fromarray(self._scaled(pixels, layout, size, "BICUBIC"))
        return _finished(flatten(image), frame)

    def _scaled(self, pixels: VideoFrame, layout: str, size: Size, method: str) -> Array:
        if (layout, method) not in self._scalers:
            self._scalers[layout, method] = VideoReformatter()
        scaled = self._scalers[layout, method].reformat(
            pixels, *size, layout, interpolation=method, dst_color_range=ColorRange.JPEG, threads=1
        )
        return scaled.to_ndarray()


def _has_alpha(pixels: VideoFrame) -> bool:
    return any(component.is_alpha for component in pixels.format.components)


def _deinterlaced(rows: Array, first_field: int) -> Array:
    """Hold each row of the later field between its neighbours. That removes combs and keeps most still detail."""
    rows = rows.copy()
    above, later, below = rows[first_field:-2:2], rows[first_field + 1 : -1 : 2], rows[first_field + 2 :: 2]
    np.clip(later, np.minimum(above, below), np.maximum(above, below), out=later)
    return rows


def _finished(image: Image.Image, frame: Frame) -> Image.Image:
    if frame.pixels.color_trc == ColorTrc.SMPTE2084:
        image = image.point(_hdr_curve() * len(image.getbands()))
    return image if frame.turn is None else image.transpose(frame.turn)


@cache
def _hdr_curve() -> list[int]:
    """Levels of the SMPTE ST 2084 curve, which look washed out, as ordinary ones with soft highlights."""
    signal = np.linspace(0, 1, 256) ** (32 / 2523)
    nits = 10_000 * (np.maximum(signal - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * signal)) ** (8192 / 1305)
    return [round(255 * light ** (1 / 2.4)) for light in np.tanh(nits / 203)]
