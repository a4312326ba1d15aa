"""The vocabulary of one of the papers' methods, and the words that it gives to features."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from resight.arrays import Array, Floats, Ints
from resight.errors import InputError, UsageError
from resight.features.describer import SCALE
from resight.features.extraction import Features
from resight.method import Assignment, Method
from resight.vocabulary.centres import CentreTree
from resight.vocabulary.files import pack_arrays, unpack_arrays
from resight.vocabulary.hamming_embedding import HammingEmbedding
from resight.vocabulary.pair_tables import quantise_pairs
from resight.vocabulary.product_codes import ProductCodes

# How many nodes of each level a search for a flat vocabulary's nearest word follows. A tree's follows one.
FLAT_BEAM = 8
# Philbin et al.'s 6,250, for SIFT of length 512.
_SOFT_VARIANCE = 6250 * (SCALE / 512) ** 2


class Words(NamedTuple):
    """One row for each word that a feature was given, ordered by word."""

    words: Ints
    weights: Floats  # those of one feature add up to 1
    signatures: Array  # uint64; zero without an embedding
    regions: Floats
    vectors: Array  # int8

    @classmethod
    def join(cls, parts: Iterable[Words]) -> Words:
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        return cls(*(column[order] for column in columns))


@dataclass(frozen=True)
class Codebook:
    # Of the method that trained it.
    method: Method
    # With a tilt, each child of its root is the tree of one view.
    tree: CentreTree
    embedding: HammingEmbedding | ProductCodes | None
    # For each node of a tree, how many training pictures have a feature that passes through it. The root has all.
    pictures: Array

    @property
    def word_count(self) -> int:
        return len(self.tree.leaves)

    def quantise(self, views: Sequence[Features], method: Method, assignment: Assignment, count: int) -> Words:
        """`views` has the features for each tree. Unless the assignment is hard, each gets `count` near words."""
        count = 1 if assignment == "hard" else count
        return Words.join(
            self._view_words(features, method, assignment, count, number if method.tilt else None)
            for number, features in enumerate(views)
        )

    def residuals(self, vectors: Array, words: Ints) -> Floats:
        return np.asarray(vectors.astype(np.float32) - self.tree.leaves[words, : vectors.shape[1]])

    def distances(self, own: Words, rows: Array, signatures: Array) -> Array:
        """From 0 to 64, between these rows and stored signatures of the same words."""
        if isinstance(self.embedding, ProductCodes):
            return self.embedding.distances(self.residuals(own.vectors[rows], own.words[rows]), signatures)
        return np.asarray(np.bitwise_count(signatures ^ own.signatures[rows]))

    def _view_words(
        self, features: Features, method: Method, assignment: Assignment, count: int, branch: int | None
    ) -> Words:
        regions, vectors = features.regions, features.descriptors
        if method.name == "pairs":
            regions, vectors, words = self._pair_words(features, method)
            weights = np.ones(words.shape, np.float32)
        else:
            words, scores = self.tree.nearest(vectors, count, beam_of(method), branch)
            if assignment == "sparse":
                from resight.vocabulary.sparse_coding import sparse_weights  # which needs SciPy

                weights = sparse_weights(vectors, self.tree.leaves[words, : vectors.shape[1]])
            else:
                weights = soft_weights(assignment, 2 * (scores[:, :1] - scores))
        owners, ranks = np.nonzero(weights)
        words, vectors, signatures = words[owners, ranks], vectors[owners], np.zeros(len(owners), np.uint64)
        if method.signatures and isinstance(self.embedding, ProductCodes):
            signatures = self.embedding.signatures(self.residuals(vectors, words))
        elif method.signatures and isinstance(self.embedding, HammingEmbedding):
            signatures = self.embedding.signatures(vectors, words)
        return Words(words, weights[owners, ranks], signatures, regions[owners], vectors)

    def _pair_words(self, features: Features, method: Method) -> tuple[Floats, Array, Ints]:
        from resight.features.pairing import pair_regions, pair_up  # which needs SciPy

        pairs = pair_up(features, method)
        words, is_reversed = quantise_pairs(features.descriptors, pairs, self.tree.leaves, method.flip)
        pairs = np.where(is_reversed[:, None], pairs[:, ::-1], pairs)
        vectors = features.descriptors[pairs].reshape(len(pairs), self.tree.leaves.shape[1])
        return pair_regions(features.regions, pairs), vectors, words[:, None]

    def require_fit(self, method: Method) -> None:
        """Refuse a method that this vocabulary cannot serve, or whose options ask for another."""
        own, kinds = self.method, {"he": "bow"}
        is_same_kind = kinds.get(own.name, own.name) == kinds.get(method.name, method.name)
        shaping = {"words", "branching", "depth", "rate", "balance", "flip_training", "seed"} & method.changes.keys()
        if (
            not is_same_kind
            or any(getattr(own, option) != getattr(method, option) for option in ("descriptor", "tilt", *shaping))
            or (method.signatures and (not own.signatures or own.code != method.code))
        ):
            raise UsageError(
                f"the vocabulary was trained for {own}, and does not fit {method}: "
                "leave out --vocabulary, or train one with the same --method and options"
            )

    def to_bytes(self) -> bytes:
        arrays = {"method": np.array(json.dumps(vars(self.method))), "pictures": self.pictures}
        arrays |= {"centres": self.tree.centres, "first_child": self.tree.first_child}
        return pack_arrays(arrays | (vars(self.embedding) if self.embedding else {}))

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "the index's vocabulary") -> Codebook:
        try:
            arrays = unpack_arrays(data)
            method = Method(**json.loads(str(arrays["method"])))
            tree = CentreTree(arrays["centres"].astype(np.int8), arrays["first_child"].astype(np.int32))
            tree.require_sound(method.dimensions)
            kind = ProductCodes if method.code == "product" else HammingEmbedding
            embedding = kind(*(arrays[field.name] for field in fields(kind))) if method.signatures else None
            if (
                (embedding and not embedding.fits(len(tree.leaves), method.dimensions))
                or arrays["pictures"].shape != (len(tree.centres) * (method.name == "tree"),)
                or (method.tilt and tree.first_child[1] != 1 + method.views)
            ):
                raise ValueError("the vocabulary's parts do not fit its tree")
            return cls(method, tree, embedding, arrays["pictures"])
        except (KeyError, TypeError, UsageError, ValueError) as error:
            raise InputError(
                f"{name} is damaged, or is no vocabulary of this method: make one with `resight vocab train --method`"
            ) from error


def beam_of(method: Method) -> int:
    return 1 if method.name == "tree" else FLAT_BEAM


def soft_weights(assignment: Assignment, excess: Array) -> Floats:
    """For (n, k) squared distances less the nearest's: 2^-rank, or exp(-d² / 2 sigma²). Each row adds up to 1."""
    by_rank = np.broadcast_to(0.5 ** np.arange(excess.shape[1]), excess.shape)
    weights = np.exp(-excess / (2 * _SOFT_VARIANCE)) if assignment == "distance" else by_rank
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
