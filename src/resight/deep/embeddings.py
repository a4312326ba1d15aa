"""The learned vectors of one snapshot, and what is usual among them."""

import numpy as np

from resight.arrays import Array, Floats, unit
from resight.deep.vectors import VECTORS
from resight.kernels import kernel
from resight.store.snapshot import Snapshot

_SAMPLE = 1000  # passages
# Added to each variance, in mean variances. Summaries lose by being whitened much, and regions gain.
_SUMMARY_SHRINKAGE, _REGION_SHRINKAGE = 10.0, 1.0
_RIDGE = 1.0


class Space:
    """One kind of vector. In its whitened form, what most pictures of the index have counts for little."""

    def __init__(self, sample: Array, shrinkage: float) -> None:
        """`sample` is (passages, vectors of each, width) int8."""
        self._sample = sample
        vectors = unit(sample.reshape(-1, sample.shape[2]))
        # One more vector of 0 keeps the only picture of an index from being all that is usual.
        self._mean = vectors.sum(axis=0) / (len(vectors) + 1)
        vectors -= self._mean
        variances, axes = np.linalg.eigh(vectors.T @ vectors / len(vectors))
        self._whitening = axes / np.sqrt(variances + shrinkage * variances.mean())

    def direction(self, vectors: Array, targets: Array) -> Floats:
        """By ridge regression: along it, each vector lies about as far from the usual as its target says."""
        whitened = unit((unit(vectors) - self._mean) @ self._whitening)
        weights = np.linalg.solve(whitened @ whitened.T + _RIDGE * np.eye(len(whitened)), targets)
        return unit(self._whitening @ (weights @ whitened))

    def unusual(self, similarities: Floats, direction: Floats) -> Floats:
        """Passages' best cosines with the direction, in standard deviations above those of the sample."""
        usual = cosines(self._sample, direction).max(axis=1)
        return np.asarray((similarities - usual.mean()) / np.maximum(usual.std(), 1e-3), np.float32)


class Embeddings:
    """Several threads may use it at once. At least one live passage must have vectors."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        sizes = np.concatenate([np.diff(segment["embedding_starts"]) for segment in snapshot.segments])
        self.present = (sizes > 0) & snapshot.live
        self._width = int(sizes.max()) // VECTORS
        # Every search reads all summaries, so they are put side by side.
        self.summaries = np.zeros((len(sizes), 1, self._width), np.int8)
        self.summaries[sizes > 0] = np.concatenate(
            [own["embeddings"].view(np.int8).reshape(-1, VECTORS, self._width)[:, :1] for own in snapshot.segments]
        )
        # Tiebreaks are hashes of the contents, so the sample does not depend on the order of indexing.
        embedded = np.flatnonzero(self.present)
        sample = embedded[np.argsort(snapshot.tiebreak[embedded])[:_SAMPLE]]
        self.summary_space = Space(self.summaries[sample], _SUMMARY_SHRINKAGE)
        self.region_space = Space(self.regions(sample), _REGION_SHRINKAGE)

    @staticmethod
    def are_in(snapshot: Snapshot) -> bool:
        sizes = [np.diff(segment["embedding_starts"]) for segment in snapshot.segments]
        return bool(sizes) and bool(np.concatenate(sizes)[snapshot.live].any())

    def regions(self, passages: Array) -> Array:
        """(passages, regions, width) int8, of passages that have vectors."""
        regions = np.empty((len(passages), (VECTORS - 1) * self._width), np.uint8)
        for own, passage in zip(regions, passages.tolist(), strict=True):
            segment, number = self._snapshot.locate(passage)
            own[:] = segment.rows("embeddings", number)[self._width :]
        return regions.view(np.int8).reshape(-1, VECTORS - 1, self._width)


@kernel
def cosines(vectors: Array, direction: Floats) -> Floats:
    """(passages, vectors of each), for int8 vectors and a direction of length 1. A vector of zeros gets 0."""
    found = np.empty(vectors.shape[:2], np.float32)
    for passage in range(len(vectors)):
        for number in range(vectors.shape[1]):
            vector, along, squared = vectors[passage, number], np.float32(0), np.float32(1e-6)
            for i in range(len(vector)):
                along += np.float32(vector[i]) * direction[i]
                squared += np.float32(vector[i]) * np.float32(vector[i])
            found[passage, number] = along / np.sqrt(squared)
    return found
