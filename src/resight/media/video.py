"""Decoding a picture track into timed frames."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise
from statistics import median
from typing import BinaryIO

import av
from av.codec.context import ThreadType
from av.container import InputContainer
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from resight.cores import core_count
from resight.media.damage import DamageWatch
from resight.media.frames import Frame, Turn, stated_turn
from resight.media.limits import MAX_FRAME_MEGAPIXELS, MAX_VIDEO_HOURS, MAX_VIDEO_SECONDS, check_size
from resight.media.timeline import JOIN_SECONDS, SECOND, Timeline, VideoPacket

# Whether the frame that is shown from one time until another must be decoded.
Need = Callable[[float, float], bool]

NO_FRAMES = "none of its frames can be decoded; restore or convert it"
# Threads cost extra processor time, but with many cores one alone cannot keep the other stages busy.
CODEC_THREADS = min(core_count() // 2, 6)
_BOTTOM_FIELD_FIRST = (3, 5)  # AV_FIELD_BB and AV_FIELD_BT
_HELD_PACKETS = 600
_SCANNED_BYTES = 32 * 2**20
_PROBES = 200


class Video:
    """One pass over a picture track."""

    def __init__(self, container: InputContainer, stream: VideoStream, file: BinaryIO) -> None:
        check_size(stream.cctx.width, stream.cctx.height, MAX_FRAME_MEGAPIXELS)
        self._container, self._stream = container, stream
        self.timeline = Timeline(stream)
        self.watch = DamageWatch(container, stream, file)
        self._codec = stream.cctx
        if CODEC_THREADS > 1:
            self._codec.thread_type, self._codec.thread_count = ThreadType.AUTO, CODEC_THREADS
        self.frames_stand_alone = self._codec.codec.intra_only or self._codec.name == "ffv1"
        self._bytes = os.fstat(file.fileno()).st_size
        self._stated_shape = float(stream.sample_aspect_ratio or 1)
        self._first_shape = self._codec.sample_aspect_ratio
        self._turn: Turn | None = None
        self._is_primed = False
        self._time: float | None = None
        self._until = 0.0

    def frames(self, need: Need, on_packet: Callable[[], None] = lambda: None, since: float = 0) -> Iterator[Frame]:
        """Frames in rising order of time. Those that are not needed are left out where no other depends on them."""
        packets = self._packets(on_packet)
        if since and not self._is_primed:
            packets = chain([self._prime(first) for first in islice(packets, 1)], packets)
        stamped = self.timeline.stamped(packets)
        for packet, key_follows in _from_key_frame(stamped, since) if since else stamped:
            needed = need(*self.timeline.span(packet.pts or 0))
            if not needed and self.frames_stand_alone and key_follows:
                continue
            # Times that only count packets can be put right only if every frame comes out.
            self._codec.skip_frame = "NONREF" if not needed and self.timeline.has_display_times else "DEFAULT"
            yield from self._decode(packet)
        yield from self._decode(None)

    @property
    def end(self) -> float:
        """After the pass, the time up to which there were pictures."""
        return self.timeline.end / SECOND if self.watch.first_fault is None else self._until

    def damage(self) -> str | None:
        """After the pass, what was wrong with the file."""
        if self.timeline.end / SECOND > MAX_VIDEO_SECONDS:
            return f"only the first {MAX_VIDEO_HOURS} hours, the limit, were read; split the video"
        return self.watch.verdict(self.end)

    def seek(self, time: float) -> bool:
        """Go to a key frame near this time, unless only a pass from the start can tell the times in this file."""
        for first in islice(self._container.demux(self._stream), 1):
            self._prime(first)
        if self.timeline.is_bare or (self.timeline.may_have_joins and not self._is_one_recording()):
            return False
        try:
            ticks = (min(time, MAX_VIDEO_SECONDS) + self.timeline.origin / SECOND) / float(self._stream.time_base or 1)
            self._container.seek(int(ticks), stream=self._stream)
        except av.FFmpegError:
            return False
        return True

    def _prime(self, first: VideoPacket) -> VideoPacket:
        """Show the codec the first frame before a leap. Only it may name the encoder's quirks or the orientation."""
        with suppress(av.FFmpegError):
            for pixels in self._codec.decode(first) + self._codec.decode(None):
                self._turn = stated_turn(pixels)
        self._codec.flush_buffers()
        self._is_primed = True
        return first

    def _is_one_recording(self) -> bool:
        """Whether timestamps rise evenly through the file. A small file is as quickly scanned as probed."""
        if self._bytes < _SCANNED_BYTES:
            return False
        stamps = []
        for position in range(0, self._bytes, max(self._bytes // _PROBES, _SCANNED_BYTES // 16)):
            with suppress(av.FFmpegError, StopIteration):
                self._container.seek(position, unsupported_byte_offset=True)
                stamps.append(next(p.dts for p in self._container.demux(self._stream) if p.dts is not None))
        steps = [(later - earlier) * float(self._stream.time_base or 0) for earlier, later in pairwise(stamps)]
        return bool(steps) and min(steps) > 0 and max(steps) < 2 * median(steps) + JOIN_SECONDS

    def _packets(self, on_packet: Callable[[], None]) -> Iterator[VideoPacket]:
        try:
            for packet in self._container.demux():
                on_packet()
                if self.watch.follows_loss(packet):
                    self.watch.note_fault(self.timeline.end / SECOND)
                if self.timeline.end > MAX_VIDEO_SECONDS * SECOND:
                    return
                if packet.stream is self._stream and packet.size:
                    yield packet  # type: ignore[misc]
        except av.FFmpegError:
            self._note_fault()

    def _decode(self, packet: VideoPacket | None) -> Iterator[Frame]:
        try:
            decoded = self._codec.decode(packet)
        except av.FFmpegError:
            self._note_fault()
            return
        for pixels in decoded:
            time, until = self.timeline.place(pixels)
            if pixels.is_corrupt:
                self._note_fault()
            time = max(time, 0.0)
            if self._time is None:
                self._turn = stated_turn(pixels) if self._turn is None else self._turn
            elif time <= self._time:
                continue
            self._time, self._until = time, until
            yield self._frame(pixels, time, until)

    def _frame(self, pixels: VideoFrame, time: float, until: float) -> Frame:
        check_size(pixels.width, pixels.height, MAX_FRAME_MEGAPIXELS)
        # The container overrules the codec, until the codec changes its mind, as between broadcast programmes.
        stated = self._codec.sample_aspect_ratio
        shape = float(stated) if stated and self._first_shape and stated != self._first_shape else self._stated_shape
        first_field = int(self._codec.field_order in _BOTTOM_FIELD_FIRST)
        return Frame(pixels, time, until, shape if 1 / 8 <= shape <= 8 else 1.0, self._turn, first_field)

    def _note_fault(self) -> None:
        # A recording of a broadcast may well begin in the middle of a group of frames.
        if self._time is not None or not self.timeline.may_have_joins:
            self.watch.note_fault(self._time or 0.0)


def _from_key_frame(packets: Iterator[tuple[VideoPacket, bool]], time: float) -> Iterator[tuple[VideoPacket, bool]]:
    """Leave out what comes before the last key frame up to this time."""
    held: list[tuple[VideoPacket, bool]] = []
    for packet, key_follows in packets:
        late = (packet.pts or 0) > time * SECOND
        if packet.is_keyframe and not late:
            held.clear()
        held.append((packet, key_follows))
        if late:
            break
        if len(held) > _HELD_PACKETS:
            yield from held
            held.clear()
    yield from chain(held, packets)
