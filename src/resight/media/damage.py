"""Noticing that a part of a video is lost. FFmpeg passes over most losses without an error."""

import os
from typing import BinaryIO

import av
from av.container import InputContainer
from av.packet import Packet
from av.stream import Stream
from av.video.stream import VideoStream

from resight.timecodes import clock

_BOXES = b"ftyp styp moov moof mdat mfra sidx free skip wide uuid meta".split()
# At 30 and 25 frames a second. DVCPRO 50 and HD take multiples.
_DV_FRAME_BYTES = (120_000, 144_000)
# Less time than this may be missing from a sound file.
_TOLERANCE_SECONDS = 0.3


class DamageWatch:
    """Sees every packet of one pass through a file."""

    def __init__(self, container: InputContainer, stream: VideoStream, file: BinaryIO) -> None:
        self._container, self._stream, self._file = container, stream, file
        self._bytes = os.fstat(file.fileno()).st_size
        self._stated_seconds = (container.duration or 0) / av.time_base
        self._tolerance = _TOLERANCE_SECONDS + 2 / float(stream.guessed_rate or 25)
        self._has_decoding_times = "matroska" not in container.format.name
        self.first_fault: float | None = None
        # Where the latest packet of any track ends, and where the picture track's next is due, in seconds and bytes.
        self._end = 0.0
        self._due: float | None = None
        self._position = self._accounted = 0

    @property
    def progress(self) -> float:
        return min(1.0, self._position / self._bytes)

    def note_fault(self, time: float) -> None:
        self.first_fault = time if self.first_fault is None else self.first_fault

    def follows_loss(self, packet: Packet[Stream]) -> bool:
        """Whether time is missing before this packet, and about as many bytes as it would fill were passed over."""
        tick = packet.time_base.numerator / packet.time_base.denominator
        position, length = packet.pos or 0, (packet.duration or 0) * tick
        self._position = max(self._position, position + packet.size)
        if packet.pts is not None:
            self._end = max(self._end, packet.pts * tick + length)
        is_loss = False
        stamp = packet.dts if self._has_decoding_times else packet.pts
        if packet.stream is self._stream and stamp is not None and position:
            missing = 0.0 if self._due is None else stamp * tick - self._due
            expected = missing * self._bytes / (self._stated_seconds or 1)
            is_loss = missing > self._tolerance and position - self._accounted > max(expected / 4, 1000)
            self._due, self._accounted = stamp * tick + length, position
        # Containers wrap packets in a few bytes more.
        self._accounted += packet.size * 5 // 4 + 32
        return is_loss

    def verdict(self, end: float) -> str | None:
        """After the pass, which gave pictures up to `end`, what was wrong with the file."""
        if self._ends_early():
            return f"the file is cut short, and was read up to {clock(end)}; restore it from another copy"
        if self.first_fault is not None:
            return f"frames are damaged, first near {clock(self.first_fault)}; restore the file from another copy"
        return None

    def _ends_early(self) -> bool:
        if self._container.format.name == "mpegts":
            # Its last packet is whole if a sync byte begins it: 188 bytes from the end, or 204 with error correction.
            self._file.seek(max(0, self._bytes - 204))
            return b"G" not in self._file.read(17)[::16]
        # These are whole frames end to end.
        if self._container.format.name == "dv":
            return all(self._bytes % size for size in _DV_FRAME_BYTES)
        if self._container.format.name == "yuv4mpegpipe":
            return self._bytes - self._position > len(b"FRAME\n")
        # These do not state a duration; FFmpeg only guesses one.
        if self._container.start_time is None or self._container.format.name in ("mpeg", "ogg"):
            return False
        cut_short = is_cut_short(self._file)
        # A whole file that was read to its end merely states a wrong one.
        if cut_short or (cut_short is False and self.progress > 0.9):
            return bool(cut_short)
        return self._stated_seconds > self._end + self._tolerance


def is_cut_short(file: BinaryIO) -> bool | None:
    """Whether an MP4, AVI or Matroska file is smaller than its structure says. None if that does not tell.

    FFmpeg just stops at the end of such a file, and a stated duration is too often wrong to go by.
    """
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - 1024))
    if not any(file.read(1024)):  # An interrupted copy may have its full size.
        return None
    position, known = 0, False
    while position < size:
        file.seek(position)
        length = _chunk_length(file.read(16))
        if length is None:
            break
        position, known = position + length, True
    return position > size if known else None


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
