"""Who may ask, and what a browser may do with the answers."""

import ipaddress
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import quote, unquote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from resight.server.refusals import refusal

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; "
    "media-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+?)\.?)(?::\d+)?")


@dataclass(frozen=True)
class Access:
    """Without a token, only this machine's own names are served."""

    token: str | None = None
    # The further names that the server may be called by.
    names: Collection[str] = ()

    def knows(self, host: str) -> bool:
        """A foreign site can point its own name at this server, but it cannot own an address."""
        parts = _HOST.fullmatch(host)
        name = parts and (parts["address"] or parts["name"])
        if not name:
            return False
        return is_loopback(name) or (self.token is not None and (name in self.names or _is_address(name)))

    def admits(self, request: Request) -> bool:
        if self.token is None:
            return True
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer.strip() if scheme.lower() == "bearer" else unquote(request.cookies.get(_cookie(request), ""))
        return secrets.compare_digest(given.encode(), self.token.encode())

    def remember(self, request: Request, response: Response) -> None:
        """A video element cannot send a header, so browsers get the token as a cookie."""
        if self.token is not None:
            secure = request.url.scheme == "https"
            response.set_cookie(
                _cookie(request), quote(self.token), path="/api", secure=secure, httponly=True, samesite="strict"
            )


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refused = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        if not self._access.knows(host):
            return refusal(403, f"the Host '{host}' is no name of this server; use localhost, or see --allow-host")
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(403, f"the Origin '{origin}' is another site; only this server's own page may ask")
        # The page itself holds nothing of the collection, and other sites may link to it.
        if not request.scope["path"].startswith("/api/"):
            return None
        if headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return refusal(403, "the request comes from another site; only this server's own page may ask")
        if not self._access.admits(request):
            message = "the token is missing or wrong; send it as `Authorization: Bearer TOKEN`"
            return refusal(401, message, {"WWW-Authenticate": "Bearer"})
        return None


def is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ipaddress.ip_address(host).is_loopback)


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _cookie(request: Request) -> str:
    # Browsers share cookies between the ports of a host.
    return f"resight-{request.scope['server'][1]}"
