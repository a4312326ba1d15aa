"""Hits as an edit list, through OpenTimelineIO."""

import sys
from collections.abc import Sequence
from typing import Any

from resight import timecodes
from resight.errors import ResightError
from resight.hit import Hit
from resight.output.table import percent
from resight.output.text import printable

try:
    import opentimelineio as otio
except ModuleNotFoundError as error:
    # Its build otherwise takes whichever Python it finds first.
    _INSTALL = f'CMAKE_ARGS=-DPYTHON_EXECUTABLE={sys.executable} pip install "resight[otio]"'
    raise ResightError(f"an edit list needs OpenTimelineIO, and that a C++ compiler and CMake: {_INSTALL}") from error

_USUAL_RATE = 25.0


def edit_list(hits: Sequence[Hit], title: str) -> bytes:
    """An .otio file of one track: each hit's shot in turn, with a marker on its best frame. Photos are left out."""
    track = otio.schema.Track(name="Found")
    for hit in hits:
        if hit.time is not None and hit.start is not None and hit.end is not None:
            track.append(_clip(hit, hit.start, hit.time, hit.end))
    timeline = otio.schema.Timeline(name=printable(title), tracks=[track])
    return str(otio.core.serialize_json_to_string(timeline)).encode()


def _clip(hit: Hit, start: float, best: float, end: float) -> Any:
    rate = (
        hit.frame_rate
        if hit.frame_rate and (hit.first_timecode or _is_fit_to_count_in(hit.frame_rate))
        else _USUAL_RATE
    )
    # Editors address a file's frames by its timecode.
    first = timecodes.parse(hit.first_timecode, rate)
    offset = 0 if first is None else first.frame_number

    def frames(begin: float, finish: float) -> Any:
        count = max(round(finish * rate) - round(begin * rate), 1)
        at = otio.opentime.RationalTime(offset + round(begin * rate), rate)
        return otio.opentime.TimeRange(at, otio.opentime.RationalTime(count, rate))

    return otio.schema.Clip(
        name=printable(hit.path.name),
        media_reference=otio.schema.ExternalReference(target_url=hit.path.as_uri()),
        source_range=frames(start, end),
        markers=[otio.schema.Marker(name=f"Found, {percent(hit.confidence)}", marked_range=frames(best, best))],
    )


def _is_fit_to_count_in(rate: float) -> bool:
    """A video of variable rate states its average, whose frames can be too coarse to place a marker."""
    return rate >= _USUAL_RATE or (rate >= 1 and any(abs(own - round(own)) < 0.01 for own in (2 * rate, 2.002 * rate)))
