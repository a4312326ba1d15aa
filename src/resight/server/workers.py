"""Threads with a bounded queue, so that overload is refused at once instead of filling memory."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from resight.errors import ResightError


class BusyError(ResightError):
    def __init__(self) -> None:
        super().__init__("the server is busy; try again in a moment")


class Workers:
    """Only the event loop's thread may use it."""

    def __init__(self, name: str, threads: int, queue: int) -> None:
        self._pool = ThreadPoolExecutor(threads, f"resight-{name}")
        self._room = threads + queue

    @property
    def is_full(self) -> bool:
        return not self._room

    async def run[Result](self, work: Callable[[], Result]) -> Result:
        if self.is_full:
            raise BusyError
        self._room -= 1
        try:
            return await asyncio.wrap_future(self._pool.submit(work))
        finally:
            self._room += 1

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
