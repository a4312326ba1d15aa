"""The centres of the papers' vocabularies, as a tree in which a vector's nearest words are found.

Vectors and centres are int8, padded to a multiple of 128 entries. Nearest means the highest x·c - |c|²/2.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resight.arrays import Array, Ints
from resight.intrinsics import dot_rows, prefetch
from resight.kernels import kernel, leaf

_ROW = 128  # what dot_rows takes
_CHUNK = 2**14

# Like `map`, for the chunks of one step. It may use several threads, or raise to stop the training.
Spread = Callable[[Callable[[slice], Array], list[slice]], list[Array]]


@dataclass(frozen=True)
class CentreTree:
    """Node 0 is the root. Levels follow each other, siblings are neighbours, and all leaves are on the last level."""

    centres: Array  # (nodes, width)
    # (inner nodes + 1,) The children of node i are the nodes from first_child[i] up to first_child[i + 1].
    first_child: Ints

    @property
    def leaves(self) -> Array:
        """The words' centres."""
        return self.centres[len(self.first_child) - 1 :]

    @cached_property
    def parents(self) -> Array:
        """Of each node. The root is its own."""
        return np.concatenate([[0], np.repeat(np.arange(len(self.first_child) - 1), np.diff(self.first_child))])

    @cached_property
    def branch_starts(self) -> Ints:
        """The first word under each child of the root, and then the number of words."""
        nodes = np.arange(1, self.first_child[1] + 1)
        while nodes[0] < len(self.first_child) - 1:
            nodes = self.first_child[nodes]
        return np.asarray(nodes - nodes[0], np.int32)

    @cached_property
    def _half_norms(self) -> Ints:
        return _half_norms(self.centres)

    def require_sound(self, dimensions: int) -> None:
        """Raises ValueError unless the kernels can trust it."""
        first_child, level_start = self.first_child, 0
        is_whole = len(first_child) > 1 and first_child[0] == 1 and np.all(np.diff(first_child) > 0)
        if not is_whole or self.centres.shape != (first_child[-1], dimensions + -dimensions % _ROW):
            raise ValueError("the tree's nodes do not add up")
        while level_start < len(first_child) - 1:
            level_start = first_child[level_start]
        if level_start != len(first_child) - 1:
            raise ValueError("the tree's leaves are not on one level")

    def nearest(self, vectors: Array, count: int, beam: int, branch: int | None = None) -> tuple[Ints, Ints]:
        """(n, count) words, the nearest first, and their x·c - |c|²/2. Each level keeps its `beam` best nodes.

        With a `branch`, only the words under that child of the root count.
        """
        top, count = 0, min(count, len(self.leaves))
        if branch is not None:
            top, count = 1 + branch, min(count, int(np.diff(self.branch_starts)[branch]))
        rows, centres = padded(vectors).reshape(-1, _ROW), self.centres.reshape(-1, _ROW)
        return _descend(rows, centres, self._half_norms, self.first_child, top, count, max(beam, count))


def padded(vectors: Array) -> Array:
    spare = -vectors.shape[1] % _ROW
    return np.pad(vectors, ((0, 0), (0, spare))) if spare else np.ascontiguousarray(vectors)


def join_trees(trees: list[CentreTree]) -> CentreTree:
    """Trees of one depth, as the branches of a new root."""
    levels, child_counts, spans = [], [np.array([len(trees)])], [(tree, 0, 1) for tree in trees]
    while True:
        levels.append(np.concatenate([tree.centres[start:end] for tree, start, end in spans]))
        if spans[0][1] == len(trees[0].first_child) - 1:
            return tree_of(levels, child_counts)
        child_counts += [np.diff(tree.first_child[start : end + 1]) for tree, start, end in spans]
        spans = [(tree, tree.first_child[start], tree.first_child[end]) for tree, start, end in spans]


def assign_all(tree: CentreTree, vectors: Array, beam: int, spread: Spread, branch: int | None = None) -> Array:
    """(n, 2): each vector's word and score."""
    found = spread(lambda chunk: np.hstack(tree.nearest(vectors[chunk], 1, beam, branch)), chunks(vectors))
    return np.concatenate(found)


def assign_best_order(
    tree: CentreTree, orders: list[Array], beam: int, spread: Spread, branch: int | None = None
) -> tuple[Array, Array]:
    """Each vector in that of its one or two orders which fits a word best, and that word."""
    found = np.array([assign_all(tree, vectors, beam, spread, branch) for vectors in orders])
    best = found[:, :, 1].argmax(axis=0)
    members = orders[0] if len(orders) == 1 else np.where(best[:, None] == 0, *orders)
    return members, found[best, np.arange(len(best)), 0]


def tree_of(levels: list[Array], child_counts: list[Array]) -> CentreTree:
    first_child = 1 + np.concatenate([[0], np.cumsum(np.concatenate(child_counts))])
    return CentreTree(np.concatenate([np.zeros_like(levels[0][:1]), *levels]), first_child.astype(np.int32))


def nearest_children(vectors: Array, nodes: Ints, starts: Array, centres: Array, spread: Spread) -> Ints:
    """For each padded vector, the nearest of the centres from starts[node] up to starts[node + 1]."""
    rows, norms = centres.reshape(-1, _ROW), _half_norms(centres)

    def choose(chunk: slice) -> Ints:
        return _nearest_child(vectors[chunk].reshape(-1, _ROW), nodes[chunk], starts, rows, norms)

    return np.concatenate(spread(choose, chunks(vectors)))


def _half_norms(centres: Array) -> Ints:
    return np.asarray(np.einsum("ij,ij->i", centres, centres, dtype=np.int32) // 2, np.int32)


def chunks(vectors: Array) -> list[slice]:
    return [slice(start, start + _CHUNK) for start in range(0, len(vectors), _CHUNK)]


@leaf
def _score(rows: Array, vector: int, centres: Array, half_norms: Ints, node: int, parts: int) -> int:
    score = -np.int64(half_norms[node])
    for part in range(parts):
        score += dot_rows(rows, vector * parts + part, centres, node * parts + part)
    return int(score)


@kernel
def _nearest_child(rows: Array, nodes: Ints, starts: Array, centres: Array, half_norms: Ints) -> Ints:
    parts = len(centres) // len(half_norms)
    children = np.empty(len(nodes), np.int32)
    for vector in range(len(nodes)):
        best = -(2**62)
        for child in range(starts[nodes[vector]], starts[nodes[vector] + 1]):
            best = max(best, _score(rows, vector, centres, half_norms, child, parts) << 32 | child)
        children[vector] = best & 0xFFFFFFFF
    return children


@kernel
def _descend(
    rows: Array, centres: Array, half_norms: Ints, first_child: Ints, top: int, count: int, beam: int
) -> tuple[Ints, Ints]:
    """A candidate is one int64, score first. Each level has as many nodes as the one above or more."""
    parts, inner = len(centres) // len(half_norms), len(first_child) - 1
    words, scores = np.empty((len(rows) // parts, count), np.int32), np.empty((len(rows) // parts, count), np.int32)
    best, ahead = np.empty(beam, np.int64), np.empty(beam, np.int64)
    for vector in range(len(words)):
        best[0], size = top, 1
        while best[0] & 0xFFFFFFFF < inner:
            found = 0
            for candidate in best[:size]:
                for child in range(first_child[candidate & 0xFFFFFFFF], first_child[(candidate & 0xFFFFFFFF) + 1]):
                    prefetch(centres, (child + 6) * parts * _ROW)
                    prefetch(centres, (child + 6) * parts * _ROW + 64)
                    score = _score(rows, vector, centres, half_norms, child, parts)
                    found = _insert(ahead, found, score << 32 | child)
            best, ahead, size = ahead, best, found
        for rank in range(count):
            words[vector, rank], scores[vector, rank] = (best[rank] & 0xFFFFFFFF) - inner, best[rank] >> 32
    return words, scores


@leaf
def _insert(best: Array, size: int, candidate: int) -> int:
    """Keep the highest values, in falling order. Returns how many there are."""
    if size == len(best) and candidate < best[size - 1]:
        return size
    place = min(size, len(best) - 1)
    while place and best[place - 1] < candidate:
        best[place] = best[place - 1]
        place -= 1
    best[place] = candidate
    return min(size + 1, len(best))
