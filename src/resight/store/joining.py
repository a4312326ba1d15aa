"""Adding the files of one index to another that has the same vocabulary. No media file is read."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from resight.errors import StoreError, UsageError
from resight.example import StrPath
from resight.store.catalog import Catalog, decode
from resight.store.creation import create_index
from resight.store.ids import file_id, is_id_taken
from resight.store.layout import expanded, is_index
from resight.store.rows import ContentRow, FileRow, Property
from resight.store.segment_file import Entry, entries_of
from resight.store.snapshot import Snapshot
from resight.store.writer import Writer
from resight.vocabulary.files import are_same


def other_snapshot(path: StrPath, *, pinned: bool = True) -> Snapshot:
    folder = expanded(path)
    if not is_index(folder):
        raise StoreError(f"there is no index at {folder} to take files from; check the path")
    return Snapshot.latest(folder, pinned=pinned)


def create_like(folder: Path, others: Sequence[Path]) -> None:
    """Make an empty index with the vocabulary and settings that the others share, unless there is one."""
    if not is_index(folder):
        first, *rest = (other_snapshot(other, pinned=False) for other in others)
        _require_alike(first, rest)
        version, word_count = first.settings.features_version, first.settings.word_count
        create_index(folder, first.vocabulary_bytes, word_count, version, first.detail, first.method)


def require_compatible(writer: Writer, others: Sequence[Snapshot]) -> None:
    _require_alike(Snapshot(writer.folder, writer.catalog), others)


def _require_alike(own: Snapshot, others: Sequence[Snapshot]) -> None:
    model = own.recall("model")
    for other in others:
        theirs = other.recall("model")
        model = model or theirs
        differences = {
            "method": own.method.stored != other.method.stored,
            "vocabulary": not are_same(own.vocabulary_bytes, other.vocabulary_bytes),
            "detail": own.settings.detail != other.settings.detail,
            "version of the features": own.settings.features_version != other.settings.features_version,
            "model": theirs and model["checksum"] != theirs["checksum"],
        }
        for what, differs in differences.items():
            if differs:
                raise UsageError(f"{other.folder} has another {what} than {own.folder}: index its files there instead")


def join(writer: Writer, other: Snapshot) -> int:
    """Returns how many searchable files came over. They appear in one commit, and a repeat adds nothing.

    Where both indexes have a path, the version that is on disk stays, else the one that was changed later.
    """
    catalog = writer.catalog
    with other.catalog() as theirs:
        theirs.verify_tables()
        files = [row for row in theirs.rows(FileRow, "1 ORDER BY path") if _is_news(catalog, row)]
        wanted = {row.content for row in files}
        contents = [content for content in theirs.rows(ContentRow) if content.id in wanted]
        properties = theirs.rows(Property) if theirs.version > 1 else []
    known = {decode(digest): id_ for digest, id_ in catalog.execute("SELECT digest, id FROM contents")}
    new = {content.id: writer.begin_content() for content in contents if content.digest not in known}
    for segment in other.segments:
        if any(content in new for content in segment["places"][:, 0].tolist()):
            _copy_passages(writer, entries_of(segment), new)
    numbers = {content.id: known.get(content.digest, new.get(content.id)) for content in contents}
    for content in contents:
        if content.id in new:
            writer.finish_content(content._replace(id=new[content.id]))
    for row in files:
        catalog.put(
            row._replace(id=_free_id(catalog, row), content=None if row.content is None else numbers[row.content])
        )
    for remembered in properties:
        # An index of format 1 names no method, and must not take on the other's options of search.
        if remembered.key != "method" and catalog.get(Property, remembered.key) is None:
            catalog.put(remembered)
    writer.forget_unused_contents()
    writer.merge(last=True)
    return sum(row.content is not None for row in files)


def _copy_passages(writer: Writer, entries: list[Entry], numbers: dict[int, int]) -> None:
    for place, passage in entries:
        if place.content in numbers:
            writer.append(place._replace(content=numbers[place.content]), passage)
        if writer.is_full:
            writer.merge()


def _is_news(catalog: Catalog, row: FileRow) -> bool:
    own = catalog.get(FileRow, row.path)
    return own is None or _currency(row) > _currency(own)


def _currency(row: FileRow) -> tuple[bool, int, bool]:
    try:
        status = Path(row.path).stat()
        is_on_disk = (status.st_size, status.st_mtime_ns) == (row.size, row.modified)
    except OSError:
        is_on_disk = False
    return is_on_disk, row.modified, row.content is not None


def _free_id(catalog: Catalog, row: FileRow) -> str:
    """A file keeps its id unless another has it."""
    if (own := catalog.get(FileRow, row.path)) and own.id:
        return own.id
    if row.id and is_id_taken(catalog, row.id):
        return file_id(row.path, row.name, partial(is_id_taken, catalog))
    return row.id
