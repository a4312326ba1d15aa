"""What reading a file gives: samples, then facts. This module is light, so that anything can import it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from resight.errors import MediaError
from resight.media.picture import Picture
from resight.method import Keyframes
from resight.options import Kind


@dataclass(frozen=True)
class Plan:
    """How a file is read."""

    # Larger pictures are reduced.
    photo_pixels: int
    video_pixels: int
    colour: bool = False
    keyframes: Keyframes = "changes"
    motion: bool = False
    # The start and end of each shot, in order, in place of the cuts that would be found. They may leave gaps.
    shots: tuple[tuple[float, float], ...] = ()


@dataclass(frozen=True)
class Sample:
    """A photo, or one sampled frame."""

    picture: Picture
    # Seconds as a player shows them; 0 for a photo.
    time: float
    # The position of its shot in `Facts.shots`; 0 for a photo.
    shot: int
    # The share of the file that has been read, from 0 to 1.
    progress: float = 1.0
    # The same as `Facts.kind`, which only comes at the end.
    kind: Kind = Kind.PHOTO
    # The time at which its shot begins.
    start: float = 0.0


@dataclass(frozen=True)
class Facts:
    """What is known of a file once it has been read."""

    # None for a file that has only sound.
    kind: Kind | None
    # As a viewer shows the photo or the first sample.
    width: int = 0
    height: int = 0
    # Seconds up to the end of the last frame that could be read.
    duration: float = 0.0
    # The start and end of each shot. Found ones leave no gaps and each has a sample. A photo has none.
    shots: tuple[tuple[float, float], ...] = ()
    # When it was taken, by the clock that the file states.
    captured: datetime | None = None
    frame_rate: float | None = None
    first_timecode: str | None = None
    # Why a part of the file could not be read. The samples are good all the same.
    damage: str | None = None
    # The damage was not the file's fault, as with a PassingError.
    may_pass: bool = False


class PassingError(MediaError):
    """The fault was the machine's or the drive's, so another try at the same file may succeed."""


class Tally:
    """The facts that follow from a file's samples. It is false until there is one."""

    def __init__(self, given_shots: tuple[tuple[float, float], ...] = ()) -> None:
        self._given_shots = given_shots
        self._first: Facts | None = None
        self._starts: list[float] = []
        self.time = 0.0

    def __bool__(self) -> bool:
        return self._first is not None

    def add(self, sample: Sample) -> None:
        self._first = self._first or Facts(sample.kind, sample.picture.width, sample.picture.height)
        if sample.shot == len(self._starts):
            self._starts.append(sample.start)
        self.time = sample.time

    def facts(self, end: float) -> Facts:
        facts = self._first or Facts(None)
        if facts.kind is not Kind.VIDEO:
            return facts
        return replace(facts, duration=end, shots=self._given_shots or tuple(pairwise([*self._starts, end])))


def thinned[Item](items: Iterable[Item], room: int) -> list[Item]:
    """All of them, or every second, every fourth, ..., so that no more than `room` are ever kept."""
    kept: list[Item] = []
    step = 1
    for number, item in enumerate(items):
        if number % step == 0:
            kept.append(item)
        if len(kept) > room:
            kept, step = kept[::2], 2 * step
    return kept
