"""Opening a user's file, and wording what goes wrong with it."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from resight.errors import MediaError
from resight.example import StrPath


def open_file(path: StrPath) -> BinaryIO:
    try:
        status = Path(path).stat()
        # Opening a named pipe or a device could wait for ever.
        if not stat.S_ISREG(status.st_mode):
            raise MediaError("it is not an ordinary file; name a picture or a video")
        if not status.st_size:
            raise MediaError("the file is empty; restore it from another copy")
        return Path(path).open("rb")
    except FileNotFoundError:
        raise MediaError("there is no such file; check the path") from None
    except OSError as error:
        raise MediaError(f"the file cannot be opened ({cause(error)}); check its permissions and its drive") from None


@contextmanager
def naming(path: StrPath) -> Iterator[None]:
    """Put the file's name before the reason of a MediaError."""
    try:
        yield
    except MediaError as error:
        raise MediaError(f"{path}: {error}") from None


def cause(error: Exception) -> str:
    """A library's error in a few words on one line."""
    return " ".join(str(getattr(error, "strerror", None) or error).split()) or type(error).__name__
