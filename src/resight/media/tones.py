"""Any of Pillow's modes as 8-bit grey or RGB without transparency."""

import numpy as np
from PIL import Image, ImageFilter

from resight.arrays import Array, Bytes

DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
# White is what most viewers put behind a picture, so it comes first.
_BACKDROPS = (255, 0, 128)
_VISIBLE_CONTRAST = 40
_HIDDEN_SHARE = 0.1


def flatten(image: Image.Image) -> Image.Image:
    """The picture in mode L or RGB."""
    if image.mode in DEEP_MODES:
        return Image.fromarray(to_bytes(np.asarray(image)))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        backdrop = Image.new("RGB", image.size, (_backdrop(image),) * 3)
        backdrop.paste(image, mask=image)
        return backdrop
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def to_bytes(values: Array) -> Bytes:
    """Scale deep samples by the range that they really use: scanners fill only 10, 12 or 14 of 16 bits."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, nan=0, posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    if low < 0 or high > 0xFFFF:
        white = high
    elif values.dtype.kind == "f" and high < 16:
        low, white = 0, max(high, 1)
    else:
        low, white = 0, next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if high < 2**bits)
    scaled = values.astype(np.float32)
    scaled -= low
    scaled *= 255 / ((white - low) or 1)
    return np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def _backdrop(image: Image.Image) -> int:
    """A grey level against which the rim of the RGBA picture's opaque parts stands out."""
    small = image.resize((min(image.width, 400), min(image.height, 400)), Image.Resampling.NEAREST)
    alpha = small.getchannel("A")
    half = np.max(alpha) / 2
    on_rim = (np.asarray(alpha) > half) & (np.asarray(alpha.filter(ImageFilter.MinFilter(3))) <= half)
    rim = np.asarray(small.convert("L"))[on_rim].astype(int)
    hidden = [np.count_nonzero(abs(rim - level) < _VISIBLE_CONTRAST) for level in _BACKDROPS]
    return _BACKDROPS[int(np.argmin(np.maximum(hidden, _HIDDEN_SHARE * len(rim))))]
