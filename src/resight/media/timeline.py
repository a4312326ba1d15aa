"""The times at which a player shows a stream's frames, whatever timestamps the file has."""

from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterable, Iterator

import av
from av.format import Flags
from av.packet import Packet
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

type VideoPacket = Packet[VideoStream]
# Packets and frames carry their time through the codec as whole microseconds.
SECOND = av.time_base
# A longer step in a broadcast format is a join of two recordings, as it is for FFmpeg's own tools.
JOIN_SECONDS = 10
# No common codec stores a frame further than this from where it is shown.
_REORDER_PACKETS = 18


class Timeline:
    """Follows one run of packets into the codec, and the frames that come out."""

    def __init__(self, stream: VideoStream) -> None:
        container = stream.container
        assert isinstance(container, av.container.InputContainer)
        self._stream = stream
        # A bare stream has no timestamps, only FFmpeg's guesses.
        self.is_bare = container.start_time is None
        self.may_have_joins = bool(container.format.flags & Flags.ts_discont.value)
        self.origin = container.start_time or 0
        # Whether timestamps are known to say when frames are shown. Some files only count packets, in stored order.
        self.has_display_times = False
        # The end of the latest frame.
        self.end = 0
        self._tick = float(stream.time_base or 0) * SECOND
        self._usual_length = SECOND / float(stream.guessed_rate or 25)
        # AVI has only decoding times. In a program stream, H.264 and HEVC have display times on too few packets.
        codec = stream.cctx
        is_sparse = container.format.name == "mpeg" and codec.name in ("h264", "hevc")
        self._counts_packets = is_sparse or container.format.name == "avi"
        self._delay = codec.reorder_depth * self._usual_length if is_sparse else 0.0
        # Shown this long after the key frame at which decoding starts, a frame has its right time in any file.
        self.settling_seconds = 8 * self._usual_length / SECOND if codec.has_b_frames else 0.0
        # The sorted times of the packets whose frames have not come out yet.
        self._waiting: list[int] = []

    def stamped(self, packets: Iterable[VideoPacket]) -> Iterator[tuple[VideoPacket, bool]]:
        """Set each packet's `pts` to the player's clock. With it comes whether the next packet is a key frame."""
        ahead: deque[VideoPacket] = deque()
        depth = _REORDER_PACKETS if self._stream.cctx.has_b_frames else 1
        for packet in self._retimed(packets):
            insort(self._waiting, packet.pts or 0)
            ahead.append(packet)
            if len(ahead) > depth:
                yield ahead.popleft(), ahead[0].is_keyframe
        while ahead:
            yield ahead.popleft(), not ahead or ahead[0].is_keyframe

    def span(self, time: int) -> tuple[float, float]:
        """From when to when the frame with this time is shown, in seconds."""
        following = bisect_right(self._waiting, time)
        return time / SECOND, (self._waiting[following] if following < len(self._waiting) else self.end) / SECOND

    def place(self, pixels: VideoFrame) -> tuple[float, float]:
        """The span of the next frame out of the codec."""
        position = 0 if pixels.pts is None else bisect_left(self._waiting, pixels.pts)
        if not self.has_display_times and not pixels.key_frame:
            # Frames come out in the right order, so each takes the earliest time left. The codec's depth bounds
            # how early that can be, which keeps a packet without a frame from delaying all that follow.
            position = max(0, position - self._stream.cctx.reorder_depth)
        time = self._waiting[position] if position < len(self._waiting) else pixels.pts or 0
        del self._waiting[: position + 1]
        return self.span(time)

    def _retimed(self, packets: Iterable[VideoPacket]) -> Iterator[VideoPacket]:
        shift, end = self._delay - self.origin, 0.0
        latest = previous = None
        for packet in packets:
            stamp = packet.dts if self._counts_packets or packet.pts is None else packet.pts
            time = end if self.is_bare or stamp is None or stamp == previous else stamp * self._tick + shift
            if latest is not None:
                leaps = self.may_have_joins and abs(time - latest) > JOIN_SECONDS * SECOND
                if leaps or (packet.is_keyframe and time < latest):
                    shift, time = shift + end - time, end
                self.has_display_times |= time < latest
            if latest is None or time > latest:
                latest, end = time, time + ((packet.duration or 0) * self._tick or self._usual_length)
            previous, self.end = stamp, round(end)
            packet.pts, packet.dts = round(time), None
            yield packet
