"""Reading files on every core: lanes, each with a decoder process, feed one pool of feature threads."""

import queue
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from resight.cores import core_count, single_threaded_libraries
from resight.errors import MediaError
from resight.features.packing import PASSAGE_FRAMES
from resight.indexing.encoder import Encodes
from resight.indexing.events import Done, Event, Failed, Piece
from resight.indexing.survey import Job
from resight.indexing.walking import Stamp
from resight.media.decoder import Decoder
from resight.media.files import cause
from resight.media.sampling import Facts, PassingError, Sample

MAX_LANES = 16
# Together these bound the memory: decoded pictures for each core, and passages that wait for the writer.
PICTURES_PER_CORE = 4
MAX_QUEUED = 256
_POLL_SECONDS = 0.1


class _StoppedError(Exception):
    pass


class Pipeline:
    """Turns jobs into events. `known` holds the digests that need no extraction."""

    def __init__(
        self, jobs: Iterable[Job], known: set[str], encoder: Encodes[Any, Any], cores: int | None = None
    ) -> None:
        self._jobs = deque(jobs)
        self._known = known
        self._encoder = encoder
        self._cores = cores or core_count()
        self._pool = ThreadPoolExecutor(self._cores, "resight-features")
        self._room = threading.Semaphore(PICTURES_PER_CORE * self._cores)
        # A lane ends with None, or with what went wrong in it.
        self._events: queue.Queue[Event | BaseException | None] = queue.Queue(MAX_QUEUED)
        self._in_hand: set[str] = set()
        self._hands = threading.Condition()
        self._closed = threading.Event()

    def run(self) -> Generator[Event | None]:
        """Each file's events in order, and None now and then while there is none. Close it to stop early."""
        count = min(len(self._jobs), self._cores, MAX_LANES)
        decoders = [Decoder() for _ in range(count)]
        lanes = [threading.Thread(target=self._lane, args=[decoder], daemon=True) for decoder in decoders]
        with single_threaded_libraries():
            try:
                for lane in lanes:
                    lane.start()
                while count:
                    try:
                        event = self._events.get(timeout=_POLL_SECONDS)
                    except queue.Empty:
                        yield None
                        continue
                    if isinstance(event, BaseException):
                        raise event
                    count -= event is None
                    yield event
            finally:
                self._closed.set()
                self._pool.shutdown(cancel_futures=True)
                for decoder in decoders:
                    decoder.close()
                # A lane that waits for a failing drive is left behind.
                deadline = time.monotonic() + 2
                for lane in lanes:
                    lane.join(deadline - time.monotonic())

    def _lane(self, decoder: Decoder) -> None:
        ending = None
        try:
            with decoder:
                while job := self._next_job():
                    self._read(job, decoder)
        except BaseException as error:
            ending = error
        with suppress(_StoppedError):
            self._emit(ending)

    def _next_job(self) -> Job | None:
        self._raise_if_closed()
        with suppress(IndexError):
            return self._jobs.popleft()
        return None

    def _read(self, job: Job, decoder: Decoder) -> None:
        try:
            digest = self._digest(job)
        except OSError as error:
            self._emit(Failed(job, f"it cannot be read ({cause(error)}); check its permissions and its drive", True))
            return
        with self._alone_with(digest):
            outcome: Done | Failed
            try:
                outcome = Done(job, digest, None if digest in self._known else self._extract(job, digest, decoder))
            except MediaError as error:
                outcome = Failed(job, str(error), may_pass=isinstance(error, PassingError))
            if not _is_as_found(job):
                outcome = Failed(job, "it changed while it was being read; index it again", may_pass=True)
            self._emit(outcome)
            if isinstance(outcome, Done) and outcome.facts and outcome.facts.kind:
                self._known.add(digest)

    def _digest(self, job: Job) -> str:
        if job.found.error:
            raise OSError(job.found.error)
        # The same bytes in other shots are another content.
        digest = xxh3_128(repr(job.shots).encode() if job.shots else b"")
        with Path(job.found.path).open("rb", buffering=0) as file:
            while block := file.read(2**20):
                self._raise_if_closed()
                digest.update(block)
        return digest.hexdigest()

    @contextmanager
    def _alone_with(self, digest: str) -> Iterator[None]:
        """A copy waits for the lane that is reading the same bytes."""
        with self._hands:
            self._hands.wait_for(lambda: digest not in self._in_hand)
            self._in_hand.add(digest)
        try:
            yield
        finally:
            with self._hands:
                self._in_hand.remove(digest)
                self._hands.notify_all()

    def _extract(self, job: Job, digest: str, decoder: Decoder) -> Facts:
        items = decoder.read(
            Path(job.found.path), replace(self._encoder.plan, shots=tuple(shot[:2] for shot in job.shots))
        )
        frames: list[Future[Any]] = []
        times: list[float] = []
        sample = next(items)
        while isinstance(sample, Sample):
            following = next(items)
            self._room.acquire()
            times.append(sample.time)
            if _continues(sample, following) and len(times) < PASSAGE_FRAMES:
                frames.append(self._pool.submit(self._encoder.describe, sample.picture, sample.kind))
                frames[-1].add_done_callback(lambda _: self._room.release())
            else:
                passage = self._pool.submit(self._encode, frames, sample, times)
                passage.add_done_callback(lambda _: self._room.release())
                size = (sample.picture.width, sample.picture.height)
                self._emit(Piece(job, digest, passage, sample.shot, size, sample.kind, sample.time, sample.progress))
                frames, times = [], []
            sample = following
        return sample

    def _encode(self, earlier: list[Future[Any]], last: Sample, times: list[float]) -> Any:
        # The pool began the earlier frames before this one, so waiting for them is short and cannot deadlock.
        features = self._encoder.describe(last.picture, last.kind)
        return self._encoder.encode([*(frame.result() for frame in earlier), features], times)

    def _emit(self, event: Event | BaseException | None) -> None:
        while True:
            self._raise_if_closed()
            with suppress(queue.Full):
                return self._events.put(event, timeout=_POLL_SECONDS)

    def _raise_if_closed(self) -> None:
        if self._closed.is_set():
            raise _StoppedError


def _continues(sample: Sample, following: Sample | Facts) -> bool:
    """A given shot may change its size, and a passage has one."""
    if isinstance(following, Facts) or following.shot != sample.shot:
        return False
    return (following.picture.width, following.picture.height) == (sample.picture.width, sample.picture.height)


def _is_as_found(job: Job) -> bool:
    try:
        stamp = Stamp.of(Path(job.found.path).stat())
    except OSError:
        return False
    return (stamp.size, stamp.modified) == (job.found.stamp.size, job.found.stamp.modified)
