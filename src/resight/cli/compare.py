"""`resight compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from resight.cli.examples import examples_from
from resight.cli.messages import announce_compiling, say
from resight.cli.options import BoxOption, MaskOption, TimeOption
from resight.errors import UsageError


def compare(
    image: Annotated[Path, Argument(metavar="A", description="The picture or video that shows the object.")],
    other: Annotated[Path, Argument(metavar="B", description="The picture or video to look for it in.")],
    boxes: BoxOption = None,
    masks: MaskOption = None,
    times: TimeOption = None,
    out: Annotated[Path, Option(metavar="FILE", description="Where to draw (.png, .jpg).")] = Path("matches.png"),
) -> None:
    """Draw the matches between two pictures.

    --box and --mask mark the object in A. If either is a video, give --time twice, with "none" for a photo.
    """
    if len(boxes or ()) > 1 or len(masks or ()) > 1:
        raise UsageError("B is searched as a whole: give --box or --mask once, for A")
    example, target = examples_from([image, other], boxes and [*boxes, "none"], masks and [*masks, "none"], times)

    from resight.output.files import PICTURE_SUFFIXES, check_destination, write_picture
    from resight.output.matches import draw_matches
    from resight.output.table import comparison_verdict
    from resight.search.compare import compare as compare_pictures

    check_destination(out, PICTURE_SUFFIXES, [example, target])
    announce_compiling()
    comparison = compare_pictures(example, target)
    write_picture(out, draw_matches(example, target, comparison))
    print("{}. {}.".format(*comparison_verdict(comparison)), flush=True)
    say(f"Drew the matches in {out}")
