"""A video as the example: the few frames that stand for all the others (slides, "selecting optimal views").

Two frames are similar if they share enough features. The frame that is similar to most others becomes a characteristic
view, those others are struck off, and so on with what is left.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path

import numpy as np

from resight.arrays import Array, Bools, Doubles, Floats
from resight.errors import ExampleError, MediaError, UsageError
from resight.example import Box, Example, StrPath
from resight.features.extraction import extract, resize
from resight.media.files import naming
from resight.media.packets import is_packet
from resight.media.picture import Picture
from resight.media.reading import read_media
from resight.media.sampling import Plan, Sample, thinned
from resight.media.sniffing import is_picture
from resight.scoring.query import Query
from resight.search.redundancy import repeats
from resight.vocabulary.tree import Vocabulary

MAX_MINUTES, MAX_VIEWS = 5, 8
_CANDIDATES = 48
_PIXELS, _POINTS, _MIN_POINTS = 300_000, 900, 20
_ALIKE = 0.8  # the cosine between two sightings of a feature
_UNIQUE = 0.8
SIMILAR = 0.15  # the share of a frame's features that a similar one has too; verification needs about a third of it
_ENOUGH = 0.96  # of the frames; the rest are mostly blurred ones, each like no other
_STILL = 0.006  # of the longer side
# Before a fixed camera, the shares of the lasting features that must stand still, and move, for the object to be boxed.
_MIN_STILL, _MIN_MOVING = 0.1, 0.25
_POINTS_FOR_A_BOX = 60
_SPREAD, _PADDING = 3.5, 0.05


@dataclass(frozen=True)
class _Candidate:
    time: float
    size: tuple[int, int]
    places: Floats  # (features, 2), in shares of the longer side
    query: Query


def is_whole_video(example: Example) -> bool:
    """An animation or a file of pages stands for its first picture, as it does for most programs."""
    if example.path is None or example.time is not None or is_packet(example):
        return False
    with naming(example.path):
        return not is_picture(example.path)


def with_views(examples: Sequence[Example]) -> list[tuple[int, Example]]:
    """Each example with its position. A video without a time gives way to its characteristic views."""
    return [
        (position, view)
        for position, example in enumerate(examples)
        for view in (characteristic_views(example) if is_whole_video(example) else [example])
    ]


def characteristic_views(video: Example | StrPath, similar: float = SIMILAR) -> list[Example]:
    """The view that stands for most frames comes first. A larger `similar`, up to 1, gives more and closer views."""
    if not 0 < similar <= 1:
        raise UsageError(f"the share of features that makes frames similar is {similar:g}; give one above 0, up to 1")
    frames, shares = compare_frames(Example.of(video))
    return [frames[number] for number in select(shares, similar)]


def compare_frames(video: Example) -> tuple[list[Example], Doubles]:
    """Frames from all over the video, and for each the share of its features that each other has.

    Where the object moves before a fixed camera, it is boxed, and only its features count.
    """
    if video.path is None or not is_whole_video(video):
        raise UsageError(f"{video.name} is one picture, and has no views to choose from: give a whole video")
    if video.box is not None or video.mask is not None:
        raise UsageError(f"a box or a mask belongs to one frame of {video.name}: give its time, as with --time 0:01:23")
    candidates = _read_candidates(video.path)
    seen, unmoved = _sightings(candidates)
    frames, shares = [], []
    for candidate, sightings, moving in zip(candidates, seen, _moving_features(seen, unmoved), strict=True):
        is_boxed = moving.sum() >= _POINTS_FOR_A_BOX
        counted = moving if is_boxed else candidate.query.uniqueness > _UNIQUE
        frames.append(replace(video, time=candidate.time, box=_box(candidate, moving) if is_boxed else None))
        shares.append(sightings[counted].sum(axis=0) / max(int(counted.sum()), _POINTS_FOR_A_BOX))
    return frames, np.array(shares)


def select(shares: Doubles, similar: float) -> list[int]:
    """Ranks are counted anew among the frames that are left. Of equal ranks, the frame that shares most wins."""
    is_similar = (shares >= similar) | np.eye(len(shares), dtype=bool)
    left = np.ones(len(shares), bool)
    chosen: list[int] = []
    while left.mean() > 1 - _ENOUGH and len(chosen) < MAX_VIEWS:
        ranks = is_similar[:, left].sum(axis=1) + shares[:, left].mean(axis=1) / 2
        chosen.append(int(ranks.argmax()))
        left &= ~is_similar[chosen[-1]]
    return chosen


def _read_candidates(path: Path) -> list[_Candidate]:
    _refuse_long_video(path)
    with naming(path):
        samples = (item for item in read_media(path, Plan(_PIXELS, _PIXELS)) if isinstance(item, Sample))
        kept = thinned(samples, _CANDIDATES)
        if not kept:
            raise MediaError("it has only sound; name a picture or a video")
    vocabulary = Vocabulary.default()
    candidates = [_describe(vocabulary, sample.time, sample.picture) for sample in kept]
    if usable := [candidate for candidate in candidates if len(candidate.places) >= _MIN_POINTS]:
        return usable
    raise ExampleError(f"there are no features to search for in {path}: film the object closer, in more light")


def _refuse_long_video(path: Path) -> None:
    """Stated durations can be absurd, so a frame must really be that late."""
    from resight.media.seeking import frame_at  # A photo should not pay for importing PyAV.

    try:
        frame_at(path, 60 * MAX_MINUTES)
    except MediaError:
        return
    raise ExampleError(
        f"{path} is longer than {MAX_MINUTES} minutes, the limit for a whole video as the example: "
        "give the time of the frame that you mean, as with --time 0:01:23"
    )


def _describe(vocabulary: Vocabulary, time: float, picture: Picture) -> _Candidate:
    features = extract(resize(picture.grey, min(np.sqrt(_PIXELS / picture.grey.size), 2)), _POINTS)
    query = Query.prepare(vocabulary, features.regions, vocabulary.projection.apply(features.descriptors))
    return _Candidate(time, (picture.width, picture.height), features.regions[:, :2], query)


def _sightings(candidates: Sequence[_Candidate]) -> tuple[list[Bools], list[Bools]]:
    """For each frame, (features, frames): where else a feature is seen, and where it is seen in the same place."""
    seen, unmoved = ([np.zeros((len(own.places), len(candidates)), bool) for own in candidates] for _ in range(2))
    for (one, first), (other, second) in permutations(enumerate(candidates), 2):
        own, theirs = repeats(first.query, second.query, _ALIKE)
        # What repeats within one frame, as along an edge, would seem to be seen everywhere.
        is_unique = np.minimum(first.query.uniqueness[own], second.query.uniqueness[theirs]) > _UNIQUE
        own, theirs = own[is_unique], theirs[is_unique]
        seen[one][own, other] = True
        unmoved[one][own[np.abs(first.places[own] - second.places[theirs]).max(axis=1) < _STILL], other] = True
    return seen, unmoved


def _moving_features(seen: list[Bools], unmoved: list[Bools]) -> list[Bools]:
    """Those of the object, where the camera is fixed and the object is turned before it. Otherwise none."""
    counts = [(own.sum(axis=1), still.sum(axis=1)) for own, still in zip(seen, unmoved, strict=True)]
    moving = [(sightings >= 2) & (still < sightings / 3) for sightings, still in counts]
    lasting = sum(np.count_nonzero(sightings >= 2) for sightings, _ in counts)
    is_turned = _MIN_MOVING * lasting < sum(map(np.count_nonzero, moving)) < (1 - _MIN_STILL) * lasting
    return [own & is_turned for own in moving]


def _box(candidate: _Candidate, on_object: Bools) -> Box:
    places: Array = candidate.places[on_object] * max(candidate.size)
    # A hand, and chance matches in the background, lie apart from the rest.
    offsets = np.abs(places - np.median(places, axis=0))
    places = places[(offsets <= _SPREAD * np.median(offsets, axis=0)).all(axis=1)]
    padding = _PADDING * np.ptp(places, axis=0) + 2
    corners = np.clip([places.min(axis=0) - padding, places.max(axis=0) + padding], 0, candidate.size)
    left, top, right, bottom = corners.round().ravel().tolist()
    return left, top, right, bottom
