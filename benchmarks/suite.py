"""Suites: a `collection/` folder with sets of topics and their grades, laid out as in ../shared/data."""

import json
import math
import random
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import NotRequired, TypedDict, TypeVar

from benchmarks.places import DATA, tool

# Topic -> file's name -> 1 if relevant, -1 if junk.
Grades = dict[str, dict[str, int]]
# Topic -> files' names, the best first.
Rankings = Mapping[str, list[str]]
Item = TypeVar("Item")

# Most topics have three relevant files, and a subset leaves those topics whole.
MIN_RELEVANT = 3


class Example(TypedDict):
    image: str
    box: NotRequired[list[float]]
    mask: NotRequired[str]


class Topic(TypedDict):
    id: str
    examples: list[Example]


@dataclass(frozen=True)
class Suite:
    folder: Path

    @property
    def collection(self) -> Path:
        return self.folder / "collection"

    def names(self) -> list[str]:
        """The collection's files, as grades name them."""
        files = (path for path in self.collection.rglob("*") if path.is_file())
        return sorted(path.relative_to(self.collection).as_posix() for path in files)

    def sets(self) -> list[str]:
        """The sets that have right answers, which leaves out `absent`."""
        return sorted(path.stem for path in self.folder.glob("*.qrels"))

    def topics(self, *sets: str) -> list[Topic]:
        return [topic for name in sets for topic in json.loads((self.folder / f"{name}.topics.json").read_text())]

    def grades(self, name: str) -> Grades:
        grades: Grades = tool("score").read_qrels(self.folder / f"{name}.qrels")
        return grades

    def mean_average_precision(self, rankings: Rankings) -> float:
        """The mean of the sets' mAP."""
        precision = tool("score").average_precision
        by_set = [[precision(rankings[topic], g) for topic, g in self.grades(name).items()] for name in self.sets()]
        return float(mean(map(mean, by_set)))

    def write_set(self, name: str, topics: list[Topic], grades: Grades | None, source: "Suite") -> None:
        """Write a set of topics, and copy their examples from `source`."""
        examples = [example for topic in topics for example in topic["examples"]]
        _copy(source.folder, self.folder, (example["image"] for example in examples))
        _copy(source.folder, self.folder, (example["mask"] for example in examples if "mask" in example))
        (self.folder / f"{name}.topics.json").write_text(json.dumps(topics))
        if grades is not None:
            rows = (f"{topic} 0 {file} {grade}\n" for topic, files in grades.items() for file, grade in files.items())
            (self.folder / f"{name}.qrels").write_text("".join(rows))

    def subset(self, share: float, folder: Path) -> "Suite":
        """Copy a seeded share of each set's topics, of their relevant files, and of each folder of the collection.

        Every folder is filled up to its share with distractors, so the mix of picture sizes stays the suite's own.
        """
        generator = random.Random(0)
        subset = Suite(folder)
        chosen = {name: _sample(self.topics(name), share, generator) for name in self.sets()}
        grades = {name: self.grades(name) for name in chosen}
        kept: set[str] = set()
        for name, topics in chosen.items():
            for topic in topics:
                relevant = [file for file, grade in grades[name][topic["id"]].items() if grade > 0]
                kept.update(_sample(relevant, max(share, MIN_RELEVANT / len(relevant)), generator))
                images = (example["image"] for example in topic["examples"])
                kept.update(image.removeprefix("collection/") for image in images if image.startswith("collection/"))
        names = self.names()
        for parent in sorted({Path(file).parent for file in names}):
            files = [file for file in names if Path(file).parent == parent]
            others = [file for file in files if file not in kept]
            missing = math.ceil(share * len(files)) - (len(files) - len(others))
            kept.update(generator.sample(others, max(missing, 0)))
        _copy(self.collection, subset.collection, kept)
        _copy(self.folder, subset.folder, (path.name for path in self.folder.glob("*.truth.json")))
        for name, topics in chosen.items():
            ids = [topic["id"] for topic in topics]
            cut = {topic: {file: g for file, g in grades[name][topic].items() if file in kept} for topic in ids}
            subset.write_set(name, topics, cut, self)
        return subset


PHOTOS, VIDEO = Suite(DATA / "photos"), Suite(DATA / "video")


def count_examples(topics: Iterable[Topic]) -> int:
    return sum(len(topic["examples"]) for topic in topics)


def _sample(items: list[Item], share: float, generator: random.Random) -> list[Item]:
    return generator.sample(items, min(math.ceil(share * len(items)), len(items)))


def _copy(source: Path, target: Path, names: Iterable[str]) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
