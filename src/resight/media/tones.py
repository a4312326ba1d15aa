"""What stored samples mean: bit depth, transparency, and which pixels of a mask are the object."""

import numpy as np
from PIL import Image, ImageFilter

from resight.arrays import Array, Bools, Bytes
from resight.errors import MediaError

DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
# So many samples may lie above a scan's range: hot pixels, and a lossy codec's overshoot.
HOT_SHARE = 0.001
# White is what most viewers put behind a picture, so it comes first.
_BACKDROPS = (255, 0, 128)
_VISIBLE_CONTRAST = 40
_HIDDEN_SHARE = 0.1
_MOST_LABELS = 8
_RIM_SHARE = 0.02


def flatten(image: Image.Image) -> Image.Image:
    """An 8-bit picture of any mode as L or RGB, without transparency."""
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        if _alpha_varies(image):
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
        whites = (2**bits - 1 for bits in (8, 10, 12, 14, 16))
        low, white = 0, next(top for top in whites if np.count_nonzero(values > top) <= HOT_SHARE * values.size)
    scaled = values.astype(np.float32)
    scaled -= low
    scaled *= 255 / ((white - low) or 1)
    return np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def object_pixels(mask: Image.Image | Array, is_lossy: bool) -> Bools:
    """Where a mask is non-zero, leaving out soft edges and the ringing of lossy formats."""
    if isinstance(mask, Image.Image):
        mask = np.asarray(_levels(mask))
    values = np.nan_to_num(mask if mask.ndim == 2 else np.maximum.reduce(np.moveaxis(mask, 2, 0).copy()))
    background, top = max(float(values.min()), 0.0), float(values.max())
    if background >= top:
        if mask.ndim == 3 and np.ptp(mask, axis=(0, 1)).any():
            raise MediaError("the mask has colours and no black, so any may be the object; paint it white on black")
        return values > 0
    if not np.any((values > background) & (values < top)):
        return values > background
    span = top - background
    is_two_tone = np.count_nonzero(values > top - span / 4) > 0.6 * np.count_nonzero(values > background + span / 4)
    # A few exact levels are labels, and all of them count.
    if is_two_tone and (is_lossy or len(np.unique(values)) > _MOST_LABELS):
        return values > background + span / 2
    return values > background + (span / 8 if is_lossy else 0)


def _levels(mask: Image.Image) -> Image.Image:
    """A mask's alpha where that says something, else its grey levels or colours."""
    if mask.has_transparency_data and _alpha_varies(colours := mask.convert("RGBA")):
        levels = np.asarray(alpha := colours.getchannel("A"))
        # A rim that cropping or resizing left is no background.
        if np.count_nonzero(levels < levels.max()) > _RIM_SHARE * levels.size:
            return alpha
    return mask if mask.mode in DEEP_MODES else mask.convert("L" if mask.mode in ("1", "L") else "RGB")


def _alpha_varies(image: Image.Image) -> bool:
    """An even alpha says nothing. Some programs leave it at zero, and viewers show the colours all the same."""
    lowest, highest = image.getchannel("A").getextrema()
    return lowest != highest


def _backdrop(image: Image.Image) -> int:
    """A grey level against which the rim of the RGBA picture's opaque parts stands out."""
    small = image.resize((min(image.width, 400), min(image.height, 400)), Image.Resampling.NEAREST)
    alpha = small.getchannel("A")
    half = np.asarray(alpha).max() / 2
    on_rim = (np.asarray(alpha) > half) & (np.asarray(alpha.filter(ImageFilter.MinFilter(3))) <= half)
    rim = np.asarray(small.convert("L"))[on_rim].astype(int)
    hidden = [np.count_nonzero(abs(rim - level) < _VISIBLE_CONTRAST) for level in _BACKDROPS]
    return _BACKDROPS[int(np.argmin(np.maximum(hidden, _HIDDEN_SHARE * len(rim))))]
