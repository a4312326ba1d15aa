"""One picture to search with or to draw on: a photo, or a video's frame at a given time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from PIL import Image

from resight.errors import MediaError
from resight.example import StrPath
from resight.media.files import naming
from resight.media.images import is_animation, open_image, page_numbers
from resight.media.picture import Picture
from resight.media.pictures import Shown, Size, show
from resight.media.sniffing import is_picture

if TYPE_CHECKING:  # A photo should not pay for importing PyAV.
    from resight.media.frames import Frame


def read_still(path: StrPath, time: float | None, max_pixels: int, colour: bool = False) -> Picture:
    """At the time of one of the file's samples, this is that sample's picture."""
    with _still(path, time, max_pixels) as still:
        if isinstance(still, Shown):
            return still.picture(colour)
        from resight.media.frames import Converter

        return Converter().picture(still, max_pixels, colour)


def read_rgb(path: StrPath, time: float | None, max_pixels: int) -> tuple[Image.Image, Size]:
    """The same in colour, and its full size."""
    with _still(path, time, max_pixels) as still:
        if isinstance(still, Shown):
            return still.image.convert("RGB"), still.size
        from resight.media.frames import Converter

        return Converter().rgb(still, max_pixels), still.size


@contextmanager
def _still(path: StrPath, time: float | None, max_pixels: int) -> Iterator[Shown | Frame]:
    with naming(path):
        if time is not None and not 0 <= time < math.inf:
            raise MediaError(f"there is no frame at {time:g} s; give a time from 0 on")
        if not is_picture(path):
            from resight.media.seeking import frame_at

            yield frame_at(path, time)
            return
        with open_image(path) as image:
            if time is not None and is_animation(image):
                from resight.media.animations import animation_frames
                from resight.media.seeking import shown_at

                yield shown_at(animation_frames(image), time)
                return
            pages = page_numbers(image)
            if time and len(pages) == 1:
                raise MediaError(f"it is a photo, with no frame at {time:g} s; give it no time, as with --time none")
            if (time or 0) >= len(pages):
                raise MediaError(f"it has {len(pages)} pages, one for each second from 0; give an earlier time")
            yield show(image, pages[int(time or 0)], max_pixels)
