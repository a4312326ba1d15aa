"""Making an index: it is there whole, or not at all."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np

from resight.arrays import Array
from resight.errors import StoreError
from resight.method import Method
from resight.options import Detail
from resight.store.catalog import Catalog
from resight.store.columns import checksum_of, read_columns, write_columns
from resight.store.layout import CATALOG, LOCK, LOCK_HOLDER, NEW_CATALOG, VOCABULARY, is_index, sync_folder, writing
from resight.store.lock import write_lock
from resight.store.rows import Settings

_IN_AN_EMPTY_FOLDER = {".DS_Store", "lost+found", "desktop.ini", "Thumbs.db"}


def create_index(
    folder: Path, vocabulary: bytes, word_count: int, features_version: int, detail: Detail, method: Method
) -> None:
    """Make an empty index, unless there is one."""
    require_vacant(folder)
    with writing(folder):
        new_folders = [path for path in (folder, *folder.absolute().parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
    with write_lock(folder):
        if is_index(folder):
            return
        for path in new_folders:
            sync_folder(path.absolute().parent)
        sync_folder(folder)
        checksum = write_vocabulary(folder, vocabulary)
        catalog = Catalog.blank(folder / CATALOG)
        catalog.put(Settings(features_version, detail, word_count, checksum))
        catalog.remember("method", asdict(method))
        catalog.stamp(next_content=0, next_segment=0)
        data = catalog.to_bytes()
        catalog.close()
        with writing(folder / CATALOG):
            with (folder / NEW_CATALOG).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            sync_folder(folder)
            (folder / NEW_CATALOG).rename(folder / CATALOG)
        sync_folder(folder)


def require_vacant(folder: Path) -> None:
    """Refuse a folder that holds anything but an index, or what an interrupted creation left."""
    if is_index(folder) or not folder.exists():
        return
    if not folder.is_dir():
        raise StoreError(f"{folder} is a file, not an index; name a new or empty folder with --index")
    names = {path.name for path in folder.iterdir()} - _IN_AN_EMPTY_FOLDER
    # The lock is the first file that a creation makes.
    if names and not (LOCK in names and names <= {LOCK, LOCK_HOLDER, VOCABULARY, NEW_CATALOG, CATALOG}):
        raise StoreError(f"{folder} holds other files and is not an index; name a new or empty folder with --index")


def read_vocabulary(folder: Path, settings: Settings) -> bytes:
    """Empty until it is trained. The file may then be one that an interrupted run left."""
    if not settings.word_count:
        return b""
    return read_columns(folder / VOCABULARY, settings.vocabulary_checksum)["vocabulary"].tobytes()


def write_vocabulary(folder: Path, vocabulary: bytes) -> str:
    """Returns its checksum."""
    checksum = write_columns(folder / VOCABULARY, _as_columns(vocabulary))
    sync_folder(folder)
    return checksum


def restore_vocabulary(folder: Path, settings: Settings, candidates: Iterable[bytes]) -> None:
    """Write a damaged vocabulary again, if it was one of these."""
    for candidate in candidates:
        if checksum_of(_as_columns(candidate)) == settings.vocabulary_checksum:
            write_vocabulary(folder, candidate)
            return
    raise StoreError(
        f"{folder / VOCABULARY} is damaged, and was not this release's default; "
        "copy that file from a backup, or from a new index made with the same --vocabulary"
    )


def _as_columns(vocabulary: bytes) -> dict[str, Array]:
    return {"vocabulary": np.frombuffer(vocabulary, np.uint8)}
