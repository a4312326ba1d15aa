"""Threads and processes that fill the cores. This module is light, so that `--help` can import it."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path


def core_count() -> int:
    """Those that this process may use, where the system says so."""
    return os.process_cpu_count() or 1


def python_calling(module: str, function: str) -> list[str]:
    """The command for a child process. Further arguments are its `sys.argv[1:]`."""
    # The package may be on this process's path only. -P keeps the current folder's modules from shadowing others.
    start = f"import sys; sys.path.append(sys.argv.pop(1)); from {module} import {function}; {function}()"
    return [sys.executable, "-P", "-c", start, str(Path(__file__).parents[1])]


@cache
def shared_pool() -> ThreadPoolExecutor:
    """A thread for each core, for work that is worth splitting. Its tasks must not wait for it."""
    return ThreadPoolExecutor(core_count(), "resight-scan")


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Our own threads fill the cores; those of BLAS and OpenCV would only spin beside them."""
    import cv2
    from threadpoolctl import threadpool_limits

    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(before)


@contextmanager
def every_core() -> Iterator[ThreadPoolExecutor]:
    """A pool of one's own, for tasks that may each use the shared one. Leaving it drops those that have not begun."""
    pool = ThreadPoolExecutor(core_count())
    with single_threaded_libraries():
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
