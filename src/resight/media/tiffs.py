"""TIFFs that Pillow refuses or garbles: floating-point colour, deep grey with alpha, deep channels stored apart."""

import io
import logging
from typing import IO

import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import Base as Tag

from resight.media.limits import MAX_PHOTO_MEGAPIXELS, check_size
from resight.media.tones import to_bytes

_CHANNELS = {tifffile.PHOTOMETRIC.MINISBLACK: 1, tifffile.PHOTOMETRIC.RGB: 3}
_MOST_SAMPLES = 5

# A damaged file is reported once, by us.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def plain_copy(file: IO[bytes]) -> IO[bytes] | None:
    """The same picture as an 8-bit TIFF in memory. None if it has several pages, or is of another sort."""
    file.seek(0)
    try:
        with tifffile.TiffFile(file) as tiff:
            page, *others = (page.aspage() for page in tiff.pages if not page.aspage().is_reduced)
            if others or page.photometric not in _CHANNELS or page.samplesperpixel * page.imagedepth > _MOST_SAMPLES:
                return None
            check_size(page.imagewidth, page.imagelength, MAX_PHOTO_MEGAPIXELS)
            # Channels lie on the first axis if they are stored apart, else on the last.
            samples = np.concatenate(page.asarray(squeeze=False)[:, 0], axis=2)
            tags = {tag: page.tags.valueof(tag) for tag in (Tag.Orientation, Tag.DateTime) if tag in page.tags}
    except tifffile.TiffFileError, ValueError, NotImplementedError:
        return None
    channels = _CHANNELS[tifffile.PHOTOMETRIC(page.photometric)]
    image = Image.fromarray(to_bytes(samples[..., 0] if channels == 1 else samples[..., :channels]))
    if any(page.extrasamples[:1]):
        image.putalpha(Image.fromarray(to_bytes(samples[..., channels])))
    copy = io.BytesIO()
    image.save(copy, "TIFF", tiffinfo=tags)
    return copy
