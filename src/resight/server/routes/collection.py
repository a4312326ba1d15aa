"""What the index holds, and changing it."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, File, Query, Request, Response

from resight import __version__
from resight.options import Kind
from resight.server import replies
from resight.server.forms import CatalogueForm, Text
from resight.server.replies import Json, file_record
from resight.server.service import Served
from resight.server.uploads import Scratch, file_name
from resight.store.info import Info

router = APIRouter(tags=["The collection"])


@router.get("/health", response_model=replies.Health)
async def health(service: Served) -> Response:
    """Whether the index can be read. It answers also while searches are refused."""
    commit = await service.looking.run(service.index.version)
    abilities = {"writes": service.settings.allow_writes, "feedback": service.method.is_default}
    return Json({"version": __version__, "commit": commit} | abilities)


@router.get("/info", response_model=Info)
async def info(service: Served) -> Response:
    """The index's facts, as `resight info --json` prints them."""
    return await service.looking.run(lambda: Json(asdict(service.info())))


@router.get("/files", response_model=replies.Files)
async def files(
    service: Served,
    limit: Annotated[int, Query(ge=1, le=500)] = 100,
    after: Annotated[Text | None, Query(description="The id of the last file of the page before.")] = None,
    kind: Kind | None = None,
    name: Annotated[Text, Query(description="Only files whose name holds this text.")] = "",
) -> Response:
    """A page of the searchable files, in the order of their paths."""

    def work() -> Response:
        last = service.index.file(after).path if after else None
        return Json({"files": list(map(file_record, service.index.files(limit, after=last, kind=kind, name=name)))})

    return await service.looking.run(work)


@router.get("/file", response_model=replies.File)
async def file(service: Served, file: Annotated[Text, Query(description="Its id.")]) -> Response:
    """One file's facts."""
    return await service.looking.run(lambda: Json(file_record(service.index.file(file))))


@router.post("/catalogue", status_code=201, response_model=replies.Files)
async def add(service: Served, form: Annotated[CatalogueForm, File()]) -> Response:
    """Add pictures, which can be found as soon as this answers. It needs `--allow-writes`."""
    additions = service.additions

    def work() -> Response:
        with Scratch() as scratch:
            added = additions.add([(scratch.receive(part), file_name(part)) for part in form.image], form.label)
        return Json({"files": list(map(file_record, added))}, 201)

    return await service.writing.run(work)


@router.delete("/catalogue", status_code=204)
async def remove(service: Served, file: Annotated[Text, Query(description="Its id.")]) -> None:
    """Take a file out of the index. It stays on disk, unless it was added here. It needs `--allow-writes`."""
    additions = service.additions

    def work() -> None:
        unwanted = service.index.file(file)
        service.require_unlisted(unwanted)
        additions.remove(unwanted)

    await service.writing.run(work)


@router.post("/session", status_code=204)
async def session(service: Served, request: Request, response: Response) -> None:
    """Get the token as a cookie, with which a browser can load pictures and videos."""
    service.settings.access.remember(request, response)
