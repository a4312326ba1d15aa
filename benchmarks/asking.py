"""Ask an index a third of the photo suite's topics and all absent ones, one at a time, and print figures as JSON."""

import json
import sys
import time
from statistics import mean

import numba
import numpy as np

from benchmarks.suite import PHOTOS
from benchmarks.timing import timed
from resight import Index
from resight.cores import single_threaded_libraries
from resight.evaluation.metrics import evaluate, means
from resight.evaluation.suite import Suite
from resight.intrinsics import count_ones
from resight.scoring.scan import lookup_of
from resight.scoring.shard import LocalShard
from resight.search.regions import read_region
from resight.store.snapshot import Snapshot

_TOP = 100


def ask(index: Index, suite: Suite, step: int) -> dict[str, float]:
    seconds, processor, maps, found, alarms = [], [], [], [], 0
    for name, topics in suite.topics.items():
        rankings, qrels = {}, suite.qrels.get(name)
        for topic in topics[::step] if qrels else topics:
            answer = timed(index.search, topic.examples, _TOP, "file")
            seconds.append(answer.wall / len(topic.examples))
            processor.append(answer.processor / len(topic.examples))
            rankings[topic.id] = [hit.name for hit in answer.result]
            grades = [qrels[topic.id].get(hit.name, 0) if qrels else 0 for hit in answer.result if hit.verified]
            found += [grade > 0 for grade in grades if grade >= 0 and qrels]
            alarms += bool(grades) and not qrels
        if qrels:
            maps.append(means(evaluate({topic: qrels[topic] for topic in rankings}, rankings))["map"])
    median, slowest = 1e3 * np.percentile(seconds, [50, 99])
    figures = {"map": mean(maps), "precision": mean(found), "found": sum(found), "alarms": alarms}
    return figures | {"median": median, "p99": slowest, "processor": 1e3 * float(np.median(processor))}


@numba.njit(nogil=True)
def _popcount(words: np.ndarray) -> int:
    total = 0
    for position in range(len(words)):
        total += count_ones(words[position])
    return total


def scan_against_popcount(index: Index, suite: Suite) -> dict[str, float]:
    """Bytes of signatures for each second of processor time, with no probe left out."""
    matcher = index.searcher(pinned=False).matcher
    segments = matcher.snapshot.segments[:16]
    shard = LocalShard(segments, matcher.snapshot.live[: sum(map(len, segments))], segments[0].word_count)
    lengths = sum(np.diff(segment["list_starts"]).astype(np.int64) for segment in segments)
    scanned = seconds = wall = 0.0
    for topic in suite.topics["scenes"][:8]:
        probes = matcher.view(read_region(topic.examples[0])).query.probes
        lookup = lookup_of(probes, np.arange(probes.words.size))
        for _ in ("map the pages", "measure"):
            scan = timed(shard.survey, lookup, np.ones(len(lookup.words), np.int64))
        scanned, seconds, wall = scanned + 16 * lengths[lookup.words].sum(), seconds + scan.processor, wall + scan.wall
    columns = [segment.raw["signatures"].reshape(-1) for segment in segments]
    plain = min(timed(list, map(_popcount, columns)).processor for _ in range(3))
    return {
        "scan": scanned / seconds / 1e9,
        "popcount": sum(own.nbytes for own in columns) / plain / 1e9,
        "cores": seconds / wall,
    }


def main(folder: str, step: int) -> None:
    suite = Suite.read(PHOTOS.folder)
    start = time.perf_counter()
    with single_threaded_libraries(), Index.open(folder) as index:
        Snapshot.latest(index.path, pinned=False)
        figures = {"open": 1e3 * (time.perf_counter() - start)}
        for topic in suite.topics["scenes"][1:4]:
            index.search(topic.examples)
        print(json.dumps(figures | ask(index, suite, step) | scan_against_popcount(index, suite)))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
