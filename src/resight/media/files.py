"""Opening a user's file, and wording what goes wrong with it."""

import errno
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from resight.errors import MediaError
from resight.example import StrPath
from resight.media.sampling import PassingError


@contextmanager
def open_file(path: StrPath) -> Iterator[BinaryIO]:
    try:
        status = Path(path).stat()
        # Opening a named pipe or a device could wait for ever.
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "not an ordinary file"
            raise MediaError(f"it is {kind}; name a picture or a video")
        if not status.st_size:
            raise MediaError("the file is empty; restore it from another copy")
        with Path(path).open("rb") as file:
            yield file
    except FileNotFoundError:
        raise PassingError("there is no such file; check the path") from None
    except OSError as error:
        raise PassingError(f"the file cannot be read ({cause(error)}); check its permissions and its drive") from None


def is_drive_fault(error: Exception) -> bool:
    """Libraries raise OSError for bad contents too, but without a number or after seeking to a nonsensical place."""
    return isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)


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
