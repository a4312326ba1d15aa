"""Indexing as Ray tasks. A task runs the pipeline on some files and writes segments; the coordinator alone commits.

A task changes nothing but files with new names, in a folder that the next writer deletes. So it may run any number of
times, and only the run whose result arrives counts.
"""

import shutil
import uuid
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import ray
from ray.exceptions import NodeDiedError, OutOfMemoryError, WorkerCrashedError

from resight.cluster.connection import plain_errors
from resight.errors import ClusterError
from resight.indexing.encoders import encoder_for
from resight.indexing.events import Done, Event, Failed, Piece, Unfinished, Written
from resight.indexing.pipeline import Pipeline
from resight.indexing.survey import Job
from resight.method import Method
from resight.options import Detail
from resight.release import __version__
from resight.store.creation import read_vocabulary
from resight.store.layout import INCOMING, writing
from resight.store.rows import SegmentRow, Settings
from resight.store.segment_file import Buffer, write_segment
from resight.store.writer import Writer

# In the units of `Job.work`: about 500 photos, or half a minute.
_MAX_TASK_WORK = 600 * 10**6
_TASKS_PER_CORE = 3
_RETRIES = 3
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class _Order:
    """What all tasks of a run share."""

    release: str
    folder: Path
    settings: Settings
    method: Method
    known: frozenset[str]


@dataclass(frozen=True)
class _Delivery:
    segments: list[tuple[Path, SegmentRow]]
    # In the order in which the files ended: each one's place in the task, its passages if any, and how it ended.
    files: list[tuple[int, Unfinished | None, Done | Failed]]


def read_on_cluster(writer: Writer, jobs: Sequence[Job], known: set[str]) -> Generator[Event | None]:
    """As `Pipeline.run`, but a file's passages are already among the writer's segments when its events come."""
    order = ray.put(_Order(__version__, writer.folder, writer.settings, writer.catalog.method(), frozenset(known)))
    task = ray.remote(num_cpus=1, max_retries=_RETRIES)(_extract)
    waiting = deque(_batches(jobs))
    running: dict[Any, tuple[list[Job], list[int]]] = {}
    with writing(writer.folder / INCOMING):
        (writer.folder / INCOMING).mkdir(exist_ok=True)
    try:
        while True:
            while waiting and len(running) < 2 * _cores():
                batch = waiting.popleft()
                contents = [writer.begin_content() for _ in batch]
                running[task.remote(order, batch, contents)] = batch, contents
            if not running:
                return
            for finished in ray.wait(list(running), timeout=_POLL_SECONDS)[0]:
                batch, contents = running.pop(finished)
                if delivery := _delivery(finished):
                    yield from _receive(writer, delivery, batch, contents)
                    continue
                for content in contents:
                    writer.abandon_content(content)
                # Halving finds a file that kills its workers, and spares the others.
                if len(batch) > 1:
                    waiting.extendleft([batch[len(batch) // 2 :], batch[: len(batch) // 2]])
                else:
                    yield Failed(batch[0], "its worker keeps dying, perhaps for want of memory; try again", True)
            yield None
    finally:
        for unfinished in running:
            ray.cancel(unfinished, force=True)
        shutil.rmtree(writer.folder / INCOMING, ignore_errors=True)


def _cores() -> int:
    return max(int(ray.cluster_resources().get("CPU", 1)), 1)


def _batches(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """They shrink towards the end, so that all cores finish together."""
    batch: list[Job] = []
    left, work = sum(job.work for job in jobs), 0
    for job in jobs:
        if not batch:
            wanted = min(left / (_TASKS_PER_CORE * _cores()), _MAX_TASK_WORK)
        batch.append(job)
        work += job.work
        # A task starts a decoder and loads the vocabulary, which costs as much as a dozen photos.
        if work >= max(wanted, _MAX_TASK_WORK / 50) or job is jobs[-1]:
            yield batch
            left, batch, work = left - work, [], 0


def _delivery(finished: Any) -> _Delivery | None:
    """None if its worker died at every try."""
    with plain_errors("a worker could not index its files"):
        try:
            return cast(_Delivery, ray.get(finished))
        except NodeDiedError, OutOfMemoryError, WorkerCrashedError:
            return None


def _receive(writer: Writer, delivery: _Delivery, jobs: list[Job], contents: list[int]) -> Iterator[Event]:
    for path, row in delivery.segments:
        writer.adopt(path, row)
    for place, unfinished, ending in delivery.files:
        if unfinished:
            yield Written(jobs[place], unfinished)
        else:
            writer.abandon_content(contents[place])
        yield replace(ending, job=jobs[place])


def _extract(order: _Order, jobs: list[Job], contents: list[int]) -> _Delivery:
    if order.release != __version__:
        raise ClusterError(f"a worker has Resight {__version__}, and this is {order.release}: install the same on all")
    if not (order.folder / INCOMING).is_dir():
        raise ClusterError(f"a worker cannot see {order.folder}: mount it at that path on every machine")
    vocabulary = read_vocabulary(order.folder, order.settings)
    encoder = encoder_for(order.method, Detail(order.settings.detail), vocabulary)
    places = {job: place for place, job in enumerate(jobs)}
    delivery, buffer, begun = _Delivery([], []), Buffer(), dict[Job, Unfinished]()

    def flush() -> None:
        path = order.folder / INCOMING / f"{uuid.uuid4().hex}.part"
        delivery.segments.append((path, write_segment(path, buffer.take(), order.settings.word_count)))

    with closing(Pipeline(jobs, set(order.known), encoder, cores=1).run()) as events:
        for event in events:
            if isinstance(event, Piece):
                if entry := begun.setdefault(event.job, Unfinished(contents[places[event.job]])).place(event):
                    buffer.append(entry)
                if buffer.is_full:
                    flush()
            elif isinstance(event, Done | Failed):
                delivery.files.append((places[event.job], begun.pop(event.job, None), event))
    if buffer.entries:
        flush()
    return delivery
