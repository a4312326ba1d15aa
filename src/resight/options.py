"""The options of indexing, search and recognition. This module is light, so that `--help` can import it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from os import PathLike, fspath

from resight.errors import UsageError
from resight.example import StrPath

DEFAULT_MODEL = "facebook/dinov2-small"


def choice[Choice: StrEnum](kind: type[Choice], value: str) -> Choice:
    try:
        return kind(value)
    except ValueError:
        raise UsageError(f"{value!r} is not one of {', '.join(kind)}") from None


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


class Fusion(StrEnum):
    """How the votes of several examples become one. All but POOLED heed each example's weight."""

    SUM = "sum"
    # A view counts for more where its best results stand out from its average.
    WEIGHTED = "weighted"
    # Each view's best 100 results get a bonus.
    TOP = "top"
    # One scan with the features of all views.
    POOLED = "pooled"


class Classifier(StrEnum):
    """What gives each view its vote."""

    # The top results of a search. For particular objects.
    VOTES = "votes"
    # A linear SVM that is trained on the catalogue. For categories; it names one whatever it is shown.
    SVM = "svm"


@dataclass(frozen=True)
class Feedback:
    """Hits that were judged, by their ids or paths. Nothing is remembered, so each round passes all marks so far."""

    right: Sequence[StrPath] = ()
    wrong: Sequence[StrPath] = ()

    def __post_init__(self) -> None:
        for name, marks in vars(self).items():
            object.__setattr__(self, name, (marks,) if isinstance(marks, str | PathLike) else tuple(marks))

    def __bool__(self) -> bool:
        return bool(self.right or self.wrong)


@dataclass(frozen=True)
class Scope:
    """The part of an index that a search looks at. A file must meet every condition that is given."""

    # Folders or glob patterns; a file must be in, or match, one of them.
    within: tuple[str, ...] = ()
    kind: Kind | None = None
    # The day of capture, else of the file's last change. Both ends are included.
    since: date | None = None
    until: date | None = None

    def __post_init__(self) -> None:
        within = [self.within] if isinstance(self.within, str | PathLike) else self.within or ()
        vars(self).update(within=tuple(map(fspath, within)), kind=self.kind and choice(Kind, self.kind))
        for day in (self.since, self.until):
            if not isinstance(day, date | None):
                raise UsageError(f"{day!r} is no day: give a datetime.date")
        if self.since and self.until and self.since.toordinal() > self.until.toordinal():
            raise UsageError(f"the first day, {self.since}, is after the last, {self.until}: swap them")
