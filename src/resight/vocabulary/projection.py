"""The linear map from RootSIFT to the int8 vectors that words and signatures are made of.

It damps the directions in which two views of one point differ, and stresses those in which different points do.
Each output lies in one parity part (see `features.symmetry`), so a variant of a vector differs only in signs.
"""

from dataclasses import dataclass

import numpy as np

from resight.arrays import Array, Floats
from resight.features.symmetry import PART_SIGNS, orbits, parity_bases
from resight.intrinsics import multiply_block
from resight.kernels import kernel, leaf

WIDTH = 128  # of a stored vector; the entries from DIMENSIONS on are zero
DIMENSIONS = 120
LENGTH = 360.0  # of every vector: nearly all entries then fit into int8
_PART, _BLOCK = DIMENSIONS // 4, WIDTH // 4  # the outputs and the inputs of one parity part
_ORBITS = orbits().astype(np.uint8)
_RIDGE = 0.02
# [variant, entry]
SIGNS = np.pad(np.repeat(PART_SIGNS, _PART, axis=1), ((0, 0), (0, WIDTH - DIMENSIONS))).astype(np.int8)


@dataclass(frozen=True)
class Projection:
    mean: Floats  # (128,)
    blocks: Floats  # (4, 32, 32): for each parity part, from its basis to its 30 outputs and two zeros

    def apply(self, descriptors: Floats) -> Array:
        """(n, WIDTH) int8"""
        return _project(descriptors, self.mean, _ORBITS, self.blocks)


@kernel
def _project(descriptors: Floats, mean: Floats, orbits: Array, blocks: Floats) -> Array:
    """Part by part, which takes a quarter of the multiplications of one matrix."""
    vectors, outputs = np.zeros((len(descriptors), WIDTH), np.int8), np.empty(WIDTH, np.float32)
    centred, parts = np.empty(WIDTH, np.float32), np.empty((4, _BLOCK), np.float32)
    for number in range(len(descriptors)):
        for i in range(WIDTH):
            centred[i] = descriptors[number, i] - mean[i]
        for i in range(_BLOCK):
            plain, mirrored, inverted, both = (
                centred[orbits[i, 0]],
                centred[orbits[i, 1]],
                centred[orbits[i, 2]],
                centred[orbits[i, 3]],
            )
            parts[0, i], parts[1, i] = plain + mirrored + inverted + both, plain - mirrored + inverted - both
            parts[2, i], parts[3, i] = plain + mirrored - inverted - both, plain - mirrored - inverted + both
        for part in range(4):
            multiply_block(outputs, part * _PART, parts, part * _BLOCK, blocks, part * _BLOCK * _BLOCK)
        _to_length(outputs, vectors[number])
    return vectors


@leaf
def _to_length(direction: Floats, vector: Array) -> None:
    squared = np.float32(1e-9)
    for i in range(DIMENSIONS):
        squared += direction[i] * direction[i]
    gain = np.float32(LENGTH) / np.sqrt(squared)
    for i in range(DIMENSIONS):
        vector[i] = np.int32(np.rint(min(max(direction[i] * gain, np.float32(-127)), np.float32(127))))


def learn_projection(descriptors: Floats, differences: Floats, rng: np.random.Generator) -> Projection:
    """`differences` are those between two views of the same point."""
    bases = parity_bases()
    mean = bases[0] @ (descriptors.mean(axis=0, dtype=np.float64) @ bases[0])
    signal, noise = _second_moments(descriptors - mean.astype(np.float32)), _second_moments(differences)
    blocks = np.zeros((len(bases), _BLOCK, _BLOCK))
    for part, basis in enumerate(bases):
        variances, axes = np.linalg.eigh(basis.T @ noise @ basis)
        whitening = basis @ axes / np.sqrt(variances + _RIDGE * np.trace(noise) / len(noise))
        _, axes = np.linalg.eigh(whitening.T @ signal @ whitening)
        principal = whitening @ axes[:, -_PART:]
        # A random rotation evens out the variances, so that each signature bit is worth as much as another.
        rotation, _ = np.linalg.qr(rng.standard_normal((_PART, _PART)))
        blocks[part, :, :_PART] = basis.T @ principal @ rotation
    return Projection(mean.astype(np.float32), blocks.astype(np.float32))


def _second_moments(rows: Floats) -> Array:
    return (rows.T @ rows).astype(np.float64) / len(rows)
