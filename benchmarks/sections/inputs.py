"""Whole jobs on large and small inputs, and first runs, through the command and through Python."""

import sys
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from benchmarks import material
from benchmarks.report import table
from benchmarks.suite import PHOTOS
from benchmarks.timing import RESIGHT, Timed, run, timed

PHOTO = PHOTOS.collection / "phone" / "book001.jpg"
SNAPSHOT = PHOTOS.folder / "examples" / "phone" / "book001.jpg"

# Each program takes a file or folder, and then the index.
_OPEN = "import sys; from resight import Index; Index.open(sys.argv[-1], create=True)"
WAYS: dict[str, dict[str, list[object]]] = {
    "command": {"start": [RESIGHT, "--help"], "index": [RESIGHT, "index"], "search": [RESIGHT, "search"]},
    "Python": {
        "start": [sys.executable, "-c", "from resight import Index"],
        "index": [sys.executable, "-c", f"{_OPEN}.add(sys.argv[1])"],
        "search": [sys.executable, "-c", f"{_OPEN}.search(sys.argv[1])"],
    },
}
DECODE = "import sys, av; all(av.open(sys.argv[1]).decode(video=0))"
VIDEO_JOB = f"index {material.LONG_VIDEO_SECONDS} s of 1080p video"

Jobs = dict[str, Timed[str]]


def measure() -> str:
    jobs = {way: _warm_jobs(way) for way in WAYS}
    decode = timed(run, sys.executable, "-c", DECODE, material.long_video()).processor
    return (
        f"{_table(jobs)}\n\nOne plain decode of the video by PyAV takes {decode:.1f} s of processor time, "
        f"so indexing it costs {jobs['command'][VIDEO_JOB].processor / decode:.1f} decodes."
    )


def measure_cold() -> str:
    return _table({way: _cold_jobs(way) for way in WAYS})


def _warm_jobs(way: str) -> Jobs:
    jpegs = material.large_jpegs()
    with tempfile.TemporaryDirectory() as scratch:
        job = partial(_job, way, Path(scratch))
        return {
            "`--help`, or `from resight import Index`": timed(run, *WAYS[way]["start"]),
            "index one photo": job("index", PHOTO, "one"),
            f"index {material.PHOTOS_TO_TIME} JPEGs of 12 megapixels": job("index", jpegs, "jpeg"),
            "index the same as HEIC": job("index", material.large_heics(), "heic"),
            VIDEO_JOB: job("index", material.long_video(), "video"),
            "search the one photo": job("search", SNAPSHOT, "one"),
            "search the JPEGs": job("search", SNAPSHOT, "jpeg"),
            "search the JPEGs with one of them": job("search", min(jpegs.iterdir()), "jpeg"),
        }


def _cold_jobs(way: str) -> Jobs:
    with tempfile.TemporaryDirectory() as scratch:
        job = partial(_job, way, Path(scratch), environment={"NUMBA_CACHE_DIR": f"{scratch}/kernels"})
        return {"first index, of one photo": job("index", PHOTO, "one"), "first search": job("search", SNAPSHOT, "one")}


def _job(
    way: str, folder: Path, verb: str, path: Path, index: str, environment: Mapping[str, str] | None = None
) -> Timed[str]:
    return timed(partial(run, environment=environment), *WAYS[way][verb], path, "--index", folder / index)


def _table(jobs: dict[str, Jobs]) -> str:
    heads = [f"{way}, {clock}" for way in jobs for clock in ("processor", "wall")]
    rows = [
        [label, *(f"{seconds:.2f}" for way in jobs.values() for seconds in (way[label].processor, way[label].wall))]
        for label in jobs["command"]
    ]
    return table(["seconds", *heads], rows)
