"""The retrieval method of an index, and its options. See docs/methods.md. This package is light, for `--help`."""

from collections.abc import Iterator
from copy import copy
from dataclasses import asdict, dataclass, fields
from difflib import get_close_matches
from typing import Any, Literal, get_args

from resight.errors import UsageError
from resight.method.reading import read_options, read_toml
from resight.method.rules import HAMMING_SCORES, MAX_WORDS, NEEDS, RANGES, SCOPES

__all__ = ["HAMMING_SCORES", "MAX_WORDS", "Assignment", "Keyframes", "Method", "read_options", "read_toml", "spell"]

Keyframes = Literal["changes", "uniform", "cuts"]
Assignment = Literal["hard", "rank", "distance", "sparse"]


@dataclass(frozen=True, init=False)
class Method:
    """A preset, and its options. The values here are the default method's."""

    name: Literal["default", "bow", "tree", "he", "pairs"] = "default"

    # These decide what is stored, so an index keeps them.
    keyframes: Keyframes = "changes"
    # Pictures are first reduced to this longer side. 0 leaves them.
    side: int = 0
    # The most keypoints of a picture. 0 goes by its size.
    points: int = 0
    detector: Literal["hessian", "harris", "mser", "harris+mser", "dense"] = "hessian"
    descriptor: Literal["sift", "rootsift", "colour", "csift", "chog"] = "sift"
    # Video frames also get spatio-temporal interest points.
    motion: bool = False
    # Of a flat vocabulary, and of a tree. 0 goes by the size of the collection.
    words: int = 0
    branching: int = 10
    depth: int = 0
    # Unless 0, the tree is pruned until a word has at most so many bits of entropy.
    rate: float = 0.0
    # Unless 0, four more trees hold each picture as it would look from so many degrees aside, above and below.
    tilt: int = 0
    signatures: bool = False
    # What a signature is. With `balance`, the parts of a product code have about equal variance.
    code: Literal["hamming", "product"] = "hamming"
    balance: bool = True
    # The descriptors themselves are stored too.
    raw: bool = False
    # Each keypoint is paired with so many of its nearest, and with `ellipse` only inside its own patch.
    neighbours: int = 20
    ellipse: bool = True
    # Unless 0, all keypoints are paired that are within this share of the picture's longer side.
    radius: float = 0.0
    # A pair gets the word that is nearest to it in either order: when it is quantised, and in training.
    flip: bool = True
    flip_training: bool = True
    stored_assignment: Assignment = "hard"
    stored_nearest: int = 3
    seed: int = 0

    # These may change from search to search.
    score: Literal["dot", "intersection", "l1", "l2", "cosine", "symmetric", "asymmetric", "compensated"] = "dot"
    # Other than by words, shots are ranked by the nearest neighbours among the raw descriptors.
    matching: Literal["words", "exact", "kdtree"] = "words"
    # Two signatures match if they differ in fewer bits.
    threshold: int = 45
    assignment: Assignment = "hard"
    nearest: int = 3
    pooling: Literal["sum", "max"] = "sum"
    # How many levels of a tree are scored, from the leaves up.
    levels: int = 1
    idf: Literal["collection", "training"] = "collection"
    rerank: Literal["none", "ldr", "spatial", "phrases", "regions"] = "none"
    shortlist: int = 100
    # Of several examples, unless a search names another.
    fusion: Literal["weighted", "sum", "top", "pooled"] = "weighted"
    verification: Literal["guided", "ransac", "hough", "off"] = "guided"

    def __init__(self, /, name: str = "default", **options: Any) -> None:
        _check_value("the method", fields(self)[0].type, name)
        _check_options(options)
        vars(self).update({"name": name} | _USUAL | _PRESETS[name] | options)
        for option, reason in self._idle_options():
            raise UsageError(f"the option {option} does not combine with this {name} method: {reason}")
        for holds, reason in NEEDS:
            if not holds(self):
                raise UsageError(reason)

    @classmethod
    def preset(cls, name: str, /, **options: Any) -> Method:
        return cls(name).varied(**options)

    def varied(self, /, **options: Any) -> Method:
        """With these options changed. They may also say which `method` they are meant for.

        An option of search that the change leaves without use, such as `shortlist` without `rerank`, is dropped.
        """
        if (meant := options.pop("method", self.name)) != self.name:
            raise UsageError(f"the options are for the method {meant}, and this is {self.name}")
        _check_options(options)
        draft = copy(self)
        vars(draft).update(options)
        dropped = {option for option, _ in draft._idle_options()} - options.keys() - self.stored.keys()
        return Method(self.name, **{option: value for option, value in draft.changes.items() if option not in dropped})

    @property
    def is_default(self) -> bool:
        return self.name == "default"

    @property
    def dimensions(self) -> int:
        """Of the vectors that one of the papers' methods quantises."""
        return {"colour": 192, "chog": 64}.get(self.descriptor, 128) * (2 if self.name == "pairs" else 1)

    @property
    def views(self) -> int:
        """How many of each picture are stored, each in a tree of its own."""
        return 5 if self.tilt else 1

    @property
    def stored(self) -> dict[str, Any]:
        """The options that an index keeps."""
        values = asdict(self)
        return {option: values[option] for option in list(values)[: list(values).index("score")]}

    @property
    def changes(self) -> dict[str, Any]:
        """The options that differ from the preset's."""
        usual = _USUAL | _PRESETS[self.name]
        return {option: getattr(self, option) for option in usual if getattr(self, option) != usual[option]}

    def require_same_index(self, other: Method) -> None:
        for option, value in self.stored.items():
            if value != getattr(other, option):
                kept = f"the method {value}" if option == "name" else f"{option}={spell(value)}"
                raise UsageError(f"the index was made with {kept}, and keeps it; make a new index for another")

    def __str__(self) -> str:
        return " ".join([self.name, *(f"{option}={spell(value)}" for option, value in self.changes.items())])

    def _idle_options(self) -> Iterator[tuple[str, str]]:
        """Those that are set and do not apply, each with the reason."""
        changes = self.changes
        for options, apply, reason in SCOPES:
            yield from ((option, reason) for option in options.split() if option in changes and not apply(self))


_USUAL = {field.name: field.default for field in fields(Method)[1:]}
_KINDS = {field.name: field.type for field in fields(Method)[1:]}
_PAPER = {"keyframes": "uniform", "fusion": "sum", "verification": "off"}
_PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "bow": _PAPER,
    "tree": _PAPER | {"score": "l1"},
    "he": _PAPER | {"signatures": True, "score": "symmetric"},
    "pairs": _PAPER | {"descriptor": "colour", "points": 500},
}


def _check_options(options: dict[str, Any]) -> None:
    for option, value in options.items():
        if option not in _KINDS:
            near = get_close_matches(option.lower(), ["method", *_KINDS], 1)
            remedy = f"did you mean {near[0]}?" if near else f"use one of {', '.join(_KINDS)}"
            raise UsageError(f"there is no option {option}: {remedy}")
        _check_value(option, _KINDS[option], value)


def _check_value(option: str, kind: Any, value: object) -> None:
    if choices := get_args(kind):
        is_right, wanted = value in choices, f"one of {', '.join(choices)}"
    elif kind is bool:
        is_right, wanted = isinstance(value, bool), "true or false"
    else:
        low, high = RANGES[option]
        is_number = isinstance(value, int | kind) and not isinstance(value, bool)
        is_right = is_number and (low <= value <= high or value == _USUAL[option])  # type: ignore[operator]
        wanted = f"a {'whole ' * (kind is int)}number from {low:,} to {high:,}"
    if not is_right:
        # Else a number in quotes would look like the very thing that is wanted.
        shown = f'the text "{value}"' if isinstance(value, str) and not choices else spell(value)
        raise UsageError(f"{option} cannot be {shown}: give {wanted}")


def spell(value: object) -> str:
    """As users type it."""
    return str(value).lower() if isinstance(value, bool) else str(value)
