"""The features that both peers search with: COLMAP's RootSIFT at its defaults. Also OpenCV's SIFT."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
import pycolmap
from numpy.typing import NDArray

from benchmarks.places import DATA, cached
from benchmarks.suite import Example

FRAMES_A_SECOND = 2
TRAINING_PHOTOS = 500
DIMENSIONS = 128

Grey = NDArray[np.uint8]


@dataclass(frozen=True)
class Features:
    # (n, 4): x, y, scale, orientation.
    keypoints: NDArray[np.float32]
    # (n, 128)
    descriptors: NDArray[np.uint8]


def describe_file(path: Path) -> list[Features]:
    """The features of a photo, or of each sampled frame of a clip. Blank frames are left out."""
    return [features for features in map(_describe, _frames(path)) if len(features.keypoints)]


def describe_example(folder: Path, example: Example) -> Features:
    """The features of the object. Only its box is looked at, which saves the peers time."""
    grey = _read_grey(folder / example["image"])
    if "box" in example:
        left, top, right, bottom = map(round, example["box"])
        return _describe(grey[top:bottom, left:right])
    if "mask" in example:
        mask = _read_grey(folder / example["mask"])
        left, top, width, height = cv2.boundingRect(mask)
        features = _describe(grey[top : top + height, left : left + width])
        columns, rows = features.keypoints[:, :2].astype(int).T
        inside = mask[top + rows, left + columns] > 0
        return Features(features.keypoints[inside], features.descriptors[inside])
    return _describe(grey)


def count_opencv_features(path: Path) -> int:
    """Extract OpenCV's SIFT at its defaults, and nothing more."""
    sift = cv2.SIFT.create()
    return sum(len(sift.detectAndCompute(grey, None)[0]) for grey in _frames(path))


def training_descriptors() -> NDArray[np.float32]:
    def extract(target: Path) -> None:
        photos = random.Random(0).sample(sorted((DATA / "train").glob("*.jpg")), TRAINING_PHOTOS)
        np.save(target, np.vstack([_describe(_read_grey(photo)).descriptors for photo in photos]))

    return np.asarray(np.load(cached("training-sift.npy", extract)), np.float32)


@cache
def _extractor() -> pycolmap.FeatureExtractor:
    options = pycolmap.FeatureExtractionOptions()
    options.num_threads = 1
    return pycolmap.FeatureExtractor.create(options, pycolmap.Device.cpu)


def _describe(grey: Grey) -> Features:
    keypoints, descriptors = _extractor().extract_from_uint8_array(np.ascontiguousarray(grey))
    return Features(pycolmap.keypoints_to_matrix(keypoints), np.array(descriptors.data))


def _read_grey(path: Path) -> Grey:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), np.uint8)


def _frames(path: Path) -> Iterator[Grey]:
    if path.suffix == ".jpg":
        yield _read_grey(path)
        return
    with av.open(path) as video:
        # Each period gives its middle frame.
        last = -1
        for frame in video.decode(video=0):
            period = math.floor(frame.time * FRAMES_A_SECOND - 0.5)
            if period > last:
                last = period
                yield np.asarray(frame.to_ndarray(format="gray"), np.uint8)
