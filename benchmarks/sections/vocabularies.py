"""What `resight experiment` cannot measure: a pruned tree's rate and distortion, and a wall from ever further aside."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.places import DATA
from benchmarks.report import table
from resight import Detail, Example, Hit, Index, Kind, Method
from resight.arrays import Array
from resight.features.describer import Describer
from resight.indexing.training import spreading
from resight.vocabulary.k_means import grow_tree
from resight.vocabulary.pruning import Pruner

PHOTOS = sorted((DATA / "train").glob("*.jpg"))
WALL = DATA / "homographies" / "graf"
# The camera's angle to the first view, in degrees, for views 2 to 6.
ANGLES = (20, 30, 40, 50, 60)
BRANCHING, DEPTH = 10, 4
RATES = (12, 11, 9.5, 8, 6.5)
TILTS = (0, 45, 60)


def measure(photos: int = 60, distractors: int = 15) -> str:
    heads = ["tree", "words", "bits for each feature", "distortion"]
    return "\n\n".join(
        [
            table(heads, _trees(photos)),
            f"Grown on {photos} photos of `train`, pruned on {photos} others, and measured on a third {photos}.",
            table(["graf", *(f"{angle}°" for angle in ANGLES)], (_wall(tilt, distractors) for tilt in TILTS)),
            f"The rank of the wall's first view among {distractors + 1} photos, its score over the best other's, and "
            "if RANSAC finds it, how far from the truth it puts the middle of the view.",
        ]
    )


def _trees(photos: int) -> Iterator[list[str]]:
    growing, pruning, measuring = (_descriptors(PHOTOS[part * photos : (part + 1) * photos]) for part in range(3))
    with spreading() as spread:
        # With one seed, each is the top of the next.
        trees = {
            f"{depth} levels": grow_tree(growing, BRANCHING, depth, np.random.default_rng(0), spread)
            for depth in range(2, DEPTH + 1)
        }
        pruner = Pruner(trees[f"{DEPTH} levels"], pruning, spread)
        trees |= {f"{DEPTH} levels, `rate = {rate}`": pruner.prune(rate)[0] for rate in RATES}
        for name, tree in trees.items():
            quality = Pruner(tree, measuring, spread).whole
            yield [name, f"{len(tree.leaves):,}", f"{quality.rate:.2f}", f"{quality.distortion:.4f}"]


def _descriptors(paths: list[Path]) -> Array:
    describer = Describer(Method.preset("tree"), Detail.NORMAL)
    greys = (np.asarray(Image.open(path).convert("L")) for path in paths)
    return np.concatenate([describer.features(grey, grey.size, Kind.PHOTO).descriptors for grey in greys])


def _wall(tilt: int, distractors: int) -> list[str]:
    method = Method.preset("tree", tilt=tilt, depth=3, signatures=True, score="symmetric", threshold=22)
    cells = [f"`tilt = {tilt}`"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        Index.open(Path(scratch, "index"), create=True, method=method) as index,
    ):
        index.add(WALL / "img1.jpg", *PHOTOS[:distractors])
        for number in range(2, 2 + len(ANGLES)):
            view = WALL / f"img{number}.jpg"
            scores = {hit.name: hit.score for hit in index.search(view)}
            own = scores.pop("img1.jpg", -np.inf)
            cell = f"{1 + sum(other >= own for other in scores.values())}, {np.exp(own - max(scores.values())):.1f}x"
            found = index.search(Example(view, box=_middle(view)), None, method=method.varied(verification="ransac"))
            errors = [_middle_error(hit, view, number) for hit in found if hit.name == "img1.jpg"]
            cells.append(f"{cell}, {errors[0]:.0f} px" if errors else f"{cell}, not found")
    return cells


def _middle(view: Path) -> tuple[int, int, int, int]:
    """The middle half each way."""
    with Image.open(view) as image:
        return image.width // 4, image.height // 4, 3 * image.width // 4, 3 * image.height // 4


def _middle_error(hit: Hit, view: Path, number: int) -> float:
    """RANSAC's map is affine, so it cannot get the corners of a steep view right."""
    middle = np.reshape(_middle(view), (1, 2, 2)).mean(axis=1, keepdims=True)
    truth = cv2.perspectiveTransform(middle, np.linalg.inv(np.loadtxt(WALL / f"H1to{number}p")))
    return float(np.linalg.norm(truth - np.mean(hit.quad, axis=0)))
