"""What one request may ask for, and the refusals that come before its body is read."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from resight.server.refusals import error_reply
from resight.server.workers import BusyError, Workers

MAX_MEGABYTES = 100
MAX_MEGAPIXELS = 100
MAX_EXAMPLES = 20
MAX_MARKS = 400
MAX_HITS = 10_000
# Searches that may wait for a worker.
QUEUE = 16


class BodyLimits:
    def __init__(self, app: ASGIApp, workers: Workers) -> None:
        self._app, self._workers = app, workers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        stated, received = int(Headers(scope=scope).get("content-length", 0)), 0
        # Parsing an upload only to refuse it would take time from the searches that were admitted.
        if stated and self._workers.is_full:
            return await error_reply(BusyError())(scope, receive, send)

        async def receive_within_limit() -> Message:
            nonlocal received
            _check_bytes(stated)
            message = await receive()
            received += len(message.get("body", b""))
            _check_bytes(received)
            return message

        return await self._app(scope, receive_within_limit, send)


def _check_bytes(count: int) -> None:
    if count > MAX_MEGABYTES * 10**6:
        raise HTTPException(413, f"the request is past the limit of {MAX_MEGABYTES} MB; send smaller pictures")
