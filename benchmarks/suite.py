"""Suites: a `collection/` folder with sets of topics and their grades, laid out as in ../shared/data."""

import json
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import NotRequired, TypedDict

from benchmarks.places import DATA, tool
from resight.evaluation import suite as evaluation

# Topic -> file's name -> 1 if relevant, -1 if junk.
Grades = dict[str, dict[str, int]]
# Topic -> files' names, the best first.
Rankings = Mapping[str, list[str]]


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

    def write_set(self, name: str, topics: list[Topic], grades: Grades | None, source: Suite) -> None:
        """Write a set of topics, and copy their examples from `source`."""
        examples = [example for topic in topics for example in topic["examples"]]
        _copy(source.folder, self.folder, (example["image"] for example in examples))
        _copy(source.folder, self.folder, (example["mask"] for example in examples if "mask" in example))
        (self.folder / f"{name}.topics.json").write_text(json.dumps(topics))
        if grades is not None:
            rows = (f"{topic} 0 {file} {grade}\n" for topic, files in grades.items() for file, grade in files.items())
            (self.folder / f"{name}.qrels").write_text("".join(rows))

    def subset(self, share: float, folder: Path) -> Suite:
        """Copy the seeded part that `resight experiment` takes for this share."""
        part, subset = evaluation.Suite.read(self.folder).part(share), Suite(folder)
        kept = {path.relative_to(part.collection).as_posix() for path in part.files.values()}
        _copy(self.collection, subset.collection, kept)
        _copy(self.folder, subset.folder, (path.name for path in self.folder.glob("*.truth.json")))
        for name, grades in part.qrels.items():
            subset.write_set(name, [topic for topic in self.topics(name) if topic["id"] in grades], grades, self)
        return subset


PHOTOS, VIDEO = Suite(DATA / "photos"), Suite(DATA / "video")


def count_examples(topics: Iterable[Topic]) -> int:
    return sum(len(topic["examples"]) for topic in topics)


def _copy(source: Path, target: Path, names: Iterable[str]) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
