"""Running the cells of an experiment. Features, indexes and results stay in a folder, so nothing is done twice."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache, partial
from pathlib import Path
from statistics import fmean

from xxhash import xxh3_64_hexdigest

from resight.errors import InputError
from resight.evaluation.metrics import evaluate
from resight.evaluation.runs import answer_topics
from resight.evaluation.shot_tables import read_shot_table
from resight.evaluation.suite import Suite
from resight.evaluation.trec import as_ranking
from resight.experiments.design import Grid
from resight.features.remembering import FeatureCache
from resight.index import Index
from resight.method import Method
from resight.options import Grouping
from resight.output.files import write_file
from resight.release import __version__

_DEPTH = 1000


@dataclass
class Result:
    """Times are processor time, and include what the shared features cost when they were extracted."""

    words: int
    index_ms_per_file: float
    megabytes: float
    query_ms_per_example: float = 0.0
    # By set, and then by topic.
    average_precisions: dict[str, dict[str, float]] = field(default_factory=dict)
    relevant: int = 0
    # Verified hits, without junk; and the topics of absent things that have one.
    found_right: int = 0
    found_wrong: int = 0
    false_alarms: int = 0
    # Topics whose examples could not be searched for. They score 0.
    failed_topics: int = 0

    @property
    def maps(self) -> dict[str, float]:
        return {name: fmean(topics.values()) for name, topics in self.average_precisions.items()}

    @property
    def map(self) -> float:
        """The mean of the sets' mAP."""
        return fmean(self.maps.values())


class Laboratory:
    def __init__(self, folder: Path, tell: Callable[[str], None] = lambda _: None) -> None:
        self._folder, self._tell = folder, tell
        self._cache = FeatureCache(folder / "features" / __version__)
        self._suite = cache(_read_suite)
        self._opened: Index | None = None

    def check(self, grid: Grid) -> None:
        """Read its suite and its shot table, so that a mistake shows before hours of work."""
        suite = self._suite(grid.suite, grid.share)
        table = read_shot_table(grid.shots) if grid.shots else {}
        ids = [*as_ranking(id_ for shots in table.values() for *_, id_ in shots), *suite.files]
        for name, qrels in suite.qrels.items():
            if {id_ for grades in qrels.values() for id_ in grades}.isdisjoint(ids):
                raise InputError(
                    f"{grid.suite / name}.qrels judges nothing that would be ranked, such as {ids[0]}: "
                    "give files by their paths in collection/, or shots by their ids in the table that `shots` names"
                )

    def measure(self, grid: Grid, method: Method) -> Result:
        suite = self._suite(grid.suite, grid.share)
        inputs = [*suite.files.values(), *([grid.shots] if grid.shots else [])]
        home = self._folder / "indexes" / _key(method.stored, _stamps(inputs))
        examples = [example for topics in suite.topics.values() for topic in topics for example in topic.examples]
        named = [name for example in examples for name in (example.image, example.mask)]
        shown = _stamps([name for name in named if isinstance(name, Path) and name.exists()])
        kept = self._folder / "results" / f"{_key(home.name, method, suite.topics, suite.qrels, shown)}.json"
        return _remembered(kept, lambda: self._search(grid, suite, method, home))

    def _build(self, grid: Grid, suite: Suite, method: Method, home: Path) -> Result:
        self._tell(f"Indexing {len(suite.files):,} files of {grid.suite.name} with {method}")
        # An index that was cut short would give a wrong time. Its features are not lost.
        shutil.rmtree(home, ignore_errors=True)
        with self._clock() as seconds, Index.open(home, create=True, method=method) as index:
            index.feature_cache = self._cache
            roots = [suite.collection] if grid.share == 1 else suite.files.values()
            report = index.add(*roots, shots=read_shot_table(grid.shots) if grid.shots else None)
        for problem in report.problems:
            self._tell(f"{problem.path}: {problem.reason}")
        facts = index.info()
        return Result(facts.words, 1e3 * seconds[0] / len(suite.files), facts.index_bytes / 1e6)

    def _search(self, grid: Grid, suite: Suite, method: Method, home: Path) -> Result:
        result = _remembered(home.with_suffix(".json"), lambda: self._build(grid, suite, method, home))
        self._tell(f"Searching {grid.suite.name} with {method}")
        if self._opened is None or self._opened.path != home.absolute():
            self._opened = Index.open(home)
            self._opened.feature_cache = self._cache
            self._opened.searcher()
        by = Grouping.SHOT if grid.shots else Grouping.FILE
        search = partial(self._opened.search, top=_DEPTH, by=by, method=method, fusion=method.fusion)
        # A file in a linked folder is indexed under its real path when it is named by itself.
        ids = {own: id_ for id_, path in suite.files.items() for own in (path, path.parent.resolve() / path.name)}
        sets = suite.qrels if method.verification == "off" else suite.topics
        for name in sets:
            with self._clock() as seconds:
                answers = list(answer_topics(suite.topics[name], search))
            result.query_ms_per_example += 1e3 * seconds[0]
            for answer in answers:
                if answer.error is not None:
                    result.failed_topics += 1
                    self._tell(f"Topic {answer.topic.id} of {name} scores 0: {answer.error}")
            if name not in suite.qrels:
                result.false_alarms += sum(any(hit.verified for hit in answer.hits) for answer in answers)
                continue
            rankings, qrels = {}, suite.qrels[name]
            for answer in answers:
                ranking = as_ranking(hit.id if grid.shots else ids[hit.path] for hit in answer.hits)
                rankings[str(answer.topic.id)], grades = ranking, qrels.get(str(answer.topic.id), {})
                found = [grades.get(id_, 0) for id_, hit in zip(ranking, answer.hits, strict=True) if hit.verified]
                result.found_right += sum(grade > 0 for grade in found)
                result.found_wrong += found.count(0)
                result.relevant += sum(grade > 0 for grade in grades.values())
            by_topic = evaluate(qrels, rankings, measures=["map"])
            result.average_precisions[name] = {topic: figures["map"] for topic, figures in by_topic.items()}
        result.query_ms_per_example /= sum(len(topic.examples) for name in sets for topic in suite.topics[name])
        return result

    @contextmanager
    def _clock(self) -> Iterator[list[float]]:
        """Gives a list, which holds the processor seconds afterwards."""
        seconds: list[float] = []
        start = sum(os.times()[:4])
        self._cache.savings.clear()
        yield seconds
        seconds.append(sum(os.times()[:4]) - start + sum(self._cache.savings))


def _read_suite(folder: Path, share: float) -> Suite:
    suite = Suite.read(folder)
    if not suite.files:
        raise InputError(f"{suite.collection} holds no photos or videos: put the collection there")
    return suite if share == 1 else suite.part(share)


def _remembered(path: Path, measure: Callable[[], Result]) -> Result:
    if path.exists():
        return Result(**json.loads(path.read_bytes()))
    result = measure()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, json.dumps(asdict(result)).encode())
    return result


def _stamps(paths: list[Path]) -> list[tuple[str, int, int]]:
    return [(str(path), status.st_size, status.st_mtime_ns) for path in paths for status in [path.stat()]]


def _key(*parts: object) -> str:
    """Another release may index and rank in another way."""
    return xxh3_64_hexdigest(ascii((__version__, *parts)).encode())
