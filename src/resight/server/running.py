"""Listening, and getting ready before the first user comes."""

import os
import socket
from contextlib import suppress

import cv2
import numpy as np
import uvicorn
from fastapi import FastAPI

from resight.errors import ExampleError, MediaError, ResightError
from resight.example import Example
from resight.index import Index
from resight.search.compare import compare

# A browser holds a paused video's connection open, which must not keep Ctrl-C waiting.
_GRACE_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "there is no such address"
        raise ResightError(f"cannot listen on {host}, port {port} ({cause}); choose another --host or --port") from None
    # Connections inherit it. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def warm_up(index: Index, deep: bool) -> None:
    """Map the index, and compile or load the kernels of a search that finds nothing and of one that finds something."""
    cv2.setNumThreads(1)  # The workers fill the cores.
    pattern = Example(np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8).repeat(6, 0).repeat(6, 1))
    compare(pattern, pattern)
    index.search(pattern, deep=deep)
    for file in index.files(3):
        with suppress(MediaError, ExampleError):
            index.search(Example(file.path, time=file.duration and file.duration / 2), deep=deep)
            return


def run(app: FastAPI, listener: socket.socket) -> None:
    """Until Ctrl-C."""
    config = uvicorn.Config(
        app, ws="none", log_level="error", server_header=False, timeout_graceful_shutdown=_GRACE_SECONDS
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
