"""Animated GIF, PNG, WebP and AVIF as video frames."""

from collections.abc import Iterator

import numpy as np
from av.video.frame import VideoFrame
from PIL import ImageSequence
from PIL.ImageFile import ImageFile

from resight.media.frames import Frame
from resight.media.images import stated_turn
from resight.media.limits import MAX_FRAME_MEGAPIXELS, check_size
from resight.media.tones import flatten

# Browsers show a frame that states next to no time for a tenth of a second.
_LEAST_MILLISECONDS, _USUAL_MILLISECONDS = 10, 100


def animation_frames(image: ImageFile) -> Iterator[Frame]:
    end = 0.0
    for _ in ImageSequence.Iterator(image):
        check_size(*image.size, MAX_FRAME_MEGAPIXELS)
        pixels = VideoFrame.from_ndarray(np.asarray(flatten(image).convert("RGB")), "rgb24")
        stated = image.info.get("duration", 0)
        start, end = end, end + (stated if stated > _LEAST_MILLISECONDS else _USUAL_MILLISECONDS)
        yield Frame(pixels, start / 1000, end / 1000, turn=stated_turn(image))
