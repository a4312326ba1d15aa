"""The features of the papers' methods: any detector with any descriptor."""

import cv2
import numpy as np

from resight.arrays import Array, Bytes, Floats, unit
from resight.features.chog import describe_chog
from resight.features.detectors import dense_grid, harris_laplace, stable_regions
from resight.features.extraction import Features, choose_points, normalised, resize
from resight.features.hessian import detect
from resight.features.motion import moving_regions
from resight.features.patches import BINS, CELLS, describe, find_regions
from resight.features.pyramid import Pyramid, build_pyramid
from resight.features.resolution import RESOLUTIONS
from resight.method import Method
from resight.options import Detail, Kind

# A descriptor of length 1 is stored as int8, times this.
SCALE = 320
_OPPONENTS = np.array([[1, -1, 0] / np.sqrt(2), [1, 1, -2] / np.sqrt(6)], np.float32)
_CHROMA_WEIGHT = 0.5  # so that an entry of a chroma part is about as large as one of the luminance
# The first and second derivatives over wavelength in the Gaussian colour model, from RGB.
_SPECTRAL = np.array([[0.30, 0.04, -0.35], [0.34, -0.60, 0.17]], np.float32)
_COLOUR_NOISE = 4.0


class Describer:
    """It may run on many threads at once."""

    def __init__(self, method: Method, detail: Detail) -> None:
        self._method, self.detail = method, detail
        self.needs_colour = method.descriptor in ("colour", "csift")

    def features(
        self, pixels: Bytes, full_pixels: float, kind: Kind, mask: Bytes | None = None, motion: Bytes | None = None
    ) -> Features:
        """With int8 descriptors. `pixels` are RGB if it needs colour, else grey. `motion` is a Picture's."""
        if 0 < self._method.side < max(pixels.shape[:2]):
            pixels = resize(pixels, self._method.side / max(pixels.shape[:2]))
            full_pixels = pixels.shape[0] * pixels.shape[1]
        pixels, budget = RESOLUTIONS[kind, self.detail].working(pixels, full_pixels)
        if mask is not None:
            mask = np.asarray(cv2.resize(mask, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
        plane = self._plane(pixels)
        pyramid = build_pyramid(plane)
        budget = self._method.points or budget
        regions = self._regions(pyramid, plane, budget, mask)
        if motion is not None:
            regions = np.concatenate([regions, moving_regions(pyramid, plane.shape, motion, budget, mask)])
        descriptors = (describe_chog if self._method.descriptor == "chog" else describe)(pyramid, regions)
        if self._method.descriptor not in ("rootsift", "chog"):
            descriptors = unit(descriptors**2)
        if self._method.descriptor == "colour":
            chromas = [_chroma_sift(chroma, regions) for chroma in np.moveaxis(pixels @ _OPPONENTS.T, 2, 0)]
            descriptors = np.hstack([descriptors, *chromas])
        return Features(normalised(regions, plane), as_int8(descriptors))

    def _plane(self, pixels: Bytes) -> Bytes:
        if self._method.descriptor == "csift":
            return colour_invariant(pixels)
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8) if self.needs_colour else pixels

    def _regions(self, pyramid: Pyramid, plane: Bytes, budget: int, mask: Bytes | None) -> Floats:
        if not len(pyramid.octaves):  # The picture is only a few pixels high or wide.
            return np.empty((0, 6), np.float32)
        match self._method.detector:
            case "hessian":
                return find_regions(pyramid, choose_points(detect(pyramid), budget, mask))
            case "harris":
                return harris_laplace(pyramid, budget, mask)
            case "mser":
                return stable_regions(pyramid, plane, budget, mask)
            case "harris+mser":
                stable = stable_regions(pyramid, plane, budget // 2, mask)
                return np.concatenate([stable, harris_laplace(pyramid, budget - len(stable), mask)])
            case "dense":
                return dense_grid(plane.shape, budget, mask)


def as_int8(descriptors: Floats) -> Array:
    return np.asarray(np.minimum(np.rint(SCALE * descriptors), 127), np.int8)


def colour_invariant(rgb: Bytes) -> Bytes:
    """CSIFT's picture, H = E_λ / E_λλ, which shading and highlights leave alone.

    H has a pole, so this is 2H / (1 + H²), and it fades out where there is too little colour to tell.
    """
    first, second = np.moveaxis(rgb @ _SPECTRAL.T, 2, 0)
    return np.asarray(np.rint(127.5 + 255 * first * second / (first**2 + second**2 + _COLOUR_NOISE**2)), np.uint8)


def _chroma_sift(chroma: Array, regions: Floats) -> Floats:
    """(regions, 32): two cells by two, since chroma is coarser than luminance."""
    cells = (describe(build_pyramid(chroma), regions) ** 2).reshape(-1, 2, CELLS // 2, 2, CELLS // 2, BINS)
    return _CHROMA_WEIGHT * unit(cells.sum(axis=(2, 4)).reshape(-1, 4 * BINS))
