"""Choosing the frames of a video that are indexed."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from resight.media.frames import Converter, Frame
from resight.media.looks import Look
from resight.media.sampling import Plan, thinned
from resight.media.shots import mark_shots

# A frame is taken at the middle of each interval if the picture has changed, and in any case once in a while.
INTERVAL = 0.5
_LONGEST_PAUSE = 10
# A sharper frame this near to the middle is taken instead.
_SLACK = 0.07
_ROOM = 16


def spans_tick(time: float, until: float, interval: float = INTERVAL) -> bool:
    """Whether a frame is on show at the middle of an interval."""
    return (math.ceil(time / interval - 0.5) + 0.5) * interval < until


def shots_centred_in(shots: Sequence[tuple[float, float]], time: float, until: float) -> range:
    """The numbers of the shots at whose middle a frame is on show."""
    return range(bisect_left(shots, 2 * time, key=sum), bisect_left(shots, 2 * until, key=sum))


def choose_frames(frames: Iterable[Frame], converter: Converter, plan: Plan) -> Iterator[tuple[Frame, int, float]]:
    """The frames to index, each with its shot's number and start. Every shot that has a frame gets one."""
    looks = (Look(frame, converter) for frame in frames)
    placed = _in_given_shots(looks, plan.shots) if plan.shots else _in_found_shots(looks)
    choices: dict[str, Callable[..., Iterator[Look]]] = {"changes": _changed, "uniform": iter, "cuts": _middle}
    for (number, start), shot in groupby(placed, key=lambda entry: entry[:2]):
        for look in choices[plan.keyframes](_candidates(look for _, _, look in shot)):
            yield look.frame, number, start


def _in_found_shots(looks: Iterable[Look]) -> Iterator[tuple[int, float, Look]]:
    number, start = 0, 0.0
    for look, begins in mark_shots(looks):
        if begins:
            number, start = number + 1, look.frame.time
        yield number, start, look


def _in_given_shots(looks: Iterable[Look], shots: Sequence[tuple[float, float]]) -> Iterator[tuple[int, float, Look]]:
    """A frame goes by its middle, since tables round times. One that stands for long may serve several shots."""
    for look in looks:
        middle = (look.frame.time + look.frame.until) / 2
        own = bisect_right(shots, middle, key=lambda shot: shot[0]) - 1
        numbers = set(shots_centred_in(shots, look.frame.time, look.frame.until))
        for number in sorted(numbers | {own} if own >= 0 and middle < shots[own][1] else numbers):
            yield number, shots[number][0], look


def _changed(looks: Iterable[Look]) -> Iterator[Look]:
    taken = None
    for look in looks:
        if not taken or look.frame.time - taken.frame.time > _LONGEST_PAUSE or look.differs_from(taken):
            taken = look
            yield look


def _middle(looks: Iterable[Look]) -> Iterator[Look]:
    """The look nearest to the middle of a shot, of the few that there is room for."""
    kept = thinned(looks, _ROOM)
    yield kept[len(kept) // 2]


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
