"""Where the time goes, from a sampling profile of the real commands."""

import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.report import table
from benchmarks.suite import PHOTOS, VIDEO, count_examples
from benchmarks.timing import RESIGHT, SCRIPTS, run, timed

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
            suite = whole.subset(share, Path(scratch))
            topics, topics_file = suite.topics(*suite.sets()), suite.folder / "all.json"
            topics_file.write_text(json.dumps(topics))
            index = ["index", suite.collection]
            search = ["run", topics_file, "--by", "file", "--format", "jsonl"]
            columns[f"index, ms a {unit}"] = _stage_ms(index, suite.folder, len(suite.names()))
            columns[f"search the {unit}s, ms an example"] = _stage_ms(search, suite.folder, count_examples(topics))
    rows = [[stage, *(f"{ms[stage]:.1f}" if stage in ms else "" for ms in columns.values())] for stage in STAGES]
    total = ["total", *(f"{sum(ms.values()):.1f}" for ms in columns.values())]
    return table([f"at a share of {share:g}", *columns], [*rows, total])


def _stage_ms(arguments: Sequence[object], folder: Path, items: int) -> dict[str, float]:
    """Divide the processor time of a plain run as the samples of a profiled one fall."""
    seconds = timed(run, RESIGHT, *arguments, "--index", folder / "plain.index").processor
    samples = _profile(*arguments, "--index", folder / "profiled.index")
    return {stage: 1e3 * seconds / items * count / samples.total() for stage, count in samples.items()}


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
