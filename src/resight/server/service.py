"""What the endpoints share."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from resight.cores import core_count
from resight.errors import InputError
from resight.example import Example
from resight.index import Index
from resight.recognition.labels import Labels
from resight.recognition.recogniser import Recogniser
from resight.search.explanation import verifying
from resight.server.access import Access
from resight.server.additions import Additions
from resight.server.cache import Cache
from resight.server.forms import ExamplesForm, KnownExample
from resight.server.limits import QUEUE
from resight.server.previews import Previews, original
from resight.server.uploads import Scratch, Uploads
from resight.server.workers import Workers
from resight.store.browsing import IndexedFile

PREVIEW_BYTES, UPLOAD_BYTES = 2 * 10**9, 10**9


@dataclass(frozen=True)
class Settings:
    # The folder of previews and uploads.
    cache: Path
    # Searches that run at once.
    workers: int = field(default_factory=core_count)
    allow_writes: bool = False
    # A CSV file of labels for recognition, in place of folders' names.
    labels: Path | None = None
    # Whether searches use the index's learned vectors, if it has any.
    deep: bool = True
    access: Access = field(default_factory=Access)


class Service:
    def __init__(self, index: Index, settings: Settings) -> None:
        self.index, self.settings = index, settings
        self.method = verifying(index.method)
        self.previews = Previews(Cache(settings.cache / "previews", PREVIEW_BYTES))
        self.uploads = Uploads(Cache(settings.cache / "uploads", UPLOAD_BYTES))
        self._additions = Additions(index)
        # Both read the whole catalog, so they are kept until the next commit.
        self.info = _until_next_commit(index, index.info)
        self.recogniser = _until_next_commit(index, lambda: Recogniser(index, settings.labels, deep=settings.deep))
        # Apart, so that a page of thumbnails or a slow conversion never stands before a search.
        self.searching = Workers("search", settings.workers, QUEUE)
        self.drawing = Workers("preview", max(2, settings.workers), 4 * QUEUE)
        self.converting = Workers("excerpt", 1, 4)
        self.looking = Workers("catalog", 4, 4 * QUEUE)
        self.writing = Workers("write", 1, QUEUE)

    @property
    def additions(self) -> Additions:
        if not self.settings.allow_writes:
            raise HTTPException(403, "this server changes nothing; start it with --allow-writes")
        return self._additions

    def require_unlisted(self, file: IndexedFile) -> None:
        """A table of labels that names a file which is not in the index would stop all recognition."""
        table = self.settings.labels
        with suppress(InputError):  # That one has stopped it already.
            if table and Labels(self.index.searcher().snapshot, table).lists(file.path):
                raise HTTPException(409, f"{table.name} lists {file.name}; take its row out first")

    def examples(self, form: ExamplesForm, scratch: Scratch) -> list[Example]:
        """An upload is one picture: of an animation or of several pages, the first."""
        nothing = [None] * len(form.image)
        sent = [
            Example(scratch.receive(image, or_packet=True), box, scratch.receive(mask) if mask else None, time=0)
            for image, box, mask in zip(form.image, form.box or nothing, form.mask or nothing, strict=True)
        ]
        return sent + [self._known(known, number, scratch) for number, known in enumerate(form.example, len(sent) + 1)]

    def close(self) -> None:
        for workers in (self.searching, self.drawing, self.converting, self.looking, self.writing):
            workers.close()
        self.previews.close()

    def _known(self, known: KnownExample, number: int, scratch: Scratch) -> Example:
        if known.upload is None:
            file = self.index.file(known.file or "")
            # Choosing its views would hold a worker for as long as the whole video takes to decode.
            if file.duration is not None and known.time is None:
                raise HTTPException(422, f"{file.name} is a video; give the `time` of the frame that you mean")
            image = original(file)
        else:
            image = scratch.call(self.uploads.find(known.upload), f"example {number}")
        mask = known.mask and scratch.call(self.uploads.find(known.mask), f"of example {number}")
        return Example(image, known.box, mask or None, known.time or 0, known.weight)


def _until_next_commit[Kept](index: Index, make: Callable[[], Kept]) -> Callable[[], Kept]:
    lock, for_version = threading.Lock(), lru_cache(1)(lambda _: make())

    def latest() -> Kept:
        with lock:
            return for_version(index.version())

    return latest


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
