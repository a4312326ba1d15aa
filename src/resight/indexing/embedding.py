"""Giving learned vectors to the passages that lack them: a second pass, which can stop and go on at any point."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from resight.deep.models import PROPERTY, Model
from resight.errors import UsageError
from resight.example import StrPath
from resight.indexing.embedder import Embedder, Task
from resight.indexing.report import AddReport, Problem, Progress
from resight.indexing.update import COMMIT_SECONDS, FIRST_COMMIT_SECONDS, PROGRESS_SECONDS
from resight.options import DEFAULT_MODEL
from resight.store.rows import FileRow, SegmentRow
from resight.store.segment import Segment
from resight.store.segment_file import Entry, entries_of, read_segment
from resight.store.writer import Writer, open_writer

# A commit rewrites a whole segment, so it must be rare enough to take only this share of the time.
_COMMIT_SHARE = 0.05


class EmbeddingProgress(Progress):
    """Its counts and its report start anew, and are of the files that lacked vectors."""


def embed_index(
    folder: Path, model: StrPath | None = None, progress: Callable[[Progress], None] | None = None
) -> AddReport:
    """With the index's own model unless one is named. `extracted` counts the files that got vectors.

    Ctrl-C, or an exception from `progress`, commits the finished vectors and is raised again.
    """
    with open_writer(folder) as writer:
        return _Pass(writer, adopt_model(writer, model), progress or (lambda _: None)).run()


def adopt_model(writer: Writer, source: StrPath | None) -> Model:
    """The index's model. It takes one on only once that has run, and later only learns where a copy of it is."""
    if not writer.catalog.method().is_default:
        raise UsageError(f"{writer.folder} is of a paper's method, and learned vectors go only with the default one")
    own, name = Model.recalled(writer.catalog), None if source is None else os.fspath(source)
    if own and name in (None, own.name):
        return own
    model = Model.find(DEFAULT_MODEL if name is None else name)
    if own and own.checksum != model.checksum:
        raise UsageError(f"{writer.folder} keeps its model, {own.name}; make a new index for another")
    model.load()
    model.load_quickly()  # so that the first search need not convert it
    writer.catalog.remember(PROPERTY, asdict(model))
    writer.commit()
    return model


class _Pass:
    def __init__(self, writer: Writer, model: Model, tell: Callable[[Progress], None]) -> None:
        self._writer, self._model, self._tell = writer, model, tell
        self._report = AddReport()
        listed = writer.catalog.execute("SELECT DISTINCT content FROM files WHERE content IS NOT NULL")
        self._listed = np.array(listed, np.int64)
        self._passages_done = self._passages = 0
        # How many passages of each content are still to come.
        self._left: dict[int, int] = {}
        self._failed: set[int] = set()
        self._files_done = 0
        self._interval = FIRST_COMMIT_SECONDS
        self._is_changed = False

    def run(self) -> AddReport:
        due = []
        for row in self._writer.catalog.rows(SegmentRow):
            if lacking := self._lacking(self._read(row)):
                due.append(row)
            for content, passages in lacking.items():
                self._left[content] = self._left.get(content, 0) + len(passages)
        self._passages = sum(self._left.values())
        for row in due:
            self._embed_segment(row)
        self._tell(self._progress())
        return self._report

    def _read(self, row: SegmentRow) -> Segment:
        return read_segment(self._writer.folder, row, self._writer.settings.word_count)

    def _lacking(self, file: Segment) -> dict[int, list[int]]:
        """The live passages without vectors, by content."""
        contents = file["places"][:, 0]
        lacking: dict[int, list[int]] = {}
        for passage in np.flatnonzero((np.diff(file["embedding_starts"]) == 0) & np.isin(contents, self._listed)):
            lacking.setdefault(int(contents[passage]), []).append(int(passage))
        return lacking

    def _embed_segment(self, row: SegmentRow) -> None:
        file = self._read(row)
        entries, lacking = entries_of(file), self._lacking(file)
        # Pictures of one shape share a batch.
        by_shape = sorted(
            lacking.items(), key=lambda pair: entries[pair[1][0]][0].width / entries[pair[1][0]][0].height
        )
        tasks = [self._task(content, passages, entries) for content, passages in by_shape]
        with closing(Embedder(self._model, tasks)) as embedder:
            is_finished = False
            while not is_finished:
                try:
                    is_finished = self._watch(embedder, entries)
                except BaseException:
                    embedder.close()
                    self._take(embedder, entries)
                    self._commit(row, entries)
                    raise
                row = self._commit(row, entries)

    def _task(self, content: int, passages: list[int], entries: list[Entry]) -> Task:
        frames: dict[float, list[int]] = {}
        for passage in passages:
            times = entries[passage][1].times
            frames.setdefault(float(times[len(times) // 2]), []).append(passage)
        return Task(self._writer.catalog.rows(FileRow, "content = ? ORDER BY path", content), frames)

    def _watch(self, embedder: Embedder, entries: list[Entry]) -> bool:
        """Until the next commit is due. Returns whether all is done."""
        deadline = time.monotonic() + self._interval
        while True:
            is_finished = embedder.wait(PROGRESS_SECONDS)
            self._take(embedder, entries)
            self._tell(self._progress())
            if is_finished or time.monotonic() >= deadline:
                return is_finished

    def _take(self, embedder: Embedder, entries: list[Entry]) -> None:
        for passages, outcome in embedder.outcomes():
            content = entries[passages[0]][0].content
            if isinstance(outcome, Problem):
                if content not in self._failed:
                    self._report.problems.append(outcome)
                self._failed.add(content)
            else:
                self._is_changed = True
                for number in passages:
                    entries[number] = entries[number][0], replace(entries[number][1], embedding=outcome)
            self._passages_done += len(passages)
            self._left[content] -= len(passages)
            if not self._left[content]:
                self._files_done += 1
                self._report.extracted += content not in self._failed

    def _commit(self, row: SegmentRow, entries: list[Entry]) -> SegmentRow:
        if not self._is_changed:
            return row
        start, self._is_changed = time.monotonic(), False
        row = self._writer.rewrite(row, entries)
        self._interval = max(min(2 * self._interval, COMMIT_SECONDS), (time.monotonic() - start) / _COMMIT_SHARE)
        return row

    def _progress(self) -> Progress:
        report = replace(self._report, problems=list(self._report.problems))
        share = self._passages_done / self._passages if self._passages else 1.0
        return EmbeddingProgress(self._files_done, len(self._left), share, 0.0, report)
