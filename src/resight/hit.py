"""What a search finds."""

from dataclasses import dataclass
from pathlib import Path

from resight import timecodes
from resight.arrays import Floats

Point = tuple[float, float]
Quad = tuple[Point, Point, Point, Point]


@dataclass(frozen=True)
class Hit:
    """One photo, shot or file. Outlines are in pixels of the picture as a viewer shows it."""

    path: Path
    # The path relative to the folder that was indexed, with "/".
    name: str
    # Unique in the index and free of spaces.
    id: str
    # Higher is better.
    score: float
    # Geometry confirms the object: it is "found".
    verified: bool
    # The estimated probability that the object is there.
    confidence: float
    # The example's region projected into the picture; None unless verified.
    quad: Quad | None
    # The outline of every appearance in that frame, the best first.
    instances: tuple[Quad, ...]
    # The position, from 0, of the example that matched best.
    example: int
    mirrored: bool
    # Seconds of the best frame, and of its shot. None for a photo.
    time: float | None
    start: float | None
    end: float | None
    # Frames a second, and the SMPTE timecode of the file's first frame. None where the file has none.
    frame_rate: float | None = None
    first_timecode: str | None = None

    @property
    def timecode(self) -> str | None:
        """The SMPTE timecode of the best frame, with ";" before the frames if it is drop-frame."""
        if self.time is None or self.frame_rate is None:
            return None
        first = timecodes.parse(self.first_timecode, self.frame_rate)
        return None if first is None else str(first + round(self.time * self.frame_rate))


@dataclass(frozen=True)
class Comparison:
    """How an example matches one other picture, in full-size pixels of each."""

    # (matches, 2) each: the points of the example, and where they are in the other picture.
    example_points: Floats
    other_points: Floats
    # The example's region, and its projection. The projection is None unless verified.
    region: Quad
    quad: Quad | None
    verified: bool
    confidence: float
    mirrored: bool
