"""Regions in 40 bits, tracks in 48, and later sightings of a track in 24.

    place   x: 12 bits, y: 12 bits, as shares of the longer side
    shape   scale: 5 bits, angle: 5 bits, elongation along the axes: 3 bits, along the diagonals: 3 bits
    frames  8 bits: bit f is set when frame f of the passage shows the track

A track is a place, a shape and its frames. Each further frame that shows it adds a place.
"""

from functools import cache

import numpy as np

from resight.arrays import Array, Bytes, Floats
from resight.kernels import kernel, leaf

PASSAGE_FRAMES = 8
_PLACES = 4096
_SMALLEST_SCALE, _SCALE_STEP = -11.3, 0.27  # log2 of sigma over the longer side
_ELONGATION_STEP = 0.15


def pose(shapes: Floats) -> tuple[Floats, Floats]:
    """Each (a, b, c, d)'s log2 scale, and the angle of its rotation in turns."""
    a, b, c, d = shapes.T
    return 0.5 * np.log2(a * d - b * c), np.arctan2(c - b, a + d) / np.float32(2 * np.pi)


def pack_places(places: Floats) -> Bytes:
    """(n, 3) for (n, 2)"""
    x, y = np.clip(places * _PLACES, 0, _PLACES - 1).astype(np.uint32).T
    return np.ascontiguousarray((x | y << 12).astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3])


def pack_tracks(regions: Floats, frames: Bytes) -> Bytes:
    """(n, 6). A region's matrix is stored as scale * exp([[p, q], [q, -p]]) * rotation."""
    log_scale, turns = pose(regions[:, 2:])
    a, b, c, d = regions[:, 2:].T / 2**log_scale
    # A Aᵀ = exp(2 [[p, q], [q, -p]])
    along, diagonal = (a * a + b * b - c * c - d * d) / 2, a * c + b * d
    size = np.hypot(along, diagonal) + 1e-6
    p, q = (
        np.clip(np.rint(part * np.arcsinh(size) / size / 2 / _ELONGATION_STEP), -3, 3) + 3 for part in (along, diagonal)
    )
    scale = np.clip(np.rint((log_scale - _SMALLEST_SCALE) / _SCALE_STEP), 0, 31)
    shapes = (scale + 32 * (np.rint(32 * turns) % 32) + 1024 * p + 8192 * q).astype("<u2")
    return np.column_stack([pack_places(regions[:, :2]), shapes.view(np.uint8).reshape(-1, 2), frames])


def unpack_tracks(geometry: Bytes, sightings: Bytes, frame_count: int) -> tuple[Floats, Floats]:
    """Shapes (tracks, 4), and places (frames, tracks, 2) that are negative where a frame does not show a track."""
    return _unpack(geometry, sightings, frame_count, *_shape_tables())


@cache
def _shape_tables() -> tuple[Floats, Floats]:
    """The 32 scales, and the 2048 matrices of unit area."""
    q, p, angle = (
        grid.ravel() for grid in np.meshgrid(np.arange(8) - 3, np.arange(8) - 3, np.arange(32), indexing="ij")
    )
    size = np.hypot(p, q) * _ELONGATION_STEP + 1e-9
    even, odd = np.cosh(size), np.sinh(size) / size * _ELONGATION_STEP
    cos, sin = np.cos(angle * np.pi / 16), np.sin(angle * np.pi / 16)
    stretches = np.stack([even + odd * p, odd * q, odd * q, even - odd * p], axis=1).reshape(-1, 2, 2)
    rotations = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
    scales = 2 ** (_SMALLEST_SCALE + _SCALE_STEP * np.arange(32))
    return scales.astype(np.float32), (stretches @ rotations).reshape(-1, 4).astype(np.float32)


@kernel
def _unpack(
    geometry: Bytes, sightings: Bytes, frame_count: int, scales: Floats, matrices: Floats
) -> tuple[Floats, Floats]:
    shapes = np.empty((len(geometry), 4), np.float32)
    places = np.full((frame_count, len(geometry), 2), -1, np.float32)
    sighting = 0
    for track in range(len(geometry)):
        shape = np.int64(geometry[track, 3]) | np.int64(geometry[track, 4]) << 8
        for entry in range(4):
            shapes[track, entry] = scales[shape & 31] * matrices[shape >> 5, entry]
        seen = False
        for frame in range(frame_count):
            if geometry[track, 5] >> frame & 1:
                if not seen:
                    places[frame, track, 0], places[frame, track, 1] = _place(geometry, track)
                elif sighting < len(sightings):
                    places[frame, track, 0], places[frame, track, 1] = _place(sightings, sighting)
                    sighting += 1
                seen = True
    return shapes, places


@leaf
def _place(packed: Array, row: int) -> tuple[float, float]:
    bits = np.int64(packed[row, 0]) | np.int64(packed[row, 1]) << 8 | np.int64(packed[row, 2]) << 16
    return ((bits & 4095) + 0.5) / _PLACES, ((bits >> 12) + 0.5) / _PLACES
