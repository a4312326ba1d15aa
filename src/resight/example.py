"""What to look for."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, cast

from resight.errors import UsageError

if TYPE_CHECKING:  # This module is light, so that `--help` can import it.
    from PIL.Image import Image

    from resight.arrays import Array

Box = tuple[float, float, float, float]
StrPath = str | PathLike[str]
# A PIL image, or an array of uint8: (rows, columns) for grey, (rows, columns, 3) for RGB.
type Pixels = Image | Array
# The most that a packet has, unless another size is asked for.
PACKET_BYTES = 4000


@dataclass(frozen=True)
class Example:
    """A picture of the object. The box and the mask refer to the picture as a viewer shows it."""

    # A photo, a video, or a picture in memory. A video without `time` stands for its characteristic views.
    # Or a packet from `Index.encode`, as a file or as bytes.
    image: StrPath | Pixels | bytes
    # (x0, y0, x1, y1) in pixels.
    box: Box | None = None
    # A picture of the same size that is non-zero on the object, in a file or in memory.
    mask: StrPath | Pixels | None = None
    # Seconds into the video, as a player shows them.
    time: float | None = None
    # What it counts for beside other examples.
    weight: float = 1.0

    @classmethod
    def of(cls, given: Given) -> Example:
        return given if isinstance(given, Example) else cls(given)

    @property
    def path(self) -> Path | None:
        """None for what is in memory."""
        return Path(self.image) if isinstance(self.image, str | PathLike) else None

    @property
    def name(self) -> str:
        """What a message calls it."""
        return str(self.path or ("the example" if isinstance(self.image, bytes) else "the picture"))


# An example, or only its image.
type Given = Example | StrPath | Pixels | bytes


def as_examples(given: Given | Iterable[Given]) -> list[Example]:
    """The one or more views of an object that a caller gave."""
    is_one = isinstance(given, str | bytes) or not isinstance(given, Iterable) or hasattr(given, "__array_interface__")
    examples = list(map(Example.of, cast(Iterable[Given], [given] if is_one else given)))
    if not examples:
        raise UsageError("there is nothing to search for; give at least one example")
    for example in examples:
        if not 0 < example.weight < math.inf:
            raise UsageError(f"the weight of {example.name} is {example.weight}: give a number above 0")
    return examples
