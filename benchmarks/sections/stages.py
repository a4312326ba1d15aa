"""Where the time goes, from a sampling profile of the real commands."""

import json
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.report import table
from benchmarks.suite import PHOTOS, VIDEO, count_examples
from benchmarks.timing import RESIGHT, SCRIPTS, run

# A sample belongs to the first stage that has one of its files anywhere on the stack.
STAGES = {
    "start: imports, loading kernels": ["<frozen importlib", "numba/core/"],
    "decoding, shots and sampling": ["resight/media/worker", "resight/search/regions"],
    "pyramid": ["resight/features/pyramid"],
    "keypoints": ["resight/features/hessian"],
    "shapes and descriptors": ["resight/features/patches"],
    "tracks": ["resight/features/tracks"],
    "verification": ["resight/search/verification", "resight/scoring/matching"],
    "projection, words and signatures": ["resight/vocabulary/", "resight/scoring/query"],
    "resizing, choosing points, colours, packing": ["resight/features/", "resight/search/views"],
    "scan": ["resight/scoring/"],
    "hits and output": ["resight/search/hits", "resight/output/", "resight/evaluation/"],
    "store": ["resight/store/"],
    "the rest": [""],
}
SAMPLES_A_SECOND = 100


def measure(share: float) -> str:
    columns: dict[str, dict[str, float]] = {}
    for whole, unit in ((PHOTOS, "photo"), (VIDEO, "clip")):
        with tempfile.TemporaryDirectory() as scratch:
            suite, index = whole.subset(share, Path(scratch)), ["--index", f"{scratch}/index"]
            topics, topics_file = suite.topics(*suite.sets()), suite.folder / "all.json"
            topics_file.write_text(json.dumps(topics))
            indexing = _profile("index", suite.collection, *index)
            searching = _profile("run", topics_file, *index, "--by", "file", "--format", "jsonl")
            columns[f"index, ms a {unit}"] = _each(indexing, len(suite.names()))
            columns[f"search the {unit}s, ms an example"] = _each(searching, count_examples(topics))
    rows = [[stage, *(f"{ms[stage]:.1f}" if stage in ms else "" for ms in columns.values())] for stage in STAGES]
    total = ["total", *(f"{sum(ms.values()):.1f}" for ms in columns.values())]
    return table([f"at a share of {share:g}", *columns], [*rows, total])


def _profile(*arguments: object) -> Counter[str]:
    """How often a running thread of the command, or of a child, was seen in each stage."""
    samples: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        profile = Path(scratch) / "stacks.txt"
        options = ["--subprocesses", "--nonblocking", "--full-filenames", "--rate", SAMPLES_A_SECOND, "--format", "raw"]
        run(SCRIPTS / "py-spy", "record", *options, "--output", profile, "--", RESIGHT, *arguments)
        for line in profile.read_text().splitlines():
            stack, _, count = line.rpartition(" ")
            samples[next(stage for stage, files in STAGES.items() if any(file in stack for file in files))] += int(
                count
            )
    return samples


def _each(samples: Counter[str], items: int) -> dict[str, float]:
    return {stage: 1e3 * count / SAMPLES_A_SECOND / items for stage, count in samples.items()}
