import numpy as np
import pytest

from resight.geometry.fitting import best_seed, make_pairs, refine
from resight.geometry.layout import Layout, project

SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def rotations(angles):
    return np.moveaxis([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]], (0, 1), (-2, -1))


def scene(seed, variant, count=120):
    """A view's layout, a homography, and the shapes and places that a frame then has for the view's features."""
    rng = np.random.default_rng(seed)
    shapes = rng.uniform(0.01, 0.03, (count, 1, 1)) * rotations(rng.uniform(0, 7, count))
    layout, _ = Layout.arrange(np.column_stack([rng.uniform(-0.48, 0.48, (count, 2)), shapes.reshape(-1, 4)]), SQUARE)
    flip = np.diag([1, -1 if variant & 1 else 1])
    homography = np.eye(3)
    homography[:2, :2], homography[2, :2] = (
        rotations(rng.uniform(0, 7)) @ np.diag([0.3, 0.22]) @ flip,
        rng.normal(0, 0.15, 2),
    )
    homography[:2] += 0.5 * homography[2]
    points, own = layout.regions[:, :2].astype(float), layout.regions[:, 2:].reshape(-1, 2, 2)
    places = project(homography, points)
    moved = np.stack([project(homography, points + 1e-3 * own[..., axis]) - places for axis in (0, 1)], axis=2) / 1e-3
    seen = moved @ flip * (-1 if variant & 2 else 1)
    return layout, homography, seen.reshape(-1, 4).astype(np.float32), places.astype(np.float32), rng


@pytest.mark.parametrize("seed", range(12))
def test_a_homography_is_recovered_from_few_true_matches(seed):
    variant = seed % 4
    layout, truth, shapes, places, rng = scene(seed, variant)
    shapes += rng.normal(0, 0.0004, shapes.shape)
    places += rng.normal(0, 0.0005, places.shape)
    tracks = np.arange(len(places))
    true = tracks % 5 == 0
    matches = np.column_stack(
        [np.where(true, tracks, (tracks + 53) % len(tracks)), tracks, tracks * 0 + variant]
    ).astype(np.int32)
    pairs, weights = make_pairs(layout.regions, shapes, places, matches), np.ones(len(matches), np.float32)
    _, _, agreeing = best_seed(pairs, matches, weights, np.ones(4, np.float32))
    homography, inliers = refine(pairs, matches, weights, agreeing, layout.extent, np.array([0.12, 0.07, 0.05, 0.04]))
    assert ((inliers > 0) == true).all()
    assert np.abs(project(homography, SQUARE) - project(truth, SQUARE)).max() < 0.01


@pytest.mark.parametrize("variant", range(4))
def test_guided_matching_pairs_each_track_with_its_own_feature(variant):
    layout, homography, shapes, places, _ = scene(variant, variant)
    places[::7] = -1
    matches = layout.neighbours(homography, variant, shapes, places, 0.03)
    assert matches[matches[:, 0] == matches[:, 1], 1].tolist() == np.flatnonzero(places[:, 0] >= 0).tolist()
    assert len(matches) < 1.2 * len(places)


def test_inliers_are_one_to_one():
    layout, _, shapes, places, _ = scene(0, 0)
    matches = np.repeat([[number, number, 0] for number in range(len(places))], 3, axis=0).astype(np.int32)
    pairs, weights = make_pairs(layout.regions, shapes, places, matches), np.ones(len(matches), np.float32)
    _, inliers = refine(pairs, matches, weights, weights, layout.extent, np.array([0.05]))
    assert matches[inliers > 0, 0].tolist() == list(range(len(places)))
