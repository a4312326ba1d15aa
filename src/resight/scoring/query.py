"""A view's features, made ready to be looked up."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resight.arrays import Array, Bytes, Floats, Ints
from resight.intrinsics import dot_rows
from resight.kernels import kernel
from resight.scoring.tags import tag_pose
from resight.vocabulary.projection import SIGNS, WIDTH
from resight.vocabulary.tree import Vocabulary

WORDS, BEAM = 16, 6
_CROWD = 6  # how many of its nearest words tell how crowded a feature's neighbourhood is
_REPEAT_FROM, _REPEAT_AT = 0.7, 0.9  # the cosines between which two features turn into repeats of each other


class Probes(NamedTuple):
    """All that a scan needs of n features with k words each. A probe is numbered feature * k + rank."""

    words: Ints  # (n, k)
    variants: Bytes  # (n, k)
    signatures: Array  # (n, k, 2) uint64; the top byte is ignored
    weights: Floats  # (n, k)
    poses: Floats  # (n, 2) as in `tags`


@dataclass(frozen=True)
class Query:
    probes: Probes
    forms: Array  # (n * 4, WIDTH) int8: each vector in its four variants
    # (n,) How alike unrelated features get by chance: plain edges and blobs have close neighbours in any picture.
    chance: Floats
    # (n,) 1 for a feature that the view has only once. A few alike share that 1, and a pattern of many gets less.
    uniqueness: Floats
    word_centres: Array
    # The probes of each word as a chain that ends in -1.
    first_probe: Ints  # (words,)
    next_probe: Ints  # (n * k,)

    @classmethod
    def prepare(cls, vocabulary: Vocabulary, regions: Floats, vectors: Array) -> Query:
        words, variants, signatures, closeness = vocabulary.assign(vectors, WORDS, BEAM)
        forms = (vectors[:, None] * SIGNS).reshape(-1, WIDTH)
        chains = _chain(words.ravel(), vocabulary.word_count)
        repeats = _count_repeats(regions, forms, words, variants, *chains)
        uniqueness: Array = 1 / (1 + repeats + repeats**2 / 5)
        # A signature says less in a word that is further from the feature.
        weights: Array = np.exp(5 * (closeness - closeness[:, :1])) * uniqueness[:, None] ** 0.75
        probes = Probes(words, variants, signatures, weights, tag_pose(regions[:, 2:]))
        return cls(probes, forms, closeness[:, :_CROWD].mean(axis=1), uniqueness, vocabulary.word_centres, *chains)


@kernel
def _chain(words: Ints, word_count: int) -> tuple[Ints, Ints]:
    first, following = np.full(word_count, -1, np.int32), np.empty(len(words), np.int32)
    for probe in range(len(words)):
        following[probe], first[words[probe]] = first[words[probe]], probe
    return first, following


@kernel
def _count_repeats(
    regions: Floats, forms: Array, words: Ints, variants: Bytes, first_probe: Ints, next_probe: Ints
) -> Floats:
    """For each feature, a soft count of the features more than three sigmas away that look the same."""
    repeats = np.zeros(len(regions), np.float32)
    ranks = np.uint32(words.shape[1])
    for feature in range(len(regions)):
        near = 9 * (regions[feature, 2] * regions[feature, 5] - regions[feature, 3] * regions[feature, 4])
        squared_length = dot_rows(forms, 4 * feature, forms, 4 * feature) + 1.0
        probe = first_probe[words[feature, 0]]
        while probe >= 0:
            other, rank = np.uint32(probe) // ranks, np.uint32(probe) % ranks
            distance = (regions[other, 0] - regions[feature, 0]) ** 2 + (regions[other, 1] - regions[feature, 1]) ** 2
            if variants[other, rank] == variants[feature, 0] and distance > near:
                cosine = dot_rows(forms, 4 * feature, forms, 4 * other) / squared_length
                repeats[feature] += min(max((cosine - _REPEAT_FROM) / (_REPEAT_AT - _REPEAT_FROM), 0), 1)
            probe = next_probe[probe]
    return repeats
