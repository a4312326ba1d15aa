"""ASMK*: the residuals of each word, aggregated and binarised. It has no geometric verification."""

import tempfile
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from asmk.asmk_method import ASMKMethod
from asmk.codebook import Codebook
from numpy.typing import NDArray

from benchmarks.peers import Retrieval
from benchmarks.peers.sift import DIMENSIONS, Features, training_descriptors
from benchmarks.places import cached
from benchmarks.timing import timed

WORDS = 65536
ITERATIONS = 10
SETTINGS = {
    "build_ivf": {
        "kernel": {"binary": True},
        "ivf": {"use_idf": True},
        "quantize": {"multiple_assignment": 1},
        "aggregate": {},
    },
    "query_ivf": {
        "quantize": {"multiple_assignment": 3},
        "aggregate": {},
        "search": {"topk": None},
        "similarity": {"similarity_threshold": 0.0, "alpha": 3.0},
    },
}
# A random rotation spreads the variance evenly over a signature's bits.
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(DIMENSIONS, DIMENSIONS)))[0].astype(np.float32)


class NearbyWords:
    """Takes the place of the package's exact search for words, which costs more than all the rest on a processor."""

    @staticmethod
    def create_index(words: NDArray[np.float32]) -> Any:
        index = faiss.index_factory(DIMENSIONS, "IVF1024,Flat")
        index.train(words)
        index.add(words)
        faiss.extract_index_ivf(index).nprobe = 16
        return index


def vocabulary() -> Path:
    def train(target: Path) -> None:
        descriptors = training_descriptors()
        words = descriptors[np.random.default_rng(0).choice(len(descriptors), WORDS, replace=False)]
        for _ in range(ITERATIONS):
            nearest = NearbyWords.create_index(words).search(descriptors, 1)[1][:, 0]
            sums, counts = np.zeros_like(words), np.bincount(nearest, minlength=WORDS)
            np.add.at(sums, nearest, descriptors)
            words[counts > 0] = sums[counts > 0] / counts[counts > 0, None]
        np.save(target, words)

    return cached("asmk-words.npy", train)


def retrieve(frames: list[Features], examples: list[Features]) -> Retrieval:
    codebook = Codebook(NearbyWords, size=WORDS)
    codebook.index(np.load(vocabulary()) @ ROTATION)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "postings.npz"
        indexing = timed(_write_index, ASMKMethod(SETTINGS, {}, codebook=codebook), frames, path)
        size = path.stat().st_size
    searching = timed(_search, indexing.result, examples)
    return Retrieval(indexing.processor, searching.processor, size, searching.result)


def _write_index(method: Any, frames: list[Features], path: Path) -> Any:
    method = method.build_ivf(*_columns(frames))
    # The package's own pickle is slower and larger: it holds two arrays, with spare room, for each word.
    lists = method.inverted_file
    used = np.flatnonzero(lists.counts)
    signatures = np.concatenate([lists.ivf_vecs[word][: lists.counts[word]] for word in used])
    ids = np.concatenate([lists.ivf_image_ids[word][: lists.counts[word]] for word in used])
    np.savez(path, counts=lists.counts, signatures=signatures, ids=ids.astype(np.int32))
    return method


def _search(method: Any, examples: list[Features]) -> NDArray[np.float64]:
    _, asked, frames, found = method.query_ivf(*_columns(examples))
    scores = np.zeros((len(examples), frames.shape[1]))
    scores[asked[:, None], frames] = found
    return scores


def _columns(pictures: list[Features]) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """All descriptors, and the picture that each comes from."""
    descriptors = np.vstack([picture.descriptors for picture in pictures]).astype(np.float32) @ ROTATION
    return descriptors, np.repeat(np.arange(len(pictures)), [len(picture.descriptors) for picture in pictures])
