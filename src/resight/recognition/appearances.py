"""From outlines in frames to appearances and screen time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from resight.geometry.evidence import confidence_of
from resight.hit import Quad
from resight.recognition.moments import Outline, in_pixels, screen_share
from resight.recognition.tracking import GRACE_SECONDS


@dataclass(frozen=True)
class Appearance:
    """A stretch of a video in which an object is on screen, once or several times over; or a photo that shows it."""

    label: str
    # None for a camera.
    path: Path | None
    # Seconds at which its first frame begins and its last frame ends. None for a photo.
    start: float | None
    end: float | None
    # The part of the screen that it fills: on average, and at most.
    share: float
    peak_share: float
    # When it fills most, and its outlines then, in pixels.
    peak_time: float | None
    instances: tuple[Quad, ...]
    # Of its best verification.
    confidence: float

    @property
    def seconds(self) -> float:
        return 0.0 if self.start is None or self.end is None else self.end - self.start


def shown(path: Path | None, span: tuple[float, float] | None, outlines: Sequence[Outline], *size: int) -> Appearance:
    """Of one label's outlines in one frame or photo."""
    share = screen_share([outline.quad for outline in outlines], *size)
    start, end = span or (None, None)
    quads = tuple(in_pixels(outline.quad, *size) for outline in outlines)
    confidence = confidence_of(max(outline.log_odds for outline in outlines))
    return Appearance(outlines[0].label, path, start, end, share, share, start, quads, confidence)


class Log:
    """Joins the frames of one video, which come in order."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self.appearances: list[Appearance] = []
        self._latest: dict[str, int] = {}

    def add(self, time: float, until: float, outlines: Sequence[Outline], *size: int) -> None:
        for label in sorted({outline.label for outline in outlines}):
            frame = shown(self._path, (time, until), [own for own in outlines if own.label == label], *size)
            latest = self.appearances[self._latest[label]] if label in self._latest else None
            if latest and time - (latest.end or 0) <= GRACE_SECONDS:
                self.appearances[self._latest[label]] = _extended(latest, frame)
            else:
                self._latest[label] = len(self.appearances)
                self.appearances.append(frame)


def _extended(earlier: Appearance, frame: Appearance) -> Appearance:
    added = max((frame.end or 0) - (earlier.end or 0), 1e-9)
    share = (earlier.share * earlier.seconds + frame.share * added) / (earlier.seconds + added)
    peak = max(earlier, frame, key=lambda appearance: appearance.peak_share)
    confidence = max(earlier.confidence, frame.confidence)
    return replace(peak, start=earlier.start, end=frame.end, share=share, confidence=confidence)


def screen_time(appearances: Iterable[Appearance]) -> float:
    """The seconds in which any of them is on screen. Those that overlap in one video count once."""
    total = 0.0
    counted_until: dict[Path | None, float] = {}
    for appearance in sorted(appearances, key=lambda appearance: appearance.start or 0):
        if appearance.start is not None and appearance.end is not None:
            start = max(appearance.start, counted_until.get(appearance.path, 0))
            counted_until[appearance.path] = max(appearance.end, start)
            total += max(appearance.end - start, 0)
    return total
