"""Topics files: a JSON list of things to search for."""

import json
from collections import Counter
from dataclasses import dataclass, fields
from math import isfinite
from pathlib import Path

from resight.errors import InputError
from resight.evaluation.files import read_text
from resight.example import Box, Example

_SHAPE = '{"id": ..., "examples": [{"image": ...}]}'
_EXAMPLE_KEYS = [field.name for field in fields(Example)]


@dataclass(frozen=True)
class Topic:
    id: str | int
    examples: tuple[Example, ...]


def read_topics(path: Path) -> list[Topic]:
    """The topics in the file's order. Paths in the file are relative to it."""
    try:
        entries = json.loads(read_text(path), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}; write a JSON list of {_SHAPE}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path} holds no list of topics: write a JSON list of {_SHAPE}")
    topics: dict[str, Topic] = {}
    for position, entry in enumerate(entries, 1):
        try:
            topic = _topic(entry, path.parent)
            if str(topic.id) in topics:
                raise ValueError(f"an earlier topic has the id {topic.id!r} too; give each its own")
        except ValueError as error:
            raise InputError(f"{path}, topic {position}: {error}") from error
        topics[str(topic.id)] = topic
    return list(topics.values())


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise ValueError(f'the key "{key}" stands {times} times in one object; keep one')
    return dict(pairs)


def _topic(entry: object, folder: Path) -> Topic:
    if not isinstance(entry, dict):
        raise ValueError(f"write it as {_SHAPE}")
    name, examples = entry.get("id"), entry.get("examples")
    if isinstance(name, str):
        name = name.strip()
    if isinstance(name, bool) or not isinstance(name, str | int) or name == "" or not str(name).isprintable():
        raise ValueError('give it an "id" that is one line of text or a whole number')
    if not isinstance(examples, list) or not examples:
        raise ValueError('give it "examples", a list of one or more {"image": ...}')
    # Other keys, such as a description, are welcome; one of these here would be ignored by mistake.
    if misplaced := [key for key in _EXAMPLE_KEYS if key in entry]:
        raise ValueError(f'move "{misplaced[0]}" into the example that it belongs to')
    return Topic(name, tuple(_example(example, folder) for example in examples))


def _example(entry: object, folder: Path) -> Example:
    if not isinstance(entry, dict):
        raise ValueError('write each example as {"image": ...}')
    if unknown := [key for key in entry if key not in _EXAMPLE_KEYS]:
        raise ValueError(f'an example has the key "{unknown[0]}"; use only {", ".join(_EXAMPLE_KEYS)}')
    box, mask, time = entry.get("box"), entry.get("mask"), entry.get("time")
    return Example(
        image=_path(entry.get("image"), "image", folder),
        box=None if box is None else _box(box),
        mask=None if mask is None else _path(mask, "mask", folder),
        time=None if time is None else _number(time, "time"),
    )


def _path(value: object, key: str, folder: Path) -> Path:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError(f'"{key}" is {json.dumps(value)}; give the path of a file')
    # A file that was written on Windows works everywhere.
    return folder / value.replace("\\", "/")


def _box(value: object) -> Box:
    if not isinstance(value, list) or len(value) != 4:
        raise ValueError(f'"box" is {json.dumps(value)}; write it as [x0, y0, x1, y1]')
    left, top, right, bottom = (_number(side, "box") for side in value)
    return left, top, right, bottom


def _number(value: object, key: str) -> float:
    try:
        if isfinite(number := float(str(value))):
            return number
    except ValueError:
        pass
    raise ValueError(f'"{key}" holds {json.dumps(value)}; write a number')
