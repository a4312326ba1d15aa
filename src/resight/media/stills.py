"""One picture to search with or to draw on: a photo, or a video's frame at a given time."""

import math
from typing import TYPE_CHECKING

from PIL import Image

from resight.errors import MediaError
from resight.example import StrPath
from resight.media.files import naming
from resight.media.picture import Picture
from resight.media.pictures import Size, open_picture, show, to_picture
from resight.media.recognise import is_picture


def read_still(path: StrPath, time: float | None, max_pixels: int) -> Picture:
    with naming(path):
        if is_picture(path):
            with open_picture(path) as image:
                return to_picture(*show(image, max_pixels))
        from resight.media.frames import Converter
        from resight.media.video import frame_at

        return Converter().picture(frame_at(path, time), max_pixels)


def read_rgb(path: StrPath, time: float | None, max_pixels: int) -> tuple[Image.Image, Size]:
    with naming(path):
        if is_picture(path):
            with open_picture(path) as image:
                shown, size = show(image, max_pixels)
                return shown.convert("RGB"), size
        from resight.media.frames import Converter
        from resight.media.video import frame_at

        frame = frame_at(path, time)
        return Converter().rgb(frame, max_pixels), frame.size
