"""The catalog's tables, in each format. Every row ends in a seal, which is its checksum."""

from typing import Any

from resight.store.rows import Commit, ContentRow, FileRow, Property, SegmentRow, Settings

APPLICATION_ID = int.from_bytes(b"Rsgt")
TABLES: dict[Any, str] = {
    Settings: "settings",
    Commit: "last_commit",
    FileRow: "files",
    ContentRow: "contents",
    SegmentRow: "segments",
    Property: "properties",
}


def _table(kind: Any) -> str:
    return f"CREATE TABLE {TABLES[kind]} ({', '.join(kind._fields)}, seal)"


# What each format added to the one before.
SCHEMA = {
    1: [
        *map(_table, (Settings, Commit, FileRow, ContentRow, SegmentRow)),
        "CREATE UNIQUE INDEX files_by_path ON files (path)",
        "CREATE INDEX files_by_id ON files (id)",
        "CREATE INDEX files_by_content ON files (content)",
        "CREATE UNIQUE INDEX contents_by_id ON contents (id)",
        "CREATE UNIQUE INDEX contents_by_digest ON contents (digest)",
        "CREATE UNIQUE INDEX segments_by_number ON segments (number)",
    ],
    2: [_table(Property), "CREATE UNIQUE INDEX properties_by_key ON properties (key)"],
}
