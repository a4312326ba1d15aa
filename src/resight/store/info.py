"""What an index holds."""

from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from resight.options import Detail, Kind
from resight.store.catalog import decode, reading
from resight.store.rows import Commit, FileRow, SegmentRow, Settings, Status


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str
    # Some or all of it can be found all the same.
    searchable: bool


@dataclass(frozen=True)
class Info:
    """Each exact copy counts as a file, with its shots, hours and bytes."""

    path: Path
    files: int
    photos: int
    videos: int
    # Files whose bytes another file has too, and that take no room.
    copies: int
    shots: int
    hours: float
    media_bytes: int
    index_bytes: int
    segments: int
    passages: int
    # Passages of removed files, which the next merge drops.
    dead_passages: int
    format: int
    features_version: int
    detail: Detail
    words: int
    # The preset, and the options that differ from it.
    method: str
    # That of the learned vectors.
    model: str | None
    # The searchable files of each indexed folder.
    folders: dict[str, int]
    audio_only: list[Path]
    skipped: list[Skipped]


def describe_index(folder: Path) -> Info:
    with reading(folder) as current:
        copy = current.copy()
    # SQLite does the counting, since reading each row would take a minute for a million files.
    with closing(copy) as catalog:
        catalog.verify_tables()
        settings, commit, segments = catalog.one(Settings), catalog.one(Commit), catalog.rows(SegmentRow)
        version, method, model = catalog.version, catalog.method(), catalog.recall("model")
        rows = catalog.rows(FileRow, "status = ? OR problem IS NOT NULL ORDER BY path", Status.AUDIO)
        [(files, contents, media_bytes, videos, shots, seconds)] = catalog.execute(
            """SELECT count(*), count(DISTINCT content), total(size), total(kind = ?1), total(shot_count),
            total(duration * (kind = ?1)) FROM files JOIN contents ON content = contents.id""",
            Kind.VIDEO,
        )
        roots = catalog.execute(
            """SELECT substr(path, 1, length(path) - length(name)) AS root, count(*) FROM files
            WHERE content IS NOT NULL GROUP BY root"""
        )
    return Info(
        path=folder,
        files=files,
        photos=files - int(videos),
        videos=int(videos),
        copies=files - contents,
        shots=int(shots),
        hours=seconds / 3600,
        media_bytes=int(media_bytes),
        index_bytes=folder_bytes(folder),
        segments=len(segments),
        passages=commit.live_passages,
        dead_passages=sum(row.passages for row in segments) - commit.live_passages,
        format=version,
        features_version=settings.features_version,
        detail=Detail(settings.detail),
        words=settings.word_count,
        method=str(method),
        model=model and model["name"],
        folders={str(Path(decode(root))): count for root, count in roots},
        audio_only=[Path(row.path) for row in rows if row.status == Status.AUDIO],
        skipped=[Skipped(Path(row.path), row.problem, row.content is not None) for row in rows if row.problem],
    )


def folder_bytes(folder: Path) -> int:
    size = 0
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # A writer may be at work.
            size += path.stat().st_size
    return size
