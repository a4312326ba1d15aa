"""Small objects in 1080p video and in 12-megapixel photos."""

import json
import random
import tempfile
from statistics import mean
from typing import Any

import numpy as np

from benchmarks import material
from benchmarks.places import tool
from benchmarks.report import table
from benchmarks.suite import Suite
from benchmarks.timing import RESIGHT, run, timed

# Topic -> hits, as `resight run` prints them.
Answers = dict[str, list[dict[str, Any]]]

# The tallest covers of the tiled clips, from 150 to 178 of 1,080 pixels, stand for a sixth of the height.
SIXTH_PIXELS = 150
SHUFFLES = 200


def measure() -> str:
    tiled, mosaics = material.tiled_clips(), material.mosaics()
    rows = [
        _row("tiled clips", tiled, "normal"),
        _row("tiled clips, `--detail high`", tiled, "high"),
        _row("mosaics", mosaics, "normal"),
    ]
    heads = ["", "mAP", "mAP by chance", "found, of a sixth of the height", "found, of all", "verified in a wrong file"]
    return table([*heads, "index, ms a file"], rows)


def _row(label: str, suite: Suite, detail: str) -> list[str]:
    (name,) = suite.sets()
    with tempfile.TemporaryDirectory() as scratch:
        index = ["--index", f"{scratch}/index"]
        indexing = timed(run, RESIGHT, "index", suite.collection, *index, "--detail", detail)
        output = run(RESIGHT, "run", suite.folder / f"{name}.topics.json", *index, "--by", "file", "--format", "jsonl")
    answers: Answers = {row["id"]: row["hits"] for row in map(json.loads, output.splitlines())}
    grades, planted = suite.grades(name), material.appearances(suite)
    wrong = sum(hit["verified"] and hit["name"] not in grades[topic] for topic in answers for hit in answers[topic])
    return [
        label,
        f"{suite.mean_average_precision({topic: [hit['name'] for hit in answers[topic]] for topic in answers}):.3f}",
        f"{_chance(suite):.2f}",
        _count_found([appearance for appearance in planted if _height(appearance) >= SIXTH_PIXELS], answers),
        _count_found(planted, answers),
        str(wrong),
        f"{1e3 * indexing.processor / len(suite.names()):,.0f}",
    ]


def _count_found(planted: list[material.Appearance], answers: Answers) -> str:
    found = sum(any(_shows(hit, appearance) for hit in answers[appearance["topic"]]) for appearance in planted)
    return f"{found} of {len(planted)}"


def _shows(hit: dict[str, Any], appearance: material.Appearance) -> bool:
    if not hit["verified"] or hit["name"] != appearance["name"]:
        return False
    if hit["time"] is not None:
        return bool(tool("accept").is_located(hit, appearance))
    # A snapshot has no box, so its outline takes in the cover's surroundings too.
    centre, outline = np.mean(appearance["quads"][0], axis=0), np.array(hit["quad"])
    return bool(np.all((outline.min(axis=0) < centre) & (centre < outline.max(axis=0))))


def _height(appearance: material.Appearance) -> float:
    return float(np.median(np.ptp(np.array(appearance["quads"])[..., 1], axis=1)))


def _chance(suite: Suite) -> float:
    """The mAP of random rankings, which is high among so few files."""
    generator, names, topics = random.Random(0), suite.names(), suite.topics(*suite.sets())
    shuffles = ({topic["id"]: generator.sample(names, len(names)) for topic in topics} for _ in range(SHUFFLES))
    return mean(map(suite.mean_average_precision, shuffles))
