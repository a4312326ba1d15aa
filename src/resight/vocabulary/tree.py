"""The vocabulary tree, and the Hamming signatures of what its words leave unsaid.

A vector is quantised in whichever of its four variants lies nearest to a word. Its signature has one bit for each
dimension: whether that variant of the vector exceeds the word's centre there.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from resight.arrays import Array, Bytes, Floats, Ints
from resight.errors import InputError
from resight.intrinsics import compare_rows, dot_rows, dot_run
from resight.kernels import kernel, leaf
from resight.vocabulary.files import default_bytes, pack_arrays, unpack_arrays
from resight.vocabulary.projection import DIMENSIONS, LENGTH, SIGNS, WIDTH, Projection

FORMAT_VERSION = 1
# A word's centre is stored as its parent's plus this times a four-bit number.
LEAF_STEP = 4


class Assignment(NamedTuple):
    """The nearest words of n vectors, the nearest first."""

    words: Ints  # (n, k)
    variants: Bytes  # (n, k)
    signatures: Array  # (n, k, 2) uint64; the top byte is zero
    closeness: Floats  # (n, k): 1 - |vector - centre|² / 2, for vectors of length 1


@dataclass(frozen=True)
class Vocabulary:
    projection: Projection
    branching: Array  # (depth,) int64: the children of a node at each level
    centres: Array  # (nodes, WIDTH) int8, level after level; siblings are neighbours

    @property
    def word_count(self) -> int:
        return int(self.branching.prod())

    @property
    def word_centres(self) -> Array:
        return self.centres[-self.word_count :]

    @cached_property
    def _half_norms(self) -> Ints:
        return _half_squared_norms(self.centres)

    def assign(self, vectors: Array, count: int = 1, beam: int = 4) -> Assignment:
        """Descend the tree along the `beam` best nodes of each level, and keep the `count` best words."""
        count = min(count, int(self.branching[-1]))
        words, variants, signatures, scores = _descend(
            vectors, SIGNS, self.centres, self._half_norms, self.branching, count, beam
        )
        return Assignment(words, variants, signatures, (0.5 + scores / LENGTH**2).astype(np.float32))

    def to_bytes(self) -> bytes:
        inner = self.centres[: -self.word_count]
        steps = (self.word_centres.astype(np.int16) - _parents(inner, self.branching))[:, :DIMENSIONS] // LEAF_STEP + 8
        arrays = {
            "version": np.array(FORMAT_VERSION),
            "mean": self.projection.mean,
            "blocks": self.projection.blocks,
            "branching": self.branching,
            "inner": inner,
            "leaves": (steps[:, ::2] | steps[:, 1::2] << 4).astype(np.uint8),
        }
        return pack_arrays(arrays)

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "the index's vocabulary") -> Vocabulary:
        try:
            arrays = unpack_arrays(data)
            if arrays["version"] != FORMAT_VERSION:
                raise InputError(f"{name} has the format {arrays['version']}: upgrade Resight to use it")
            branching, inner = arrays["branching"].astype(np.int64), arrays["inner"]
            if len(inner) != branching.cumprod()[:-1].sum():
                raise ValueError("the tree's levels do not add up")
            centres = np.concatenate([inner, _parents(inner, branching)], dtype=np.int8).reshape(-1, WIDTH)
            _add_steps(arrays["leaves"].reshape(branching.prod(), DIMENSIONS // 2), centres[len(inner) :])
            projection = Projection(arrays["mean"].reshape(WIDTH), arrays["blocks"].reshape(4, WIDTH // 4, WIDTH // 4))
            return cls(projection, branching, centres)
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{name} is damaged or is no vocabulary of the default method: "
                "give the --method that it was trained for, or make one with `resight vocab train`"
            ) from error

    @classmethod
    @cache
    def default(cls) -> Vocabulary:
        return cls.from_bytes(default_bytes())


def _parents(inner: Array, branching: Array) -> Array:
    """The centre of each word's parent."""
    return np.repeat(inner[-branching[:-1].prod() :], branching[-1], axis=0)


@kernel
def _add_steps(nibbles: Bytes, centres: Array) -> None:
    for word in range(len(nibbles)):
        packed, centre = nibbles[word], centres[word]
        for i in range(len(packed)):
            centre[2 * i] += ((packed[i] & 15) - 8) * LEAF_STEP
            centre[2 * i + 1] += ((packed[i] >> 4) - 8) * LEAF_STEP


@kernel
def _half_squared_norms(centres: Array) -> Ints:
    norms = np.empty(len(centres), np.int32)
    for node in range(len(centres)):
        norms[node] = dot_rows(centres, node, centres, node) // 2
    return norms


@kernel
def _descend(
    vectors: Array, signs: Array, centres: Array, half_norms: Ints, branching: Array, count: int, beam: int
) -> tuple[Ints, Bytes, Array, Ints]:
    """A path is packed into one int64, score first, so that paths are ranked by one comparison."""
    words, scores = np.empty((len(vectors), count), np.int32), np.empty((len(vectors), count), np.int32)
    variants, signatures = np.empty((len(vectors), count), np.uint8), np.empty((len(vectors), count, 2), np.uint64)
    forms = np.empty(signs.shape, np.int8)
    paths = np.empty(max(beam, count, 4), np.int64)
    widest = 1
    for fan_out in branching:
        widest = max(widest, fan_out)
    products, children = np.empty(widest, np.int32), np.empty(len(paths) * widest, np.int64)
    for number in range(len(vectors)):
        for variant in range(4):
            paths[variant] = variant
            for i in range(vectors.shape[1]):
                forms[variant, i] = vectors[number, i] * signs[variant, i]
        path_count, level_start, level_size = 4, 0, 1
        for level, fan_out in enumerate(branching):
            _score_children(forms, centres, half_norms, level_start, paths[:path_count], products[:fan_out], children)
            child_count = path_count * fan_out
            path_count = min(count if level == len(branching) - 1 else beam, child_count)
            _select(children[:child_count], paths[:path_count])
            level_size *= fan_out
            level_start += level_size
        for rank in range(count):
            word, variant = (paths[rank] & 0xFFFFFFFF) >> 2, paths[rank] & 3
            words[number, rank], variants[number, rank], scores[number, rank] = word, variant, paths[rank] >> 32
            low, high = compare_rows(forms, variant, centres, level_start - level_size + word)
            signatures[number, rank, 0], signatures[number, rank, 1] = low, high
    return words, variants, signatures, scores


@leaf
def _score_children(
    forms: Array, centres: Array, half_norms: Ints, level_start: int, parents: Array, products: Ints, children: Array
) -> None:
    """Nearest means the highest x·c - |c|²/2."""
    fan_out = len(products)
    for parent in range(len(parents)):
        first_child, variant = ((parents[parent] & 0xFFFFFFFF) >> 2) * fan_out, parents[parent] & 3
        # The words do not fit into the cache, so the next parent's children are fetched meanwhile.
        ahead = ((parents[min(parent + 1, len(parents) - 1)] & 0xFFFFFFFF) >> 2) * fan_out - first_child
        dot_run(forms, variant, centres, level_start + first_child, products, ahead)
        own, norms = children[parent * fan_out :], half_norms[level_start + first_child :]
        for i in range(fan_out):
            own[i] = np.int64(products[i] - norms[i]) << 32 | (first_child + i) << 2 | variant


@leaf
def _select(values: Array, best: Array) -> None:
    """Fill `best` with the highest of the distinct values, in order, and spoil `values`.

    Nothing here branches on a value, since wrong guesses would cost more than the dot products.
    """
    # Each of len(best) groups has a value at least as high as the lowest of their maxima.
    floor = np.int64(2**62)
    for group in range(len(best)):
        highest = values[group]
        for i in range(np.uint64(group), np.uint64(len(values)), np.uint64(len(best))):
            highest = max(highest, values[i])
        floor = min(floor, highest)
    kept = np.uint64(0)
    for i in range(len(values)):
        value = values[kept] = values[i]
        kept += np.uint64(value >= floor)
    for i in range(kept):
        rank = 0
        for j in range(kept):
            rank += values[j] > values[i]
        if rank < len(best):
            best[rank] = values[i]
