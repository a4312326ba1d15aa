"""`resight encode`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from resight.cli.examples import examples_from
from resight.cli.messages import announce_compiling, say
from resight.cli.options import (
    DEFAULT_INDEX,
    BoxOption,
    IndexOption,
    MaskOption,
    TimeOption,
)
from resight.example import PACKET_BYTES


def encode(
    image: Annotated[Path, Argument(metavar="EXAMPLE", description="A picture or a video that shows the object.")],
    out: Annotated[Path, Option(metavar="FILE", description="Where to write the packet (.rsq).")],
    boxes: BoxOption = None,
    masks: MaskOption = None,
    times: TimeOption = None,
    max_bytes: Annotated[int, Option("--bytes", metavar="N", description="At most so large.")] = PACKET_BYTES,
    index: IndexOption = DEFAULT_INDEX,
) -> None:
    """Pack an example into a few kilobytes, to search with over a slow link.

    The packet serves every index that has the same vocabulary as this one.
    """
    (example,) = examples_from([image], boxes, masks, times)

    from resight.index import Index
    from resight.media.packets import SUFFIX
    from resight.output.files import check_destination, write_file

    check_destination(out, [SUFFIX], [example])
    with Index.open(index) as opened:
        announce_compiling()
        packet = opened.encode(example, max_bytes)
    write_file(out, packet)
    say(f"Wrote {len(packet):,} bytes to {out}")
