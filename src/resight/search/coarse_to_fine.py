"""Coarse-to-fine search (the thesis' 5.3): whole shots make the shortlist, and its pictures' regions reorder it.

A picture is cut into superpixels, which Ward's rule joins into a tree of ever larger regions. Then

    words(region) = the weight of the matches in it / sqrt(the number of its features + a few)
    merit         = the highest words(region) * colours(region), of the regions that are best by words

where `colours` is the Bhattacharyya coefficient of the HSV histograms of the region and of the example's object.
"""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from skimage.segmentation import slic
from sklearn.cluster import ward_tree

from resight.arrays import Array, Bools, Bytes, Floats
from resight.errors import MediaError
from resight.features.colour import histogram, likeness, pack_colours
from resight.media.picture import THUMBNAIL_SIDE
from resight.media.stills import read_still

_SUPERPIXELS = 40
_FEW = 30  # so that one lucky match in a tiny region does not win
_COLOUR_CHECKS = 3


class Segmentation(NamedTuple):
    thumbnail: Bytes
    labels: Array  # the superpixel of each of its pixels
    members: Bools  # (regions, superpixels); the last region is the whole picture


def segment(thumbnail: Bytes) -> Segmentation:
    labels = slic(thumbnail, _SUPERPIXELS, start_label=0).astype(np.uint8)
    count, flat = int(labels.max()) + 1, labels.ravel()
    members = list(np.eye(count, dtype=bool))
    if count > 1:
        colours = np.column_stack([np.bincount(flat, channel) for channel in thumbnail.reshape(-1, 3).T])
        here, beside = (np.append(labels[own], labels[:, own]) for own in (slice(-1), slice(1, None)))
        touching = coo_array((np.ones(len(here)), (here, beside)), (count, count))
        for first, second in ward_tree(colours / np.bincount(flat)[:, None], connectivity=touching)[0]:
            members.append(members[first] | members[second])
    return Segmentation(thumbnail, labels, np.array(members))


def segmentation_of(path: Path, time: float | None) -> Segmentation | None:
    """None if the file cannot be read now."""
    try:
        return _read(path, time, path.stat().st_mtime_ns)
    except MediaError, OSError:
        return None


@lru_cache(1024)
def _read(path: Path, time: float | None, _modified: int) -> Segmentation:
    return segment(read_still(path, time, 2 * THUMBNAIL_SIDE**2).thumbnail)


def region_merit(parts: Segmentation, places: Floats, weights: Floats, colours: Bytes | None) -> float:
    """For a frame's features, whose weights are 0 unless they match. A packet has no `colours` to check."""
    size = np.array(parts.labels.shape[::-1])
    columns, rows = np.minimum(places * size.max(), size - 1).astype(int).T
    inside = parts.members[:, parts.labels[rows, columns]]
    by_words = inside @ weights / np.sqrt(inside.sum(axis=1) + _FEW)
    if colours is None:
        return float(by_words.max())
    best = np.argsort(-by_words, kind="stable")[:_COLOUR_CHECKS]
    own = [pack_colours([histogram(parts.thumbnail, parts.members[region][parts.labels])]) for region in best]
    return float((by_words[best] * likeness(np.array(own), colours)).max())
