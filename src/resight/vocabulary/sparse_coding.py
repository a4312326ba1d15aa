"""Sparse coding as a soft assignment.

    a = arg min over a ≥ 0 of  |x - Σ a_i c_i|² + 0.3 Σ a_i        x and the centres c_i with the length 1

The c_i are the feature's nearest words. With L Lᵀ = C Cᵀ, this is the least squares problem Lᵀ a ≈ L⁻¹ (C x - 0.15).
"""

import numpy as np
from scipy.optimize import nnls

from resight.arrays import Array, Floats, unit

PENALTY = 0.3
_RIDGE = 1e-6  # Two words may have one centre.


def sparse_weights(vectors: Array, centres: Array) -> Floats:
    """(n, k) for vectors (n, d) and their nearest centres (n, k, d). Each row adds up to 1, and many are 0."""
    atoms = unit(centres).astype(np.float64)
    roots = np.linalg.cholesky(atoms @ atoms.swapaxes(1, 2) + _RIDGE * np.eye(atoms.shape[1]))
    targets = np.linalg.solve(roots, atoms @ unit(vectors)[:, :, None] - PENALTY / 2)[:, :, 0]
    weights = np.reshape([nnls(root.T, target)[0] for root, target in zip(roots, targets, strict=True)], targets.shape)
    # A feature that no word explains keeps its nearest.
    weights[~weights.any(axis=1), 0] = 1
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
