"""Reading photos and masks as a viewer shows them."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile

from resight.arrays import Array, Bools
from resight.example import StrPath
from resight.media.deep_colour import deep_colour, is_known_deep, may_lack_low_bytes
from resight.media.files import naming
from resight.media.images import is_negative, open_image, page_numbers, stated_turn
from resight.media.limits import MAX_PHOTO_MEGAPIXELS, check_size, reduced_size
from resight.media.picture import THUMBNAIL_SIDE, Picture
from resight.media.tones import DEEP_MODES, flatten, object_pixels, to_bytes

Size = tuple[int, int]
SIDEWAYS = (
    Image.Transpose.ROTATE_90,
    Image.Transpose.ROTATE_270,
    Image.Transpose.TRANSPOSE,
    Image.Transpose.TRANSVERSE,
)
_LOSSY_FORMATS = ("JPEG", "MPO", "WEBP", "AVIF", "HEIF")


@dataclass(frozen=True)
class Shown:
    """A decoded picture in mode L or RGB, upright and perhaps reduced, and its full size."""

    image: Image.Image
    size: Size

    def picture(self, colour: bool = False) -> Picture:
        # Nine points for each pixel are enough for colour statistics, and cost the same at any size.
        width, height = thumbnail_size(*self.size)
        thumbnail = self.image.resize((3 * width, 3 * height), Image.Resampling.NEAREST).reduce(3)
        rgb = np.array(self.image.convert("RGB")) if colour else None
        return Picture(np.array(self.image.convert("L")), np.array(thumbnail.convert("RGB")), *self.size, rgb)


def read_picture(path: StrPath, max_pixels: int) -> Picture:
    """A photo, or the first of several pages or frames. A larger one is reduced to half to twice `max_pixels`."""
    with naming(path), open_image(path) as image:
        return show(image, page_numbers(image)[0], max_pixels).picture()


def read_mask(path: StrPath) -> Bools:
    """(rows, columns), full size and upright: true on the object."""
    with naming(path), open_image(path) as image:
        deep = _load(image)
        mask = Image.fromarray(object_pixels(image if deep is None else deep, image.format in _LOSSY_FORMATS))
        turn = stated_turn(image)
        return np.asarray(mask if turn is None else mask.transpose(turn)).view(np.uint8) > 0


def show(image: ImageFile, page: int, max_pixels: int) -> Shown:
    image.seek(page)
    width, height = image.size
    check_size(width, height, MAX_PHOTO_MEGAPIXELS)
    # JPEG decodes at a half, a quarter or an eighth of its size for much less.
    is_drafted = image.draft(None, reduced_size(width, height, max_pixels // 2 + 1))
    deep = _load(image)
    if not is_drafted:
        width, height = image.size  # Loading turns a TIFF upright.
    shown = flatten(image) if deep is None else Image.fromarray(to_bytes(deep))
    if deep is not None and is_negative(image):
        shown = ImageOps.invert(shown)  # Pillow does this only up to 8 bits.
    # Reducing by a whole factor is many times quicker than resampling.
    factor = int((2 * shown.width * shown.height / max_pixels) ** 0.5)
    shown = Image.Image.reduce(shown, factor) if factor > 1 else shown  # JPEG 2000 files override `reduce`.
    turn = stated_turn(image)
    return Shown(
        shown if turn is None else shown.transpose(turn), (height, width) if turn in SIDEWAYS else (width, height)
    )


def thumbnail_size(width: int, height: int) -> Size:
    scale = THUMBNAIL_SIDE / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def _load(image: ImageFile) -> Array | None:
    """Decode the picture. Returns its samples if they need more than Pillow's 8 bits."""
    file, page = image.fp, image.tell()
    if file and is_known_deep(image, file) and (samples := deep_colour(file)) is not None:
        return samples
    if isinstance(image, JpegImageFile):
        _load_jpeg(image)
    image.load()
    if image.mode in DEEP_MODES:
        return np.asarray(image)
    return deep_colour(file, page) if file and may_lack_low_bytes(image) else None


def _load_jpeg(image: JpegImageFile) -> None:
    """Some cameras leave out the end marker. Supply it, but refuse a picture that lacks more than that."""
    read, markers = image.load_read, [b"", b"\xff\xd9"]
    image.load_read = lambda read_bytes: read(read_bytes) or markers.pop()  # type: ignore[method-assign]
    try:
        image.load()
    finally:
        del image.load_read  # The cycle would keep the pixels in memory.
    # The decoder fills in what is missing with mid-grey.
    if len(markers) == 1 and (
        "progressive" in image.info or np.all(np.abs(np.array(image.getpixel((-1, -1))) - 128) <= 1)
    ):
        raise OSError("it is cut short")
