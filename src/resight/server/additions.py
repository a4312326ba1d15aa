"""Adding pictures to an index and removing them. They lie in a folder of the server's own, beside the index."""

import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from resight.errors import MediaError, ResightError, UsageError
from resight.index import Index
from resight.output.files import write_file
from resight.server.uploads import digest
from resight.store.browsing import IndexedFile, files_at
from resight.store.layout import added_folder

_DIGITS = 12
# What some system refuses in a name, or gives another meaning.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]|^[. ]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)
_MAX_NAME_BYTES = 200


class Additions:
    """A picture's name holds the digest of its bytes. By that the server knows its own, and touches no others."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self.folder = added_folder(index.path)

    def add(self, pictures: Sequence[tuple[Path, str]], label: str) -> list[IndexedFile]:
        """All of the (file, name) pairs, or none."""
        label = unicodedata.normalize("NFC", label.strip())
        names = label.split("/") if label else []
        if not all(names) or any(map(_UNSAFE.search, names)) or len(label.encode()) > _MAX_NAME_BYTES:
            raise UsageError(f"the label '{label}' cannot name a folder; use a short one without \\ : * ? < > |")
        folder = self._folder_for(names)
        targets = {folder / _own_name(path, name): (path, name) for path, name in pictures}
        new = [target for target in targets if not os.path.lexists(target)]
        try:
            for target in new:
                _copy(targets[target][0], target)
            problems = {problem.path: problem.reason for problem in self._index.add(self.folder).problems}
            added = {file.path: file for file in files_at(self._index.path, targets)}
            for target, (_, name) in targets.items():
                if target not in added:
                    raise MediaError(f"{name}: {problems.get(target, 'indexing passes over it; give another label')}")
        except Exception:
            self._delete(new)
            with suppress(OSError):
                for empty in [folder, *folder.parents][: max(len(names), 1)]:
                    empty.rmdir()
            raise
        return [added[target] for target in targets]

    def remove(self, file: IndexedFile) -> None:
        """Any file leaves the index. Only the server's own copy, unchanged, also leaves the disk."""
        self._index.remove(file.path)
        with suppress(FileNotFoundError):
            is_beneath = file.path.resolve().is_relative_to(self.folder.resolve())
            if is_beneath and file.path.stem.endswith(f"-{digest(file.path)[:_DIGITS]}"):
                file.path.unlink()

    def _folder_for(self, names: Sequence[str]) -> Path:
        """As the index will spell it. Where letter case does not count, it may be there under another spelling."""
        folder = self.folder.resolve()
        folder.joinpath(*names).mkdir(parents=True, exist_ok=True)
        for name in names:
            folder = next(path for path in folder.iterdir() if path.exists() and path.samefile(folder / name))
        return folder

    def _delete(self, paths: list[Path]) -> None:
        for path in paths:
            path.unlink(missing_ok=True)
            with suppress(ResightError):  # The index may never have heard of it.
                self._index.remove(path)


def _own_name(path: Path, name: str) -> str:
    stem = _UNSAFE.sub("_", name.rpartition(".")[0] or name).encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    return f"{stem}-{digest(path)[:_DIGITS]}{path.suffix}"


def _copy(source: Path, target: Path) -> None:
    write_file(target, source.read_bytes())
    # It may be the only copy, and must not be less safe than the commit that lists it.
    with target.open("r+b") as file:
        os.fsync(file.fileno())
