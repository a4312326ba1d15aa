"""Following features through the frames of a passage (thesis, 5.5).

A track is stored once, with the median of its vectors, which is also less noisy than any one of them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from resight.arrays import Array, Floats, Ints
from resight.kernels import dot_rows, kernel, leaf

MIN_LIKENESS = 0.75  # the cosine between a feature and the first one of its track
_REACH = 0.1  # how far a feature may move between two sightings, as a share of the longer side
_MAX_SHAPE_CHANGE = 0.45  # relative; a track keeps one shape
_GRID = 20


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
        members = _link(all_regions, all_vectors, np.cumsum([0, *map(len, regions)]), MIN_LIKENESS)
        all_vectors = _medians(all_vectors, members)
    shown = members >= 0
    first = members[np.arange(len(members)), shown.argmax(axis=1)]
    return Tracks(all_regions[first], all_vectors, shown, all_regions[members, :2])


@kernel
def _link(regions: Floats, vectors: Array, frame_starts: Array, min_likeness: float) -> Ints:
    """(tracks, frames): the feature that shows each track in each frame, or -1."""
    members = np.full((len(regions), len(frame_starts) - 1), -1, np.int32)
    first, latest = np.empty(len(regions), np.int32), np.empty(len(regions), np.int32)
    next_in_cell, claims = np.empty(len(regions), np.int32), np.empty(len(regions), np.int32)
    track_count = 0
    for frame in range(len(frame_starts) - 1):
        cells = np.full((_GRID, _GRID), -1, np.int32)
        for track in range(track_count):
            row, column = _cell(regions[latest[track], 1]), _cell(regions[latest[track], 0])
            next_in_cell[track], cells[row, column], claims[track] = cells[row, column], track, 0
        taken = np.zeros(len(regions), np.bool_)
        for feature in range(frame_starts[frame], frame_starts[frame + 1]):
            floor = min_likeness * dot_rows(vectors, feature, vectors, feature)
            track, likeness = _best_track(regions, vectors, feature, floor, cells, next_in_cell, first)
            if track >= 0 and likeness > claims[track]:
                claims[track], members[track, frame] = likeness, feature
        for track in range(track_count):
            if members[track, frame] >= 0:
                latest[track], taken[members[track, frame]] = members[track, frame], True
        for feature in range(frame_starts[frame], frame_starts[frame + 1]):
            if not taken[feature]:
                first[track_count] = latest[track_count] = members[track_count, frame] = feature
                track_count += 1
    return members[:track_count]


@leaf
def _cell(coordinate: float) -> int:
    return min(max(int(coordinate * _GRID), 0), _GRID - 1)


@leaf
def _best_track(
    regions: Floats, vectors: Array, feature: int, floor: float, cells: Ints, next_in_cell: Ints, first: Ints
) -> tuple[int, int]:
    x, y = regions[feature, 0], regions[feature, 1]
    a, b, c, d = regions[feature, 2], regions[feature, 3], regions[feature, 4], regions[feature, 5]
    allowed = _MAX_SHAPE_CHANGE**2 * (a * a + b * b + c * c + d * d)
    best, best_likeness = -1, int(floor)
    for row in range(_cell(y - _REACH), _cell(y + _REACH) + 1):
        for column in range(_cell(x - _REACH), _cell(x + _REACH) + 1):
            track = cells[row, column]
            while track >= 0:
                other = np.uint32(first[track])
                change = (regions[other, 2] - a) ** 2 + (regions[other, 3] - b) ** 2
                if change + (regions[other, 4] - c) ** 2 + (regions[other, 5] - d) ** 2 < allowed:
                    likeness = dot_rows(vectors, feature, vectors, other)
                    if likeness > best_likeness:
                        best, best_likeness = track, likeness
                track = next_in_cell[track]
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
