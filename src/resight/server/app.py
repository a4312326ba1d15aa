"""The application: the API under /api, and the page around it."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from resight import __version__
from resight.errors import ResightError
from resight.index import Index
from resight.server.access import Guard
from resight.server.limits import MAX_EXAMPLES, BodyLimits
from resight.server.refusals import error_reply
from resight.server.replies import Refusal
from resight.server.routes import collection, media, searching
from resight.server.service import Service, Settings

_PAGE = Path(__file__).with_name("page")


def create_app(index: Index, settings: Settings) -> FastAPI:
    service = Service(index, settings)
    if settings.labels:
        service.recogniser()  # A fault in the file shows now, to whoever named it.

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(service):
            yield

    # FastAPI's own pages of documentation load their scripts from other sites.
    app = FastAPI(
        title="Resight",
        summary="Find one particular object, logo or place in photos and videos.",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        # Each part may take a megabyte of memory before it goes to disk.
        form_limits={"max_files": 2 * MAX_EXAMPLES},
    )
    app.state.service = service
    app.add_middleware(BodyLimits, service.searching)
    app.add_middleware(Guard, settings.access)
    for kind in (HTTPException, RequestValidationError, ResightError, OSError, MemoryError):
        app.add_exception_handler(kind, _refuse)

    api = APIRouter(
        prefix="/api",
        responses={
            "4XX": {"model": Refusal, "description": "The request cannot be answered as it is."},
            503: {"model": Refusal, "description": "The server is busy, or cannot use its index."},
        },
    )
    for group in (searching, media, collection):
        api.include_router(group.router)
    app.include_router(api)

    # Windows takes these from its registry, where they can be wrong, and browsers then refuse the page's modules.
    for suffix, media_type in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_route("/", lambda _: FileResponse(_PAGE / "index.html"), include_in_schema=False)
    app.add_route("/docs", lambda _: FileResponse(_PAGE / "docs.html"), include_in_schema=False)
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    return error_reply(error)
