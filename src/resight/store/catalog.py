"""The SQLite catalog, whose transaction is the one commit point of an index."""

import json
import secrets
import sqlite3
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np
from xxhash import xxh3_64_intdigest

from resight.arrays import Array
from resight.errors import StoreError
from resight.method import Method
from resight.store.layout import CATALOG, FORMAT_VERSION, damaged, require_index, too_new, unreadable, unwritable
from resight.store.rows import Commit, ContentRow, FileRow, Property, SegmentRow, Settings
from resight.store.schema import APPLICATION_ID, SCHEMA, TABLES

type AnyRow = Settings | Commit | FileRow | ContentRow | SegmentRow | Property

# Readers and the writer only ever wait for each other's copy or commit.
BUSY_SECONDS = 120
_SIGNS_OF_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT}


class Catalog:
    """Typed rows in and out. SQLite has no checksums, so each row carries one, which is verified when it is read."""

    def __init__(self, path: Path, connection: sqlite3.Connection, *, writable: bool = False) -> None:
        self.path = path
        self._connection = connection
        self._writable = writable
        connection.isolation_level = None
        connection.text_factory = bytes

    @classmethod
    def blank(cls, path: Path, version: int = FORMAT_VERSION) -> Catalog:
        """Empty tables, in memory."""
        catalog = cls(path, sqlite3.connect(":memory:"))
        catalog.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        catalog.upgrade(version)
        return catalog

    @classmethod
    def open(cls, folder: Path, *, writable: bool = False) -> Catalog:
        """Connect and begin a transaction. A reader holds up commits, so it must close soon."""
        path = folder / CATALOG
        require_index(folder)
        try:
            # Readers ask to write as well, since the first to come after a crash undoes the unfinished commit.
            connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=BUSY_SECONDS)
        except sqlite3.Error as error:
            raise unreadable(path, error) from error
        catalog = cls(path, connection, writable=writable)
        try:
            # With no spilling, an open transaction does not keep readers out.
            for pragma in ("synchronous = EXTRA", "fullfsync = ON", "cache_spill = OFF", "cell_size_check = ON"):
                catalog.execute(f"PRAGMA {pragma}")
            catalog.execute("BEGIN")
            catalog._require_known_format()
        except BaseException:
            catalog.close()
            raise
        return catalog

    @property
    def version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def upgrade(self, version: int = FORMAT_VERSION) -> None:
        """Add what later formats have, as part of the open transaction."""
        for later in range(self.version + 1, version + 1):
            for statement in (*SCHEMA[later], f"PRAGMA user_version = {later}"):
                self.execute(statement)

    def close(self) -> None:
        """Changes that were not committed are undone."""
        self._connection.close()

    def copy(self) -> Catalog:
        """This state in memory, where it holds up no one. Any thread may use it, one at a time."""
        connection = sqlite3.connect(":memory:", check_same_thread=False)
        with self._errors():
            self._connection.backup(connection)
        return Catalog(self.path, connection)

    def to_bytes(self) -> bytes:
        return self._connection.serialize()

    def execute(self, sql: str, *parameters: object) -> list[Any]:
        """Run a statement. Text in the result is still encoded: see `decode`."""
        with self._errors():
            return self._connection.execute(sql, _encode(parameters)).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        return self.execute(sql, *parameters)[0][0]

    def numbers(self, query: str) -> Array:
        """The whole numbers of a column called `number`. Joining them spares a tuple for each."""
        joined = self.value(f"SELECT group_concat(number) FROM ({query}) WHERE typeof(number) = 'integer'")
        return np.fromstring(joined or b"", np.int64, sep=",")

    def live_contents(self) -> str:
        """Those that some file has, as bits by their numbers, deflated and in base 64."""
        contents = self.numbers("SELECT DISTINCT content AS number FROM files")
        bits = np.zeros(contents.max(initial=0) + 1, bool)
        bits[contents] = True
        return b64encode(zlib.compress(np.packbits(bits).tobytes())).decode()

    def rows[Row: AnyRow](self, kind: type[Row], where: str = "1", *parameters: object) -> list[Row]:
        rows = [
            kind._make([decode(value) if isinstance(value, bytes) else value for value in values])
            for values in self._verified(kind, where, *parameters)
        ]
        return cast(list[Row], rows)

    def get[Row: AnyRow](self, kind: type[Row], key: object) -> Row | None:
        return next(iter(self.rows(kind, f"{kind._fields[0]} = ?", key)), None)

    def one[Row: AnyRow](self, kind: type[Row]) -> Row:
        """The row of a table that has only one."""
        found = self.rows(kind)
        if len(found) != 1:
            raise damaged(self.path, f"a row of table {TABLES[kind]} is missing or doubled")
        return found[0]

    def put(self, row: AnyRow) -> None:
        values = _encode(row)
        self.execute(f"REPLACE INTO {TABLES[type(row)]} VALUES ({'?, ' * len(row)}?)", *values, _seal(values))

    def delete(self, row: AnyRow) -> None:
        self.execute(f"DELETE FROM {TABLES[type(row)]} WHERE {row._fields[0]} = ?", row[0])

    def recall(self, key: str) -> Any:
        """The value of a property, or None."""
        row = self.get(Property, key) if self.version > 1 else None
        return None if row is None else json.loads(row.value)

    def remember(self, key: str, value: object) -> None:
        self.put(Property(key, json.dumps(value)))

    def method(self) -> Method:
        return Method(**self.recall("method") or {})

    def files_under(self, path: str, separator: str) -> list[FileRow]:
        """The file at this path, or all files beneath it."""
        stem = path.rstrip(separator)
        after = chr(ord(separator) + 1)
        return self.rows(FileRow, "path = ? OR (path > ? AND path < ?)", path, stem + separator, stem + after)

    def stamp(self, next_content: int, next_segment: int) -> None:
        """Describe the present state as the latest commit."""
        self.execute("DELETE FROM last_commit")
        self.remember("live", self.live_contents())
        self.put(Commit(secrets.token_hex(8), next_content, next_segment, *self._census()))

    def verify_tables(self) -> None:
        """Whether queries find the rows that were committed. It does not look into the rows."""
        if self.execute("PRAGMA integrity_check(1)") != [(b"ok",)]:
            raise damaged(self.path, "it fails SQLite's integrity check")
        with closing(Catalog.blank(self.path, self.version)) as blank:
            schema = "SELECT type, name, tbl_name, sql FROM sqlite_master"
            if not set(self.execute(schema)) >= set(blank.execute(schema)):
                raise damaged(self.path, "its tables are not those of this format")
        commit = self.one(Commit)
        if self._census() != (commit.files, commit.contents, commit.segments, commit.live_passages):
            raise damaged(self.path, "its tables do not hold what was committed")

    def verify_files(self) -> None:
        """A query that passes over a row trusts it unread, so all are verified before a selection among them."""
        if sum(1 for _ in self._verified(FileRow, "1")) != self.one(Commit).files:
            raise damaged(self.path, "its tables do not hold what was committed")

    def _verified[Row: AnyRow](self, kind: type[Row], where: str, *parameters: object) -> Iterator[list[object]]:
        query = f"SELECT * FROM {TABLES[kind]} WHERE {where}"
        with self._errors():
            for *values, seal in self._connection.execute(query, _encode(parameters)):
                if _seal(values) != seal:
                    raise damaged(self.path, f"a row of table {TABLES[kind]} does not match its checksum")
                yield values

    def _census(self) -> tuple[int, int, int, int]:
        files, contents, segments = (
            self.value(f"SELECT count(*) FROM {TABLES[kind]}") for kind in (FileRow, ContentRow, SegmentRow)
        )
        live = self.value("SELECT coalesce(sum(passages), 0) FROM contents WHERE id IN (SELECT content FROM files)")
        return files, contents, segments, live

    def _require_known_format(self) -> None:
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise StoreError(
                f"{self.path} is damaged, or belongs to another program; "
                "restore the index from a backup, or name a new or empty folder with --index"
            )
        version = self.version
        if version > FORMAT_VERSION:
            raise too_new(self.path, version)
        if version < 1:
            raise damaged(self.path, "it states no format")
        if self.path.stat().st_size < self.value("PRAGMA page_count") * self.value("PRAGMA page_size"):
            raise damaged(self.path, "it is cut short")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:  # SQLite's message quotes a damaged schema.
            raise damaged(self.path, "its schema cannot be read") from error
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _SIGNS_OF_DAMAGE:
                raise damaged(self.path, str(error).partition("\n")[0]) from error
            raise (unwritable if self._writable else unreadable)(self.path, error) from error


def reading(folder: Path) -> closing[Catalog]:
    """The latest commit, for a short look."""
    return closing(Catalog.open(folder))


def decode(text: bytes) -> str:
    return text.decode("utf-8", "surrogatepass")


def _encode(values: Iterable[object]) -> list[object]:
    # Text is stored as bytes, because the name of a file need not be valid Unicode.
    return [value.encode("utf-8", "surrogatepass") if isinstance(value, str) else value for value in values]


def _seal(values: list[object]) -> int:
    return xxh3_64_intdigest(repr(values).encode()) >> 1
