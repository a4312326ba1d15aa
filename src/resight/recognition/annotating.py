"""Writing a watched video with its outlines and labels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from resight.arrays import Bytes
from resight.errors import UsageError
from resight.output.canvas import BACKGROUND, FOUND, Drawn
from resight.output.files import SIGNATURE, cannot_write, check_destination, replacing
from resight.output.text import printable
from resight.recognition.moments import Moment

_TICK = Fraction(1, 90_000)
_FONT_SIZE, _PADDING = 16, 4


@contextmanager
def annotating(path: Path, source: Path | None) -> Iterator[Callable[[Moment], None]]:
    """Gives the function that adds a frame. The file is replaced whole or not at all."""
    if source and path.exists() and source.exists() and path.samefile(source):
        raise UsageError(f"{path} is the video to watch, and will not be overwritten: choose another name")
    check_destination(path, [".mp4"])
    try:
        with replacing(path) as file, av.open(file, "w", format="mp4") as container:
            container.metadata["comment"] = SIGNATURE
            stream = container.add_stream("h264", options={"preset": "superfast"})
            stream.cctx.pix_fmt, stream.cctx.time_base = "yuv420p", _TICK

            def add(moment: Moment) -> None:
                frame = av.VideoFrame.from_ndarray(_drawn(moment), format="rgb24")
                if not stream.cctx.is_open:  # H.264 takes only even sizes.
                    stream.cctx.width = frame.width + frame.width % 2
                    stream.cctx.height = frame.height + frame.height % 2
                frame.pts, frame.time_base = round(moment.time / _TICK), _TICK
                container.mux(stream.encode(frame))

            yield add
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise cannot_write(path, error) from error


def _drawn(moment: Moment) -> Bytes:
    pixels, font = np.array(moment.picture.rgb), cv2.FontFace("sans")
    rows, columns = pixels.shape[:2]
    view = Drawn(pixels, max(rows, columns))
    for outline in moment.outlines:
        view.outline(np.clip(outline.quad, -20, 20), FOUND)
        label = printable(outline.label)
        width, height = cv2.getTextSize((0, 0), label, (0, 0), font, _FONT_SIZE, 600)[2] + 2 * _PADDING, _FONT_SIZE + 8
        corner = np.minimum(outline.quad.min(axis=0) * view.scale - (0, height + 3), (columns - width, rows - height))
        left, top = np.maximum(corner, 0).astype(int).tolist()
        pixels[top : top + height, left : left + width] = FOUND
        cv2.putText(pixels, label, (left + _PADDING, top + _FONT_SIZE + 1), BACKGROUND, font, _FONT_SIZE, 600)
    return pixels
