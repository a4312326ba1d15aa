"""Times as people read them: as a player's clock, and as SMPTE timecode."""

import re

from timecode.timecode import Timecode

_LABEL = re.compile(r"(\d\d:\d\d:\d\d)([:;.])(\d{2,3})")


def parse(label: str | None, frame_rate: float) -> Timecode | None:
    """A file's timecode tag, or None if it has none that makes sense."""
    parts = _LABEL.fullmatch(label or "")
    frames_a_second = round(frame_rate)
    if parts is None or frames_a_second < 1:
        return None
    whole_seconds, separator, frame = parts.groups()
    # The tag says whether labels are dropped; the library goes by the rate.
    drops = separator != ":" and frames_a_second % 30 == 0
    return Timecode(f"{frames_a_second / 1.001:.2f}" if drops else frames_a_second, f"{whole_seconds}:{frame}")


def clock(seconds: float) -> str:
    """h:mm:ss, rounded down as players do."""
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}"


def exact_clock(seconds: float) -> str:
    """h:mm:ss.mmm, which names one frame."""
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{clock(whole)}.{thousandths:03}"
