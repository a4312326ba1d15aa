"""`resight views`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from resight.cli.messages import announce_compiling, say
from resight.example import Example
from resight.output.text import counted


def views(
    video: Annotated[
        Path, Argument(metavar="VIDEO", description="A walk around the object, or the object being turned.")
    ],
    similar: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            description="A view stands for the frames that have this share of its features.  [default: 0.15]",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", description="Print the views as the examples of a topic.")] = False,
    sheet: Annotated[Path | None, Option(metavar="FILE", description="Draw the views (.png, .jpg).")] = None,
) -> None:
    """Show the few frames that a video is searched with when it is the example."""
    from resight.output.files import PICTURE_SUFFIXES, check_destination, write_picture
    from resight.output.sheet import draw_views
    from resight.search.characteristic import SIMILAR, characteristic_views

    if sheet is not None:
        check_destination(sheet, PICTURE_SUFFIXES, [Example(video)])
    announce_compiling()
    chosen = characteristic_views(video, SIMILAR if similar is None else similar)
    if sheet is not None:
        write_picture(sheet, draw_views(chosen))
    if as_json:
        examples = [{"image": str(video.absolute()), "time": view.time, "box": view.box} for view in chosen]
        print(json.dumps({"examples": examples}))
        return
    for view in chosen:
        box = "none" if view.box is None else ",".join(f"{side:g}" for side in view.box)
        print(f"--time {view.time:.3f} --box {box}", flush=True)
    say(f"{counted(len(chosen), 'view')}{'.' if sheet else ': --sheet draws them.'}")
