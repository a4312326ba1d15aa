"""Decoding the frames that need vectors, and running the model on them, on every core."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from PIL import Image

from resight.arrays import Bytes
from resight.cores import core_count
from resight.deep.models import Model
from resight.deep.vectors import pack_vectors
from resight.errors import MediaError
from resight.indexing.report import Problem
from resight.indexing.walking import Stamp
from resight.media.decoder import Decoder
from resight.media.files import cause
from resight.media.sampling import Plan, Sample
from resight.store.rows import FileRow

_PIXELS = 200_000
_INSTANT = 0.001  # seconds: a shot so short holds only the frame that it starts with


@dataclass(frozen=True)
class Task:
    # Exact copies, of which any one will do.
    files: list[FileRow]
    # The passages that each frame stands for, by its time.
    frames: dict[float, list[int]]


class Embedder:
    """Starts at once. Each lane has a child process that decodes, and all lanes feed one pool that runs the model."""

    def __init__(self, model: Model, tasks: Sequence[Task]) -> None:
        self._outcomes: deque[tuple[list[int], Bytes | Problem]] = deque()
        self._stop = threading.Event()
        self._cores = core_count()
        self._tasks = deque(tasks)
        self._network = model.load()
        self._pool = ThreadPoolExecutor(self._cores, "resight-model")
        self._lanes = ThreadPoolExecutor(self._cores, "resight-frames")
        self._work = [self._lanes.submit(self._lane) for _ in range(min(self._cores, len(tasks)))]

    def wait(self, seconds: float) -> bool:
        """Whether all is done. Raises what went wrong in a lane."""
        done, running = wait(self._work, seconds, FIRST_EXCEPTION)
        for lane in done:
            lane.result()
        return not running

    def outcomes(self) -> Iterator[tuple[list[int], Bytes | Problem]]:
        """Passages with their vectors, or with the reason that they get none. Each comes once."""
        while self._outcomes:
            yield self._outcomes.popleft()

    def close(self) -> None:
        self._stop.set()
        self._lanes.shutdown()
        self._pool.shutdown()

    def _lane(self) -> None:
        batches: deque[Future[None]] = deque()
        with Decoder() as decoder:
            for batch in batched(self._pictures(decoder), self._network.batch_size, strict=False):
                batches.append(self._pool.submit(self._embed, batch))
                # One long video alone can fill the pool.
                if len(batches) > self._cores:
                    batches.popleft().result()
        for running in batches:
            running.result()

    def _embed(self, batch: Sequence[tuple[list[int], Bytes]]) -> None:
        if not self._stop.is_set():
            all_tokens = self._network.tokens([picture for _, picture in batch])
            for (passages, _), tokens in zip(batch, all_tokens, strict=True):
                self._outcomes.append((passages, pack_vectors(tokens)))

    def _pictures(self, decoder: Decoder) -> Iterator[tuple[list[int], Bytes]]:
        while task := self._next_task():
            wanted, reasons = dict(task.frames), []
            for file in task.files:
                try:
                    for sample in _samples(decoder, file, sorted(wanted)):
                        if self._stop.is_set():
                            return
                        if sample.picture.rgb is not None and sample.time in wanted:
                            yield wanted.pop(sample.time), self._network.fit(Image.fromarray(sample.picture.rgb))
                except MediaError as error:
                    reasons.append(Problem(Path(file.path), f"it got no learned vectors: {error}"))
                if not wanted:
                    break
            else:
                lost = Problem(Path(task.files[0].path), "some of its frames can no longer be read; restore it")
                passages = [passage for own in wanted.values() for passage in own]
                self._outcomes.append((passages, reasons[0] if reasons else lost))

    def _next_task(self) -> Task | None:
        with suppress(IndexError):
            return None if self._stop.is_set() else self._tasks.popleft()
        return None


def _samples(decoder: Decoder, file: FileRow, times: list[float]) -> Iterator[Sample]:
    """Only of the bytes that were indexed."""
    _require_unchanged(file)
    shots = tuple((time, time + _INSTANT) for time in times)
    for item in decoder.read(file.path, Plan(_PIXELS, _PIXELS, colour=True, keyframes="cuts", shots=shots)):
        if isinstance(item, Sample):
            _require_unchanged(file)
            yield item


def _require_unchanged(file: FileRow) -> None:
    try:
        stamp = Stamp.of(Path(file.path).stat())
    except OSError as error:
        raise MediaError(f"it is offline ({cause(error)}); plug its drive in and index again, or remove it") from None
    if (stamp.size, stamp.modified) != (file.size, file.modified):
        raise MediaError("it has changed since it was indexed; index its folder again")
