"""Reading photos and masks through Pillow."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from resight.arrays import Bools
from resight.errors import MediaError
from resight.example import StrPath
from resight.media.files import cause, naming, open_file
from resight.media.limits import MAX_PHOTO_MEGAPIXELS, check_size, reduced_size, too_large
from resight.media.picture import THUMBNAIL_SIDE, Picture
from resight.media.recognise import RAW_SUFFIXES
from resight.media.tones import flatten

Size = tuple[int, int]
# Mode L or RGB as a viewer shows it, perhaps reduced, and the full size.
Shown = tuple[Image.Image, Size]


def read_picture(path: StrPath, max_pixels: int) -> Picture:
    """A photo, or the first frame or page of a picture that has several."""
    with naming(path), open_picture(path) as image:
        return to_picture(*show(image, max_pixels))


def read_mask(path: StrPath) -> Bools:
    with naming(path), open_picture(path) as image:
        return np.asarray(show(image, 10**9)[0].convert("L")) > 0


@contextmanager
def open_picture(path: StrPath) -> Iterator[Image.Image]:
    Image.MAX_IMAGE_PIXELS = None
    with open_file(path) as file:
        try:
            if file.read(12)[4:8] == b"ftyp":
                import pillow_heif

                pillow_heif.register_heif_opener()
            with Image.open(file) as image:
                check_size(*image.size, MAX_PHOTO_MEGAPIXELS)
                yield image
        except (OSError, ValueError, SyntaxError) as error:
            raise MediaError(cause(error)) from None


def show(image: Image.Image, max_pixels: int) -> Shown:
    from PIL import ImageOps

    size = image.size
    image.draft(None, reduced_size(*size, max_pixels // 2))
    if image.getexif().get(ExifTags.Base.Orientation, 1) > 4:
        size = size[::-1]
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    return shrink(flatten(image), max_pixels), size


def shrink(image: Image.Image, max_pixels: int) -> Image.Image:
    """Reduce by a whole factor, which is many times quicker than resampling, to between half and twice `max_pixels`."""
    factor = int((2 * image.width * image.height / max_pixels) ** 0.5)
    return image.reduce(factor) if factor > 1 else image


def to_picture(image: Image.Image, size: Size) -> Picture:
    return Picture(np.array(image.convert("L")), np.array(thumbnail(image).convert("RGB")), *size)


def thumbnail_size(width: int, height: int) -> Size:
    scale = THUMBNAIL_SIDE / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def thumbnail(image: Image.Image) -> Image.Image:
    # Nine points for each pixel are enough for colour statistics, and cost the same at any size.
    width, height = thumbnail_size(*image.size)
    return image.resize((3 * width, 3 * height), Image.Resampling.NEAREST).reduce(3)
