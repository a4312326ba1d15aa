"""Choosing the frames of a video that are indexed."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby

from resight.media.frames import Converter, Frame
from resight.media.looks import Look
from resight.media.shots import mark_shots

# A frame is taken at the middle of each interval if the picture has changed, and in any case once in a while.
INTERVAL = 0.5
_LONGEST_PAUSE = 10
# A sharper frame this near to the middle is taken instead.
_SLACK = 0.07


def spans_tick(time: float, until: float, interval: float = INTERVAL) -> bool:
    """Whether a frame is on show at the middle of an interval."""
    return (math.ceil(time / interval - 0.5) + 0.5) * interval < until


def choose_frames(frames: Iterable[Frame], converter: Converter) -> Iterator[tuple[Frame, int, float]]:
    """The frames to index, each with its shot's number and start. Every shot has at least one."""
    shots = groupby(_with_shot_starts(frames, converter), key=lambda pair: pair[0])
    for number, (start, shot) in enumerate(shots):
        taken = None
        for look in _candidates(look for _, look in shot):
            if not taken or look.frame.time - taken.frame.time > _LONGEST_PAUSE or look.differs_from(taken):
                taken = look
                yield look.frame, number, start


def _with_shot_starts(frames: Iterable[Frame], converter: Converter) -> Iterator[tuple[float, Look]]:
    start = 0.0
    for look, begins in mark_shots(Look(frame, converter) for frame in frames):
        start = look.frame.time if begins else start
        yield start, look


def _candidates(shot: Iterable[Look]) -> Iterator[Look]:
    """The best look at the middle of each interval. Of a shot that is too short for that, its best look."""
    best = spare = None
    has_candidate = False
    for look in shot:
        if best and _interval(look.frame) != _interval(best.frame):
            yield best
            best = None
        if not look.is_blank and _is_at_tick(look.frame):
            best, spare, has_candidate = max(best or look, look, key=_merit), None, True
        elif not has_candidate:
            spare = max(spare or look, look, key=_merit)
    if last := best or spare:
        yield last


def _interval(frame: Frame) -> int:
    return int((frame.time + frame.until) / 2 / INTERVAL)


def _is_brief(frame: Frame) -> bool:
    return frame.until - frame.time < 2 * _SLACK


def _is_at_tick(frame: Frame) -> bool:
    if _is_brief(frame):
        middle = (frame.time + frame.until) / 2
        return spans_tick(middle - _SLACK, middle + _SLACK)
    return spans_tick(frame.time, frame.until)


def _merit(look: Look) -> tuple[bool, bool, float]:
    # A frame that stands for long gets no second chance, as its neighbours may show something else.
    return not look.is_blank, not _is_brief(look.frame), 0 if look.is_blank else look.sharpness
