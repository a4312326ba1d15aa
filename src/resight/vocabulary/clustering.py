"""Hierarchical k-means over vectors and their variants."""

import numpy as np

from resight.arrays import Array, Floats
from resight.vocabulary.projection import SIGNS
from resight.vocabulary.tree import LEAF_STEP

_ROUNDS = 12
_SAMPLES_PER_CENTRE = 400
_CHUNK = 2**16


def grow_tree(vectors: Array, branching: Array, rng: np.random.Generator) -> Array:
    """The centres of all nodes, level after level, for int8 vectors."""
    levels: list[Array] = []
    groups, parents = [vectors], np.zeros((1, vectors.shape[1]), np.float32)
    for level, fan_out in enumerate(branching):
        # The root picks each vector's variant, and the levels below keep it.
        signs = SIGNS if level == 0 else SIGNS[:1]
        centres = [_k_means(group, parent, fan_out, signs, rng) for group, parent in zip(groups, parents, strict=True)]
        if level == len(branching) - 1:
            levels.append(_snap_to_steps(np.stack(centres), parents))
            break
        groups = [part for group, own in zip(groups, centres, strict=True) for part in _split(group, own, signs)]
        parents = np.concatenate(centres).round()
        levels.append(parents)
    return np.concatenate(levels).astype(np.int8)


def _k_means(vectors: Array, parent: Floats, count: int, signs: Array, rng: np.random.Generator) -> Floats:
    if len(vectors) == 0:
        return np.tile(parent, (count, 1))
    samples = vectors[rng.permutation(len(vectors))[: _SAMPLES_PER_CENTRE * count]].astype(np.float32)
    # In many dimensions a centre that starts on one sample tends to keep that sample alone: start near the parent.
    centres = parent + 0.2 * (np.resize(samples, (count, len(parent))) - parent)
    for _ in range(_ROUNDS):
        variants, nearest = _nearest(samples, centres, signs)
        members = (nearest == np.arange(count)[:, None]).astype(np.float32)
        # The parent counts as one more member, which steadies small clusters.
        centres = (members @ (samples * signs[variants]) + parent) / (members.sum(axis=1, keepdims=True) + 1)
    return centres


def _nearest(vectors: Array, centres: Floats, signs: Array) -> tuple[Array, Array]:
    """The variant and the centre that lie nearest to each other, for each vector."""
    forms = (signs[:, None] * centres).reshape(-1, centres.shape[1])
    half_norms = (forms**2).sum(axis=1) / 2
    chunks = np.array_split(vectors, len(vectors) // _CHUNK + 1)
    best = np.concatenate([(chunk.astype(np.float32) @ forms.T - half_norms).argmax(axis=1) for chunk in chunks])
    return best // len(centres), best % len(centres)


def _split(vectors: Array, centres: Floats, signs: Array) -> list[Array]:
    variants, nearest = _nearest(vectors, centres, signs)
    forms = vectors * signs[variants]
    return [forms[nearest == centre] for centre in range(len(centres))]


def _snap_to_steps(children: Floats, parents: Floats) -> Floats:
    """Round (parents, children, width) centres to what the file format can hold."""
    base = parents[:, None]
    lowest, highest = np.maximum(-8, np.ceil((-127 - base) / LEAF_STEP)), np.minimum(7, (127 - base) // LEAF_STEP)
    steps = np.clip(np.rint((children - base) / LEAF_STEP), lowest, highest)
    return np.asarray((base + LEAF_STEP * steps).reshape(-1, parents.shape[1]), np.float32)
