"""CHoG, the compressed histogram of gradients (Chandrasekhar et al.), in 9 bytes.

A patch has 9 overlapping cells, one in the middle and a ring of 8. Each has a histogram of (dx, dy) over 5 bins: no
gradient, and one either way along each axis. Type coding rounds it to the nearest (k_1 ... k_5) / 6 with Σ k_i = 6.
There are 210 such types, so a cell takes one byte. It is read back as p_i = (k_i + 1/2) / (6 + 5/2).

A descriptor holds √(p / 9), so that Euclidean distance, which the vocabularies use, is the Hellinger distance.
"""

from itertools import product

import cv2
import numpy as np

from resight.arrays import Array, Bytes, Floats
from resight.features.pyramid import FIRST_BLUR, LEVELS, STEPS, Pyramid

CELLS, BINS, TOTAL = 9, 5, 6
# Zeros follow the 45 values, since a signature needs 64.
DIMENSIONS = 64
TYPES = np.array([counts for counts in product(range(TOTAL + 1), repeat=BINS) if sum(counts) == TOTAL], np.float32)
_ROOTS = np.sqrt((TYPES + 0.5) / (TOTAL + BINS / 2) / CELLS)

_SIDE, _CHUNK = 18, 1024
# In sigmas of the keypoint.
_RADIUS, _BLUR, _RING, _CELL_SPREAD = 7.5, 0.8, 4.4, 1.5
# In the patch's root mean square gradient.
_BIN_CENTRES = np.array([(0, 0), (1, 0), (0, 0.8), (-1, 0), (0, -0.8)], np.float32)
_BIN_SPREAD = 0.25

_GRID = np.array(np.meshgrid(*[np.linspace(-_RADIUS, _RADIUS, _SIDE, dtype=np.float32)] * 2))


def _cell_weights() -> Floats:
    """(inner points, CELLS). Each cell's add up to 1."""
    centres = np.append(0, _RING * np.exp(2j * np.pi * np.arange(CELLS - 1) / (CELLS - 1)))
    across, down = _GRID[:, 1:-1, 1:-1].reshape(2, -1, 1)
    weights = np.exp(-(np.abs(across + 1j * down - centres) ** 2) / (2 * _CELL_SPREAD**2))
    return np.asarray(weights / weights.sum(axis=0), np.float32)


_CELL_WEIGHTS = _cell_weights()


def describe_chog(pyramid: Pyramid, regions: Floats) -> Floats:
    """(regions, DIMENSIONS) of length 1."""
    sigmas = np.sqrt(np.abs(regions[:, 2] * regions[:, 5] - regions[:, 3] * regions[:, 4]))
    levels = np.maximum(np.rint(STEPS * np.log2(_BLUR * sigmas / FIRST_BLUR)), 0).astype(int)
    codes = np.empty((len(regions), CELLS), np.uint8)
    for level in np.unique(levels).tolist():
        octave, own = min(level // STEPS, len(pyramid.octaves) - 1), np.flatnonzero(levels == level)
        image = pyramid.octave(octave)[min(level - octave * STEPS, LEVELS - 1)]
        for some in np.array_split(own, len(own) // _CHUNK + 1):
            codes[some] = nearest_types(gradient_histograms(_patches(image, regions[some] / 2**octave)))
    return decode_chog(codes)


def gradient_histograms(patches: Floats) -> Floats:
    """(n, CELLS, BINS), each adding up to 1. A gradient is shared among the bins by a Gaussian of its distances."""
    differences = [patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2], patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]]
    gradients = np.stack(differences, axis=1).reshape(len(patches), 2, -1)
    gradients /= np.sqrt(2 * (gradients**2).mean(axis=(1, 2), keepdims=True)) + 1e-3
    closeness = (_BIN_CENTRES @ gradients - (_BIN_CENTRES**2).sum(axis=1, keepdims=True) / 2) / _BIN_SPREAD**2
    shares = np.exp(closeness - closeness.max(axis=1, keepdims=True))
    return np.asarray((shares / shares.sum(axis=1, keepdims=True)) @ _CELL_WEIGHTS, np.float32).swapaxes(1, 2)


def nearest_types(histograms: Floats) -> Bytes:
    return _nearest(histograms, TYPES / TOTAL)


def encode_chog(descriptors: Array) -> Bytes:
    """(n, CELLS) for descriptors at any scale. Nothing is lost."""
    cells = descriptors[:, : CELLS * BINS].reshape(-1, CELLS, BINS).astype(np.float32)
    return _nearest(cells / np.linalg.norm(cells, axis=2, keepdims=True), CELLS**0.5 * _ROOTS)


def decode_chog(codes: Bytes) -> Floats:
    return np.pad(_ROOTS[codes].reshape(-1, CELLS * BINS), ((0, 0), (0, DIMENSIONS - CELLS * BINS)))


def _nearest(cells: Floats, table: Array) -> Bytes:
    scores = cells.reshape(-1, BINS) @ table.T - (table**2).sum(axis=1) / 2
    return np.asarray(scores.argmax(axis=1), np.uint8).reshape(cells.shape[:-1])


def _patches(image: Floats, regions: Floats) -> Floats:
    places = regions[:, 2:].reshape(-1, 2, 2) @ _GRID.reshape(2, -1) + regions[:, :2, None]
    sampled = cv2.remap(image, places[:, 0], places[:, 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(sampled, np.float32).reshape(-1, _SIDE, _SIDE)
