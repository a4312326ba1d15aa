"""Errors as answers: a status, and one line that names the cause and the remedy."""

from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from resight.errors import ResightError, StoreError
from resight.output.text import printable
from resight.server.replies import Json
from resight.server.workers import BusyError
from resight.store.browsing import UnknownFileError


def refusal(status: int, cause: str, headers: Mapping[str, str] | None = None) -> Response:
    return Json({"detail": printable(cause)}, status, headers)


def error_reply(error: Exception) -> Response:
    match error:
        case HTTPException():
            return refusal(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return refusal(422, "; ".join(map(_in_words, error.errors()[:3])))
        case UnknownFileError():
            return refusal(404, str(error))
        case BusyError():
            return refusal(503, str(error), {"Retry-After": "1"})
        case StoreError():
            return refusal(503, str(error))
        case ResightError():
            return refusal(422, str(error))
        case OSError():
            return refusal(503, f"the server cannot use its disk ({error}); check its free space and permissions")
        case _:
            return refusal(503, "the server is out of memory; try again, or with smaller pictures")


def _in_words(fault: Mapping[str, Any]) -> str:
    # Items count from 1, and the names that Pydantic gives to a union's members are left out.
    steps = [str(step + 1) if isinstance(step, int) else step for step in fault["loc"][1:]]
    place = " ".join(step for step in steps if "[" not in step)
    cause = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause
