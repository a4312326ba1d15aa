"""Showing how indexing goes: a bar on a terminal, and now and then a plain line elsewhere."""

from time import monotonic
from typing import Self

from rich import progress as bars

from resight.cli.messages import messages, say
from resight.indexing.embedding import EmbeddingProgress
from resight.indexing.report import Progress
from resight.output.text import counted
from resight.timecodes import clock

LINE_SECONDS = 10.0


class ProgressDisplay:
    def __init__(self) -> None:
        console = messages()
        self._bar = bars.Progress(
            bars.BarColumn(bar_width=20),
            bars.TextColumn("{task.description}", markup=False),
            console=console,
            auto_refresh=False,
            transient=True,
        )
        self._task = self._bar.add_task("", total=1)
        self._is_terminal = console.is_interactive
        self._last_line = monotonic()
        # When the first work was done, and how much: rates leave out walking and compiling.
        self._first: tuple[float, Progress] | None = None
        self._problems_said = 0
        # The latest of the pass that gives learned vectors, once that has begun.
        self.embedding: Progress | None = None

    def __enter__(self) -> Self:
        if self._is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_terminal:
            self._bar.stop()

    def show(self, progress: Progress) -> None:
        if isinstance(progress, EmbeddingProgress):
            if not self.embedding:
                self._first, self._problems_said = None, 0
            self.embedding = progress
        for problem in progress.report.problems[self._problems_said :]:
            say(f"{problem.path}: {problem.reason}")
        self._problems_said = len(progress.report.problems)
        now = monotonic()
        line = self._in_words(progress, now)
        if self._is_terminal:
            self._bar.update(self._task, completed=progress.share, description=line, refresh=True)
        elif now - self._last_line >= LINE_SECONDS:
            self._last_line = now
            say(line)

    def _in_words(self, progress: Progress, now: float) -> str:
        if progress.total is None:
            return f"Looking through the folders: {counted(progress.done, 'file')}"
        parts = [f"{progress.share:.0%}", f"{progress.done:,} of {counted(progress.total, 'file')}"]
        if not self._first and progress.share:
            self._first = (now, progress)
        elif self._first and progress.share > self._first[1].share:
            start, first = self._first
            elapsed = now - start
            if progress.done > first.done:
                parts.append(f"{(progress.done - first.done) / elapsed:,.1f} files/s")
            if progress.video_seconds:
                parts.append(f"video at {(progress.video_seconds - first.video_seconds) / elapsed:,.0f}x")
            parts.append(f"{clock(round(elapsed * (1 - progress.share) / (progress.share - first.share)))} left")
        return ("Embedding: " if self.embedding else "") + ", ".join(parts)
