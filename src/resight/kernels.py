"""How kernels are compiled and cached.

Numba renews a cached kernel only when the kernel's own file changes. So a kernel uses the helpers and constants of
its own file, and the intrinsics, and nothing else. It also avoids array reductions such as `.max()`: loading a kernel
that has one imports SciPy, which adds a quarter to the time of a search.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

# Serial and free of the GIL: callers spread the work over threads.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_waiting: list[Callable[[], None]] = []


class _QuickCache(FunctionCache):
    """Numba's own cache imports the whole compiler before it loads, which would be a quarter of one search's time."""

    _load_overload: Callable[[Any, Any], Any]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so nothing can be cached
        dispatcher._cache = _QuickCache(function)  # type: ignore[no-untyped-call]
    return cast(Function, dispatcher)


def leaf[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper of kernels. It allocates nothing and returns no array, which spares it reference counting."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


class _Compilations(event.Listener):
    def on_start(self, event: event.Event) -> None:
        tell_compiling()

    def on_end(self, event: event.Event) -> None:
        pass


def on_compile(callback: Callable[[], None]) -> None:
    """Call back once, when a kernel or a model is not in the cache and has to be compiled."""
    _waiting.append(callback)
    event.register("numba:compile", _Compilations())


def tell_compiling() -> None:
    while _waiting:
        _waiting.pop()()
