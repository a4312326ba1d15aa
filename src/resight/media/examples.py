"""Reading an example's picture and mask, be they in files or in memory."""

from os import PathLike

import numpy as np
from PIL import Image, ImageOps

from resight.arrays import Bools
from resight.errors import MediaError, UsageError
from resight.example import Example, Pixels, StrPath
from resight.media.files import cause
from resight.media.limits import MAX_PHOTO_MEGAPIXELS, check_size, reduced_size
from resight.media.packets import require_picture
from resight.media.picture import Picture
from resight.media.pictures import Shown, Size, read_mask
from resight.media.stills import read_rgb, read_still
from resight.media.tones import DEEP_MODES, flatten, object_pixels, to_bytes


def example_picture(example: Example, max_pixels: int, colour: bool = False) -> Picture:
    require_picture(example)
    if isinstance(example.image, str | PathLike):
        return read_still(example.image, example.time, max_pixels, colour)
    return _shown(example.image, example.time, max_pixels).picture(colour)


def example_rgb(example: Example, max_pixels: int) -> tuple[Image.Image, Size]:
    """The same in colour, and its full size."""
    require_picture(example)
    if isinstance(example.image, str | PathLike):
        return read_rgb(example.image, example.time, max_pixels)
    shown = _shown(example.image, example.time, max_pixels)
    return shown.image.convert("RGB"), shown.size


def example_mask(mask: StrPath | Pixels) -> Bools:
    """(rows, columns), full size and upright: true on the object."""
    if isinstance(mask, str | PathLike):
        return read_mask(mask)
    if isinstance(mask, np.ndarray) and mask.ndim == 2:
        return object_pixels(mask, is_lossy=False)
    return object_pixels(_upright(mask), is_lossy=getattr(mask, "format", None) == "JPEG")


def _shown(pixels: Pixels | bytes, time: float | None, max_pixels: int) -> Shown:
    if time is not None:
        raise UsageError("a picture in memory has no frames to choose from: leave out the time")
    image = _upright(pixels)
    image = Image.fromarray(to_bytes(np.asarray(image))) if image.mode in DEEP_MODES else flatten(image)
    return Shown(image.resize(reduced_size(*image.size, max_pixels), reducing_gap=2), image.size)


def _upright(pixels: Pixels | bytes) -> Image.Image:
    """The caller's picture stays as it is."""
    is_array = isinstance(pixels, np.ndarray) and pixels.dtype == np.uint8 and pixels.ndim > 1
    if is_array and np.shape(pixels)[2:] in ((), (3,), (4,)):  # type: ignore[arg-type]
        pixels = Image.fromarray(np.asarray(pixels))
    if not isinstance(pixels, Image.Image) or 0 in pixels.size:
        given = f"an array of {pixels.dtype}, shaped {pixels.shape}," if isinstance(pixels, np.ndarray) else "this"
        raise UsageError(
            f"{given} is no picture: give a path, a PIL image, or uint8 shaped (rows, columns) or (rows, columns, 3)"
        )
    check_size(*pixels.size, MAX_PHOTO_MEGAPIXELS)
    try:
        return ImageOps.exif_transpose(pixels)
    except (OSError, ValueError) as error:  # Pillow decodes a file only now.
        raise MediaError(f"the picture cannot be decoded ({cause(error)}); open it again, or give its path") from None
