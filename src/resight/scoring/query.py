"""A view's features, made ready to be looked up."""

from dataclasses import dataclass

import numpy as np

from resight.arrays import Array, Bytes, Floats, Ints
from resight.kernels import dot_rows, kernel
from resight.scoring.tags import tag_pose
from resight.vocabulary.projection import SIGNS, WIDTH
from resight.vocabulary.tree import Assignment, Vocabulary

REPEAT_COSINES = (0.7, 0.9)  # from where to where two features turn into repeats of each other
_CROWD = 6  # how many of its nearest words tell how crowded a feature's neighbourhood is


@dataclass(frozen=True)
class Query:
    """n features with k words each. A probe is one feature with one of its words, numbered feature * k + rank."""

    poses: Floats  # (n, 2) as in `tags`
    forms: Array  # (n * 4, WIDTH) int8: each vector in its four variants
    probes: Assignment
    # (n,) How alike unrelated features get by chance: plain edges and blobs have close neighbours in any picture.
    chance: Floats
    # (n,) 1 for a feature that the view has only once, and 1/m for one of m alike, as in a fence or along an edge.
    uniqueness: Floats
    word_centres: Array
    # The probes of each word as a chain that ends in -1.
    first_probe: Ints  # (words,)
    next_probe: Ints  # (n * k,)

    @classmethod
    def prepare(cls, vocabulary: Vocabulary, regions: Floats, vectors: Array, words: int, beam: int) -> "Query":
        probes = vocabulary.assign(vectors, words, beam)
        forms = (vectors[:, None] * SIGNS).reshape(-1, WIDTH)
        chains = _chain(probes.words.ravel(), vocabulary.word_count)
        chance = probes.closeness[:, :_CROWD].mean(axis=1)
        repeats = _count_repeats(regions, forms, probes.words, probes.variants, *chains, *REPEAT_COSINES)
        return cls(tag_pose(regions), forms, probes, chance, 1 / (1 + repeats), vocabulary.word_centres, *chains)


@kernel
def _chain(words: Ints, word_count: int) -> tuple[Ints, Ints]:
    first, following = np.full(word_count, -1, np.int32), np.empty(len(words), np.int32)
    for probe in range(len(words)):
        following[probe], first[words[probe]] = first[words[probe]], probe
    return first, following


@kernel
def _count_repeats(
    regions: Floats, forms: Array, words: Ints, variants: Bytes, first_probe: Ints, next_probe: Ints, low: float, high: float
) -> Floats:
    """For each feature, a soft count of the features elsewhere in the view that look the same."""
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
                repeats[feature] += min(max((cosine - low) / (high - low), 0), 1)
            probe = next_probe[probe]
    return repeats
