"""Examples as they are typed: files, and for each a box, a mask, a time or a weight."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from resight.errors import UsageError
from resight.example import Box, Example

_NONE = ("none", "-")
_NUMBER = r"\s*(-?\d+(?:\.\d*)?)\s*"
_BOX = re.compile(rf"\s*[\[(]?{_NUMBER}[, ]{_NUMBER}[, ]{_NUMBER}[, ]{_NUMBER}[\])]?\s*")
_TIME = re.compile(r"(?:\d+:(?:[0-5]?\d:)?[0-5]?\d|\d+)(?:\.\d*)?|\.\d+")


def examples_from(
    images: Sequence[Path],
    boxes: Sequence[str] | None,
    masks: Sequence[str] | None,
    times: Sequence[str] | None,
    weights: Sequence[str] | None = None,
) -> list[Example]:
    return list(
        map(
            Example,
            images,
            _one_for_each(images, "--box", boxes, parse_box),
            _one_for_each(images, "--mask", masks, Path),
            _one_for_each(images, "--time", times, parse_time),
            [1.0 if weight is None else weight for weight in _one_for_each(images, "--weight", weights, _parse_weight)],
            strict=True,
        )
    )


def parse_box(text: str) -> Box:
    sides = _BOX.fullmatch(text)
    if sides is None:
        raise UsageError(f"--box {text} is not a box: give left, top, right and bottom in pixels, as in 40,30,200,120")
    left, top, right, bottom = map(float, sides.groups())
    return left, top, right, bottom


def parse_time(text: str) -> float:
    if not _TIME.fullmatch(text.strip()):
        raise UsageError(f"--time {text} is not a time: give seconds or h:mm:ss, as in 83.5 or 0:01:23.5")
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))


def _parse_weight(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise UsageError(f"--weight {text} is not a number: give one above 0, as in 2 or 0.5") from None


def _one_for_each[Value](
    images: Sequence[Path], option: str, texts: Sequence[str] | None, parse: Callable[[str], Value]
) -> list[Value | None]:
    if not texts:
        return [None] * len(images)
    values = [None if text.lower() in _NONE else parse(text) for text in texts]
    if len(texts) != len(images):
        raise UsageError(
            f"the number of {option} options ({len(texts)}) is not that of the examples ({len(images)}): "
            f"give one for each, in order, with `{option} none` where an example has none"
        )
    return values
