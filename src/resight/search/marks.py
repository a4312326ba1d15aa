"""From the hits that a person marked to the passages that they stand for."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote

import numpy as np

from resight.arrays import Array, Bools
from resight.errors import UsageError
from resight.example import StrPath
from resight.options import Feedback
from resight.store.catalog import Catalog, reading
from resight.store.rows import ContentRow, FileRow
from resight.store.scope import spellings
from resight.store.snapshot import Shot, Snapshot

MAX_MARKS = 1000


@dataclass(frozen=True)
class Marks:
    # The passages of each mark. The object is in at least one of a right mark's, and in none of a wrong one's.
    right: list[Array]
    wrong: list[Array]
    is_marked: Bools
    is_wrong: Bools


def resolve_marks(snapshot: Snapshot, feedback: Feedback) -> Marks:
    if (count := len(feedback.right) + len(feedback.wrong)) > MAX_MARKS:
        raise UsageError(f"there are {count:,} marks, and the limit is {MAX_MARKS:,}: leave the oldest out")
    with reading(snapshot.folder) as catalog:
        right, wrong = (
            [_passages(snapshot, catalog, mark) for mark in own] for own in (feedback.right, feedback.wrong)
        )
    is_wrong, is_marked = (_union(own, len(snapshot.live)) for own in (wrong, right + wrong))
    for mark, passages in zip(feedback.right, right, strict=True):
        if is_wrong[passages].all():
            raise UsageError(f"{mark} is marked right, and it, its video or a copy is marked wrong: drop one mark")
    return Marks([passages[~is_wrong[passages]] for passages in right], wrong, is_marked, is_wrong)


def _union(marks: list[Array], passage_count: int) -> Bools:
    union = np.zeros(passage_count, bool)
    for passages in marks:
        union[passages] = True
    return union


def _passages(snapshot: Snapshot, catalog: Catalog, mark: StrPath) -> Array:
    for content, shot in _readings(catalog, os.fspath(mark)):
        passages = np.flatnonzero(snapshot.content == content)
        if shot is not None:
            passages = passages[snapshot.is_video[passages] & (snapshot.shot[passages] == shot)]
        if len(passages):
            return passages
    raise UsageError(f"the index has no hit '{mark}': mark the id or the path of a hit, as --json gives them")


def _readings(catalog: Catalog, mark: str) -> Iterator[tuple[int, int | None]]:
    """The contents and shots that a mark may mean: as a file, as a file's shot, and as an id of a shot table."""
    yield from ((content, None) for content in _contents(catalog, mark))
    file, _, number = mark.rpartition("#")
    if number.isdecimal() and len(number) < 10:
        yield from ((content, int(number)) for content in _contents(catalog, file))
    spelt = json.dumps(mark)
    for row in catalog.rows(ContentRow, "instr(shots, ?) AND id IN (SELECT content FROM files)", spelt):
        shots = [Shot(*shot) for shot in json.loads(row.shots)]
        yield from ((row.id, at) for at, shot in enumerate(shots) if shot.given_id == mark)


def _contents(catalog: Catalog, file: str) -> Iterator[int]:
    """By its id, its path, or its name."""
    paths = [] if "\0" in file else spellings(file)
    for column, value in [("id", file), *(("path", path) for path in paths), ("id", quote(os.fsencode(file)))]:
        yield from (row.content for row in catalog.rows(FileRow, f"{column} = ?", value) if row.content is not None)
