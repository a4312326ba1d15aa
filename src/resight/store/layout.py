"""The names of the files in an index folder, and the errors that name them. See docs/format.md."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from resight.errors import StoreError

FORMAT_VERSION = 2

CATALOG = "catalog.sqlite"
NEW_CATALOG = "catalog.new"
VOCABULARY = "vocabulary.columns"
# Where the workers of a cluster write their segments.
INCOMING = "resight.incoming"
LOCK = "resight.lock"
LOCK_HOLDER = "writer.txt"
SEGMENT_NAME = re.compile(r"\d{6,}\.segment")


class DamageError(StoreError):
    """A file of the index is not what was written."""


def expanded(path: str | os.PathLike[str]) -> Path:
    """With the home folder for a `~` that no shell has replaced. A name such as ~backup stays, user or not."""
    return Path(path).expanduser() if re.split(r"[/\\]", os.fspath(path))[0] == "~" else Path(path)


def segment_path(folder: Path, number: int) -> Path:
    return folder / f"{number:06}.segment"


def added_folder(folder: Path) -> Path:
    """Where the server keeps the pictures that it is given. It lies beside the index, since it holds originals."""
    home = folder.resolve()
    return home.with_name(f"{home.name}.added")


def is_there(path: Path) -> bool:
    """Raises if that cannot be told, where `Path.exists` would call a forbidden or unreadable file missing."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def is_index(folder: Path) -> bool:
    """Whether an index was ever completed here, be it sound or not."""
    try:
        return is_there(folder / CATALOG) or any(SEGMENT_NAME.fullmatch(path.name) for path in folder.iterdir())
    except FileNotFoundError, NotADirectoryError:
        return False
    except OSError as error:
        raise unreadable(folder, error.strerror) from error


def require_index(folder: Path) -> None:
    if not is_index(folder):
        raise StoreError(f"there is no index at {folder}; make one with `resight index`, or name another with --index")
    if not (folder / CATALOG).exists():
        raise damaged(folder / CATALOG, "it is missing")


def damaged(path: Path, cause: str) -> DamageError:
    remedy = "index anew into another folder" if path.name == CATALOG else "run `resight check --repair`"
    return DamageError(f"{path} is damaged ({cause}); restore the index from a backup, or {remedy}")


def too_new(path: Path, version: int) -> StoreError:
    return StoreError(f"{path} has format {version}, newer than this release's {FORMAT_VERSION}; upgrade Resight")


def unwritable(path: Path, cause: object) -> StoreError:
    return StoreError(
        f"cannot write {path} ({cause}); check the disk's space and permissions, and run the command again. "
        "Nothing that was committed is lost."
    )


def unreadable(path: Path, cause: object) -> StoreError:
    return StoreError(f"cannot read {path} ({cause}); check the drive and the permissions")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unwritable(path, error.strerror or error) from error


def sync_folder(folder: Path) -> None:
    """Make the folder's new names survive a power cut. Windows journals names, and cannot open a folder."""
    if os.name == "posix":
        with writing(folder):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
