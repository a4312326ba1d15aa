"""Colour of more than 8 bits. Where Pillow's one byte for each sample will not do, OpenCV decodes it."""

import re
from typing import IO

import numpy as np
from PIL.ImageFile import ImageFile

from resight.arrays import Array
from resight.media.images import has_channels_apart
from resight.media.tones import HOT_SHARE

# The bits of a sample less one, in a JP2 file's header or in a bare stream's.
_JPEG_2000_DEPTH = re.compile(rb"(?:\A\xff\x4f\xff\x51.{38}|ihdr.{10})(.)", re.DOTALL)


def is_known_deep(image: ImageFile, file: IO[bytes]) -> bool:
    """Before loading. Pillow turns a deep JPEG 2000's white into black, and decodes a deep PPM in slow Python."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format != "JPEG2000":
        return image.format == "PPM" and image.tile[0].codec_name == "ppm"
    file.seek(0)
    depth = _JPEG_2000_DEPTH.search(file.read(4096))
    return depth is not None and ord(depth[1]) & 0x7F >= 8


def may_lack_low_bytes(image: ImageFile) -> bool:
    """After loading. The high byte of 16-bit colour is nearly empty if a scanner filled only 10 to 14 bits."""
    if image.format not in ("PNG", "TIFF") or image.mode not in ("RGB", "RGBA"):
        return False
    if has_channels_apart(image):  # OpenCV would garble it.
        return False
    colours, alpha = np.split(np.reshape(image.histogram(), (-1, 256)), [3])
    return bool(colours[:, 64:].sum() <= HOT_SHARE * colours.sum() and np.count_nonzero(alpha) <= 1)


def deep_colour(file: IO[bytes], page: int = 0) -> Array | None:
    """(rows, columns, 3) RGB, or None if 8 bits hold it or it cannot be decoded. Only a TIFF comes upright."""
    import cv2  # Few files need it, and each decoder's start would pay for it.

    file.seek(0)
    stored = np.frombuffer(file.read(), np.uint8)
    # It would print a line for each tag that it does not know.
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        _, pages = cv2.imdecodemulti(stored, cv2.IMREAD_UNCHANGED, range=(page, page + 1))
    except cv2.error:
        return None
    finally:
        cv2.utils.logging.setLogLevel(level)
    if not pages or pages[0].itemsize == 1 or pages[0].ndim != 3:
        return None
    return pages[0][..., 2::-1]
