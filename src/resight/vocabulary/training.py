"""Making a vocabulary from pictures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from resight.arrays import Array, Bytes, Floats
from resight.cores import every_core
from resight.errors import InputError, MediaError, UsageError
from resight.features.extraction import extract, resize
from resight.media.pictures import read_picture
from resight.vocabulary.clustering import grow_tree
from resight.vocabulary.projection import learn_projection
from resight.vocabulary.tree import Vocabulary
from resight.vocabulary.warps import corresponding, lettered, random_view

MIN_WORDS, MAX_WORDS = 2**6, 2**16
MAX_PICTURES = 1000  # a seeded sample of a larger folder, which bounds the time and the memory
_PIXELS = 400_000
_POINTS = 1500
_VIEWS = 2
_LETTERED_SHARE = 0.12
_MIN_FEATURES_PER_WORD = 4


def train_vocabulary(paths: Sequence[Path], *, words: int = MAX_WORDS, seed: int = 0) -> Vocabulary:
    """The same pictures and seed give the same vocabulary. Files that are not readable photos are passed over."""
    if not MIN_WORDS <= words <= MAX_WORDS or words.bit_count() != 1:
        raise UsageError(f"a vocabulary cannot have {words} words: give a power of two from {MIN_WORDS} to {MAX_WORDS}")
    rng = np.random.default_rng(seed)
    ordered = sorted(paths)
    chosen = [ordered[number] for number in rng.permutation(len(paths))[:MAX_PICTURES]]
    with every_core() as pool:
        samples = [sample for sample in pool.map(_sample_file, chosen, rng.spawn(len(chosen))) if sample]
    found = sum(len(descriptors) for descriptors, _ in samples)
    if found < _MIN_FEATURES_PER_WORD * words:
        raise InputError(
            f"{len(samples)} readable photos gave {found:,} features, too few for {words:,} words, which need "
            f"{_MIN_FEATURES_PER_WORD * words:,}: give more photos or ask for fewer words"
        )
    some_descriptors = np.concatenate([descriptors[::8] for descriptors, _ in samples])
    projection = learn_projection(some_descriptors, np.concatenate([differences for _, differences in samples]), rng)
    vectors = np.concatenate([projection.apply(descriptors) for descriptors, _ in samples])
    branching = _branching(words)
    return Vocabulary(projection, branching, grow_tree(vectors, branching, rng))


def _branching(words: int) -> Array:
    """Three levels, as even as powers of two can be."""
    bits = words.bit_length() - 1
    return np.array([2 ** ((bits + 2 - level) // 3) for level in range(3)], np.int64)


def _sample_file(path: Path, rng: np.random.Generator) -> tuple[Floats, Floats] | None:
    try:
        return _sample_picture(read_picture(path, _PIXELS).grey, rng)
    except MediaError:
        return None


def _sample_picture(grey: Bytes, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The descriptors of a picture and of its views, and the differences between those of the same point."""
    grey = resize(grey, min(2.5, np.sqrt(_PIXELS / grey.size)))
    if rng.random() < _LETTERED_SHARE:
        grey = lettered(grey, rng)
    original = extract(grey, _POINTS)
    descriptors, differences = [original.descriptors], []
    for _ in range(_VIEWS):
        view, matrix = random_view(grey, rng)
        features = extract(view, _POINTS)
        here, there = corresponding(original, features, matrix)
        descriptors.append(features.descriptors)
        differences.append(original.descriptors[here] - features.descriptors[there])
    return np.concatenate(descriptors), np.concatenate(differences)
