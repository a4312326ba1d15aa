"""`resight watch` and `resight report`."""

import json
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from resight.cli.messages import announce_compiling, say
from resight.cli.options import (
    DEFAULT_INDEX,
    ExamplesOption,
    IndexOption,
    LabelsOption,
    WithinOption,
)
from resight.errors import UsageError
from resight.options import Scope
from resight.output.text import counted

if TYPE_CHECKING:
    from resight.media.camera import Camera

JsonOption = Annotated[bool, Option("--json", description="Print everything as JSON.")]
CsvOption = Annotated[
    Path | None, Option(metavar="FILE", description="Write the appearances for a spreadsheet (.csv).")
]
_CAMERA = "camera:"


def watch(
    source: Annotated[str, Argument(metavar="VIDEO|CAMERA", description="A file, a camera's number, or camera:NAME.")],
    index: IndexOption = DEFAULT_INDEX,
    labels: LabelsOption = None,
    as_json: JsonOption = False,
    csv: CsvOption = None,
    annotated: Annotated[
        Path | None, Option(metavar="FILE", description="Write the video with outlines (.mp4).")
    ] = None,
) -> None:
    """Recognise the objects of a catalogue as they appear in a video or before a camera.

    Ctrl-C ends the watch, and reports what was seen until then.
    """
    from resight.index import Index
    from resight.output.files import write_file
    from resight.recognition.tables import appearance_record, appearances_csv, watched_text
    from resight.recognition.watching import Watcher
    from resight.timecodes import clock

    _check_tables([csv], labels)
    with Index.open(index) as opened:
        announce_compiling()
        watcher = Watcher(opened, labels)
        with _stopped_by_interrupt() as stop:
            watched = watcher.watch(
                _source(source), annotated, stop=stop, announce=lambda label, time: say(f"{clock(time)}  {label}")
            )
    if csv is not None:
        write_file(csv, appearances_csv(watched.appearances))
    record = vars(watched) | {
        "appearances": list(map(appearance_record, watched.appearances)),
        "screen_time": watched.screen_time,
        "screen_times": watched.screen_times,
    }
    print(json.dumps(record) if as_json else watched_text(watched), flush=True)
    say(f"Asked the index about {watched.queries:,} of {counted(watched.frames, 'frame')}.")
    _finish(watched.problems)


def report(
    topics: Annotated[Path, Argument(metavar="TOPICS", description="A topics file, as for run.")],
    index: IndexOption = DEFAULT_INDEX,
    examples: ExamplesOption = None,
    within: WithinOption = None,
    as_json: JsonOption = False,
    csv: CsvOption = None,
    totals: Annotated[Path | None, Option(metavar="FILE", description="Write a row for each topic (.csv).")] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", description="Draw the totals (.png, .jpg, .svg, .pdf).")
    ] = None,
) -> None:
    """List every appearance of each topic, with its screen time and its share of the screen."""
    from resight.evaluation.topics import read_topics
    from resight.index import Index
    from resight.output.files import check_destination, write_file
    from resight.recognition import reporting, tables

    asked = read_topics(topics, examples)
    _check_tables([csv, totals], topics)
    if plot is not None:
        from resight.output.plots import PLOT_SUFFIXES

        check_destination(plot, PLOT_SUFFIXES, [example for topic in asked for example in topic.examples])
    with Index.open(index) as opened:
        announce_compiling()
        result = reporting.report(opened, asked, Scope(tuple(within or ())))
    if not result.exposures:
        _finish(result.problems, status=1)
    if csv is not None:
        write_file(csv, tables.appearances_csv(own for exposure in result.exposures for own in exposure.appearances))
    if totals is not None:
        write_file(totals, tables.totals_csv(result.exposures))
    if plot is not None:
        from resight.recognition.plot import plot_totals

        plot_totals(plot, result.exposures)
    records = [
        tables.totals_record(exposure) | {"appearances": list(map(tables.appearance_record, exposure.appearances))}
        for exposure in result.exposures
    ]
    record = {"topics": records, "screen_time": result.screen_time, "problems": result.problems}
    print(json.dumps(record) if as_json else tables.report_text(result), flush=True)
    _finish(result.problems)


def _source(text: str) -> Path | Camera:
    """A mistyped file name must never switch a camera on."""
    from resight.media.camera import Camera

    path = Path(text)
    if path.is_file() or not (text.isdecimal() or text.startswith((_CAMERA, "/dev/video", "/dev/v4l/"))):
        return path
    camera = Camera(text.removeprefix(_CAMERA))
    say(f"Watching {camera} until Ctrl-C.")
    return camera


def _check_tables(paths: Sequence[Path | None], source: Path | None) -> None:
    from resight.output.files import check_destination

    taken = [source.resolve()] if source else []
    for path in filter(None, paths):
        check_destination(path, [".csv"])
        if any(
            path.resolve() == other or (path.exists() and other.exists() and path.samefile(other)) for other in taken
        ):
            raise UsageError(f"{path} is named twice, and would be overwritten: choose another name")
        taken.append(path.resolve())


@contextmanager
def _stopped_by_interrupt() -> Iterator[Event]:
    """The first Ctrl-C takes effect between two frames, where nothing is half done. A second ends the command."""
    stop, usual = Event(), signal.getsignal(signal.SIGINT)

    def interrupt(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, usual)

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, usual)


def _finish(problems: Sequence[str], status: int = 3) -> None:
    for problem in problems:
        say(problem if status == 3 else f"error: {problem}")
    if problems:
        raise Exit(status)
