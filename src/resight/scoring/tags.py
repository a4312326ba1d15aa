"""The top byte of a stored signature, which lets the scan tell matches that agree in pose from those that do not.

bits 0-1  the variant that was quantised
bits 2-4  the angle, in eighths of a turn
bits 5-7  the scale, in SCALE_STEP octaves, modulo 8
"""

import numpy as np

from resight.arrays import Array, Bytes, Floats
from resight.features.packing import pose

SCALE_STEP = 0.7


def tag_pose(shapes: Floats) -> Floats:
    """(n, 2): angle and scale in the units of a tag, not yet rounded."""
    log_scale, turns = pose(shapes)
    return np.column_stack([8 * turns, log_scale / SCALE_STEP]) % np.float32(8)


def add_tags(signatures: Array, variants: Bytes, regions: Floats) -> Array:
    angle, scale = np.rint(tag_pose(regions[:, 2:])).astype(np.uint64).T % 8
    tagged = signatures.copy()
    tagged[:, 1] |= (variants | angle << 2 | scale << 5) << 56
    return tagged


def tag_variants(signatures: Array) -> Bytes:
    return np.asarray(signatures[:, 1] >> 56 & 3, np.uint8)
