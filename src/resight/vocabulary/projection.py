"""The linear map from RootSIFT to the int8 vectors that words and signatures are made of.

It damps the directions in which two views of one point differ, and stresses those in which different points do.
Each output lies in one parity part (see `features.symmetry`), so a variant of a vector differs only in signs.
"""

from dataclasses import dataclass

import numpy as np

from resight.arrays import Array, Floats
from resight.features.symmetry import PART_SIGNS, VARIANTS, parity_bases

WIDTH = 128  # of a stored vector; the entries from DIMENSIONS on are zero
DIMENSIONS = 120
LENGTH = 360.0  # of every vector: nearly all entries then fit into int8
_PART = DIMENSIONS // VARIANTS
_RIDGE = 0.02
# [variant, entry]
SIGNS = np.pad(np.repeat(PART_SIGNS, _PART, axis=1), ((0, 0), (0, WIDTH - DIMENSIONS))).astype(np.int8)


@dataclass(frozen=True)
class Projection:
    mean: Floats  # (128,)
    matrix: Floats  # (128, WIDTH)

    def apply(self, descriptors: Floats) -> Array:
        """(n, WIDTH) int8"""
        vectors = (descriptors - self.mean) @ self.matrix
        vectors *= (LENGTH / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-9))[:, None]
        return np.asarray(np.rint(np.clip(vectors, -127, 127, out=vectors), out=vectors), np.int8)


def learn_projection(descriptors: Floats, differences: Floats, rng: np.random.Generator) -> Projection:
    """`differences` are those between two views of the same point."""
    bases = parity_bases()
    mean = bases[0] @ (descriptors.mean(axis=0, dtype=np.float64) @ bases[0])
    signal, noise = _second_moments(descriptors - mean.astype(np.float32)), _second_moments(differences)
    matrix = np.zeros((len(mean), WIDTH))
    for part, basis in enumerate(bases):
        variances, axes = np.linalg.eigh(basis.T @ noise @ basis)
        whitening = basis @ axes / np.sqrt(variances + _RIDGE * np.trace(noise) / len(noise))
        _, axes = np.linalg.eigh(whitening.T @ signal @ whitening)
        principal = whitening @ axes[:, -_PART:]
        # A random rotation evens out the variances, so that each signature bit is worth as much as another.
        rotation, _ = np.linalg.qr(rng.standard_normal((_PART, _PART)))
        matrix[:, part * _PART : (part + 1) * _PART] = principal @ rotation
    return Projection(mean.astype(np.float32), matrix.astype(np.float32))


def _second_moments(rows: Floats) -> Array:
    return (rows.T @ rows).astype(np.float64) / len(rows)
