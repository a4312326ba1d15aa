"""Pictures and excerpts that any browser can show. They are made on demand, and kept apart from the index."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from queue import Empty, LifoQueue

from fastapi import HTTPException

from resight.media.decoder import Decoder
from resight.media.excerpts import write_excerpt
from resight.media.thumbnails import write_thumbnail
from resight.options import Kind
from resight.server.cache import Cache, name_for
from resight.store.browsing import IndexedFile

EXCERPT_SECONDS = 12
_PATIENCE_SECONDS = 300.0


class Size(StrEnum):
    SMALL = "small"
    LARGE = "large"


_SIDES = {Size.SMALL: 560, Size.LARGE: 1600}


class Previews:
    """One that was made before is still there when the file's drive is not."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        # As many as have ever been needed at once. A file that crashes or hangs one costs only its own request.
        self._idle: LifoQueue[Decoder] = LifoQueue()

    def of_file(self, file: IndexedFile, time: float | None, size: Size) -> Path:
        if file.kind is Kind.PHOTO:
            time = None
        elif time is None:
            time = min(1.0, (file.duration or 0) / 2)  # Many videos begin with black.
        return self._picture(file.digest, lambda: original(file), time, size)

    def of_upload(self, path: Path, size: Size) -> Path:
        return self._picture(path.name, lambda: path, None, size)

    def excerpt(self, file: IndexedFile, start: float) -> Path:
        if file.duration is None or start >= file.duration:
            raise HTTPException(422, f"{file.name} has no video at {start:g} s; name a video and a time within it")
        name = name_for(file.digest, start, EXCERPT_SECONDS, suffix=".mp4")
        return self._made(name, write_excerpt, lambda: original(file), start, EXCERPT_SECONDS)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def _picture(self, key: str, source: Callable[[], Path], time: float | None, size: Size) -> Path:
        side = _SIDES[size]
        return self._made(name_for(key, time, side, suffix=".jpg"), write_thumbnail, source, time, side)

    def _made(self, name: str, write: Callable[..., None], source: Callable[[], Path], *arguments: object) -> Path:
        return self._cache.get(name, lambda draft: self._convert(write, source(), *arguments, draft))

    def _convert(self, write: Callable[..., None], source: Path, *arguments: object) -> None:
        try:
            decoder = self._idle.get_nowait()
        except Empty:
            decoder = Decoder(_PATIENCE_SECONDS)
        try:
            decoder.convert(write, source, *arguments)
        finally:
            self._idle.put(decoder)


def original(file: IndexedFile) -> Path:
    """The file's path, unless what lies there is plainly not what was indexed."""
    try:
        size = file.path.stat().st_size
    except OSError:
        raise HTTPException(404, f"{file.name} is offline; connect the drive that holds {file.path}") from None
    if size != file.size:
        raise HTTPException(409, f"{file.name} has changed since it was indexed; run `resight index` again")
    return file.path
