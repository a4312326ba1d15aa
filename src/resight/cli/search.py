"""`resight search`."""

import gc
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from resight.cli.examples import examples_from
from resight.cli.messages import announce_compiling, say
from resight.cli.options import (
    DEFAULT_INDEX,
    DEFAULT_TOP,
    BoxOption,
    ByOption,
    ClusterOption,
    FusionOption,
    IndexOption,
    MaskOption,
    NoDeepOption,
    OptionsFileOption,
    SetOption,
    TimeOption,
    WithinOption,
)
from resight.errors import UsageError
from resight.example import Example
from resight.method import read_options
from resight.options import Feedback, Grouping, Kind, Scope
from resight.output.text import counted

if TYPE_CHECKING:
    from resight.hit import Hit


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise BadParameter(f"{text} is not a day: write it as YYYY-MM-DD.") from None


def search(
    images: Annotated[
        list[Path], Argument(metavar="EXAMPLE", description="Pictures, videos or packets of the object.")
    ],
    boxes: BoxOption = None,
    masks: MaskOption = None,
    times: TimeOption = None,
    weights: Annotated[
        list[str] | None, Option("--weight", metavar="W", description="What an example counts for beside the others.")
    ] = None,
    fusion: FusionOption = None,
    right: Annotated[
        list[str] | None, Option(metavar="ID|PATH", description="A hit that was right. Can be repeated.")
    ] = None,
    wrong: Annotated[
        list[str] | None, Option(metavar="ID|PATH", description="A hit that was wrong. Can be repeated.")
    ] = None,
    no_deep: NoDeepOption = False,
    index: IndexOption = DEFAULT_INDEX,
    top: Annotated[
        int | None, Option(ge=1, metavar="N", description=f"At most N hits.  [default: {DEFAULT_TOP}]")
    ] = None,
    everything: Annotated[bool, Option("--all", description="Every verified hit, and no others.")] = False,
    by: ByOption = Grouping.SHOT,
    within: WithinOption = None,
    kind: Annotated[Kind | None, Option(description="Search only photos, or only videos.")] = None,
    since: Annotated[
        date | None, Option(parser=_day, metavar="DAY", description="Only files from this day on.")
    ] = None,
    until: Annotated[date | None, Option(parser=_day, metavar="DAY", description="Only files up to this day.")] = None,
    assignments: SetOption = None,
    options_file: OptionsFileOption = None,
    as_json: Annotated[bool, Option("--json", description="Print every hit as JSON, unconfirmed ones too.")] = False,
    sheet: Annotated[
        Path | None, Option(metavar="FILE", description="Draw the hits, with outlines (.png, .jpg).")
    ] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", description="Write what was found for a spreadsheet (.csv).")
    ] = None,
    otio: Annotated[
        Path | None, Option(metavar="FILE", description="Write the shots found as an edit list (.otio).")
    ] = None,
    cluster: ClusterOption = None,
) -> None:
    """Find the object that the examples show.

    With several, repeat --box, --mask, --time or --weight for each, in order, with "none" where one has none.
    """
    examples = examples_from(images, boxes, masks, times, weights)
    if everything and top is not None:
        raise UsageError("--all and --top contradict each other: give one of them")
    scope, feedback = Scope(tuple(within or ()), kind, since, until), Feedback(right or (), wrong or ())
    limit = None if everything else top or DEFAULT_TOP

    from resight.index import Index
    from resight.output.files import PICTURE_SUFFIXES, check_destination
    from resight.output.records import hit_record
    from resight.output.table import report, unverified_ranking

    for path, suffixes in ((sheet, PICTURE_SUFFIXES), (csv, [".csv"]), (otio, [".otio"])):
        if path is not None:
            check_destination(path, suffixes, examples)
    with _collector_paused(), Index.open(index, cluster=cluster) as opened:
        announce_compiling()
        method = opened.method.varied(**read_options(options_file, assignments))
        verifies = method.verification != "off"
        if not verifies and (everything or csv or otio):
            raise UsageError("--all, --csv and --otio list what is verified: add --set verification=ransac")
        hits = opened.search(
            examples, limit, by, scope, method=method, fusion=fusion, feedback=feedback, deep=not no_deep
        )
    # Before printing, since a reader such as `head` ends the command when it has seen enough.
    if sheet is not None:
        _write_sheet(sheet, examples, hits, verifies)
    _write_lists([hit for hit in hits if hit.verified], csv, otio)
    in_words = report if verifies else unverified_ranking
    print(json.dumps({"hits": list(map(hit_record, hits))}) if as_json else in_words(hits), flush=True)
    if feedback and len(examples) > 1:  # The shell makes an example of the second file in `--wrong *.jpg`.
        say(f"The examples were {', '.join(own.name for own in examples)}. Each mark needs its own --right or --wrong.")
    if not hits and not everything:
        say("No file was even a candidate: check that the index, or the part that you asked for, holds any.")
    if top is None and len(hits) == limit and hits[-1].verified:
        say(f"These are the best {limit}, and there may be more: --all lists every one.")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Loading Numba makes many objects and little garbage, and collecting would cost a tenth of one search."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _write_sheet(path: Path, examples: Sequence[Example], hits: Sequence[Hit], verifies: bool) -> None:
    from resight.output.files import write_picture
    from resight.output.sheet import draw_sheet
    from resight.search.characteristic import with_views

    write_picture(path, draw_sheet([view for _, view in with_views(examples)], hits, verifies))


def _write_lists(found: Sequence[Hit], csv: Path | None, otio: Path | None) -> None:
    from resight.output.files import write_file
    from resight.output.records import spreadsheet

    if csv is not None:
        write_file(csv, spreadsheet(found))
    if otio is not None:
        from resight.output.timeline import edit_list

        write_file(otio, edit_list(found, otio.stem))
        if photos := sum(hit.time is None for hit in found):
            say(f"The edit list holds only video, and leaves out {counted(photos, 'photo')}.")
