"""Following features through the frames of a passage (thesis, 5.5).

A track is stored once, with the median of its vectors, which is also less noisy than any one of them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from resight.arrays import Array, Floats, Ints
from resight.intrinsics import dot_rows
from resight.kernels import kernel, leaf

_MIN_LIKENESS = 0.75  # the cosine between a feature and the first one of its track
# How far a feature may move between two sightings: in its sigmas, and at most as a share of the longer side.
_REACH, _MAX_REACH = 30.0, 0.1
_MAX_SHAPE_CHANGE = 0.45  # relative; a track keeps one shape
_GRID, _SECTORS = 32, 6  # tracks are filed by place and by direction


class Tracks(NamedTuple):
    regions: Floats  # (tracks, 6) at the first sighting
    vectors: Array  # (tracks, width) int8
    shown: Array  # (tracks, frames) bool
    places: Floats  # (tracks, frames, 2), valid where shown


def follow(regions: Sequence[Floats], vectors: Sequence[Array]) -> Tracks:
    """Link the features of consecutive frames. A track may skip frames."""
    all_regions, all_vectors = np.concatenate(regions), np.concatenate(vectors)
    members = np.arange(len(all_regions), dtype=np.int32)[:, None]
    if len(regions) > 1:
        members = _link(all_regions, all_vectors, np.cumsum([0, *map(len, regions)]))
        all_vectors = _medians(all_vectors, members)
    shown = members >= 0
    first = members[np.arange(len(members)), shown.argmax(axis=1)]
    return Tracks(all_regions[first], all_vectors, shown, all_regions[members, :2])


@kernel
def _link(regions: Floats, vectors: Array, frame_starts: Array) -> Ints:
    """(tracks, frames): the feature that shows each track in each frame, or -1."""
    members = np.full((len(regions), len(frame_starts) - 1), -1, np.int32)
    first, latest, claims = np.empty((3, len(regions)), np.int32)
    directions, taken = np.empty(len(regions), np.float32), np.zeros(len(regions), np.bool_)
    for feature in range(len(regions)):
        directions[feature] = _SECTORS * (1 + np.arctan2(regions[feature, 4], regions[feature, 2]) / (2 * np.pi))
    count = 0
    for frame in range(len(frame_starts) - 1):
        filed = _file_tracks(regions, directions, first[:count], latest[:count])
        claims[:count] = 0
        for feature in range(frame_starts[frame], frame_starts[frame + 1]):
            track, likeness = _best_track(regions[feature], int(directions[feature]), vectors, feature, filed, first)
            if track >= 0 and likeness > claims[track]:
                claims[track], members[track, frame] = likeness, feature
        for track in range(count):
            if members[track, frame] >= 0:
                latest[track], taken[members[track, frame]] = members[track, frame], True
        for feature in range(frame_starts[frame], frame_starts[frame + 1]):
            if not taken[feature]:
                first[count] = latest[count] = members[count, frame] = feature
                count += 1
    return members[:count]


@kernel
def _file_tracks(regions: Floats, directions: Floats, first: Ints, latest: Ints) -> tuple[Ints, Ints, Floats]:
    """Sort tracks by direction, row and column: each cell's start, and the tracks and their shapes in that order."""
    starts, cells = np.zeros(_SECTORS * _GRID * _GRID + 2, np.int32), np.empty(len(first), np.int32)
    for track in range(len(first)):
        sector = int(directions[first[track]] + 0.5) % _SECTORS
        cells[track] = (sector * _GRID + _cell(regions[latest[track], 1])) * _GRID + _cell(regions[latest[track], 0])
        starts[cells[track] + 2] += 1
    for cell in range(2, len(starts)):
        starts[cell] += starts[cell - 1]
    tracks, shapes = np.empty(len(first), np.int32), np.empty((len(first), 4), np.float32)
    for track in range(len(first)):
        place = starts[cells[track] + 1]
        tracks[place], starts[cells[track] + 1] = track, place + 1
        for entry in range(4):
            shapes[place, entry] = regions[first[track], 2 + entry]
    return starts, tracks, shapes


@leaf
def _cell(coordinate: float) -> int:
    return min(max(int(coordinate * _GRID), 0), _GRID - 1)


@leaf
def _best_track(
    region: Floats, direction: int, vectors: Array, feature: int, filed: tuple[Ints, Ints, Floats], first: Ints
) -> tuple[int, int]:
    """Most features have hardly moved, so the whole reach is searched only if no track close by fits."""
    starts, tracks, shapes = filed
    x, y, a, b, c, d = region[0], region[1], region[2], region[3], region[4], region[5]
    allowed = np.float32(_MAX_SHAPE_CHANGE**2) * (a * a + b * b + c * c + d * d)
    squared_length, farthest = dot_rows(vectors, feature, vectors, feature), min(_REACH * np.hypot(a, c), _MAX_REACH)
    best, best_likeness = -1, int(_MIN_LIKENESS * squared_length)
    for reach in (farthest / 8, farthest):
        for sector in (direction % _SECTORS, (direction + 1) % _SECTORS):
            for row in range(sector * _GRID + _cell(y - reach), sector * _GRID + _cell(y + reach) + 1):
                start, end = starts[row * _GRID + _cell(x - reach)], starts[row * _GRID + _cell(x + reach) + 1]
                for place in range(np.uint64(start), np.uint64(end)):
                    change = (shapes[place, 0] - a) ** 2 + (shapes[place, 1] - b) ** 2
                    if change + (shapes[place, 2] - c) ** 2 + (shapes[place, 3] - d) ** 2 < allowed:
                        likeness = dot_rows(vectors, feature, vectors, first[tracks[place]])
                        if likeness > best_likeness:
                            best, best_likeness = tracks[place], likeness
        if best >= 0:
            break
    return best, best_likeness


@kernel
def _medians(vectors: Array, members: Ints) -> Array:
    """Each entry's median over a track, by an insertion sort that treats all entries at once."""
    width = vectors.shape[1]
    medians, ordered = np.empty((len(members), width), np.int8), np.empty((members.shape[1], width), np.int8)
    for track in range(len(members)):
        count = 0
        for feature in members[track]:
            if feature >= 0:
                _insert(vectors[feature], ordered, count)
                count += 1
        lower, upper, median = ordered[(count - 1) // 2], ordered[count // 2], medians[track]
        for i in range(width):
            median[i] = (lower[i] + upper[i]) >> 1
    return medians


@leaf
def _insert(vector: Array, ordered: Array, count: int) -> None:
    last = ordered[count]
    for i in range(len(vector)):
        last[i] = vector[i]
    for place in range(count):
        row = ordered[place]
        for i in range(len(vector)):
            row[i], last[i] = min(row[i], last[i]), max(row[i], last[i])
