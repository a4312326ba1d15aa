"""Product-quantised residuals, on Faiss: the slides' alternative to Hamming signatures, in the same 8 bytes.

    r    = R (x - centre of its word)      R: principal axes, dealt out so that 8 groups have about equal variance
    code = for each group of r, the nearest of its 256 centroids

An example's residual stays exact, and is compared with a decoded one by their angle θ. The distance is 64 θ / π, the
number of bits in which their Hamming signatures are expected to differ, so a threshold means the same for both.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from resight.arrays import Array, Floats, Ints, unit
from resight.errors import InputError, ResightError
from resight.vocabulary.hamming_embedding import BITS

GROUPS, CENTROIDS = 8, 256
_SAMPLES, _ROUNDS = 64 * CENTROIDS, 15


def load_faiss() -> Any:
    try:
        import faiss
    except ImportError:
        raise ResightError('product quantisation needs Faiss: pip install "resight[faiss]"') from None
    return faiss


@dataclass(frozen=True)
class ProductCodes:
    rotation: Floats  # (dimensions, dimensions)
    centroids: Floats  # (GROUPS, CENTROIDS, dimensions / GROUPS)

    def __post_init__(self) -> None:
        load_faiss()  # Now, so that no file is blamed for it.

    @classmethod
    def learn(
        cls, vectors: Array, words: Ints, centres: Array, balance: bool, rng: np.random.Generator
    ) -> ProductCodes:
        """Without `balance`, the groups are the descriptor's own dimensions in order."""
        faiss, dimensions, some = load_faiss(), vectors.shape[1], rng.permutation(len(vectors))[:_SAMPLES]
        if len(vectors) < max(CENTROIDS, dimensions):
            raise InputError(
                f"the files give {len(vectors):,} features, too few to train product codes: "
                "add more files, or give --vocabulary"
            )
        residuals, rotation = vectors[some].astype(np.float32) - centres[words[some]], np.eye(dimensions, dtype="f4")
        if balance:
            axes = faiss.PCAMatrix(dimensions, dimensions)
            axes.balanced_bins = GROUPS
            axes.train(residuals)
            rotation = faiss.vector_to_array(axes.A).reshape(dimensions, dimensions)
        quantiser = faiss.ProductQuantizer(dimensions, GROUPS, 8)
        quantiser.cp.niter, quantiser.cp.seed = _ROUNDS, int(rng.integers(2**31))
        quantiser.cp.min_points_per_centroid = 1  # or it prints a warning
        quantiser.train(residuals @ rotation.T)
        return cls(rotation, faiss.vector_to_array(quantiser.centroids).reshape(GROUPS, CENTROIDS, -1))

    def fits(self, words: int, dimensions: int) -> bool:
        shapes = (dimensions, dimensions), (GROUPS, CENTROIDS, dimensions // GROUPS)
        return (self.rotation.shape, self.centroids.shape) == shapes

    def signatures(self, residuals: Floats) -> Array:
        """(n,) uint64. Group g is the g-th lowest byte."""
        faiss = load_faiss()
        faiss.omp_set_num_threads(1)  # for this thread, of which indexing has one for each core
        quantiser = faiss.ProductQuantizer(len(self.rotation), GROUPS, 8)
        faiss.copy_array_to_vector(self.centroids.ravel(), quantiser.centroids)
        return np.asarray(quantiser.compute_codes(residuals @ self.rotation.T)).view("<u8")[:, 0]

    def directions(self, residuals: Floats) -> Floats:
        """Rotated, and of length 1."""
        return unit(residuals @ self.rotation.T)

    def decode(self, signatures: Array) -> Floats:
        codes = signatures.astype("<u8").view(np.uint8).reshape(-1, GROUPS)
        return np.asarray(self.centroids[np.arange(GROUPS), codes].reshape(-1, len(self.rotation)))

    def distances(self, residuals: Floats, signatures: Array) -> Floats:
        """Row by row, from 0 to 64."""
        cosines = np.vecdot(self.directions(residuals), unit(self.decode(signatures)))
        return np.asarray(np.arccos(np.clip(cosines, -1, 1)) * (BITS / np.pi))
