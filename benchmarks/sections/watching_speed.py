"""How fast `resight watch` is on 720p video, and how seldom it asks."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np

from benchmarks.material import Pixels
from benchmarks.places import DATA, cached
from benchmarks.report import table
from benchmarks.sections.recognition import FRAME_RATE, covers, index_of
from benchmarks.suite import VIDEO
from benchmarks.timing import timed
from resight.cores import single_threaded_libraries
from resight.media.playback import play
from resight.recognition.watching import Watcher

STILL_SECONDS, TILED_CLIPS, GRAIN = 10, 16, 4


def measure() -> str:
    videos = {
        "cockatoo.mp4, hand-held": DATA / "footage" / "cockatoo.mp4",
        "bigbuckbunny.mp4": DATA / "footage" / "bigbuckbunny.mp4",
        "planted clips, four at a time": cached("four-clips.mp4", lambda path: _write(path, _tiled())),
        "one frame of those, with grain": cached("still.mp4", lambda path: _write(path, _still())),
    }
    rows = []
    with index_of(covers()) as index, single_threaded_libraries():
        Watcher(index).watch(VIDEO.collection / VIDEO.names()[0])  # loads the kernels
        for name, path in videos.items():
            run = timed(Watcher(index).watch, path)
            counts = run.result.frames, run.result.queries, len(run.result.appearances)
            seconds = run.result.seconds
            rows.append(
                [name, f"{seconds:.1f}", *map(str, counts), f"{run.processor:.1f}", f"{seconds / run.processor:.1f}x"]
            )
    return table(["1280 x 720", "seconds", "frames", "queries", "appearances", "processor seconds", "speed"], rows)


def _tiled() -> Iterator[Pixels]:
    fours = np.reshape(VIDEO.names()[:TILED_CLIPS], (4, -1)).T
    for frames in chain.from_iterable(
        zip(*(play(VIDEO.collection / name) for name in four), strict=True) for four in fours
    ):
        tiles = [frame.pixels.to_ndarray(format="rgb24") for frame in frames]
        yield np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])


def _still() -> Iterator[Pixels]:
    picture = next(frame for number, frame in enumerate(_tiled()) if number == 45)
    grains = np.random.default_rng(0).normal(0, GRAIN, (7, *picture.shape[:2], 1))
    grainy = np.clip(picture + grains, 0, 255).astype(np.uint8)
    return (grainy[number % len(grainy)] for number in range(STILL_SECONDS * FRAME_RATE))


def _write(path: Path, frames: Iterable[Pixels]) -> None:
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", FRAME_RATE, {"crf": "23", "preset": "veryfast"}, width=1280, height=720)
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        video.mux(stream.encode())
