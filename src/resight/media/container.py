"""Opening a video safely, and what its container states."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import islice
from types import SimpleNamespace
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from resight.errors import MediaError
from resight.example import StrPath
from resight.media.damage import is_cut_short
from resight.media.files import cause, is_drive_fault, open_file
from resight.media.limits import MAX_VIDEO_HOURS, MAX_VIDEO_SECONDS

# Only formats that hold their own media. A playlist would make FFmpeg open other files and addresses.
_FORMATS = (
    "asf,av1,avi,dirac,dnxhd,dv,flv,gxf,h261,h263,h264,hevc,ivf,jpeg_pipe,lxf,m4v,matroska,mjpeg,mov,mpeg,mpegts,"
    "mpegvideo,mxf,nut,obu,ogg,rm,vc1,vvc,wtv,yuv4mpegpipe,aac,ac3,aiff,amr,caf,eac3,flac,mp3,w64,wav"
)
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails
_DATE_TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date_recorded", "date", "modification_date")
# What writers state when they have no clock.
_EPOCHS = ((1904, 1, 1), (1970, 1, 1))
_HIGHEST_RATE = 480


@contextmanager
def open_container(path: StrPath) -> Iterator[tuple[InputContainer, BinaryIO]]:
    # FFmpeg gets a file without a name, from which it could guess a format or a pattern of other files.
    with open_file(path) as named, open(named.fileno(), "rb", buffering=0, closefd=False) as file:
        try:
            with _open(file) as container:
                yield container, file
        except (av.FFmpegError, OSError) as error:
            if is_drive_fault(error) and not isinstance(error, av.FFmpegError):
                raise
            if is_cut_short(file):
                raise MediaError("the file is cut short and none of it can be read; restore it") from None
            raise MediaError(
                f"it is damaged, or no picture or video in a supported format ({cause(error)}); restore or convert it"
            ) from None


def _open(file: BinaryIO) -> InputContainer:
    options = {"protocol_whitelist": "none", "format_whitelist": _FORMATS}
    try:
        return av.open(file, "r", container_options=options)
    except (av.FFmpegError, OSError) as error:
        if is_drive_fault(error) and not isinstance(error, av.FFmpegError):
            raise
        # Where it can seek, FFmpeg gives up a whole fragmented MP4 over one broken fragment, and a NUT over its end.
        file.seek(0)
        return av.open(SimpleNamespace(read=file.read), "r", container_options=options)


def video_stream(container: InputContainer) -> VideoStream | None:
    """The main picture track, if there is one. Cover art is none."""
    streams = [stream for stream in container.streams.video if not stream.disposition & _NOT_FOOTAGE]
    if decodable := [stream for stream in streams if stream.cctx]:
        return max(decodable, key=lambda stream: stream.cctx.width * stream.cctx.height)
    if streams:
        raise MediaError("no decoder reads its video codec; convert it, for example to H.264")
    return None


def check_sound(container: InputContainer) -> None:
    """Refuse what has no pictures and only looks like sound. FFmpeg takes nearly anything for MP3."""
    for stream in container.streams.audio[:1]:
        for packet in islice((packet for packet in container.demux(stream) if not packet.is_discard), 50):
            with suppress(av.FFmpegError):
                if not stream.cctx or packet.decode():
                    return
    raise MediaError("it holds neither pictures nor sound that can be read; restore it from another copy")


def check_length(path: StrPath, container: InputContainer, stream: VideoStream) -> None:
    """Refuse a video that is too long. Stated durations can be absurd, so a frame must really be that late."""
    if (container.duration or 0) / av.time_base <= MAX_VIDEO_SECONDS:
        return
    limit = (container.start_time or 0) / av.time_base + MAX_VIDEO_SECONDS
    with open_container(path) as (probe, _), suppress(av.FFmpegError):
        probe.seek(int(limit * av.time_base))
        if any(packet.pts and packet.pts * packet.time_base > limit for packet in probe.demux(stream.index)):
            raise MediaError(f"the video is past the limit of {MAX_VIDEO_HOURS} hours; split it")


def frame_rate(stream: VideoStream) -> float | None:
    """The rate that timecodes count in. Either of FFmpeg's two figures can be a clock's rate, not the pictures'."""
    rates = [float(rate) for rate in (stream.guessed_rate, stream.average_rate) if rate and rate <= _HIGHEST_RATE]
    return next((rate for rate in rates if rate < 1.5 * min(rates)), None)


def first_timecode(container: InputContainer) -> str | None:
    stated = _tags(container).get("timecode", "").strip()
    return stated if re.fullmatch(r"[0-9]{2}(:[0-9]{2}){2}[:;][0-9]{2,3}", stated) else None


def capture_time(container: InputContainer) -> datetime | None:
    stated = _tags(container)
    for name in _DATE_TAGS:
        with suppress(ValueError):
            moment = datetime.fromisoformat(stated.get(name, "").strip())
            if (moment.year, moment.month, moment.day) not in _EPOCHS:
                return moment.replace(tzinfo=None)
    return None


def _tags(container: InputContainer) -> dict[str, str]:
    """The tags of the file and of all its tracks, by names in lower case."""
    sources = [*(stream.metadata for stream in reversed(list(container.streams))), container.metadata]
    return {name.lower(): value for source in sources for name, value in source.items()}
