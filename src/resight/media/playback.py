"""Every frame of a video, forwards or backwards from any time."""

import math
from collections.abc import Callable, Generator, Iterator
from itertools import chain, takewhile

import numpy as np
from av.video.frame import VideoFrame

from resight.errors import MediaError
from resight.example import StrPath
from resight.media.animations import animation_frames
from resight.media.frames import Frame
from resight.media.images import is_animation, open_image, page_numbers
from resight.media.limits import MAX_FRAME_MEGAPIXELS
from resight.media.pictures import show
from resight.media.seeking import frames_around
from resight.media.sniffing import is_picture
from resight.media.video import NO_FRAMES

_REWIND_SECONDS = 2.0


def play(path: StrPath, start: float = 0, on_damage: Callable[[str], None] = lambda _: None) -> Generator[Frame]:
    """From the frame that is on show at `start`. Damage is noticed only by a whole pass."""
    frames = _picture_frames(path) if is_picture(path) else _video_frames(path, start, on_damage)
    yield from (frame for frame in frames if frame.until > start or not start)


def rewind[Kept](path: StrPath, end: float, convert: Callable[[Frame], Kept]) -> Iterator[Kept]:
    """The frames that begin before `end`, the latest first. A few seconds are held at a time, converted."""
    while end > 0:
        frames = takewhile(lambda frame: frame.time < end, play(path, max(end - _REWIND_SECONDS, 0)))  # noqa: B023
        held = [(frame.time, convert(frame)) for frame in frames]
        if not held:
            return
        yield from (kept for _, kept in reversed(held))
        end = held[0][0]


def _video_frames(path: StrPath, start: float, on_damage: Callable[[str], None]) -> Iterator[Frame]:
    with frames_around(path, start, math.inf, on_damage) as frames:
        if not (first := next(frames, None)):
            raise MediaError(NO_FRAMES)
        yield from chain([first], frames)


def _picture_frames(path: StrPath) -> Iterator[Frame]:
    """An animation's, or pages that last a second each, as they do in the index."""
    with open_image(path) as image:
        if is_animation(image):
            yield from animation_frames(image)
            return
        pages = page_numbers(image)
        if len(pages) == 1:
            raise MediaError("it is a photo; name a video")
        for second, page in enumerate(pages):
            pixels = np.asarray(show(image, page, 2 * MAX_FRAME_MEGAPIXELS * 10**6).image.convert("RGB"))
            yield Frame(VideoFrame.from_ndarray(pixels, "rgb24"), second, second + 1)
