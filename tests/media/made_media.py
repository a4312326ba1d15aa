"""Pictures and videos that the media tests make for themselves."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

from resight.media.reading import read_media
from resight.media.sampling import Plan

PIXELS = 1_000_000
BITS = 16


def texture(seed, width=192, height=128, blob=16):
    """A smooth, colourful RGB picture."""
    coarse = np.random.default_rng(seed).integers(0, 256, (height // blob + 1, width // blob + 1, 3), np.uint8)
    return np.array(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))


def grey(rgb):
    return np.asarray(Image.fromarray(rgb).convert("L"))


def error(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def numbered(count, width=192, height=128, first=0):
    """A slow pan, with each frame's number in black and white blocks along the top."""
    scene = texture(1, width, height)
    for number in range(first, first + count):
        frame = np.roll(scene, number, axis=1)
        bits = (number >> np.arange(BITS) & 1) * 255
        frame[: height // 8] = bits[np.arange(width) * BITS // width, None]
        yield frame


def number_of(picture):
    rows, columns = picture.grey.shape
    blocks = picture.grey[rows // 16, ((np.arange(BITS) + 0.5) * columns / BITS).astype(int)]
    return int((blocks > 128) @ (1 << np.arange(BITS)))


def write_video(path, frames, codec="libx264", *, rate=25, times=None, pix_fmt="yuv420p", options=None, **more):
    """`times` are milliseconds. `prepare` is called with the container and the stream; the rest goes to `av.open`."""
    prepare = more.pop("prepare", None)
    with av.open(str(path), "w", **more) as container:
        usual = {"preset": "veryfast", "g": "30"} if codec == "libx264" else {}
        stream = container.add_stream(codec, rate, options=usual | (options or {}))
        stream.cctx.pix_fmt, stream.cctx.thread_count = pix_fmt, 1
        if codec.startswith(("mpeg", "mjpeg", "wmv", "flv")):
            stream.cctx.qmax = 4
        if times is not None:
            stream.cctx.time_base = Fraction(1, 1000)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgba" if pixels.shape[2] == 4 else "rgb24")
            if number == 0:
                stream.cctx.width, stream.cctx.height = frame.width, frame.height
                if prepare:
                    prepare(container, stream)
            full_range = stream.cctx.color_range == 2 or pix_fmt.startswith(("yuvj", "gray"))
            frame = frame.reformat(format=pix_fmt, dst_color_range=2 if full_range else 1, threads=1)
            frame.pts = number if times is None else times[number]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_sound(container, codec="aac", seconds=1):
    stream = container.add_stream(codec, 48000, layout="mono")
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 48000 * seconds), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = 48000, 0
    container.mux(stream.encode(frame) + stream.encode())


def read(path, pixels=PIXELS, **plan):
    *samples, facts = read_media(path, Plan(pixels, pixels, **plan))
    return samples, facts
