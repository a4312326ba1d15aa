"""`resight serve`."""

import re
import secrets
import socket
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

from typer import Option

from resight.cli.messages import announce_compiling, say
from resight.cli.options import (
    DEFAULT_INDEX,
    ClusterOption,
    IndexOption,
    LabelsOption,
    NoDeepOption,
)
from resight.cores import core_count
from resight.errors import UsageError

if TYPE_CHECKING:
    from resight.server.access import Access

_MIN_TOKEN_LENGTH = 16
_ALLOW_HOST = Option("--allow-host", metavar="NAME", description="A further name of this server. Can be repeated.")
_TOKEN = Option(
    "--token",
    metavar="TEXT",
    envvar="RESIGHT_TOKEN",
    description="Require it. Beyond loopback, one is made if none is given.",
)
_CACHE = Option(
    metavar="DIR", envvar="RESIGHT_CACHE", description="For previews and uploads.  [default: your cache folder]"
)


def serve(
    index: IndexOption = DEFAULT_INDEX,
    port: Annotated[int, Option(ge=0, le=65535, metavar="N", description="With 0, any free port.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", description="Where to listen; 0.0.0.0 is everywhere.")
    ] = "127.0.0.1",
    names: Annotated[list[str] | None, _ALLOW_HOST] = None,
    token: Annotated[str | None, _TOKEN] = None,
    workers: Annotated[
        int | None, Option(ge=1, metavar="N", description="Searches at once.  [default: the cores]")
    ] = None,
    allow_writes: Annotated[bool, Option("--allow-writes", description="Let pictures be added and removed.")] = False,
    labels: LabelsOption = None,
    no_deep: NoDeepOption = False,
    cache: Annotated[Path | None, _CACHE] = None,
    cluster: ClusterOption = None,
) -> None:
    """Serve a web page and an HTTP API."""
    from platformdirs import user_cache_path

    from resight.index import Index
    from resight.server.app import create_app
    from resight.server.running import listen, run, warm_up
    from resight.server.service import Settings

    access = access_for(host, names or [], token)
    settings = Settings(
        cache or user_cache_path("resight"), workers or core_count(), allow_writes, labels, not no_deep, access
    )
    with Index.open(index, cluster=cluster) as opened, listen(host, port) as listener:
        app = create_app(opened, settings)
        announce_compiling()
        warm_up(opened, settings.deep)
        # A token that was given is known already, and stays out of logs.
        secret = f"#token={quote(access.token)}" if access.token and not token else ""
        print(f"http://{_name_in_links(host)}:{listener.getsockname()[1]}/{secret}", flush=True)
        say(f"Serving {opened.path} at that address. Press Ctrl-C to stop.")
        run(app, listener)


def access_for(host: str, names: list[str], token: str | None) -> Access:
    from resight.server.access import Access, is_loopback

    if token is not None and not re.fullmatch(rf"[!-~]{{{_MIN_TOKEN_LENGTH},}}", token):
        raise UsageError(f"the token must have at least {_MIN_TOKEN_LENGTH} ASCII characters, and no spaces")
    if is_loopback(host) and not names:
        return Access(token)
    machine = socket.gethostname()
    known = {name.lower().rstrip(".") for name in (host, machine, f"{machine}.local", *names)}
    return Access(token or secrets.token_urlsafe(24), known)


def _name_in_links(host: str) -> str:
    if host in ("0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host
