"""Hits as an edit list, through OpenTimelineIO."""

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
    raise ResightError("an edit list needs OpenTimelineIO: run `pip install opentimelineio`") from error

_RATE_IF_UNKNOWN = 25.0


def edit_list(hits: Sequence[Hit], title: str) -> bytes:
    """An .otio file of one track: each hit's shot in turn, with a marker on its best frame. Photos are left out."""
    track = otio.schema.Track(name="Found")
    for hit in hits:
        if hit.time is not None and hit.start is not None and hit.end is not None:
            track.append(_clip(hit, hit.start, hit.time, hit.end))
    timeline = otio.schema.Timeline(name=printable(title), tracks=[track])
    return str(otio.core.serialize_json_to_string(timeline)).encode()


def _clip(hit: Hit, start: float, best: float, end: float) -> Any:
    rate = hit.frame_rate or _RATE_IF_UNKNOWN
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
