"""What an index is created with, and keeps. Numba is imported only where a vocabulary has to be read."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from resight.errors import StoreError, UsageError
from resight.example import StrPath
from resight.method import Method
from resight.options import Detail, choice
from resight.store.catalog import reading
from resight.store.creation import create_index, read_vocabulary
from resight.store.layout import is_index
from resight.store.rows import Settings
from resight.store.writer import open_writer
from resight.vocabulary.files import are_same

if TYPE_CHECKING:
    from resight.vocabulary.tree import Vocabulary

# Raise it, and add a migration, with any change that makes new features fail to match stored ones.
FEATURES_VERSION = 1


@dataclass(frozen=True)
class Wishes:
    """What a caller asks of an index. None leaves it as the index has it, or else to the default."""

    detail: Detail | str | None
    vocabulary: StrPath | Vocabulary | None
    method: Method | str | None

    def settle(self, folder: Path) -> None:
        """Make the index. One whose training failed or was interrupted holds no features, and so can still change."""
        if not is_index(folder):
            method, detail = self.chosen(folder)
            create_index(folder, *self.initial_vocabulary(method), FEATURES_VERSION, detail, method)
        elif is_untrained(folder) and (self.vocabulary or self.chosen(folder) != _kept(folder)):
            with open_writer(folder) as writer:
                if not writer.settings.word_count:
                    method, detail = self.chosen(folder)
                    words = self.initial_vocabulary(method)
                    writer.catalog.remember("method", asdict(method))
                    writer.settings = writer.settings._replace(detail=detail)
                    writer.adopt_vocabulary(*words)

    def require_met(self, folder: Path) -> Method:
        """Returns the index's method."""
        own, own_detail = _kept(folder)
        method, detail = self._over(own, own_detail)
        if detail != own_detail:
            raise UsageError(f"{folder} keeps its detail, {own_detail}; for another, name a new folder with --index")
        if method != own:
            raise UsageError(f"{folder} keeps its method, {own}; for another, name a new folder with --index")
        if self.vocabulary:
            with reading(folder) as catalog:
                kept = read_vocabulary(folder, catalog.one(Settings))
            if not are_same(self.initial_vocabulary(own)[0], kept):
                raise UsageError(f"{folder} keeps its own vocabulary; for another, name a new folder with --index")
        return own

    def chosen(self, folder: Path) -> tuple[Method, Detail]:
        """For an index that need not exist."""
        return self._over(*(_kept(folder) if is_index(folder) else (Method(), Detail.NORMAL)))

    def initial_vocabulary(self, method: Method) -> tuple[bytes, int]:
        from resight.indexing.encoders import initial_vocabulary

        return initial_vocabulary(method, self.vocabulary)

    def _over(self, method: Method, detail: Detail) -> tuple[Method, Detail]:
        if self.method and self.method != method.name:
            method = self.method if isinstance(self.method, Method) else Method.preset(self.method)
        return method, choice(Detail, self.detail or detail)


def is_untrained(folder: Path) -> bool:
    if not is_index(folder):
        return False
    with reading(folder) as catalog:
        return not catalog.one(Settings).word_count


def require_same_features(folder: Path, settings: Settings) -> None:
    if settings.features_version != FEATURES_VERSION:
        raise StoreError(
            f"{folder} holds features of version {settings.features_version}, and this release computes "
            f"version {FEATURES_VERSION}; use the release that made it, or index anew into another folder"
        )


def _kept(folder: Path) -> tuple[Method, Detail]:
    with reading(folder) as catalog:
        return catalog.method(), Detail(catalog.one(Settings).detail)
