"""The index: the one object through which a collection is added to, looked after and searched."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from resight.deep.models import Model
from resight.errors import UsageError
from resight.example import PACKET_BYTES, Example, Given, StrPath, as_examples
from resight.hit import Hit
from resight.indexing.report import AddReport, Estimate, Progress
from resight.indexing.settings import Wishes, require_same_features
from resight.indexing.walking import resolve_roots
from resight.method import Method
from resight.options import Detail, Feedback, Fusion, Grouping, Kind, Scope, choice
from resight.searchers import Searchers
from resight.store.browsing import IndexedFile, commit_token, file_by_id, files_at, list_files
from resight.store.catalog import reading
from resight.store.checking import drop_damaged_segments, find_faults
from resight.store.creation import read_vocabulary, restore_vocabulary
from resight.store.editing import remove_files, repoint_files
from resight.store.info import Info, describe_index
from resight.store.joining import join, other_snapshot, require_compatible
from resight.store.layout import DamageError, expanded
from resight.store.rows import Settings
from resight.store.snapshot import SupersededError
from resight.store.writer import open_writer
from resight.vocabulary.files import default_bytes

# Whatever imports Numba is imported only by the methods that compute.
if TYPE_CHECKING:
    from resight.features.remembering import FeatureCache
    from resight.indexing.given_shots import ShotTable
    from resight.search.duplicates import Duplicate
    from resight.search.searcher import Searcher
    from resight.vocabulary.tree import Vocabulary

_EVERYTHING, _NO_MARKS = Scope(), Feedback()


class Index:
    """A folder that makes photos and videos searchable.

    Any number of threads and processes may search it, and each search sees the latest commit. A method that changes
    it holds it alone until it returns, and raises StoreError if another does.
    """

    def __init__(self, path: Path, method: Method, is_clustered: bool = False) -> None:
        """Use `Index.open`."""
        self.path = path
        self.method = method
        # An experiment sets this, so that its indexes and searches share their features.
        self.feature_cache: FeatureCache | None = None
        self._is_clustered = is_clustered
        self._searchers = Searchers(path, is_clustered)

    @classmethod
    def open(
        cls,
        path: StrPath,
        create: bool = False,
        detail: Detail | str | None = None,
        vocabulary: "StrPath | Vocabulary | None" = None,
        method: Method | str | None = None,
        cluster: str | None = None,
    ) -> Self:
        """Open an index, or with `create` make one in a new or empty folder.

        An index keeps the detail, the vocabulary and the method that it was created with, and refuses others.
        With the address of a Ray `cluster`, or "local", its machines do the work of `add` and `search`.
        """
        folder = expanded(path).absolute()
        if cluster is not None:
            from resight.cluster.connection import connect

            connect(cluster)
        wishes = Wishes(detail, vocabulary, method)
        if create:
            wishes.settle(folder)
        return cls(folder, wishes.require_met(folder), cluster is not None)

    def add(
        self,
        *paths: StrPath,
        progress: Callable[[Progress], None] | None = None,
        prune: bool = False,
        retry: bool = False,
        shots: "ShotTable | None" = None,
    ) -> AddReport:
        """Index what is new or changed in these folders and files, committing as it goes.

        `prune` drops files that have vanished from them, and `retry` reads again those that failed before.
        `shots` gives videos, by their file names, their (start, end, id) in place of the cuts that would be found.
        `progress` is called a few times a second; if it raises, the finished files are committed first.
        """
        from resight.indexing.update import Update

        roots = resolve_roots(paths, self.path)
        with reading(self.path) as catalog:
            require_same_features(self.path, catalog.one(Settings))
        remote = None
        if self._is_clustered:
            from resight.cluster.extraction import read_on_cluster

            remote = read_on_cluster
        update = Update(
            self.path, roots, prune=prune, retry=retry, shots=shots or {}, cache=self.feature_cache, remote=remote
        )
        report = update.run(progress)
        if self.model:
            report.problems += self.embed(progress=progress).problems
        return report

    @property
    def model(self) -> str | None:
        """The name or folder of the model that gives the index its learned vectors, if it has one."""
        with reading(self.path) as catalog:
            model = Model.recalled(catalog)
        return model.name if model else None

    def adopt_model(self, model: StrPath | None = None) -> None:
        """From now on, `add` also gives learned vectors to all files that lack them.

        The model is a folder or a name on the Hugging Face hub; by default the index's own, else facebook/dinov2-small.
        An index keeps its model, and refuses any other but a copy of it.
        """
        from resight.indexing.embedding import adopt_model

        with open_writer(self.path) as writer:
            adopt_model(writer, model)

    def embed(self, model: StrPath | None = None, progress: Callable[[Progress], None] | None = None) -> AddReport:
        """Adopt the model, and embed what the index holds, committing as it goes. `extracted` counts those files."""
        from resight.indexing.embedding import embed_index

        return embed_index(self.path, model, progress)

    @classmethod
    def estimate(
        cls,
        path: StrPath,
        *paths: StrPath,
        detail: Detail | str | None = None,
        vocabulary: "StrPath | Vocabulary | None" = None,
        retry: bool = False,
        method: Method | str | None = None,
    ) -> Estimate:
        """What adding `paths` to the index at `path`, which need not exist, would take. Nothing is written."""
        from resight.indexing.estimate import estimate

        folder = expanded(path).absolute()
        return estimate(folder, resolve_roots(paths, folder), Wishes(detail, vocabulary, method), retry)

    def search(
        self,
        examples: "Given | Iterable[Given]",
        top: int | None = 50,
        by: Grouping | str = Grouping.SHOT,
        scope: Scope = _EVERYTHING,
        *,
        method: Method | None = None,
        fusion: Fusion | str | None = None,
        feedback: Feedback = _NO_MARKS,
        deep: bool = True,
    ) -> list[Hit]:
        """The best `top` hits, verified or not; with None, every verified hit and no others.

        `method` is the index's own with other options of search, as from `index.method.varied(threshold=24)`.
        Without `deep`, the index's learned vectors are left aside, and its model is not loaded.
        """
        if top is not None and top < 1:
            raise UsageError(f"top must be at least 1, not {top}")
        if top is None and (method or self.method).verification == "off":
            raise UsageError("with verification off no hit is verified: give a number as top, or set verification")
        by, fusion = choice(Grouping, by), choice(Fusion, fusion or (method or self.method).fusion)
        arguments = (as_examples(examples), top, by, scope, method, fusion, feedback, deep)
        # Copying the catalog takes time for each file, and is needed only if a commit overtakes the search.
        with suppress(SupersededError):
            return self.searcher(pinned=False).search(*arguments)
        return self.searcher().search(*arguments)

    def encode(self, example: Given, max_bytes: int = PACKET_BYTES) -> bytes:
        """A packet, which `search` takes in place of the picture, in any index that has the same vocabulary."""
        from resight.search.packet_views import encode

        matcher = self.searcher(pinned=False).matcher
        return encode(matcher, Example.of(example), max_bytes)

    def duplicates(self, progress: Callable[[float], None] | None = None) -> "list[list[Duplicate]]":
        """The groups of exact, near and partial copies, the largest first. `progress` hears the share that is done."""
        from resight.search.duplicates import find_duplicates

        return find_duplicates(self.searcher().matcher, progress)

    def files(
        self, limit: int = 100, *, after: StrPath | None = None, kind: Kind | None = None, name: str = ""
    ) -> list[IndexedFile]:
        """A page of the searchable files, ordered by path: those after a path or id, whose name holds a text."""
        return list_files(self.path, limit, None if after is None else os.fspath(after), kind, name)

    def file(self, id_: str) -> IndexedFile:
        """The searchable file with this id."""
        return file_by_id(self.path, id_)

    def files_of(self, hits: Sequence[Hit]) -> list[IndexedFile]:
        """The files that the hits are in."""
        return files_at(self.path, (hit.path for hit in hits))

    def version(self) -> str:
        """A text that changes with every commit."""
        return commit_token(self.path)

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

    def merge(self, *others: StrPath) -> int:
        """Add the files of indexes that have the same vocabulary and settings. Returns how many came over."""
        sources = [other_snapshot(expanded(other).absolute()) for other in others]
        with open_writer(self.path) as writer:
            require_compatible(writer, sources)
            return sum(join(writer, source) for source in sources)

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
        from resight.vocabulary.tree import Vocabulary

        with open_writer(self.path) as writer:
            try:
                read_vocabulary(self.path, writer.settings)
            except DamageError:
                # Up to release 0.2.0, an index got the default as this Python packs it.
                restore_vocabulary(self.path, writer.settings, [default_bytes(), Vocabulary.default().to_bytes()])
            count = drop_damaged_segments(writer)
            writer.merge()
        return count

    def close(self) -> None:
        """Let go of the mapped files. No change is ever left pending."""
        self._searchers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def searcher(self, *, pinned: bool = True) -> "Searcher":
        """That of the latest commit, for code that builds on the stages. `pinned` is as for a Snapshot."""
        return self._searchers.latest(pinned, self.feature_cache)
