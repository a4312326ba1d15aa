"""A camera's frames, through the driver that FFmpeg has for this system."""

import sys
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, Full, Queue
from threading import Event, Thread

import av
from av.video.frame import VideoFrame

from resight.errors import MediaError
from resight.media.files import cause
from resight.media.frames import Frame

_DRIVER = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")
# AVFoundation's own default, 29.97, is a rate that most of its cameras refuse.
_OPTIONS = {"avfoundation": {"framerate": "30"}}
# Frames wait while the index is asked. Beyond these the oldest are dropped, so that the watch stays live.
_WAITING_FRAMES = 30
# The system may first ask its user for permission.
_FIRST_FRAME_SECONDS, _SILENT_SECONDS = 60, 5


@dataclass(frozen=True)
class Camera:
    # Its number from 0, or its name.
    device: int | str = 0
    # An input device of FFmpeg.
    driver: str = _DRIVER

    def __str__(self) -> str:
        return f"camera {self.device}"

    def frames(self) -> Generator[Frame]:
        """Times count from the first frame."""
        waiting: Queue[VideoFrame | Exception | None] = Queue(_WAITING_FRAMES)
        done = Event()
        reader = Thread(target=self._read, args=(waiting, done), daemon=True)
        reader.start()
        try:
            shown = _next(waiting, _FIRST_FRAME_SECONDS)
            origin = time = (shown and shown.time) or 0.0
            while shown and (following := _next(waiting, _SILENT_SECONDS)):
                if following.time is not None and following.time > time:
                    yield Frame(shown, time - origin, following.time - origin)
                    shown, time = following, following.time
        finally:
            done.set()
            reader.join(_SILENT_SECONDS)

    def _read(self, waiting: Queue[VideoFrame | Exception | None], done: Event) -> None:
        def offer(item: VideoFrame | Exception | None) -> None:
            try:
                waiting.put_nowait(item)
            except Full:
                with suppress(Empty):
                    waiting.get_nowait()
                waiting.put_nowait(item)

        try:
            with av.open(self._address(), "r", self.driver, _OPTIONS.get(self.driver)) as container:
                for pixels in container.decode(video=0):
                    if done.is_set():
                        return
                    offer(pixels)
            offer(None)
        except Exception as error:
            offer(error)

    def _address(self) -> str:
        device = str(self.device)
        if self.driver == "avfoundation":
            return f"{device}:none"
        if self.driver == "dshow":
            cameras = [found.name for found in av.enumerate_input_devices("dshow") if "video" in found.media_types]
            return f"video={cameras[int(device)] if device.isdecimal() and int(device) < len(cameras) else device}"
        return f"/dev/video{device}" if device.isdecimal() else device


def _next(waiting: Queue[VideoFrame | Exception | None], seconds: float) -> VideoFrame | None:
    try:
        item = waiting.get(timeout=seconds)
    except Empty:
        raise MediaError(f"it gave no picture for {seconds} s; check its cable") from None
    if isinstance(item, Exception):
        raise MediaError(f"it cannot be read ({cause(item)}); check that it is connected, free and permitted")
    return item
