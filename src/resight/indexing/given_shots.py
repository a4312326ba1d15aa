"""The shots that a shot table gives to videos. The index remembers them, so that a video that moves keeps its ids."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from resight.errors import InputError, MediaError
from resight.media.sniffing import is_picture
from resight.options import Kind
from resight.store.catalog import Catalog, decode
from resight.store.rows import Property

# The start and end in seconds, and the id, of each shot in order.
Shots = tuple[tuple[float, float, str], ...]
# By the video's file name, with or without its suffix.
ShotTable = Mapping[str, Sequence[tuple[float, float, str]]]
_PREFIX = "shots/"


def remember_shots(catalog: Catalog, table: ShotTable) -> None:
    for video, shots in table.items():
        catalog.remember(
            _PREFIX + normalize("NFC", video), [(float(start), float(end), id_) for start, end, id_ in sorted(shots)]
        )


class GivenShots:
    def __init__(self, catalog: Catalog) -> None:
        rows = catalog.rows(Property, "key > ? AND key < ?", _PREFIX, "shots0") if catalog.version > 1 else []
        self._table = {row.key.removeprefix(_PREFIX): row.value for row in rows}
        self._claimed: dict[str, str] = {}
        # The paths of indexed videos whose shots are not the table's.
        self.outdated: set[str] = set()
        # Videos that were asked about, and that the table lacks.
        self.unlisted: list[Path] = []
        videos = "SELECT path, shots FROM files JOIN contents ON content = contents.id WHERE kind = ?"
        for path, shots in (map(decode, row) for row in (catalog.execute(videos, Kind.VIDEO) if rows else ())):
            if (video := self._video(path)) and Path(path).exists():
                self._claimed[video] = path
                if shots != self._table[video]:
                    self.outdated.add(path)

    def require_use_of(self, table: ShotTable) -> None:
        """After the survey: a table that fits no video was meant for other files."""
        if table and not any(normalize("NFC", video) in self._claimed for video in table):
            raise InputError(
                f"no video has a name that the shot table gives, such as {next(iter(table))}: "
                "name the files as in the table, with any suffix, or put NIST's collection.xml beside its table"
            )

    def claim(self, path: str) -> Shots:
        """The shots of a file that is about to be read, if the table has any."""
        if not self._table:
            return ()
        with suppress(MediaError):  # Reading the file will say what is wrong with it.
            if is_picture(path):
                return ()
        video = self._video(path)
        if video is None:
            self.unlisted.append(Path(path))
            return ()
        if (other := self._claimed.setdefault(video, path)) != path:
            raise InputError(f"both {other} and {path} fit the video {video} of the shot table: rename one of them")
        return tuple(map(tuple, json.loads(self._table[video])))

    def _video(self, path: str) -> str | None:
        file = Path(normalize("NFC", path))
        return next((name for name in (file.name, file.stem) if name in self._table), None)
