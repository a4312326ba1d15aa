"""What a decoder and its child process send each other, besides samples and facts."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from resight.media.sampling import Plan


@dataclass(frozen=True)
class Reading:
    """Asks for a file's samples, and then its facts."""

    path: str
    plan: Plan


@dataclass(frozen=True)
class Conversion:
    """Asks for a call of a module's function, which writes a file."""

    write: Callable[..., None]
    arguments: tuple[object, ...]


@dataclass(frozen=True)
class Converted:
    error: Exception | None


@dataclass(frozen=True)
class Working:
    """The child is getting on. Its next step decodes this many pixels in one go."""

    pixels: int = 0


@dataclass(frozen=True)
class Failure:
    """The file can be read no further."""

    reason: str
    may_pass: bool = False


def send(pipe: IO[bytes], message: object) -> None:
    # Both ends are this package, and nothing from a user's file is ever unpickled.
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
