"""The `resight` command. Its modules import heavy libraries only where they are used, so `--help` is quick."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

_BLAS_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status: 0 done, 1 failed, 2 wrong call, 3 some files not indexed."""
    # Our own threads fill the cores. BLAS reads these once, when NumPy is imported.
    for variable in _BLAS_THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")

    from resight.cli.app import run

    return run(arguments)


def _skip_last_collection() -> None:
    """It spends a fifth of a second on what Numba's import made. But without it, PyTorch's Triton reports leaks."""
    if "triton" not in sys.modules:
        gc.freeze()
