"""CHoG, pruning, multi-view trees, product codes, sparse coding and raw descriptors, against plain versions."""

from itertools import product

import cv2
import numpy as np
import pytest
import skimage.data
from sklearn.linear_model import Lasso

from resight import Detail, Kind, Method, UsageError
from resight.features import chog
from resight.features.describer import SCALE, Describer, as_int8
from resight.features.extraction import Features
from resight.features.tilting import map_regions, tilted_features, view_homography
from resight.scoring.hamming import hamming_scores
from resight.scoring.neighbours import NEIGHBOURS, RawDescriptors
from resight.scoring.postings import Postings, pack_payload, raw_vectors, unpack_payload
from resight.vocabulary.codebook import Codebook
from resight.vocabulary.codebook_training import train_codebook
from resight.vocabulary.k_means import grow_tree
from resight.vocabulary.product_codes import ProductCodes
from resight.vocabulary.pruning import Pruner
from resight.vocabulary.sparse_coding import PENALTY, sparse_weights

CAMERA = skimage.data.camera()[60:260, 130:370]


def spread(work, chunks):
    return list(map(work, chunks))


def uneven(seed, count):
    """Nearly all of their variance is in the first 16 dimensions."""
    deviations = np.where(np.arange(128) < 16, 14, 1.5)
    return np.clip(np.random.default_rng(seed).normal(50, deviations, (count, 128)), 0, 127).astype(np.int8)


def squares(vectors, others):
    return ((vectors[:, None].astype(np.int32) - others) ** 2).sum(axis=2)


def test_a_histogram_is_rounded_to_the_type_that_the_rounding_algorithm_gives():
    histograms = np.random.default_rng(0).dirichlet(np.ones(5), 300).astype(np.float32)
    for histogram, code in zip(histograms, chog.nearest_types(histograms), strict=True):
        counts = np.rint(6 * histogram)
        # Correct the sum where the rounding went furthest that way.
        excess = int(counts.sum()) - 6
        counts[np.argsort(np.sign(excess) * (6 * histogram - counts))[: abs(excess)]] -= np.sign(excess)
        assert chog.TYPES[code].tolist() == counts.tolist()


def test_chog_puts_gradients_in_their_bins_and_cells():
    ramp = np.tile(np.arange(18, dtype=np.float32), (18, 1))
    histograms = chog.gradient_histograms(np.array([0 * ramp, ramp, ramp.T, -ramp, -ramp.T, np.maximum(ramp, 9)]))
    assert histograms[:5].argmax(axis=2).tolist() == [[number] * 9 for number in range(5)]
    # The last is flat on the left. The ring starts on the right.
    assert (histograms[5, 1].argmax(), histograms[5, 5].argmax()) == (1, 0)
    np.testing.assert_allclose(histograms.sum(axis=2), 1, rtol=1e-5)


def test_chog_recognises_a_turned_and_dimmed_patch():
    describer = Describer(Method.preset("bow", descriptor="chog", points=150), Detail.NORMAL)
    first, second = (describer.features(own, own.size, Kind.PHOTO) for own in (CAMERA, np.rot90(CAMERA // 2).copy()))
    nearest = squares(first.descriptors, second.descriptors).argmin(axis=1)
    expected = np.column_stack([first.regions[:, 1], 1 - first.regions[:, 0]])
    assert np.mean(np.linalg.norm(second.regions[nearest, :2] - expected, axis=1) < 0.01) > 0.6


@pytest.mark.parametrize(("name", "width"), [("bow", 9), ("pairs", 18)])
def test_every_chog_is_stored_in_nine_bytes_without_loss(name, width):
    method = Method.preset(name, descriptor="chog", raw=True)
    codes = (np.arange(210 * 9) // 9 + np.arange(210 * 9) % 9) % 210
    vectors = as_int8(chog.decode_chog(codes.reshape(-1, 9))).reshape(-1, method.dimensions)
    payload = pack_payload(method, None, np.ones(len(vectors)), vectors)
    assert payload.shape[1] == width and payload.ravel().tolist() == codes.tolist()
    assert np.array_equal(raw_vectors(method, unpack_payload(method, payload).raw), vectors)


def subtrees(tree, node):
    """The leaves of each."""
    if node >= len(tree.first_child) - 1:
        return [(node,)]
    children = [subtrees(tree, child) for child in range(*tree.first_child[node : node + 2])]
    return [(node,)] * (node > 0) + [sum(choice, ()) for choice in product(*children)]


def plain_quality(tree, vectors):
    words = tree.nearest(vectors, 1, 1)[0][:, 0]
    shares = np.unique(words, return_counts=True)[1] / len(words)
    return -shares @ np.log2(shares), ((vectors.astype(int) - tree.leaves[words]) ** 2).sum(axis=1).mean() / SCALE**2


@pytest.mark.parametrize("seed", range(3))
def test_pruning_finds_the_best_of_all_subtrees(seed):
    tree, vectors = grow_tree(uneven(seed, 200), 2, 4, np.random.default_rng(seed), spread), uneven(9, 150)
    nodes, terms = tree.nearest(vectors, 1, 1)[0][:, 0] + len(tree.first_child) - 1, np.zeros((len(tree.centres), 2))
    for _ in range(4):
        for node in set(nodes):
            share, error = np.mean(nodes == node), squares(vectors[nodes == node], tree.centres[[node]]).sum()
            terms[node] = -share * np.log2(share), error / len(vectors) / SCALE**2
        nodes = tree.parents[nodes]
    candidates, pruner = subtrees(tree, 0), Pruner(tree, vectors, spread)
    qualities = np.array([terms[list(leaves)].sum(axis=0) for leaves in candidates])
    best = {slope: candidates[np.argmin(qualities @ (slope, 1))] for slope in np.geomspace(1e-5, 1e-2, 25)}
    assert len(set(best.values())) > 3
    for slope, leaves in best.items():
        assert np.flatnonzero(pruner.leaves_at(slope)).tolist() == sorted(leaves)
        rate, distortion = terms[list(leaves)].sum(axis=0)
        pruned, quality = pruner.prune(rate + 1e-9)
        pruned.require_sound(128)
        assert len(pruned.leaves) == len(leaves)
        np.testing.assert_allclose([quality, plain_quality(pruned, vectors)], [(rate, distortion)] * 2)
    np.testing.assert_allclose(pruner.whole, plain_quality(tree, vectors))


def test_a_tilted_view_is_what_a_pinhole_camera_sees():
    points, angle = np.random.default_rng(0).uniform(-0.4, 0.4, (20, 2)), np.radians(50)
    seen = points * (np.cos(angle), 1) / (2.5 + points[:, :1] * np.sin(angle)) * (2.5 - 0.5 * np.sin(angle))
    homography, middle = view_homography(np.array([1, 0.8]), (1, 0), 50), (0.5, 0.4)
    regions = np.hstack([points + middle, np.tile([1e-3, 0, 0, 1e-3], (20, 1))])
    mapped = map_regions(homography, regions)
    np.testing.assert_allclose(mapped[:, :2], seen + middle, atol=1e-6)
    # A shape's first column is a small step across.
    stepped = cv2.perspectiveTransform(regions[None, :, :2] + (1e-3, 0), homography)[0]
    np.testing.assert_allclose(mapped[:, [2, 4]], stepped - mapped[:, :2], atol=1e-6)


def test_a_squeezed_picture_matches_the_side_views_at_the_right_places():
    describer = Describer(Method.preset("tree", points=100, side=120), Detail.NORMAL)
    squeezed = cv2.resize(CAMERA, (80, 200), interpolation=cv2.INTER_AREA)
    query = describer.features(squeezed, squeezed.size, Kind.PHOTO)
    views = [describer.features(CAMERA, CAMERA.size, Kind.PHOTO)]
    views += tilted_features(describer, CAMERA, CAMERA.size, Kind.PHOTO, 65)
    right = []
    for view in views:
        places = view.regions[squares(query.descriptors, view.descriptors).argmin(axis=1), :2] * 240
        right.append(np.sum(np.linalg.norm(places - query.regions[:, :2] * (600, 200), axis=1) < 5))
    assert min(right[1:3]) > 1.25 * right[0] > 3 * max(right[3:])


def test_each_view_has_a_tree_of_its_own():
    method = Method.preset("tree", tilt=45, branching=3, depth=2, signatures=True)
    pictures = [uneven(number, 40 + number) // 4 + np.int8(20 * (number % 5)) for number in range(15)]
    codebook = Codebook.from_bytes(train_codebook(method, pictures, 120, spread).to_bytes())
    assert codebook.tree.branch_starts.tolist() == [0, 9, 18, 27, 36, 45]
    assert codebook.pictures[:6].tolist() == [3] * 6
    assert (codebook.tree.leaves[:, 20] // 20).tolist() == np.repeat(range(5), 9).tolist()
    # An example goes through all five, however far from it they are.
    example = Features(np.zeros((40, 6), np.float32), pictures[0])
    assert np.bincount(codebook.quantise([example] * 5, method, "rank", 2).words // 9).tolist() == [80] * 5
    with pytest.raises(UsageError, match="does not fit"):
        codebook.require_fit(Method.preset("tree"))


@pytest.fixture(scope="module")
def quantisers():
    vectors, centre = uneven(0, 700), np.full((1, 128), 50, np.int8)
    given = vectors, np.zeros(700, np.int32), centre
    return {balance: ProductCodes.learn(*given, balance, np.random.default_rng(0)) for balance in (False, True)}


def test_a_product_code_names_the_nearest_centroids_and_balancing_evens_out_the_groups(quantisers):
    residuals, errors = uneven(1, 200) - np.float32(50), {}
    for balance, codes in quantisers.items():
        np.testing.assert_allclose(codes.rotation @ codes.rotation.T, np.eye(128), atol=1e-4)
        groups = (residuals @ codes.rotation.T).reshape(-1, 8, 16)
        distances = ((groups[:, :, None] - codes.centroids) ** 2).sum(axis=3)
        errors[balance] = ((codes.decode(codes.signatures(residuals)).reshape(-1, 8, 16) - groups) ** 2).sum(axis=2)
        np.testing.assert_allclose(errors[balance], distances.min(axis=2), rtol=1e-3)
        variances = groups.var(axis=0).sum(axis=1)
        assert (variances.max() < 1.6 * variances.min()) == balance
    assert errors[True].sum() < 0.4 * errors[False].sum()


@pytest.mark.parametrize("threshold", [20, 28, 65])
def test_product_codes_match_by_their_angle(quantisers, threshold):
    codes, (query, stored) = quantisers[True], (uneven(seed, 24) - np.float32(50) for seed in (2, 3))
    signatures, ones = codes.signatures(stored), np.ones(24, np.float32)
    decoded = codes.decode(signatures) @ codes.rotation
    cosines = query @ decoded.T / np.outer(np.linalg.norm(query, axis=1), np.linalg.norm(decoded, axis=1))
    bits = 64 * np.arccos(cosines) / np.pi
    np.testing.assert_allclose(codes.distances(query, signatures), bits.diagonal(), atol=0.01)
    # One word, and six shots of four features.
    postings = Postings(np.array([0, 24]), np.arange(24, dtype=np.int32) // 4, signatures, ones, None, 6)
    method, words = Method.preset("he", code="product", score="asymmetric", threshold=threshold), np.zeros(24, np.int32)
    scores = hamming_scores(
        postings, method, words, ones, signatures, ones, None, (codes.directions(query), codes.centroids)
    )
    assert scores.any() and scores.tolist() == (bits < threshold).reshape(24, 6, 4).any(axis=2).sum(axis=0).tolist()


def test_sparse_weights_are_those_of_the_non_negative_lasso():
    rng = np.random.default_rng(0)
    centres = (127 * rng.random((20, 6, 128)) ** 4).astype(np.int8)
    vectors = (rng.dirichlet([0.4] * 6, 20)[:, None] @ centres)[:, 0].astype(np.int8)
    weights = sparse_weights(vectors, centres)
    for vector, atoms, own in zip(vectors, centres, weights, strict=True):
        # scikit-learn divides the squared error by twice the number of dimensions.
        lasso = Lasso(PENALTY / 256, fit_intercept=False, positive=True, tol=1e-9)
        expected = lasso.fit(atoms.T / np.linalg.norm(atoms, axis=1), vector / np.linalg.norm(vector)).coef_
        np.testing.assert_allclose(own, expected / expected.sum(), atol=1e-4)
    assert 0.2 < np.mean(weights == 0) < 0.8
    assert sparse_weights(0 * vectors[:1], centres[:1, [0, 0]]).tolist() == [[1, 0]]
    assert sparse_weights(vectors[:0], centres[:0]).shape == (0, 6)


def test_raw_descriptors_vote_by_the_formula_and_a_kd_tree_comes_close():
    stored, orders = uneven(0, 1500), [uneven(1, 30), uneven(2, 30)]
    shots = np.random.default_rng(0).choice(4, 1500, p=[0.02, 0.08, 0.3, 0.6]).astype(np.int32)
    exact, forest = (RawDescriptors(stored, shots, 5, is_exact) for is_exact in (True, False))
    for given in (orders[:1], orders):
        distances = np.array([squares(order, stored) for order in given])
        farthest = np.sort(np.hstack(distances))[:, NEIGHBOURS - 1]
        nearest = np.array([distances[:, :, shots == shot].min(axis=(0, 2)) for shot in range(4)])
        expected = [*(np.maximum(1 - nearest / farthest, 0) ** 2).sum(axis=1), 0]
        np.testing.assert_allclose(exact.score(given), expected, rtol=1e-5)
        np.testing.assert_allclose(forest.score(given), expected, rtol=0.15)


@pytest.mark.parametrize(("count", "is_exact"), list(product((0, 1, 5), (True, False))))
def test_raw_descriptors_may_be_few(count, is_exact):
    stored = RawDescriptors(uneven(0, count), np.arange(count, dtype=np.int32), 5, is_exact)
    assert np.count_nonzero(stored.score([uneven(1, 1)])) == max(count - 1, 0)
    assert not stored.score([uneven(1, 0)]).any()


def test_a_descriptor_with_many_exact_copies_still_votes():
    copies = RawDescriptors(uneven(0, 1).repeat(40, axis=0), np.zeros(40, np.int32), 2, True)
    assert copies.score([uneven(0, 1)]).tolist() == [1, 0]
