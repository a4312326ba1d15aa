"""The decoder's child process. It answers requests from standard input on standard output."""

import os
import pickle
import threading
import time
from queue import SimpleQueue
from typing import IO, NoReturn

from resight.errors import MediaError
from resight.media.files import cause
from resight.media.messages import Conversion, Converted, Failure, Reading, Working, send
from resight.media.reading import read_media
from resight.media.sampling import PassingError

_BEAT_SECONDS = 0.1
_QUICK_PIXELS = 4_000_000


def serve() -> NoReturn:
    # The pipes move out of the libraries' reach: they print, and on Windows touch standard input as they load.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    requests: SimpleQueue[Reading | Conversion] = SimpleQueue()
    threading.Thread(target=_listen, args=(questions, requests), daemon=True).start()
    send(answers, Working())
    while True:
        if isinstance(request := requests.get(), Reading):
            _read(request, answers)
        else:
            send(answers, _convert(request))


def _listen(questions: IO[bytes], requests: SimpleQueue[Reading | Conversion]) -> None:
    """However the parent ends, its pipe closes. That ends this process, even in the middle of a file."""
    try:
        while True:
            requests.put(pickle.load(questions))
    finally:
        os._exit(0)


def _convert(request: Conversion) -> Converted:
    try:
        request.write(*request.arguments)
    except Exception as error:
        return Converted(error)
    return Converted(None)


def _read(request: Reading, answers: IO[bytes]) -> None:
    last_beat = time.monotonic()

    def working(pixels: int) -> None:
        nonlocal last_beat
        if pixels > _QUICK_PIXELS or time.monotonic() - last_beat > _BEAT_SECONDS:
            send(answers, Working(pixels))
            last_beat = time.monotonic()

    try:
        for item in read_media(request.path, request.plan, working):
            send(answers, item)
    except MediaError as error:
        send(answers, Failure(str(error), isinstance(error, PassingError)))
    except MemoryError:
        send(answers, Failure("memory ran out; close other programs or make a smaller copy", may_pass=True))
    except Exception as error:
        send(answers, Failure(f"the decoder failed on it ({cause(error)}); restore or convert it"))
