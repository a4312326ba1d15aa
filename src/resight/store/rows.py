"""The rows of the catalog. Each class is one table, and its first field is the key."""

import os
from enum import StrEnum
from typing import NamedTuple

# The problem of a file that a repair has dropped.
LOST = "its part of the index was damaged; index its folder again"


class Status(StrEnum):
    # Its content is in the index, or all of it that could be read.
    INDEXED = "indexed"
    AUDIO = "audio only"
    # Not media; remembered so that it need not be opened again.
    OTHER = "other"
    # Tried again when it changes.
    FAILED = "failed"
    # The cause may pass, so each run tries again.
    UNAVAILABLE = "unavailable"


class Settings(NamedTuple):
    """What an index is created with, and keeps."""

    features_version: int
    detail: str
    # 0 until a method that trains its own vocabulary has done so.
    word_count: int
    vocabulary_checksum: str


class Commit(NamedTuple):
    """The latest commit."""

    # Random, so that a reader also notices an index that was replaced by another.
    token: str
    # Numbers are never used twice: old segments may still hold the passages of a content that is gone.
    next_content: int
    next_segment: int
    # Counts, which reveal rows that damage has hidden.
    files: int
    contents: int
    segments: int
    live_passages: int


class FileRow(NamedTuple):
    path: str
    name: str
    id: str
    # The nearest folder above it that may be another drive: the indexed folder, a mount point or a link.
    volume: str
    size: int
    # Nanoseconds of the last change of its bytes, and of its inode.
    modified: int
    changed: int
    device: int
    inode: int
    # The ordinal of the day of capture, else of the last change.
    day: int
    status: str
    content: int | None = None
    problem: str | None = None

    @property
    def root(self) -> str:
        """The folder that its name is relative to."""
        return os.path.dirname(self.path[: -len(self.name)])  # noqa: PTH120, since a Path for each row is slow


class ContentRow(NamedTuple):
    """The bytes of a file, which its exact copies share."""

    id: int
    digest: str
    kind: str
    passages: int
    width: int
    height: int
    duration: float
    shot_count: int
    # JSON: [[start, end], ...]. A shot from a shot table also has its id.
    shots: str
    captured_day: int | None
    frame_rate: float | None
    first_timecode: str | None
    damage: str | None


class SegmentRow(NamedTuple):
    number: int
    checksum: str
    passages: int
    size: int


class Property(NamedTuple):
    """Something that the index was told, such as its method."""

    key: str
    # JSON
    value: str
