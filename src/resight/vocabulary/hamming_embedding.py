"""Hamming embedding (the thesis' Appendix A, eqs. 1 and 2).

P      = the first 64 rows of Q, from the QR decomposition of a Gaussian matrix
T[l]   = the median of P x over the training vectors x of word l
b(x)_h = 1 if (P x)_h > T[word(x)]_h
"""

from dataclasses import dataclass

import numpy as np

from resight.arrays import Array, Floats, Ints

BITS = 64
_CHUNK = 2**16
_REACH = 2.0**13  # over twice the length of any vector


@dataclass(frozen=True)
class HammingEmbedding:
    projection: Floats  # (BITS, dimensions)
    medians: Array  # (words, BITS) float16

    @classmethod
    def learn(cls, vectors: Array, words: Ints, centres: Array, rng: np.random.Generator) -> HammingEmbedding:
        """A word without training vectors gets the projection of its centre."""
        rotation, _ = np.linalg.qr(rng.standard_normal((vectors.shape[1],) * 2))
        projection = rotation[:BITS].astype(np.float32)
        medians = (centres @ projection.T).astype(np.float16)
        projected = np.hstack([projection @ chunk.T for chunk in np.array_split(vectors, len(vectors) // _CHUNK + 1)])
        counts = np.bincount(words, minlength=len(centres))
        used = np.flatnonzero(counts)
        starts, counts = (np.cumsum(counts) - counts)[used], counts[used]
        for bit, values in enumerate(projected):
            # One sort orders the words, and the values within each.
            ordered = np.sort(words * _REACH + values)
            medians[used, bit] = (
                ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]
            ) / 2 - used * _REACH
        return cls(projection, medians)

    def fits(self, words: int, dimensions: int) -> bool:
        return (self.projection.shape, self.medians.shape) == ((BITS, dimensions), (words, BITS))

    def signatures(self, vectors: Array, words: Ints) -> Array:
        """(n,) uint64. Bit h is the h-th lowest."""
        above = vectors @ self.projection.T > self.medians[words]
        return np.packbits(above, axis=1, bitorder="little").view("<u8")[:, 0]
