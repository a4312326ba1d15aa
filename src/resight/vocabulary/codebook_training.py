"""Training a method's vocabulary on a sample of its collection, at a size that suits the collection."""

from collections.abc import Sequence
from math import log

import numpy as np

from resight.arrays import Array
from resight.errors import InputError
from resight.method import MAX_WORDS, Method
from resight.vocabulary.centres import CentreTree, Spread, assign_best_order, join_trees
from resight.vocabulary.codebook import Codebook, beam_of
from resight.vocabulary.hamming_embedding import HammingEmbedding
from resight.vocabulary.k_means import grow_flat, grow_tree
from resight.vocabulary.product_codes import ProductCodes
from resight.vocabulary.pruning import Pruner

# As in the million words for Oxford's 16 million features.
_FEATURES_PER_WORD = 16
# A small collection needs more than its share, or every picture would have every word.
_FEW_WORDS = 20_000
_PAIR_WORDS = 10_000
_SAMPLES_PER_WORD = 8
MIN_SAMPLES, MAX_SAMPLES = 300_000, 8_400_000


def samples_wanted(method: Method, collection_features: float) -> int:
    """Of all views together."""
    of_one_view = max(_SAMPLES_PER_WORD * _words_wanted(method, collection_features), MIN_SAMPLES)
    return min(method.views * of_one_view, MAX_SAMPLES)


def train_codebook(method: Method, pictures: Sequence[Array], collection_features: float, spread: Spread) -> Codebook:
    """`pictures` holds the int8 descriptors, or pairs of them, of each view of each picture of the sample, in turn."""
    views, rng = _by_view(method, pictures), np.random.default_rng(method.seed)
    words, count = _words_wanted(method, collection_features), min(map(len, views))
    if count < max(method.words, 2):
        raise InputError(
            f"the files give {count:,} features, too few to train {words:,} words: "
            "add more files, ask for fewer words, or give --vocabulary"
        )
    if method.name == "tree":
        trees = [grow_tree(view, method.branching, _depth(method, collection_features), rng, spread) for view in views]
        tree = join_trees(trees) if method.tilt else trees[0]
        if method.rate:
            tree, _ = Pruner(tree, views[0], spread).prune(method.rate)
    else:
        tree = grow_flat(_orders(method, views[0]), method.words or min(words, count // 2), rng, spread)
    del views
    return codebook_around(tree, method, pictures, rng, spread)


def codebook_around(
    tree: CentreTree, method: Method, pictures: Sequence[Array], rng: np.random.Generator, spread: Spread
) -> Codebook:
    """Learn what depends on the words: the signatures, and a tree's counts of pictures."""
    embedding: HammingEmbedding | ProductCodes | None = None
    passing = np.empty(0, np.uint32)
    if method.signatures or method.name == "tree":
        placed = [
            assign_best_order(tree, _orders(method, view), beam_of(method), spread, number if method.tilt else None)
            for number, view in enumerate(_by_view(method, pictures))
        ]
        members, leaves = placed[0] if len(placed) == 1 else map(np.concatenate, zip(*placed, strict=True))
        centres = tree.leaves[:, : members.shape[1]]
        if method.code == "product":
            embedding = ProductCodes.learn(members, leaves, centres, method.balance, rng)
        elif method.signatures:
            embedding = HammingEmbedding.learn(members, leaves, centres, rng)
        if method.name == "tree":
            sizes = np.reshape(list(map(len, pictures)), (-1, method.views)).T
            passing = _pictures_through(tree, leaves, np.repeat(np.indices(sizes.shape)[1], sizes.ravel()))
    return Codebook(method, tree, embedding, passing)


def _by_view(method: Method, pictures: Sequence[Array]) -> list[Array]:
    return [np.concatenate(pictures[view :: method.views]) for view in range(method.views)]


def _orders(method: Method, vectors: Array) -> list[Array]:
    is_flipped = method.name == "pairs" and method.flip and method.flip_training
    return [vectors, np.roll(vectors, vectors.shape[1] // 2, axis=1)] if is_flipped else [vectors]


def _words_wanted(method: Method, collection_features: float) -> int:
    if method.name == "tree":
        return int(method.branching ** _depth(method, collection_features))
    most = _PAIR_WORDS if method.name == "pairs" else MAX_WORDS
    return method.words or min(_suiting(collection_features), most)


def _suiting(collection_features: float) -> int:
    return round(max(collection_features / _FEATURES_PER_WORD, min(collection_features / 2, _FEW_WORDS), 2))


def _depth(method: Method, collection_features: float) -> int:
    suiting = round(log(_suiting(collection_features), method.branching))
    return method.depth or min(max(suiting, 1), int(log(MAX_WORDS // method.views + 0.5, method.branching)))


def _pictures_through(tree: CentreTree, leaves: Array, pictures: Array) -> Array:
    """The slides' N_i from the paths of the training features."""
    counts = np.zeros(len(tree.centres), np.uint32)
    nodes = leaves.astype(np.int64) + len(tree.centres) - len(tree.leaves)
    while not counts[0]:
        nodes, pictures = np.divmod(np.unique(nodes << 32 | pictures), 2**32)
        counts += np.bincount(nodes, minlength=len(counts)).astype(np.uint32)
        nodes = tree.parents[nodes]
    return counts
