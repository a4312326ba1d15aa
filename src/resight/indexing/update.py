"""Bringing the index up to date with some folders."""

import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from resight.indexing.encoder import Encodes
from resight.indexing.encoders import encoder_for
from resight.indexing.events import Event, Piece, Written
from resight.indexing.given_shots import ShotTable, remember_shots
from resight.indexing.pipeline import Pipeline
from resight.indexing.presence import Presence
from resight.indexing.recorder import Recorder
from resight.indexing.report import AddReport, Progress
from resight.indexing.survey import Job, survey
from resight.indexing.walking import Found, walk
from resight.options import Detail
from resight.store.catalog import decode
from resight.store.creation import read_vocabulary
from resight.store.rows import FileRow, Status
from resight.store.segment import Passage
from resight.store.writer import Writer, open_writer

if TYPE_CHECKING:
    from resight.features.remembering import FeatureCache

# The first commits come sooner, so that even a short run that is killed has not worked in vain.
FIRST_COMMIT_SECONDS, COMMIT_SECONDS = 3.0, 30.0
PROGRESS_SECONDS = 0.25

# Reads the jobs elsewhere, as `Pipeline.run` does here. The set holds the digests that need no extraction.
RemoteReader = Callable[[Writer, Sequence[Job], set[str]], Generator[Event | None]]


class _InterruptedError(Exception):
    pass


class Update:
    """One run of `add`."""

    def __init__(
        self,
        folder: Path,
        roots: list[Path],
        *,
        prune: bool,
        retry: bool,
        shots: ShotTable,
        cache: FeatureCache | None,
        remote: RemoteReader | None,
    ) -> None:
        self._folder, self._roots, self._prune, self._retry = folder, roots, prune, retry
        self._shots, self._cache, self._remote = shots, cache, remote
        self._report = AddReport()
        self._stop = threading.Event()
        self._done = 0
        self._total: int | None = None
        self._work_done, self._work, self._video_seconds = 0.0, 1.0, 0.0

    def run(self, progress: Callable[[Progress], None] | None) -> AddReport:
        """Ctrl-C, or an exception from `progress`, commits the files that are finished and is raised again."""
        tell = progress or (lambda _: None)
        # The work has a thread of its own, so that Ctrl-C cannot land in the middle of a change.
        with ThreadPoolExecutor(1, "resight-writer") as thread:
            try:
                work = thread.submit(self._update)
                while not wait([work], PROGRESS_SECONDS).done:
                    tell(self._progress())
            except BaseException:
                self._stop.set()
                thread.shutdown()
                work.result()
                raise
        tell(self._progress())
        work.result()
        return self._report

    def _progress(self) -> Progress:
        report = replace(self._report, problems=list(self._report.problems))
        share = 1.0 if self._done == self._total else self._work_done / self._work
        return Progress(self._done, self._total, share, self._video_seconds, report)

    def _update(self) -> None:
        with open_writer(self._folder) as writer:
            presence = Presence(self._folder, writer.catalog)
            try:
                remember_shots(writer.catalog, self._shots)
                found = survey(
                    writer.catalog, self._roots, self._walk(), presence, retry=self._retry, shots=self._shots
                )
                self._report.unchanged, self._report.audio_only = found.unchanged, found.audio_only
                self._report.earlier_problems, self._report.unlisted = found.earlier_problems, found.unlisted
                self._work = max(sum(job.work for job in found.jobs), 1)
                self._done, self._total = 0, len(found.jobs)
                recorder = Recorder(writer, presence, self._report, found.displaced)
                for other in found.others:
                    recorder.note_other(other)
                for row in found.superseded:
                    writer.catalog.delete(row)
                if found.jobs:
                    self._read(found.jobs, writer, recorder)
            except _InterruptedError:
                writer.abandon_unfinished()
                writer.commit()
                return
            for row in found.unseen:
                self._account_for(row, writer, presence)
            writer.forget_unused_contents()
            writer.merge(last=True)

    def _walk(self) -> Iterator[Found]:
        for found in walk(self._roots, self._folder):
            self._raise_if_stopped()
            self._done += 1
            yield found

    def _encoder(self, jobs: list[Job], writer: Writer) -> Encodes[Any, Passage]:
        method, detail = writer.catalog.method(), Detail(writer.settings.detail)
        if not writer.settings.word_count:
            from resight.indexing.training import train_on

            codebook = train_on(jobs, method, detail, self._cache, self._raise_if_stopped)
            writer.adopt_vocabulary(codebook.to_bytes(), codebook.word_count)
        return encoder_for(method, detail, read_vocabulary(self._folder, writer.settings), self._cache)

    def _read(self, jobs: list[Job], writer: Writer, recorder: Recorder) -> None:
        encoder = self._encoder(jobs, writer)
        digests = writer.catalog.execute(
            """SELECT digest FROM contents WHERE damage IS NULL
            OR NOT (? OR id IN (SELECT content FROM files WHERE status = ? AND content IS NOT NULL))""",
            self._retry,
            Status.UNAVAILABLE,
        )
        # The share of each unfinished file, and the seconds of it, that have been counted.
        counted: dict[Job, tuple[float, float]] = {}
        start = last_commit = time.monotonic()
        known = {decode(digest) for (digest,) in digests}
        with closing(
            self._remote(writer, jobs, known) if self._remote else Pipeline(jobs, known, encoder).run()
        ) as events:
            for event in events:
                self._raise_if_stopped()
                if event:
                    recorder.record(event)
                if event and not isinstance(event, Written):
                    share, seconds = counted.pop(event.job, (0.0, 0.0))
                    if isinstance(event, Piece):
                        counted[event.job] = (event.progress, event.time)
                        self._video_seconds += event.time - seconds
                    else:
                        self._done += 1
                    self._work_done += (counted.get(event.job, (1.0,))[0] - share) * event.job.work
                interval = min(max(last_commit - start, FIRST_COMMIT_SECONDS), COMMIT_SECONDS)
                if writer.is_full or time.monotonic() - last_commit >= interval:
                    writer.merge()
                    last_commit = time.monotonic()

    def _account_for(self, row: FileRow, writer: Writer, presence: Presence) -> None:
        """A row that the walk did not come to, and that may since have been found to have moved."""
        if row.content is None:
            if presence.is_gone(row) or Path(row.path).is_dir():
                writer.catalog.delete(row)
        elif presence.is_absent(row) and writer.catalog.get(FileRow, row.path):
            if self._prune and presence.is_gone(row):
                writer.catalog.delete(row)
                self._report.pruned += 1
            else:
                self._report.missing += 1

    def _raise_if_stopped(self) -> None:
        if self._stop.is_set():
            raise _InterruptedError
