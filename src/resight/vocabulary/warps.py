"""Synthetic second views of a picture, and the features that two views have in common."""

from string import ascii_lowercase, ascii_uppercase, digits

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from resight.arrays import Array, Bytes, Doubles
from resight.features.extraction import Features, resize


def random_view(grey: Bytes, rng: np.random.Generator) -> tuple[Bytes, Doubles]:
    """The picture from aside, from further away, in other light and compressed.

    The (2, 3) matrix takes the picture's coordinates to the view's, both as in `Features`.
    """
    tilt, direction, turn = rng.uniform(1, 1.8), rng.uniform(0, 180), rng.uniform(-30, 30)
    linear = _rotation(turn - direction) @ np.diag([1, 1 / tilt]) @ _rotation(direction)
    centre = np.array(grey.shape[::-1]) / 2
    matrix = np.column_stack([linear, centre - linear @ centre])
    view = cv2.warpAffine(grey, matrix, grey.shape[::-1], borderMode=cv2.BORDER_REFLECT)
    distance = rng.uniform(1, 2.2)
    small = resize(np.asarray(view, np.uint8), 1 / distance)
    # Uneven light, since real views differ in more than a global curve.
    light = cv2.resize(rng.normal(0, 1, (2, 12, 12)).T.copy(), small.shape[::-1], interpolation=cv2.INTER_CUBIC)
    lit = 255 * (small / 255) ** np.exp(0.25 * light[..., 0]) * np.exp(0.12 * light[..., 1])
    noisy = np.clip(lit + rng.normal(0, rng.uniform(0, 4), lit.shape), 0, 255).astype(np.uint8)
    _, compressed = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])
    matrix[:, 2] /= max(grey.shape)
    return resize(np.asarray(cv2.imdecode(compressed, cv2.IMREAD_GRAYSCALE), np.uint8), np.sqrt(distance)), matrix


def lettered(grey: Bytes, rng: np.random.Generator) -> Bytes:
    """The picture, faded, under lines of random letters.

    Photos hold little print. A vocabulary that has not seen it takes every letter for a rare and telling feature.
    """
    page = Image.fromarray(grey // 4 + np.uint8(rng.integers(190)))
    top, ink = 0, 255 * int(np.asarray(page).mean() < 128)
    while top < page.height:
        size = int(np.exp(rng.uniform(np.log(16), np.log(130))))
        letters = list(ascii_uppercase + digits if rng.random() < 0.5 else ascii_lowercase) + [" "] * 5
        line, weight = "".join(rng.choice(letters, 3 * page.width // size)), int(size * rng.uniform(0, 0.06))
        ImageDraw.Draw(page).text((0, top), line, ink, ImageFont.load_default(size), stroke_width=weight)
        top += int(size * rng.uniform(1.1, 2))
    return np.asarray(page)


def _rotation(degrees: float) -> Doubles:
    return np.asarray(cv2.getRotationMatrix2D((0, 0), degrees, 1), np.float64)[:, :2]


def corresponding(first: Features, second: Features, matrix: Doubles) -> tuple[Array, Array]:
    """The numbers of the features that the matrix takes onto each other, in place, size and direction."""
    if len(first.regions) == 0 or len(second.regions) == 0:
        return np.empty(0, int), np.empty(0, int)
    places = (first.regions[:, :2] @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)
    shapes = matrix[:, :2] @ first.regions[:, 2:].reshape(-1, 2, 2)
    targets = second.regions[:, :2]
    nearest = ((targets**2).sum(axis=1) / 2 - places @ targets.T).argmin(axis=1)
    to_patch = np.linalg.inv(second.regions[nearest, 2:].reshape(-1, 2, 2))
    offset = np.linalg.norm(to_patch @ (places - targets[nearest])[..., None], axis=(1, 2))
    distortion = np.linalg.norm(to_patch @ shapes - np.eye(2), axis=(1, 2))
    agree = np.flatnonzero((offset < 1) & (distortion < 0.7))
    return agree, nearest[agree]
