"""COLMAP's retrieval: a flat vocabulary, 64-bit Hamming embedding and vote-and-verify."""

import tempfile
from pathlib import Path

import numpy as np
import pycolmap

from benchmarks.peers import Retrieval
from benchmarks.peers.sift import DIMENSIONS, Features, training_descriptors
from benchmarks.places import cached
from benchmarks.timing import timed

WORDS = 32768
# COLMAP's k-means is exact, and an iteration takes minutes.
ITERATIONS = 4
SIGNATURE_BITS = 64
# The default length of COLMAP's ranking. All of it is verified.
SHORTLIST = 100


def vocabulary() -> Path:
    def train(target: Path) -> None:
        options = pycolmap.VisualIndex.BuildOptions(num_visual_words=WORDS, num_iterations=ITERATIONS, num_rounds=1)
        index = pycolmap.VisualIndex.create(DIMENSIONS, SIGNATURE_BITS)
        index.build(
            options, pycolmap.FeatureDescriptorsFloat(pycolmap.FeatureExtractorType.SIFT, training_descriptors())
        )
        index.write(target)

    return cached("colmap-vocabulary.bin", train)


def retrieve(frames: list[Features], examples: list[Features]) -> Retrieval:
    scores = np.zeros((len(examples), len(frames)))
    query_seconds = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "index.bin"
        indexing = timed(_write_index, pycolmap.VisualIndex.read(vocabulary()), frames, path)
        for first in range(0, len(examples), len(frames)):
            searching = timed(_searcher(path, examples[first : first + len(frames)]).all_pairs)
            query_seconds += searching.processor
            ranks = np.zeros(len(frames))
            # Python gets ranks and no scores, so a topic's examples are fused by reciprocal rank.
            for example, frame in searching.result:
                ranks[example - 1] += 1
                scores[first + example - 1, frame - 1] = 1 / ranks[example - 1]
        size = path.stat().st_size - vocabulary().stat().st_size
    return Retrieval(indexing.processor, query_seconds, size, scores)


def _write_index(index: pycolmap.VisualIndex, frames: list[Features], path: Path) -> None:
    options = pycolmap.VisualIndex.IndexOptions(num_threads=1)
    for number, features in enumerate(frames, 1):
        index.add(
            options, number, pycolmap.keypoints_from_matrix(features.keypoints), _descriptors(features).to_float()
        )
    index.prepare()
    index.write(path)


def _searcher(index: Path, examples: list[Features]) -> pycolmap.VocabTreePairGenerator:
    """Search through the pair generator, since `VisualIndex.query` returns nothing to Python.

    The generator first indexes every image of its database whose id is new. So that the examples stay out of the
    index, they take the ids of indexed frames: there must be no more examples than frames.
    """
    database = pycolmap.Database.open(":memory:")
    camera = database.write_camera(pycolmap.Camera(model="SIMPLE_PINHOLE", width=1, height=1, params=[1, 0, 0]))
    for position, features in enumerate(examples):
        image = database.write_image(pycolmap.Image(name=str(position), camera_id=camera))
        database.write_keypoints(image, features.keypoints)
        database.write_descriptors(image, _descriptors(features))
    options = pycolmap.VocabTreePairingOptions(
        vocab_tree_path=index, num_images=SHORTLIST, num_images_after_verification=SHORTLIST, num_threads=1
    )
    return pycolmap.VocabTreePairGenerator(options, database, range(1, len(examples) + 1))


def _descriptors(features: Features) -> pycolmap.FeatureDescriptors:
    return pycolmap.FeatureDescriptors(pycolmap.FeatureExtractorType.SIFT, features.descriptors)
