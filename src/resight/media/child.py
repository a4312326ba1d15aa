"""A decoder's child process, as its parent sees it: starting it, waiting for it, and telling how it ended."""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, cast

from resight.cores import python_calling
from resight.errors import ResightError
from resight.media.messages import Conversion, Converted, Failure, Reading, Working, send
from resight.media.sampling import Facts, Sample

Answer = Sample | Facts | Converted | Failure

# A child gets the whole patience again for every so many pixels that it decodes in one go.
_PIXELS_FOR_PATIENCE = 20_000_000
_READ_AHEAD = 8
_WAIT_STEP = 0.25
_KILLED = (-9, -15)  # by SIGKILL or SIGTERM


class Child:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            python_calling("resight.media.worker", "serve"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            # Out of the reach of Ctrl-C, which would look like a crash on a good file. Each system uses one of these.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.is_busy = False
        self._has_started = self._is_stopped = False
        self._requests = cast(IO[bytes], self.process.stdin)
        self._answers: SimpleQueue[Answer | Working | None] = SimpleQueue()
        self._room = threading.Semaphore(_READ_AHEAD)
        threading.Thread(target=self._collect, name="resight-decoder", daemon=True).start()

    def ask(self, request: Reading | Conversion) -> None:
        self.is_busy = True
        with suppress(OSError):  # The answer will say that the child is gone.
            send(self._requests, request)

    def answer(self, patience: float) -> Answer:
        pixels = 0
        # Waiting is counted in steps, so that a slow consumer, Ctrl-Z or a laptop's sleep does not count.
        waited = 0.0
        while waited < patience * (1 + pixels / _PIXELS_FOR_PATIENCE):
            if self._is_stopped:
                raise ResightError("the decoder was closed while it was reading")
            try:
                message = self._answers.get(timeout=_WAIT_STEP)
            except Empty:
                waited += _WAIT_STEP
                continue
            self._room.release()
            if message is None:
                return self._crash()
            self._has_started = True
            if not isinstance(message, Working):
                self.is_busy = isinstance(message, Sample)
                return message
            waited, pixels = 0.0, message.pixels
        self.stop()
        return Failure(f"the decoder hung on it for {waited:.0f} s; restore or convert it")

    def stop(self) -> None:
        self._is_stopped = True
        self.process.kill()
        self._room.release()
        with suppress(OSError):
            self._requests.close()
        # A process that waits for a failing drive cannot even be killed.
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)

    def _crash(self) -> Failure:
        if self._is_stopped:
            raise ResightError("the decoder was closed while it was reading")
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        self.stop()
        status = self.process.returncode
        if status == 1 and not self._has_started:
            raise ResightError(f"the decoder cannot start; see why with: {sys.executable} -m resight.media.worker")
        if status in _KILLED:
            return Failure("the decoder was killed, perhaps for want of memory; try again", may_pass=True)
        return Failure(f"the decoder crashed on it (status {status}); restore or convert it")

    def _collect(self) -> None:
        """Read ahead of the consumer. When there is no room, the full pipe holds the child back."""
        try:
            with cast(IO[bytes], self.process.stdout) as pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
                while self._room.acquire() and not self._is_stopped:
                    self._answers.put(pickle.load(pipe))
        finally:
            self._answers.put(None)
