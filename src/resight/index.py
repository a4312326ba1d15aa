"""The index: the one object through which a collection is added to, looked after and searched."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from resight.errors import StoreError, UsageError
from resight.example import Example, StrPath
from resight.hit import Hit
from resight.indexing.report import AddReport, Estimate, Progress
from resight.indexing.walking import resolve_roots, walk
from resight.options import Detail, Grouping, Scope
from resight.store.catalog import Catalog, is_index, reading
from resight.store.checking import drop_damaged_segments, find_faults
from resight.store.creation import create_index, read_vocabulary, require_vacant, restore_vocabulary
from resight.store.editing import remove_files, repoint_files
from resight.store.info import Info, describe_index
from resight.store.layout import DamageError
from resight.store.rows import Settings
from resight.store.snapshot import Snapshot
from resight.store.writer import open_writer

# Whatever imports Numba is imported only by the methods that compute.
if TYPE_CHECKING:
    from resight.search.searcher import Searcher
    from resight.vocabulary.tree import Vocabulary

Choice = TypeVar("Choice", Detail, Grouping)
_EVERYTHING = Scope()


class Index:
    """A folder that makes photos and videos searchable.

    Any number of threads and processes may search it, and each search sees the latest commit. A method that changes
    it holds it alone until it returns, and raises StoreError if another does.
    """

    def __init__(self, path: Path) -> None:
        """Use `Index.open`."""
        self.path = path
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._searcher: Searcher | None = None

    @classmethod
    def open(
        cls,
        path: StrPath,
        create: bool = False,
        detail: Detail | str | None = None,
        vocabulary: "StrPath | Vocabulary | None" = None,
    ) -> Self:
        """Open an index, or with `create` make one in a new or empty folder.

        An index keeps the detail and the vocabulary that it was created with, and refuses others.
        """
        folder = Path(path).absolute()
        if create and not is_index(folder):
            from resight.indexing.encoder import FEATURES_VERSION

            chosen, words = _choice(Detail, detail or Detail.NORMAL), _load_vocabulary(vocabulary)
            create_index(folder, words.to_bytes(), words.word_count, FEATURES_VERSION, chosen)
        with reading(folder) as catalog:
            settings = catalog.one(Settings)
        if detail and _choice(Detail, detail) != settings.detail:
            raise UsageError(f"{folder} keeps its detail, {settings.detail}; make a new index for another")
        if vocabulary and _load_vocabulary(vocabulary).to_bytes() != read_vocabulary(folder, settings):
            raise UsageError(f"{folder} keeps its own vocabulary; make a new index for another")
        return cls(folder)

    def add(
        self,
        *paths: StrPath,
        progress: Callable[[Progress], None] | None = None,
        prune: bool = False,
        retry: bool = False,
    ) -> AddReport:
        """Index what is new or changed in these folders and files, committing as it goes.

        `prune` drops files that have vanished from them, and `retry` reads again those that failed before.
        `progress` is called a few times a second; if it raises, the finished files are committed first.
        """
        from resight.indexing.update import Update

        roots = resolve_roots(paths, self.path)
        with reading(self.path) as catalog:
            self._require_same_features(catalog.one(Settings))
        return Update(self.path, roots, prune=prune, retry=retry).run(progress)

    @classmethod
    def estimate(
        cls,
        path: StrPath,
        *paths: StrPath,
        detail: Detail | str | None = None,
        vocabulary: "StrPath | Vocabulary | None" = None,
        retry: bool = False,
    ) -> Estimate:
        """What adding `paths` to the index at `path`, which need not exist, would take. Nothing is written."""
        from resight.indexing.encoder import Encoder
        from resight.indexing.estimate import estimate
        from resight.indexing.presence import Presence
        from resight.indexing.survey import survey
        from resight.vocabulary.tree import Vocabulary

        folder = Path(path).absolute()
        roots = resolve_roots(paths, folder)
        if is_index(folder):
            cls.open(folder, detail=detail, vocabulary=vocabulary)
            with reading(folder) as current:
                catalog, settings = current.copy(), current.one(Settings)
            words, detail, fixed_bytes = Vocabulary.from_bytes(read_vocabulary(folder, settings)), settings.detail, 0
        else:
            require_vacant(folder)
            catalog, words = Catalog.blank(folder), _load_vocabulary(vocabulary)
            fixed_bytes = len(words.to_bytes())
        with closing(catalog):
            found = survey(catalog, roots, walk(roots, folder), Presence(folder, catalog), retry=retry)
            return estimate(found, catalog, Encoder(words, _choice(Detail, detail or Detail.NORMAL)), fixed_bytes)

    def search(
        self,
        examples: Example | StrPath | Sequence[Example | StrPath],
        top: int | None = 50,
        by: Grouping | str = Grouping.SHOT,
        scope: Scope = _EVERYTHING,
    ) -> list[Hit]:
        """The best `top` hits, verified or not; with None, every verified hit and no others."""
        several = [examples] if isinstance(examples, Example | str | os.PathLike) else list(examples)
        if not several:
            raise UsageError("there is nothing to search for; give at least one example")
        if top is not None and top < 1:
            raise UsageError(f"top must be at least 1, not {top}")
        wrapped = [example if isinstance(example, Example) else Example(example) for example in several]
        return self._latest_searcher().search(wrapped, top, _choice(Grouping, by), scope)

    def remove(self, *paths: StrPath) -> int:
        """Take these files, and all beneath these folders, out of the index. Returns how many that were."""
        with open_writer(self.path) as writer:
            count = remove_files(writer.catalog, paths)
            writer.forget_unused_contents()
            writer.merge()
        return count

    def repoint(self, old: StrPath, new: StrPath) -> int:
        """Tell the index that a folder has moved. Returns the number of its files."""
        with open_writer(self.path) as writer:
            count = repoint_files(writer.catalog, old, new)
            writer.commit()
        return count

    def compact(self) -> None:
        """Merge the segments into as few as can be, and erase all that removed files left."""
        with open_writer(self.path) as writer:
            writer.forget_unused_contents()
            writer.compact()

    def info(self) -> Info:
        return describe_index(self.path)

    def check(self) -> list[str]:
        """Verify every checksum and invariant. Returns a line for each damaged file, so none for a sound index."""
        return find_faults(self.path)

    def repair(self) -> int:
        """Restore the default vocabulary, and drop damaged segments. Returns how many files `add` must read again."""
        with open_writer(self.path) as writer:
            try:
                read_vocabulary(self.path, writer.settings)
            except DamageError:
                restore_vocabulary(self.path, writer.settings, _load_vocabulary(None).to_bytes())
            count = drop_damaged_segments(writer)
            writer.merge()
        return count

    def close(self) -> None:
        """Let go of the mapped files. No change is ever left pending."""
        with self._lock:
            self._snapshot = self._searcher = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _latest_searcher(self) -> "Searcher":
        from resight.search.searcher import Searcher

        with self._lock:
            snapshot = Snapshot.latest(self.path, self._snapshot)
            if self._searcher is None or snapshot is not self._snapshot:
                self._require_same_features(snapshot.settings)
                self._snapshot, self._searcher = snapshot, Searcher(snapshot)
            return self._searcher

    def _require_same_features(self, settings: Settings) -> None:
        from resight.indexing.encoder import FEATURES_VERSION

        if settings.features_version != FEATURES_VERSION:
            raise StoreError(
                f"{self.path} holds features of version {settings.features_version}, and this release computes "
                f"version {FEATURES_VERSION}; use the release that made it, or index anew into another folder"
            )


def _load_vocabulary(source: "StrPath | Vocabulary | None") -> "Vocabulary":
    from resight.vocabulary.tree import Vocabulary

    if source is None:
        return Vocabulary.default()
    return source if isinstance(source, Vocabulary) else Vocabulary.load(Path(source))


def _choice(kind: type[Choice], value: str) -> Choice:
    try:
        return kind(value)
    except ValueError:
        raise UsageError(f"{value!r} is not one of {', '.join(kind)}") from None
