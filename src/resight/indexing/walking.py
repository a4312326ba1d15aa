"""Finding the files beneath the paths that were given."""

import os
import re
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from resight.errors import InputError, UsageError
from resight.example import StrPath
from resight.store.layout import CATALOG, expanded

# Bins, snapshots and caches of thumbnails. They hold real pictures, but not the collection's.
_LITTER_FOLDER = re.compile(
    r"""\.trash(es|-\d+)? | [\#@]recycle | \$recycle\.bin | (?-i:RECYCLER) | lost\+found | system\ volume\ information
    | \#snapshot | \.snapshots? | \.zfs | \.git | \.documentrevisions-v100 | \.temporaryitems | \.fseventsd
    | \.thumbnails | \.@__thumb | @eadir | \.spotlight-v100 | \.appledouble | __macosx""",
    re.IGNORECASE | re.VERBOSE,
)


class Stamp(NamedTuple):
    """What one `stat` says of a file. The fields are also those of its row."""

    size: int = 0
    modified: int = 0
    changed: int = 0
    device: int = 0
    inode: int = 0

    @classmethod
    def of(cls, status: os.stat_result) -> Stamp:
        numbers = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_dev, status.st_ino)
        return cls._make((number + 2**63) % 2**64 - 2**63 for number in numbers)  # SQLite's range


@dataclass(frozen=True, slots=True)
class Found:
    """A file, or a folder that cannot be listed."""

    path: str
    name: str
    volume: str
    stamp: Stamp
    # Why it cannot be looked at.
    error: str | None = None
    is_folder: bool = False


class _Folder(NamedTuple):
    path: str
    # Its name beneath the indexed folder, with a closing "/".
    prefix: str
    volume: str
    device: int
    # The real paths of the indexed folder, and of the links that were followed from it.
    trail: tuple[Path, ...]


def resolve_roots(paths: Iterable[StrPath], index: Path) -> list[Path]:
    """The paths as the catalog spells them. One that lies in another comes after it."""
    roots = []
    for given in paths:
        path = given and expanded(given)
        try:
            is_folder = stat.S_ISDIR(os.stat(path).st_mode)  # noqa: PTH116, since Path("") is the current folder
            if is_folder:
                os.scandir(path).close()
        except OSError as error:
            raise InputError(f"cannot index {path} ({error.strerror}); check the path and its drive") from None
        root = Path(path).resolve() if is_folder else Path(path).parent.resolve() / Path(path).name
        if root.is_relative_to(os.path.realpath(index)):
            raise UsageError(f"{path} is the index's own folder, or lies in it; name another folder with --index")
        roots.append(root)
    roots = list(dict.fromkeys(roots))
    named = set(roots)
    return sorted(roots, key=lambda root: sum(parent in named for parent in root.parents))


def walk(roots: list[Path], index: Path) -> Iterator[Found]:
    """Each file once, in a fixed order. Links to folders come last, so that a file is known by its real path."""
    walker = _Walker(index)
    for root in roots:
        if root.is_dir():
            yield from walker.descend(_Folder(str(root), "", str(root), root.stat().st_dev, (root,)))
        elif str(root.parent) not in walker.listed:
            yield from look_at(str(root), root.name, str(root.parent))
    while walker.links:
        yield from walker.descend(walker.links.popleft())


class _Walker:
    def __init__(self, index: Path) -> None:
        self.listed: set[str] = set()
        self.links: deque[_Folder] = deque()
        self._visited = {Path(os.path.realpath(index))}

    def descend(self, top: _Folder) -> Iterator[Found]:
        stack = [(top, top.trail[-1])]
        while stack:
            folder, real_path = stack.pop()
            if real_path in self._visited:
                continue
            self._visited.add(real_path)
            try:
                device = Path(folder.path).stat().st_dev
                with os.scandir(folder.path) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                yield Found(folder.path, folder.prefix[:-1], folder.volume, Stamp(), error.strerror, is_folder=True)
                continue
            self.listed.add(folder.path)
            volume = folder.volume if device == folder.device else folder.path
            subfolders = []
            for entry in entries:
                if entry.name == CATALOG:
                    continue  # of another index: opening it would drop this process's locks on it
                if not _is_folder(entry):
                    yield from look_at(entry.path, folder.prefix + entry.name, volume)
                elif not _LITTER_FOLDER.fullmatch(entry.name):
                    subfolder = _Folder(entry.path, f"{folder.prefix}{entry.name}/", volume, device, folder.trail)
                    target = Path(entry.path).resolve()
                    if target == real_path / entry.name:
                        subfolders.append((subfolder, target))
                    else:  # a link, or a junction on Windows
                        self._note_link(subfolder, target)
            stack.extend(reversed(subfolders))

    def _note_link(self, link: _Folder, target: Path) -> None:
        # A link that leads back up is a loop, not a request for all that lies beside the indexed folder.
        if not any(folder.is_relative_to(target) for folder in link.trail):
            self.links.append(link._replace(volume=link.path, trail=(*link.trail, target)))


def look_at(path: str, name: str, volume: str) -> Iterator[Found]:
    """Pipes, sockets and devices are passed over."""
    try:
        status = os.stat(path)  # noqa: PTH116, since a Path for each file doubles the time of a walk
    except OSError as error:
        is_dangling = isinstance(error, FileNotFoundError) and os.path.lexists(path)
        yield Found(path, name, volume, Stamp(), "what it links to is missing" if is_dangling else error.strerror)
    else:
        if stat.S_ISREG(status.st_mode):
            yield Found(path, name, volume, Stamp.of(status))


def without_links(paths: Iterable[Path]) -> set[Path]:
    """One path for each file. A symbolic link is no second copy of what it leads to."""
    by_target: dict[str, Path] = {}
    for path in sorted(paths, key=lambda path: (path.is_symlink(), path)):
        by_target.setdefault(os.path.realpath(path), path)
    return set(by_target.values())


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False
