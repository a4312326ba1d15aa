from dataclasses import replace

import numpy as np
import pytest

from resight import InputError, Method, UsageError
from resight.features.extraction import Features
from resight.features.pairing import pair_up
from resight.vocabulary.centres import CentreTree
from resight.vocabulary.codebook import FLAT_BEAM, Codebook, soft_weights
from resight.vocabulary.codebook_training import samples_wanted, train_codebook
from resight.vocabulary.hamming_embedding import HammingEmbedding
from resight.vocabulary.k_means import grow_flat, grow_tree
from resight.vocabulary.pair_tables import quantise_pairs


def spread(work, chunks):
    return list(map(work, chunks))


def clustered(seed, count, width=128, clusters=40):
    rng = np.random.default_rng(seed)
    centres = np.random.default_rng(0).integers(10, 60, (clusters, width))
    return (centres[rng.integers(clusters, size=count)] + rng.integers(-9, 10, (count, width))).astype(np.int8)


def squared_distances(vectors, centres):
    vectors, centres = vectors.astype(np.int64), centres[:, : vectors.shape[1]].astype(np.int64)
    return (vectors**2).sum(axis=1)[:, None] - 2 * vectors @ centres.T + (centres**2).sum(axis=1)


def features_at(places, sigma=0.01, seed=0):
    regions = np.hstack([places, np.tile([sigma, 0, 0, sigma], (len(places), 1))]).astype(np.float32)
    return Features(regions, clustered(seed, len(places)))


@pytest.mark.parametrize(("width", "branching", "depth"), [(128, 3, 4), (192, 10, 2), (128, 7, 5)])
def test_a_tree_takes_the_nearest_child_at_each_level(width, branching, depth):
    tree = grow_tree(clustered(1, 1500, width), branching, depth, np.random.default_rng(0), spread)
    tree.require_sound(width)
    assert np.diff(tree.first_child).min() >= 1 and np.diff(tree.first_child).max() == branching
    vectors = clustered(2, 100, width)
    for vector, [word] in zip(vectors, tree.nearest(vectors, 1, 1)[0], strict=True):
        node, slack = 0, 0
        for _ in range(depth):
            children = np.arange(*tree.first_child[node : node + 2])
            distances = squared_distances(vector[None], tree.centres[children])[0]
            node, slack = children[distances.argmin()], slack + (np.sum(distances <= distances.min() + 1) > 1)
        assert slack or node == word + len(tree.centres) - len(tree.leaves)


def test_a_flat_vocabulary_finds_the_clusters_and_nearly_always_the_nearest_words():
    vectors, others = clustered(1, 4000), clustered(2, 500)
    tree = grow_flat([vectors], 300, np.random.default_rng(0), spread)
    distances = squared_distances(others, tree.leaves)
    assert len(tree.leaves) == 300 and distances.min(axis=1).mean() < 1.15 * 128 * np.var(np.arange(-9, 10))
    words, _ = tree.nearest(others, 3, FLAT_BEAM)
    assert np.mean(np.take_along_axis(distances, words, 1) <= np.sort(distances)[:, :3] + 1) > 0.98


def test_soft_weights_by_rank_and_by_distance():
    excess = np.array([[0, 2 * 6250 * (320 / 512) ** 2, 10**9]])
    np.testing.assert_allclose(soft_weights("rank", excess), [[4 / 7, 2 / 7, 1 / 7]])
    np.testing.assert_allclose(soft_weights("distance", excess), [[np.e / (np.e + 1), 1 / (np.e + 1), 0]], rtol=1e-6)


def test_signatures_compare_an_orthogonal_projection_with_each_words_medians():
    rng = np.random.default_rng(0)
    vectors, words, centres = clustered(1, 301), rng.integers(1, 6, size=301).astype(np.int32), clustered(2, 6)
    embedding = HammingEmbedding.learn(vectors, words, centres, rng)
    np.testing.assert_allclose(embedding.projection @ embedding.projection.T, np.eye(64), atol=1e-5)
    projected = vectors @ embedding.projection.T
    medians = [centres[0] @ embedding.projection.T, *(np.median(projected[words == word], 0) for word in range(1, 6))]
    np.testing.assert_allclose(embedding.medians, medians, rtol=1e-3, atol=1e-3)
    expected = [sum(1 << bit for bit in np.flatnonzero(row).tolist()) for row in projected > embedding.medians[words]]
    assert embedding.signatures(vectors, words).tolist() == expected


def test_keypoints_are_paired_with_their_nearest_inside_their_ellipse_or_within_a_radius():
    features = features_at([(0.1, 0.1), (0.15, 0.1), (0.1, 0.18), (0.9, 0.9)])

    def paired(**options):
        return sorted(map(tuple, pair_up(features, Method.preset("pairs", **options)).tolist()))

    assert paired(neighbours=1, ellipse=False) == [(0, 1), (1, 0), (2, 0), (3, 2)]
    assert len(paired(ellipse=False)) == 12
    # A patch reaches 6.8 sigmas: 0.068 here, and twice as far down once the first is stretched.
    assert paired() == [(0, 1), (1, 0)]
    features.regions[0, 5] *= 2
    assert paired() == [(0, 1), (0, 2), (1, 0)]
    features.descriptors[:3, :2] = [(5, 9), (5, 1), (7, 0)]
    assert paired(radius=0.09) == [(0, 2), (1, 0)]


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("words", [3, 700])
def test_the_two_tables_give_the_words_of_brute_force(flip, words):
    rng = np.random.default_rng(words)
    descriptors, centres = (
        rng.integers(128, size=(60, 192), dtype=np.int8),
        rng.integers(128, size=(words, 384), dtype=np.int8),
    )
    centres[-1] = centres[0]
    pairs = rng.integers(60, size=(400, 2), dtype=np.int32)
    forward, backward = (
        squared_distances(descriptors[own].reshape(-1, 384), centres) for own in (pairs, pairs[:, ::-1])
    )
    found, is_reversed = quantise_pairs(descriptors, pairs, centres, flip)
    assert found.tolist() == (np.minimum(forward, backward) if flip else forward).argmin(axis=1).tolist()
    assert is_reversed.tolist() == (flip & (backward.min(axis=1) < forward.min(axis=1))).tolist()
    assert np.array_equal(found, quantise_pairs(descriptors, pairs[:, ::-1], centres, flip)[0]) == flip


def test_training_with_flip_spends_no_words_on_the_other_order():
    rng = np.random.default_rng(0)
    pairs = clustered(1, 3000, 256, clusters=12)
    pairs = np.where(rng.random((3000, 1)) < 0.5, pairs, np.roll(pairs, 128, axis=1))

    def error(flip_training):
        method = Method.preset("pairs", descriptor="sift", words=24, flip_training=flip_training)
        centres = train_codebook(method, [pairs], 3000, spread).tree.leaves
        return np.minimum(*(squared_distances(np.roll(pairs, turn, 1), centres) for turn in (0, 128))).min(1).mean()

    assert error(True) < 0.8 * error(False)


def test_both_orders_of_a_pair_get_one_word_and_one_signature():
    method = Method.preset("pairs", descriptor="sift", signatures=True, ellipse=False, words=50)
    codebook = train_codebook(method, [clustered(1, 2000, 256)], 2000, spread)
    words = codebook.quantise([features_at([(0.2, 0.2), (0.3, 0.25)])], method, "hard", 1)
    assert len(words.words) == 2 and all(
        np.array_equal(*column) for column in (words.words, words.signatures, words.regions)
    )


def test_a_vocabulary_is_sized_to_its_collection():
    pictures = [clustered(seed, 400) for seed in range(8)]
    assert train_codebook(Method.preset("bow"), pictures, 400, spread).word_count == 200
    assert 90 < train_codebook(Method.preset("tree"), pictures, 400, spread).word_count <= 100
    assert samples_wanted(Method.preset("bow"), 1_600_000) == 8 * 100_000
    assert samples_wanted(Method.preset("bow"), 10**10) == 8 * 2**20
    with pytest.raises(InputError, match="3,200 features, too few to train 5,000 words"):
        train_codebook(Method.preset("bow", words=5000), pictures, 3200, spread)


def test_a_tree_counts_the_training_pictures_that_pass_each_node():
    pictures = [clustered(seed, 30) for seed in range(6)]
    codebook = train_codebook(Method.preset("tree", branching=3, depth=3), pictures, 180, spread)
    tree, expected = codebook.tree, np.zeros(len(codebook.pictures))
    for vectors in pictures:
        leaves = tree.nearest(vectors, 1, 1)[0][:, 0] + len(tree.centres) - len(tree.leaves)
        expected[list({0, *leaves, *tree.parents[leaves], *tree.parents[tree.parents[leaves]]})] += 1
    assert codebook.pictures.tolist() == expected.tolist() and expected[0] == 6


def test_a_vocabulary_is_read_back_and_refused_where_it_does_not_fit():
    codebook = train_codebook(Method.preset("he", words=20), [clustered(1, 400)], 400, spread)
    again = Codebook.from_bytes(codebook.to_bytes())
    assert again.to_bytes() == codebook.to_bytes()
    again.require_fit(Method.preset("bow", detector="mser"))
    for other in (Method.preset("tree"), Method.preset("he", descriptor="csift"), Method.preset("he", words=21)):
        with pytest.raises(UsageError, match="trained for he words=20"):
            again.require_fit(other)
    cut = CentreTree(codebook.tree.centres[:-1], codebook.tree.first_child)
    misfits = [
        replace(codebook, tree=cut),
        replace(codebook, embedding=replace(codebook.embedding, medians=codebook.embedding.medians[1:])),
        replace(codebook, method=Method.preset("tree")),
    ]
    header = codebook.to_bytes().rindex(b"PK\1\2")
    encrypted = codebook.to_bytes()[: header + 8] + b"\1" + codebook.to_bytes()[header + 9 :]
    for data in (b"", codebook.to_bytes()[:-9], encrypted, *(misfit.to_bytes() for misfit in misfits)):
        with pytest.raises(InputError, match="damaged"):
            Codebook.from_bytes(data)
