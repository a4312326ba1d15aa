"""A few seconds of any video, converted to what every browser plays: H.264 and AAC in MP4."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from itertools import chain, takewhile
from pathlib import Path

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.resampler import AudioResampler
from av.video.frame import VideoFrame
from av.video.reformatter import Colorspace
from PIL import Image, ImageOps

from resight.errors import MediaError
from resight.media.container import open_container
from resight.media.files import naming
from resight.media.frames import Converter, Frame
from resight.media.limits import reduced_size
from resight.media.pictures import Size
from resight.media.playback import play
from resight.media.sniffing import is_picture

_PIXELS = 960 * 540
_TICKS = 30  # a second; each shows at most one frame
_SAMPLE_RATE = 48_000


def write_excerpt(path: Path, start: float, seconds: float, destination: Path) -> None:
    """Its clock begins at `start`. It is upright and has square pixels, like the pictures that are indexed."""
    with naming(path), closing(play(path, start)) as frames:
        first = next(frames, None)
        if first is None:
            raise MediaError(f"it has no frames from {start:g} s on; give an earlier time")
        width, height = (max(2, side // 2 * 2) for side in reduced_size(*first.size, _PIXELS))
        sound = [] if is_picture(path) else list(_sound(path, start, start + seconds))
        with av.open(str(destination), "w", format="mp4", options={"movflags": "faststart"}) as output:
            video = output.add_stream("h264", rate=_TICKS, options={"preset": "ultrafast", "crf": "25", "threads": "1"})
            video.cctx.width, video.cctx.height, video.cctx.pix_fmt = width, height, "yuv420p"
            video.cctx.colorspace = Colorspace.ITU601  # what the conversion from RGB uses
            if sound:
                audio = output.add_stream("aac", rate=_SAMPLE_RATE, layout="stereo", options={"aac_coder": "fast"})
                for samples in (*sound, None):
                    output.mux(audio.encode(samples))
            for frame in _ticked(chain([first], frames), (width, height), start, seconds):
                output.mux(video.encode(frame))
            output.mux(video.encode())


def _ticked(frames: Iterable[Frame], size: Size, start: float, seconds: float) -> Iterator[VideoFrame]:
    """A picture that stays is repeated at its last tick, so that the excerpt is as long as what it shows."""
    converter, latest = Converter(), -1
    for frame in takewhile(lambda frame: frame.time < start + seconds, frames):
        first = max(round((frame.time - start) * _TICKS), 0)
        last = round(min(frame.until - start, seconds) * _TICKS) - 1
        ticks = [tick for tick in ((first, last) if last > first + 2 else (first,)) if tick > latest]
        if ticks:
            picture = _fitted(converter.rgb(frame, _PIXELS).convert("RGB"), size)
            for latest in ticks:
                pixels = VideoFrame.from_ndarray(np.asarray(picture), "rgb24")
                pixels.pts, pixels.time_base = latest, Fraction(1, _TICKS)
                yield pixels


def _fitted(picture: Image.Image, size: Size) -> Image.Image:
    """H.264 wants even sides, and one size throughout."""
    is_odd_at_most = all(0 <= own - side <= 1 for own, side in zip(picture.size, size, strict=True))
    return picture.crop((0, 0, *size)) if is_odd_at_most else ImageOps.pad(picture, size)


def _sound(path: Path, start: float, end: float) -> Iterator[AudioFrame]:
    """The first track. Sound that cannot be read is no reason to show nothing."""
    with open_container(path) as (container, _), suppress(av.FFmpegError, ValueError, IndexError):
        stream = container.streams.audio[0]
        origin = (container.start_time or 0) / av.time_base
        if start > 1:
            container.seek(int((origin + start - 1) * av.time_base))
        resampler, position = AudioResampler("fltp", "stereo", _SAMPLE_RATE), None
        for decoded in container.decode(stream):
            if decoded.time is None or decoded.time - origin >= end:
                return
            if decoded.time - origin >= start:
                position = round((decoded.time - origin - start) * _SAMPLE_RATE) if position is None else position
                for samples in resampler.resample(decoded):
                    samples.pts, samples.time_base = position, Fraction(1, _SAMPLE_RATE)
                    position += samples.samples
                    yield samples
