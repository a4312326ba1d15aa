"""Where a view's features lie, and which of them a homography brings near which tracks."""

from dataclasses import dataclass

import cv2
import numpy as np

from resight.arrays import Array, Bools, Doubles, Floats, Ints
from resight.kernels import kernel, leaf

_GRID = 24
_MAX_PER_TRACK = 6


@dataclass(frozen=True)
class Layout:
    """Coordinates are moved and scaled so that the outline has its centre at 0 and the area 1."""

    outline: Doubles  # (4, 2), clockwise on a screen
    regions: Floats  # (n, 6), ordered by grid cell
    bounds: Floats  # left, top, and cells for each unit across and down
    cell_starts: Ints  # (_GRID * _GRID + 1,)
    # (sites, 3): x, y and importance of a coarse grid's points that have features about them. Blank parts have none.
    sites: Floats
    centre: Doubles
    size: float

    @classmethod
    def arrange(cls, regions: Floats, outline: Doubles) -> tuple[Layout, Array]:
        """Also returns the order into which the features were put."""
        centre, size = outline.mean(axis=0), float(np.sqrt(max(area(outline), 1e-12)))
        outline, regions = (outline - centre) / size, ((regions - np.pad(centre, (0, 4))) / size).astype(np.float32)
        corner, density = outline.min(axis=0), _GRID / np.ptp(outline, axis=0)
        columns, rows = np.clip((regions[:, :2] - corner) * density, 0, _GRID - 1).astype(np.int32).T
        order = np.argsort(rows * _GRID + columns, kind="stable")
        starts = np.searchsorted((rows * _GRID + columns)[order], np.arange(_GRID**2 + 1)).astype(np.int32)
        bounds = np.concatenate([corner, density]).astype(np.float32)
        return cls(outline, regions[order], bounds, starts, _sites(rows, columns, corner, density), centre, size), order

    @property
    def extent(self) -> Doubles:
        """The width and height of the outline's bounding box."""
        return _GRID / self.bounds[2:].astype(np.float64)

    def restore(self, points: Array) -> Doubles:
        """Points in the coordinates that were given."""
        return np.asarray(points * self.size + self.centre, np.float64)

    def neighbours(self, homography: Doubles, variant: int, shapes: Floats, places: Floats, tolerance: float) -> Ints:
        """Rows of feature, track and variant that agree with the homography in place and shape, ordered by track."""
        _, inverse = cv2.invert(homography)
        return _neighbours(
            self.regions, self.bounds, self.cell_starts, np.asarray(inverse), variant, shapes, places, tolerance
        )


def _sites(rows: Ints, columns: Ints, corner: Doubles, density: Doubles) -> Floats:
    """The importance falls off from the middle: an object tends to be there, and overlays and borders at the rim."""
    occupied = np.zeros((_GRID // 2, _GRID // 2), bool)
    occupied[columns // 2, rows // 2] = True
    cells = np.argwhere(occupied) if len(rows) else np.zeros((1, 2))
    offsets = (cells - cells.mean(axis=0)) / (cells.std(axis=0) + 0.1)
    importance = np.exp(-1.5 * (offsets**2).sum(axis=1))
    return np.column_stack([corner + (2 * cells + 1) / density, importance]).astype(np.float32)


def project(homography: Doubles, points: Array) -> Doubles:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(mapped[:, :2] / mapped[:, 2:], np.float64)


def area(quad: Doubles) -> float:
    return cv2.contourArea(quad.astype(np.float32))


def shared_area(first: Doubles, second: Doubles) -> float:
    """Of two convex outlines, in shares of a side. OpenCV's tolerances are meant for pixels."""
    shared, _ = cv2.intersectConvexConvex((1000 * first).astype(np.float32), (1000 * second).astype(np.float32))
    return max(shared, 0) / 1000**2


@kernel
def within(quad: Doubles, places: Floats) -> Bools:
    """Which places lie inside a convex outline of either handedness. A negative place lies nowhere."""
    inside = np.empty(len(places), np.bool_)
    for number in range(len(places)):
        x, y, to_the_right = places[number, 0], places[number, 1], 0
        for start in range(4):
            along_x, along_y = quad[(start + 1) & 3, 0] - quad[start, 0], quad[(start + 1) & 3, 1] - quad[start, 1]
            to_the_right += along_x * (y - quad[start, 1]) > along_y * (x - quad[start, 0])
        inside[number] = x >= 0 and to_the_right % 4 == 0
    return inside


@kernel
def _neighbours(
    regions: Floats,
    bounds: Floats,
    cell_starts: Ints,
    back: Doubles,
    variant: int,
    shapes: Floats,
    places: Floats,
    tolerance: float,
) -> Ints:
    matches, count = np.empty((_MAX_PER_TRACK * len(shapes), 3), np.int32), 0
    seen = np.empty(6, np.float32)
    for track in range(len(shapes)):
        if places[track, 0] < 0 or not _back_project(back, variant, shapes, places, track, seen):
            continue
        column, row = (seen[0] - bounds[0]) * bounds[2], (seen[1] - bounds[1]) * bounds[3]
        if not (0 <= column < _GRID and 0 <= row < _GRID):
            continue
        sigma = np.sqrt(abs(seen[2] * seen[5] - seen[3] * seen[4]))
        reach, limit = np.sqrt(tolerance**2 + sigma**2), count + _MAX_PER_TRACK
        left, right = max(0, int(column - reach * bounds[2])), min(_GRID - 1, int(column + reach * bounds[2]))
        for near_row in range(max(0, int(row - reach * bounds[3])), min(_GRID - 1, int(row + reach * bounds[3])) + 1):
            for feature in range(cell_starts[near_row * _GRID + left], cell_starts[near_row * _GRID + right + 1]):
                if (
                    _resembles(regions, np.uint32(feature), seen, np.float32(reach), np.float32(sigma))
                    and count < limit
                ):
                    matches[count, 0], matches[count, 1], matches[count, 2] = feature, track, variant
                    count += 1
    return matches[:count]


@leaf
def _back_project(back: Doubles, variant: int, shapes: Floats, places: Floats, track: int, seen: Floats) -> bool:
    """Fill `seen` with the region that the track would have in the view; false beyond the horizon."""
    u, v = places[track, 0], places[track, 1]
    depth = back[2, 0] * u + back[2, 1] * v + back[2, 2]
    if depth <= 1e-6:
        return False
    first = (-1 if variant & 2 else 1) / depth
    second = -first if variant & 1 else first
    for axis in range(2):
        at = (back[axis, 0] * u + back[axis, 1] * v + back[axis, 2]) / depth
        by_u, by_v = back[axis, 0] - at * back[2, 0], back[axis, 1] - at * back[2, 1]
        seen[axis] = at
        seen[2 + 2 * axis] = first * (by_u * shapes[track, 0] + by_v * shapes[track, 2])
        seen[3 + 2 * axis] = second * (by_u * shapes[track, 1] + by_v * shapes[track, 3])
    return True


@leaf
def _resembles(regions: Floats, feature: np.uint32, seen: Floats, reach: np.float32, sigma: np.float32) -> bool:
    distance = (regions[feature, 0] - seen[0]) ** 2 + (regions[feature, 1] - seen[1]) ** 2
    change = (regions[feature, 2] - seen[2]) ** 2 + (regions[feature, 3] - seen[3]) ** 2
    change += (regions[feature, 4] - seen[4]) ** 2 + (regions[feature, 5] - seen[5]) ** 2
    return bool((distance < reach * reach) & (change < np.float32(0.55) * sigma * sigma))
