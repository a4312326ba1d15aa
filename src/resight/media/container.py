"""Opening a video safely, and what its container states."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from resight.errors import MediaError
from resight.example import StrPath
from resight.media.files import cause, open_file

# Only formats that hold their own media. A playlist would make FFmpeg open other files and addresses.
_FORMATS = (
    "asf,av1,avi,dirac,dnxhd,dv,flv,gxf,h261,h263,h264,hevc,ivf,jpeg_pipe,lxf,m4v,matroska,mjpeg,mov,mpeg,mpegts,"
    "mpegvideo,mxf,nut,obu,ogg,rm,vc1,vvc,wtv,yuv4mpegpipe,aac,ac3,aiff,amr,caf,eac3,flac,mp3,w64,wav"
)
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails
_DATE_TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date_recorded", "date", "modification_date")
# What writers state when they have no clock.
_EPOCHS = ((1904, 1, 1), (1970, 1, 1))


@contextmanager
def open_container(path: StrPath) -> Iterator[tuple[InputContainer, BinaryIO]]:
    # FFmpeg gets a file without a name, from which it could guess a format or a pattern of other files.
    with open_file(path) as named, open(named.fileno(), "rb", buffering=0, closefd=False) as file:
        options = {"protocol_whitelist": "none", "format_whitelist": _FORMATS}
        try:
            with av.open(file, "r", container_options=options, metadata_errors="ignore") as container:
                yield container, file
        except (av.FFmpegError, OSError) as error:
            if is_cut_short(file):
                raise MediaError("the file is cut short and none of it can be read; restore it") from None
            raise MediaError(
                f"it is damaged, or no picture or video in a supported format ({cause(error)}); restore or convert it"
            ) from None


def video_stream(container: InputContainer) -> VideoStream | None:
    """The main picture track, or None if the file has only sound."""
    streams = [stream for stream in container.streams.video if not stream.disposition & _NOT_FOOTAGE]
    if decodable := [stream for stream in streams if stream.codec_context]:
        return max(decodable, key=lambda stream: stream.width * stream.height)
    if streams:
        raise MediaError("no decoder reads its video codec; convert it, for example to H.264")
    if not container.streams.audio:
        raise MediaError("it holds neither pictures nor sound; restore it from another copy")
    return None


def tags(container: InputContainer) -> dict[str, str]:
    """The tags of the file and of all its tracks, by names in lower case."""
    sources = [*(stream.metadata for stream in reversed(list(container.streams))), container.metadata]
    return {name.lower(): value for source in sources for name, value in source.items()}


def capture_time(stated: dict[str, str]) -> datetime | None:
    for name in _DATE_TAGS:
        with suppress(ValueError):
            moment = datetime.fromisoformat(stated.get(name, "").strip())
            if (moment.year, moment.month, moment.day) not in _EPOCHS:
                return moment.replace(tzinfo=None)
    return None


def is_cut_short(file: BinaryIO) -> bool | None:
    """Whether an MP4, AVI or Matroska file is smaller than its structure says. None for other formats.

    FFmpeg just stops at the end of such a file, and a stated duration is too often wrong to go by.
    """
    size = file.seek(0, os.SEEK_END)
    position, known = 0, False
    while position < size:
        file.seek(position)
        length = _chunk_length(file.read(16))
        if length is None:
            break
        position, known = position + length, True
    return position > size if known else None


_BOXES = b"ftyp styp moov moof mdat mfra sidx free skip wide uuid meta".split()


def _chunk_length(header: bytes) -> int | None:
    """The bytes that a top-level chunk takes, if this is one and it says."""
    if len(header) < 16:
        return None
    if header[4:8] in _BOXES:
        length = int.from_bytes(header[:4])
        return (int.from_bytes(header[8:]) if length == 1 else length) or None
    if header[:4] == b"RIFF" and header[4:8] != b"\xff" * 4:
        return 8 + int.from_bytes(header[4:8], "little")
    if header[:4] in (b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"):  # Matroska's header and segment
        digits = 9 - header[4].bit_length()
        unknown = 2 ** (7 * digits) - 1
        length = int.from_bytes(header[4 : 4 + digits]) & unknown
        return None if length == unknown else 4 + digits + length
    return None
