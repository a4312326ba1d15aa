"""The options of indexing and of search. This module is light, so that `--help` can import it."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum


class Detail(StrEnum):
    """How small an object must still be found. An index keeps the detail that it was created with."""

    NORMAL = "normal"
    HIGH = "high"


class Kind(StrEnum):
    PHOTO = "photo"
    VIDEO = "video"


class Grouping(StrEnum):
    """What one hit stands for."""

    SHOT = "shot"
    FILE = "file"


@dataclass(frozen=True)
class Scope:
    """The part of an index that a search looks at. A file must meet every condition that is given."""

    # Folders or glob patterns; a file must be in, or match, one of them.
    within: tuple[str, ...] = ()
    kind: Kind | None = None
    # The day of capture, else of the file's last change. Both ends are included.
    since: date | None = None
    until: date | None = None
