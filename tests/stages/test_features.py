"""Each feature kernel against plain NumPy, and the properties that matching relies on."""

import cv2
import numpy as np
import pytest
import skimage.data
from scipy.ndimage import gaussian_filter, map_coordinates

from resight.features import hessian, packing, patches, symmetry
from resight.features.extraction import extract
from resight.features.pyramid import FIRST_BLUR, LEVELS, STEPS, build_pyramid
from resight.features.tracks import follow

# A side of 2^k + 1, so that every octave samples a mirror image at the same places.
GREY = np.ascontiguousarray(skimage.data.camera()[70:327, 130:387])


def test_levels_have_the_stated_blur():
    pyramid = build_pyramid(GREY)
    for octave in range(3):
        for level in range(LEVELS):
            sigma = np.sqrt((FIRST_BLUR * 2 ** (octave + level / STEPS)) ** 2 - 0.25)
            expected = gaussian_filter(GREY.astype(float), sigma, mode="nearest")[:: 2**octave, :: 2**octave]
            assert np.abs(pyramid.octave(octave)[level] - expected)[8:-8, 8:-8].max() < 1.5


def test_keypoints_are_the_maxima_of_the_hessian():
    pyramid = build_pyramid(GREY)
    levels = pyramid.octave(0).astype(float)
    xx, yy = (np.roll(levels, 1, axis) + np.roll(levels, -1, axis) - 2 * levels for axis in (2, 1))
    xy = np.gradient(np.gradient(levels, axis=1), axis=2)
    sigmas = FIRST_BLUR * 2 ** (np.arange(LEVELS) / STEPS)
    response = np.abs(xx * yy - xy**2) * sigmas[:, None, None] ** 4
    offsets = [(0, dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]
    offsets += [(level, *step) for level in (-1, 1) for step in ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0))]
    peaks = response > np.max([np.roll(response, offset, (0, 1, 2)) for offset in offsets], axis=0)
    peaks &= response > hessian.MIN_STRENGTH
    expected = {(x + 2, y + 2, level + 1) for level, y, x in np.argwhere(peaks[1:-1, 2:-2, 2:-2])}

    x, y, sigma, _ = hessian.detect(pyramid).T
    places = np.rint([x, y, STEPS * np.log2(sigma / FIRST_BLUR)]).astype(int).T
    found = {tuple(place) for place in places if place[2] <= STEPS}
    assert len(expected) > 300
    assert len(found ^ expected) <= len(expected) / 100  # ties in float32


def blob(across, down, degrees=0.0):
    y, x = np.mgrid[:161, :161] - 80.0
    turn = np.radians(degrees)
    along, beside = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    return (40 + 180 * np.exp(-((along / across) ** 2 + (beside / down) ** 2) / 2)).round().astype(np.uint8)


@pytest.mark.parametrize("sigma", [2.5, 4, 7, 11])
def test_a_blob_is_found_at_its_size(sigma):
    points = hessian.detect(build_pyramid(blob(sigma, sigma)))
    assert points[points[:, 3].argmax(), :3] == pytest.approx([80, 80, sigma], rel=0.08, abs=0.2)


@pytest.mark.parametrize("degrees", [0, 30, 100])
def test_a_region_is_elongated_along_its_blob(degrees):
    pyramid = build_pyramid(blob(8, 4, degrees))
    points = hessian.detect(pyramid)
    axes, lengths, _ = np.linalg.svd(
        patches.find_regions(pyramid, points[[points[:, 3].argmax()]])[0, 2:].reshape(2, 2)
    )
    assert 1.25 < lengths[0] / lengths[1] < 2.1
    assert abs(axes[:, 0] @ [np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]) > 0.995


def plain_root_sift(pyramid, region):
    grid, shape = patches.SIFT_GRID, region[2:].reshape(2, 2)
    level = max(0, int(STEPS * np.log2(np.sqrt(np.linalg.det(shape)) / FIRST_BLUR) + grid.level_shift + 0.5))
    x, y = (region[:2, None] + shape @ [grid.across, grid.down]) / 2 ** (level // STEPS)
    patch = map_coordinates(pyramid.octave(level // STEPS)[level % STEPS], [y, x], order=1, mode="nearest")
    dy, dx = np.gradient(patch.reshape(grid.side, grid.side))
    turns = np.arctan2(dy, dx)[..., None] / (2 * np.pi) * 8 - np.arange(8)
    votes = (
        np.maximum(0, 1 - np.abs((turns + 4) % 8 - 4)) * (np.hypot(dx, dy) * grid.window.reshape(dx.shape))[..., None]
    )
    sift = np.einsum("yr,xc,yxb->rcb", patches.CELL_WEIGHTS, patches.CELL_WEIGHTS, votes).ravel()
    sift = np.minimum(sift, 0.2 * np.linalg.norm(sift))
    return np.sqrt(sift / sift.sum())


def test_descriptors_equal_plain_root_sift():
    pyramid = build_pyramid(GREY)
    regions = patches.find_regions(pyramid, hessian.detect(pyramid)[::10].copy())
    expected = np.array([plain_root_sift(pyramid, region) for region in regions])
    assert np.linalg.norm(patches.describe(pyramid, regions) - expected, axis=1).max() < 0.02


@pytest.mark.parametrize("variant", range(symmetry.VARIANTS))
def test_a_variant_of_a_picture_permutes_its_descriptors(variant):
    changed = GREY[:, ::-1] if variant & symmetry.MIRRORED else GREY
    changed = 255 - changed if variant & symmetry.INVERTED else changed.copy()
    predicted = extract(GREY, 10**4).descriptors[:, symmetry.permutation(variant)]
    assert np.mean((predicted @ extract(changed, 10**4).descriptors.T).max(axis=1) > 0.999) > 0.95


def test_a_quarter_turn_changes_no_descriptor():
    turned = extract(np.rot90(GREY).copy(), 10**4).descriptors
    assert np.mean((extract(GREY, 10**4).descriptors @ turned.T).max(axis=1) > 0.999) > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (3, 400), (12, 12), (13, 900), (200, 200)])
def test_flat_and_tiny_pictures_have_no_features(shape):
    assert extract(np.full(shape, 77, np.uint8), 100).descriptors.shape == (0, 128)


@pytest.mark.parametrize(
    ("scene", "view", "repeatability", "matched"),
    [
        ("graf", 2, 0.5, 0.4),
        ("graf", 4, 0.3, 0.1),
        ("boat", 3, 0.4, 0.3),
        ("bark", 3, 0.2, 0.1),
        ("leuven", 4, 0.5, 0.4),
    ],
)
def test_features_repeat_in_real_views(shared_data, scene, view, repeatability, matched):
    """The shares, of the points that both views show, that come again at their scale, and that match there."""
    folder = shared_data / "homographies" / scene
    pictures = [cv2.imread(str(folder / f"img{number}.jpg"), cv2.IMREAD_GRAYSCALE) for number in (1, view)]
    first, second = (extract(picture, 1500) for picture in pictures)
    here, there = first.regions * max(pictures[0].shape), second.regions * max(pictures[1].shape)
    homography = np.loadtxt(folder / f"H1to{view}p")
    mapped = np.column_stack([here[:, :2], np.ones(len(here))]) @ homography.T
    places = mapped[:, :2] / mapped[:, 2:]
    sigmas = 2 ** packing.pose(here[:, 2:])[0] * np.sqrt(np.abs(np.linalg.det(homography) / mapped[:, 2] ** 3))
    shown = ((places > 0) & (places < pictures[1].shape[::-1])).all(axis=1) & (sigmas > 1.5)
    near = np.linalg.norm(places[:, None] - there[:, :2], axis=2) < np.maximum(3, sigmas)[:, None]
    same = near & (np.abs(np.log2(sigmas)[:, None] - packing.pose(there[:, 2:])[0]) < 0.5)
    nearest = (first.descriptors @ second.descriptors.T).argmax(axis=1)
    assert same.any(axis=1)[shown].mean() > repeatability
    assert same[np.arange(len(here)), nearest][shown].mean() > matched


def test_packed_regions_come_back_nearly_the_same():
    regions = extract(GREY, 500).regions
    geometry = packing.pack_tracks(regions, np.ones(len(regions), np.uint8))
    shapes, places = packing.unpack_tracks(geometry, np.empty((0, 3), np.uint8), 1)
    errors = np.linalg.norm(shapes - regions[:, 2:], axis=1) / np.linalg.norm(regions[:, 2:], axis=1)
    assert np.abs(places[0] - regions[:, :2]).max() <= 0.51 / 4096
    assert np.median(errors) < 0.12
    assert errors.max() < 0.3


def test_a_track_has_the_median_vector_and_its_place_in_each_frame():
    rng = np.random.default_rng(0)
    regions = np.column_stack([rng.uniform(0.1, 0.7, (50, 2)), np.tile([0.01, 0, 0, 0.01], (50, 1))]).astype(np.float32)
    vectors = (rng.normal(0, 30, (50, 128)) + rng.normal(0, 6, (5, 50, 128))).clip(-127, 127).astype(np.int8)
    moved = [regions + np.float32([0.03 * frame, 0, 0, 0, 0, 0]) for frame in range(5)]
    # The first ten are hidden in the second frame and the third.
    kept = [slice(10 if frame in (1, 2) else 0, None) for frame in range(5)]
    tracks = follow([moved[f][kept[f]] for f in range(5)], [vectors[f, kept[f]] for f in range(5)])
    assert tracks.shown.tolist() == [[True, False, False, True, True]] * 10 + [[True] * 5] * 40
    assert (tracks.vectors[10:] == np.median(vectors[:, 10:], axis=0)).all()
    assert (tracks.vectors[:10] == np.median(vectors[[0, 3, 4], :10], axis=0)).all()
    assert (tracks.places[:, 4] == moved[4][:, :2]).all()
