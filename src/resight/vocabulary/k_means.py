"""Growing the papers' vocabularies: hierarchical k-means, and flat k-means that finds near centres through a tree."""

import numpy as np

from resight.arrays import Array, Ints
from resight.kernels import kernel
from resight.vocabulary.centres import CentreTree, Spread, assign_best_order, nearest_children, padded, tree_of

_TREE_ROUNDS, _GUIDE_ROUNDS, _FLAT_ROUNDS = 10, 4, 5
_TRAINING_BEAM = 3


def grow_tree(vectors: Array, branching: int, depth: int, rng: np.random.Generator, spread: Spread) -> CentreTree:
    return tree_of(*_grow_levels(padded(vectors), branching, depth, _TREE_ROUNDS, rng, spread)[:2])


def grow_flat(orders: list[Array], words: int, rng: np.random.Generator, spread: Spread) -> CentreTree:
    """Approximate k-means. Each sample may come in several `orders`, and counts in the one that fits a centre best."""
    orders = [padded(vectors) for vectors in orders]
    centres = orders[0][rng.permutation(len(orders[0]))[:words]]
    for _ in range(_FLAT_ROUNDS):
        guide = _guide_to(centres, rng, spread)
        centres = _means(*assign_best_order(guide, orders, _TRAINING_BEAM, spread), guide.leaves)
    return _guide_to(centres, rng, spread)


def _guide_to(centres: Array, rng: np.random.Generator, spread: Spread) -> CentreTree:
    """A tree whose leaves are these centres, in another order."""
    branching = max(2, round(len(centres) ** (1 / 3)))
    levels, counts, groups = _grow_levels(centres, branching, 2, _GUIDE_ROUNDS, rng, spread)
    return tree_of([*levels, centres[np.argsort(groups, kind="stable")]], [*counts, np.bincount(groups)])


def _grow_levels(
    vectors: Array, branching: int, depth: int, rounds: int, rng: np.random.Generator, spread: Spread
) -> tuple[list[Array], list[Array], Array]:
    """For each level its centres and its parents' numbers of children; and each vector's node on the last."""
    levels, counts = [], []
    # `members` stays grouped by node, which keeps each node's children in the processor's cache.
    members, nodes = rng.permutation(len(vectors)), np.zeros(len(vectors), np.int32)
    for _ in range(depth):
        centres, child_counts, nodes = _split_nodes(vectors[members], nodes, branching, rounds, spread)
        order = np.argsort(nodes, kind="stable")
        members, nodes = members[order], nodes[order]
        levels.append(centres)
        counts.append(child_counts)
    return levels, counts, nodes[np.argsort(members)]


def _split_nodes(vectors: Array, nodes: Ints, branching: int, rounds: int, spread: Spread) -> tuple[Array, Array, Ints]:
    """K-means inside every node at once, starting from its first vectors. Children that end up empty are dropped."""
    seeds = np.flatnonzero(np.arange(len(nodes)) - np.searchsorted(nodes, nodes) < branching)
    centres, parents = vectors[seeds], nodes[seeds]
    starts = np.searchsorted(parents, np.arange(nodes[-1] + 2))
    for _ in range(rounds):
        children = nearest_children(vectors, nodes, starts, centres, spread)
        centres = _means(vectors, children, centres)
    used = np.bincount(children, minlength=len(centres)) > 0
    return centres[used], np.bincount(parents[used]), (np.cumsum(used) - 1).astype(np.int32)[children]


@kernel
def _means(vectors: Array, labels: Ints, before: Array) -> Array:
    """A centre without members stays."""
    sums, counts = np.zeros(before.shape, np.int32), np.zeros(len(before), np.int32)
    for number in range(len(vectors)):
        total, vector = sums[labels[number]], vectors[number]
        counts[labels[number]] += 1
        for i in range(len(vector)):
            total[i] += vector[i]
    means = before.copy()
    for centre in range(len(means)):
        if counts[centre]:
            share = np.float32(1 / counts[centre])
            for i in range(means.shape[1]):
                means[centre, i] = np.int32(np.rint(np.float32(sums[centre, i]) * share))
    return means
