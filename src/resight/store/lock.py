"""One writer at a time, by a lock of the operating system, which ends with its process."""

import os
import platform
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from resight.errors import StoreError
from resight.store.layout import LOCK, LOCK_HOLDER, unwritable


@contextmanager
def write_lock(folder: Path) -> Iterator[None]:
    """SQLite locks an empty database for us: that works on every system, and between threads too."""
    note = folder / LOCK_HOLDER
    with closing(_acquire(folder)):
        # The note is only a courtesy, and a full disk must not stand in the way of `remove`.
        with suppress(OSError):
            holder = f"process {os.getpid()} on {platform.node()}, since {datetime.now():%Y-%m-%d %H:%M:%S}"
            note.write_text(holder, encoding="utf-8")
        try:
            yield
        finally:
            with suppress(OSError):
                note.unlink()


def _acquire(folder: Path) -> sqlite3.Connection:
    if not os.access(folder, os.W_OK):
        raise unwritable(folder, "it is read-only")
    connection = None
    try:
        connection = sqlite3.connect(folder / LOCK, timeout=0.2, isolation_level=None)
        connection.executescript("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:
        if connection:
            connection.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise StoreError(f"{folder} is being written by {_holder(folder)}; wait for it, or stop it") from None
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
            raise StoreError(f"{folder / LOCK} is damaged (it should be empty); delete it") from error
        raise unwritable(folder / LOCK, error) from error
    return connection


def _holder(folder: Path) -> str:
    with suppress(OSError):
        return (folder / LOCK_HOLDER).read_text(encoding="utf-8", errors="replace") or "another process"
    return "another process"
