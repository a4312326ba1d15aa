"""Resight beside COLMAP, ASMK* and OpenCV's SIFT, on the same files."""

import multiprocessing
import tempfile
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pycolmap
from threadpoolctl import threadpool_limits

from benchmarks.acceptance import accept
from benchmarks.peers import Retrieval, asmk_star, colmap, sift
from benchmarks.report import table
from benchmarks.suite import PHOTOS, VIDEO, Rankings, Suite, count_examples
from benchmarks.timing import timed

PEERS = {"COLMAP": colmap, "ASMK*": asmk_star}


@dataclass(frozen=True)
class Figures:
    index_ms: float
    query_ms: float | None = None
    kilobytes: float | None = None
    accuracy: float | None = None


def measure(share: float) -> str:
    for peer in PEERS.values():
        peer.vocabulary()
    return "\n\n".join(_compare(suite, unit, share) for suite, unit in ((PHOTOS, "photo"), (VIDEO, "clip")))


def _compare(whole: Suite, unit: str, share: float) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        suite = whole.subset(share, Path(scratch)) if share < 1 else whole
        ours = {"Resight": _resight(suite)}
        if share < 1:
            ours["Resight, on the whole suite"] = _resight(whole)
        # Resight keeps every core busy, so the peers do too.
        with ProcessPoolExecutor(None, multiprocessing.get_context("spawn"), _use_one_thread) as pool:
            theirs = _peers(suite, pool)
        topics = suite.topics(*suite.sets())
        title = (
            f"**{unit.capitalize()}s**, at a share of {share:g}: {len(suite.names())} of {len(whole.names()):,} files, "
            f"and {len(topics)} topics with {count_examples(topics)} examples."
        )
    heads = ["", f"index, ms a {unit}", "speed, against COLMAP", "query, ms an example", "speed, against ASMK*"]
    rows = [_row(name, figures, theirs["COLMAP"], theirs["ASMK*"]) for name, figures in (ours | theirs).items()]
    return f"{title}\n\n{table([*heads, f'KB a {unit}', 'mAP'], rows)}"


def _row(name: str, figures: Figures, indexer: Figures, searcher: Figures) -> list[str]:
    cells = [name, f"{figures.index_ms:,.0f}", f"{indexer.index_ms / figures.index_ms:.1f}x"]
    if figures.query_ms is None or searcher.query_ms is None:
        return [*cells, "", "", "", ""]
    query = [f"{figures.query_ms:,.0f}", f"{searcher.query_ms / figures.query_ms:.1f}x"]
    return [*cells, *query, f"{figures.kilobytes:,.0f}", f"{figures.accuracy:.3f}"]


def _resight(suite: Suite) -> Figures:
    figures = accept(suite)
    kilobytes = 1e3 * figures["index.megabytes"] / len(suite.names())
    return Figures(figures["index.cpu_ms_per_file"], figures["query.cpu_ms_per_example"], kilobytes, figures["map"])


def _peers(suite: Suite, pool: Executor) -> dict[str, Figures]:
    """Features are extracted once, and each peer is charged for all of it."""
    paths = [suite.collection / name for name in suite.names()]
    examples = [example for topic in suite.topics(*suite.sets()) for example in topic["examples"]]
    files = list(pool.map(partial(timed, sift.describe_file), paths))
    queries = list(pool.map(partial(timed, sift.describe_example, suite.folder), examples))
    frames = [frame for file in files for frame in file.result]
    jobs = {
        name: pool.submit(peer.retrieve, frames, [query.result for query in queries]) for name, peer in PEERS.items()
    }
    opencv_seconds = sum(job.processor for job in pool.map(partial(timed, sift.count_opencv_features), paths))
    figures = {}
    for name, job in jobs.items():
        retrieval = job.result()
        figures[name] = Figures(
            index_ms=1e3 * (sum(file.processor for file in files) + retrieval.index_seconds) / len(files),
            query_ms=1e3 * (sum(query.processor for query in queries) + retrieval.query_seconds) / len(queries),
            kilobytes=retrieval.index_bytes / 1e3 / len(files),
            accuracy=suite.mean_average_precision(_rank(suite, retrieval, [len(file.result) for file in files])),
        )
    return figures | {"OpenCV's SIFT, extraction alone": Figures(1e3 * opencv_seconds / len(files))}


def _rank(suite: Suite, retrieval: Retrieval, frame_counts: list[int]) -> Rankings:
    """A frame scores the sum over a topic's examples, and a file what its best frame scores."""
    owners = np.repeat(suite.names(), frame_counts)
    rankings = {}
    rows = iter(retrieval.scores)
    for topic in suite.topics(*suite.sets()):
        scores = np.sum([next(rows) for _ in topic["examples"]], axis=0)
        best_first = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
        rankings[topic["id"]] = list(dict.fromkeys(owners[best_first].tolist()))
    return rankings


def _use_one_thread() -> None:
    """Threads that wait for each other would add to a peer's processor time."""
    threadpool_limits(1)
    cv2.setNumThreads(1)
    pycolmap.logging.minloglevel = pycolmap.logging.WARNING.value
