"""The four variants of a picture: as it is, mirrored, with inverted contrast, and both.

A variant is two bits, so that XOR composes them. Each variant has the same keypoints, and only permutes the
entries of their descriptors. One vocabulary and one scan therefore serve all four.
"""

import numpy as np

from resight.arrays import Array
from resight.features.patches import BINS, CELLS, DIMENSIONS

MIRRORED, INVERTED = 1, 2
VARIANTS = 4
# [variant, part]: in the basis of `parity_bases`, a variant only changes the signs of whole parts.
PART_SIGNS = np.array(
    [[(-1) ** (variant & part).bit_count() for part in range(VARIANTS)] for variant in range(VARIANTS)]
)


def permutation(variant: int) -> Array:
    """descriptor[permutation(variant)] is the same keypoint's descriptor in that variant of the picture."""
    order = np.arange(DIMENSIONS).reshape(CELLS, CELLS, BINS)
    if variant & MIRRORED:  # the patch is flipped about its dominant gradient
        order = order[::-1, :, -np.arange(BINS)]
    if variant & INVERTED:  # all gradients turn round, and so does the patch
        order = order[::-1, ::-1]
    return order.ravel()


def orbits() -> Array:
    """(32, 4): the entries of a descriptor that the variants exchange with each other."""
    entries = np.stack([permutation(variant) for variant in range(VARIANTS)], axis=1)
    return np.asarray(entries[entries.min(axis=1) == entries[:, 0]])


def parity_bases() -> Array:
    """(4, 128, 32): an orthonormal basis for each of the four parts."""
    return np.asarray(np.einsum("vp,ovd->pdo", PART_SIGNS, np.eye(DIMENSIONS)[orbits()]) / 2)
